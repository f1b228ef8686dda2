/* A temporary cgroup beneath this process's own, with a container's limits. */
#ifndef PADDOCK_CGROUP_TEMPORARY_H
#define PADDOCK_CGROUP_TEMPORARY_H

#include "paddock.h"

struct temporary_cgroup;

struct temporary_limits {
    paddock_cpuset cpus; /* empty: those of the parent */
    double quota;        /* CPUs' worth of time; 0: none */
    uint64_t period;     /* nanoseconds; 0: 100 ms */
};

/* Makes the cgroup, with nobody in it. On failure nothing is left behind.
 * Errors: -EACCES without the right to make one (a read-only cgroupfs, or a controller that is not
 * mounted or delegated, included); -EINVAL for limits that the parent cannot give; -ENOMEM. */
int temporary_cgroup_new(struct temporary_cgroup **cgroup, const struct temporary_limits *limits,
                         paddock_error *error);

/* Each moves the calling process, with all its threads. A forked child may enter on its own, and
 * children forked after entering start inside. */
int temporary_cgroup_enter(struct temporary_cgroup *cgroup, paddock_error *error);
int temporary_cgroup_leave(struct temporary_cgroup *cgroup, paddock_error *error);

/* Moves whoever is still inside back to the parent, removes the cgroup, and puts back what making
 * it changed. It frees `cgroup` even on failure; NULL is allowed. Not for a signal handler. */
int temporary_cgroup_free(struct temporary_cgroup *cgroup, paddock_error *error);

#endif
