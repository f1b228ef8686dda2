/* Reads the NUMA nodes that have eligible CPUs, and the distances between them. */
#include "sysfs/sysfs.h"

#include "base/cpuset.h"
#include "base/file.h"
#include "sysfs/memory.h"
#include "sysfs/snapshot.h"

#include <errno.h>
#include <limits.h>
#include <numa.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_ROW = MEMORY_MAX_NODES * sizeof "255" };

static int add_node(paddock_topology *topology, int id, const paddock_cpuset *cpus)
{
    if (cpuset_is_empty(cpus))
        return 0;
    paddock_node *grown = snapshot_grow(topology->nodes, topology->node_count, sizeof *grown);
    if (!grown)
        return -ENOMEM;
    topology->nodes = grown;
    grown[topology->node_count++] = (paddock_node){.id = (unsigned)id, .cpus = *cpus};
    return 0;
}

/* Some firmware gives every CPU to every node. The first node to claim a CPU keeps it. */
static int read_members(const char *root, const paddock_cpuset *ids, paddock_topology *topology)
{
    paddock_cpuset unclaimed = topology->cpus;
    CPUSET_FOR_EACH(id, ids) {
        paddock_cpuset cpus = {0};
        int result = file_read_mask(&cpus, root, SYSFS_NODE "/node%d/cpumap", id);
        if (result < 0 && !file_is_shortage(result))
            result = file_read_list(&cpus, root, SYSFS_NODE "/node%d/cpulist", id);
        cpuset_and(&cpus, &cpus, &unclaimed);
        cpuset_minus(&unclaimed, &unclaimed, &cpus);
        if (result == 0)
            result = add_node(topology, id, &cpus);
        if (file_is_shortage(result))
            return result;
    }
    return 0;
}

/* A node's file has a column for every node in `ids`; the snapshot keeps those with its CPUs. */
static int read_row(const char *root, const paddock_cpuset *ids, const paddock_topology *topology,
                    unsigned from, unsigned *row)
{
    char text[LONGEST_ROW];
    int result = file_read(text, sizeof text, root, SYSFS_NODE "/node%u/distance", from);
    if (result < 0)
        return result;
    const char *at = text;
    size_t kept = 0;
    CPUSET_FOR_EACH(id, ids) {
        uint64_t distance = 0;
        at += strspn(at, " ");
        if (!file_take_number(&at, &distance) || distance > UINT_MAX)
            return -EINVAL;
        if (kept < topology->node_count && topology->nodes[kept].id == (unsigned)id)
            row[kept++] = (unsigned)distance;
    }
    return at[strspn(at, " ")] ? -EINVAL : 0;
}

static int ask_libnuma(const paddock_topology *topology, unsigned from, unsigned *row)
{
    /* libnuma complains on standard error if it cannot read this file. */
    char text[LONGEST_ROW];
    int result = file_read(text, sizeof text, "", SYSFS_NODE "/node%u/distance", from);

    /* It fills a process-wide table on first use, with no lock of its own. */
    static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&table_lock);
    for (size_t to = 0; to < topology->node_count && result == 0; to++) {
        int distance = numa_distance((int)from, (int)topology->nodes[to].id);
        row[to] = (unsigned)distance;
        result = distance > 0 ? 0 : -ENOENT;
    }
    pthread_mutex_unlock(&table_lock);
    return result;
}

static int read_distances(const char *root, const paddock_cpuset *ids, paddock_topology *topology)
{
    size_t count = topology->node_count;
    if (count == 0)
        return 0;
    unsigned *distances = calloc(count * count, sizeof *distances);
    int result = distances ? 0 : -ENOMEM;
    for (size_t i = 0; i < count && result == 0; i++) {
        unsigned from = topology->nodes[i].id;
        unsigned *row = distances + i * count;
        result =
            *root ? read_row(root, ids, topology, from, row) : ask_libnuma(topology, from, row);
    }
    if (result == 0)
        topology->distances = distances;
    else
        free(distances);
    return file_only_shortage(result);
}

int sysfs_read_nodes(const char *root, paddock_topology *topology)
{
    paddock_cpuset ids = {0};
    int result = file_list_numbered(&ids, "node", root, SYSFS_NODE);
    if (file_is_shortage(result))
        return result;
    if (cpuset_is_empty(&ids)) /* a kernel built without NUMA */
        return add_node(topology, 0, &topology->cpus);
    result = read_members(root, &ids, topology);
    return result < 0 ? result : read_distances(root, &ids, topology);
}
