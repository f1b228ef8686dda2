/* Writes profiling events in the Trace Event format, the JSON that Perfetto opens.
 *
 * Runs, waits and idle times nest as calls do, and become slices of their thread. A queue delay
 * overlaps whatever its thread did meanwhile, so it becomes an asynchronous slice, on a track named
 * after its group.
 *
 * Times count from the earliest event. Viewers read them as doubles, and the microseconds of a long
 * uptime would round enough to make neighbouring slices overlap. */
#include "paddock.h"
#include "report/print.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { MICROSECONDS = 3 }; /* the decimal places of a time in nanoseconds */

struct trace {
    FILE *out;
    int process;
    uint64_t origin;
};

static const char *const kind_names[] = {
    [PADDOCK_EVENT_DELAY] = "delay",
    [PADDOCK_EVENT_RUN] = "run",
    [PADDOCK_EVENT_WAIT_TASK] = "wait for task",
    [PADDOCK_EVENT_WAIT_SCOPE] = "wait for scope",
    [PADDOCK_EVENT_WAIT_POOL] = "wait for pool",
    [PADDOCK_EVENT_IDLE] = "idle",
};

/* By thread, then by time, and a slice before those that it holds. */
static int compare_events(const void *left, const void *right)
{
    const paddock_event *a = left, *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->duration < b->duration) - (a->duration > b->duration);
}

static void write_text(const struct trace *trace, const char *key, const char *text)
{
    fprintf(trace->out, ",\"%s\":", key);
    print_quoted(trace->out, text, PRINT_JSON);
}

static void write_time(const struct trace *trace, const char *key, uint64_t time)
{
    fprintf(trace->out, ",\"%s\":", key);
    print_decimal(trace->out, time, MICROSECONDS);
}

static void begin_record(const struct trace *trace, char phase, const paddock_event *event)
{
    fprintf(trace->out, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d", phase, trace->process,
            event->thread);
}

static void end_record(const struct trace *trace, const paddock_event *event)
{
    fprintf(trace->out, ",\"cat\":\"%s\",\"args\":{\"frame\":%" PRIu64, kind_names[event->kind],
            event->frame);
    if (event->worker >= 0)
        fprintf(trace->out, ",\"worker\":%d", event->worker);
    if (event->group[0])
        write_text(trace, "group", event->group);
    if (event->context)
        fprintf(trace->out, ",\"context\":%u", event->context);
    if (event->label)
        write_text(trace, "label", event->label);
    fputs("}}", trace->out);
}

static void write_thread_name(const struct trace *trace, const paddock_event *event)
{
    begin_record(trace, 'M', event);
    fputs(",\"name\":\"thread_name\",\"args\":{\"name\":", trace->out);
    print_quoted(trace->out, event->thread_name[0] ? event->thread_name : "caller", PRINT_JSON);
    fputs("}}", trace->out);
}

static void write_slice(const struct trace *trace, const paddock_event *event)
{
    const char *name = kind_names[event->kind];
    if (event->kind == PADDOCK_EVENT_RUN)
        name = event->label ? event->label : event->group;
    begin_record(trace, 'X', event);
    write_text(trace, "name", name);
    write_time(trace, "ts", event->start - trace->origin);
    write_time(trace, "dur", event->duration);
    end_record(trace, event);
}

/* `id` pairs the beginning of a delay with its end. */
static void write_delay_edge(const struct trace *trace, const paddock_event *event, size_t id,
                             char phase, uint64_t time)
{
    char name[PADDOCK_NAME_SIZE + 32];
    if (event->context)
        snprintf(name, sizeof name, "queued in %s (context %u)", event->group, event->context);
    else
        snprintf(name, sizeof name, "queued in %s", event->group);
    begin_record(trace, phase, event);
    fprintf(trace->out, ",\"id2\":{\"local\":\"0x%zx\"}", id);
    write_text(trace, "name", name);
    write_time(trace, "ts", time - trace->origin);
    end_record(trace, event);
}

static void write_event(const struct trace *trace, const paddock_event *event, size_t id)
{
    if (event->kind == PADDOCK_EVENT_DELAY) {
        write_delay_edge(trace, event, id, 'b', event->start);
        write_delay_edge(trace, event, id, 'e', event->start + event->duration);
    } else {
        write_slice(trace, event);
    }
}

static void write_opening(const struct trace *trace)
{
    fprintf(trace->out,
            "{\"traceEvents\":[\n"
            "{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":",
            trace->process);
    print_quoted(trace->out, program_invocation_short_name, PRINT_JSON);
    fputs("}}", trace->out);
}

static void write_closing(const struct trace *trace, const paddock_profile_state *state)
{
    fprintf(trace->out,
            "\n],\n\"otherData\":{\"epoch\":%" PRIu64 ",\"dropped\":%" PRIu64
            ",\"origin_ns\":%" PRIu64 "}}\n",
            state->epoch, state->dropped, trace->origin);
}

static int write_trace(FILE *out, const paddock_profile_state *state, paddock_event *events,
                       size_t count)
{
    struct trace trace = {.out = out, .process = getpid()};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || events[i].start < trace.origin)
            trace.origin = events[i].start;
    }
    qsort(events, count, sizeof *events, compare_events);

    write_opening(&trace);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || events[i].thread != events[i - 1].thread)
            write_thread_name(&trace, &events[i]);
        write_event(&trace, &events[i], i + 1);
    }
    write_closing(&trace, state);
    return print_finish(out);
}

int paddock_profile_write_trace(paddock_pool *pool, FILE *out)
{
    paddock_profile_state state;
    int result = out ? paddock_profile_status(pool, &state) : -EINVAL;
    if (result < 0)
        return result;

    /* Allocating first means that -ENOMEM loses no event. calloc() may answer 0 with NULL. */
    size_t held = state.held < INT_MAX ? (size_t)state.held : INT_MAX;
    paddock_event *events = calloc(held + 1, sizeof *events);
    if (!events)
        return -ENOMEM;
    int count = paddock_profile_drain(pool, events, held);
    result = count < 0 ? count : write_trace(out, &state, events, (size_t)count);
    free(events);
    return result;
}
