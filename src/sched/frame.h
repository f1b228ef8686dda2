/* What the calling thread is running. Frames live on its stack, one for each level of nesting. */
#ifndef PADDOCK_SCHED_FRAME_H
#define PADDOCK_SCHED_FRAME_H

#include "sched/sched.h"

/* Calls that were forked in a frame and not yet joined. The client's. */
struct forks {
    struct fork *newest;
    struct fork *unoffered; /* the oldest that other workers cannot take yet, if that is known */
    atomic_int wanted;      /* how many more should be offered */
    bool sized;
};

struct frame {
    struct forks forks;
    struct frame *below;
    struct sched *sched;
    struct worker *worker;   /* NULL on a thread outside the pool */
    struct binding *binding; /* NULL while such a thread has its own mask */
    paddock_group *group;    /* NULL for a worker between jobs */
    struct seat *seat;

    /* The client's: the running item, the one whose children it submits, and the frame on another
     * thread that cannot return before this one. */
    struct item *item, *owner;
    const struct frame *origin;
    struct item *unsettled; /* ended in this turn: see sched_client */
    paddock_label label;

    enum paddock_cost cost;
    bool in_turn;     /* a worker's own choice, rather than work that a wait needs */
    bool holds_place; /* it counts as active under the group's cap */
    unsigned depth;
    uintptr_t stack_floor; /* 0 until the nesting is deep enough to care */
};

/* This model makes reading it one instruction in a shared library. */
extern _Thread_local struct frame *frame_current __attribute__((tls_model("initial-exec")));

/* The calling thread's frame, if it is running one of this pool's jobs. */
static inline struct frame *frame_in(const struct sched *sched)
{
    struct frame *frame = frame_current;
    return frame && frame->sched == sched && frame->group ? frame : NULL;
}

/* Field by field: for a whole struct, gcc clears with an instruction that takes long to start. */
static INLINED void frame_link(struct frame *frame, struct frame *below, paddock_group *group)
{
    frame->forks = (struct forks){.wanted = 1};
    frame->below = below;
    frame->sched = group->sched;
    frame->worker = NULL;
    frame->binding = NULL;
    frame->group = group;
    frame->seat = &group->commons;
    frame->item = frame->owner = frame->unsettled = NULL;
    frame->origin = NULL;
    frame->label = 0;
    frame->cost = PADDOCK_COST_ANY;
    frame->in_turn = frame->holds_place = false;
    frame->depth = below ? below->depth + 1 : 0;
    frame->stack_floor = below ? below->stack_floor : 0;
    frame_current = frame;
}

/* Makes `frame` current, for running work of `group`. It takes no place under the cap. */
void frame_push(struct frame *frame, paddock_group *group);

/* The same for more work of the current frame's group, in the place that it holds. */
static INLINED void frame_push_within(struct frame *frame, struct frame *below)
{
    frame_link(frame, below, below->group);
    frame->worker = below->worker;
    frame->binding = below->binding;
    frame->seat = below->seat;
    frame->cost = below->cost;
    frame->holds_place = below->holds_place;
}

static inline void frame_pop(const struct frame *frame)
{
    frame_current = frame->below;
}

/* Tells whether the calling thread is, at any depth, in a job of a group within `gate`. */
bool frame_is_within(const struct gate *gate);

/* Tells whether the calling thread belongs to the pool or is running its work. */
bool frame_belongs_to(const struct sched *sched);

/* Tells whether there is stack left to run another job on top of `frame`. */
bool frame_has_stack(struct frame *frame);

#endif
