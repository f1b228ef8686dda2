/* Builds and checks topology snapshots, whoever provides them. */
#include "sysfs/snapshot.h"

#include "base/cpuset.h"
#include "base/error.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

void *snapshot_grow(void *items, size_t count, size_t item_size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    bool full = (count & (count - 1)) == 0;
    return full ? reallocarray(items, count ? 2 * count : 1, item_size) : items;
}

void paddock_topology_clear(paddock_topology *topology)
{
    if (!topology)
        return;
    free(topology->cores);
    free(topology->packages);
    free(topology->nodes);
    free(topology->caches);
    free(topology->capacities);
    free(topology->distances);
    *topology = (paddock_topology){0};
}

paddock_cpuset snapshot_coreless(const paddock_topology *topology)
{
    paddock_cpuset rest = topology->cpus;
    for (size_t i = 0; i < topology->core_count; i++)
        cpuset_minus(&rest, &rest, &topology->cores[i]);
    return rest;
}

static int check_eligible(const paddock_topology *topology, const paddock_cpuset *set,
                          paddock_error *error)
{
    if (cpuset_within(set, &topology->cpus))
        return 0;
    paddock_cpuset outside;
    cpuset_minus(&outside, set, &topology->cpus);
    return error_set(error, -EINVAL, "has CPUs that are not eligible: %s",
                     cpuset_brief(&outside).text);
}

/* Checks one core, package, node or cache. `taken` gathers the CPUs of those that it must not
 * overlap. */
static int check_part(const paddock_topology *topology, const char *kind, size_t number,
                      const paddock_cpuset *set, paddock_cpuset *taken, paddock_error *error)
{
    if (cpuset_is_empty(set))
        return error_set(error, -EINVAL, "%s %zu has no CPUs", kind, number);
    if (check_eligible(topology, set, error) < 0)
        return error_prefix(error, -EINVAL, "%s %zu ", kind, number);
    if (cpuset_overlaps(set, taken)) {
        cpuset_and(taken, taken, set);
        return error_set(error, -EINVAL, "%s %zu shares CPUs with another %s: %s", kind, number,
                         kind, cpuset_brief(taken).text);
    }
    cpuset_or(taken, taken, set);
    return 0;
}

static int check_partition(const paddock_topology *topology, const char *kind,
                           const paddock_cpuset *sets, size_t count, paddock_error *error)
{
    paddock_cpuset taken = {0};
    for (size_t i = 0; i < count; i++)
        if (check_part(topology, kind, i, &sets[i], &taken, error) < 0)
            return -EINVAL;
    return 0;
}

static int check_nodes(const paddock_topology *topology, paddock_error *error)
{
    paddock_cpuset taken = {0};
    for (size_t i = 0; i < topology->node_count; i++) {
        const paddock_node *node = &topology->nodes[i];
        if (check_part(topology, "node", node->id, &node->cpus, &taken, error) < 0)
            return -EINVAL;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (topology->nodes[earlier].id == node->id)
                return error_set(error, -EINVAL, "node %u is listed twice", node->id);
    }
    return 0;
}

static int check_caches(const paddock_topology *topology, paddock_error *error)
{
    for (size_t i = 0; i < topology->cache_count; i++) {
        const paddock_cache *cache = &topology->caches[i];
        paddock_cpuset none = {0}; /* caches may overlap in any way */
        if (check_part(topology, "cache", i, &cache->cpus, &none, error) < 0)
            return -EINVAL;
        if (cache->level == 0)
            return error_set(error, -EINVAL, "cache %zu has level 0; levels start at 1", i);
        if ((unsigned)cache->type > PADDOCK_CACHE_INSTRUCTION)
            return error_set(error, -EINVAL, "cache %zu has an unknown type", i);
    }
    return 0;
}

static int check_whole(const paddock_topology *topology, paddock_error *error)
{
    if ((topology->core_count && !topology->cores) || (topology->node_count && !topology->nodes) ||
        (topology->package_count && !topology->packages) ||
        (topology->cache_count && !topology->caches))
        return error_set(error, -EINVAL, "an array is NULL although its count is not 0");
    if (!isfinite(topology->quota) || topology->quota < 0)
        return error_set(error, -EINVAL, "the quota is %g; expected 0 or more", topology->quota);
    if (check_eligible(topology, &topology->performance, error) < 0)
        return error_prefix(error, -EINVAL, "the performance class ");
    if (check_eligible(topology, &topology->efficiency, error) < 0)
        return error_prefix(error, -EINVAL, "the efficiency class ");
    if (check_eligible(topology, &topology->isolated, error) < 0)
        return error_prefix(error, -EINVAL, "the isolated set ");
    if (cpuset_overlaps(&topology->performance, &topology->efficiency))
        return error_set(error, -EINVAL, "a CPU is in both the performance and efficiency class");
    return 0;
}

int snapshot_check(const paddock_topology *topology, paddock_error *error)
{
    if (check_whole(topology, error) < 0 ||
        check_partition(topology, "core", topology->cores, topology->core_count, error) < 0 ||
        check_partition(topology, "package", topology->packages, topology->package_count, error) <
            0 ||
        check_nodes(topology, error) < 0 || check_caches(topology, error) < 0)
        return error_prefix(error, -EINVAL, "inconsistent topology: ");
    return 0;
}
