/* Jobs that note where, when and in what company they ran. */
#include "support/witness.h"

#include "support/pools.h"
#include "support/test.h"

#include <sched.h>
#include <time.h>
#include <unistd.h>

paddock_cpuset real_mask(void)
{
    paddock_cpuset mask = {0};
    sched_getaffinity(0, sizeof mask, (cpu_set_t *)&mask);
    return mask;
}

int set_real_mask(const paddock_cpuset *mask)
{
    return sched_setaffinity(0, sizeof *mask, (const cpu_set_t *)mask) < 0 ? -errno : 0;
}

int sighting_job(void *sighting)
{
    struct sighting *self = sighting;
    self->thread = gettid();
    self->worker = paddock_worker_index();
    self->mask = self->fake ? fake_mask(self->fake, 0) : real_mask();
    return self->hold ? hold_job(self->hold) : 0;
}

struct sighting sight(paddock_group *group, struct fake *fake)
{
    struct sighting sighting = {.fake = fake};
    run_job(group, sighting_job, &sighting);
    assert_int_not_equal(sighting.thread, 0);
    return sighting;
}

void sight_held(struct sighting *sightings, unsigned count, paddock_group *group, struct fake *fake,
                struct hold *hold)
{
    for (unsigned i = 0; i < count; i++) {
        unsigned before = latch_count(&hold->entered);
        sightings[i] = (struct sighting){.fake = fake, .hold = hold};
        assert_ok(paddock_submit(group, sighting_job, &sightings[i]));
        latch_await(&hold->entered, before + 1);
    }
}

static int write_letter(void *arg)
{
    struct journal_pen *pen = arg;
    struct journal *journal = pen->journal;
    unsigned place = atomic_fetch_add(&journal->length, 1);
    if (place < sizeof journal->text - 1)
        journal->text[place] = (char)('a' + (pen - journal->pens));
    return 0;
}

void journal_submit(struct journal *journal, paddock_group *group, char letter, size_t count)
{
    struct journal_pen *pen = &journal->pens[letter - 'a'];
    if (!pen->journal)
        pen->journal = journal;
    submit_many(group, write_letter, pen, count);
}

int crowd_job(void *crowd)
{
    struct crowd *self = crowd;
    unsigned inside = atomic_fetch_add(&self->inside, 1) + 1;
    unsigned most = atomic_load(&self->most);
    while (most < inside && !atomic_compare_exchange_weak(&self->most, &most, inside))
        continue;
    if (atomic_fetch_add(&self->visits, 1) % 16 == 0)
        nap();
    atomic_fetch_sub(&self->inside, 1);
    return 0;
}

int count_job(void *counter)
{
    atomic_fetch_add_explicit((atomic_uint *)counter, 1, memory_order_relaxed);
    return 0;
}

static void note_failure(void *data, paddock_fn *fn, void *arg, paddock_result result)
{
    struct failures *failures = data;
    if (!atomic_exchange(&failures->claimed, true)) {
        failures->fn = fn;
        failures->arg = arg;
        failures->result = result;
        failures->worker = paddock_worker_index();
    }
    atomic_fetch_add(&failures->outcomes[result.outcome], 1);
    atomic_fetch_add(&failures->ran, result.ran);
    latch_raise(&failures->calls);
}

void failures_watch(struct failures *failures, paddock_group *group)
{
    assert_ok(paddock_group_on_failure(group, note_failure, failures));
}

static int64_t thread_microseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (int64_t)time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

int burn_job(void *microseconds)
{
    int64_t end = thread_microseconds() + (intptr_t)microseconds;
    while (thread_microseconds() < end)
        continue;
    return 0;
}
