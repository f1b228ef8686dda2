/* Plain jobs, batches of them, and what becomes of their failures. */
#include "support/all.h"

TEST(every_accepted_job_runs_exactly_once)
{
    enum { JOBS = 50000 };
    static const char *const sizes[] = {"none", "1", "2", "8"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        paddock_pool *pool = pool_from("[pool]\nworkers = %s\n[group a]\n", sizes[i]);
        paddock_group *groups[] = {group_named(pool, NULL), group_named(pool, "a")};
        atomic_uint *runs = calloc(JOBS, sizeof *runs);
        for (size_t job = 0; job < JOBS; job++)
            assert_ok(paddock_submit(groups[job % 7 == 0], count_job, &runs[job]));
        assert_ok(paddock_pool_wait(pool));
        for (size_t job = 0; job < JOBS; job++)
            assert_int_equal(runs[job], 1);
        assert_ok(paddock_pool_free(pool));
        free(runs);
    }
}

TEST(a_missing_group_or_function_is_invalid)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    paddock_group *group = group_named(pool, NULL);
    atomic_uint ran = 0;
    paddock_job jobs[] = {{count_job, &ran}, {NULL, NULL}};
    assert_int_equal(paddock_submit(NULL, count_job, &ran), -EINVAL);
    assert_int_equal(paddock_submit(group, NULL, NULL), -EINVAL);
    assert_int_equal(paddock_submit_batch(NULL, jobs, 1), -EINVAL);
    assert_int_equal(paddock_submit_batch(group, NULL, 1), -EINVAL);
    assert_int_equal(paddock_submit_batch(group, jobs, 2), -EINVAL);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(ran, 0);
}

static int note_position(void *slot)
{
    unsigned *position = slot;
    position[0] = position[-1] + 1;
    return 0;
}

TEST(batches_of_any_size_are_queued_in_order)
{
    enum { JOBS = 20000 };
    paddock_pool *pool = pool_from("[pool]\nworkers = 3\n[group default]\nconcurrency = 1\n");
    unsigned *positions = calloc(JOBS + 1, sizeof *positions);
    paddock_job *jobs = calloc(JOBS, sizeof *jobs);
    for (size_t i = 0; i < JOBS; i++)
        jobs[i] = (paddock_job){note_position, &positions[i + 1]};
    for (size_t done = 0, size = 0; done < JOBS; done += size, size = 3 * size + 1) {
        size = size < JOBS - done ? size : JOBS - done;
        assert_ok(paddock_submit_batch(group_named(pool, NULL), jobs + done, size));
    }
    free(jobs);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(positions[JOBS], JOBS);
    free(positions);
}

TEST(a_batch_is_accepted_whole_or_not_at_all)
{
    static const char *const limits[] = {"limit = 5\n", "[group default]\nlimit = 5\n"};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        paddock_pool *pool = pool_from("[pool]\nworkers = none\n%s", limits[i]);
        paddock_group *group = group_named(pool, NULL);
        atomic_uint ran = 0;
        paddock_job jobs[] = {{count_job, &ran}, {count_job, &ran}, {count_job, &ran}};
        assert_ok(paddock_submit_batch(group, jobs, 3));
        assert_int_equal(paddock_submit_batch(group, jobs, 3), -EAGAIN);
        assert_ok(paddock_submit_batch(group, jobs, 2));
        assert_ok(paddock_group_close(group));
        assert_int_equal(paddock_submit_batch(group, jobs, 1), -ESHUTDOWN);
        assert_int_equal(status_of(group).rejected, 4);
        assert_ok(paddock_pool_free(pool));
        assert_int_equal(ran, 5);
    }
}

TEST(a_failed_job_is_counted_and_handed_with_its_argument_to_the_handler)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    paddock_group *group = group_named(pool, NULL);
    struct failures failures = {0};
    failures_watch(&failures, group);
    submit_many(group, job_nothing, NULL, 10);
    run_job(group, job_return, JOB_CODE(42));
    assert_int_equal(latch_count(&failures.calls), 1);
    assert_true(failures.fn == job_return);
    assert_ptr_equal(failures.arg, JOB_CODE(42));
    assert_int_equal(failures.result.outcome, PADDOCK_FAILED);
    assert_int_equal(failures.result.code, 42);
    assert_true(failures.result.ran);
    assert_int_equal(status_of(group).failed, 1);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_skipped_job_reaches_the_handler_on_a_worker_and_never_inside_cancel)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\n");
    paddock_group *group = group_named(pool, "a");
    struct failures failures = {0};
    struct hold hold = {0};
    atomic_uint ran = 0;
    failures_watch(&failures, group);
    hold_workers(&hold, group_named(pool, NULL), 1);
    submit_many(group, count_job, &ran, 300);
    assert_ok(paddock_group_cancel(group));
    assert_int_equal(latch_count(&failures.calls), 0);
    hold_release(&hold);
    assert_ok(paddock_group_wait(group));
    assert_int_equal(failures.outcomes[PADDOCK_CANCELLED], 300);
    assert_int_equal(failures.ran + ran, 0);
    assert_ptr_equal(failures.arg, &ran);
    assert_ok(failures.result.code);
    assert_true(failures.worker >= 0);
    assert_int_equal(status_of(group).cancelled, 300);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_cleared_handler_is_not_called_again)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    paddock_group *group = group_named(pool, NULL);
    struct failures failures = {0};
    failures_watch(&failures, group);
    run_job(group, job_return, JOB_CODE(1));
    assert_ok(paddock_group_on_failure(group, NULL, NULL));
    assert_ok(paddock_submit(group, job_return, JOB_CODE(2)));
    assert_int_equal(paddock_pool_free(pool), 2);
    assert_int_equal(latch_count(&failures.calls), 1);
}

