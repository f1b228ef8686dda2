/* The profiler's bounded buffer of events, and the texts that they refer to. */
#include "base/events.h"

#include "base/clock.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { STAGES = 64, STAGE_EVENTS = 32 };

/* Spares workers the buffer's lock, which all of them would otherwise take after every job. A
 * stage's lock is taken before the buffer's. */
struct events_stage {
    OWN_LINE struct lock lock;
    size_t count;
    struct event events[STAGE_EVENTS];
};

void events_init(struct events *events)
{
    *events = (struct events){.naming = PTHREAD_MUTEX_INITIALIZER};
}

static void free_text(void *text)
{
    free(CONTAINER_OF(text, struct events_text, text));
}

static void destroy_texts(struct events_texts *texts)
{
    tdestroy(texts->tree, free_text);
    free(texts->numbered);
}

void events_destroy(struct events *events)
{
    destroy_texts(&events->labels);
    destroy_texts(&events->names);
    free(events->ring);
    free(load_relaxed(&events->stages));
}

static bool make_stages(struct events *events)
{
    if (atomic_load(&events->stages))
        return true;
    struct events_stage *none = NULL;
    struct events_stage *stages =
        aligned_alloc(_Alignof(struct events_stage), STAGES * sizeof *stages);
    if (!stages)
        return false;
    memset(stages, 0, STAGES * sizeof *stages);
    if (!atomic_compare_exchange_strong(&events->stages, &none, stages))
        free(stages);
    return true;
}

int events_switch(struct events *events, bool on, size_t capacity)
{
    if (capacity > PTRDIFF_MAX / sizeof(struct event) || (on && !make_stages(events)))
        return -ENOMEM;
    struct event *ring = capacity ? calloc(capacity, sizeof *ring) : NULL;
    if (capacity && !ring)
        return -ENOMEM;
    events_collect(events); /* the labels' totals outlast the epoch */
    lock_take(&events->lock);
    struct event *old = events->ring;
    events->ring = ring;
    events->capacity = capacity;
    events->first = events->held = 0;
    events->dropped = 0;
    events->epoch++;
    events->epoch_start = clock_now();
    store_relaxed(&events->on, on);
    lock_give(&events->lock);
    free(old);
    return 0;
}

static size_t wrapped(const struct events *events, size_t position)
{
    return position < events->capacity ? position : position - events->capacity;
}

/* Under the stage's lock. */
static NOT_INLINED void empty_stage(struct events *events, struct events_stage *stage)
{
    lock_take(&events->lock);
    for (const struct event *event = stage->events; event < stage->events + stage->count; event++) {
        if (!load_relaxed(&events->on) || event->start < events->epoch_start)
            continue;
        if (event->kind == PADDOCK_EVENT_RUN && event->label - 1U < events->labels.count) {
            events->labels.numbered[event->label - 1]->runs++;
            events->labels.numbered[event->label - 1]->busy += event->duration;
        }
        if (events->held == events->capacity)
            events->dropped++;
        else
            events->ring[wrapped(events, events->first + events->held++)] = *event;
    }
    lock_give(&events->lock);
    stage->count = 0;
}

void events_add(struct events *events, struct event event, uint64_t ready)
{
    struct events_stage *stages = load_acquire(&events->stages); /* pairs with make_stages() */
    if (!stages)
        return;
    struct events_stage *stage = &stages[(event.worker + 1) % STAGES];
    lock_take(&stage->lock);
    if (stage->count + 2 > STAGE_EVENTS)
        empty_stage(events, stage);
    if (ready) {
        struct event *delay = &stage->events[stage->count++];
        *delay = event;
        delay->kind = PADDOCK_EVENT_DELAY;
        delay->start = ready;
        delay->duration = event.start - ready;
    }
    stage->events[stage->count++] = event;
    lock_give(&stage->lock);
}

void events_collect(struct events *events)
{
    struct events_stage *stages = atomic_load(&events->stages);
    for (size_t each = 0; stages && each < STAGES; each++) {
        lock_take(&stages[each].lock);
        if (stages[each].count)
            empty_stage(events, &stages[each]);
        lock_give(&stages[each].lock);
    }
}

size_t events_take(struct events *events, struct event *taken, size_t most)
{
    size_t count = 0;
    lock_take(&events->lock);
    for (; count < most && events->held; events->held--) {
        taken[count++] = events->ring[events->first];
        events->first = wrapped(events, events->first + 1);
    }
    lock_give(&events->lock);
    return count;
}

paddock_profile_state events_state(struct events *events)
{
    events_collect(events);
    lock_take(&events->lock);
    paddock_profile_state state = {.on = load_relaxed(&events->on),
                                   .epoch = events->epoch,
                                   .held = events->held,
                                   .dropped = events->dropped};
    lock_give(&events->lock);
    return state;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

static bool make_room(struct events *events, struct events_texts *texts)
{
    if (texts->count < texts->capacity)
        return true;
    size_t capacity = 2 * texts->capacity + 16;
    lock_take(&events->lock);
    struct events_text **numbered =
        reallocarray(texts->numbered, capacity, sizeof(struct events_text *));
    if (numbered) {
        texts->numbered = numbered;
        texts->capacity = capacity;
    }
    lock_give(&events->lock);
    return numbered != NULL;
}

static int add_text(struct events *events, struct events_texts *texts, const char *text)
{
    if (texts->count == UINT16_MAX)
        return -ENOSPC;
    size_t size = strlen(text) + 1;
    struct events_text *added = calloc(1, sizeof *added + size);
    if (added)
        memcpy(added->text, text, size);
    if (!added || !make_room(events, texts) || !tsearch(added->text, &texts->tree, compare_texts)) {
        free(added);
        return -ENOMEM;
    }
    added->number = (uint16_t)(texts->count + 1);
    lock_take(&events->lock);
    texts->numbered[texts->count++] = added;
    lock_give(&events->lock);
    return added->number;
}

int events_number(struct events *events, struct events_texts *texts, const char *text)
{
    pthread_mutex_lock(&events->naming);
    char **found = tfind(text, &texts->tree, compare_texts);
    int number = found ? CONTAINER_OF(*found, struct events_text, text)->number
                       : add_text(events, texts, text);
    pthread_mutex_unlock(&events->naming);
    return number;
}

paddock_label_status events_text(struct events *events, const struct events_texts *texts,
                                 size_t number)
{
    paddock_label_status status = {0};
    lock_take(&events->lock);
    if (number - 1 < texts->count) {
        const struct events_text *text = texts->numbered[number - 1];
        status = (paddock_label_status){.text = text->text, .runs = text->runs, .busy = text->busy};
    }
    lock_give(&events->lock);
    return status;
}
