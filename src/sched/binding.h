/* Changing a thread's CPU mask and memory policy, and reading them back.
 *
 * Lock order: a binding's lock, then the scheduler's `place_lock`. No system call is made under
 * the second. */
#ifndef PADDOCK_SCHED_BINDING_H
#define PADDOCK_SCHED_BINDING_H

#include "sched/sched.h"

void binding_init(struct binding *binding, const paddock_cpuset *home);

/* Under its lock: marks a binding as unbound, for the next thread that will have it. */
void binding_forget(struct binding *binding);

/* Asks the kernel. `thread` is a kernel id, or 0. */
bool binding_has_mask(const struct sched *sched, int thread, const paddock_cpuset *mask);

/* Under its lock: puts the calling thread in place, or unbinds it for NULL. What fails is left
 * unbound, but the id is kept, so that a preferred group does not try again for every job. */
int binding_take(struct sched *sched, struct binding *binding, const struct bound *wanted);

/* Puts a worker's mask right from another thread, since the worker may be asleep or in a long job.
 * `changed` says that the eligible CPUs are new, so an unbound worker may be missing some. */
void binding_repair(struct worker *worker, bool changed);

#endif
