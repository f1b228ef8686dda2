/* Ways for a test to wait for events, and to keep workers busy until it says so.
 * Zero one to make it; nothing needs freeing. */
#ifndef PADDOCK_TESTS_LATCH_H
#define PADDOCK_TESTS_LATCH_H

#include "paddock.h"

#include <stdatomic.h>

/* A count that only rises. Whoever sees a count sees all that was done before it was reached. */
struct latch {
    atomic_uint count;
};

/* Adds one, and returns the count before that. */
unsigned latch_raise(struct latch *latch);

/* Sleeps until the count is at least `count`. */
void latch_await(struct latch *latch, unsigned count);

unsigned latch_count(const struct latch *latch);

/* A job that raises the latch that is its argument. */
int latch_job(void *latch);

/* A job that sleeps until that latch has been raised. */
int latch_await_job(void *latch);

struct hold {
    struct latch entered, released;
};

/* A job that raises `entered`, then sleeps until hold_release(). */
int hold_job(void *hold);

/* Submits `count` more hold_job()s, and returns when they are all running. */
void hold_workers(struct hold *hold, paddock_group *group, unsigned count);

/* Lets every hold_job() return, now and from now on. */
void hold_release(struct hold *hold);

/* Polls for what no event announces. Only the watchdog ends a wait that is in vain. */
#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    nap()

/* Sleeps for a moment, so that other threads can run. */
void nap(void);

#endif
