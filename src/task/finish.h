/* From ready to done: running a task, and cancelling it. */
#ifndef PADDOCK_TASK_FINISH_H
#define PADDOCK_TASK_FINISH_H

#include "task/task.h"

/* The scheduler's client functions. */
bool finish_run_entry(struct frame *frame, struct item *item, uint64_t ticket);
void finish_spill(struct item *item, uint64_t ticket);

/* Each of the next five takes a locked node and unlocks it. `frame` is the caller's, or NULL. */

/* Queues a task whose prerequisites have all succeeded. */
void finish_make_ready(struct task *task, struct frame *frame);

/* Runs a node that can start, in a frame of its group. */
void finish_run(struct frame *frame, struct task *task);

/* The same from a frame in the task's group that lends its place. */
void finish_run_nested(struct frame *frame, struct task *task, uint64_t state);

/* Cancels a task, its children and its dependents. It runs no user code. */
void finish_cancel(struct task *task, struct frame *frame);

/* Cancels the node's children that are pieces and have not started. */
void finish_dismiss_pieces(struct task *task, struct frame *frame);

/* Ends a piece that was born running, once its children have ended. It is not locked. */
void finish_return(struct task *piece, struct frame *frame);

/* Cancels every task of the groups within `gate`, which has been cancelled. */
void finish_cancel_within(struct sched *sched, const struct gate *gate);

void finish_cancel_if_late(struct task *task);

/* Takes a locked node, and unlocks it. Cancels a task whose deadline has passed before its start.
 * Returns the time at which that is still to be done, or NEVER. */
uint64_t finish_expire(struct task *task, struct frame *frame);

/* The same for every task, so that one which is stuck in a queue or behind a prerequisite ends. One
 * thread calls it, now and then. */
void finish_expire_all(struct tasks *tasks);

/* Tells whether work in `group` on behalf of `owner`, which may be NULL, should stop. With
 * `deadline`, one that has passed cancels the owner. */
static inline bool finish_is_cancelled(const paddock_group *group, struct task *owner,
                                       bool deadline)
{
    if (owner && deadline && UNLIKELY(owner->extra))
        finish_cancel_if_late(owner);
    return sched_group_flags(group) & GATE_CANCELLED || (owner && task_is(owner, TASK_CANCELLED));
}

#endif
