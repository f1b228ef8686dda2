/* The one CPU that reuse and spread pick, and the class of CPU that a cost prefers. */
#include "support/all.h"

static unsigned only_cpu(const struct sighting *job)
{
    assert_int_equal(paddock_cpuset_count(&job->mask), 1);
    return (unsigned)strtoul(cpus_text(job->mask).text, NULL, 10);
}

/* The number of different values of cpu % modulus. On a machine of `modulus` cores that is the
 * number of cores in use. */
static unsigned distinct(const struct sighting *jobs, size_t count, unsigned modulus)
{
    paddock_cpuset seen = {0};
    for (size_t i = 0; i < count; i++)
        paddock_cpuset_add(&seen, only_cpu(&jobs[i]) % modulus);
    return paddock_cpuset_count(&seen);
}

static void assert_within(const struct sighting *job, const char *list)
{
    paddock_cpuset allowed = root_cpus(list);
    for (size_t i = 0; i < COUNT_OF(allowed.words); i++)
        if (job->mask.words[i] & ~allowed.words[i])
            fail_msg("%s is not within %s", cpus_text(job->mask).text, list);
}

TEST(with_reuse_twelve_jobs_in_a_row_cost_one_bind)
{
    static const unsigned sizes[] = {1, 4};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct rig rig = rig_new(FAKE_SMT,
                                 "[pool]\nworkers = %u\n[group a]\nconcurrency = 1\n"
                                 "locality = reuse\ncpus = 2-7\n",
                                 sizes[i]);
        paddock_group *group = group_named(rig.pool, "a");
        struct sighting seen[12];
        paddock_job jobs[12];
        for (size_t job = 0; job < 12; job++) {
            seen[job] = (struct sighting){.fake = rig.fake};
            jobs[job] = (paddock_job){sighting_job, &seen[job]};
        }
        assert_ok(paddock_submit_batch(group, jobs, 12));
        assert_ok(paddock_group_wait(group));
        assert_int_equal(distinct(seen, 12, 8), 1);
        assert_within(&seen[0], "2-7");
        assert_int_equal(status_of(group).binds, 1);
        assert_int_equal(status_of(group).last_cpu, only_cpu(&seen[0]));
        rig_free(rig);
    }
}

TEST(reuse_returns_to_the_groups_last_cpu_after_other_work)
{
    struct rig rig = rig_new(FAKE_TWO_SOCKETS, "[pool]\nworkers = 1\n[group a]\nlocality = reuse\n"
                                               "[group b]\nlocality = spread\n");
    struct sighting seen[6];
    for (size_t i = 0; i < COUNT_OF(seen); i++) {
        seen[i] = sight(group_named(rig.pool, "a"), rig.fake);
        sight(group_named(rig.pool, NULL), rig.fake);
        sight(group_named(rig.pool, "b"), rig.fake);
    }
    assert_int_equal(distinct(seen, COUNT_OF(seen), 16), 1);
    rig_free(rig);
}

TEST(reuse_takes_the_sibling_when_the_last_cpu_is_busy_and_then_any_idle_cpu)
{
    struct rig rig = rig_new(FAKE_TWO_SOCKETS, "[pool]\nworkers = 3\nlocality = reuse\n");
    struct sighting seen[3];
    struct hold hold = {0};
    sight_held(seen, 3, group_named(rig.pool, NULL), rig.fake, &hold);
    hold_release(&hold);
    rig_free(rig);
    assert_int_equal(distinct(seen, 2, 8), 1);
    assert_int_equal(distinct(seen, 3, 16), 3);
}

TEST(reuse_moves_to_the_sibling_when_its_cpu_is_taken_away)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = 1\nlocality = reuse\n");
    paddock_group *group = group_named(rig.pool, NULL);
    static const struct {
        const char *only, *then, *sibling;
    } cases[] = {{"1", "0,2-7", "5"}, {"7", "0-6", "3"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rig_move(rig, cases[i].only);
        assert_cpus(sight(group, rig.fake).mask, cases[i].only);
        rig_move(rig, "0-7");
        assert_cpus(sight(group, rig.fake).mask, cases[i].only);
        rig_move(rig, cases[i].then);
        assert_cpus(sight(group, rig.fake).mask, cases[i].sibling);
    }
    rig_free(rig);
}

