/* Profiling: its events, their labels and frames, and the buffer that holds them. */
#include "report/reports.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { DEFAULT_CAPACITY = 4096, MILLISECOND = 1000000 };

static _Thread_local unsigned long clock_reads;

int __real_clock_gettime(clockid_t clock, struct timespec *time);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time);

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    clock_reads++;
    return __real_clock_gettime(clock, time);
}

static paddock_event events[2 * DEFAULT_CAPACITY];
static size_t event_count;

/* Adds to `events` what the pool has now. */
static void drain_more(paddock_pool *pool)
{
    int count = paddock_profile_drain(pool, events + event_count, COUNT_OF(events) - event_count);
    assert_true(count >= 0);
    event_count += (size_t)count;
}

static void drain(paddock_pool *pool)
{
    event_count = 0;
    drain_more(pool);
}

/* A NULL label matches any. */
static bool matches(const paddock_event *event, enum paddock_event_kind kind, const char *label)
{
    return event->kind == kind && (!label || (event->label && strcmp(event->label, label) == 0));
}

static size_t count_of(enum paddock_event_kind kind, const char *label)
{
    size_t count = 0;
    for (size_t i = 0; i < event_count; i++)
        count += matches(&events[i], kind, label);
    return count;
}

static paddock_event only(enum paddock_event_kind kind, const char *label)
{
    assert_int_equal(count_of(kind, label), 1);
    size_t index = 0;
    while (!matches(&events[index], kind, label))
        index++;
    return events[index];
}

static paddock_pool *profiled_pool(const char *workers)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = %s\n[group g]\n", workers);
    assert_ok(paddock_profile_start(pool, NULL));
    return pool;
}

static void run_jobs(paddock_pool *pool, size_t count)
{
    submit_many(group_named(pool, NULL), job_nothing, NULL, count);
    assert_ok(paddock_pool_wait(pool));
}

TEST(profiling_is_off_by_default_and_records_nothing)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    run_jobs(pool, 100);
    paddock_profile_state profile = profile_of(pool);
    assert_false(profile.on);
    assert_int_equal(profile.held + profile.dropped, 0);
    assert_int_equal(paddock_profile_drain(pool, events, COUNT_OF(events)), 0);
    assert_ok(paddock_pool_free(pool));
}

static unsigned long clock_reads_for(paddock_pool *pool, size_t jobs)
{
    unsigned long before = clock_reads;
    run_jobs(pool, jobs);
    return clock_reads - before;
}

/* With profiling off, a pumping thread reads the clock twice a job for the group's busy time, and
 * a few jobs are sampled for the delay histogram. */
TEST(profiling_reads_the_clock_only_while_it_is_on)
{
    enum { JOBS = 10000, FOR_COUNTERS = 2 * JOBS + JOBS / 4 };
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n");
    assert_in_range(clock_reads_for(pool, JOBS), 0, FOR_COUNTERS);
    assert_ok(paddock_profile_start(pool, NULL));
    assert_true(clock_reads_for(pool, JOBS) > FOR_COUNTERS);
    assert_ok(paddock_profile_stop(pool));
    assert_in_range(clock_reads_for(pool, JOBS), 0, FOR_COUNTERS);
    assert_ok(paddock_pool_free(pool));
}

struct witness {
    int thread, worker;
    char name[16];
    uint64_t time;
};

static int note_witness(void *arg)
{
    struct witness *witness = arg;
    *witness = (struct witness){gettid(), paddock_worker_index(), "", paddock_now()};
    return pthread_getname_np(pthread_self(), witness->name, sizeof witness->name);
}

