/* Reads which CPUs there are, and how they form cores and packages. */
#include "sysfs/sysfs.h"

#include "base/cpuset.h"
#include "base/file.h"
#include "sysfs/snapshot.h"

#include <errno.h>
#include <stdlib.h>

/* The new name of a sibling file, and the old. Ids are no use: they may be -1, and they repeat. */
enum { SIBLING_NAMES = 2 };
static const char *const core_names[SIBLING_NAMES] = {"core_cpus", "thread_siblings"};
static const char *const package_names[SIBLING_NAMES] = {"package_cpus", "core_siblings"};

static int list_online(const char *root, paddock_cpuset *online)
{
    paddock_cpuset present = {0};
    int result = file_list_numbered(&present, "cpu", root, SYSFS_CPU);
    CPUSET_FOR_EACH(cpu, &present) {
        uint64_t state = 1; /* a CPU that cannot be unplugged has no such file */
        result = file_read_number(&state, root, SYSFS_CPU "/cpu%d/online", cpu);
        if (file_is_shortage(result))
            break;
        if (state != 0)
            (void)paddock_cpuset_add(online, (unsigned)cpu);
    }
    return result;
}

int sysfs_read_online(const char *root, paddock_cpuset *online)
{
    *online = (paddock_cpuset){0};
    int result = file_read_list(online, root, SYSFS_CPU "/online");
    if (!file_is_shortage(result) && cpuset_is_empty(online))
        result = list_online(root, online);
    return file_only_shortage(result);
}

/* Masks come first: every kernel has them, and some have got the lists wrong. */
static int read_siblings(const char *root, int cpu, const char *const names[SIBLING_NAMES],
                         paddock_cpuset *set)
{
    for (int i = 0; i < 2 * SIBLING_NAMES; i++) {
        const char *name = names[i % SIBLING_NAMES];
        int result =
            i < SIBLING_NAMES
                ? file_read_mask(set, root, SYSFS_CPU "/cpu%d/topology/%s", cpu, name)
                : file_read_list(set, root, SYSFS_CPU "/cpu%d/topology/%s_list", cpu, name);
        if (file_is_shortage(result) || (result == 0 && paddock_cpuset_has(set, (unsigned)cpu)))
            return result;
    }
    return -ENOENT;
}

int sysfs_read_core(const char *root, int cpu, paddock_cpuset *core)
{
    return read_siblings(root, cpu, core_names, core);
}

static int by_lowest_cpu(const void *a, const void *b)
{
    return cpuset_next(a, 0) - cpuset_next(b, 0);
}

/* Asks one CPU of each set. Where sets contradict each other, the first to claim a CPU keeps it. */
static int read_partition(const char *root, const char *const names[SIBLING_NAMES],
                          const paddock_cpuset *eligible, paddock_cpuset **sets, size_t *count)
{
    paddock_cpuset unclaimed = *eligible;
    CPUSET_FOR_EACH(cpu, &unclaimed) {
        paddock_cpuset set;
        int result = read_siblings(root, cpu, names, &set);
        if (result == -ENOENT)
            continue;
        if (result < 0)
            return result;
        paddock_cpuset *grown = snapshot_grow(*sets, *count, sizeof set);
        if (!grown)
            return -ENOMEM;
        *sets = grown;
        cpuset_and(&grown[(*count)++], &set, &unclaimed);
        cpuset_minus(&unclaimed, &unclaimed, &set);
    }
    if (*count > 1)
        qsort(*sets, *count, sizeof **sets, by_lowest_cpu);
    return 0;
}

int sysfs_read(const char *root, unsigned needs, paddock_topology *topology)
{
    int result =
        file_only_shortage(file_read_list(&topology->isolated, root, SYSFS_CPU "/isolated"));
    cpuset_and(&topology->isolated, &topology->isolated, &topology->cpus);
    /* Work is spread over isolated CPUs by default, which no setting could have foreseen. */
    if (!cpuset_is_empty(&topology->isolated))
        needs |= PADDOCK_NEED_CORES;

    if (result == 0 && (needs & PADDOCK_NEED_CORES))
        result = read_partition(root, core_names, &topology->cpus, &topology->cores,
                                &topology->core_count);
    if (result == 0 && (needs & PADDOCK_NEED_PACKAGES))
        result = read_partition(root, package_names, &topology->cpus, &topology->packages,
                                &topology->package_count);
    if (result == 0 && (needs & PADDOCK_NEED_NODES))
        result = sysfs_read_nodes(root, topology);
    if (result == 0 && (needs & PADDOCK_NEED_CACHES))
        result = sysfs_read_caches(root, topology);
    if (result == 0 && (needs & PADDOCK_NEED_CLASSES))
        result = sysfs_read_classes(root, topology);
    return result;
}
