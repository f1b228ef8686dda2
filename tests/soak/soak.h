/* The soak: producers submit every kind of work while the pool is changed and ended under them.
 *
 * Each piece of work carries a ticket. When a round is over, every accepted ticket must have been
 * settled exactly once, and no rejected one touched. */
#ifndef PADDOCK_TESTS_SOAK_H
#define PADDOCK_TESTS_SOAK_H

#include "support/latch.h"
#include "support/random.h"

#include <pthread.h>

enum { SOAK_PRODUCERS = 6, SOAK_STEPS = 150, SOAK_BATCH = 8, SOAK_GROUPS = 6 };

struct ticket {
    paddock_group *group;
    int code;
    bool accepted, settled_by_cleanup, calls_back, yields;
    struct ticket *child; /* which it submits, and waits for if it `yields` */
    atomic_uint runs, settlements, callbacks, disposals;
};

struct round {
    /* Task handles and the pool's own pointer end with the pool, so whoever uses one holds this
     * for reading. Groups, scopes, ports and contexts may be used during and after the free. */
    pthread_rwlock_t alive;
    paddock_pool *pool; /* NULL from just before it is freed */

    pthread_mutex_t lock; /* guards `groups`, each of which holds a reference */
    paddock_group *groups[SOAK_GROUPS];

    atomic_uint steps; /* that the producers have taken */
};

struct producer {
    struct round *round;
    struct random random;
    pthread_t thread;
    paddock_scope *scope;
    paddock_port *port;
    size_t ticket_count;
    struct ticket tickets[SOAK_STEPS * SOAK_BATCH];
};

/* A thread that takes SOAK_STEPS random steps. */
void *producer_run(void *producer);

/* Checks its tickets once the pool is quiet, and returns how many were accepted. */
unsigned producer_audit(const struct producer *producer);

/* Every group's failure handler. */
void ticket_failed(void *data, paddock_fn *fn, void *ticket, paddock_result result);

/* Returns one of the round's groups, with a reference. */
paddock_group *round_pick_group(struct round *round, struct random *random);

#endif
