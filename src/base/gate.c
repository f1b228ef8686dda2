/* The admission gate: close, cancel, limit, and the threads that wait on it. */
#include "base/gate.h"

#include "base/clock.h"

#include <errno.h>

void gate_init(struct gate *gate, struct gate *outer, gate_count_fn *count)
{
    *gate = (struct gate){.outer = outer, .count = count};
    list_init(&gate->listeners);
}

void gate_reopen(struct gate *gate, struct gate *outer)
{
    int code = 0;
    uint64_t earliest = NEVER;
    gate_take_failure(gate, &code, &earliest);
    atomic_store(&gate->outer, outer);
    atomic_fetch_and(&gate->flags, ~(unsigned)(GATE_CLOSED | GATE_CANCELLED));
}

bool gate_is_within(const struct gate *gate, const struct gate *outer)
{
    while (gate && gate != outer)
        gate = load_relaxed(&gate->outer);
    return gate != NULL;
}

enum paddock_state gate_state(unsigned flags)
{
    if (flags & GATE_CANCELLED)
        return PADDOCK_STATE_CANCELLED;
    return flags & GATE_CLOSED ? PADDOCK_STATE_CLOSED : PADDOCK_STATE_OPEN;
}

static void set_flags(struct gate *gate, unsigned flags, bool on)
{
    if (on)
        atomic_fetch_or(&gate->flags, flags);
    else
        atomic_fetch_and(&gate->flags, ~flags);
}

void gate_close(struct gate *gate)
{
    set_flags(gate, GATE_CLOSED, true);
}

void gate_cancel(struct gate *gate)
{
    set_flags(gate, GATE_CLOSED | GATE_CANCELLED, true);
}

void gate_set_lost(struct gate *gate, bool lost)
{
    set_flags(gate, GATE_LOST, lost);
}

void gate_set_limit(struct gate *gate, uint64_t limit)
{
    lock_take(&gate->budget_lock);
    gate->limit = smaller(limit, INT64_MAX / 2);
    atomic_store(&gate->budget, 0);
    set_flags(gate, GATE_LIMITED, limit != 0);
    lock_give(&gate->budget_lock);
}

static bool spend(struct gate *gate, uint64_t count)
{
    int64_t budget = atomic_load(&gate->budget);
    while (budget > 0 && (uint64_t)budget >= count)
        if (atomic_compare_exchange_weak(&gate->budget, &budget, budget - (int64_t)count))
            return true;
    return false;
}

/* Counts the budget afresh, and tells whether it covers `count`.
 *
 * While the budget is zero nobody can spend, and whoever spent before is counted, because counting
 * passes their lock. So the budget is never more than the free places. It may be less, as when an
 * admission was abandoned, which only brings the next count forward. */
static bool recount(struct gate *gate, uint64_t count)
{
    lock_take(&gate->budget_lock);
    int64_t room = atomic_load(&gate->budget);
    if (gate->limit && (room <= 0 || (uint64_t)room < count)) {
        atomic_store(&gate->budget, 0);
        room = (int64_t)gate->limit - (int64_t)gate->count(gate);
        atomic_fetch_add(&gate->budget, room);
    }
    bool covered = !gate->limit || (room > 0 && (uint64_t)room >= count);
    lock_give(&gate->budget_lock);
    return covered;
}

/* Returns the first gate whose budget is too small, or NULL. */
static struct gate *charge(struct gate *gate, const struct gate *passed, uint64_t count)
{
    for (bool forced = false; gate; gate = load_relaxed(&gate->outer)) {
        forced |= gate == passed;
        if (!(atomic_load(&gate->flags) & GATE_LIMITED))
            continue;
        if (forced)
            atomic_fetch_sub(&gate->budget, (int64_t)count);
        else if (!spend(gate, count))
            return gate;
    }
    return NULL;
}

NOT_INLINED int gate_admit(struct gate *gate, const struct gate *passed, uint64_t count,
                           struct lock *lock)
{
    for (bool covered = true;;) {
        unsigned flags = gate_flags_within(gate, passed);
        if (flags & (GATE_CLOSED | GATE_LOST))
            return flags & GATE_CLOSED ? -ESHUTDOWN : -ENODEV;
        if (!covered)
            return -EAGAIN;
        struct gate *spent = count ? charge(gate, passed, count) : NULL;
        if (!spent)
            return 0;
        lock_give(lock);
        covered = recount(spent, count);
        lock_take(lock);
    }
}

NOT_INLINED void gate_keep_failure(struct gate *gate, int code)
{
    lock_take(&gate->lock);
    if (!gate->failure) {
        gate->failure = code;
        gate->failed_at = clock_now();
    }
    lock_give(&gate->lock);
}

void gate_take_failure(struct gate *gate, int *code, uint64_t *earliest)
{
    lock_take(&gate->lock);
    if (gate->failure && gate->failed_at < *earliest) {
        *code = gate->failure;
        *earliest = gate->failed_at;
    }
    gate->failure = 0;
    lock_give(&gate->lock);
}

void gate_listen(struct gate *gate, struct gate_listener *listener, unsigned interests)
{
    if (interests == listener->interests)
        return;
    lock_take(&gate->lock);
    if (!listener->gate)
        list_add(&gate->listeners, &listener->link);
    if (!interests)
        list_remove(&listener->link);
    listener->gate = interests ? gate : NULL;
    listener->interests = interests;
    unsigned wanted = 0;
    LIST_FOR_EACH(link, &gate->listeners)
        wanted |= CONTAINER_OF(link, struct gate_listener, link)->interests;
    /* Only the holder of the lock changes these bits, so flipping them is exact. */
    atomic_fetch_xor(&gate->flags, (load_relaxed(&gate->flags) ^ wanted) & GATE_INTERESTS);
    lock_give(&gate->lock);
}

static void wake_parker(void *parker)
{
    parker_wake(parker);
}

struct gate_listener gate_listener_for(struct parker *parker)
{
    return (struct gate_listener){.wake = wake_parker, .target = parker};
}

NOT_INLINED void gate_signal(struct gate *gate, unsigned news)
{
    for (; gate; gate = load_relaxed(&gate->outer)) {
        if (!(atomic_load(&gate->flags) & news))
            continue;
        lock_take(&gate->lock);
        LIST_FOR_EACH(link, &gate->listeners) {
            struct gate_listener *listener = CONTAINER_OF(link, struct gate_listener, link);
            if (listener->interests & news)
                listener->wake(listener->target);
        }
        lock_give(&gate->lock);
    }
}
