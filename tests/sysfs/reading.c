/* Reading a machine's shape from sysfs, with the oddities of real ones. */
#include "support/root.h"
#include "support/test.h"
#include "sysfs/snapshot.h"
#include "sysfs/sysfs.h"

#include <string.h>

#define TOPOLOGY ROOT_CPU "/cpu%d/topology/"
#define CACHE ROOT_CPU "/cpu%d/cache/index%d/"

/* Whatever the files say, the snapshot must be one that a pool would accept. */
static paddock_topology read_parts(const char *root, const char *eligible, unsigned needs)
{
    paddock_topology topology = {.cpus = root_cpus(eligible)};
    assert_ok(sysfs_read(root, needs, &topology));
    assert_ok(snapshot_check(&topology, NULL));
    return topology;
}

static void finish(char *root, paddock_topology *topology)
{
    paddock_topology_clear(topology);
    root_free(root);
}

/* `lists` are kernel lists with spaces between them. */
static void assert_sets(const paddock_cpuset *sets, size_t count, const char *lists)
{
    char text[256] = "";
    for (size_t i = 0, used = 0; i < count && used < sizeof text; i++)
        used += (size_t)snprintf(text + used, sizeof text - used, "%s%s", i ? " " : "",
                                 cpuset_brief(&sets[i]).text);
    assert_string_equal(text, lists);
}

TEST(every_part_is_narrowed_to_the_eligible_cpus)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){.packages = 2, .cores = 2, .threads = 2});
    root_write(root, "3-7", ROOT_CPU "/isolated");
    paddock_topology topology = read_parts(root, "1-2,5", PADDOCK_NEED_ALL);
    assert_sets(topology.cores, topology.core_count, "1,5 2");
    assert_sets(topology.packages, topology.package_count, "1,5 2");
    assert_cpu_list(&topology.isolated, "5");
    assert_int_equal(topology.node_count, 2);
    assert_cpu_list(&topology.nodes[1].cpus, "2");
    assert_memory_equal(topology.distances, ((unsigned[]){10, 21, 21, 10}), 4 * sizeof(unsigned));
    assert_int_equal(topology.cache_count, 8);
    const paddock_cache *last = &topology.caches[7];
    assert_true(last->level == 3 && last->size == 32 << 20 && last->line == 64);
    assert_cpu_list(&last->cpus, "2");
    assert_null(topology.capacities);
    finish(root, &topology);
}

TEST(only_what_is_needed_is_read_but_isolated_cpus_need_their_cores)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){.efficiency_cores = 1});
    paddock_topology topology = read_parts(root, "0-1", 0);
    assert_int_equal(topology.core_count + topology.package_count, 0);
    assert_int_equal(topology.node_count + topology.cache_count, 0);
    assert_null(topology.capacities);
    root_write(root, "1", ROOT_CPU "/isolated");
    topology = read_parts(root, "0-1", 0);
    assert_int_equal(topology.core_count, 2);
    finish(root, &topology);
}

TEST(without_the_online_file_every_cpu_counts_unless_it_says_it_is_off)
{
    char *root = root_new();
    paddock_cpuset online;
    assert_ok(sysfs_read_online(root, &online));
    assert_cpu_list(&online, "");
    root_write(root, "", ROOT_CPU "/cpu0/uevent");
    root_write(root, "0", ROOT_CPU "/cpu1/online");
    root_write(root, "1", ROOT_CPU "/cpu2000/online");
    assert_ok(sysfs_read_online(root, &online));
    assert_cpu_list(&online, "0,2000");
    root_write(root, "1", ROOT_CPU "/online");
    assert_ok(sysfs_read_online(root, &online));
    assert_cpu_list(&online, "1");
    root_free(root);
}

