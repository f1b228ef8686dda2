/* Pools without shared workers, and threads that pump a pool. */
#include "support/all.h"

#define NONE "[pool]\nworkers = none\n"

TEST(without_workers_a_job_runs_on_the_thread_that_waits_and_not_before)
{
    paddock_pool *pool = pool_from(NONE);
    struct sighting job = {0};
    assert_ok(paddock_submit(group_named(pool, NULL), sighting_job, &job));
    nap();
    assert_int_equal(job.thread, 0);
    assert_ok(paddock_pool_wait(pool));
    assert_int_equal(job.thread, gettid());
    assert_int_equal(job.worker, -ESRCH);
    assert_int_equal(policy_of(group_named(pool, NULL)).concurrency, 1);
    assert_ok(paddock_pool_free(pool));
}

TEST(pumping_runs_up_to_so_many_ready_jobs_by_their_shares_and_never_waits)
{
    paddock_pool *pool = pool_from(NONE "[group a]\nweight = 3\n[group b]\n");
    struct journal journal = {0};
    assert_int_equal(paddock_pool_pump(pool, 5), 0);
    journal_submit(&journal, group_named(pool, "a"), 'a', 9);
    journal_submit(&journal, group_named(pool, "b"), 'b', 3);
    assert_int_equal(paddock_pool_pump(pool, 0), 0);
    assert_int_equal(paddock_pool_pump(pool, 4), 4);
    assert_string_equal(journal.text, "aaba");
    for (int i = 0; i < 4; i++)
        assert_int_equal(paddock_pool_pump(pool, 1), 1);
    assert_string_equal(journal.text, "aabaaaba");
    assert_int_equal(paddock_pool_pump(pool, 100), 4);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_pumped_job_runs_under_its_groups_mask_and_the_threads_own_is_restored)
{
    struct rig rig = rig_new(FAKE_SMT, NONE "[group a]\ncpus = 2-3\nstrength = required\n");
    struct sighting job = {.fake = rig.fake};
    fake_pin(rig.fake, 0, "5-6");
    assert_ok(paddock_submit(group_named(rig.pool, "a"), sighting_job, &job));
    assert_int_equal(paddock_pool_pump(rig.pool, 1), 1);
    assert_cpus(job.mask, "2-3");
    assert_cpus(fake_mask(rig.fake, 0), "5-6");

    fake_pin(rig.fake, 0, "1");
    assert_cpus(sight(group_named(rig.pool, "a"), rig.fake).mask, "2-3");
    assert_cpus(fake_mask(rig.fake, 0), "1");
    rig_free(rig);
}

TEST(a_thread_that_pumps_unconstrained_work_keeps_its_mask_untouched)
{
    struct rig rig = rig_new(FAKE_SMT, NONE);
    fake_pin(rig.fake, 0, "5");
    assert_cpus(sight(group_named(rig.pool, NULL), rig.fake).mask, "5");
    assert_ok(paddock_pool_refresh(rig.pool, NULL));
    assert_int_equal(fake_calls(rig.fake).set_mask, 0);
    rig_free(rig);
}

TEST(a_thread_that_waits_for_a_pool_with_workers_runs_none_of_its_jobs)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    struct hold hold = {0};
    atomic_uint ran = 0;
    hold_workers(&hold, group_named(pool, NULL), 1);
    submit_many(group_named(pool, NULL), count_job, &ran, 3);
    assert_int_equal(paddock_pool_wait_for(pool, MILLISECOND), -ETIMEDOUT);
    assert_int_equal(ran, 0);
    assert_int_equal(paddock_pool_pump(pool, 10), 3);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
}

static void *wait_for_pool(void *pool)
{
    return JOB_CODE(paddock_pool_wait(pool));
}

TEST(several_waiting_threads_share_the_work_under_its_cap)
{
    paddock_pool *pool = pool_from(NONE "[group a]\nconcurrency = 2\n");
    struct crowd crowd = {0};
    pthread_t threads[4];
    submit_many(group_named(pool, "a"), crowd_job, &crowd, 500);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, wait_for_pool, pool));
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        assert_ok(pthread_join(threads[i], NULL));
        assert_int_equal(crowd.visits, 500);
    }
    assert_in_range(crowd.most, 1, 2);
    assert_ok(paddock_pool_free(pool));
}

static int submit_and_block(void *group)
{
    struct latch latch = {0};
    nap();
    int result = paddock_submit(group, latch_job, &latch);
    if (result == 0)
        latch_await(&latch, 1);
    return result;
}

TEST(a_waiting_thread_wakes_for_work_that_a_dedicated_worker_submits)
{
    paddock_pool *pool = pool_from(NONE "[group io]\ndedicated = 1\nshared = no\n");
    for (int round = 0; round < 10; round++) {
        assert_ok(
            paddock_submit(group_named(pool, "io"), submit_and_block, group_named(pool, NULL)));
        assert_ok(paddock_pool_wait(pool));
    }
    assert_int_equal(status_of(group_named(pool, NULL)).succeeded, 10);
    assert_ok(paddock_pool_free(pool));
}

struct endless {
    paddock_group *group;
};

static int submit_again(void *arg)
{
    struct endless *endless = arg;
    paddock_submit(endless->group, submit_again, endless);
    return 0;
}

TEST(without_workers_a_timed_wait_passes_although_work_never_runs_out)
{
    paddock_pool *pool = pool_from(NONE "[group a]\n");
    struct endless endless = {group_named(pool, NULL)};
    submit_again(&endless);
    assert_int_equal(paddock_pool_wait_for(pool, MILLISECOND), -ETIMEDOUT);
    run_job(group_named(pool, "a"), job_nothing, NULL);
    assert_ok(paddock_pool_free(pool));
}

TEST(without_workers_free_hands_skipped_jobs_to_the_handler)
{
    paddock_pool *pool = pool_from(NONE);
    struct failures failures = {0};
    failures_watch(&failures, group_named(pool, NULL));
    submit_many(group_named(pool, NULL), job_nothing, NULL, 5);
    assert_ok(paddock_pool_cancel(pool));
    assert_int_equal(latch_count(&failures.calls), 0);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(failures.outcomes[PADDOCK_CANCELLED], 5);
}

TEST(without_workers_joining_a_closed_pool_runs_its_work_and_leaves_its_failure_for_a_wait)
{
    paddock_pool *pool = pool_from(NONE);
    assert_ok(paddock_submit(group_named(pool, NULL), job_return, JOB_CODE(7)));
    assert_ok(paddock_pool_close(pool));
    assert_ok(paddock_pool_join(pool));
    assert_int_equal(status_of(group_named(pool, NULL)).failed, 1);
    assert_int_equal(paddock_pool_free(pool), 7);
}

struct joiner {
    paddock_pool *pool;
    int thread;
};

static void *close_when_the_joiner_sleeps(void *arg)
{
    const struct joiner *joiner = arg;
    AWAIT(thread_sleeps(joiner->thread));
    (void)paddock_pool_close(joiner->pool);
    return NULL;
}

TEST(without_workers_a_join_that_began_before_the_close_runs_the_work_too)
{
    struct joiner joiner = {pool_from(NONE), gettid()};
    struct sighting job = {0};
    pthread_t closer;
    assert_ok(paddock_submit(group_named(joiner.pool, NULL), sighting_job, &job));
    assert_ok(pthread_create(&closer, NULL, close_when_the_joiner_sleeps, &joiner));
    assert_ok(paddock_pool_join(joiner.pool));
    assert_int_equal(job.thread, joiner.thread);
    assert_ok(pthread_join(closer, NULL));
    assert_ok(paddock_pool_free(joiner.pool));
}