TEST(a_job_leaves_its_delay_and_its_run_with_its_group_and_thread)
{
    paddock_pool *pool = profiled_pool("2");
    struct witness witness;
    uint64_t before = paddock_now();
    run_job(group_named(pool, "g"), note_witness, &witness);
    drain(pool);

    paddock_event delay = only(PADDOCK_EVENT_DELAY, NULL), run = only(PADDOCK_EVENT_RUN, NULL);
    assert_true(before <= delay.start && delay.start + delay.duration <= run.start);
    assert_in_range(witness.time, run.start, run.start + run.duration);
    assert_true(run.start + run.duration <= paddock_now());
    assert_string_equal(delay.group, "g");
    assert_string_equal(run.group, "g");
    assert_int_equal(run.thread, witness.thread);
    assert_int_equal(run.worker, witness.worker);
    assert_string_equal(run.thread_name, witness.name);
    assert_null(run.label);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_delay_covers_the_time_in_the_queue)
{
    paddock_pool *pool = profiled_pool("none");
    submit_many(group_named(pool, NULL), job_nothing, NULL, 100);
    uint64_t queued = paddock_now();
    let_pass(MILLISECOND);
    uint64_t still_queued = paddock_now();
    assert_ok(paddock_pool_wait(pool));
    drain(pool);
    assert_int_equal(count_of(PADDOCK_EVENT_DELAY, NULL), 100);
    for (size_t i = 0; i < event_count; i++) {
        assert_int_equal(events[i].worker, -1);
        if (events[i].kind == PADDOCK_EVENT_DELAY)
            assert_true(events[i].start <= queued &&
                        events[i].start + events[i].duration >= still_queued);
    }
    assert_ok(paddock_pool_free(pool));
}

TEST(a_delay_leaves_out_the_time_spent_on_prerequisites)
{
    paddock_pool *pool = profiled_pool("2");
    paddock_group *group = group_named(pool, NULL);
    struct hold hold = {0};
    paddock_task first;
    assert_ok(paddock_task_submit(&first, group, hold_job, &hold, NULL));
    paddock_task_options options = {
        .after = &first, .after_count = 1, .label = label_of(pool, "second")};
    assert_ok(paddock_task_submit(NULL, group, job_nothing, NULL, &options));
    latch_await(&hold.entered, 1);
    let_pass(MILLISECOND);
    uint64_t not_yet_ready = paddock_now();
    hold_release(&hold);
    assert_ok(paddock_pool_wait(pool));
    drain(pool);
    assert_true(only(PADDOCK_EVENT_DELAY, "second").start >= not_yet_ready);
    assert_ok(paddock_pool_free(pool));
}

TEST(waits_on_a_task_a_scope_and_the_pool_are_events_of_the_waiter)
{
    paddock_pool *pool = profiled_pool("1");
    paddock_scope *scope;
    assert_ok(paddock_scope_new(&scope, pool, NULL));
    struct hold hold = {0};
    paddock_task task;
    assert_ok(paddock_task_submit(&task, group_named(pool, NULL), hold_job, &hold,
                                  &(paddock_task_options){.scope = scope}));
    assert_int_equal(paddock_task_wait_for(task, MILLISECOND, NULL), -ETIMEDOUT);
    assert_int_equal(paddock_scope_wait_for(scope, MILLISECOND), -ETIMEDOUT);
    assert_int_equal(paddock_pool_wait_for(pool, MILLISECOND), -ETIMEDOUT);
    drain(pool);
    hold_release(&hold);

    paddock_event waits[] = {only(PADDOCK_EVENT_WAIT_TASK, NULL),
                             only(PADDOCK_EVENT_WAIT_SCOPE, NULL),
                             only(PADDOCK_EVENT_WAIT_POOL, NULL)};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        assert_int_equal(waits[i].thread, gettid());
        assert_int_equal(waits[i].worker, -1);
        assert_true(i == 0 || waits[i].start >= waits[i - 1].start + waits[i - 1].duration);
    }
    assert_ok(paddock_scope_free(scope));
    assert_ok(paddock_pool_free(pool));
}

TEST(a_worker_with_nothing_to_do_records_idle_time)
{
    paddock_pool *pool = profiled_pool("1");
    do {
        let_pass(MILLISECOND);
        run_jobs(pool, 1);
        drain(pool);
    } while (count_of(PADDOCK_EVENT_IDLE, NULL) == 0);
    paddock_event run = only(PADDOCK_EVENT_RUN, NULL);
    for (size_t i = 0; i < event_count; i++) {
        if (events[i].kind != PADDOCK_EVENT_IDLE)
            continue;
        assert_int_equal(events[i].thread, run.thread);
        assert_true(events[i].start + events[i].duration <= run.start ||
                    events[i].start >= run.start + run.duration);
    }
    assert_ok(paddock_pool_free(pool));
}

