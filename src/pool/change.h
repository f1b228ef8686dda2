/* The one path by which a pool starts, reloads, follows its machine and gains a group: make a
 * plan, do all that can fail, and only then apply it. */
#ifndef PADDOCK_POOL_CHANGE_H
#define PADDOCK_POOL_CHANGE_H

#include "pool/pool.h"

/* What is to be different. Zeroed, it only plans again. */
struct change {
    const paddock_settings *settings; /* valid; replaces the [pool] part and the file's groups */
    const int *workers;               /* replaces that setting alone */
    unsigned needs;                   /* more to know about the machine from now on */
    bool look;                        /* read the machine again */

    const paddock_group_settings *added; /* valid; a group that is made in code */
    struct tenancy *tenancy;             /* its context's, or NULL */

    /* Results. */
    paddock_group *group; /* the one that was added */
    bool followed;        /* the CPUs or the quota were different */
};

/* Under the change lock. */
int change_apply(paddock_pool *pool, struct change *change, paddock_error *error);

/* Under the change lock: switches pacing on or off to suit the groups that there are now. */
void change_pacing(paddock_pool *pool);

#endif
