/* Wait, close, cancel, join and free, on a pool and on a group. */
#include "support/all.h"

/* A pool with one worker and a group in it, and the verbs of one of the two. */
struct subject {
    paddock_pool *pool;
    paddock_group *group;
    bool is_pool;
};

#define VERB(subject, verb, ...)                                                                   \
    ((subject).is_pool ? paddock_pool_##verb((subject).pool, ##__VA_ARGS__)                        \
                       : paddock_group_##verb((subject).group, ##__VA_ARGS__))

static void with_subject(void (*check)(struct subject subject), bool is_pool)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\n");
    check((struct subject){pool, group_named(pool, "a"), is_pool});
    assert_ok(paddock_pool_free(pool));
}

#define TEST_BOTH(sentence)                                                                        \
    static void check_##sentence(struct subject subject);                                          \
    TEST(sentence)                                                                                 \
    {                                                                                              \
        with_subject(check_##sentence, true);                                                      \
        with_subject(check_##sentence, false);                                                     \
    }                                                                                              \
    static void check_##sentence(struct subject subject)

static void slow_cleanup(void *done)
{
    nap();
    *(bool *)done = true;
}

TEST_BOTH(wait_returns_when_work_and_its_cleanups_are_done_and_closes_nothing)
{
    assert_ok(VERB(subject, wait));
    for (int round = 0; round < 3; round++) {
        bool cleaned = false;
        atomic_uint ran = 0;
        submit_many(subject.group, count_job, &ran, 100);
        assert_ok(paddock_task_submit(NULL, subject.group, job_nothing, &cleaned,
                                      &(paddock_task_options){.cleanup = slow_cleanup}));
        assert_ok(VERB(subject, wait));
        assert_true(cleaned);
        assert_int_equal(ran, 100);
        assert_int_equal(VERB(subject, state), PADDOCK_STATE_OPEN);
    }
}

TEST_BOTH(wait_reports_the_first_failure_that_nobody_received_once)
{
    assert_ok(paddock_submit(subject.group, job_return, JOB_CODE(7)));
    assert_ok(paddock_submit(subject.group, job_return, JOB_CODE(8)));
    assert_int_equal(VERB(subject, wait), 7);
    assert_ok(VERB(subject, wait));
    assert_ok(paddock_task_submit(NULL, subject.group, job_return, JOB_CODE(9), NULL));
    assert_int_equal(VERB(subject, wait), 9);
    assert_ok(VERB(subject, wait));
}

TEST_BOTH(wait_does_not_report_a_failure_that_a_handle_received)
{
    paddock_task task;
    assert_ok(paddock_task_submit(&task, subject.group, job_return, JOB_CODE(7), NULL));
    assert_ok(VERB(subject, wait));
    assert_int_equal(paddock_task_wait(task, NULL), PADDOCK_FAILED);
}

TEST_BOTH(a_timed_wait_passes_and_leaves_the_failure_for_the_next)
{
    struct hold hold = {0};
    assert_ok(VERB(subject, wait_for, 0));
    assert_ok(paddock_submit(subject.group, job_return, JOB_CODE(7)));
    hold_workers(&hold, subject.group, 1);
    assert_int_equal(VERB(subject, wait_for, 0), -ETIMEDOUT);
    uint64_t start = paddock_now();
    assert_int_equal(VERB(subject, wait_for, 2 * MILLISECOND), -ETIMEDOUT);
    assert_true(paddock_now() - start >= 2 * MILLISECOND);
    hold_release(&hold);
    assert_int_equal(VERB(subject, wait_for, INT64_MAX), 7);
    assert_ok(VERB(subject, wait_for, PADDOCK_FOREVER));
}

TEST_BOTH(close_refuses_new_work_and_lets_accepted_work_finish_without_blocking)
{
    struct hold hold = {0};
    atomic_uint ran = 0;
    hold_workers(&hold, subject.group, 1);
    submit_many(subject.group, count_job, &ran, 10);
    for (int repeat = 0; repeat < 2; repeat++) {
        assert_ok(VERB(subject, close));
        assert_int_equal(VERB(subject, state), PADDOCK_STATE_CLOSED);
        assert_int_equal(paddock_group_state(subject.group), PADDOCK_STATE_CLOSED);
        assert_int_equal(paddock_submit(subject.group, count_job, &ran), -ESHUTDOWN);
    }
    hold_release(&hold);
    assert_ok(VERB(subject, wait));
    assert_int_equal(ran, 10);
}

struct listener {
    struct hold hold;
    bool before, after;
};

static int listen_for_cancel(void *arg)
{
    struct listener *listener = arg;
    listener->before = paddock_cancelled();
    hold_job(&listener->hold);
    listener->after = paddock_cancelled();
    return 0;
}

TEST_BOTH(cancel_closes_skips_what_has_not_started_and_asks_running_work_to_stop)
{
    struct listener listener = {0};
    struct hold start = {0};
    atomic_uint ran = 0;
    hold_workers(&start, subject.group, 1);
    submit_many(subject.group, job_nothing, NULL, 5000);
    assert_ok(paddock_submit(subject.group, listen_for_cancel, &listener));
    submit_many(subject.group, count_job, &ran, 1000);
    hold_release(&start);
    latch_await(&listener.hold.entered, 1);
    assert_ok(VERB(subject, cancel));
    assert_ok(VERB(subject, cancel));
    assert_false(paddock_cancelled());
    assert_int_equal(paddock_submit(subject.group, count_job, &ran), -ESHUTDOWN);
    hold_release(&listener.hold);
    assert_ok(VERB(subject, wait));
    assert_true(!listener.before && listener.after);
    assert_int_equal(ran, 0);
    assert_int_equal(status_of(subject.group).cancelled, 1000);
}

TEST_BOTH(close_does_not_ask_running_work_to_stop_or_undo_a_cancel)
{
    struct listener listener = {0};
    assert_ok(paddock_submit(subject.group, listen_for_cancel, &listener));
    assert_ok(VERB(subject, close));
    hold_release(&listener.hold);
    assert_ok(VERB(subject, wait));
    assert_false(listener.after);
    assert_ok(VERB(subject, cancel));
    assert_ok(VERB(subject, close));
    assert_int_equal(VERB(subject, state), PADDOCK_STATE_CANCELLED);
    assert_int_equal(paddock_group_state(subject.group), PADDOCK_STATE_CANCELLED);
}

static int cancel_subject(void *subject)
{
    return VERB(*(struct subject *)subject, cancel) || !paddock_cancelled();
}

TEST_BOTH(a_job_may_cancel_its_own_pool_or_group)
{
    run_job(subject.group, cancel_subject, &subject);
    assert_int_equal(VERB(subject, state), PADDOCK_STATE_CANCELLED);
}

static void *wait_for_subject(void *subject)
{
    return JOB_CODE(VERB(*(struct subject *)subject, wait));
}

TEST_BOTH(many_threads_can_wait_at_once_and_one_of_them_gets_the_failure)
{
    pthread_t threads[4];
    struct hold hold = {0};
    hold_workers(&hold, subject.group, 1);
    assert_ok(paddock_submit(subject.group, job_return, JOB_CODE(7)));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, wait_for_subject, &subject));
    nap();
    hold_release(&hold);
    intptr_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result;
        assert_ok(pthread_join(threads[i], &result));
        sum += (intptr_t)result;
    }
    assert_int_equal(sum, 7);
}

