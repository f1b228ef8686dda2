/* Reads each CPU's capacity, and sorts the CPUs into performance and efficiency.
 *
 * The classes belong to the machine, not to the container: they are drawn over all online CPUs,
 * and only then narrowed. */
#include "sysfs/sysfs.h"

#include "base/cpuset.h"
#include "base/file.h"

#include <errno.h>
#include <stdlib.h>

enum { FULL_CAPACITY = 1024, PERFORMANCE_PERCENT = 90 };

/* Best first. cpuinfo_max_freq is no measure: it differs by a fifth between identical cores. */
static const char *const measures[] = {"cpu_capacity", "acpi_cppc/nominal_perf",
                                       "cpufreq/base_frequency"};

struct readings {
    uint64_t *values; /* by CPU number */
    uint64_t lowest, highest;
};

/* Fails unless every CPU reports the measure. */
static int read_measure(const char *root, const char *measure, const paddock_cpuset *cpus,
                        struct readings *readings)
{
    readings->lowest = UINT64_MAX;
    readings->highest = 1;
    CPUSET_FOR_EACH(cpu, cpus) {
        uint64_t value = 0;
        int result = file_read_number(&value, root, SYSFS_CPU "/cpu%d/%s", cpu, measure);
        if (result < 0)
            return result;
        if (value == 0 || value > UINT32_MAX)
            return -ERANGE;
        readings->values[cpu] = value;
        readings->lowest = value < readings->lowest ? value : readings->lowest;
        readings->highest = value > readings->highest ? value : readings->highest;
    }
    return 0;
}

static bool is_performance(const struct readings *readings, uint64_t value)
{
    return value * 100 >= readings->highest * PERFORMANCE_PERCENT;
}

static int keep_capacities(const struct readings *readings, paddock_topology *topology)
{
    if (!topology->capacities)
        topology->capacities = calloc(paddock_cpuset_count(&topology->cpus), sizeof(unsigned));
    if (!topology->capacities)
        return -ENOMEM;
    unsigned *capacity = topology->capacities;
    CPUSET_FOR_EACH(cpu, &topology->cpus)
        *capacity++ = (unsigned)(readings->values[cpu] * FULL_CAPACITY / readings->highest);
    return 0;
}

static void keep_classes(const struct readings *readings, paddock_topology *topology)
{
    CPUSET_FOR_EACH(cpu, &topology->cpus) {
        bool fast = is_performance(readings, readings->values[cpu]);
        (void)paddock_cpuset_add(fast ? &topology->performance : &topology->efficiency,
                                 (unsigned)cpu);
    }
}

/* Capacities come from the first measure that splits the CPUs, or else the first that all have. */
static int read_measures(const char *root, const paddock_cpuset *cpus, paddock_topology *topology)
{
    struct readings readings = {.values = malloc(PADDOCK_MAX_CPUS * sizeof(uint64_t))};
    int result = readings.values ? 0 : -ENOMEM;
    bool splits = false;
    for (size_t i = 0; i < sizeof measures / sizeof *measures && result == 0 && !splits; i++) {
        result = read_measure(root, measures[i], cpus, &readings);
        splits = result == 0 && !is_performance(&readings, readings.lowest);
        if (result == 0 && (splits || !topology->capacities))
            result = keep_capacities(&readings, topology);
        result = file_only_shortage(result);
    }
    if (splits)
        keep_classes(&readings, topology);
    free(readings.values);
    return result;
}

/* Intel's hybrid parts have a performance-monitoring unit for each kind of core, which is better
 * evidence than any measure. */
static int read_units(const char *root, const paddock_cpuset *cpus, paddock_topology *topology)
{
    paddock_cpuset fast;
    paddock_cpuset slow;
    int result = file_read_list(&fast, root, "/sys/devices/cpu_core/cpus");
    if (result == 0)
        result = file_read_list(&slow, root, "/sys/devices/cpu_atom/cpus");
    if (result < 0)
        return file_only_shortage(result);

    cpuset_minus(&slow, &slow, &fast);
    if (!cpuset_overlaps(&fast, cpus) || !cpuset_overlaps(&slow, cpus))
        fast = slow = (paddock_cpuset){0};
    cpuset_and(&topology->performance, &fast, &topology->cpus);
    cpuset_and(&topology->efficiency, &slow, &topology->cpus);
    return 0;
}

int sysfs_read_classes(const char *root, paddock_topology *topology)
{
    if (cpuset_is_empty(&topology->cpus))
        return 0;
    paddock_cpuset cpus;
    int result = sysfs_read_online(root, &cpus);
    cpuset_or(&cpus, &cpus, &topology->cpus);
    if (result == 0)
        result = read_measures(root, &cpus, topology);
    return result < 0 ? result : read_units(root, &cpus, topology);
}
