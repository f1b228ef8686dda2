/* The default provider: the affinity mask, sysfs and cgroups, taken together. */
#ifndef PADDOCK_PLAN_HOST_H
#define PADDOCK_PLAN_HOST_H

#include "cgroup/meter.h"
#include "plan/eligible.h"

#include <stdatomic.h>

/* `meter` and `witness` may be used from any thread; the rest by one at a time. */
struct host {
    char *sysroot; /* NULL for this machine */
    struct cgroup_view view;
    struct cgroup_limits limits;
    struct cgroup_meter meter;
    struct eligible eligible;
    bool looked;
    int mask_error;     /* why masks cannot be read, or 0; fixed by the first look */
    atomic_int witness; /* a thread that is never pinned, or 0 */
};

/* Starts a zeroed host. Call host_destroy() even if it fails. */
int host_init(struct host *host, const char *sysroot, paddock_error *error);
void host_destroy(struct host *host);

/* Brings `eligible`, `limits` and `meter` up to date. The first look takes the caller's mask. */
int host_look(struct host *host);

/* Looks, and fills a zeroed snapshot. The only errors are those of file_is_shortage(). */
int host_discover(struct host *host, unsigned needs, paddock_topology *topology);

/* Fills in `limits`, and notes what the last look found amiss. */
void host_describe(const struct host *host, paddock_capabilities *capabilities);

/* The kernel's own masks. */
int host_get_mask(int thread, paddock_cpuset *mask);
int host_set_mask(int thread, const paddock_cpuset *mask);

#endif
