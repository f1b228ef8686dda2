/* The public calls that switch the profiler and read its events. */
#include "pool/pool.h"

#include <limits.h>

enum { USUAL_CAPACITY = 4096, DRAIN_STEP = 64 };

static struct events *events_of(paddock_pool *pool)
{
    return &pool_sched(pool)->events;
}

int paddock_profile_start(paddock_pool *pool, const paddock_profile_options *options)
{
    int code = options && !ARE_ZERO(options->reserved) ? -EINVAL : pool_check(pool);
    size_t capacity = options && options->has_capacity ? options->capacity : USUAL_CAPACITY;
    return code ? code : events_switch(events_of(pool), true, capacity);
}

int paddock_profile_stop(paddock_pool *pool)
{
    int code = pool_check(pool);
    return code ? code : events_switch(events_of(pool), false, 0);
}

int paddock_profile_label(paddock_pool *pool, const char *text, paddock_label *label)
{
    int code = text && label ? pool_check(pool) : -EINVAL;
    int number = code ? code : events_number(events_of(pool), &events_of(pool)->labels, text);
    if (number < 0)
        return number;
    *label = (paddock_label)number;
    return 0;
}

int paddock_profile_labels(paddock_pool *pool, paddock_label_status *labels, size_t capacity)
{
    int code = capacity && !labels ? -EINVAL : pool_check(pool);
    if (code)
        return code;
    events_collect(events_of(pool));
    for (size_t count = 0;; count++) {
        paddock_label_status status =
            events_text(events_of(pool), &events_of(pool)->labels, count + 1);
        if (!status.text)
            return (int)count;
        if (count < capacity)
            labels[count] = status;
    }
}

int paddock_profile_frame(paddock_pool *pool, uint64_t frame)
{
    int code = pool_check(pool);
    if (!code)
        store_relaxed(&events_of(pool)->frame, frame);
    return code;
}

int paddock_profile_status(paddock_pool *pool, paddock_profile_state *state)
{
    int code = state ? pool_check(pool) : -EINVAL;
    if (!code)
        *state = events_state(events_of(pool));
    return code;
}

static bool have_same_names(const struct event *a, const struct event *b)
{
    return a->label == b->label && a->group == b->group && a->worker == b->worker &&
           a->dedicated == b->dedicated;
}

static void spell_names(struct events *events, const struct event *event, paddock_event *out)
{
    *out = (paddock_event){0};
    if (event->label)
        out->label = events_text(events, &events->labels, event->label).text;
    if (event->group)
        (void)snprintf(out->group, sizeof out->group, "%s",
                       events_text(events, &events->names, event->group).text);
    if (event->worker >= 0)
        worker_name(out->thread_name, (unsigned)event->worker, event->dedicated);
}

/* Neighbours mostly have the same names, which cost more to spell than a job does to run. */
static void spell_out(struct events *events, const struct event *taken, size_t count,
                      paddock_event *out)
{
    paddock_event names;
    for (const struct event *event = taken; event < taken + count; event++, out++) {
        if (event == taken || !have_same_names(event, event - 1))
            spell_names(events, event, &names);
        *out = names;
        out->kind = (enum paddock_event_kind)event->kind;
        out->thread = event->thread;
        out->worker = event->worker;
        out->context = event->context;
        out->start = event->start;
        out->duration = event->duration;
        out->frame = event->frame;
    }
}

int paddock_profile_drain(paddock_pool *pool, paddock_event *events, size_t capacity)
{
    int code = capacity && !events ? -EINVAL : pool_check(pool);
    if (code)
        return code;
    size_t most = (size_t)smaller(smaller(capacity, INT_MAX), events_state(events_of(pool)).held);
    size_t count = 0;
    for (size_t taken = 1; taken && count < most;) {
        struct event step[DRAIN_STEP];
        taken = events_take(events_of(pool), step, (size_t)smaller(DRAIN_STEP, most - count));
        spell_out(events_of(pool), step, taken, events + count);
        count += taken;
    }
    return (int)count;
}
