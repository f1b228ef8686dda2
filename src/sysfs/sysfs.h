/* Reads a machine's shape from sysfs beneath a root ("" for this machine).
 *
 * Any file may be missing or odd, and then that part stays unknown. The only errors are the
 * shortages of file_is_shortage(). */
#ifndef PADDOCK_SYSFS_SYSFS_H
#define PADDOCK_SYSFS_SYSFS_H

#include "paddock.h"

#define SYSFS_CPU "/sys/devices/system/cpu"
#define SYSFS_NODE "/sys/devices/system/node"

/* Gives the empty set where sysfs names no CPUs. */
int sysfs_read_online(const char *root, paddock_cpuset *online);

/* Adds the isolated CPUs and the parts in `needs` to a snapshot that has only its CPUs. */
int sysfs_read(const char *root, unsigned needs, paddock_topology *topology);

/* The parts, one file each. */
int sysfs_read_caches(const char *root, paddock_topology *topology);
int sysfs_read_classes(const char *root, paddock_topology *topology);
int sysfs_read_nodes(const char *root, paddock_topology *topology);

/* Reads the CPUs that share a core with `cpu`, itself included. -ENOENT if that is unknown. */
int sysfs_read_core(const char *root, int cpu, paddock_cpuset *core);

#endif