TEST(spread_fills_idle_cores_before_siblings_and_never_makes_work_wait)
{
    static const struct root_machine shapes[] = {{1, 4, 2, 0}, {2, 4, 2, 0}, {1, 3, 4, 0}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        unsigned cores = shapes[i].packages * shapes[i].cores;
        unsigned cpus = cores * shapes[i].threads;
        struct rig rig = rig_new((struct fake_machine){.shape = shapes[i]},
                                 "[pool]\nworkers = %u\nlocality = spread\n", cpus + 2);
        struct sighting seen[18];
        struct hold hold = {0};
        sight_held(seen, cpus + 2, group_named(rig.pool, NULL), rig.fake, &hold);
        hold_release(&hold);
        rig_free(rig);
        assert_int_equal(distinct(seen, cores, cores), cores);
        assert_int_equal(distinct(seen, cpus, cpus), cpus);
    }
}

TEST(spread_fills_cores_first_again_when_the_workers_were_on_siblings)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = 8\nlocality = spread\n");
    for (int round = 0; round < 6; round++) {
        struct sighting seen[8];
        struct hold hold = {0};
        sight_held(seen, 8, group_named(rig.pool, NULL), rig.fake, &hold);
        hold_release(&hold);
        assert_ok(paddock_pool_wait(rig.pool));
        assert_int_equal(distinct(seen, 4, 4), 4);
        assert_int_equal(distinct(seen, 8, 8), 8);
        for (size_t i = 0; i < COUNT_OF(seen); i++)
            AWAIT(thread_sleeps(seen[i].thread));
    }
    rig_free(rig);
}

TEST(workers_that_spread_at_the_same_moment_take_different_cores)
{
    for (int round = 0; round < 10; round++) {
        struct rig rig = rig_new(FAKE_TWO_SOCKETS, "[pool]\nworkers = 8\nlocality = spread\n");
        struct sighting seen[8];
        struct hold hold = {0};
        for (size_t i = 0; i < COUNT_OF(seen); i++) {
            seen[i] = (struct sighting){.fake = rig.fake, .hold = &hold};
            assert_ok(paddock_submit(group_named(rig.pool, NULL), sighting_job, &seen[i]));
        }
        latch_await(&hold.entered, 8);
        hold_release(&hold);
        rig_free(rig);
        assert_int_equal(distinct(seen, 8, 8), 8);
    }
}

TEST(spread_rotates_among_equals)
{
    struct rig rig = rig_new(FAKE_FLAT(4), "[pool]\nworkers = 1\n[group a]\nlocality = spread\n");
    struct sighting seen[4];
    for (size_t i = 0; i < COUNT_OF(seen); i++) {
        seen[i] = sight(group_named(rig.pool, "a"), rig.fake);
        sight(group_named(rig.pool, NULL), rig.fake);
    }
    assert_int_equal(distinct(seen, 4, 4), 4);
    rig_free(rig);
}

TEST(locality_stays_within_the_groups_cpus)
{
    struct rig rig = rig_new(FAKE_TWO_SOCKETS, "[pool]\nworkers = 10\n[group a]\nnode = 1\n"
                                               "locality = spread\nstrength = required\n");
    struct sighting seen[10];
    struct hold hold = {0};
    sight_held(seen, 10, group_named(rig.pool, "a"), rig.fake, &hold);
    hold_release(&hold);
    rig_free(rig);
    for (size_t i = 0; i < COUNT_OF(seen); i++)
        assert_within(&seen[i], "4-7,12-15");
    assert_int_equal(distinct(seen, 4, 8), 4);
}

TEST(a_cpu_busy_with_another_groups_worker_loses_to_an_idle_one)
{
    static const char *const localities[] = {"reuse", "spread"};
    for (unsigned i = 0; i < 4; i++) {
        struct rig rig = rig_new(FAKE_FLAT(2),
                                 "[pool]\nworkers = 2\n[group a]\ncpus = %u\n"
                                 "[group b]\nlocality = %s\n",
                                 i % 2, localities[i / 2]);
        struct sighting pinned;
        struct hold hold = {0};
        sight_held(&pinned, 1, group_named(rig.pool, "a"), rig.fake, &hold);
        struct sighting job = sight(group_named(rig.pool, "b"), rig.fake);
        hold_release(&hold);
        rig_free(rig);
        assert_int_equal(only_cpu(&job), 1 - i % 2);
    }
}