static int hold_then_fail(void *hold)
{
    hold_job(hold);
    return 9;
}

TEST(a_job_that_has_started_is_judged_by_its_return_value_alone)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    paddock_group *group = group_named(pool, NULL);
    struct hold hold = {0};
    assert_ok(paddock_submit(group, hold_job, &hold));
    assert_ok(paddock_submit(group, hold_then_fail, &hold));
    latch_await(&hold.entered, 2);
    assert_ok(paddock_pool_cancel(pool));
    hold_release(&hold);
    assert_int_equal(paddock_pool_wait(pool), 9);
    assert_int_equal(status_of(group).succeeded, 1);
    assert_int_equal(status_of(group).failed, 1);
    assert_ok(paddock_pool_free(pool));
}

TEST(one_jobs_failure_never_affects_another)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    paddock_group *group = group_named(pool, NULL);
    atomic_uint ran = 0;
    paddock_job pair[] = {{job_return, JOB_CODE(-ESHUTDOWN)}, {count_job, &ran}};
    for (int i = 0; i < 500; i++)
        assert_ok(paddock_submit_batch(group, pair, 2));
    assert_int_equal(paddock_pool_wait(pool), -ESHUTDOWN);
    assert_int_equal(ran, 500);
    assert_int_equal(paddock_group_state(group), PADDOCK_STATE_OPEN);
    assert_ok(paddock_pool_free(pool));
}

struct orphan {
    paddock_group *group;
    struct hold hold;
};

static int submit_plain_hold(void *arg)
{
    struct orphan *orphan = arg;
    return paddock_submit(orphan->group, hold_job, &orphan->hold);
}

TEST(a_plain_job_is_nobodys_child)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    struct orphan orphan = {.group = group_named(pool, NULL)};
    paddock_task task;
    assert_ok(paddock_task_submit(&task, orphan.group, submit_plain_hold, &orphan, NULL));
    assert_int_equal(paddock_task_wait(task, NULL), PADDOCK_OK);
    hold_release(&orphan.hold);
    assert_ok(paddock_pool_free(pool));
}

static void join_crowd(void *crowd, paddock_fn *fn, void *arg, paddock_result result)
{
    (void)fn;
    (void)arg;
    (void)result;
    crowd_job(crowd);
}

static void clean_in_crowd(void *crowd)
{
    crowd_job(crowd);
}

TEST(failure_handlers_and_cleanups_run_under_the_groups_cap)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 4\n[group default]\nconcurrency = 1\n");
    paddock_group *group = group_named(pool, NULL);
    paddock_task_options options = {.cleanup = clean_in_crowd};
    struct crowd crowd = {0};
    assert_ok(paddock_group_on_failure(group, join_crowd, &crowd));
    for (int i = 0; i < 200; i++) {
        assert_ok(paddock_submit(group, crowd_job, &crowd));
        assert_ok(paddock_submit(group, job_return, JOB_CODE(1)));
        assert_ok(paddock_task_submit(NULL, group, job_nothing, &crowd, &options));
    }
    AWAIT(crowd.visits >= 100);
    assert_ok(paddock_group_cancel(group));
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(crowd.visits, 600);
    assert_int_equal(crowd.most, 1);
}

/* Makes calls that between them take every lock that a pool could have. */
static int use_the_pool(void *pool)
{
    paddock_group *group = NULL;
    paddock_status statuses[4];
    paddock_summary summary;
    paddock_group_settings settings = {0};
    snprintf(settings.name, sizeof settings.name, "g%llu", (unsigned long long)paddock_now());
    return paddock_group_new(&group, pool, &settings, NULL) ||
           paddock_submit(group, job_nothing, NULL) || paddock_group_close(group) ||
           paddock_group_on_failure(paddock_pool_group(pool, NULL), NULL, NULL) ||
           paddock_pool_statuses(pool, statuses, COUNT_OF(statuses)) < 1 ||
           paddock_pool_summary(pool, &summary) || paddock_pool_refresh(pool, NULL) ||
           paddock_pool_resize(pool, 3, NULL);
}

static void use_the_pool_on_failure(void *result, paddock_fn *fn, void *pool, paddock_result ended)
{
    (void)fn;
    (void)ended;
    *(int *)result = use_the_pool(pool);
}

static int fail_at_once(void *arg)
{
    (void)arg;
    return 1;
}

TEST(user_code_never_runs_under_a_scheduler_lock)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    paddock_group *group = group_named(pool, NULL);
    int in_handler = -1;
    run_job(group, use_the_pool, pool);
    assert_ok(paddock_group_on_failure(group, use_the_pool_on_failure, &in_handler));
    run_job(group, fail_at_once, pool);
    assert_ok(in_handler);
    assert_ok(paddock_pool_free(pool));
}