TEST(a_label_of_a_task_overrides_that_of_its_scope)
{
    paddock_pool *pool = profiled_pool("1");
    paddock_scope *scope;
    paddock_scope_options labelled = {.label = label_of(pool, "of the scope")};
    assert_ok(paddock_scope_new(&scope, pool, &labelled));
    paddock_task_options options = {.scope = scope};
    for (int i = 0; i < 2; i++)
        assert_ok(paddock_task_submit(NULL, group_named(pool, NULL), job_nothing, NULL, &options));
    options.label = label_of(pool, "its own");
    assert_ok(paddock_task_submit(NULL, group_named(pool, NULL), job_nothing, NULL, &options));
    assert_ok(paddock_scope_free(scope));
    assert_ok(paddock_pool_wait(pool));
    drain(pool);
    assert_int_equal(count_of(PADDOCK_EVENT_RUN, "of the scope"), 2);
    assert_int_equal(count_of(PADDOCK_EVENT_RUN, "its own"), 1);
    assert_int_equal(count_of(PADDOCK_EVENT_DELAY, "its own"), 1);
    assert_ok(paddock_pool_free(pool));
}

TEST(labels_are_copied_and_shared_by_text_until_they_run_out)
{
    paddock_pool *pool = profiled_pool("none");
    char text[16];
    for (int i = 1; i <= UINT16_MAX; i++) {
        snprintf(text, sizeof text, "%d", i);
        assert_int_not_equal(label_of(pool, text), 0);
    }
    paddock_label label;
    assert_int_equal(paddock_profile_label(pool, "one too many", &label), -ENOSPC);
    run_labelled(group_named(pool, NULL), label_of(pool, "1"));
    run_labelled(group_named(pool, NULL), label_of(pool, "65535"));
    drain(pool);
    assert_int_equal(count_of(PADDOCK_EVENT_RUN, "1"), 1);
    assert_int_equal(count_of(PADDOCK_EVENT_RUN, "65535"), 1);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_label_counts_its_runs_only_while_profiling_is_on)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    paddock_label label = label_of(pool, "counted");
    run_labelled(group_named(pool, NULL), label);
    assert_ok(paddock_profile_start(pool, NULL));
    run_labelled(group_named(pool, NULL), label);
    drain(pool);
    assert_ok(paddock_profile_stop(pool));
    run_labelled(group_named(pool, NULL), label);

    paddock_label_status status;
    assert_int_equal(paddock_profile_labels(pool, &status, 1), 1);
    assert_string_equal(status.text, "counted");
    assert_int_equal(status.runs, 1);
    assert_int_equal(status.busy, only(PADDOCK_EVENT_RUN, "counted").duration);
    assert_ok(paddock_pool_free(pool));
}

TEST(events_carry_the_frame_that_the_caller_set)
{
    paddock_pool *pool = profiled_pool("1");
    assert_ok(paddock_profile_frame(pool, 41));
    run_labelled(group_named(pool, NULL), label_of(pool, "early"));
    assert_ok(paddock_profile_frame(pool, UINT64_MAX));
    run_labelled(group_named(pool, NULL), label_of(pool, "late"));
    drain(pool);
    assert_int_equal(only(PADDOCK_EVENT_RUN, "early").frame, 41);
    assert_int_equal(only(PADDOCK_EVENT_RUN, "late").frame, UINT64_MAX);
    assert_ok(paddock_pool_free(pool));
}

/* Pumping makes exactly two events a job: its delay and its run. */
static void pump_jobs(paddock_pool *pool, unsigned count)
{
    submit_many(group_named(pool, NULL), job_nothing, NULL, count);
    assert_int_equal(paddock_pool_pump(pool, count), count);
}

TEST(the_buffer_holds_4096_events_by_default_and_counts_the_rest)
{
    paddock_pool *pool = profiled_pool("none");
    pump_jobs(pool, 3000);
    assert_int_equal(profile_of(pool).held, DEFAULT_CAPACITY);
    assert_int_equal(profile_of(pool).dropped, 6000 - DEFAULT_CAPACITY);
    drain(pool);
    assert_int_equal(event_count, DEFAULT_CAPACITY);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_buffer_of_none_only_counts)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n");
    start_with_capacity(pool, 0);
    pump_jobs(pool, 10);
    assert_int_equal(profile_of(pool).dropped, 20);
    assert_int_equal(paddock_profile_drain(pool, events, COUNT_OF(events)), 0);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_full_buffer_keeps_what_it_has_and_takes_more_once_drained)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n");
    start_with_capacity(pool, 6);
    for (uint64_t first = 0; first < 50; first += 10) {
        for (uint64_t frame = first; frame < first + 10; frame++) {
            assert_ok(paddock_profile_frame(pool, frame));
            pump_jobs(pool, 1);
        }
        drain(pool);
        assert_int_equal(event_count, 6);
        for (size_t i = 0; i < event_count; i++)
            assert_int_equal(events[i].frame, first + i / 2);
    }
    assert_int_equal(profile_of(pool).dropped, 5 * 14);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_buffer_too_large_to_make_is_refused_and_changes_nothing)
{
    paddock_pool *pool = profiled_pool("none");
    pump_jobs(pool, 1);
    paddock_profile_options options = {.has_capacity = true, .capacity = SIZE_MAX};
    assert_int_equal(paddock_profile_start(pool, &options), -ENOMEM);
    assert_int_equal(profile_of(pool).held, 2);
    assert_ok(paddock_pool_free(pool));
}

