/* Running one entry: all of a plain job, or handing an item to the client. */
#include "sched/job.h"

#include "sched/count.h"
#include "sched/measure.h"
#include "sched/placement.h"

#include <errno.h>

int job_unreceived(paddock_result result)
{
    if (result.outcome == PADDOCK_REFUSED)
        return -ENODEV;
    return result.outcome == PADDOCK_FAILED ? result.code : 0;
}

static NOT_INLINED void end_badly(struct frame *frame, paddock_job job,
                                  enum paddock_outcome outcome, int code)
{
    paddock_group *group = frame->group;
    paddock_result result = {outcome, code, outcome == PADDOCK_FAILED};
    lock_take(&group->lock);
    paddock_failure_fn *handler = group->on_failure;
    void *data = group->failure_data;
    lock_give(&group->lock);
    if (handler && outcome == PADDOCK_CANCELLED)
        (void)placement_enter(frame, PADDOCK_COST_ANY);
    if (handler)
        handler(data, job.fn, job.arg, result);
    else if (job_unreceived(result))
        gate_keep_failure(&group->gate, job_unreceived(result));
    count_ended(frame->seat, outcome);
}

static INLINED void run_plain(struct frame *frame, paddock_job job, uint64_t ready)
{
    if (UNLIKELY(sched_group_flags(frame->group) & GATE_CANCELLED)) {
        end_badly(frame, job, PADDOCK_CANCELLED, 0);
    } else if (UNLIKELY(!placement_enter(frame, PADDOCK_COST_ANY))) {
        end_badly(frame, job, PADDOCK_REFUSED, 0);
    } else {
        struct measure measure = measure_begin(frame, ready);
        int code = job.fn(job.arg);
        measure_end(frame, measure);
        if (UNLIKELY(code))
            end_badly(frame, job, PADDOCK_FAILED, code);
        else
            count_ended(frame->seat, PADDOCK_OK);
    }
}

static NOT_INLINED void run_timed(struct frame *frame, struct timed_job *cell)
{
    struct timed_job timed = *cell;
    heap_give(&frame->sched->small, frame->worker ? &frame->worker->caches.small : NULL, cell);
    run_plain(frame, timed.job, timed.submitted);
}

bool job_run(struct frame *frame, struct entry entry)
{
    if (entry_kind(entry) == ENTRY_ITEM)
        return frame->sched->client.run(frame, entry.arg, entry_ticket(entry));
    if (UNLIKELY(frame->unsettled))
        frame->sched->client.settle(frame, false);
    if (UNLIKELY(entry_kind(entry) == ENTRY_TIMED))
        run_timed(frame, entry.arg);
    else
        run_plain(frame, entry_job(entry), 0);
    return true;
}

int paddock_group_on_failure(paddock_group *group, paddock_failure_fn *handler, void *data)
{
    if (!group)
        return -EINVAL;
    if (sched_is_forked(group->sched))
        return -ECHILD;
    lock_take(&group->lock);
    group->on_failure = handler;
    group->failure_data = data;
    lock_give(&group->lock);
    return 0;
}