TEST(siblings_are_found_under_old_and_new_names_as_masks_or_lists)
{
    char *root = root_new();
    root_write(root, "03", TOPOLOGY "core_cpus", 0);
    root_write(root, "0c", TOPOLOGY "thread_siblings", 2);
    root_write(root, "4-5", TOPOLOGY "core_cpus_list", 4);
    root_write(root, "6-9", TOPOLOGY "thread_siblings_list", 6);
    root_write(root, "0f", TOPOLOGY "core_siblings", 0);
    root_write(root, "4-7", TOPOLOGY "package_cpus_list", 4);
    paddock_topology topology = read_parts(root, "0-7", PADDOCK_NEED_ALL);
    assert_sets(topology.cores, topology.core_count, "0-1 2-3 4-5 6-7");
    assert_sets(topology.packages, topology.package_count, "0-3 4-7");
    finish(root, &topology);
}

TEST(contradictory_siblings_still_give_a_partition_and_an_unknown_core_is_none)
{
    char *root = root_new();
    root_write(root, "1-2", TOPOLOGY "core_cpus_list", 1);
    root_write(root, "0,2-3", TOPOLOGY "core_cpus_list", 3);
    root_write(root, "5", TOPOLOGY "core_cpus_list", 4);
    root_write(root, "nonsense", TOPOLOGY "core_cpus_list", 5);
    paddock_topology topology = read_parts(root, "0-5", PADDOCK_NEED_CORES);
    assert_sets(topology.cores, topology.core_count, "0,3 1-2");
    paddock_cpuset coreless = snapshot_coreless(&topology);
    assert_cpu_list(&coreless, "4-5");
    finish(root, &topology);
}

static void add_cache(const char *root, int cpu, int index, const char *level, const char *mask)
{
    root_write(root, level, CACHE "level", cpu, index);
    root_write(root, mask, CACHE "shared_cpu_map", cpu, index);
}

TEST(a_cache_takes_its_mask_over_its_list_and_an_empty_mask_means_the_core)
{
    char *root = root_new();
    root_write(root, "0-1", TOPOLOGY "thread_siblings_list", 0);
    add_cache(root, 0, 0, "1", "00000000");
    root_write(root, "Instruction", CACHE "type", 0, 0);
    root_write(root, "0K", CACHE "size", 0, 0);
    add_cache(root, 0, 1, "2", "f");
    root_write(root, "0", CACHE "shared_cpu_list", 0, 1);
    root_write(root, "2M", CACHE "size", 0, 1);
    paddock_topology topology = read_parts(root, "0-3", PADDOCK_NEED_CACHES);
    assert_int_equal(topology.cache_count, 2);
    assert_cpu_list(&topology.caches[0].cpus, "0-1");
    assert_int_equal(topology.caches[0].type, PADDOCK_CACHE_INSTRUCTION);
    assert_int_equal(topology.caches[0].size + topology.caches[0].line, 0);
    assert_cpu_list(&topology.caches[1].cpus, "0-3");
    assert_int_equal(topology.caches[1].size, 2 << 20);
    finish(root, &topology);
}

TEST(a_cache_index_may_be_missing_or_mean_another_level_on_another_cpu)
{
    char *root = root_new();
    add_cache(root, 0, 2, "3", "3");
    add_cache(root, 1, 2, "2", "2");
    add_cache(root, 1, 3, "3", "3");
    add_cache(root, 1, 4, "0", "3");
    paddock_topology topology = read_parts(root, "0-1", PADDOCK_NEED_CACHES);
    assert_int_equal(topology.cache_count, 2);
    assert_cpu_list(&topology.caches[0].cpus, "1");
    assert_cpu_list(&topology.caches[1].cpus, "0-1");
    finish(root, &topology);
}

TEST(without_node_directories_there_is_one_node)
{
    char *root = root_new();
    paddock_topology topology = read_parts(root, "2-3", PADDOCK_NEED_NODES);
    assert_int_equal(topology.node_count, 1);
    assert_int_equal(topology.nodes[0].id, 0);
    assert_cpu_list(&topology.nodes[0].cpus, "2-3");
    finish(root, &topology);
}

