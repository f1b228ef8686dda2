/* Puts one thread to sleep until another wakes it. A wake-up that comes first is kept. */
#ifndef PADDOCK_BASE_PARKER_H
#define PADDOCK_BASE_PARKER_H

#include "base/futex.h"

#include <stdbool.h>

struct parker {
    atomic_uint state;
};

/* Each returns true, having used up a wake-up, or false at the deadline. */
bool parker_park(struct parker *parker, uint64_t deadline);
bool parker_spin(struct parker *parker, uint64_t deadline);

/* What the caller wrote before is seen by the thread whose wait this ends. */
void parker_wake(struct parker *parker);

#endif
