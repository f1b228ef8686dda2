/* The pool's groups: their memory and their names. All but members_find() need the change lock. */
#ifndef PADDOCK_POOL_MEMBERS_H
#define PADDOCK_POOL_MEMBERS_H

#include "pool/pool.h"

/* Needs either lock. `context` is 0 for the pool's own names. */
struct member *members_find(paddock_pool *pool, unsigned context, const char *name);

/* Sets aside a group that is not in use, with these settings' name and cgroup. `from` is the index
 * at which to look, and moves on. Returns 0, -ENOSPC or -ENOMEM. */
int members_reserve(paddock_pool *pool, const paddock_group_settings *settings, unsigned *from,
                    struct member **member);

/* Gives a reservation up, and ends any workers that were started for it. */
void members_abandon(paddock_pool *pool, struct member *member);

/* Under the names lock too: puts a reserved group to use, in a context if `tenancy` is not NULL. */
void members_open(paddock_pool *pool, struct member *member, struct tenancy *tenancy);

/* Takes a closed and quiet group out of use, and ends its workers. */
void members_remove(paddock_pool *pool, struct member *member);

void members_destroy(paddock_pool *pool);

#endif