struct flood {
    paddock_group *group;
    atomic_uint accepted, ran;
};

static void *submit_until_closed(void *arg)
{
    struct flood *flood = arg;
    for (unsigned i = 1; paddock_submit(flood->group, count_job, &flood->ran) == 0; i++) {
        flood->accepted++;
        if (i % 256 == 0)
            nap();
    }
    return NULL;
}

/* Whatever was accepted must be done when the wait returns, even if its submit has yet to. */
static void race_close_with_submit(struct subject subject)
{
    struct flood flood = {.group = subject.group};
    pthread_t threads[2];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, submit_until_closed, &flood));
    AWAIT(flood.ran > 0);
    assert_ok(VERB(subject, close));
    assert_ok(VERB(subject, wait));
    unsigned ran = flood.ran;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(pthread_join(threads[i], NULL));
    assert_int_equal(ran, flood.accepted);
}

TEST(a_job_that_races_with_close_is_either_rejected_or_run)
{
    for (int round = 0; round < 30; round++)
        with_subject(race_close_with_submit, round % 2);
}

TEST(a_groups_verbs_leave_the_other_groups_alone)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n[group a]\n[group b]\n");
    struct listener listener = {0};
    assert_ok(paddock_submit(group_named(pool, "b"), job_return, JOB_CODE(7)));
    assert_ok(paddock_submit(group_named(pool, "b"), listen_for_cancel, &listener));
    latch_await(&listener.hold.entered, 1);
    run_job(group_named(pool, "a"), job_nothing, NULL);
    assert_ok(paddock_group_cancel(group_named(pool, "a")));
    assert_ok(paddock_group_free(group_named(pool, "a")));
    assert_int_equal(paddock_pool_state(pool), PADDOCK_STATE_OPEN);
    run_job(group_named(pool, NULL), job_nothing, NULL);
    hold_release(&listener.hold);
    assert_int_equal(paddock_pool_free(pool), 7);
    assert_false(listener.after);
}

struct rally {
    paddock_group *groups[2];
    unsigned left;
};

static int return_ball(void *arg)
{
    struct rally *rally = arg;
    return --rally->left ? paddock_submit(rally->groups[rally->left % 2], return_ball, rally) : 0;
}

