/* Getting the next entry out of a group. */
#include "sched/take.h"

#include "base/clock.h"
#include "sched/crew.h"
#include "sched/submit.h"

#define LOOK_INTERVAL (25 * MICROSECOND) /* for each seat that there is to look at */
#define STALLED (100 * MICROSECOND)

static bool take_one(paddock_group *group, struct queue *queue, struct entry *entry)
{
    return !queue_is_empty(queue) && queue_take_one(queue, &group->sched->segments, entry);
}

/* Takes up to `most` entries, and moves all but the first to the seat's empty lane. */
static size_t draw(paddock_group *group, struct seat *seat, struct queue *from, unsigned most,
                   struct entry *entry)
{
    struct heap *segments = &group->sched->segments;
    if (most <= 1 || !queue_reserve(&seat->lane, segments, most))
        return queue_take_one(from, segments, entry);
    struct entry entries[SHARE_MOST_JOBS];
    size_t count = queue_take(from, segments, entries, most);
    if (count)
        *entry = entries[0];
    if (count > 1) {
        lock_take(&seat->lane.push_lock);
        submit_open_lane(group, seat);
        queue_push_all(&seat->lane, entries + 1, count - 1);
        lock_give(&seat->lane.push_lock);
        /* They were out of sight for a moment, so someone may have gone to sleep. */
        crew_announce(group);
    }
    return count;
}

/* Takes from another lane, starting with the next seat so that thieves spread out. Returns
 * the seat that it took from. */
static struct seat *steal(paddock_group *group, struct seat *seat, bool only_near, unsigned most,
                          struct entry *entry)
{
    if (!atomic_load(&group->open_lanes))
        return NULL;
    for (struct seat *victim = seat;;) {
        victim = victim->older ? victim->older : atomic_load(&group->seats);
        if (victim == seat)
            return NULL;
        if (only_near && load_relaxed(&victim->cluster) != load_relaxed(&seat->cluster))
            continue;
        uint64_t length = queue_length(&victim->lane);
        if (length &&
            draw(group, seat, &victim->lane, (unsigned)smaller(most, (length + 1) / 2), entry))
            return victim;
    }
}

/* Work from a worker that shares a cache brings its data along. */
static struct seat *steal_nearest(paddock_group *group, struct seat *seat, unsigned most,
                                  struct entry *entry)
{
    struct seat *victim =
        load_relaxed(&group->sched->clustered) ? steal(group, seat, true, most, entry) : NULL;
    return victim ? victim : steal(group, seat, false, most, entry);
}

/* Lanes are older than the queue, and their worker may be stuck in a job. Looking at them costs
 * their owners cache misses, so a worker in full flow does it only now and then. */
static bool steal_first(paddock_group *group, struct seat *seat, unsigned most, uint64_t now,
                        struct entry *entry)
{
    if (seat->common || sched_group_is_serial(group))
        return steal(group, seat, false, 1, entry) != NULL;
    if (now - seat->looked_at < LOOK_INTERVAL * load_relaxed(&group->seat_count))
        return false;
    const struct seat *victim = steal(group, seat, false, most, entry);
    if (!victim || load_relaxed(&victim->since) + STALLED > now)
        seat->looked_at = now;
    return victim != NULL;
}

static bool take_spilled(paddock_group *group, struct entry *entry)
{
    lock_take(&group->lock);
    struct item *item = load_relaxed(&group->spill);
    if (item) {
        store_relaxed(&group->spill, item->next);
        *entry = entry_for_item(item, ENTRY_SPILLED);
    }
    lock_give(&group->lock);
    return item != NULL;
}

static NOT_INLINED bool take_shared(paddock_group *group, struct seat *seat, unsigned most,
                                    uint64_t now, struct entry *entry)
{
    if (UNLIKELY(load_relaxed(&group->spill)) && take_spilled(group, entry))
        return true;
    if (seat->common || sched_group_is_serial(group))
        most = 1;
    /* Going back for each new entry would keep the queue's line away from its submitter. */
    if (seat->drained)
        return false;
    if (steal_first(group, seat, most, now, entry))
        return true;
    struct queue *queue = &group->queues[PADDOCK_NORMAL];
    size_t count = queue_is_empty(queue) ? 0 : draw(group, seat, queue, most, entry);
    if (!count) {
        struct seat *victim = steal_nearest(group, seat, most, entry);
        if (!victim)
            return false;
        queue = &victim->lane;
    }
    if (!seat->common)
        seat->drained =
            count < most || load_relaxed(&queue->head) >= load_relaxed(&queue->known_tail);
    return true;
}

static INLINED bool take_normal(paddock_group *group, struct seat *seat, unsigned most,
                                uint64_t now, struct entry *entry)
{
    if (seat->next.code) {
        *entry = seat->next;
        seat->next.code = 0;
        return true;
    }
    return take_one(group, &seat->lane, entry) || take_shared(group, seat, most, now, entry);
}

static unsigned ready_levels(paddock_group *group, const struct seat *seat)
{
    unsigned ready = 0;
    for (unsigned level = 0; level < SHARE_LEVELS; level++)
        ready |= (unsigned)!queue_is_empty(&group->queues[level]) << level;
    bool normal = seat->next.code != 0;
    if (!normal && ready && atomic_load(&group->open_lanes)) {
        GROUP_FOR_EACH_SEAT(other, group)
            normal = normal || !queue_is_empty(&other->lane);
    }
    return normal || !ready ? ready | 1U << PADDOCK_NORMAL : ready;
}

/* The counts belong to the group, since a serial group passes from worker to worker. Workers that
 * race on them can only serve a low level a little early or late. */
static NOT_INLINED bool take_leveled(paddock_group *group, struct seat *seat, unsigned most,
                                     uint64_t now, struct entry *entry)
{
    unsigned ready = ready_levels(group, seat);
    bool spilled = load_relaxed(&group->spill) != NULL;
    /* No other worker can see a successor, so nothing may pass it. Ending the turn queues it. */
    if (seat->next.code && (spilled || ready != 1U << PADDOCK_NORMAL))
        return false;
    if (UNLIKELY(spilled) && take_spilled(group, entry))
        return true;
    unsigned passed[SHARE_LEVELS];
    for (size_t level = 0; level < SHARE_LEVELS; level++)
        passed[level] = load_relaxed(&group->passed[level]);
    enum paddock_urgency urgency = share_pick_urgency(ready, passed);
    for (size_t level = 0; level < SHARE_LEVELS; level++)
        if (passed[level] != load_relaxed(&group->passed[level]))
            store_relaxed(&group->passed[level], passed[level]);
    if (urgency == PADDOCK_NORMAL)
        return take_normal(group, seat, most, now, entry);
    return take_one(group, &group->queues[urgency], entry);
}

bool take_entry(paddock_group *group, struct seat *seat, unsigned most, uint64_t now,
                struct entry *entry)
{
    if (UNLIKELY(load_relaxed(&group->leveled)))
        return take_leveled(group, seat, most, now, entry);
    return take_normal(group, seat, most, now, entry);
}
