/* Queue delays for the counters, and events for the profiler. */
#ifndef PADDOCK_SCHED_MEASURE_H
#define PADDOCK_SCHED_MEASURE_H

#include "base/clock.h"
#include "sched/frame.h"

/* The times of one job. `ready` is 0 unless it was sampled, and `start` unless it is profiled. */
struct measure {
    uint64_t ready, start;
};

struct measure measure_take(paddock_group *group, uint64_t ready);
void measure_record(const struct frame *frame, struct measure measure);
void measure_record_span(struct sched *sched, enum paddock_event_kind kind, uint64_t start,
                         paddock_label label);

static inline struct measure measure_begin(const struct frame *frame, uint64_t ready)
{
    if (UNLIKELY(ready) || events_are_on(&frame->sched->events))
        return measure_take(frame->group, ready);
    return (struct measure){0, 0};
}

static inline void measure_end(const struct frame *frame, struct measure measure)
{
    if (UNLIKELY(measure.start))
        measure_record(frame, measure);
}

/* The same for a wait, or a worker's idle time. */
static inline uint64_t measure_begin_span(const struct sched *sched)
{
    return events_are_on(&sched->events) ? clock_now() : 0;
}

static inline void measure_end_span(struct sched *sched, enum paddock_event_kind kind,
                                    uint64_t start, paddock_label label)
{
    if (UNLIKELY(start))
        measure_record_span(sched, kind, start, label);
}

#endif
