/* Plans for made-up machines. */
#include "plan/plan.h"

#include "base/cpuset.h"
#include "support/root.h"
#include "support/test.h"

#include <errno.h>
#include <string.h>

enum { MOST_CORES = 128, MOST_PACKAGES = 8 };

/* A snapshot with room for its own arrays, and the last plan that was made on it. */
struct world {
    paddock_topology topology;
    paddock_cpuset cores[MOST_CORES];
    paddock_node nodes[MOST_PACKAGES];
    paddock_cache caches[2 * MOST_CORES + MOST_PACKAGES];
    bool binding;
    enum plan_memory memory;
    struct plan_group plan;
    paddock_error error;
};

static struct world world;

static void add_cache(unsigned level, enum paddock_cache_type type, const paddock_cpuset *cpus)
{
    world.caches[world.topology.cache_count++] =
        (paddock_cache){.level = level, .type = type, .cpus = *cpus};
}

/* Numbered as in support/root.h. Each core has an L1i and an L2; each package has an L3 and is a
 * node, with even numbers only. Everything is listed highest first, as a provider is free to. */
static void make_machine(unsigned packages, unsigned cores, unsigned threads, const char *eligible)
{
    memset(&world, 0, sizeof world);
    world.binding = true;
    paddock_topology *topology = &world.topology;
    *topology = (paddock_topology){.cpus = root_cpus(eligible),
                                   .cores = world.cores,
                                   .nodes = world.nodes,
                                   .caches = world.caches};
    for (unsigned package = packages; package-- > 0;) {
        paddock_cpuset whole = {{0}};
        for (unsigned core = (package + 1) * cores; core-- > package * cores;) {
            paddock_cpuset siblings = {{0}};
            for (unsigned thread = 0; thread < threads; thread++)
                (void)paddock_cpuset_add(&siblings, core + thread * packages * cores);
            cpuset_and(&siblings, &siblings, &topology->cpus);
            if (cpuset_is_empty(&siblings))
                continue;
            world.cores[topology->core_count++] = siblings;
            add_cache(1, PADDOCK_CACHE_INSTRUCTION, &siblings);
            add_cache(2, PADDOCK_CACHE_DATA, &siblings);
            cpuset_or(&whole, &whole, &siblings);
        }
        if (cpuset_is_empty(&whole))
            continue;
        world.nodes[topology->node_count++] = (paddock_node){2 * package, whole};
        add_cache(3, PADDOCK_CACHE_UNIFIED, &whole);
    }
}

static void on_two_sockets(void)
{
    make_machine(2, 4, 2, "0-15");
}

/* Four cores of the two-socket machine, two on each socket, with a quota of 2.5. */
static void in_a_container(void)
{
    make_machine(2, 4, 2, "2-5,10-13");
    world.topology.quota = 2.5;
}

static paddock_settings *settings_of(const char *pool_keys, const char *group_keys)
{
    char text[256];
    (void)snprintf(text, sizeof text, "[pool]\n%s\n[group web]\n%s", pool_keys, group_keys);
    paddock_settings *settings = NULL;
    assert_int_equal(paddock_settings_parse(&settings, text, strlen(text), "x", NULL), 0);
    return settings;
}

static unsigned workers(const char *pool_keys)
{
    paddock_settings *settings = settings_of(pool_keys, "");
    unsigned count = plan_workers(settings, &world.topology);
    paddock_settings_free(settings);
    return count;
}

static int try_plan(const char *pool_keys, const char *group_keys)
{
    paddock_settings *settings = settings_of(pool_keys, group_keys);
    const struct plan_input input = {settings, &world.topology, world.binding, workers(pool_keys),
                                     world.memory};
    int status = plan_group(&input, settings->groups, &world.plan, &world.error);
    paddock_settings_free(settings);
    return status;
}

static const paddock_policy *policy(const char *pool_keys, const char *group_keys)
{
    assert_int_equal(try_plan(pool_keys, group_keys), 0);
    return &world.plan.policy;
}

/* A preferred group gets `cpus`. If it falls back, for a reason that starts with `reason`, a
 * required one is refused for that same reason. */
