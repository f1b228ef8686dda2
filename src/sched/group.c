/* A group in the scheduler: its life, its seats, and whether it has work. */
#include "sched/group.h"

#include "sched/cap.h"
#include "sched/count.h"
#include "sched/crew.h"

#include <stdlib.h>
#include <string.h>

static uint64_t count_places(struct gate *gate)
{
    return count_group(CONTAINER_OF(gate, paddock_group, gate), COUNT_OCCUPIED);
}

void group_add(struct sched *sched, paddock_group *group)
{
    gate_init(&group->gate, &sched->gate, count_places);
    gate_close(&group->gate);
    group->sched = sched;
    group->index = sched_group_count(sched);
    group->commons.common = true;
    atomic_init(&group->seats, &group->commons);
    atomic_init(&group->places, CAP_SEALED);
    list_init(&group->crew.sleepers);
    store_release(&sched->groups[group->index], group);
    atomic_fetch_add(&sched->group_count, 1);
}

bool group_is_reusable(paddock_group *group)
{
    return atomic_load(&group->places) == CAP_SEALED && !count_group(group, COUNT_OCCUPIED);
}

void group_configure(paddock_group *group, const paddock_group_settings *settings,
                     const struct plan_group *plan)
{
    const paddock_policy *policy = &plan->policy;
    store_relaxed(&group->weight, policy->weight * (policy->priority + 1));
    store_relaxed(&group->dedicated, policy->dedicated);
    store_relaxed(&group->shared, policy->shared);
    store_relaxed(&group->paced, policy->paced);
    store_relaxed(&group->prefers_same_worker, settings->prefer_same_worker != PADDOCK_NO);
    atomic_store(&group->cap, plan->cap);
    gate_set_limit(&group->gate, settings->limit);
    /* A higher cap, or the end of pacing, can free work that nobody was woken for. */
    gate_signal(&group->gate, GATE_PLACE);
    if (group_surely_has_work(group))
        crew_announce(group);
}

void group_open(paddock_group *group, struct gate *outer, uint64_t serial)
{
    store_relaxed(&group->serial, serial);
    store_relaxed(&group->last_cpu, -1);
    store_relaxed(&group->verified_cpu, -1);
    store_relaxed(&group->placement_error, 0);
    store_relaxed(&group->name_number, 0);
    lock_take(&group->lock);
    group->on_failure = NULL;
    lock_give(&group->lock);
    atomic_fetch_and(&group->places, ~CAP_SEALED);
    gate_reopen(&group->gate, outer);
}

void group_seal(paddock_group *group)
{
    /* A cap makes workers ask for a place before they choose it, and the seal denies them one. */
    atomic_store(&group->cap, 1);
    atomic_fetch_or(&group->places, CAP_SEALED);
}

void group_destroy(paddock_group *group)
{
    for (struct seat *seat = group->seats, *older; !seat->common; seat = older) {
        older = seat->older;
        free(seat);
    }
}

static bool grow_seats(struct worker *worker, unsigned capacity)
{
    struct seat **seats = reallocarray(worker->seats, capacity, sizeof(struct seat *));
    if (!seats)
        return false;
    memset(seats + worker->seat_capacity, 0,
           (capacity - worker->seat_capacity) * sizeof(struct seat *));
    worker->seats = seats;
    worker->seat_capacity = capacity;
    return true;
}

NOT_INLINED struct seat *group_new_seat(paddock_group *group, struct worker *worker)
{
    if (group->index >= worker->seat_capacity && !grow_seats(worker, 2 * group->index + 4))
        return &group->commons;
    struct seat *seat = aligned_alloc(CACHE_LINE, sizeof *seat);
    if (!seat)
        return &group->commons;
    *seat = (struct seat){.quantum = 1, .older = atomic_load(&group->seats)};
    while (!atomic_compare_exchange_weak(&group->seats, &seat->older, seat)) {
    }
    atomic_fetch_add(&group->seat_count, 1);
    worker->seats[group->index] = seat;
    return seat;
}

static INLINED bool is_empty(struct queue *queue, bool surely)
{
    return surely ? queue_is_surely_empty(queue) : queue_is_empty(queue);
}

static INLINED bool has_work(paddock_group *group, bool surely)
{
    if (!is_empty(&group->queues[PADDOCK_NORMAL], surely) || atomic_load(&group->spill))
        return true;
    if (UNLIKELY(atomic_load(&group->leveled)) &&
        !(is_empty(&group->queues[PADDOCK_CRITICAL], surely) &&
          is_empty(&group->queues[PADDOCK_BACKGROUND], surely)))
        return true;
    if (atomic_load(&group->open_lanes)) {
        GROUP_FOR_EACH_SEAT(seat, group)
            if (!is_empty(&seat->lane, surely))
                return true;
    }
    return false;
}

bool group_has_work(paddock_group *group)
{
    return has_work(group, false);
}

bool group_surely_has_work(paddock_group *group)
{
    return has_work(group, true);
}

/* A submitter pushes and then reads the bit; this clears the bit and then reads the queues. */
NOT_INLINED void group_withdraw(paddock_group *group)
{
    atomic_fetch_and(&group->sched->ready[group->index / 64], ~(UINT64_C(1) << group->index % 64));
    if (group_surely_has_work(group))
        crew_announce(group);
}

void group_spill(paddock_group *group, struct item *item)
{
    lock_take(&group->lock);
    item->next = load_relaxed(&group->spill);
    atomic_store(&group->spill, item);
    lock_give(&group->lock);
    crew_announce(group);
}
