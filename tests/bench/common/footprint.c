/* What a pool costs apart from running jobs: memory for queued ones, and starting and stopping. */
#include "workloads.h"

#include <semaphore.h>

static sem_t started, released;

static int hold_worker(void *arg)
{
    (void)arg;
    sem_post(&started);
    sem_wait(&released);
    return 0;
}

void workload_hold_workers(void)
{
    sem_init(&started, 0, 0);
    sem_init(&released, 0, 0);
    for (unsigned i = 0; i < workload_threads(); i++) {
        peer.post(hold_worker, NULL, false);
        sem_wait(&started);
    }
}

void workload_release_workers(void)
{
    for (unsigned i = 0; i < workload_threads(); i++)
        sem_post(&released);
}

void workload_memory(void)
{
    size_t count = param_size("count", 1000000);
    uint64_t linger = (uint64_t)(param_real("linger", 0) * 1e9);
    require(count > 0, "count is at least 1");
    workload_start(peer.post && !peer.host_posts, false);
    workload_hold_workers();

    double before = resident_bytes();
    for (size_t i = 0; i < count; i++)
        peer.post(tally_job, tally_arg(i), false);
    double grown = resident_bytes() - before;
    require(tally_count() == 0, "every job is still queued");
    report("bytes", grown / (double)count);

    workload_release_workers();
    while (tally_count() < count)
        sleep_for(MILLISECOND);
    tally_check(count);

    uint64_t end = clock_now() + linger;
    while (clock_now() < end && resident_bytes() - before > grown / 20)
        sleep_for(10 * MILLISECOND);
    if (linger && grown > 0)
        report("kept", 100 * (resident_bytes() - before) / grown);
    peer.stop();
}

static uint64_t startup_round(void)
{
    uint64_t start = clock_now();
    workload_start(peer.roundtrip, false);
    peer.roundtrip(1);
    peer.stop();
    uint64_t time = clock_now() - start;
    tally_check(1);
    return time;
}

void workload_startup(void)
{
    report("first_us", (double)startup_round() / 1e3);
    report("us", measure(startup_round) / 1e3);
}
