/* The empty job. It counts itself on a cache line of its own thread, so that checking a workload's
 * result adds no contention to it. */
#ifndef BENCH_TALLY_H
#define BENCH_TALLY_H

#include <stddef.h>
#include <stdint.h>

/* Reads `work`, the nanoseconds that each job burns. Call it first, on the main thread. */
void tally_init(void);

/* `arg` is tally_arg(n) for the job numbered n. Returns 0. */
int tally_job(void *arg);

static inline void *tally_arg(size_t number)
{
    return (void *)number;
}

/* Returns how many jobs have run since the last check. */
uint64_t tally_count(void);

/* Fails unless the jobs since the last check were those numbered 0 to count - 1. */
void tally_check(size_t count);

/* Returns the part of all jobs that the main thread ran itself. */
double tally_share_of_caller(void);

#endif
