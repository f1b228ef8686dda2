/* Getting work into a group: admission, and the choice of queue. */
#ifndef PADDOCK_SCHED_SUBMIT_H
#define PADDOCK_SCHED_SUBMIT_H

#include "sched/frame.h"

/* The delay of one job in so many is measured. A prime does not fall in step with a workload. */
#define SUBMIT_SAMPLE_PERIOD 127

/* Picks about as many of a run of serial numbers, starting with 0. */
static inline bool submit_is_sampled(uint64_t serial)
{
    return scatter(serial) < UINT64_MAX / SUBMIT_SAMPLE_PERIOD;
}

/* A locked queue, between submit_begin() and submit_end(). */
struct submission {
    paddock_group *group;
    struct queue *queue;
    struct seat *seat;     /* whose lane the queue is, or NULL */
    struct caches *caches; /* may be used until the end */
};

/* Chooses the queue for the caller's work. A worker in this group uses its own lane while the
 * group's queue is empty, which keeps each thread's jobs in order and related work on one CPU. */
static INLINED struct submission submit_choose(paddock_group *group, struct frame *frame)
{
    struct submission submission = {group, &group->queues[PADDOCK_NORMAL], NULL, &group->caches};
    if (frame && frame->worker) {
        submission.caches = &frame->worker->caches;
        if (frame->group != group) {
            frame->worker->interrupted = true;
        } else if (!frame->seat->common && !sched_group_is_serial(group) &&
                   queue_is_empty(submission.queue)) {
            submission.seat = frame->seat;
            submission.queue = &frame->seat->lane;
        }
    }
    return submission;
}

static INLINED struct submission submit_begin(paddock_group *group, struct frame *frame)
{
    struct submission submission = submit_choose(group, frame);
    lock_take(&submission.queue->push_lock);
    return submission;
}

/* Asks the gates, as gate_admit() does. On success the caller either calls submit_accept() or
 * abandons the work; nothing has to be given back. */
static INLINED int submit_admit(const struct submission *submission, const struct gate *passed,
                                size_t count)
{
    if (LIKELY(!(sched_group_flags(submission->group) & (GATE_CLOSED | GATE_LIMITED | GATE_LOST))))
        return 0;
    return gate_admit(&submission->group->gate, passed, count, &submission->queue->push_lock);
}

static INLINED bool submit_reserve(const struct submission *submission, size_t count)
{
    return queue_reserve(submission->queue, &submission->group->sched->segments, count);
}

static INLINED void submit_accept(const struct submission *submission, size_t count)
{
    add_alone(&submission->queue->accepted, count);
}

/* Lets other workers know that the lane is worth a look. Before pushing to it. */
static INLINED void submit_open_lane(paddock_group *group, struct seat *seat)
{
    if (UNLIKELY(!seat->open)) {
        seat->open = true;
        atomic_fetch_add(&group->open_lanes, 1);
    }
}

/* After submit_reserve(). crew_announce() must follow submit_end(). */
static INLINED void submit_push(const struct submission *submission, struct entry entry)
{
    if (submission->seat)
        submit_open_lane(submission->group, submission->seat);
    queue_push(submission->queue, entry);
}

static INLINED void submit_end(const struct submission *submission)
{
    lock_give(&submission->queue->push_lock);
}

/* Counts rejected submissions, and returns `code`. */
int submit_rejected(paddock_group *group, size_t count, int code);

/* Queues an item of accepted work. It cannot fail. */
void submit_item(paddock_group *group, struct frame *frame, enum paddock_urgency urgency,
                 struct entry entry);

/* The same, from a job that has returned: the worker may run this item next, waking nobody. No user
 * code may run on this thread before the frame's job is over. */
void submit_successor(paddock_group *group, struct frame *frame, enum paddock_urgency urgency,
                      struct entry entry);

/* Drops dead entries that the caller left behind, so that they do not pile up. */
void submit_prune(paddock_group *group, struct frame *frame, enum paddock_urgency urgency,
                  queue_test_fn *is_dead);

#endif