static void assert_place(const char *keys, const char *cpus, const char *reason)
{
    char required[128];
    (void)snprintf(required, sizeof required, "strength = required\n%s", keys);
    assert_int_equal(try_plan("", required), reason ? -ENODEV : 0);
    assert_string_equal(cpuset_brief(&world.plan.policy.cpus).text, reason ? "" : cpus);
    if (reason) {
        assert_contains(world.error.message, "[group web] ");
        assert_contains(world.error.message, reason);
        assert_contains(world.plan.policy.fallback, reason);
    }

    assert_string_equal(cpuset_brief(&policy("", keys)->cpus).text, cpus);
    assert_int_equal(world.plan.narrowed,
                     !cpuset_equal(&world.plan.policy.cpus, &world.topology.cpus));
    assert_memory_equal(world.plan.policy.fallback, reason ? reason : "",
                        reason ? strlen(reason) : 1);
}

TEST(auto_is_the_eligible_cores_and_cpus_is_the_eligible_cpus)
{
    on_two_sockets();
    assert_int_equal(workers(""), 8);
    assert_int_equal(workers("workers = cpus"), 16);
    make_machine(2, 4, 2, "0-2,8");
    assert_int_equal(workers(""), 3);
    assert_int_equal(workers("workers = cpus"), 4);
}

TEST(auto_is_the_cpus_if_any_core_is_unknown_and_one_if_nothing_is_known)
{
    on_two_sockets();
    world.topology.core_count--;
    assert_int_equal(workers(""), 16);
    make_machine(0, 0, 0, "");
    assert_int_equal(workers(""), 1);
    assert_int_equal(workers("workers = cpus"), 1);
    assert_int_equal(policy("", "")->concurrency, 1);
    assert_int_equal(try_plan("", "strength = required"), -ENODEV);
}

TEST(the_quota_rounded_up_caps_the_size_and_then_spare_is_taken_off)
{
    in_a_container();
    assert_int_equal(workers(""), 3);
    assert_int_equal(workers("workers = cpus"), 3);
    assert_int_equal(workers("spare = 1"), 2);
    assert_int_equal(workers("spare = 3"), 1);
    world.topology.quota = 2;
    assert_int_equal(workers(""), 2);
    world.topology.quota = 0.01;
    assert_int_equal(workers(""), 1);
    world.topology.quota = 1e12;
    assert_int_equal(workers(""), 4);
}

TEST(an_explicit_count_is_honoured_and_none_is_none)
{
    in_a_container();
    assert_int_equal(workers("workers = 50\nspare = 2"), 50);
    assert_int_equal(workers("workers = none"), 0);
}

TEST(an_automatic_size_never_passes_the_most_workers)
{
    make_machine(0, 0, 0, "0-8191");
    assert_int_equal(workers(""), PADDOCK_MAX_WORKERS);
}

TEST(a_group_with_no_settings_has_the_defaults)
{
    on_two_sockets();
    assert_place("", "0-15", NULL);
    const paddock_policy *plain = &world.plan.policy;
    assert_int_equal(plain->weight, 1);
    assert_int_equal(plain->priority, 0);
    assert_int_equal(plain->locality, PADDOCK_LOCALITY_NONE);
    assert_true(plain->shared && plain->paced);
    assert_true(cpuset_equal(&plain->requested, &world.topology.cpus));
    assert_int_equal(world.plan.node, -1);
}

TEST(concurrency_is_reported_as_no_more_than_the_groups_workers)
{
    in_a_container();
    assert_int_equal(policy("", "")->concurrency, 3);
    assert_int_equal(world.plan.cap, 0);
    assert_int_equal(policy("", "concurrency = 50")->concurrency, 3);
    assert_int_equal(world.plan.cap, 50);
    assert_int_equal(policy("", "concurrency = 2")->concurrency, 2);
    assert_int_equal(policy("", "dedicated = 2")->concurrency, 5);
    assert_int_equal(policy("", "dedicated = 2\nshared = no")->concurrency, 2);
    assert_int_equal(policy("workers = none", "")->concurrency, 1);
}

TEST(a_cgroup_implies_that_shared_workers_stay_out)
{
    on_two_sockets();
    assert_true(policy("", "dedicated = 2")->shared);
    assert_false(policy("", "dedicated = 2\ncgroup = /a")->shared);
    assert_int_equal(world.plan.policy.concurrency, 2);
}

TEST(a_group_with_dedicated_workers_is_not_paced_unless_it_says_so)
{
    on_two_sockets();
    assert_false(policy("", "dedicated = 1")->paced);
    assert_true(policy("", "dedicated = 1\npaced = yes")->paced);
    assert_false(policy("", "paced = no")->paced);
}

