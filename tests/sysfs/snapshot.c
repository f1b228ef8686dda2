/* Which snapshots are refused. */
#include "sysfs/snapshot.h"

#include "support/root.h"
#include "support/test.h"

#include <math.h>

static void assert_refused(paddock_topology topology, const char *words)
{
    paddock_error error;
    topology.cpus = root_cpus("0-3");
    assert_int_equal(snapshot_check(&topology, &error), -EINVAL);
    assert_contains(error.message, words);
}

TEST(a_snapshot_that_knows_nothing_is_consistent)
{
    assert_ok(snapshot_check(&(paddock_topology){0}, NULL));
}

TEST(cores_and_packages_must_be_eligible_apart_and_not_empty)
{
    paddock_cpuset sets[] = {root_cpus("0-1"), root_cpus("1-2"), root_cpus("3-4"), root_cpus("")};
    assert_refused((paddock_topology){.cores = sets, .core_count = 2},
                   "core 1 shares CPUs with another core: 1");
    assert_refused((paddock_topology){.cores = sets + 2, .core_count = 1}, "not eligible: 4");
    assert_refused((paddock_topology){.packages = sets + 3, .package_count = 1},
                   "package 0 has no CPUs");
    assert_refused((paddock_topology){.core_count = 1}, "NULL");
}

TEST(nodes_must_differ_in_number_and_in_cpus)
{
    paddock_node nodes[] = {{7, root_cpus("0")}, {7, root_cpus("1")}, {8, root_cpus("1")}};
    assert_refused((paddock_topology){.nodes = nodes, .node_count = 2}, "node 7 is listed twice");
    assert_refused((paddock_topology){.nodes = nodes + 1, .node_count = 2}, "node 8 shares");
}

TEST(a_cache_needs_a_level_a_type_and_eligible_cpus)
{
    paddock_cache cache = {.cpus = root_cpus("0")};
    paddock_topology topology = {.caches = &cache, .cache_count = 1};
    assert_refused(topology, "level 0");
    cache.level = 1;
    cache.type = (enum paddock_cache_type)3;
    assert_refused(topology, "unknown type");
    cache.cpus = root_cpus("9");
    assert_refused(topology, "not eligible: 9");
}

TEST(classes_isolated_cpus_and_the_quota_must_make_sense)
{
    assert_refused((paddock_topology){.performance = root_cpus("4")}, "performance");
    assert_refused((paddock_topology){.efficiency = root_cpus("4")}, "efficiency");
    assert_refused((paddock_topology){.isolated = root_cpus("4")}, "isolated");
    assert_refused((paddock_topology){.performance = root_cpus("0"), .efficiency = root_cpus("0")},
                   "both");
    assert_refused((paddock_topology){.quota = -1}, "quota");
    assert_refused((paddock_topology){.quota = NAN}, "quota");
}
