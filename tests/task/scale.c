/* Graphs so large that recursion, quadratic time or a leak would show.
 *
 * PADDOCK_TEST_TASKS sets how many tasks memory must stay flat over. */
#include "support/witness.h"
#include "task/bed.h"
#include "task/measure.h"

#include <pthread.h>
#include <stdlib.h>

#define SMALL_STACKS "stack = 512K"

static unsigned length;
static unsigned links_run; /* only ever by one task at a time */

static int run_link(void *position)
{
    return links_run++ == (uintptr_t)position ? 0 : FAILURE;
}

/* Submits `first` and a chain behind it while nothing can start, and returns its last task. */
static paddock_task submit_a_chain(unsigned count, paddock_scope *scope)
{
    length = measure_scaled(count);
    links_run = 0;
    START(&first, .scope = scope);
    paddock_task last = first.task;
    for (uintptr_t i = 0; i < length && !expect_missed(); i++) {
        paddock_task before = last;
        paddock_task_options options = {.after = &before, .after_count = 1, .scope = scope};
        EXPECT_OK(paddock_task_submit(&last, bed.group, run_link, (void *)i, &options));
        if (i > 0)
            EXPECT_OK(paddock_task_release(before));
    }
    return last;
}

static void expect_the_end_of_a_chain(unsigned count, void (*meanwhile)(void), int outcome)
{
    bed_pause();
    paddock_task last = submit_a_chain(count, bed.scope);
    meanwhile();
    bed_resume();
    EXPECT_EQUAL(paddock_task_wait(last, NULL), outcome);
    EXPECT_EQUAL(links_run, outcome == PADDOCK_OK ? length : 0);
}

TEST_ON(ANY_POOL, a_chain_of_a_million_runs_in_order)
{
    bed_remake(SMALL_STACKS);
    expect_the_end_of_a_chain(1000000, nap, PADDOCK_OK);
}

static void cancel_first(void)
{
    EXPECT_OK(paddock_task_cancel(first.task));
}

TEST_ON(NO_WORKERS | TWO_WORKERS, a_cancel_runs_down_a_chain_of_a_million)
{
    bed_remake(SMALL_STACKS);
    expect_the_end_of_a_chain(1000000, cancel_first, PADDOCK_CANCELLED);
}

static void cancel_the_scope(void)
{
    EXPECT_OK(paddock_scope_cancel(bed.scope));
}

TEST_ON(ONE_THREAD, a_scope_cancels_a_long_chain)
{
    bed_remake(SMALL_STACKS);
    expect_the_end_of_a_chain(300000, cancel_the_scope, PADDOCK_CANCELLED);
}

static void wait_for_a_chain_of_children(void)
{
    paddock_task last = submit_a_chain(1000000, NULL);
    EXPECT_EQUAL(paddock_task_wait(last, NULL), PADDOCK_OK);
    EXPECT_EQUAL(links_run, length);
}

TEST_ON(ONE_WORKER, a_job_can_submit_and_wait_for_a_chain_of_a_million)
{
    bed_remake(SMALL_STACKS);
    in_a_task(wait_for_a_chain_of_children);
}

static int beget(void *generations)
{
    if (!generations)
        return FAILURE;
    EXPECT(!paddock_cancelled());
    return paddock_task_submit(NULL, bed.group, beget, (void *)((uintptr_t)generations - 1), NULL);
}

TEST_ON(ONE_THREAD | TWO_WORKERS, a_failure_climbs_through_many_generations)
{
    bed_remake(SMALL_STACKS);
    paddock_task task;
    int code = 0;
    uintptr_t generations = measure_scaled(300000);
    EXPECT_OK(paddock_task_submit(&task, bed.group, beget, (void *)generations, NULL));
    EXPECT_EQUAL(paddock_task_wait(task, &code), PADDOCK_FAILED);
    EXPECT_EQUAL(code, FAILURE);
}

static void fan_out_and_in(void)
{
    unsigned width = measure_scaled(100000);
    paddock_task *tasks = calloc(width, sizeof *tasks);
    atomic_uint runs = 0;
    START(&first);
    for (unsigned i = 0; i < width; i++)
        EXPECT_OK(paddock_task_submit(&tasks[i], bed.other, count_job, &runs,
                                      &(paddock_task_options){AFTER(&first)}));
    START(&second, .after = tasks, .after_count = width);
    free(tasks);
    bed_resume();
    EXPECT_SUCCEEDS(&second);
    EXPECT_EQUAL(runs, width);
}

TEST_ON(ANY_POOL, a_task_may_have_very_many_dependents_or_prerequisites)
{
    bed_pause();
    fan_out_and_in();
}

TEST_ON(ONE_THREAD, a_job_can_wait_for_very_many_prerequisites)
{
    in_a_task(fan_out_and_in);
}

