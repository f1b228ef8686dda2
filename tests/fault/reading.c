/* Faults while reading settings and machines: the answer is whole, or it is an error. */
#include "fault/fault.h"
#include "support/all.h"

#include <string.h>

static const char text[] = "[pool]\nworkers = 3\n[group a]\ncpus = 0-3,8\n"
                           "[group b]\ndedicated = 1\ncgroup = /somewhere\n";

static void check_settings(paddock_settings *settings, FILE *out)
{
    paddock_error error = {0};
    paddock_cpuset cpus;
    char list[16];
    expect(paddock_settings_validate(settings, &error) == 0);
    expect(paddock_cpuset_parse(&cpus, "0-3", &error) == 0 && paddock_cpuset_add(&cpus, 8) == 0);
    const paddock_group_settings *group = paddock_settings_group(settings, "a");
    expect(memcmp(&group->cpus, &cpus, sizeof cpus) == 0);
    expect(paddock_cpuset_count(&cpus) == 5 && paddock_cpuset_has(&cpus, 8));
    expect(paddock_cpuset_format(&cpus, list, sizeof list) == strlen("0-3,8"));
    expect(settings->workers == 3 && settings->group_count == 2);
    expect(worked(paddock_settings_write(settings, out), NULL) == !ferror(out));
}

static void read_settings(void *path)
{
    paddock_settings *settings = NULL;
    paddock_error error = {0};
    size_t written;
    FILE *out = fault_stream(&written);
    fault_arm();
    int code = path ? paddock_settings_load(&settings, path, &error)
                    : paddock_settings_parse(&settings, text, strlen(text), "text", &error);
    if (worked(code, &error))
        check_settings(settings, out);
    expect(!code == !!settings);
    paddock_settings_free(settings);
    fault_disarm();
    fclose(out);
}

TEST(settings_load_whole_or_not_at_all)
{
    fault_sweep_file(read_settings, text);
    fault_sweep(read_settings, NULL);
}

struct reading {
    const char *root;
    paddock_topology topology;
    paddock_capabilities capabilities;
};

static void read_machine(void *arg)
{
    const struct reading *usual = arg;
    const paddock_topology *whole = &usual->topology;
    paddock_topology topology;
    paddock_capabilities capabilities;
    paddock_error error = {0};
    fault_arm();
    int code = paddock_topology_read(&topology, &capabilities, usual->root, &error);
    fault_disarm();
    if (!worked(code, &error))
        return;
    expect(memcmp(&topology.cpus, &whole->cpus, sizeof whole->cpus) == 0);
    expect(memcmp(&topology.efficiency, &whole->efficiency, sizeof whole->efficiency) == 0);
    expect(topology.core_count == whole->core_count);
    expect(topology.package_count == whole->package_count);
    expect(topology.node_count == whole->node_count);
    expect(topology.cache_count == whole->cache_count);
    expect(topology.quota == whole->quota);
    expect(strcmp(capabilities.notes, usual->capabilities.notes) == 0);
    paddock_topology_clear(&topology);
}

static void sweep_machine(const char *root)
{
    struct reading usual = {.root = root};
    assert_ok(paddock_topology_read(&usual.topology, &usual.capabilities, root, NULL));
    fault_sweep(read_machine, &usual);
    paddock_topology_clear(&usual.topology);
}

TEST(a_shortage_never_passes_for_a_smaller_machine)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){.threads = 2, .efficiency_cores = 1});
    root_set_container(root, "1-2", "150000 100000");
    sweep_machine(root);
    root_free(root);
}

/* On one CPU, because the calls, and the time for each run, grow with their number. */
TEST(this_machine_is_read_whole_or_not_at_all)
{
    paddock_cpuset all = real_mask();
    paddock_cpuset one = {0};
    paddock_cpuset_add(&one, (unsigned)cpuset_next(&all, 0));
    assert_ok(set_real_mask(&one));
    sweep_machine(NULL);
    assert_ok(set_real_mask(&all));
}
