/* Builds and checks topology snapshots, whoever provides them. */
#ifndef PADDOCK_SYSFS_SNAPSHOT_H
#define PADDOCK_SYSFS_SNAPSHOT_H

#include "paddock.h"

/* Returns `items` with room for one more after its `count`, or NULL and `items` is unchanged. The
 * array must have come from this function alone. */
void *snapshot_grow(void *items, size_t count, size_t item_size);

/* Gives -EINVAL, and says what is wrong, for a snapshot that no machine could have. */
int snapshot_check(const paddock_topology *topology, paddock_error *error);

/* The eligible CPUs that lie in no core. */
paddock_cpuset snapshot_coreless(const paddock_topology *topology);

#endif
