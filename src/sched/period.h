/* What can be learnt of the kernel's quota periods: where they begin, and how much of them goes to
 * work that cannot be paused. The kernel tells neither, but it does count its periods. */
#ifndef PADDOCK_SCHED_PERIOD_H
#define PADDOCK_SCHED_PERIOD_H

#include <stdbool.h>
#include <stdint.h>

/* One look at a cgroup's counters. */
struct period_look {
    uint64_t time, used, periods, throttled;
};

/* Zeroed means that nothing is known. */
struct period {
    struct period_look latest;
    struct period_look before;     /* the last look before the present period began, */
    uint64_t after;                /* and the time of the first one since */
    uint64_t held_time, held_used; /* recent pauses of paced work, and what was used during them */
    double caution; /* a part of the quota to leave unspent, since recent periods were throttled */
};

/* `held` says that paced work has been paused since the last look. */
void period_observe(struct period *period, struct period_look now, bool held);

/* Tells whether the next two can be asked, for periods of this length. */
bool period_is_known(const struct period *period, uint64_t length);

/* What the rest of the cgroup is expected to use before this period ends. */
uint64_t period_reserve(const struct period *period, uint64_t length);

/* When to look for the start of the next period. */
uint64_t period_next_look(const struct period *period, uint64_t length);

#endif
