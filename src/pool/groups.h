/* Making, finding and removing groups, for the pool itself or for a context. */
#ifndef PADDOCK_POOL_GROUPS_H
#define PADDOCK_POOL_GROUPS_H

#include "pool/pool.h"

/* `tenancy` is NULL for the pool's own groups. */
int groups_add(paddock_group **group, paddock_pool *pool, struct tenancy *tenancy,
               const paddock_group_settings *settings, paddock_error *error);
paddock_group *groups_find(paddock_pool *pool, const struct tenancy *tenancy, const char *name);

/* Removes the groups within `gate` that were made in code. They must be closed and quiet. */
void groups_remove_within(paddock_pool *pool, const struct gate *gate);

/* Tells whether neither the group nor its pool has been freed. */
bool groups_is_live(paddock_group *group);

#endif
