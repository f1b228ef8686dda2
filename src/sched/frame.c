/* What the calling thread is running. */
#include "sched/frame.h"

#include "base/clock.h"
#include "base/file.h"
#include "sched/group.h"

#include <errno.h>

enum { SHALLOW = 4, STACK_RESERVE = 256 * 1024 };

_Thread_local struct frame *frame_current;

void frame_push(struct frame *frame, paddock_group *group)
{
    struct frame *below = frame_current;
    frame_link(frame, below, group);
    if (below && below->sched == group->sched) {
        frame->worker = below->worker;
        frame->binding = below->binding;
        if (below->group == group)
            frame->seat = below->seat;
        else if (below->worker)
            frame->seat = group_seat(group, below->worker);
    }
}

bool frame_is_within(const struct gate *gate)
{
    for (const struct frame *frame = frame_current; frame; frame = frame->below) {
        if (frame->group && gate_is_within(&frame->group->gate, gate))
            return true;
    }
    return false;
}

bool frame_belongs_to(const struct sched *sched)
{
    for (const struct frame *frame = frame_current; frame; frame = frame->below)
        if (frame->sched == sched)
            return true;
    return false;
}

/* The address below which no job should start, or 1 if the stack's bounds cannot be had, or 0 to
 * ask again. */
static NOT_INLINED uintptr_t find_stack_floor(uintptr_t here)
{
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t size = 0;
    int code = pthread_getattr_np(pthread_self(), &attributes);
    if (code)
        return !file_is_shortage(-code);
    (void)pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    /* The host may run this thread on a stack of its own making. */
    if (here - (uintptr_t)lowest > size)
        return 1;
    return (uintptr_t)lowest + (uintptr_t)smaller(STACK_RESERVE, size / 4);
}

bool frame_has_stack(struct frame *frame)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (UNLIKELY(!frame->stack_floor)) {
        if (frame->depth < SHALLOW)
            return true;
        uintptr_t floor = find_stack_floor(here);
        for (struct frame *each = frame; each; each = each->below)
            each->stack_floor = floor;
    }
    return here > frame->stack_floor;
}

int paddock_worker_index(void)
{
    for (const struct frame *frame = frame_current; frame; frame = frame->below)
        if (frame->worker)
            return (int)frame->worker->index;
    return -ESRCH;
}

bool paddock_worker_is_dedicated(void)
{
    for (const struct frame *frame = frame_current; frame; frame = frame->below)
        if (frame->worker)
            return load_relaxed(&frame->worker->home) != NULL;
    return false;
}

uint64_t paddock_now(void)
{
    return clock_now();
}
