/* The masks that jobs run under, on made-up machines whose kernel can misbehave. */
#include "support/all.h"

#define ONE_WORKER "[pool]\nworkers = 1\n"
#define REQUIRED ONE_WORKER "[group a]\ncpus = 2-3\nstrength = required\n"
#define PREFERRED ONE_WORKER "[group a]\ncpus = 2-3\n"

TEST(a_groups_cpus_are_the_eligible_ones_narrowed_by_cpus_cache_and_node)
{
    static const struct {
        const char *eligible, *keys, *cpus;
    } cases[] = {
        {"0-15", "", "0-15"},
        {"0-15", "cpus = 1,6-7", "1,6-7"},
        {"5,9-12", "cpus = +0-1", "5,9"},
        {"0-15", "cache = l3:1", "4-7,12-15"},
        {"0-15", "cache = l2:3", "3,11"},
        {"5,9-12", "cache = l3:1", "9-11"},
        {"2-5", "node = 1", "4-5"},
        {"0-15", "cpus = 0-12\ncache = l2:4\nnode = 1", "4,12"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fake *fake = fake_new(FAKE_TWO_SOCKETS);
        fake_set_cpus(fake, cases[i].eligible);
        paddock_pool *pool =
            pool_with(fake_options(fake), ONE_WORKER "[group a]\n%s\n[group b]\n%s\n%s",
                      cases[i].keys, cases[i].keys, "strength = required");
        assert_cpus(sight(group_named(pool, "a"), fake).mask, cases[i].cpus);
        assert_cpus(sight(group_named(pool, NULL), fake).mask, cases[i].eligible);
        assert_cpus(sight(group_named(pool, "b"), fake).mask, cases[i].cpus);
        assert_string_equal(policy_of(group_named(pool, "a")).fallback, "");
        rig_free((struct rig){fake, pool});
    }
}

TEST(cpu_numbers_may_be_sparse_and_above_1024)
{
    struct fake *fake = fake_new(FAKE_FLAT(PADDOCK_MAX_CPUS));
    fake_set_cpus(fake, "3,1025,4000,8191");
    paddock_pool *pool =
        pool_with(fake_options(fake), "[group a]\ncpus = +1,3\nstrength = required\n"
                                      "[group b]\ncpus = 8191\nlocality = spread\n");
    assert_int_equal(summary_of(pool).workers, 4);
    assert_cpus(sight(group_named(pool, "a"), fake).mask, "1025,8191");
    assert_cpus(sight(group_named(pool, "b"), fake).mask, "8191");
    rig_free((struct rig){fake, pool});
}

TEST(a_mask_reserves_no_cpus)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = 3\n[group a]\ncpus = 2\n");
    struct sighting placed[2];
    struct hold hold = {0};
    sight_held(placed, 2, group_named(rig.pool, "a"), rig.fake, &hold);
    assert_cpus(placed[1].mask, "2");
    assert_cpus(sight(group_named(rig.pool, NULL), rig.fake).mask, "0-7");
    hold_release(&hold);
    rig_free(rig);
}

