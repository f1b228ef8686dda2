/* Decides which CPUs are eligible, from what the kernel was seen to say. Pure functions. */
#include "plan/eligible.h"

#include "base/cpuset.h"

/* The kernel keeps the effective cpuset within the online CPUs, so it alone shows a hotplug too.
 * That spares us cpu/online, which lxcfs invents. */
static void follow_cpuset(struct eligible *eligible, const paddock_cpuset *cpuset)
{
    if (cpuset_overlaps(&eligible->ceiling, cpuset)) {
        cpuset_and(&eligible->cpus, cpuset, &eligible->ceiling);
        eligible->unbound = eligible->ceiling;
    } else {
        eligible->cpus = *cpuset;
        cpuset_add_range(&eligible->unbound, 0, PADDOCK_MAX_CPUS - 1);
    }
    eligible->pinned = !cpuset_equal(&eligible->cpus, cpuset);
}

void eligible_follow(struct eligible *eligible, const paddock_cpuset *cpuset,
                     const paddock_cpuset *witness)
{
    if (!cpuset_is_empty(cpuset) && !eligible->cpuset_misleads) {
        follow_cpuset(eligible, cpuset);
    } else if (!cpuset_is_empty(witness)) {
        /* A taskset cannot be told from a cpuset here, so asking for more might escape one. */
        eligible->pinned = eligible->pinned && cpuset_equal(&eligible->cpus, witness);
        eligible->cpus = *witness;
        eligible->unbound = *witness;
    }
}

void eligible_start(struct eligible *eligible, const paddock_cpuset *mask,
                    const paddock_cpuset *cpuset, const paddock_cpuset *online)
{
    bool has_cpuset = !cpuset_is_empty(cpuset);
    const paddock_cpuset *offered = has_cpuset ? cpuset : online;
    *eligible = (struct eligible){.cpuset_misleads = has_cpuset && !cpuset_within(mask, cpuset)};
    if (cpuset_is_empty(offered) || !cpuset_within(offered, mask))
        eligible->ceiling = *mask;
    eligible_follow(eligible, cpuset, mask);
    eligible->pinned =
        cpuset_within(&eligible->cpus, offered) && !cpuset_equal(&eligible->cpus, offered);
}

/* Where the two have nothing in common, `cpus` was unknown or invented. */
static void narrow_or_replace(paddock_cpuset *cpus, const paddock_cpuset *by)
{
    if (cpuset_overlaps(cpus, by))
        cpuset_and(cpus, cpus, by);
    else if (!cpuset_is_empty(by))
        *cpus = *by;
}

void eligible_from_files(struct eligible *eligible, const paddock_cpuset *online,
                         const paddock_cpuset *cpuset, const paddock_cpuset *allowed)
{
    *eligible = (struct eligible){.cpus = *online};
    cpuset_add_range(&eligible->unbound, 0, PADDOCK_MAX_CPUS - 1);
    narrow_or_replace(&eligible->cpus, cpuset);
    eligible->pinned =
        cpuset_overlaps(&eligible->cpus, allowed) && !cpuset_within(&eligible->cpus, allowed);
    /* As on a live system, a ceiling holds only while it overlaps the cpuset. */
    if (cpuset_is_empty(cpuset) || cpuset_overlaps(&eligible->cpus, allowed))
        narrow_or_replace(&eligible->cpus, allowed);
}