TEST(nodes_keep_sparse_numbers_and_those_without_cpus_of_their_own_are_left_out)
{
    char *root = root_new();
    root_write(root, "6", ROOT_NODE "/node1/cpumap");
    root_write(root, "", ROOT_NODE "/node2/cpulist");
    root_write(root, "1-2", ROOT_NODE "/node3/cpulist");
    root_write(root, "2-3", ROOT_NODE "/node33/cpulist");
    root_write(root, "10 12 13 14", ROOT_NODE "/node1/distance");
    root_write(root, "41 42 43 10", ROOT_NODE "/node33/distance");
    paddock_topology topology = read_parts(root, "0-3", PADDOCK_NEED_NODES);
    assert_int_equal(topology.node_count, 2);
    assert_int_equal(topology.nodes[1].id, 33);
    assert_cpu_list(&topology.nodes[1].cpus, "3");
    assert_memory_equal(topology.distances, ((unsigned[]){10, 14, 41, 10}), 4 * sizeof(unsigned));
    paddock_topology_clear(&topology);

    root_write(root, "41 10", ROOT_NODE "/node33/distance");
    topology = read_parts(root, "0-3", PADDOCK_NEED_NODES);
    assert_null(topology.distances);
    finish(root, &topology);
}

/* Gives CPUs 0, 1 and so on the values that spaces divide. */
static void add_measure(const char *root, const char *name, const char *values)
{
    for (int cpu = 0; *values; cpu++) {
        char value[16];
        size_t length = strcspn(values, " ");
        (void)snprintf(value, sizeof value, "%.*s", (int)length, values);
        root_write(root, value, ROOT_CPU "/cpu%d/%s", cpu, name);
        values += length + (values[length] == ' ');
    }
}

static void assert_classes(const char *root, const char *eligible, const char *performance,
                           const char *efficiency)
{
    paddock_topology topology = read_parts(root, eligible, PADDOCK_NEED_CLASSES);
    assert_cpu_list(&topology.performance, performance);
    assert_cpu_list(&topology.efficiency, efficiency);
    paddock_topology_clear(&topology);
}

TEST(classes_come_from_the_first_measure_that_all_report_and_that_splits_them)
{
    char *root = root_new();
    add_measure(root, "cpufreq/cpuinfo_max_freq", "5000 3000 3000");
    assert_classes(root, "0-2", "", "");
    add_measure(root, "cpufreq/base_frequency", "1000 900 899");
    assert_classes(root, "0-2", "0-1", "2");
    add_measure(root, "acpi_cppc/nominal_perf", "10 30");
    add_measure(root, "cpu_capacity", "1024 1024 1000");
    assert_classes(root, "0-2", "0-1", "2");
    add_measure(root, "acpi_cppc/nominal_perf", "15 30 30");
    assert_classes(root, "0-2", "1-2", "0");

    paddock_topology topology = read_parts(root, "0-2", PADDOCK_NEED_CLASSES);
    assert_memory_equal(topology.capacities, ((unsigned[]){512, 1024, 1024}), 3 * sizeof(unsigned));
    finish(root, &topology);
}

TEST(the_two_kinds_of_monitoring_unit_win_over_any_measure)
{
    char *root = root_new();
    add_measure(root, "cpu_capacity", "100 1024");
    root_write(root, "0", "sys/devices/cpu_core/cpus");
    assert_classes(root, "0-1", "1", "0");
    root_write(root, "1", "sys/devices/cpu_atom/cpus");
    assert_classes(root, "0-1", "0", "1");
    root_write(root, "", "sys/devices/cpu_atom/cpus");
    assert_classes(root, "0-1", "", "");
    root_free(root);
}

TEST(a_container_on_the_slow_cores_knows_that_they_are_slow)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){.efficiency_cores = 2});
    assert_classes(root, "1-2", "", "1-2");
    root_free(root);
}
