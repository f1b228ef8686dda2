/* The profiler's bounded buffer of events, and the texts that they refer to. */
#ifndef PADDOCK_BASE_EVENTS_H
#define PADDOCK_BASE_EVENTS_H

#include "base/lock.h"
#include "paddock.h"

#include <pthread.h>

struct event {
    uint64_t start, duration, frame;
    int32_t thread;
    uint32_t context;
    int16_t worker;
    paddock_label label;
    uint16_t group; /* among the names */
    uint8_t kind;
    bool dedicated;
};

struct events_text {
    uint64_t runs, busy; /* under the buffer's lock */
    uint16_t number;
    char text[];
};

/* Numbers texts from 1. They last until events_destroy(). */
struct events_texts {
    void *tree;                    /* under `naming` */
    struct events_text **numbered; /* changed under both locks, read under either */
    size_t count, capacity;
};

struct events {
    /* Read for every job. */
    atomic_bool on;
    _Atomic uint64_t frame;
    _Atomic(struct events_stage *) stages; /* from the first switch on until events_destroy() */

    OWN_LINE struct lock lock; /* guards the rest */
    struct event *ring;
    size_t capacity, first, held;
    uint64_t epoch, epoch_start, dropped;
    struct events_texts labels, names;
    pthread_mutex_t naming;
};

void events_init(struct events *events);
void events_destroy(struct events *events);

static inline bool events_are_on(const struct events *events)
{
    return UNLIKELY(load_relaxed(&events->on));
}

/* Discards the events and starts a new epoch. Returns 0 or -ENOMEM. */
int events_switch(struct events *events, bool on, size_t capacity);

/* Adds an event, after its delay since `ready` unless that is 0. They wait on a stage until it is
 * full or is collected. The buffer then keeps those that fit, counts the others, and ignores any
 * from before this epoch. */
void events_add(struct events *events, struct event event, uint64_t ready);

/* Brings the buffer and the labels' totals up to date with every event added so far. */
void events_collect(struct events *events);

/* Moves out the oldest collected events, and returns how many. */
size_t events_take(struct events *events, struct event *taken, size_t most);

/* Collects first. */
paddock_profile_state events_state(struct events *events);

/* Returns the text's number, or -ENOSPC or -ENOMEM. */
int events_number(struct events *events, struct events_texts *texts, const char *text);

/* Returns a numbered text and its totals; the text is NULL if there is no such number. */
paddock_label_status events_text(struct events *events, const struct events_texts *texts,
                                 size_t number);

#endif