TEST(switching_discards_the_events_and_starts_a_new_epoch)
{
    static const bool switches[] = {true, true, false, true};
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n");
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        pump_jobs(pool, 3000);
        uint64_t epoch = profile_of(pool).epoch;
        assert_ok(switches[i] ? paddock_profile_start(pool, NULL) : paddock_profile_stop(pool));
        paddock_profile_state profile = profile_of(pool);
        assert_int_equal(profile.on, switches[i]);
        assert_true(profile.epoch > epoch);
        assert_int_equal(profile.held + profile.dropped, 0);
    }
    assert_ok(paddock_pool_free(pool));
}

TEST(a_job_that_began_in_an_earlier_epoch_leaves_nothing_in_this_one)
{
    paddock_pool *pool = profiled_pool("1");
    struct hold hold = {0};
    hold_workers(&hold, group_named(pool, NULL), 1);
    assert_ok(paddock_profile_start(pool, NULL));
    hold_release(&hold);
    assert_ok(paddock_pool_wait(pool));
    drain(pool);
    assert_int_equal(count_of(PADDOCK_EVENT_RUN, NULL) + count_of(PADDOCK_EVENT_DELAY, NULL), 0);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_drain_takes_what_fits_and_leaves_the_rest)
{
    paddock_pool *pool = profiled_pool("none");
    pump_jobs(pool, 5);
    assert_int_equal(paddock_profile_drain(pool, events, 3), 3);
    assert_int_equal(profile_of(pool).held, 7);
    event_count = 3;
    drain_more(pool);
    assert_int_equal(count_of(PADDOCK_EVENT_RUN, NULL), 5);
    assert_int_equal(count_of(PADDOCK_EVENT_DELAY, NULL), 5);
    assert_int_equal(profile_of(pool).held, 0);
    assert_ok(paddock_pool_free(pool));
}

TEST(draining_beside_busy_workers_sees_every_run_once)
{
    enum { ROUNDS = 200, JOBS = 100 };
    paddock_pool *pool = pool_from("[pool]\nworkers = 4\n");
    start_with_capacity(pool, 10 * ROUNDS * JOBS);
    size_t runs = 0;
    for (int round = 0; round < ROUNDS; round++) {
        submit_many(group_named(pool, NULL), job_nothing, NULL, JOBS);
        drain(pool);
        runs += count_of(PADDOCK_EVENT_RUN, NULL);
    }
    assert_ok(paddock_pool_wait(pool));
    do {
        drain(pool);
        runs += count_of(PADDOCK_EVENT_RUN, NULL);
    } while (event_count > 0);
    assert_int_equal(profile_of(pool).dropped, 0);
    assert_int_equal(runs, ROUNDS * JOBS);
    assert_ok(paddock_pool_free(pool));
}

static int run_until_closed(void *group)
{
    paddock_submit(group, run_until_closed, group);
    return 0;
}

TEST(switching_beside_busy_workers_never_mixes_epochs)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 3\n");
    paddock_group *group = group_named(pool, NULL);
    submit_many(group, run_until_closed, group, 8);
    for (size_t capacity = 1; capacity <= 30; capacity++) {
        uint64_t switched = paddock_now();
        start_with_capacity(pool, capacity);
        AWAIT(profile_of(pool).held > 0);
        drain(pool);
        assert_true(event_count <= capacity);
        for (size_t i = 0; i < event_count; i++)
            assert_true(events[i].kind != PADDOCK_EVENT_RUN || events[i].start >= switched);
        if (capacity % 2)
            assert_ok(paddock_profile_stop(pool));
    }
    assert_ok(paddock_pool_cancel(pool));
    paddock_pool_free(pool);
}
