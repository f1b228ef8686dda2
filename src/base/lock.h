/* A lock for a few instructions' work: one atomic update to take, a plain store to give back. */
#ifndef PADDOCK_BASE_LOCK_H
#define PADDOCK_BASE_LOCK_H

#include "base/futex.h"
#include "base/hint.h"

struct lock {
    atomic_uint held;
};

/* Returns once the lock has been seen free.
 *
 * Taking the lock is sequentially consistent, so it doubles as an announcement. If one thread takes
 * the lock and then reads X, while another writes X and then passes the lock, either the first sees
 * X or the second sees all that the first did under the lock. */
static inline void lock_pass(struct lock *lock)
{
    for (unsigned round = 0; atomic_load(&lock->held);)
        futex_backoff(&round);
}

static inline void lock_take(struct lock *lock)
{
    while (UNLIKELY(atomic_exchange(&lock->held, 1)))
        lock_pass(lock);
}

static inline void lock_give(struct lock *lock)
{
    store_release(&lock->held, 0); /* pairs with lock_take() and lock_pass() */
}

#endif
