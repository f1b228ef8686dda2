/* Waiting for a task, a scope, or the groups within a gate. */
#ifndef PADDOCK_TASK_WAIT_H
#define PADDOCK_TASK_WAIT_H

#include "task/target.h"

enum wait_manner {
    WAIT_PLAINLY,
    WAIT_HELPING, /* even on a thread outside the pool */
    WAIT_SURELY   /* it cannot fail: for a piece, which uses the caller's stack, or a whole pool */
};

/* Returns 0, -ETIMEDOUT, -EDEADLK or -ENOMEM. */
int wait_for(struct tasks *tasks, struct target target, uint64_t deadline, enum wait_manner manner);

/* Waits for the groups within `gate`, and returns as paddock_pool_wait() does. */
int wait_for_gate(struct tasks *tasks, struct gate *gate, int64_t timeout, bool *done);

/* Waits for a piece that the caller has kept, and releases it. Returns whether it ran. */
bool wait_for_piece(struct task *piece, struct frame *frame);

#endif
