/* The pool's own thread. It follows the machine, ends pauses, gives memory back, and ends the
 * workers once the pool has closed and finished. It is never pinned and runs no jobs. */
#ifndef PADDOCK_POOL_WATCHER_H
#define PADDOCK_POOL_WATCHER_H

#include "pool/change.h"

int watcher_start(paddock_pool *pool, paddock_error *error);

/* Makes a change from any thread, and tells the pool's owner if the machine was different. */
int watcher_change(paddock_pool *pool, struct change *change, paddock_error *error);

/* Under the change lock, for a pool that has closed and finished: tells every worker to end. */
void watcher_retire_all(paddock_pool *pool);

/* Returns 0 once all the pool's threads have ended, or -ETIMEDOUT. */
int watcher_join(paddock_pool *pool, uint64_t deadline);

#endif
