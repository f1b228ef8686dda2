/* What jobs see when they ask the kernel where they are. */
#ifndef PADDOCK_TESTS_OBSERVE_H
#define PADDOCK_TESTS_OBSERVE_H

#include "support/fake.h"
#include "support/latch.h"
#include "support/pools.h"
#include "support/test.h"

enum { OBSERVE_MOST_JOBS = 12 };

/* Polls for what no event announces. Unlike the watchdog, it says which wait was in vain. */
#define EVENTUALLY(condition)                                                                      \
    for (unsigned naps = 0; !(condition); naps++)                                                  \
    observe_nap(naps, #condition, __FILE__, __LINE__)

void observe_nap(unsigned naps, const char *condition, const char *file, int line);

/* The calling thread's mask; empty if it cannot be read. */
paddock_cpuset observe_own_mask(void);

/* Tells whether the set is this list, in its shortest form. */
bool observe_is(paddock_cpuset set, const char *list);

/* The mask that one job sees. */
paddock_cpuset observe_mask(paddock_group *group);

/* Jobs that each note their mask, and then stay on their workers. */
struct crowd {
    struct hold hold;
    unsigned count;
    paddock_cpuset masks[OBSERVE_MOST_JOBS];
    struct latch left;
};

/* Starts one more, and returns its mask. */
paddock_cpuset crowd_add(struct crowd *crowd, paddock_group *group);

/* Returns once they have all let go of `crowd`. */
void crowd_dismiss(struct crowd *crowd);

/* Runs a job on each of the group's workers at once. Gives the mask that they all see, or else
 * each one's. */
struct cpus_text observe_every_mask(paddock_group *group);

#define assert_runs_on(pool, name, list)                                                           \
    assert_string_equal(observe_every_mask(group_named(pool, name)).text, list)

/* The pool's eligible CPUs and size, and the masks of its unconstrained jobs. */
#define assert_pool(pool, list, size)                                                              \
    do {                                                                                           \
        assert_cpus(summary_of(pool).cpus, list);                                                  \
        assert_int_equal(summary_of(pool).workers, size);                                          \
        assert_runs_on(pool, NULL, list);                                                          \
    } while (0)

#define assert_quota(pool, cpus) assert_float_equal((float)summary_of(pool).quota, (float)(cpus), 0)

paddock_capabilities observe_capabilities(paddock_pool *pool);

/* Options whose change callback raises `changes`. */
paddock_pool_options observe_changes(struct latch *changes);

void observe_refresh(paddock_pool *pool);

#endif
