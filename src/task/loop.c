/* The calls that run or submit a loop, and the caller's own part in one. */
#include "task/loop.h"

#include "sched/count.h"
#include "sched/group.h"
#include "sched/measure.h"
#include "sched/submit.h"
#include "task/create.h"
#include "task/finish.h"
#include "task/help.h"
#include "task/ranges.h"
#include "task/wait.h"

#include <stdlib.h>

/* Of the loops that are known to be small, one in so many is timed all the same. */
enum { TIMED_ONE_IN = 64 };

static struct loop_record *record_of(const struct loop *loop)
{
    return &tasks_of(loop->group->sched)->loops[(scatter(loop->key) >> 32) % TASK_LOOP_RECORDS];
}

static bool is_known_small(const struct loop *loop, const struct loop_record *record)
{
    return load_relaxed(&record->key) == loop->key && loop->count <= load_relaxed(&record->small);
}

/* One function may serve cheap loops and dear ones, so bad news counts at once and good slowly. */
static void remember(const struct loop *loop, const struct participant *caller)
{
    struct loop_record *record = record_of(loop);
    uint64_t small = smaller(caller->items, UINT32_MAX) * RANGES_SMALL / larger(caller->elapsed, 1);
    uint64_t known = load_relaxed(&record->small);
    if (load_relaxed(&record->key) != loop->key)
        store_relaxed(&record->key, loop->key);
    else if (small >= known - known / 4)
        small = small < known + known / 4 ? known : smaller(small, known + known / 2 + 1);
    if (small != known)
        store_relaxed(&record->small, (size_t)smaller(small, SIZE_MAX));
    uint64_t tick = clock_coarse();
    if (tick != load_relaxed(&record->tick))
        store_relaxed(&record->tick, tick);
}

static NOT_INLINED void run_timed(struct loop *loop, bool small)
{
    const struct frame *origin = loop->origin;
    struct participant caller = {.share_after = small ? 2 * RANGES_SMALL : 0,
                                 .stop_after = NEVER,
                                 .paced = !origin || !origin->group ||
                                          load_relaxed(&origin->group->paced)};
    ranges_prepare(loop);
    store_relaxed(&loop->joined, 1);
    if (small)
        store_relaxed(&loop->stride, loop->count / 8);
    struct measure measure = measure_begin(frame_current, 0);
    (void)ranges_run(loop, &caller);
    measure_end(frame_current, measure);
    if (caller.items)
        remember(loop, &caller);
}

/* The precise clock would cost a small loop a third of its time. The coarse one, read after the
 * first ranges, still catches a loop that turns out to be far longer than its record. */
static INLINED void run_small(struct loop *loop, const struct loop_record *record)
{
    size_t first = loop->grain ? (size_t)smaller(loop->grain, loop->count)
                               : loop->count / 8 + (loop->count > 1);
    if (first && !ranges_call(loop, 0, first, 0))
        return;
    store_relaxed(&loop->next, first);
    if (UNLIKELY(first && clock_coarse() != load_relaxed(&record->tick)))
        run_timed(loop, true);
    else if (first == loop->count || ranges_call(loop, first, loop->count, 0))
        store_relaxed(&loop->next, loop->count);
}

static INLINED void adopt(struct frame *frame, const struct frame *caller)
{
    if (caller) {
        frame->item = caller->item;
        frame->owner = caller->owner;
        frame->label = caller->label;
    }
}

/* A thread outside the pool is not moved for a loop, and does not jump a serial group's queue. */
static bool outsider_may_enter(paddock_group *group)
{
    return !(load_relaxed(&group->place_id) & PLACEMENT_FIXED) &&
           (!sched_group_is_serial(group) || !group_has_work(group));
}

/* Takes part from outside the group. Returns false if its cap or placement does not allow that. */
static NOT_INLINED bool visit_loop(struct loop *loop, struct frame *caller, bool small)
{
    paddock_group *group = loop->group;
    if (!help_may_serve(caller, group) || (!caller && !outsider_may_enter(group)) ||
        !cap_enter(group, caller ? CAP_NEEDED_WORK : CAP_NEW_WORK))
        return false;
    struct frame *below = frame_current;
    cap_pause(below);
    struct detour detour;
    detour.taken = false;
    struct visit visit;
    visit_begin(&visit, group, caller ? &detour : NULL, PADDOCK_COST_ANY);
    adopt(&visit.frame, caller);
    bool placed = placement_enter(&visit.frame, PADDOCK_COST_ANY);
    if (placed)
        run_timed(loop, small);
    (void)visit_end(&visit);
    placement_return(&detour, group->sched);
    cap_resume(below);
    return placed;
}