TEST(a_pools_wait_covers_work_that_hops_between_groups)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 3\n[group a]\n[group b]\n");
    struct rally rally = {.groups = {group_named(pool, "a"), group_named(pool, "b")}};
    for (int round = 0; round < 20; round++) {
        rally.left = 200;
        assert_ok(paddock_submit(rally.groups[0], return_ball, &rally));
        while (round % 2 && paddock_pool_wait_for(pool, 1000) == -ETIMEDOUT)
            continue;
        if (round % 2 == 0)
            assert_ok(paddock_pool_wait(pool));
        assert_int_equal(rally.left, 0);
    }
    assert_ok(paddock_pool_free(pool));
}

static void *join_pool(void *pool)
{
    return JOB_CODE(paddock_pool_join(pool));
}

TEST(join_waits_for_the_threads_without_closing_the_pool)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n[group a]\ndedicated = 1\n");
    struct hold hold = {0};
    pthread_t joiners[2];
    for (size_t i = 0; i < COUNT_OF(joiners); i++)
        assert_ok(pthread_create(&joiners[i], NULL, join_pool, pool));
    assert_int_equal(paddock_pool_join_for(pool, MILLISECOND), -ETIMEDOUT);
    hold_workers(&hold, group_named(pool, NULL), 1);
    assert_ok(paddock_pool_close(pool));
    assert_int_equal(paddock_pool_join_for(pool, 0), -ETIMEDOUT);
    hold_release(&hold);
    for (size_t i = 0; i < COUNT_OF(joiners); i++) {
        void *result;
        assert_ok(pthread_join(joiners[i], &result));
        assert_null(result);
    }
    assert_ok(paddock_pool_join_for(pool, 0));
    AWAIT(named_threads() == 0);
    assert_ok(paddock_pool_free(pool));
}

TEST(the_threads_of_a_closed_pool_end_by_themselves)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n[group a]\ndedicated = 1\n");
    submit_many(group_named(pool, "a"), job_nothing, NULL, 100);
    assert_ok(paddock_pool_close(pool));
    AWAIT(named_threads() == 0);
    assert_int_equal(status_of(group_named(pool, "a")).succeeded, 100);
    assert_ok(paddock_pool_free(pool));
}

/* Returns the position of the first call that was not refused, counting from one. */
static int try_to_wait_for_own_pool(void *pool)
{
    paddock_group *other = paddock_pool_group(pool, "other");
    int results[] = {paddock_pool_wait(pool),   paddock_pool_wait_for(pool, 0),
                     paddock_group_wait(other), paddock_group_wait_for(other, 0),
                     paddock_pool_join(pool),   paddock_pool_pump(pool, 1),
                     paddock_group_free(other), paddock_pool_free(pool)};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (results[i] != -EDEADLK)
            return (int)i + 1;
    return 0;
}

TEST(waiting_for_or_freeing_a_pool_or_group_from_one_of_its_jobs_is_refused_and_harmless)
{
    static const char *const sizes[] = {"none", "2"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        paddock_pool *pool = pool_from("[pool]\nworkers = %s\n[group other]\n", sizes[i]);
        run_job(group_named(pool, NULL), try_to_wait_for_own_pool, pool);
        run_job(group_named(pool, "other"), job_nothing, NULL);
        assert_ok(paddock_pool_free(pool));
    }
}

TEST(a_missing_pool_or_group_is_invalid_everywhere)
{
    paddock_status status;
    paddock_policy policy;
    paddock_summary summary;
    paddock_capabilities capabilities;
    paddock_group *group;
    const int results[] = {
        paddock_pool_new(NULL, NULL, NULL),
        paddock_pool_wait(NULL),
        paddock_pool_wait_for(NULL, 0),
        paddock_pool_pump(NULL, 1),
        paddock_pool_close(NULL),
        paddock_pool_cancel(NULL),
        paddock_pool_state(NULL),
        paddock_pool_join(NULL),
        paddock_pool_free(NULL),
        paddock_pool_apply(NULL, &(paddock_settings){0}, NULL),
        paddock_pool_refresh(NULL, NULL),
        paddock_pool_resize(NULL, 1, NULL),
        paddock_pool_statuses(NULL, &status, 1),
        paddock_pool_summary(NULL, &summary),
        paddock_pool_capabilities(NULL, &capabilities),
        paddock_group_new(&group, NULL, &(paddock_group_settings){.name = "a"}, NULL),
        paddock_group_on_failure(NULL, NULL, NULL),
        paddock_group_wait(NULL),
        paddock_group_close(NULL),
        paddock_group_cancel(NULL),
        paddock_group_state(NULL),
        paddock_group_free(NULL),
        paddock_group_policy(NULL, &policy),
        paddock_group_status(NULL, &status),
    };
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (results[i] != -EINVAL)
            fail_msg("call %zu gave %d", i, results[i]);
    assert_null(paddock_pool_group(NULL, NULL));
    assert_null(paddock_group_ref(NULL));
    paddock_group_unref(NULL);
}