TEST(pacing_needs_a_quota_and_auto_needs_a_group_to_protect)
{
    in_a_container();
    paddock_settings settings = {0};
    const struct plan_input input = {.settings = &settings, .topology = &world.topology};
    assert_true(plan_pacing(&input, true));
    assert_false(plan_pacing(&input, false));
    settings.pacing = PADDOCK_PACING_OFF;
    assert_false(plan_pacing(&input, true));
    settings.pacing = PADDOCK_PACING_ON;
    assert_true(plan_pacing(&input, false));
    world.topology.quota = 0;
    assert_false(plan_pacing(&input, true));
}

TEST(cpus_cache_and_node_narrow_the_eligible_cpus_together)
{
    in_a_container();
    assert_place("cpus = 3-4", "3-4", NULL);
    assert_place("node = 2", "4-5,12-13", NULL);
    assert_place("cpus = 2-5\nnode = 0", "2-3", NULL);
    assert_place("cpus = 2-5\nnode = 0\ncache = l2:1", "3", NULL);
}

TEST(positions_count_among_the_eligible_cpus)
{
    in_a_container();
    assert_place("cpus = +0-1,4", "2-3,10", NULL);
    assert_string_equal(cpuset_brief(&world.plan.policy.requested).text, "2-3,10");
    assert_place("cpus = +7-9", "13", "cpus: no eligible CPU is at +8-9");
}

TEST(caches_count_by_lowest_cpu_among_those_with_eligible_cpus)
{
    in_a_container();
    assert_place("cache = l2:0", "2,10", NULL);
    assert_place("cache = l3:1", "4-5,12-13", NULL);
    assert_int_equal(world.plan.policy.cache_level, 3);
    assert_int_equal(world.plan.policy.cache_index, 1);
    make_machine(2, 4, 2, "4-7");
    assert_place("cache = l3:0", "4-7", NULL);
    assert_place("cache = l3:1", "4-7", "cache: there is no l3:1");
    assert_int_equal(world.plan.policy.cache_level, 0);
}

TEST(an_instruction_cache_is_no_domain)
{
    on_two_sockets();
    assert_place("cache = l1:0", "0-15", "cache: there is no l1:0");
}

TEST(preferred_keeps_what_is_eligible_and_required_names_what_is_not)
{
    in_a_container();
    assert_place("cpus = 0-3", "2-3", "cpus: 0-1 are not eligible");
    assert_string_equal(cpuset_brief(&world.plan.policy.requested).text, "0-3");
    assert_place("cpus = 2-3\nnode = 1", "2-3", "node: 1 has no eligible CPUs");
    assert_place("cpus = 0\nnode = 2", "4-5,12-13", "cpus: 0 is not eligible");
}

TEST(preferred_takes_all_eligible_cpus_if_nothing_is_left)
{
    in_a_container();
    assert_place("cpus = 0-1", "2-5,10-13", "cpus: 0-1 are not eligible");
    assert_place("cache = l3:0\nnode = 2", "2-5,10-13", "cache and node: no eligible CPU fits");
    assert_int_equal(world.plan.policy.cache_level, 0);
}

TEST(without_binding_preferred_runs_anywhere_and_required_is_refused)
{
    on_two_sockets();
    world.binding = false;
    assert_place("", "0-15", NULL);
    assert_place("cpus = 0-1", "0-15", "cpus: threads cannot be bound");
    assert_place("locality = reuse", "0-15", "locality: reuse needs threads to be bound");
    assert_int_equal(world.plan.policy.locality, PADDOCK_LOCALITY_NONE);
}

TEST(locality_needs_the_core_of_each_of_the_groups_cpus)
{
    on_two_sockets();
    world.topology.core_count--;
    assert_place("locality = spread", "0-15",
                 "locality: spread needs each CPU's core, which is unknown for 0,8");
    assert_int_equal(world.plan.policy.locality, PADDOCK_LOCALITY_NONE);
    assert_place("locality = spread\nnode = 2", "4-7,12-15", NULL);
    assert_int_equal(world.plan.policy.locality, PADDOCK_LOCALITY_SPREAD);
}

