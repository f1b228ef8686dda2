/* Queue delays for the counters, and events for the profiler. */
#include "sched/measure.h"

#include "sched/submit.h"

#include <unistd.h>

static void count_delay(struct group_tallies *tallies, uint64_t delay)
{
    uint64_t microseconds = delay / MICROSECOND;
    unsigned bucket = microseconds ? 64 - (unsigned)__builtin_clzll(microseconds) : 0;
    atomic_fetch_add(&tallies->delays[smaller(bucket, PADDOCK_DELAY_BUCKETS - 1)], 1);
    atomic_fetch_add(&tallies->delay_sum, delay);
}

NOT_INLINED struct measure measure_take(paddock_group *group, uint64_t ready)
{
    uint64_t now = clock_now();
    bool profiled = events_are_on(&group->sched->events);
    /* The profiler times every job, but the histogram stays a sample. */
    if (ready && (!profiled || submit_is_sampled(now)))
        count_delay(&group->tallies, now - smaller(ready, now));
    return (struct measure){smaller(ready, now), profiled ? now : 0};
}

static uint16_t name_number(paddock_group *group)
{
    int number = load_relaxed(&group->name_number);
    if (UNLIKELY(!number)) {
        struct events *events = &group->sched->events;
        number = events_number(events, &events->names, group->name);
        number = number < 0 ? 0 : number;
        store_relaxed(&group->name_number, number);
    }
    return (uint16_t)number;
}

/* gettid() is a system call, which would double the cost of an event. The C library knows the id
 * already, and gives it away in the thread's CPU clock: the kernel numbers that (~id << 3) | kind.
 */
static int32_t own_thread_id(void)
{
    clockid_t clock;
    return pthread_getcpuclockid(pthread_self(), &clock) ? gettid() : ~clock >> 3;
}

static struct event event_until_now(struct sched *sched, const struct frame *frame,
                                    enum paddock_event_kind kind, uint64_t start)
{
    struct event event = {.start = start,
                          .duration = clock_now() - start,
                          .frame = load_relaxed(&sched->events.frame),
                          .kind = (uint8_t)kind,
                          .worker = -1};
    if (frame && frame->worker) {
        event.thread = load_relaxed(&frame->worker->thread);
        event.worker = (int16_t)frame->worker->index;
        event.dedicated = load_relaxed(&frame->worker->home) != NULL;
    } else {
        event.thread = own_thread_id();
    }
    if (frame && frame->group) {
        event.group = name_number(frame->group);
        event.context = frame->group->context;
    }
    return event;
}

FLATTENED NOT_INLINED void measure_record(const struct frame *frame, struct measure measure)
{
    struct event event = event_until_now(frame->sched, frame, PADDOCK_EVENT_RUN, measure.start);
    event.label = frame->label;
    events_add(&frame->sched->events, event, measure.ready);
}

NOT_INLINED void measure_record_span(struct sched *sched, enum paddock_event_kind kind,
                                     uint64_t start, paddock_label label)
{
    const struct frame *frame = frame_current;
    struct event event =
        event_until_now(sched, frame && frame->sched == sched ? frame : NULL, kind, start);
    event.label = label;
    events_add(&sched->events, event, 0);
}
