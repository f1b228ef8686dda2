/* Clocks and deadlines, in nanoseconds. */
#ifndef PADDOCK_BASE_CLOCK_H
#define PADDOCK_BASE_CLOCK_H

#include "paddock.h"

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec time = {0};
    (void)clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* Moves only every few milliseconds, and costs a fifth as much to read. */
static inline uint64_t clock_coarse(void)
{
    return clock_read(CLOCK_MONOTONIC_COARSE);
}

/* Turns a public timeout into a deadline. Neither polling nor waiting forever reads the clock. */
static inline uint64_t clock_deadline(int64_t timeout)
{
    if (timeout <= 0)
        return timeout == PADDOCK_FOREVER ? NEVER : 0;
    return clock_now() + (uint64_t)timeout;
}

static inline int clock_passed(uint64_t deadline)
{
    return deadline != NEVER && (!deadline || clock_now() >= deadline);
}

#endif
