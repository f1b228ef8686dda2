/* The arithmetic of `paddock run`: what a group's jobs saw, and what it should have got. */
#ifndef PADDOCK_CLI_RUN_TALLY_H
#define PADDOCK_CLI_RUN_TALLY_H

#include "paddock.h"

#include <stdatomic.h>

/* Each doubling of a delay has 32 buckets, so a percentile is right to within 2%. */
enum { TALLY_STEP_BITS = 5, TALLY_BUCKETS = (64 - TALLY_STEP_BITS + 1) << TALLY_STEP_BITS };

/* Any worker adds to it. Start with it zeroed. */
struct tally {
    _Atomic uint64_t jobs, busy;               /* on every worker */
    _Atomic uint64_t shared_jobs, shared_busy; /* on the shared ones, which weights divide */
    _Atomic uint64_t refused;
    _Atomic uint32_t cpus[PADDOCK_MAX_CPUS / 32];
    _Atomic uint64_t delays[TALLY_BUCKETS];
};

void tally_add_job(struct tally *tally, uint64_t busy, bool shared);
void tally_add_delay(struct tally *tally, uint64_t delay);
void tally_add_cpu(struct tally *tally, int cpu);

/* The delay that `fraction` of the jobs did not exceed, or -1 if there were none. */
double tally_percentile(const struct tally *tally, double fraction);
paddock_cpuset tally_cpus(const struct tally *tally);

struct tally_claim {
    double weight;
    double most; /* that it can use */
    double gets;
};

/* Divides `total` by weight. What one claim cannot use goes to the others. */
void tally_divide(struct tally_claim *claims, size_t count, double total);

#endif
