/* Getting work into a group. */
#include "sched/submit.h"

#include "base/clock.h"
#include "sched/crew.h"

#include <errno.h>

enum { DEAD_BEFORE_PRUNING = 16 };

NOT_INLINED int submit_rejected(paddock_group *group, size_t count, int code)
{
    atomic_fetch_add(&group->tallies.rejected, count);
    return code;
}

/* The job goes untimed if memory is short. */
static NOT_INLINED struct entry timed_entry(struct submission submission, paddock_job job)
{
    uint64_t serial = 0;
    struct timed_job *timed =
        heap_take(&submission.group->sched->small, &submission.caches->small, &serial);
    submission.queue->until_sample = SUBMIT_SAMPLE_PERIOD;
    if (!timed)
        return entry_for_job(job.fn, job.arg);
    *timed = (struct timed_job){job, clock_now()};
    return entry_for_timed_job(timed);
}

static INLINED int submit_jobs(paddock_group *group, const paddock_job *jobs, size_t count)
{
    struct sched *sched = group->sched;
    if (sched_is_forked(sched))
        return -ECHILD;
    struct submission submission = submit_begin(group, frame_in(sched));
    int code = submit_admit(&submission, NULL, count);
    if (UNLIKELY(code || !submit_reserve(&submission, count))) {
        submit_end(&submission);
        return submit_rejected(group, count, code ? code : -ENOMEM);
    }
    submit_accept(&submission, count);
    for (size_t index = 0; index < count; index++) {
        bool timed = UNLIKELY(!submission.queue->until_sample) || events_are_on(&sched->events);
        submit_push(&submission, timed ? timed_entry(submission, jobs[index])
                                       : entry_for_job(jobs[index].fn, jobs[index].arg));
        submission.queue->until_sample--;
        /* Workers can make a start on a long batch. */
        if (UNLIKELY(index % 4096 == 4095))
            crew_announce(group);
    }
    submit_end(&submission);
    if (count)
        crew_announce(group);
    return 0;
}

FLATTENED int paddock_submit(paddock_group *group, paddock_fn *fn, void *arg)
{
    if (UNLIKELY(!group || !fn))
        return -EINVAL;
    return submit_jobs(group, &(paddock_job){fn, arg}, 1);
}

FLATTENED int paddock_submit_batch(paddock_group *group, const paddock_job *jobs, size_t count)
{
    if (!group || (count && !jobs))
        return -EINVAL;
    for (size_t index = 0; index < count; index++)
        if (!jobs[index].fn)
            return -EINVAL;
    return submit_jobs(group, jobs, count);
}

static struct submission begin_at_level(paddock_group *group, enum paddock_urgency urgency)
{
    if (!load_relaxed(&group->leveled))
        atomic_store(&group->leveled, true);
    lock_take(&group->queues[urgency].push_lock);
    return (struct submission){.group = group, .queue = &group->queues[urgency]};
}

NOT_INLINED void submit_item(paddock_group *group, struct frame *frame,
                             enum paddock_urgency urgency, struct entry entry)
{
    struct submission submission =
        urgency == PADDOCK_NORMAL ? submit_begin(group, frame) : begin_at_level(group, urgency);
    bool reserved = submit_reserve(&submission, 1);
    if (LIKELY(reserved))
        submit_push(&submission, entry);
    submit_end(&submission);
    if (LIKELY(reserved))
        crew_announce(group);
    else
        group->sched->client.spill(entry.arg, entry_ticket(entry));
}

void submit_successor(paddock_group *group, struct frame *frame, enum paddock_urgency urgency,
                      struct entry entry)
{
    if (frame && frame->in_turn && frame->group == group && urgency == PADDOCK_NORMAL &&
        !frame->seat->common && !frame->seat->next.code && !sched_group_is_serial(group))
        frame->seat->next = entry;
    else
        submit_item(group, frame, urgency, entry);
}

void submit_prune(paddock_group *group, struct frame *frame, enum paddock_urgency urgency,
                  queue_test_fn *is_dead)
{
    struct heap *segments = &group->sched->segments;
    if (frame && frame->group == group && !frame->seat->common &&
        ++frame->seat->dead % DEAD_BEFORE_PRUNING == 0)
        queue_drop_newest(&frame->seat->lane, segments, is_dead);
    struct queue *queue = &group->queues[urgency];
    if (LIKELY(queue_is_empty(queue)))
        return;
    queue_drop_oldest(queue, segments, is_dead);
    lock_take(&queue->push_lock);
    queue_drop_newest(queue, segments, is_dead);
    lock_give(&queue->push_lock);
}
