/* How long to pause paced work: a pure function of the CPU time used in the last quota period.
 *
 * If no window of one period's length holds more than the quota, then none of the kernel's periods
 * does. That serves until it is known where they begin. From then on paced work goes first in each
 * period, and leaves what the rest of the cgroup is expected to use. */
#ifndef PADDOCK_SCHED_WINDOW_H
#define PADDOCK_SCHED_WINDOW_H

#include "sched/period.h"

#define WINDOW_SAMPLES 256

struct window_sample {
    uint64_t time, used;
};

/* Zeroed means no history. */
struct window {
    struct window_sample samples[WINDOW_SAMPLES]; /* a ring */
    uint64_t count;
    uint64_t held_since; /* 0 while paced work runs */
    struct period period;
};

struct window_limits {
    uint64_t period, quota; /* CPU time allowed in each period */
    unsigned cpus;          /* how many can be spending it at once */
    uint64_t in_flight;     /* what jobs that cannot be paused may yet use */
};

struct window_verdict {
    bool hold;
    uint64_t until; /* when to look again */
};

/* Records that the counter stood at `now.used`, and decides. */
struct window_verdict window_decide(struct window *window, const struct window_limits *limits,
                                    struct period_look now);

#endif
