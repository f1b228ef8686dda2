/* Says what works on a machine and, in words, what does not. */
#include "plan/capabilities.h"

#include "base/cpuset.h"
#include "base/file.h"
#include "sysfs/snapshot.h"
#include "sysfs/sysfs.h"

#include <stdarg.h>
#include <string.h>

void capabilities_note(paddock_capabilities *capabilities, const char *format, ...)
{
    size_t used = strlen(capabilities->notes);
    size_t room = sizeof capabilities->notes - used;
    char *line = capabilities->notes + used;
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(line, room, format, arguments);
    va_end(arguments);
    if (length < room - 1)
        memcpy(line + length, "\n", sizeof "\n");
    else
        *line = '\0';
}

/* For a part that the settings did not need, one look at one CPU stands for reading it all. */
static bool sysfs_offers(const char *root, const paddock_topology *topology, const char *part)
{
    return root &&
           file_exists(root, SYSFS_CPU "/cpu%d/%s", cpuset_next(&topology->cpus, 0), part) == 0;
}

static void judge_cores(paddock_capabilities *capabilities, const paddock_topology *topology,
                        unsigned needs, const char *root)
{
    paddock_cpuset unknown = snapshot_coreless(topology);
    bool read = (needs & PADDOCK_NEED_CORES) || topology->core_count > 0;
    capabilities->cores =
        read ? cpuset_is_empty(&unknown) : sysfs_offers(root, topology, "topology");
    if (!capabilities->cores && (read || root))
        capabilities_note(
            capabilities,
            "The cores of CPUs %s are unknown, so reuse and spread cannot be done there.",
            cpuset_brief(&unknown).text);
}

int capabilities_of_shape(paddock_capabilities *capabilities, const paddock_topology *topology,
                          unsigned needs, const char *root)
{
    if (cpuset_is_empty(&topology->cpus)) {
        capabilities_note(capabilities, "No CPUs are known, so nothing can be placed.");
        return 0;
    }
    judge_cores(capabilities, topology, needs, root);

    bool caches_read = needs & PADDOCK_NEED_CACHES;
    capabilities->caches =
        topology->cache_count > 0 || (!caches_read && sysfs_offers(root, topology, "cache/index0"));
    if (!capabilities->caches && (caches_read || root))
        capabilities_note(capabilities, "No caches are known, so `cache =` cannot be met.");

    int result = root ? file_exists(root, SYSFS_NODE) : 0;
    capabilities->nodes = root ? result == 0 : topology->node_count > 0;
    if (!capabilities->nodes && root)
        capabilities_note(capabilities, "No NUMA nodes are reported, so every CPU is in node 0.");
    else if (!capabilities->nodes && (needs & PADDOCK_NEED_NODES))
        capabilities_note(capabilities, "No NUMA nodes are known, so `node =` cannot be met.");
    return file_only_shortage(result);
}
