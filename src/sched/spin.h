/* Whether a thread should spin before it sleeps: only while recent waits say that it pays. */
#ifndef PADDOCK_SCHED_SPIN_H
#define PADDOCK_SCHED_SPIN_H

#include "base/atomic.h"
#include "base/hint.h"

#include <stdbool.h>

/* Zeroed means "try". Threads may share one: it is written only when it changes, and a lost update
 * costs one poor guess. */
struct spin_history {
    atomic_uint skips;   /* short waits to see before spinning again */
    atomic_uint penalty; /* what `skips` becomes when a spin is wasted */
};

static inline bool spin_pays(const struct spin_history *history)
{
    return !load_relaxed(&history->skips);
}

static inline void spin_succeeded(struct spin_history *history)
{
    unsigned penalty = load_relaxed(&history->penalty);
    if (penalty)
        store_relaxed(&history->penalty, penalty / 2);
}

static inline void spin_wasted(struct spin_history *history)
{
    unsigned penalty = (unsigned)smaller(2 * load_relaxed(&history->penalty) + 1, 255);
    store_relaxed(&history->penalty, penalty);
    store_relaxed(&history->skips, penalty);
}

/* A sleep includes two wake-ups that spinning would have saved, so it may be well over the limit
 * and still count as short. */
static inline void spin_skipped(struct spin_history *history, uint64_t slept, uint64_t limit)
{
    unsigned skips = load_relaxed(&history->skips);
    if (skips && slept < 4 * limit)
        store_relaxed(&history->skips, skips - 1);
}

#endif
