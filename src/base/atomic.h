/* Short names for the weaker memory orders. An operation written out as atomic_*() is sequentially
 * consistent, and usually one side of a "write mine, then read yours" pair. */
#ifndef PADDOCK_BASE_ATOMIC_H
#define PADDOCK_BASE_ATOMIC_H

#include <stdatomic.h>

#define load_relaxed(object) atomic_load_explicit(object, memory_order_relaxed)
#define load_acquire(object) atomic_load_explicit(object, memory_order_acquire)
#define store_relaxed(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
#define store_release(object, value) atomic_store_explicit(object, value, memory_order_release)

/* Adds to a counter that has one writer at a time, without the cost of an atomic update. */
#define add_alone(object, amount) store_release(object, load_relaxed(object) + (amount))

#endif
