/* Counting work: what was accepted, what has ended, and waiting until the two are equal.
 *
 * Each count only rises, and work is accepted before it ends. So reading all the ends first and all
 * the acceptances after can never show less unfinished work than there was in between. */
#ifndef PADDOCK_SCHED_COUNT_H
#define PADDOCK_SCHED_COUNT_H

#include "sched/sched.h"

enum count_kind {
    COUNT_UNFINISHED,
    COUNT_OCCUPIED, /* places in the limit: unfinished, or waiting for delivery */
    COUNT_ACCEPTED
};

static inline void count_add(const struct seat *seat, _Atomic uint64_t *counter, uint64_t amount)
{
    if (UNLIKELY(seat->common))
        atomic_fetch_add(counter, amount);
    else
        add_alone(counter, amount);
}

/* Counts an ending. Leaving the group, or count_note_quiet(), must follow. */
static inline void count_ended(struct seat *seat, enum paddock_outcome outcome)
{
    count_add(seat, &seat->ended[outcome], 1);
}

uint64_t count_group(paddock_group *group, enum count_kind kind);

/* The sum over the groups within `gate`. */
uint64_t count_within(struct sched *sched, const struct gate *gate, enum count_kind kind);

/* For a caller that listens for GATE_QUIET: false means that the signal is still to come. */
bool count_is_quiet(paddock_group *group);
bool count_is_quiet_within(struct sched *sched, const struct gate *gate);

/* Wakes those who wait for the group, if it has no unfinished work. The caller's last ending must
 * have been followed by an atomic update. */
static inline void count_note_quiet(paddock_group *group)
{
    if (UNLIKELY(sched_group_flags(group) & GATE_QUIET) && count_is_quiet(group))
        gate_signal(&group->gate, GATE_QUIET);
}

/* Sleeps until the groups within `gate` have no unfinished work.
 * Returns 0 or -ETIMEDOUT. */
int count_await_quiet(struct sched *sched, const struct gate *gate, uint64_t deadline);

#endif
