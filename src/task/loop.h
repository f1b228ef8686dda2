/* Parallel loops. Participants take ranges from one cursor, each sized to take some microseconds.
 * All but the caller are pieces, which go back to the queue now and then so that other work keeps
 * its share. */
#ifndef PADDOCK_TASK_LOOP_H
#define PADDOCK_TASK_LOOP_H

#include "task/task.h"

struct loop {
    /* What to run: one of the two functions. */
    paddock_range_fn *range;
    paddock_part_fn *part;
    void *arg;
    size_t count, grain;
    unsigned width; /* the most participants; 0 for as many as the group has workers */
    uintptr_t key;  /* loops with the same key cost about the same for each item */

    /* Frees a loop that was submitted as a task, once its outcome is known. */
    void (*dispose)(struct loop *loop, bool succeeded);

    /* Set when it starts. */
    paddock_group *group;
    struct task *root; /* the parent of its pieces */
    struct task *owner;
    const struct frame *origin;

    /* Written by participants. */
    _Atomic size_t next, stride;
    atomic_int code;
    atomic_uint joined;
    atomic_bool dismissed;
};

/* Field by field, as for frame_link(). */
static INLINED void loop_init(struct loop *loop, paddock_range_fn *range, void *arg, size_t count)
{
    loop->range = range;
    loop->part = NULL;
    loop->arg = arg;
    loop->count = count;
    loop->grain = 0;
    loop->width = 0;
    loop->key = (uintptr_t)range;
    loop->root = loop->owner = NULL;
    loop->origin = NULL;
    atomic_init(&loop->next, 0);
    atomic_init(&loop->stride, 1);
    atomic_init(&loop->code, 0);
    atomic_init(&loop->joined, 0);
    atomic_init(&loop->dismissed, false);
}

/* As paddock_loop_run() and paddock_loop_submit(). `arg` is
 * for the task's cleanup and its port. A loop that is rejected is not disposed of. */
int loop_run(paddock_group *group, struct loop *loop, int *code);
int loop_submit(paddock_task *task, paddock_group *group, struct loop *loop, void *arg,
                const paddock_task_options *options);

/* Once its participants have ended, and leaving aside a cancel. */
static INLINED paddock_result loop_result(const struct loop *loop)
{
    int code = load_relaxed(&loop->code);
    if (code)
        return (paddock_result){PADDOCK_FAILED, code, true};
    /* Unless it was cancelled, ranges are left only if no participant could be placed. */
    bool whole = load_relaxed(&loop->next) == loop->count;
    return (paddock_result){whole ? PADDOCK_OK : PADDOCK_REFUSED, 0, true};
}

static inline void loop_dispose(struct loop *loop, bool succeeded)
{
    loop->dispose(loop, succeeded);
}

#endif
