/* The public calls on a task's handle. */
#include "sched/measure.h"
#include "task/finish.h"
#include "task/help.h"
#include "task/wait.h"

/* The usual wait inside a job is for a child that nobody has taken, which needs no search. */
static INLINED void run_if_ready(struct frame *frame, paddock_task handle)
{
    struct task *task = handle.node;
    uint64_t state = task_lock_if(task, handle.generation);
    if (!state)
        return;
    if (LIKELY(task_can_start_in(state) && task->group == frame->group && !(state & TASK_AIMED) &&
               task->cost == frame->cost && help_may_serve(frame, task->group) &&
               frame_has_stack(frame)))
        finish_run_nested(frame, task, state);
    else
        task_unlock(task);
}

static bool is_done(uint64_t state)
{
    return (state & TASK_PHASE) == TASK_DONE;
}

static INLINED int await(paddock_task handle, int64_t timeout, enum wait_manner manner,
                         paddock_result *result)
{
    struct task *task = handle.node;
    struct sched *sched = NULL;
    uint64_t state = 0;
    int code = task_check(handle, &sched, &state);
    if (LIKELY(!code) && !is_done(state)) {
        if (!timeout)
            return -ETIMEDOUT;
        uint64_t start = measure_begin_span(sched);
        paddock_label label = start ? task->label : 0;
        uint64_t deadline = clock_deadline(timeout);
        struct frame *frame = frame_in(sched);
        if (frame)
            run_if_ready(frame, handle);
        if (!frame || !is_done(task_state(task)))
            code = wait_for(tasks_of(sched), (struct target){TARGET_TASK, task, handle.generation},
                            deadline, manner);
        measure_end_span(sched, PADDOCK_EVENT_WAIT_TASK, start, label);
        state = task_settled_state(task);
    }
    if (UNLIKELY(code))
        return code;
    /* Another thread may release the handle at any moment, so the code is read between two looks.
     */
    int returned = load_acquire(&task->code);
    if (UNLIKELY(task_generation(task) != handle.generation || !(state & TASK_HANDLE)))
        return -ESTALE;
    if (result)
        *result = (paddock_result){task_outcome_in(state), returned, (state & TASK_RAN) != 0};
    return (int)task_outcome_in(state);
}

FLATTENED int paddock_task_wait(paddock_task task, int *code)
{
    paddock_result result = {0};
    int outcome = await(task, PADDOCK_FOREVER, WAIT_PLAINLY, &result);
    if (code && outcome >= 0)
        *code = result.code;
    return outcome;
}

int paddock_task_wait_for(paddock_task task, int64_t timeout, paddock_result *result)
{
    return await(task, timeout, WAIT_PLAINLY, result);
}

int paddock_task_help(paddock_task task, int64_t timeout, paddock_result *result)
{
    return await(task, timeout, WAIT_HELPING, result);
}

static INLINED int lock_handle(paddock_task handle, struct sched **sched, uint64_t *state)
{
    int code = task_find_pool(handle, sched);
    if (UNLIKELY(code))
        return code;
    *state = task_lock_if(handle.node, handle.generation);
    if (LIKELY(*state & TASK_HANDLE))
        return 0;
    if (*state)
        task_unlock(handle.node);
    return -ESTALE;
}

int paddock_task_cancel(paddock_task task)
{
    struct sched *sched = NULL;
    uint64_t state = 0;
    int code = lock_handle(task, &sched, &state);
    if (!code)
        finish_cancel(task.node, frame_in(sched));
    return code;
}

FLATTENED int paddock_task_release(paddock_task task)
{
    struct sched *sched = NULL;
    uint64_t state = 0;
    int code = lock_handle(task, &sched, &state);
    if (LIKELY(!code)) {
        /* Handles are mostly released in the order in which they were made. */
        prefetch_to_write(&((struct task *)task.node)[8].state);
        task_unlock_or_free(sched, task.node, state & ~(uint64_t)TASK_HANDLE,
                            task_item_cache(frame_in(sched)));
    }
    return code;
}
