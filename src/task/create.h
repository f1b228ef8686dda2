/* Making tasks and pieces. */
#ifndef PADDOCK_TASK_CREATE_H
#define PADDOCK_TASK_CREATE_H

#include "task/task.h"

/* As paddock_task_submit(). An accepted task takes `loop` over, which may be NULL. */
int create_task(paddock_task *handle, paddock_group *group, paddock_job job,
                const paddock_task_options *options, struct loop *loop);

struct piece_request {
    paddock_group *group;
    struct task *parent; /* NULL for none */
    paddock_job job;     /* with no function, the piece is born running */
    int participant;
    enum paddock_urgency urgency;
    enum paddock_cost cost;
    paddock_label label;
    bool kept;       /* the caller will release it */
    bool goes_first; /* ahead of the queued work */
};

/* Returns NULL if memory is short. Unless it is kept, the piece may be gone by then. */
struct task *create_piece(const struct piece_request *request, struct frame *frame);

#endif
