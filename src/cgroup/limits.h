/* Reads the quota and the cpuset that a process's cgroups impose. */
#ifndef PADDOCK_CGROUP_LIMITS_H
#define PADDOCK_CGROUP_LIMITS_H

#include "cgroup/place.h"

struct cgroup_limits {
    paddock_cpuset cpus; /* the effective cpuset; empty if none can be read */
    double quota;        /* the tightest, in CPUs; 0 for none */
    uint64_t period;
    enum cgroup_hierarchy hierarchy; /* with `level`, the cgroup that holds that quota */
    size_t level;
    char trouble[256]; /* why a quota may have been missed; empty if none was */
};

/* Updates the view and reads through it. The only errors are those of file_is_shortage(). */
int cgroup_limits_read(struct cgroup_view *view, struct cgroup_limits *limits);

#endif
