/* Decides which CPUs are eligible, from what the kernel was seen to say. Pure functions.
 *
 * Throughout, an empty set means that the thing could not be read. */
#ifndef PADDOCK_PLAN_ELIGIBLE_H
#define PADDOCK_PLAN_ELIGIBLE_H

#include "paddock.h"

struct eligible {
    paddock_cpuset cpus;
    paddock_cpuset unbound; /* the mask that gives a thread `cpus`, and lets it see them grow */
    paddock_cpuset ceiling; /* the creator's mask, if that was a restriction of its own */
    bool pinned;            /* that restriction is known to leave CPUs out at present */
    bool cpuset_misleads;   /* the creator ran outside the cpuset that we can read */
};

/* Starts from the creator's mask. `online` matters only without a cpuset. */
void eligible_start(struct eligible *eligible, const paddock_cpuset *mask,
                    const paddock_cpuset *cpuset, const paddock_cpuset *online);

/* Follows the cpuset or, where that is of no use, the mask of a thread that is never pinned. With
 * neither, nothing changes. */
void eligible_follow(struct eligible *eligible, const paddock_cpuset *cpuset,
                     const paddock_cpuset *witness);

/* The eligible CPUs where no mask can be asked for. `allowed` is from /proc/self/status. */
void eligible_from_files(struct eligible *eligible, const paddock_cpuset *online,
                         const paddock_cpuset *cpuset, const paddock_cpuset *allowed);

#endif
