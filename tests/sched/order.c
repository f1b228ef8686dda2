/* The order of a group's jobs, its cap, and the promise that no ready job is stranded. */
#include "support/all.h"

enum { PRODUCERS = 4, JOBS_EACH = 5000 };

/* Plain memory: only the pool orders the jobs that touch it. */
struct producer {
    paddock_group *group;
    unsigned *total;
    unsigned next, misplaced;
    struct step {
        struct producer *producer;
    } steps[JOBS_EACH];
};

static int take_step(void *arg)
{
    struct step *step = arg;
    struct producer *producer = step->producer;
    producer->misplaced += step != &producer->steps[producer->next++];
    ++*producer->total;
    return 0;
}

static void *produce(void *arg)
{
    struct producer *producer = arg;
    for (size_t i = 0; i < JOBS_EACH; i++) {
        producer->steps[i].producer = producer;
        if (paddock_submit(producer->group, take_step, &producer->steps[i]) != 0)
            break;
        if (i % 500 == 0)
            nap();
    }
    return NULL;
}

static void assert_in_order(const char *settings)
{
    paddock_pool *pool = pool_from("%s", settings);
    struct producer *producers = calloc(PRODUCERS, sizeof *producers);
    pthread_t threads[PRODUCERS];
    unsigned total = 0;
    for (size_t i = 0; i < PRODUCERS; i++) {
        producers[i].group = group_named(pool, NULL);
        producers[i].total = &total;
        assert_ok(pthread_create(&threads[i], NULL, produce, &producers[i]));
    }
    for (size_t i = 0; i < PRODUCERS; i++)
        assert_ok(pthread_join(threads[i], NULL));
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(total, PRODUCERS * JOBS_EACH);
    for (size_t i = 0; i < PRODUCERS; i++)
        assert_int_equal(producers[i].misplaced, 0);
    free(producers);
}

TEST(a_group_takes_each_threads_jobs_in_the_order_submitted)
{
    assert_in_order("[pool]\nworkers = 1\n");
    assert_in_order("[pool]\nworkers = none\n");
}

TEST(at_concurrency_one_jobs_run_in_order_and_each_sees_the_one_before)
{
    assert_in_order("[pool]\nworkers = 8\n[group default]\nconcurrency = 1\n");
    assert_in_order("[pool]\nworkers = 2\n[group default]\nconcurrency = 1\ndedicated = 2\n");
}

struct relay {
    paddock_group *group;
    struct journal journal;
};

static int submit_letter_c(void *arg)
{
    struct relay *relay = arg;
    journal_submit(&relay->journal, relay->group, 'c', 1);
    return 0;
}

TEST(at_concurrency_one_a_job_from_a_worker_queues_behind_earlier_ones)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n[group default]\nconcurrency = 1\n");
    struct relay relay = {.group = group_named(pool, NULL)};
    struct hold hold = {0};
    hold_workers(&hold, relay.group, 1);
    assert_ok(paddock_submit(relay.group, submit_letter_c, &relay));
    journal_submit(&relay.journal, relay.group, 'a', 2);
    journal_submit(&relay.journal, relay.group, 'b', 2);
    hold_release(&hold);
    assert_ok(paddock_pool_wait(pool));
    assert_string_equal(relay.journal.text, "aabbc");
    assert_ok(paddock_pool_free(pool));
}

static const char *const two_workers[] = {
    "[pool]\nworkers = 2\n",
    "[pool]\nworkers = 2\nspin = 0\n",
    "[pool]\nworkers = 2\nspin = 200us\nshare = time\n",
    "[pool]\nworkers = 8\n[group default]\nconcurrency = 2\n",
    "[pool]\nworkers = 1\n[group default]\ndedicated = 1\n",
    "[pool]\nworkers = 1\n[group default]\ndedicated = 2\nshared = no\n",
    "[pool]\nworkers = 2\n[group default]\ncpus = 0\nstrength = required\n",
    "[pool]\nworkers = 2\n[group default]\ncpus = 0\nlocality = reuse\n",
};

