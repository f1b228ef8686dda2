/* Work whose time could grow faster than its size, and work whose memory could grow at all. */
#include "subject.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#define WAITERS 16

static size_t count;
static paddock_task *tasks;
static uint64_t time_inside;
static sem_t started;

static int do_nothing(void *arg)
{
    (void)arg;
    return 0;
}

static void submit_each(const paddock_task_options *options)
{
    for (size_t i = 0; i < count; i++)
        MUST(paddock_task_submit(&tasks[i], groups[0], tally_job, tally_arg(i), options));
}

static void wait_for_each(size_t first, size_t step)
{
    for (size_t i = first; i < count; i += step) {
        MUST(paddock_task_wait(tasks[i], NULL));
        MUST(paddock_task_release(tasks[i]));
    }
}

static int wait_behind_unrelated(void *arg)
{
    (void)arg;
    const paddock_task_options detached = {.detached = true};
    for (size_t i = 0; i < 32 * count; i++)
        MUST(paddock_task_submit(NULL, groups[0], do_nothing, NULL, &detached));
    submit_each(&detached);
    uint64_t start = clock_now();
    wait_for_each(0, 1);
    time_inside = clock_now() - start;
    return 0;
}

static int wait_for_chain(void *arg)
{
    (void)arg;
    uint64_t start = clock_now();
    paddock_task_options options = {0};
    MUST(paddock_scope_new(&options.scope, pool, NULL));
    for (size_t i = 0; i < count; i++) {
        MUST(paddock_task_submit(&tasks[i], groups[0], tally_job, tally_arg(i), &options));
        options.after = &tasks[i];
        options.after_count = 1;
    }
    MUST(paddock_scope_free(options.scope));
    time_inside = clock_now() - start;
    return 0;
}

static uint64_t round_inside(paddock_fn *fn)
{
    subject_run(fn, NULL);
    MUST(paddock_pool_wait(pool));
    tally_check(count);
    return time_inside;
}

static uint64_t behind_round(void)
{
    return round_inside(wait_behind_unrelated);
}

static uint64_t chain_round(void)
{
    return round_inside(wait_for_chain);
}

static void *waiter(void *arg)
{
    sem_post(&started);
    wait_for_each((uintptr_t)arg, WAITERS);
    return NULL;
}

static uint64_t waiters_round(void)
{
    pthread_t threads[WAITERS];
    workload_hold_workers();
    submit_each(NULL);
    for (size_t i = 0; i < WAITERS; i++) {
        MUST(pthread_create(&threads[i], NULL, waiter, tally_arg(i)));
        sem_wait(&started);
    }
    uint64_t start = clock_now();
    workload_release_workers();
    for (size_t i = 0; i < WAITERS; i++)
        MUST(pthread_join(threads[i], NULL));
    uint64_t time = clock_now() - start;
    MUST(paddock_pool_wait(pool));
    tally_check(count);
    return time;
}

static uint64_t cancelled_so_far(void)
{
    paddock_status status;
    MUST(paddock_group_status(groups[0], &status));
    return status.cancelled;
}

static uint64_t cancel_queued(bool by_scope)
{
    uint64_t before = cancelled_so_far();
    paddock_task_options options = {0};
    MUST(paddock_scope_new(&options.scope, pool, NULL));
    workload_hold_workers();
    submit_each(&options);

    uint64_t start = clock_now();
    if (by_scope)
        MUST(paddock_scope_cancel(options.scope));
    for (size_t i = 0; !by_scope && i < count; i++)
        MUST(paddock_task_cancel(tasks[i]));
    workload_release_workers();
    MUST(paddock_scope_free(options.scope));
    MUST(paddock_pool_wait(pool));
    uint64_t time = clock_now() - start;

    tally_check(0);
    require(cancelled_so_far() - before == count, "every task was cancelled");
    return time;
}

static uint64_t cancel_round(void)
{
    return cancel_queued(true);
}

static uint64_t cancel_each_round(void)
{
    return cancel_queued(false);
}

static void start(size_t default_count)
{
    count = param_size("count", default_count);
    tasks = allocate(count, sizeof *tasks);
    sem_init(&started, 0, 0);
    subject_start(workload_threads(), false);
}

void workload_cliff(void)
{
    static const char *const names[] = {"behind", "chain",       "waiters",
                                        "cancel", "cancel-each", NULL};
    static uint64_t (*const rounds[])(void) = {behind_round, chain_round, waiters_round,
                                               cancel_round, cancel_each_round};
    start(4096);
    report("us", measure(rounds[param_choice("kind", names)]) / 1e3);
    subject_stop();
}

/* Half of the tasks succeed, and half are cancelled while they are queued. */
static void churn(size_t total)
{
    for (size_t done = 0; done < total; done += 2 * count) {
        submit_each(NULL);
        wait_for_each(0, 1);
        tally_check(count);
        cancel_queued(done / (2 * count) % 2 == 0);
    }
}

void workload_flat(void)
{
    size_t total = param_size("total", 100000000);
    start(20000);
    require(count > 0, "count is at least 1");
    churn(total / 100);
    double before = resident_bytes();
    uint64_t begin = clock_now();
    churn(total);
    report("ns", (double)(clock_now() - begin) / (double)total);
    report("growth", resident_bytes() / before);
    subject_stop();
}
