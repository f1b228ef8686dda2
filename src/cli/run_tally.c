/* The arithmetic of `paddock run`: what a group's jobs saw, and what it should have got. */
#include "cli/run_tally.h"

#include <math.h>

enum { STEPS = 1 << TALLY_STEP_BITS };

/* Relaxed: the totals are read for good only after the pool's threads have been joined. */
static void add(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

void tally_add_job(struct tally *tally, uint64_t busy, bool shared)
{
    add(&tally->jobs, 1);
    add(&tally->busy, busy);
    if (shared) {
        add(&tally->shared_jobs, 1);
        add(&tally->shared_busy, busy);
    }
}

/* A bucket is a small float: the leading bits of the delay, and how many were dropped. */
void tally_add_delay(struct tally *tally, uint64_t delay)
{
    unsigned dropped = 0;
    while (delay >> dropped >= 2 * (uint64_t)STEPS)
        dropped++;
    add(&tally->delays[(uint64_t)dropped * STEPS + (delay >> dropped)], 1);
}

static double bucket_middle(int bucket)
{
    int dropped = bucket < 2 * STEPS ? 0 : bucket / STEPS - 1;
    return ldexp(bucket - dropped * STEPS + 0.5, dropped) - 0.5;
}

double tally_percentile(const struct tally *tally, double fraction)
{
    uint64_t total = 0;
    for (int bucket = 0; bucket < TALLY_BUCKETS; bucket++)
        total += tally->delays[bucket];
    uint64_t seen = 0;
    for (int bucket = 0; bucket < TALLY_BUCKETS; bucket++) {
        seen += tally->delays[bucket];
        if (seen > 0 && (double)seen >= fraction * (double)total)
            return bucket_middle(bucket);
    }
    return -1;
}

void tally_add_cpu(struct tally *tally, int cpu)
{
    if (cpu < 0 || cpu >= PADDOCK_MAX_CPUS)
        return;
    uint32_t bit = UINT32_C(1) << (cpu % 32);
    if (!(tally->cpus[cpu / 32] & bit))
        tally->cpus[cpu / 32] |= bit;
}

paddock_cpuset tally_cpus(const struct tally *tally)
{
    paddock_cpuset set = {{0}};
    for (unsigned cpu = 0; cpu < PADDOCK_MAX_CPUS; cpu++)
        if (tally->cpus[cpu / 32] >> (cpu % 32) & 1)
            (void)paddock_cpuset_add(&set, cpu);
    return set;
}

/* Each round offers what is left to the claims that can use more. It either hands it all out or
 * fills a claim. */
void tally_divide(struct tally_claim *claims, size_t count, double total)
{
    for (size_t i = 0; i < count; i++)
        claims[i].gets = 0;
    for (bool filled_one = true; filled_one;) {
        double weights = 0;
        double left = total;
        for (size_t i = 0; i < count; i++) {
            left -= claims[i].gets;
            weights += claims[i].gets < claims[i].most ? claims[i].weight : 0;
        }
        filled_one = false;
        for (struct tally_claim *claim = claims; claim < claims + count && weights > 0; claim++) {
            if (claim->gets >= claim->most)
                continue;
            claim->gets = fmin(claim->most, claim->gets + left * claim->weight / weights);
            filled_one |= claim->gets >= claim->most;
        }
    }
}
