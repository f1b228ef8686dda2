/* Holding paced groups back under a quota. With a made-up quota, the pool counts this process's CPU
 * time and nothing is ever really throttled. */
#include "support/all.h"

/* Two milliseconds in each period: little enough to spend on the busiest of machines. */
static const double small_quota = 0.02;

static struct rig rig_with_quota(double quota, const char *settings)
{
    struct fake *fake = fake_new(FAKE_SMT);
    fake_set_quota(fake, quota);
    return (struct rig){fake, pool_with(fake_options(fake), "%s", settings)};
}

TEST(automatic_pacing_needs_a_quota_and_a_group_that_is_not_paced)
{
    static const struct {
        double quota;
        const char *settings;
        bool pacing;
    } cases[] = {
        {2, "[group a]\n", false},
        {2, "[group a]\npaced = no\n", true},
        {2, "[group a]\ndedicated = 1\n", true},
        {2, "[group a]\ndedicated = 1\npaced = yes\n", false},
        {0, "[group a]\npaced = no\n", false},
        {2, "[pool]\npacing = on\n", true},
        {0, "[pool]\npacing = on\n", false},
        {2, "[pool]\npacing = off\n[group a]\npaced = no\n", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = rig_with_quota(cases[i].quota, cases[i].settings);
        assert_int_equal(summary_of(rig.pool).pacing, cases[i].pacing);
        rig_free(rig);
    }
}

TEST(automatic_pacing_follows_the_quota_and_the_groups)
{
    struct rig rig = rig_with_quota(2, "");
    paddock_group *urgent =
        group_made(rig.pool, (paddock_group_settings){.name = "urgent", .paced = PADDOCK_NO});
    assert_true(summary_of(rig.pool).pacing);
    fake_set_quota(rig.fake, 0);
    assert_ok(paddock_pool_refresh(rig.pool, NULL));
    assert_false(summary_of(rig.pool).pacing);
    fake_set_quota(rig.fake, 1);
    assert_ok(paddock_pool_refresh(rig.pool, NULL));
    assert_true(summary_of(rig.pool).pacing);
    assert_ok(paddock_group_free(urgent));
    assert_false(summary_of(rig.pool).pacing);
    rig_free(rig);
}

TEST(a_burst_that_fits_in_the_quota_is_not_slowed)
{
    struct rig rig = rig_with_quota(6, "[pool]\nworkers = 2\npacing = on\n");
    submit_many(group_named(rig.pool, NULL), burn_job, JOB_CODE(200), 100);
    assert_ok(paddock_pool_wait(rig.pool));
    assert_int_equal(summary_of(rig.pool).paced, 0);
    rig_free(rig);
}

TEST(paced_work_is_held_between_jobs_while_other_work_goes_on)
{
    struct rig rig =
        rig_with_quota(small_quota, "[pool]\nworkers = 1\n[group urgent]\npaced = no\n");
    paddock_group *paced = group_named(rig.pool, NULL);
    paddock_group *urgent = group_named(rig.pool, "urgent");
    submit_many(paced, burn_job, JOB_CODE(200), 2000);
    AWAIT(summary_of(rig.pool).paced > 0);
    uint64_t before = status_of(paced).succeeded;
    submit_many(urgent, burn_job, JOB_CODE(200), 200);
    assert_ok(paddock_group_wait(urgent));
    assert_in_range(status_of(paced).succeeded - before, 0, 150);
    assert_ok(paddock_pool_cancel(rig.pool));
    rig_free(rig);
}

/* Spends the quota on this thread until the pool has held paced work back. */
static void overspend(struct rig rig, struct latch *done)
{
    while (summary_of(rig.pool).paced == 0) {
        assert_ok(paddock_submit(group_named(rig.pool, NULL), latch_job, done));
        burn_job(JOB_CODE(2000));
    }
}

TEST(paced_groups_keep_some_progress_while_the_rest_of_the_process_spends_the_quota)
{
    struct rig rig = rig_with_quota(small_quota, "[pool]\nworkers = 1\npacing = on\n");
    struct latch done = {0};
    overspend(rig, &done);
    unsigned goal = latch_count(&done) + 2;
    submit_many(group_named(rig.pool, NULL), latch_job, &done, 2);
    while (latch_count(&done) < goal) {
        burn_job(JOB_CODE(200));
        nap();
    }
    assert_ok(paddock_pool_cancel(rig.pool));
    rig_free(rig);
}

TEST(held_work_runs_on_when_the_quota_is_lifted)
{
    struct rig rig = rig_with_quota(small_quota, "[pool]\nworkers = 2\npacing = on\n");
    struct latch done = {0};
    overspend(rig, &done);
    submit_many(group_named(rig.pool, NULL), burn_job, JOB_CODE(10), 1000);
    fake_set_quota(rig.fake, 0);
    assert_ok(paddock_pool_refresh(rig.pool, NULL));
    uint64_t held = summary_of(rig.pool).paced;
    assert_ok(paddock_pool_wait(rig.pool));
    assert_int_equal(summary_of(rig.pool).paced, held);
    rig_free(rig);
}

TEST(freeing_a_pool_finishes_the_work_that_pacing_holds)
{
    static const char *const sizes[] = {"[pool]\nworkers = 1\npacing = on\n",
                                        "[pool]\nworkers = none\npacing = on\n"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct rig rig = rig_with_quota(small_quota, sizes[i]);
        atomic_uint ran = 0;
        submit_many(group_named(rig.pool, NULL), burn_job, JOB_CODE(1500), 2);
        submit_many(group_named(rig.pool, NULL), count_job, &ran, 3);
        rig_free(rig);
        assert_int_equal(ran, 3);
    }
}
