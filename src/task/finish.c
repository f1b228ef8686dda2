/* From ready to done: running a task, and cancelling it. */
#include "task/finish.h"

#include "sched/count.h"
#include "sched/measure.h"
#include "sched/placement.h"
#include "sched/submit.h"
#include "task/conclude.h"
#include "task/port.h"
#include "task/target.h"

static bool is_late(const struct task *task)
{
    return UNLIKELY(task->extra) && task->extra->deadline && clock_now() >= task->extra->deadline;
}

static INLINED struct ending call_task(struct frame *frame, struct task *task, paddock_fn *fn)
{
    if (UNLIKELY(sched_group_flags(frame->group) & GATE_CANCELLED || is_late(task))) {
        if (task->extra)
            (void)placement_enter(frame, task->cost);
        return (struct ending){.cancelled = true};
    }
    if (UNLIKELY(!placement_enter(frame, task->cost)))
        return (struct ending){.refused = true};
    frame->item = frame->owner = &task->item;
    frame->label = task->label;
    struct measure measure = measure_begin(frame, task->extra ? task->extra->ready_at : 0);
    int code = fn(task->arg);
    measure_end(frame, measure);
    frame->item = frame->owner = NULL;
    frame->label = 0;
    return (struct ending){.ran = true, .code = code};
}

/* A piece's function sets the frame's owner and origin, and returns 1 to be queued again. */
static NOT_INLINED void run_piece(struct agenda *agenda, struct task *piece, paddock_fn *fn)
{
    struct frame *frame = agenda->frame;
    bool placed = placement_enter(frame, piece->cost);
    bool again = false;
    if (placed) {
        frame->item = &piece->item;
        frame->label = piece->label;
        struct measure measure = measure_begin(frame, 0);
        again = fn(piece->arg);
        measure_end(frame, measure);
        frame->item = frame->owner = NULL;
        frame->origin = NULL;
        frame->label = 0;
    }
    if (again) {
        task_lock(piece);
        if (!task_is(piece, TASK_CANCELLED)) {
            task_set_phase(piece, TASK_READY);
            conclude_enqueue_rest(agenda, piece);
            /* A range counts as one job, however long it took. */
            if (frame->worker)
                frame->worker->interrupted = true;
            return;
        }
        task_unlock(piece);
    }
    conclude_own(agenda, piece, &(struct ending){.ran = placed});
}

/* Takes a locked node that can start, and returns its function, or NULL if only its cleanup is
 * left. */
static INLINED paddock_fn *claim(struct task *task, uint64_t state)
{
    paddock_fn *fn = (state & TASK_PHASE) == TASK_READY ? task->fn : NULL;
    if (UNLIKELY(state & TASK_AIMED))
        port_withdraw(task);
    task_unlock_as(
        task, task_with_phase(state & ~(uint64_t)TASK_AIMED, fn ? TASK_RUNNING : TASK_CLEANING));
    return fn;
}

static INLINED void run_claimed(struct frame *frame, struct task *task, paddock_fn *fn)
{
    struct agenda agenda = {.sched = frame->sched, .frame = frame, .after_job = true};
    if (UNLIKELY(!fn)) {
        (void)placement_enter(frame, task->cost);
        conclude_own(&agenda, task, NULL);
    } else if (UNLIKELY(task_is(task, TASK_PIECE))) {
        run_piece(&agenda, task, fn);
    } else {
        struct ending ending = call_task(frame, task, fn);
        if (LIKELY(ending.ran && !ending.code))
            conclude_success(&agenda, task);
        else
            conclude_own(
                &agenda, task,
                &(struct ending){ending.ran, ending.refused, ending.cancelled, ending.code});
    }
    conclude_agenda(&agenda);
}

static INLINED void run_and_prune(struct frame *frame, struct task *task, uint64_t state)
{
    enum paddock_urgency urgency = task->urgency;
    paddock_fn *fn = claim(task, state);
    submit_prune(frame->group, frame, urgency, task_entry_is_dead);
    run_claimed(frame, task, fn);
}

NOT_INLINED void finish_run(struct frame *frame, struct task *task)
{
    run_and_prune(frame, task, task_state(task));
}

