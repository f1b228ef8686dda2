/* The cost of one empty job: in bulk, one at a time, through an event loop, and as a fork. */
#include "workloads.h"

static size_t count, in_flight;
static void (*run_jobs)(size_t count);

static uint64_t jobs_round(void)
{
    uint64_t start = clock_now();
    run_jobs(count);
    uint64_t time = clock_now() - start;
    tally_check(count);
    return time;
}

static void measure_jobs(void (*run)(size_t), size_t default_count)
{
    count = param_size("count", default_count);
    require(count > 0, "count is at least 1");
    run_jobs = run;
    double time = measure(jobs_round);
    report("ns", time / (double)count);
    report("ms", time / 1e6);
    peer.stop();
}

/* A caller that watches for the jobs' effect, and so spares the pool its own count of them. */
static void submit_by_polling(size_t jobs)
{
    for (size_t i = 0; i < jobs; i++)
        peer.post(tally_job, tally_arg(i), false);
    while (tally_count() < jobs)
        sleep_for(20 * MICROSECOND);
}

void workload_submit(void)
{
    bool poll = param_flag("poll");
    workload_start(poll ? peer.post && !peer.host_posts : peer.submit != NULL, false);
    measure_jobs(poll ? submit_by_polling : peer.submit, 1000000);
    report("on_caller", 100 * tally_share_of_caller());
}

/* A caller that spins on the job's effect instead of using the pool's own wait. */
static void roundtrip_by_polling(size_t trips)
{
    for (size_t i = 0; i < trips; i++) {
        peer.post(tally_job, tally_arg(i), false);
        while (tally_count() <= i)
            continue;
    }
}

void workload_roundtrip(void)
{
    bool poll = param_flag("poll");
    workload_start(poll ? peer.post && !peer.host_posts : peer.roundtrip != NULL, false);
    measure_jobs(poll ? roundtrip_by_polling : peer.roundtrip, 500);
    require(tally_share_of_caller() == 0, "workers ran every job");
}

static _Thread_local struct {
    uint64_t count, sum;
} completed;

void port_completed(void *arg)
{
    completed.count++;
    completed.sum += (uintptr_t)arg;
}

static void run_port(size_t jobs)
{
    completed.count = completed.sum = 0;
    peer.port(jobs, in_flight < jobs ? in_flight : jobs);
    require(completed.count == jobs && completed.sum == (uint64_t)jobs * (jobs - 1) / 2,
            "each completion ran once, on the loop's thread");
}

void workload_port(void)
{
    in_flight = param_size("flight", 100000);
    require(in_flight > 0, "flight is at least 1");
    workload_start(peer.port, false);
    measure_jobs(run_port, 100000);
}

static unsigned fib_of;

static uint64_t fork_round(void)
{
    uint64_t expected = 0, next = 1;
    for (unsigned i = 0; i < fib_of; i++) {
        next += expected;
        expected = next - expected;
    }
    uint64_t start = clock_now();
    uint64_t result = peer.fib(fib_of);
    uint64_t time = clock_now() - start;
    require(result == expected, "fib is right");
    return time;
}

void workload_fork(void)
{
    fib_of = (unsigned)param_size("n", 30);
    workload_start(peer.fib, false);
    report("ms", measure(fork_round) / 1e6);
    peer.stop();
}
