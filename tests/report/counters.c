/* A group's counters say what happened to its jobs. */
#include "report/reports.h"
#include "support/fake.h"

#include <pthread.h>

enum { MILLISECOND = 1000000, PRODUCERS = 3, ROUNDS = 3000 };

/* One producer's own count of what it did. */
struct producer {
    pthread_t thread;
    paddock_group *group;
    uint64_t succeeding, failing, expired, rejected;
};

static void *produce(void *arg)
{
    struct producer *producer = arg;
    paddock_group *group = producer->group;
    paddock_task_options late = {.deadline = 1};
    paddock_job pair[] = {{job_nothing, NULL}, {job_nothing, NULL}};
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t *rejected = &producer->rejected;
        ++*(paddock_submit(group, job_nothing, NULL) ? rejected : &producer->succeeding);
        ++*(paddock_submit(group, job_return, JOB_CODE(7)) ? rejected : &producer->failing);
        ++*(paddock_task_submit(NULL, group, job_nothing, NULL, NULL) ? rejected
                                                                      : &producer->succeeding);
        ++*(paddock_task_submit(NULL, group, job_nothing, NULL, &late) ? rejected
                                                                       : &producer->expired);
        *(paddock_submit_batch(group, pair, 2) ? rejected : &producer->succeeding) += 2;
    }
    return NULL;
}

static void assert_counters_match_producers(const char *workers, const char *limit)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = %s\n[group g]\nlimit = %s\n", workers, limit);
    paddock_group *group = group_named(pool, "g");
    struct producer producers[PRODUCERS], all = {0};
    for (int i = 0; i < PRODUCERS; i++) {
        producers[i] = (struct producer){.group = group};
        assert_ok(pthread_create(&producers[i].thread, NULL, produce, &producers[i]));
    }
    for (int i = 0; i < PRODUCERS; i++) {
        assert_ok(pthread_join(producers[i].thread, NULL));
        all.succeeding += producers[i].succeeding;
        all.failing += producers[i].failing;
        all.expired += producers[i].expired;
        all.rejected += producers[i].rejected;
    }
    assert_int_equal(paddock_pool_wait(pool), 7);

    paddock_status status = status_of(group);
    assert_int_equal(status.submitted, all.succeeding + all.failing + all.expired);
    assert_int_equal(status.succeeded, all.succeeding);
    assert_int_equal(status.failed, all.failing);
    assert_int_equal(status.cancelled, all.expired);
    assert_int_equal(status.rejected, all.rejected);
    assert_int_equal(status.refused + status.queued + status.running + status.oldest_age, 0);
    assert_int_equal(status_of(group_named(pool, NULL)).submitted, 0);
    paddock_pool_free(pool);
}

TEST(counters_add_up_exactly_once_a_pool_is_quiet)
{
    static const char *const workers[] = {"none", "1", "2", "8"};
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        assert_counters_match_producers(workers[i], "none");
        assert_counters_match_producers(workers[i], "500");
    }
}

TEST(counters_survive_a_reload_and_the_workers_that_counted_them)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 4\n[group g]\n");
    paddock_group *group = group_named(pool, "g");
    struct hold hold = {0};
    hold_workers(&hold, group, 4);
    hold_release(&hold);
    assert_ok(pool_reconfigure(pool, "[pool]\nworkers = 1\n[group g]\nweight = 3\n").code);
    submit_many(group, job_nothing, NULL, 100);
    assert_ok(paddock_pool_close(pool));
    assert_ok(paddock_pool_join(pool));
    assert_int_equal(status_of(group).submitted, 104);
    assert_int_equal(status_of(group).succeeded, 104);
    assert_ok(paddock_pool_free(pool));
}

TEST(queued_and_running_count_the_jobs_of_a_busy_group)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    paddock_group *group = group_named(pool, NULL);
    struct hold hold = {0};
    hold_workers(&hold, group, 2);
    submit_many(group, job_nothing, NULL, 5);
    paddock_status status = status_of(group);
    assert_int_equal(status.running, 2);
    assert_int_equal(status.queued, 5);

    assert_ok(paddock_group_cancel(group));
    hold_release(&hold);
    paddock_pool_wait(pool);
    status = status_of(group);
    assert_int_equal(status.succeeded, 2);
    assert_int_equal(status.cancelled, 5);
    assert_int_equal(status.running + status.queued, 0);
    paddock_pool_free(pool);
}

TEST(jobs_that_cannot_be_placed_count_as_refused)
{
    struct fake *fake = fake_new(FAKE_FLAT(4));
    paddock_pool *pool = pool_with(
        fake_options(fake), "[pool]\nworkers = 1\n[group g]\ncpus = 1\nstrength = required\n");
    paddock_group *group = group_named(pool, "g");
    fake_set_fault(fake, FAKE_UNREADABLE);
    submit_many(group, job_nothing, NULL, 3);
    assert_int_equal(paddock_pool_wait(pool), -ENODEV);
    fake_set_fault(fake, FAKE_WORKS);
    run_job(group, job_nothing, NULL);

    paddock_status status = status_of(group);
    assert_int_equal(status.submitted, 4);
    assert_int_equal(status.refused, 3);
    assert_int_equal(status.placement_failures, 3);
    assert_int_equal(status.succeeded, 1);
    assert_true(status.binds >= 1);
    assert_ok(paddock_pool_free(pool));
    fake_free(fake);
}

TEST(a_stuck_job_shows_in_the_oldest_age_and_then_in_the_busy_time)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    paddock_group *group = group_named(pool, NULL);
    struct hold hold = {0};
    uint64_t before = paddock_now();
    hold_workers(&hold, group, 1);
    AWAIT(status_of(group).oldest_age >= 20 * MILLISECOND);
    hold_release(&hold);
    assert_ok(paddock_pool_wait(pool));
    assert_int_equal(status_of(group).oldest_age, 0);
    AWAIT(status_of(group).busy >= 10 * MILLISECOND);
    uint64_t busy = status_of(group).busy;
    assert_true(busy <= paddock_now() - before);
    assert_ok(paddock_pool_free(pool));
}

TEST(jobs_that_waited_land_in_the_buckets_of_their_delay)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n");
    paddock_group *group = group_named(pool, NULL);
    submit_many(group, job_nothing, NULL, 2000);
    let_pass(5 * MILLISECOND);
    assert_ok(paddock_pool_wait(pool));

    paddock_status status = status_of(group);
    uint64_t samples = 0;
    for (unsigned bucket = 0; bucket < PADDOCK_DELAY_BUCKETS; bucket++) {
        if (1000ULL << bucket <= 5 * MILLISECOND)
            assert_int_equal(status.delays[bucket], 0);
        samples += status.delays[bucket];
    }
    assert_in_range(samples, 1, 2000);
    assert_true(status.delay_sum >= samples * 5 * MILLISECOND);
    assert_ok(paddock_pool_free(pool));
}