void finish_run_nested(struct frame *frame, struct task *task, uint64_t state)
{
    struct frame nested;
    frame_push_within(&nested, frame);
    run_and_prune(&nested, task, state);
    frame_pop(&nested);
}

FLATTENED bool finish_run_entry(struct frame *frame, struct item *item, uint64_t ticket)
{
    struct task *task = task_of(item);
    uint64_t state = UNLIKELY(ticket == ENTRY_SPILLED) ? task_lock(task) & ~(uint64_t)TASK_SPILLED
                                                       : task_lock_if(task, ticket);
    if (UNLIKELY(!task_can_start_in(state))) {
        if (state)
            task_unlock_or_free(frame->sched, task, state, task_item_cache(frame));
        return false;
    }
    paddock_fn *fn = claim(task, state);
    if (frame->unsettled && task_of(frame->unsettled)->parent != task->parent)
        conclude_settle(frame, false);
    run_claimed(frame, task, fn);
    return true;
}

void finish_spill(struct item *item, uint64_t ticket)
{
    struct task *task = task_of(item);
    if (!task_lock_if(task, ticket))
        return;
    if (task_can_start(task))
        task_spill(task);
    task_unlock(task);
}

NOT_INLINED void finish_make_ready(struct task *task, struct frame *frame)
{
    struct agenda agenda = {.sched = task->group->sched, .frame = frame};
    conclude_unblock(&agenda, task, task_state(task));
    conclude_agenda(&agenda);
}

NOT_INLINED void finish_cancel(struct task *task, struct frame *frame)
{
    struct agenda agenda = {.sched = task->group->sched, .frame = frame};
    conclude_mark_cancelled(&agenda, task);
    task_unlock(task);
    conclude_agenda(&agenda);
}

void finish_dismiss_pieces(struct task *task, struct frame *frame)
{
    struct agenda agenda = {.sched = task->group->sched, .frame = frame};
    for (struct task *child = task_children(task); child; child = child->older) {
        task_lock(child);
        if (task_is(child, TASK_PIECE) && task_phase(child) == TASK_READY)
            conclude_mark_cancelled(&agenda, child);
        task_unlock(child);
    }
    task_unlock(task);
    conclude_agenda(&agenda);
}

NOT_INLINED void finish_return(struct task *piece, struct frame *frame)
{
    struct agenda agenda = {.sched = piece->group->sched, .frame = frame};
    conclude_own(&agenda, piece, &(struct ending){.ran = true});
    conclude_agenda(&agenda);
}

static void cancel_each(void *data, struct task *task)
{
    (void)data;
    finish_cancel(task, NULL);
}

/* A task that is being submitted may be missed. It sees the gate when it is about to start. */
void finish_cancel_within(struct sched *sched, const struct gate *gate)
{
    if (count_within(sched, gate, COUNT_UNFINISHED))
        target_each(sched, (struct target){TARGET_GATE, (void *)gate, 0}, cancel_each, NULL);
}

NOT_INLINED void finish_cancel_if_late(struct task *task)
{
    if (!task_is(task, TASK_CANCELLED) && is_late(task)) {
        task_lock(task);
        finish_cancel(task, NULL);
    }
}

uint64_t finish_expire(struct task *task, struct frame *frame)
{
    bool due = task_phase(task) < TASK_RUNNING && task->extra && task->extra->deadline;
    uint64_t deadline = due ? task->extra->deadline : NEVER;
    if (!clock_passed(deadline)) {
        task_unlock(task);
        return deadline;
    }
    finish_cancel(task, frame);
    return NEVER;
}

static void expire_each(void *tasks, struct task *task)
{
    if (finish_expire(task, NULL) != NEVER)
        tasks_note_deadline(tasks);
}

void finish_expire_all(struct tasks *tasks)
{
    if (!atomic_load(&tasks->expiries))
        return;
    atomic_fetch_sub(&tasks->expiries, 1);
    task_scan(&tasks->sched, expire_each, tasks);
}

bool paddock_cancelled(void)
{
    const struct frame *frame = frame_current;
    return frame && frame->group && finish_is_cancelled(frame->group, task_of(frame->owner), true);
}
