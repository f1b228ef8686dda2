/* A pool's view of its machine: the caller's provider, or sysfs and cgroups together. */
#ifndef PADDOCK_PLAN_MACHINE_H
#define PADDOCK_PLAN_MACHINE_H

#include "paddock.h"

struct machine;

/* The CPU time of the cgroup that holds the tightest quota, or else of this process. */
struct machine_usage {
    uint64_t used; /* nanoseconds; only differences within one `source` mean anything */
    uint64_t source;
};

struct machine_throttling {
    uint64_t periods, throttled; /* since machine_open() */
};

/* Call it on the thread that makes the pool, whose mask may be a ceiling. The provider is released
 * by machine_close(), or here on failure. A provider wins over a sysroot. */
int machine_open(struct machine **machine, const paddock_provider *provider, const char *sysroot,
                 paddock_error *error);
void machine_close(struct machine *machine);

/* For a provider that no machine has taken over. NULL is allowed. */
void machine_release_provider(const paddock_provider *provider);

/* Fills a zeroed snapshot with the parts in `needs`, checked for consistency. The first call comes
 * from the thread that opened the machine, and later ones from any thread, pinned or not, one at a
 * time. `capabilities` may be NULL. On failure the snapshot is left zeroed. */
int machine_read(struct machine *machine, unsigned needs, paddock_topology *topology,
                 paddock_capabilities *capabilities, paddock_error *error);

/* Tells cheaply whether the eligible CPUs or the quota differ from `known`. One caller at a time,
 * as for machine_read(). It also keeps the usage and throttling on the right cgroup. */
bool machine_changed(struct machine *machine, const paddock_topology *known);

/* Names a thread of the pool that is never pinned. Where no cpuset can be read, its mask is the
 * only witness of a change. */
void machine_set_witness(struct machine *machine, int thread);

/* The mask that unbinds a thread: the ceiling while it holds, else every possible CPU. Asking for
 * today's eligible CPUs instead would hide a later growth of the cpuset from that thread. It is
 * as of the last look, and must not be called during another. */
void machine_unbound_mask(const struct machine *machine, paddock_cpuset *mask);

/* The rest may be called from any thread at any time. `thread` is a kernel id, or 0. */

/* What the `binding` capability would be now. Nothing probes it, since a seccomp filter may kill
 * on the attempt: it turns false once the kernel has forbidden a machine_set_mask(). */
bool machine_can_bind(const struct machine *machine);

int machine_get_mask(const struct machine *machine, int thread, paddock_cpuset *mask);
int machine_set_mask(struct machine *machine, int thread, const paddock_cpuset *mask);

/* The CPU that the caller is on, or -1 if that means nothing on this machine. */
int machine_current_cpu(const struct machine *machine);

/* Cheap enough to call every millisecond. */
struct machine_usage machine_usage(struct machine *machine);
struct machine_throttling machine_throttling(struct machine *machine);

#endif
