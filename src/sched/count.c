/* Counting work, and waiting until there is none. */
#include "sched/count.h"

#include "sched/crew.h"

#include <errno.h>

static uint64_t gone(paddock_group *group, enum count_kind kind)
{
    if (kind == COUNT_ACCEPTED)
        return 0;
    uint64_t sum = kind == COUNT_OCCUPIED ? atomic_load(&group->delivered) : 0;
    GROUP_FOR_EACH_SEAT(seat, group) {
        for (size_t outcome = 0; outcome <= PADDOCK_REFUSED; outcome++)
            sum += atomic_load(&seat->ended[outcome]);
        /* An operation is parked before it ends, so this cannot count it as gone too soon. */
        if (kind == COUNT_OCCUPIED)
            sum -= atomic_load(&seat->parked);
    }
    return sum;
}

static uint64_t accepted_by(struct queue *queue)
{
    lock_pass(&queue->push_lock);
    return load_acquire(&queue->accepted);
}

static uint64_t accepted(paddock_group *group)
{
    uint64_t sum = accepted_by(&group->queues[PADDOCK_NORMAL]);
    GROUP_FOR_EACH_SEAT(seat, group)
        sum += accepted_by(&seat->lane);
    return sum;
}

uint64_t count_group(paddock_group *group, enum count_kind kind)
{
    uint64_t ended = gone(group, kind);
    return accepted(group) - ended;
}

/* A group that is used again has nothing unfinished, but may move to another gate between the two
 * passes. So the groups that the first pass saw are the ones that the second adds up. */
uint64_t count_within(struct sched *sched, const struct gate *gate, enum count_kind kind)
{
    uint64_t seen[SCHED_MAX_GROUPS / 64];
    uint64_t sum = 0;
    unsigned count = sched_group_count(sched);
    for (unsigned index = 0; index < count; index++) {
        paddock_group *group = sched_group(sched, index);
        if (index % 64 == 0)
            seen[index / 64] = 0;
        if (gate_is_within(&group->gate, gate)) {
            seen[index / 64] |= UINT64_C(1) << index % 64;
            sum -= gone(group, kind);
        }
    }
    for (unsigned index = 0; index < sched_group_count(sched); index++) {
        paddock_group *group = sched_group(sched, index);
        if (index < count && seen[index / 64] >> index % 64 & 1)
            sum += accepted(group);
        else if (gate_is_within(&group->gate, gate))
            sum += count_group(group, kind);
    }
    return sum;
}

NOT_INLINED bool count_is_quiet(paddock_group *group)
{
    /* Workers update this word after their last ending, so whoever updates it last sees them all.
     */
    atomic_fetch_add(&group->places, 0);
    return !count_group(group, COUNT_UNFINISHED);
}

bool count_is_quiet_within(struct sched *sched, const struct gate *gate)
{
    while (count_within(sched, gate, COUNT_UNFINISHED)) {
        for (unsigned index = 0; index < sched_group_count(sched); index++) {
            paddock_group *group = sched_group(sched, index);
            if (gate_is_within(&group->gate, gate) && count_group(group, COUNT_UNFINISHED) &&
                !count_is_quiet(group))
                return false;
        }
    }
    return true;
}

static int await_group(paddock_group *group, uint64_t deadline)
{
    struct parker parker = {0};
    struct gate_listener listener = gate_listener_for(&parker);
    gate_listen(&group->gate, &listener, GATE_QUIET);
    bool quiet = count_is_quiet(group);
    for (bool woken = true; !quiet && woken; quiet = count_is_quiet(group))
        woken = crew_await(group->sched, &parker, deadline);
    gate_listen(&group->gate, &listener, 0);
    return quiet ? 0 : -ETIMEDOUT;
}

/* One group at a time, so that work which trickles through the others wakes nobody. */
int count_await_quiet(struct sched *sched, const struct gate *gate, uint64_t deadline)
{
    while (count_within(sched, gate, COUNT_UNFINISHED)) {
        for (unsigned index = 0; index < sched_group_count(sched); index++) {
            paddock_group *group = sched_group(sched, index);
            if (gate_is_within(&group->gate, gate) && count_group(group, COUNT_UNFINISHED) &&
                await_group(group, deadline))
                return -ETIMEDOUT;
        }
    }
    return 0;
}