TEST(automatic_locality_is_reuse_at_concurrency_one_and_else_spread)
{
    on_two_sockets();
    assert_int_equal(policy("locality = auto", "")->locality, PADDOCK_LOCALITY_SPREAD);
    assert_int_equal(policy("locality = auto", "concurrency = 1")->locality,
                     PADDOCK_LOCALITY_REUSE);
    assert_int_equal(policy("workers = 1", "locality = auto")->locality, PADDOCK_LOCALITY_REUSE);
    assert_int_equal(policy("locality = auto", "locality = none")->locality, PADDOCK_LOCALITY_NONE);
}

TEST(the_default_locality_on_isolated_cpus_is_spread)
{
    on_two_sockets();
    world.topology.isolated = root_cpus("4-7");
    assert_int_equal(policy("", "cpus = 4-7")->locality, PADDOCK_LOCALITY_SPREAD);
    assert_int_equal(policy("", "cpus = 0-4")->locality, PADDOCK_LOCALITY_SPREAD);
    assert_int_equal(policy("", "cpus = 0-3")->locality, PADDOCK_LOCALITY_NONE);
    assert_int_equal(policy("", "")->locality, PADDOCK_LOCALITY_NONE);
    assert_int_equal(policy("locality = none", "cpus = 4-7")->locality, PADDOCK_LOCALITY_NONE);

    make_machine(2, 4, 2, "3-7");
    world.topology.isolated = root_cpus("4-7");
    assert_int_equal(policy("", "")->locality, PADDOCK_LOCALITY_SPREAD);
    world.binding = false;
    assert_int_equal(policy("", "strength = required")->locality, PADDOCK_LOCALITY_NONE);
}

TEST(cost_is_a_hint_that_narrows_nothing)
{
    on_two_sockets();
    assert_place("cost = heavy", "0-15", NULL);
    world.topology.performance = root_cpus("0-3,8-11");
    world.topology.efficiency = root_cpus("4-7,12-15");
    assert_place("cost = heavy", "0-15", NULL);
    assert_place("cost = light", "0-15", NULL);
}

TEST(memory_policy_is_set_only_for_a_node_that_is_there)
{
    on_two_sockets();
    assert_place("node = 2", "4-7,12-15", NULL);
    assert_int_equal(world.plan.node, -1);
    assert_place("node = 2\nmemory = node", "4-7,12-15", NULL);
    assert_int_equal(world.plan.node, 2);
    assert_place("node = 1\nmemory = node", "0-15", "node: 1 has no");
    assert_int_equal(world.plan.node, -1);
}

TEST(where_memory_policies_are_forbidden_only_a_group_that_asks_for_one_falls_short)
{
    on_two_sockets();
    world.memory = PLAN_MEMORY_FORBIDDEN;
    assert_place("node = 2", "4-7,12-15", NULL);
    assert_place("node = 2\nmemory = node", "4-7,12-15", "memory: ");
    assert_int_equal(world.plan.node, -1);
}

TEST(a_machine_of_256_cpus_is_planned_like_any_other)
{
    make_machine(8, 16, 2, "0-255");
    assert_int_equal(workers(""), 128);
    assert_place("cache = l3:7", "112-127,240-255", NULL);
    assert_place("cache = l2:127\nnode = 14\ncpus = +128-255\nlocality = auto", "255", NULL);
    assert_place("cpus = 250-2000", "250-255", "cpus: 256-2000 are not eligible");
}

static unsigned needs(const char *pool_keys, const char *group_keys)
{
    paddock_settings *settings = settings_of(pool_keys, group_keys);
    unsigned bits = plan_pool_needs(settings) | plan_group_needs(settings, settings->groups);
    paddock_settings_free(settings);
    return bits;
}

TEST(only_what_the_settings_need_is_read)
{
    assert_int_equal(needs("", ""), PADDOCK_NEED_CORES);
    assert_int_equal(needs("workers = cpus", "cpus = +0\nstrength = required"), 0);
    assert_int_equal(needs("workers = 2", "locality = none"), 0);
    assert_int_equal(needs("workers = 2\nlocality = auto", ""), PADDOCK_NEED_CORES);
    assert_int_equal(needs("workers = 2", "locality = reuse"), PADDOCK_NEED_CORES);
    assert_int_equal(needs("workers = 2", "cache = l3:0"), PADDOCK_NEED_CACHES);
    assert_int_equal(needs("workers = 2", "node = 0"), PADDOCK_NEED_NODES);
    assert_int_equal(needs("workers = 2", "cost = light"), PADDOCK_NEED_CLASSES);
}
