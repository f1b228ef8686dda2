/* Per-thread counts of the jobs that ran. */
#include "tally.h"

#include "harness.h"

#include <stdalign.h>
#include <stdatomic.h>

/* Only its thread writes a slot, so a load and a store make an increment. */
static struct slot {
    alignas(128) _Atomic uint64_t count;
    _Atomic uint64_t sum;
} slots[8192];
static atomic_size_t slot_count;
static _Thread_local struct slot *own;

static uint64_t work, checked_count, checked_sum;

static void take_slot(void)
{
    size_t index = atomic_fetch_add(&slot_count, 1);
    require(index < LENGTH(slots), "every thread has a tally");
    own = &slots[index];
}

void tally_init(void)
{
    work = param_size("work", 0);
    take_slot();
}

static void add(_Atomic uint64_t *counter, uint64_t amount)
{
    uint64_t value = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, value + amount, memory_order_release);
}

int tally_job(void *arg)
{
    if (!own)
        take_slot();
    if (work)
        burn(work);
    add(&own->sum, (uintptr_t)arg);
    add(&own->count, 1);
    return 0;
}

uint64_t tally_count(void)
{
    uint64_t count = 0;
    for (size_t i = 0; i < slot_count; i++)
        count += slots[i].count;
    return count - checked_count;
}

void tally_check(size_t count)
{
    uint64_t ran = tally_count(), sum = 0;
    if (ran != count)
        fail("check failed: %llu jobs ran, not %zu", (unsigned long long)ran, count);
    for (size_t i = 0; i < slot_count; i++)
        sum += slots[i].sum;
    require(sum - checked_sum == (uint64_t)count * (count - 1) / 2, "each job ran once");
    checked_count += count;
    checked_sum = sum;
}

double tally_share_of_caller(void)
{
    return (double)slots[0].count / (double)checked_count;
}
