/* Ending tasks, and all that follows from it, without recursion or memory.
 *
 * A node that needs a further step is marked as held and put on the calling thread's agenda. */
#ifndef PADDOCK_TASK_CONCLUDE_H
#define PADDOCK_TASK_CONCLUDE_H

#include "task/task.h"

struct agenda {
    struct sched *sched;
    struct frame *frame; /* the caller's, or NULL */
    struct task *first;
    bool after_job; /* the frame's job is over, so the worker may run a successor next */
};

/* How a node's own function ended. */
struct ending {
    bool ran, refused, cancelled;
    int code;
};

/* Marks a locked node as cancelled, unless it is too late. conclude_agenda() does the rest. */
void conclude_mark_cancelled(struct agenda *agenda, struct task *task);

/* Queues a locked node that carries on with a loop, and unlocks it. A loop is one job, so a serial
 * group starts no other before it has ended. */
void conclude_enqueue_rest(struct agenda *agenda, struct task *task);

/* Makes a locked task ready whose edges have all ended, and unlocks it. */
void conclude_unblock(struct agenda *agenda, struct task *task, uint64_t state);

/* The function of an unlocked node has ended; NULL means that its cleanup is due. The agenda must
 * be empty. If `after_job` is set, the cleanup may run here. */
void conclude_own(struct agenda *agenda, struct task *task, const struct ending *ending);

/* The same for the usual ending: its function ran and returned 0. */
void conclude_success(struct agenda *agenda, struct task *task);

/* Takes the children that have ended in this frame's turn off their parent. */
void conclude_settle(struct frame *frame, bool last);

void conclude_agenda(struct agenda *agenda);

#endif