/* The short jobs in front tempt a worker to claim both of the pair at once. */
TEST(on_two_workers_a_job_that_blocks_until_the_next_has_run_finishes)
{
    struct random random = random_seeded(1);
    for (size_t i = 0; i < COUNT_OF(two_workers); i++) {
        struct rig rig = rig_new(FAKE_SMT, "%s", two_workers[i]);
        paddock_group *group = group_named(rig.pool, NULL);
        for (int round = 0; round < 40; round++) {
            struct latch latch = {0};
            submit_many(group, job_nothing, NULL, random_below(&random, 2) * 300);
            assert_ok(paddock_submit(group, latch_await_job, &latch));
            assert_ok(paddock_submit(group, latch_job, &latch));
            assert_ok(paddock_pool_wait(rig.pool));
        }
        assert_int_equal(status_of(group).queued, 0);
        rig_free(rig);
    }
}

static int submit_and_block(void *group)
{
    struct latch latch = {0};
    int result = paddock_submit(group, latch_job, &latch);
    return result ? result : latch_await_job(&latch);
}

TEST(a_job_that_blocks_until_one_that_it_submitted_has_run_finishes)
{
    for (size_t i = 0; i < COUNT_OF(two_workers); i++) {
        struct rig rig = rig_new(FAKE_SMT, "%s", two_workers[i]);
        paddock_group *group = group_named(rig.pool, NULL);
        for (int round = 0; round < 20; round++)
            run_job(group, submit_and_block, group);
        assert_int_equal(status_of(group).succeeded, 40);
        rig_free(rig);
    }
}

/* Each job lasts until all of them are running. */
static int meet_eight(void *latch)
{
    latch_raise(latch);
    latch_await(latch, 8);
    return 0;
}

TEST(one_batch_wakes_every_worker_that_it_needs)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 5\n[group default]\ndedicated = 3\n");
    for (int round = 0; round < 30; round++) {
        struct latch latch = {0};
        paddock_job jobs[8];
        for (size_t i = 0; i < COUNT_OF(jobs); i++)
            jobs[i] = (paddock_job){meet_eight, &latch};
        assert_ok(paddock_submit_batch(group_named(pool, NULL), jobs, COUNT_OF(jobs)));
        assert_ok(paddock_pool_wait(pool));
    }
    assert_ok(paddock_pool_free(pool));
}

TEST(no_job_is_stranded_whichever_groups_the_others_are_in)
{
    static const char *const names[] = {"a", "b", "c", "d", "a", "b", "c", "default"};
    struct rig rig = rig_new(FAKE_HYBRID, "[pool]\nworkers = 8\n[group a]\nconcurrency = 2\n"
                                          "[group b]\ncpus = 1\n[group c]\ncost = light\n"
                                          "[group d]\nconcurrency = 1\nlocality = reuse\n");
    for (size_t round = 0; round < 40; round++) {
        struct latch latch = {0};
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            paddock_group *group = group_named(rig.pool, names[(round + i) % COUNT_OF(names)]);
            submit_many(group, job_nothing, NULL, round % 3 * 20);
            assert_ok(paddock_submit(group, meet_eight, &latch));
        }
        assert_ok(paddock_pool_wait(rig.pool));
    }
    rig_free(rig);
}

TEST(a_capped_groups_next_job_starts_when_the_worker_that_made_room_blocks_elsewhere)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\nspin = 0\n[group one]\nconcurrency = 1\n");
    paddock_group *one = group_named(pool, "one");
    for (int round = 0; round < 100; round++) {
        struct hold hold = {0};
        struct latch latch = {0};
        hold_workers(&hold, one, 1);
        assert_ok(paddock_submit(one, latch_job, &latch));
        hold_release(&hold);
        assert_ok(paddock_submit(group_named(pool, NULL), latch_await_job, &latch));
        assert_ok(paddock_pool_wait(pool));
    }
    assert_ok(paddock_pool_free(pool));
}

