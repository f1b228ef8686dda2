/* A group in the scheduler: its life, its seats, and whether it has work. */
#ifndef PADDOCK_SCHED_GROUP_H
#define PADDOCK_SCHED_GROUP_H

#include "plan/plan.h"
#include "sched/sched.h"

/* The next five are called by one thread at a time. */

/* Adds a zeroed group to the scheduler, closed and out of use. There must be room for it. */
void group_add(struct sched *sched, paddock_group *group);

/* Tells whether a group that is out of use has been left by everyone, and can be opened again. */
bool group_is_reusable(paddock_group *group);

/* Sets what can change while it runs, except its place: see placement_set(). */
void group_configure(paddock_group *group, const paddock_group_settings *settings,
                     const struct plan_group *plan);

/* Puts a configured group to use within `outer`, or takes a closed and quiet one out of use. */
void group_open(paddock_group *group, struct gate *outer, uint64_t serial);
void group_seal(paddock_group *group);

/* Frees its seats, once the pool's threads have ended. */
void group_destroy(paddock_group *group);

struct seat *group_new_seat(paddock_group *group, struct worker *worker);

/* The worker's seat, or the common one if memory is short. Only that worker may ask. */
static inline struct seat *group_seat(paddock_group *group, struct worker *worker)
{
    if (LIKELY(group->index < worker->seat_capacity && worker->seats[group->index]))
        return worker->seats[group->index];
    return group_new_seat(group, worker);
}

/* The workers that may serve it, leaving its cap aside. */
static inline unsigned group_width(const paddock_group *group)
{
    return load_relaxed(&group->dedicated) +
           (load_relaxed(&group->shared) ? load_relaxed(&group->sched->shared_workers) : 0);
}

/* The first is a quick look. The second does not miss a push that has begun. */
bool group_has_work(paddock_group *group);
bool group_surely_has_work(paddock_group *group);

/* Clears the ready bit of a group that seems to have no work. */
void group_withdraw(paddock_group *group);

/* Puts an item ahead of all queued work, without needing memory. It must not be there already. */
void group_spill(paddock_group *group, struct item *item);

#endif
