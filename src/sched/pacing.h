/* Pausing paced groups before the kernel would freeze the whole cgroup.
 *
 * Threads that run paced work read the usage counter between turns, and start a pause. The pool's
 * watcher is the timer that ends it, so no worker has to sleep with a timeout. */
#ifndef PADDOCK_SCHED_PACING_H
#define PADDOCK_SCHED_PACING_H

#include "sched/sched.h"

/* A `period` of 0 switches pacing off. */
void pacing_configure(struct sched *sched, double quota, uint64_t period);

static inline bool pacing_is_on(const paddock_group *group)
{
    return UNLIKELY(load_relaxed(&group->sched->pacer.on)) && load_relaxed(&group->paced);
}

static inline bool pacing_holds(const paddock_group *group)
{
    return UNLIKELY(atomic_load(&group->sched->pacer.held_until)) && load_relaxed(&group->paced);
}

/* Starts or ends a pause, if it is time to look. */
void pacing_review(struct sched *sched, uint64_t now);

/* After paced work that could not be paused for `elapsed`. `accounted_at` is the thread's own. */
void pacing_account(struct sched *sched, uint64_t now, uint64_t elapsed, uint64_t *accounted_at);

/* When the timer should next call pacing_review(), or NEVER. */
uint64_t pacing_next_review(const struct sched *sched);

uint64_t pacing_time_held(struct sched *sched);

#endif
