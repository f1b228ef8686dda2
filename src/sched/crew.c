/* Who sleeps and who is woken. */
#include "sched/crew.h"

#include "base/clock.h"
#include "sched/cap.h"
#include "sched/group.h"
#include "sched/pacing.h"

static bool needs_waking(unsigned idle)
{
    return idle >= CREW_SLEEPER && idle % CREW_SLEEPER == 0;
}

/* Under the crew's lock. It counts as a searcher from now, so that nobody wakes a second one. */
static void rouse(struct worker *worker)
{
    list_remove(&worker->link);
    atomic_fetch_sub(&worker->crew->idle, CREW_SLEEPER - CREW_SEARCHER);
    store_release(&worker->asleep, false);
}

/* The latest sleeper has the warmest cache, but one whose mask fits saves a move. */
static struct worker *choose_sleeper(struct crew *crew, const paddock_group *group)
{
    if (load_relaxed(&group->sched->placed)) {
        uint64_t id = load_relaxed(&group->place_id);
        LIST_FOR_EACH(link, &crew->sleepers) {
            struct worker *worker = CONTAINER_OF(link, struct worker, link);
            if (load_relaxed(&worker->binding.id) == id)
                return worker;
        }
    }
    return CONTAINER_OF(crew->sleepers.next, struct worker, link);
}

/* Returns false if the crew has neither a searcher nor a sleeper. */
static NOT_INLINED bool wake_one(struct crew *crew, paddock_group *group)
{
    lock_take(&crew->lock);
    unsigned idle = atomic_load(&crew->idle);
    struct worker *worker = needs_waking(idle) ? choose_sleeper(crew, group) : NULL;
    if (worker) {
        store_relaxed(&worker->woken_for, group);
        rouse(worker);
    }
    lock_give(&crew->lock);
    if (worker)
        parker_wake(&worker->parker);
    return idle != 0;
}

static INLINED bool alert(struct crew *crew, paddock_group *group)
{
    unsigned idle = atomic_load(&crew->idle);
    return needs_waking(idle) ? wake_one(crew, group) : idle != 0;
}

static NOT_INLINED void announce_fully(paddock_group *group)
{
    struct sched *sched = group->sched;
    bool shared = load_relaxed(&group->shared);
    _Atomic uint64_t *ready = &sched->ready[group->index / 64];
    uint64_t bit = UINT64_C(1) << group->index % 64;
    if (shared && UNLIKELY(!(atomic_load(ready) & bit)))
        atomic_fetch_or(ready, bit);
    /* Each of these is followed by an announcement when it ends. */
    if (!cap_has_room(group, 0) || pacing_holds(group))
        return;
    if (UNLIKELY(sched_group_flags(group) & GATE_WORK))
        gate_signal(&group->gate, GATE_WORK);
    if (atomic_load(&group->watched))
        return;
    if (load_relaxed(&group->dedicated) && alert(&group->crew, group))
        return;
    if (shared)
        (void)alert(&sched->crew, group);
}

/* Mostly the group is marked as ready, and no shared worker is there to be woken. */
void crew_announce(paddock_group *group)
{
    struct sched *sched = group->sched;
    if (UNLIKELY(!(atomic_load(&sched->ready[group->index / 64]) >> group->index % 64 & 1) ||
                 sched_group_flags(group) & GATE_WORK || load_relaxed(&group->dedicated) ||
                 (needs_waking(atomic_load(&sched->crew.idle)) && !atomic_load(&group->watched))))
        announce_fully(group);
}

void crew_announce_all(struct sched *sched)
{
    for (unsigned index = 0; index < sched_group_count(sched); index++)
        if (group_surely_has_work(sched_group(sched, index)))
            crew_announce(sched_group(sched, index));
}

void crew_start_searching(struct worker *worker)
{
    worker->searching = true;
    atomic_fetch_add(&worker->crew->idle, CREW_SEARCHER);
}

static void announce_ready(struct sched *sched)
{
    for (unsigned first = 0; first < sched_group_count(sched); first += 64) {
        for (uint64_t bits = atomic_load(&sched->ready[first / 64]); bits; bits &= bits - 1) {
            paddock_group *group = sched_group(sched, first + (unsigned)__builtin_ctzll(bits));
            if (!needs_waking(atomic_load(&sched->crew.idle)))
                return;
            if (group_surely_has_work(group))
                crew_announce(group);
        }
    }
}

NOT_INLINED void crew_stop_searching(struct worker *worker)
{
    worker->searching = false;
    unsigned idle = atomic_fetch_sub(&worker->crew->idle, CREW_SEARCHER) - CREW_SEARCHER;
    paddock_group *home = load_relaxed(&worker->home);
    if (!home && needs_waking(idle))
        announce_ready(worker->sched);
    else if (home && idle % CREW_SLEEPER == 0 && group_surely_has_work(home))
        crew_announce(home); /* with no dedicated sleeper left, this reaches the shared crew */
}

static bool get_up(struct worker *worker)
{
    lock_take(&worker->crew->lock);
    bool asleep = load_relaxed(&worker->asleep);
    if (asleep)
        rouse(worker);
    lock_give(&worker->crew->lock);
    return asleep;
}

bool crew_sleep(struct worker *worker, bool (*has_work)(struct worker *worker), uint64_t deadline)
{
    struct crew *crew = worker->crew;
    lock_take(&crew->lock);
    list_add(&crew->sleepers, &worker->link);
    store_relaxed(&worker->asleep, true);
    atomic_fetch_add(&crew->idle, CREW_SLEEPER - CREW_SEARCHER);
    lock_give(&crew->lock);
    if (has_work(worker)) {
        (void)get_up(worker);
        return false;
    }
    while (load_acquire(&worker->asleep))
        if (!parker_park(&worker->parker, deadline))
            return get_up(worker);
    return false;
}

void crew_wake(struct worker *worker)
{
    if (get_up(worker))
        parker_wake(&worker->parker);
}

bool crew_await(struct sched *sched, struct parker *parker, uint64_t deadline)
{
    uint64_t limit = load_relaxed(&sched->spin_limit);
    if (!limit || !deadline)
        return parker_park(parker, deadline);
    struct spin_history *history = &sched->waiter_spin;
    uint64_t start = clock_now();
    if (!spin_pays(history)) {
        bool woken = parker_park(parker, deadline);
        spin_skipped(history, clock_now() - start, limit);
        return woken;
    }
    if (parker_spin(parker, smaller(deadline, start + limit))) {
        spin_succeeded(history);
        return true;
    }
    spin_wasted(history);
    return parker_park(parker, deadline);
}