TEST(a_required_group_that_cannot_be_placed_is_refused_by_name_setting_and_cpus)
{
    static const struct {
        const char *keys, *setting, *detail;
        bool cores_unknown, without_masks;
    } cases[] = {
        {"cpus = 6-9", "cpus", "8-9", false, false},
        {"cpus = +7-8", "cpus", "8", false, false},
        {"cache = l3:1", "cache", "l3:1", false, false},
        {"node = 5", "node", "5", false, false},
        {"cpus = 0\ncache = l2:1", "cpus", "cache", false, false},
        {"cpus = 0", "cpus", "bound", false, true},
        {"locality = reuse", "locality", "bound", false, true},
        {"locality = spread", "locality", "core", true, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fake_machine machine = FAKE_SMT;
        machine.cores_unknown = cases[i].cores_unknown;
        machine.without_masks = cases[i].without_masks;
        struct fake *fake = fake_new(machine);
        paddock_error error = pool_refusal(
            fake_options(fake), "[group strict]\nstrength = required\n%s", cases[i].keys);
        assert_int_equal(error.code, -ENODEV);
        assert_contains(error.message, "strict");
        assert_contains(error.message, cases[i].setting);
        assert_contains(error.message, cases[i].detail);
        fake_free(fake);
    }
}

static int stray(void *fake)
{
    fake_pin(fake, 0, "7");
    return 0;
}

TEST(before_each_required_job_the_mask_is_read_and_set_only_if_it_is_wrong)
{
    struct rig rig = rig_new(FAKE_SMT, REQUIRED);
    paddock_group *group = group_named(rig.pool, "a");
    submit_many(group, job_nothing, NULL, 1000);
    assert_ok(paddock_pool_wait(rig.pool));
    assert_true(fake_calls(rig.fake).get_mask > 1000);
    assert_int_equal(fake_calls(rig.fake).set_mask, 1);
    rig_free(rig);
}

TEST(a_required_job_gets_its_mask_after_one_that_changed_its_own)
{
    static const char *const cases[][2] = {{"cpus = 2-3", "2-3"}, {"", "0-7"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig =
            rig_new(FAKE_SMT, ONE_WORKER "[group a]\nstrength = required\n%s", cases[i][0]);
        struct sighting after = {.fake = rig.fake};
        paddock_job jobs[] = {{stray, rig.fake}, {sighting_job, &after}};
        submit_many(group_named(rig.pool, "a"), job_nothing, NULL, 1000);
        assert_ok(paddock_submit_batch(group_named(rig.pool, "a"), jobs, 2));
        rig_free(rig);
        assert_cpus(after.mask, cases[i][1]);
    }
}

static const enum fake_fault mask_faults[] = {FAKE_TRIMS,   FAKE_IGNORES,    FAKE_REFUSES,
                                              FAKE_FORBIDS, FAKE_UNREADABLE, FAKE_READS_EMPTY};

TEST(a_required_job_whose_mask_cannot_be_verified_is_refused_and_the_next_tries_afresh)
{
    for (size_t i = 0; i < COUNT_OF(mask_faults); i++) {
        struct rig rig = rig_new(FAKE_SMT, REQUIRED);
        paddock_group *group = group_named(rig.pool, "a");
        struct failures failures = {0};
        atomic_uint ran = 0;
        failures_watch(&failures, group);
        fake_set_fault(rig.fake, mask_faults[i]);
        submit_many(group, count_job, &ran, 3);
        assert_ok(paddock_group_wait(group));
        assert_int_equal(ran + failures.ran, 0);
        assert_int_equal(failures.outcomes[PADDOCK_REFUSED], 3);
        assert_int_equal(status_of(group).refused, 3);
        assert_true(status_of(group).placement_failures >= 3);
        assert_int_equal(status_of(group).last_cpu, -1);
        assert_cpus(sight(group_named(rig.pool, NULL), rig.fake).mask, "0-7");

        fake_set_fault(rig.fake, FAKE_WORKS);
        assert_cpus(sight(group, rig.fake).mask, "2-3");
        rig_free(rig);
    }
}

TEST(a_refusal_that_nobody_received_is_reported_once_by_wait)
{
    struct rig rig = rig_new(FAKE_SMT, REQUIRED);
    fake_set_fault(rig.fake, FAKE_TRIMS);
    assert_ok(paddock_submit(group_named(rig.pool, "a"), job_nothing, NULL));
    assert_int_equal(paddock_pool_wait(rig.pool), -ENODEV);
    assert_ok(paddock_pool_wait(rig.pool));
    rig_free(rig);
}

TEST(a_required_job_does_not_run_on_cpus_that_went_before_the_pool_noticed)
{
    struct rig rig = rig_new(FAKE_SMT, REQUIRED);
    paddock_group *group = group_named(rig.pool, "a");
    struct hold hold = {0};
    atomic_uint ran = 0;
    hold_workers(&hold, group, 1);
    assert_ok(paddock_submit(group, count_job, &ran));
    fake_set_cpus(rig.fake, "0-2");
    hold_release(&hold);
    assert_int_equal(paddock_pool_wait(rig.pool), -ENODEV);
    assert_int_equal(ran, 0);
    rig_free(rig);
}

TEST(a_preferred_group_keeps_what_is_eligible_or_else_everything_and_says_why)
{
    static const struct {
        const char *keys, *cpus, *reason;
    } cases[] = {
        {"cpus = 6-9", "6-7", "8-9"},
        {"cpus = 20", "0-7", "20"},
        {"node = 3", "0-7", "node"},
        {"cpus = 0\ncache = l2:1", "0-7", "cache"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = rig_new(FAKE_SMT, ONE_WORKER "[group a]\n%s", cases[i].keys);
        paddock_policy policy = policy_of(group_named(rig.pool, "a"));
        assert_cpus(sight(group_named(rig.pool, "a"), rig.fake).mask, cases[i].cpus);
        assert_cpus(policy.cpus, cases[i].cpus);
        assert_contains(policy.fallback, cases[i].reason);
        rig_free(rig);
    }
}

TEST(a_preferred_mask_is_read_back_once_and_then_trusted_and_kept)
{
    struct rig rig = rig_new(FAKE_SMT, PREFERRED "[group twin]\ncpus = 2-3\n");
    paddock_group *groups[] = {group_named(rig.pool, "a"), group_named(rig.pool, "twin")};
    unsigned reads = fake_calls(rig.fake).get_mask;
    for (size_t i = 0; i < 200; i++)
        run_job(groups[i % 2], job_nothing, NULL);
    /* The pool's watcher reads masks too, about once a second. */
    assert_in_range(fake_calls(rig.fake).get_mask - reads, 1, 50);
    assert_int_equal(fake_calls(rig.fake).set_mask, 1);
    assert_int_equal(status_of(groups[0]).binds + status_of(groups[1]).binds, 1);
    rig_free(rig);
}

TEST(a_preferred_mask_that_fails_falls_back_to_the_eligible_cpus_and_is_counted)
{
    for (size_t i = 0; i < COUNT_OF(mask_faults); i++) {
        struct rig rig = rig_new(FAKE_SMT, PREFERRED);
        paddock_group *group = group_named(rig.pool, "a");
        fake_set_fault(rig.fake, mask_faults[i]);
        assert_cpus(sight(group, rig.fake).mask, "0-7");
        assert_int_equal(status_of(group).placement_failures, 1);
        assert_int_equal(status_of(group).succeeded, 1);
        rig_free(rig);
    }
}

TEST(a_failed_set_does_not_leave_a_job_under_another_groups_mask)
{
    struct rig rig = rig_new(FAKE_SMT, PREFERRED "[group b]\ncpus = 5\n");
    assert_cpus(sight(group_named(rig.pool, "b"), rig.fake).mask, "5");
    fake_set_fault(rig.fake, FAKE_REFUSES);
    assert_cpus(sight(group_named(rig.pool, "a"), rig.fake).mask, "0-7");
    rig_free(rig);
}

TEST(where_binding_is_forbidden_work_still_runs_and_the_capabilities_say_so)
{
    struct rig rig = rig_new(FAKE_SMT, PREFERRED "locality = spread\n");
    paddock_capabilities capabilities;
    atomic_uint ran = 0;
    assert_ok(paddock_pool_capabilities(rig.pool, &capabilities));
    assert_true(capabilities.binding);
    fake_set_fault(rig.fake, FAKE_FORBIDS);
    submit_many(group_named(rig.pool, "a"), count_job, &ran, 100);
    assert_ok(paddock_pool_wait(rig.pool));
    assert_int_equal(ran, 100);
    assert_ok(paddock_pool_capabilities(rig.pool, &capabilities));
    assert_false(capabilities.binding);
    assert_contains(capabilities.notes, "bound");
    rig_free(rig);
}

TEST(without_mask_functions_a_preferred_group_runs_and_says_why_it_fell_back)
{
    struct rig rig =
        rig_new((struct fake_machine){.shape = {.cores = 8}, .without_masks = true}, PREFERRED);
    assert_cpus(sight(group_named(rig.pool, "a"), rig.fake).mask, "0-7");
    assert_contains(policy_of(group_named(rig.pool, "a")).fallback, "bound");
    rig_free(rig);
}

TEST(a_pool_with_no_placement_settings_sets_no_mask)
{
    struct rig rig = rig_new(FAKE_HYBRID, "[group a]\ndedicated = 1\nconcurrency = 1\n");
    static const char *const moves[] = {"0-3", "4-5", "0-7"};
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        assert_ok(paddock_pool_refresh(rig.pool, NULL));
        rig_move(rig, moves[i]);
        assert_cpus(sight(group_named(rig.pool, "a"), rig.fake).mask, moves[i]);
        assert_cpus(sight(group_named(rig.pool, NULL), rig.fake).mask, moves[i]);
    }
    assert_ok(paddock_pool_free(rig.pool));
    assert_int_equal(fake_calls(rig.fake).set_mask, 0);
    fake_free(rig.fake);
}

TEST(no_other_threads_mask_is_ever_changed)
{
    struct rig rig = rig_new(FAKE_SMT, REQUIRED "dedicated = 1\n[group b]\nlocality = spread\n");
    fake_pin(rig.fake, 0, "1");
    sight(group_named(rig.pool, "a"), rig.fake);
    rig_move(rig, "1-3");
    sight(group_named(rig.pool, "b"), rig.fake);
    assert_ok(paddock_pool_free(rig.pool));
    assert_int_equal(fake_sets_of(rig.fake, 0), 0);
    fake_free(rig.fake);
}

struct expectation {
    struct fake *fake;
    paddock_cpuset mask;
};

static int check_mask(void *arg)
{
    const struct expectation *expected = arg;
    paddock_cpuset mask = fake_mask(expected->fake, 0);
    return memcmp(&mask, &expected->mask, sizeof mask) != 0;
}

TEST(every_job_of_a_mixed_load_runs_under_its_own_groups_mask)
{
    struct rig rig = rig_new(FAKE_TWO_SOCKETS, "[pool]\nworkers = 4\n[group a]\nnode = 0\n"
                                               "[group b]\nnode = 1\nstrength = required\n"
                                               "[group c]\ncpus = 0-1\ndedicated = 1\n");
    static const char *const names[] = {"default", "a", "b", "c"};
    struct expectation expected[COUNT_OF(names)];
    struct random random = random_seeded(3);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expected[i] =
            (struct expectation){rig.fake, policy_of(group_named(rig.pool, names[i])).cpus};
    for (int burst = 0; burst < 300; burst++) {
        unsigned i = random_below(&random, COUNT_OF(names));
        submit_many(group_named(rig.pool, names[i]), check_mask, &expected[i],
                    random_below(&random, 20));
    }
    rig_free(rig);
}

/* A container's cpuset.mems can leave a node out, and some nodes have only CPUs. */
static void renumber_nodes(paddock_topology *topology)
{
    for (size_t each = 0; each < topology->node_count; each++)
        topology->nodes[each].id += 1000;
}

TEST(a_node_without_usable_memory_is_a_fallback_or_a_refusal_and_loses_no_job)
{
    const char *far = "[group far]\nnode = 1000\nmemory = node\n";
    struct fake_machine machine = {.shape = {.cores = 2}, .edit = renumber_nodes};
    struct rig rig = rig_new(machine, "%s", far);
    paddock_group *group = group_named(rig.pool, "far");
    assert_non_null(strstr(policy_of(group).fallback, "memory: "));
    assert_ok(paddock_submit(group, job_nothing, NULL));
    assert_ok(paddock_group_wait(group));
    assert_int_equal(status_of(group).placement_failures, 0);
    assert_int_equal(pool_refusal(fake_options(rig.fake), "%sstrength = required\n", far).code,
                     -ENODEV);
    rig_free(rig);
}