/* Returns false if memory is short, and then nothing has run. */
static INLINED bool execute(struct loop *loop, struct frame *caller, bool sampled)
{
    paddock_group *group = loop->group;
    const struct loop_record *record = record_of(loop);
    bool small = is_known_small(loop, record);
    bool quick = small && !sampled && !events_are_on(&group->sched->events);
    struct frame frame;
    if (caller && caller->group == group && help_may_serve(caller, group)) {
        frame_push_within(&frame, caller);
    } else if (quick && !frame_current && !load_relaxed(&group->cap) &&
               load_relaxed(&group->shared) && outsider_may_enter(group)) {
        frame_link(&frame, NULL, group);
    } else if (visit_loop(loop, caller, small)) {
        return true;
    } else {
        ranges_prepare(loop);
        return ranges_recruit(loop, caller);
    }
    adopt(&frame, caller);
    if (quick)
        run_small(loop, record);
    else
        run_timed(loop, small);
    frame_pop(&frame);
    return true;
}

/* A loop inside accepted work passes the pool's gate and those of its caller's group. */
static const struct gate *passed_gate(paddock_group *group, const struct frame *caller)
{
    const struct gate *gate = caller ? &group->gate : NULL;
    while (gate && !gate_is_within(&caller->group->gate, gate))
        gate = load_relaxed(&gate->outer);
    return gate;
}

static INLINED int run(paddock_group *group, struct loop *loop, int *code)
{
    if (sched_is_forked(group->sched))
        return -ECHILD;
    if (frame_current && !frame_has_stack(frame_current))
        return -ENOMEM;
    struct frame *caller = frame_in(group->sched);
    struct submission submission = submit_begin(group, caller);
    int refusal = submit_admit(&submission, passed_gate(group, caller), 1);
    if (LIKELY(!refusal))
        submit_accept(&submission, 1);
    uint64_t serial = load_relaxed(&submission.queue->accepted);
    submit_end(&submission);
    if (UNLIKELY(refusal))
        return submit_rejected(group, 1, refusal);

    loop->group = group;
    loop->origin = frame_current;
    loop->owner = caller ? task_of(caller->owner) : NULL;
    bool started = !loop->count || finish_is_cancelled(group, loop->owner, true) ||
                   execute(loop, caller, (scatter(serial) >> 32) % TIMED_ONE_IN == 0);
    if (loop->root) {
        finish_return(loop->root, caller);
        (void)wait_for_piece(loop->root, caller);
    }
    paddock_result result = loop_result(loop);
    if (UNLIKELY(!started))
        result.outcome = PADDOCK_FAILED;
    else if (UNLIKELY(finish_is_cancelled(group, loop->owner, false)))
        result.outcome = PADDOCK_CANCELLED;
    bool inside = caller && caller->group == group;
    count_ended(inside ? caller->seat : &group->commons, result.outcome);
    if (!inside)
        count_note_quiet(group);
    if (code)
        *code = result.code;
    return started ? (int)result.outcome : -ENOMEM;
}

NOT_INLINED int loop_run(paddock_group *group, struct loop *loop, int *code)
{
    return group ? run(group, loop, code) : -EINVAL;
}

int loop_submit(paddock_task *task, paddock_group *group, struct loop *loop, void *arg,
                const paddock_task_options *options)
{
    loop->group = group;
    return create_task(task, group, (paddock_job){ranges_start, arg}, options, loop);
}

FLATTENED int paddock_for(paddock_group *group, size_t count, paddock_range_fn *fn, void *arg,
                          int *code)
{
    if (UNLIKELY(!group || !fn))
        return -EINVAL;
    struct loop loop;
    loop_init(&loop, fn, arg, count);
    return run(group, &loop, code);
}

static bool describe(struct loop *own, const paddock_loop *loop)
{
    if (!loop || !loop->fn || !ARE_ZERO(loop->reserved))
        return false;
    loop_init(own, NULL, loop->arg, loop->count);
    own->part = loop->fn;
    own->grain = loop->grain;
    own->width = loop->participants;
    own->key = (uintptr_t)loop->fn;
    return true;
}

int paddock_loop_run(paddock_group *group, const paddock_loop *loop, int *code)
{
    struct loop own;
    return describe(&own, loop) ? loop_run(group, &own, code) : -EINVAL;
}

static void free_loop(struct loop *loop, bool succeeded)
{
    (void)succeeded;
    free(loop);
}

int paddock_loop_submit(paddock_task *task, paddock_group *group, const paddock_loop *loop,
                        const paddock_task_options *options)
{
    struct loop *own = malloc(sizeof *own);
    if (!own)
        return -ENOMEM;
    int code = -EINVAL;
    if (describe(own, loop)) {
        own->dispose = free_loop;
        code = loop_submit(task, group, own, loop->arg, options);
    }
    if (code)
        free(own);
    return code;
}
