/* Who sleeps and who is woken.
 *
 * A worker is busy, searching or asleep. Three rules keep ready work from waiting on a sleeper:
 *
 * 1. Whoever adds work then reads the crew, and wakes a sleeper unless someone is searching.
 * 2. The last searcher to turn busy then looks for more work, and applies rule 1 to it.
 * 3. A searcher that turns into a sleeper then looks for work once more before it parks.
 *
 * Each rule is a sequentially consistent update followed by reads of what the others update, so of
 * two threads that race, at least one sees the other. docs/concurrency.md has the argument. */
#ifndef PADDOCK_SCHED_CREW_H
#define PADDOCK_SCHED_CREW_H

#include "sched/sched.h"

/* The fields of a crew's `idle`. */
enum { CREW_SEARCHER = 1, CREW_SLEEPER = 1 << 16 };

static inline unsigned crew_searchers(const struct crew *crew)
{
    return atomic_load(&crew->idle) % CREW_SLEEPER;
}

/* Rule 1. The work must have been added under a lock that is still held or was just given up, or by
 * an atomic update. */
void crew_announce(paddock_group *group);

/* Rule 1 for every group that has work. */
void crew_announce_all(struct sched *sched);

void crew_start_searching(struct worker *worker);

/* Rule 2. Call it after taking a job, and before running it. */
void crew_stop_searching(struct worker *worker);

/* Rule 3: sleeps unless `has_work` says otherwise, until woken or `deadline`. The worker is a
 * searcher before and after. Returns true if it slept until the deadline. */
bool crew_sleep(struct worker *worker, bool (*has_work)(struct worker *worker), uint64_t deadline);

/* Wakes this worker if it sleeps. */
void crew_wake(struct worker *worker);

/* Parks a thread that waits for a result, spinning first while that pays. False at the deadline. */
bool crew_await(struct sched *sched, struct parker *parker, uint64_t deadline);

#endif
