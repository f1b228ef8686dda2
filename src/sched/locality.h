/* Which CPU a job should run on: a pure function of the machine's layout and of who is where. */
#ifndef PADDOCK_SCHED_LOCALITY_H
#define PADDOCK_SCHED_LOCALITY_H

#include "paddock.h"

/* The part of a snapshot that the choice needs. */
struct layout {
    paddock_cpuset performance, efficiency;
    bool hybrid;
    int size; /* one more than the highest eligible CPU */
    /* The lowest CPU of each CPU's cluster: the outermost cache that it shares with some of the
     * others but not with all. Its own number if there is none. */
    uint16_t *cluster;
    bool clustered;
    uint16_t core[]; /* the lowest CPU of each CPU's core; its own number if that is unknown */
};

/* Returns NULL if memory is short. Free it with free(). */
struct layout *locality_layout(const paddock_topology *topology);

/* What stands in for `cpu` once only `eligible` is left: a sibling, if it is gone and has one. */
int locality_successor(const struct layout *before, const paddock_cpuset *eligible, int cpu);

struct locality_request {
    const paddock_cpuset *cpus; /* the group's; not empty */
    const paddock_cpuset *busy; /* those with another worker on them */
    enum paddock_locality locality;
    enum paddock_cost cost;
    int here; /* where the worker is, or -1 */
    int last; /* the group's last CPU, or -1 */
};

int locality_choose(const struct layout *layout, const struct locality_request *request);

/* The mask that keeps a worker on `cpu`, or without a locality among the CPUs of its kind. */
void locality_mask(const struct layout *layout, const struct locality_request *request, int cpu,
                   paddock_cpuset *mask);

#endif
