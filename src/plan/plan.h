/* Settings and a snapshot give the worker count and each group's place. Pure functions. */
#ifndef PADDOCK_PLAN_PLAN_H
#define PADDOCK_PLAN_PLAN_H

#include "paddock.h"

enum plan_memory { PLAN_MEMORY_USABLE, PLAN_MEMORY_ABSENT, PLAN_MEMORY_FORBIDDEN };

/* The machine that a plan is made for. */
struct plan_input {
    const paddock_settings *settings; /* valid; only its [pool] part is read */
    const paddock_topology *topology;
    bool binding;            /* masks can be set */
    unsigned workers;        /* from plan_workers() */
    enum plan_memory memory; /* of the group's node */
};

struct plan_group {
    paddock_policy policy;
    unsigned cap;  /* the most threads at once; 0 for no bound */
    bool narrowed; /* its CPUs are fewer than the eligible ones */
    int node;      /* whose memory its jobs prefer; -1 to leave the policy alone */
};

/* The enum paddock_need bits that the [pool] part, or one group, calls for. */
unsigned plan_pool_needs(const paddock_settings *settings);
unsigned plan_group_needs(const paddock_settings *settings, const paddock_group_settings *group);

/* The number of shared workers. */
unsigned plan_workers(const paddock_settings *settings, const paddock_topology *topology);

/* Always fills `plan`. A required group that cannot be placed gives -ENODEV and a message that
 * names it; its plan then has no CPUs, and the reason as its fallback. */
int plan_group(const struct plan_input *input, const paddock_group_settings *group,
               struct plan_group *plan, paddock_error *error);

/* Whether to pace, given whether any group is not `paced`. */
bool plan_pacing(const struct plan_input *input, bool any_unpaced);

#endif
