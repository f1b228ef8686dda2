/* Tells a turn's running time from time for which the kernel kept its thread off the CPU. */
#ifndef PADDOCK_SCHED_PREEMPT_H
#define PADDOCK_SCHED_PREEMPT_H

#include "base/clock.h"

/* A turn shorter than this has lost too little to be worth two system calls. */
#define PREEMPT_LONG_TURN (500 * MICROSECOND)

/* One thread's clocks at the end of its last long turn. Start with it zeroed. */
struct preempt_mark {
    uint64_t wall, cpu;
    long sleeps;
};

/* Returns `elapsed` less the time for which the caller was preempted or throttled, which is not
 * its job's doing. A job that blocks does hold its worker, so nothing is taken off after a sleep.
 */
uint64_t preempt_discount(struct preempt_mark *mark, uint64_t now, uint64_t elapsed);

#endif
