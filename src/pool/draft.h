/* The first half of a change: what the pool would look like after it. */
#ifndef PADDOCK_POOL_DRAFT_H
#define PADDOCK_POOL_DRAFT_H

#include "pool/change.h"

struct draft_group {
    struct member *member;
    const paddock_group_settings *settings; /* NULL for the defaults */
    struct plan_group plan;
    bool is_new;
};

struct draft {
    paddock_settings settings; /* without the groups */
    paddock_topology topology; /* its own if `looked`, else a copy of the pool's pointers */
    unsigned needs, workers;
    bool looked;
    struct layout *layout; /* NULL if only one group is planned */
    struct draft_group *groups;
    size_t count;
};

/* Under the change lock. Fills a zeroed draft, and changes nothing that a user can see. */
int draft_make(struct draft *draft, paddock_pool *pool, const struct change *change,
               paddock_error *error);

/* The group's settings, in `defaults` if it has none. */
const paddock_group_settings *draft_settings(const struct draft_group *group,
                                             paddock_group_settings *defaults);

/* Frees what has not been taken over, and gives up the groups that are still only reserved. */
void draft_clear(struct draft *draft, paddock_pool *pool);

#endif