TEST(a_job_that_arrives_as_the_workers_fall_asleep_is_not_lost)
{
    static const char *const spins[] = {"0", "auto", "5us"};
    struct random random = random_seeded(2);
    for (size_t i = 0; i < COUNT_OF(spins); i++) {
        paddock_pool *pool = pool_from("[pool]\nworkers = %zu\nspin = %s\n", i + 1, spins[i]);
        struct latch latch = {0};
        for (unsigned round = 1; round <= 300; round++) {
            assert_ok(paddock_submit(group_named(pool, NULL), latch_job, &latch));
            latch_await(&latch, round);
            burn_job(JOB_CODE(random_below(&random, 10)));
        }
        assert_ok(paddock_pool_free(pool));
    }
}

TEST(concurrency_bounds_the_threads_in_a_groups_code)
{
    for (unsigned cap = 1; cap <= 3; cap++) {
        paddock_pool *pool =
            pool_from("[pool]\nworkers = 6\n[group a]\nconcurrency = %u\ndedicated = 2\n", cap);
        paddock_group *group = group_named(pool, "a");
        struct crowd crowd = {0};
        struct hold hold = {0};
        hold_workers(&hold, group, cap);
        submit_many(group, crowd_job, &crowd, 500);
        run_job(group_named(pool, NULL), job_nothing, NULL);
        assert_int_equal(paddock_pool_pump(pool, 10), 0);
        assert_int_equal(crowd.visits, 0);
        hold_release(&hold);
        assert_ok(paddock_pool_free(pool));
        assert_int_equal(crowd.visits, 500);
        assert_in_range(crowd.most, 1, cap);
    }
}

static int crowd_range(void *crowd, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        crowd_job(crowd);
    return 0;
}

static int crowd_forks(void *crowd)
{
    paddock_call calls[8];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        paddock_fork(&calls[i], crowd_job, crowd);
    crowd_job(crowd);
    for (size_t i = COUNT_OF(calls); i > 0; i--)
        paddock_join(&calls[i - 1]);
    return 0;
}

TEST(loops_and_forks_count_towards_the_cap)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 6\n[group default]\nconcurrency = 2\n");
    paddock_group *group = group_named(pool, NULL);
    struct crowd crowd = {0};
    submit_many(group, crowd_forks, &crowd, 40);
    assert_int_equal(paddock_for(group, 640, crowd_range, &crowd, NULL), PADDOCK_OK);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(crowd.visits, 1000);
    assert_in_range(crowd.most, 1, 2);
}

TEST(concurrency_is_reported_as_no_more_than_the_groups_workers)
{
    paddock_pool *pool =
        pool_from("[pool]\nworkers = 3\n[group own]\ndedicated = 2\n"
                  "[group apart]\ndedicated = 2\nshared = no\n"
                  "[group large]\nconcurrency = 9\n[group two]\nconcurrency = 2\n");
    assert_int_equal(policy_of(group_named(pool, NULL)).concurrency, 3);
    assert_int_equal(policy_of(group_named(pool, "own")).concurrency, 5);
    assert_int_equal(policy_of(group_named(pool, "apart")).concurrency, 2);
    assert_int_equal(policy_of(group_named(pool, "large")).concurrency, 3);
    assert_int_equal(policy_of(group_named(pool, "two")).concurrency, 2);
    assert_ok(paddock_pool_free(pool));
}

TEST(automatic_concurrency_is_no_bound)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    struct hold hold = {0};
    hold_workers(&hold, group_named(pool, NULL), 2);
    assert_ok(paddock_submit(group_named(pool, NULL), job_nothing, NULL));
    assert_int_equal(paddock_pool_pump(pool, 1), 1);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
}