static void wait_for_a_ladder(void)
{
    paddock_task rung[2] = {0};
    for (size_t height = 0; height < 200; height++) {
        paddock_task below[] = {rung[0], rung[1]};
        paddock_task_options options = {.after = below, .after_count = height ? 2 : 0};
        EXPECT_OK(paddock_task_submit(&rung[0], bed.group, job_nothing, NULL, &options));
        EXPECT_OK(paddock_task_submit(&rung[1], bed.other, job_nothing, NULL, &options));
        if (height == 0)
            START(&second, .after = rung, .after_count = 2);
    }
    EXPECT_EQUAL(paddock_task_wait(rung[0], NULL), PADDOCK_OK);
}

TEST_ON(ANY_POOL, a_graph_with_countless_paths_is_searched_by_its_tasks)
{
    in_a_task(wait_for_a_ladder);
}

static atomic_bool out_of_stack;

static int wait_one_deeper(void *depth)
{
    paddock_task task;
    if (out_of_stack || !EXPECT_OK(paddock_task_submit(&task, bed.group, wait_one_deeper,
                                                       (void *)((uintptr_t)depth + 1), NULL)))
        return 0;
    int outcome = paddock_task_wait(task, NULL);
    if (outcome == -ENOMEM) {
        EXPECT((uintptr_t)depth > 20);
        out_of_stack = true;
    } else {
        EXPECT_EQUAL(outcome, PADDOCK_OK);
    }
    return paddock_task_release(task);
}

static void *wait_ever_deeper(void *arg)
{
    EXPECT_OK(wait_one_deeper(arg));
    EXPECT_OK(paddock_pool_wait(bed.pool));
    return NULL;
}

TEST_ON(ANY_POOL, waits_nested_too_deeply_are_refused_before_the_stack_overflows)
{
    bed_remake(SMALL_STACKS);
    out_of_stack = false;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2 << 20);
    assert_ok(pthread_create(&thread, &attributes, wait_ever_deeper, NULL));
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    EXPECT(out_of_stack);
}

enum { BURSTS = 500, TASKS_IN_A_BURST = 8 };

static int have_a_child(void *arg)
{
    return paddock_task_submit(NULL, bed.other, job_nothing, arg, NULL);
}

/* Tasks that end in every way. Those that come after `first` never see it finish. */
static void submit_a_burst(paddock_scope *doomed)
{
    paddock_task failing, cancelled, kept;
    paddock_task_options after_first = {AFTER(&first)};
    EXPECT_OK(paddock_task_submit(&cancelled, bed.group, job_nothing, NULL, &after_first));
    EXPECT_OK(paddock_task_cancel(cancelled));
    EXPECT_OK(paddock_task_release(cancelled));
    after_first.scope = doomed;
    EXPECT_OK(paddock_task_submit(NULL, bed.group, job_nothing, NULL, &after_first));

    paddock_task_options options = {.scope = bed.scope};
    EXPECT_OK(paddock_task_submit(&failing, bed.serial, job_return, JOB_CODE(FAILURE), &options));
    EXPECT_OK(paddock_task_submit(&kept, bed.group, have_a_child, NULL, &options));
    options.after = (paddock_task[]){kept, failing, handle_of(&first)};
    options.after_count = 3;
    EXPECT_OK(paddock_task_submit(NULL, bed.group, job_nothing, NULL, &options));
    options.after_count = 1;
    options.port = bed.port;
    EXPECT_OK(paddock_task_submit(NULL, bed.group, job_nothing, NULL, &options));
    options.deadline = 1;
    EXPECT_OK(paddock_task_submit(NULL, bed.group, job_nothing, NULL, &options));
}

static void run_rounds(unsigned count)
{
    for (unsigned round = 0; round < count && !expect_missed(); round++) {
        paddock_scope *doomed;
        assert_ok(paddock_scope_new(&doomed, bed.pool, NULL));
        for (int i = 0; i < BURSTS; i++)
            submit_a_burst(doomed);
        EXPECT_OK(paddock_scope_cancel(doomed));
        EXPECT_OK(paddock_scope_free(doomed));
        EXPECT_OK(paddock_scope_wait(bed.scope));
        EXPECT_OK(paddock_scope_release(bed.scope));
        EXPECT_OK(paddock_port_dispatch(bed.port, BURSTS * TASKS_IN_A_BURST));
        watchdog_reset(NULL);
    }
}

TEST_ON(NO_WORKERS | TWO_WORKERS, memory_stays_flat_over_millions_of_tasks_cancelled_or_not)
{
    unsigned tasks = measure_setting("PADDOCK_TEST_TASKS", measure_scaled(2000000));
    unsigned rounds = tasks / (BURSTS * TASKS_IN_A_BURST);
    first.group = bed_private_group();
    START_HELD(&first);
    run_rounds(10);
    size_t before = measure_resident_bytes();
    run_rounds(rounds);
    size_t after = measure_resident_bytes();
    print_message("%u tasks: %zu KiB resident, then %zu KiB\n", tasks, before >> 10, after >> 10);
    /* One round holds at most about a megabyte; a leak of 16 bytes from one task in eight adds 4.
     */
    EXPECT(measure_instrumented() || after < before + (3 << 20));
}
