/* Deciding where a thread belongs for a group's jobs, and when to check that it is there.
 *
 * Each place has an id: a hash of all that makes it different, and of the plan's generation. It is
 * 0 for a group that asks for nothing. A thread whose binding has the same id is in place, so the
 * usual check is one comparison. */
#ifndef PADDOCK_SCHED_PLACEMENT_H
#define PADDOCK_SCHED_PLACEMENT_H

#include "plan/plan.h"
#include "sched/binding.h"
#include "sched/frame.h"

/* The low bits of an id. */
enum {
    PLACEMENT_REQUIRED = 1,
    PLACEMENT_CHOSEN = 2, /* a locality or a cost picks among its CPUs */
    PLACEMENT_REUSE = 4,
    PLACEMENT_FIXED = 8, /* a thread that cannot be moved must not run it */
    PLACEMENT_FLAGS = 15
};

/* A change of plan: begin, set every group, end. The layout is taken over. Without a layout, the
 * machine and the other groups stay as they are. */
void placement_begin(struct sched *sched, struct layout *layout, const paddock_cpuset *eligible);
void placement_set(paddock_group *group, const struct plan_group *plan, enum paddock_cost cost,
                   bool binding);
void placement_end(struct sched *sched);

bool placement_enter_slowly(struct frame *frame, enum paddock_cost cost);

/* Tells whether work of this group and cost asks anything of a thread. */
static inline bool placement_is_needed(const paddock_group *group, enum paddock_cost cost)
{
    return load_relaxed(&group->place_id) ||
           (UNLIKELY(cost != PADDOCK_COST_ANY) && load_relaxed(&group->sched->hybrid));
}

/* Before each job. False means that a required group's mask could not be verified. */
static inline bool placement_enter(struct frame *frame, enum paddock_cost cost)
{
    frame->cost = cost;
    if (LIKELY(!placement_is_needed(frame->group, cost) &&
               (!frame->binding || !load_relaxed(&frame->binding->id))))
        return true;
    return placement_enter_slowly(frame, cost);
}

/* At the start of a turn: says where the worker is busy, and has its CPU chosen again if another
 * worker has come to its core, or after a while. */
void placement_start_turn(struct worker *worker, const paddock_group *group, bool was_idle);

/* At the start of a turn: tells thieves which caches hold the data of the seat's lane. */
void placement_note_cluster(const struct worker *worker, struct seat *seat);

/* A thread's own placement, kept while it runs other groups' work. Only `taken` needs to be set. */
struct detour {
    bool taken;
    struct binding *binding;
    struct binding visitor; /* of a thread that had none; for others, just its `bound` is used */
    paddock_cpuset home;
};

/* Call it for each frame that will run such work, and placement_return() after the last. */
void placement_detour(struct detour *detour, struct frame *frame, enum paddock_cost cost);
void placement_return(struct detour *detour, struct sched *sched);

#endif