TEST(automatic_locality_is_reuse_at_concurrency_one_and_otherwise_spread)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nlocality = auto\n[group one]\nconcurrency = 1\n"
                                       "[group loose]\nlocality = none\n");
    assert_int_equal(policy_of(group_named(rig.pool, "one")).locality, PADDOCK_LOCALITY_REUSE);
    assert_int_equal(policy_of(group_named(rig.pool, NULL)).locality, PADDOCK_LOCALITY_SPREAD);
    assert_cpus(sight(group_named(rig.pool, "loose"), rig.fake).mask, "0-7");
    rig_free(rig);
}

TEST(the_default_locality_is_spread_on_isolated_cpus_and_none_elsewhere)
{
    struct rig rig = rig_new((struct fake_machine){.shape = {.cores = 8}, .isolated = "6-7"},
                             "[group a]\ncpus = 6-7\n[group b]\ncpus = 0-1\n");
    struct sighting seen[2];
    struct hold hold = {0};
    sight_held(seen, 2, group_named(rig.pool, "a"), rig.fake, &hold);
    assert_cpus(sight(group_named(rig.pool, "b"), rig.fake).mask, "0-1");
    hold_release(&hold);
    rig_free(rig);
    assert_int_equal(distinct(seen, 2, 8), 2);
}

TEST(a_cost_prefers_its_class_of_cpu_and_spills_when_those_are_all_busy)
{
    static const char *const costs[][3] = {{"heavy", "0-3", "4-7"}, {"light", "4-7", "0-3"}};
    static const char *const localities[] = {"none", "spread", "reuse"};
    for (size_t i = 0; i < COUNT_OF(costs) * COUNT_OF(localities); i++) {
        const char *const *cost = costs[i % 2];
        struct rig rig = rig_new(FAKE_HYBRID,
                                 "[pool]\nworkers = 5\n[group a]\ncost = %s\n"
                                 "locality = %s\n",
                                 cost[0], localities[i / 2]);
        struct sighting seen[5];
        struct hold hold = {0};
        sight_held(seen, 5, group_named(rig.pool, "a"), rig.fake, &hold);
        hold_release(&hold);
        rig_free(rig);
        for (size_t job = 0; job < 4; job++)
            assert_within(&seen[job], cost[1]);
        if (paddock_cpuset_count(&seen[4].mask) < 8)
            assert_within(&seen[4], cost[2]);
    }
}

TEST(a_cost_never_leads_outside_the_groups_cpus)
{
    struct rig rig = rig_new(FAKE_HYBRID, "[group a]\ncost = heavy\ncpus = 4-5\n"
                                          "[group b]\ncost = heavy\ncpus = 3-5\n");
    assert_cpus(sight(group_named(rig.pool, "a"), rig.fake).mask, "4-5");
    assert_cpus(sight(group_named(rig.pool, "b"), rig.fake).mask, "3");
    rig_free(rig);
}

TEST(a_tasks_cost_overrides_its_groups)
{
    struct rig rig = rig_new(FAKE_HYBRID, "[pool]\nworkers = 1\n[group a]\ncost = heavy\n");
    static const char *const names[] = {"a", "default"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct sighting job = {.fake = rig.fake};
        assert_ok(paddock_task_submit(NULL, group_named(rig.pool, names[i]), sighting_job, &job,
                                      &(paddock_task_options){.cost = PADDOCK_COST_LIGHT}));
        assert_ok(paddock_pool_wait(rig.pool));
        assert_cpus(job.mask, "4-7");
    }
    assert_cpus(sight(group_named(rig.pool, NULL), rig.fake).mask, "0-7");
    rig_free(rig);
}

TEST(on_a_uniform_machine_a_cost_does_nothing)
{
    struct rig rig = rig_new(FAKE_SMT, "[group a]\ncost = heavy\n[group b]\ncost = light\n");
    assert_cpus(sight(group_named(rig.pool, "a"), rig.fake).mask, "0-7");
    assert_cpus(sight(group_named(rig.pool, "b"), rig.fake).mask, "0-7");
    assert_int_equal(fake_calls(rig.fake).set_mask, 0);
    rig_free(rig);
}
