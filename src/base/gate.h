/* The admission gate of a pool, a context, a group or a scope: close, cancel, limit, and the
 * threads that wait on it.
 *
 * A gate counts no work itself. Its owner counts accepted work under a lock that the submitter
 * holds anyway, and finished work in each worker's own memory, and adds those up on request. A
 * limit is a budget of admissions that is counted afresh only when it runs out, so finishing a job
 * never writes to a gate. */
#ifndef PADDOCK_BASE_GATE_H
#define PADDOCK_BASE_GATE_H

#include "base/list.h"
#include "base/lock.h"
#include "base/parker.h"
#include "paddock.h"

enum gate_flag {
    GATE_CLOSED = 1 << 0,
    GATE_CANCELLED = 1 << 1,
    GATE_LIMITED = 1 << 2,
    GATE_LOST = 1 << 3, /* a required group has no CPUs */
    /* Set while a listener wants to hear that: */
    GATE_QUIET = 1 << 4, /* a group or scope has no unfinished work */
    GATE_WORK = 1 << 5,  /* there is new work */
    GATE_PLACE = 1 << 6, /* a place under a cap is free */
    GATE_NEED = 1 << 7,  /* work that only certain threads may run is ready or needed */
    GATE_INTERESTS = GATE_QUIET | GATE_WORK | GATE_PLACE | GATE_NEED
};

struct gate;

/* Returns the places in use. It must pass every lock under which places are taken. */
typedef uint64_t gate_count_fn(struct gate *gate);

struct gate {
    /* Read on every submission; written only when the state or the listeners change. */
    atomic_uint flags;
    _Atomic(struct gate *) outer; /* a group's is its context's or its pool's */
    gate_count_fn *count;

    /* Written by submitters, while there is a limit. */
    OWN_LINE _Atomic int64_t budget;
    struct lock budget_lock;
    uint64_t limit;

    struct lock lock; /* guards the rest */
    struct list listeners;
    int failure;
    uint64_t failed_at;
};

struct gate_listener {
    struct list link;
    struct gate *gate; /* NULL while it is not listening */
    unsigned interests;
    /* Called under the gate's lock. */
    void (*wake)(void *target);
    void *target;
};

void gate_init(struct gate *gate, struct gate *outer, gate_count_fn *count);

/* Opens a gate again for a new owner. */
void gate_reopen(struct gate *gate, struct gate *outer);

/* The flags of `gate` and those around it, up to but without `end`. */
static inline unsigned gate_flags_within(const struct gate *gate, const struct gate *end)
{
    unsigned flags = 0;
    for (; gate != end; gate = load_relaxed(&gate->outer))
        flags |= atomic_load(&gate->flags);
    return flags;
}

static inline unsigned gate_flags(const struct gate *gate)
{
    return gate_flags_within(gate, NULL);
}

bool gate_is_within(const struct gate *gate, const struct gate *outer);
enum paddock_state gate_state(unsigned flags);

void gate_close(struct gate *gate);
void gate_cancel(struct gate *gate);
void gate_set_lost(struct gate *gate, bool lost);
void gate_set_limit(struct gate *gate, uint64_t limit);

/* Admits `count` operations through `gate` and those around it. `passed` and the gates around that
 * one charge them but refuse nothing. The caller holds `lock`, under which it counts what it
 * accepts; the lock may be given up for a moment, and is held again on return.
 * Returns 0, -ESHUTDOWN, -ENODEV or -EAGAIN. */
int gate_admit(struct gate *gate, const struct gate *passed, uint64_t count, struct lock *lock);

/* Keeps the first failure until it is taken. */
void gate_keep_failure(struct gate *gate, int code);

/* Takes the kept failure, and puts it in `code` if it came before `*earliest`. */
void gate_take_failure(struct gate *gate, int *code, uint64_t *earliest);

/* Starts listening, or changes the interests; none stops it. The listener must then look at what it
 * waits for again: a signal from before this call does not reach it. */
void gate_listen(struct gate *gate, struct gate_listener *listener, unsigned interests);

/* A listener that wakes a parked thread. */
struct gate_listener gate_listener_for(struct parker *parker);

/* Wakes the listeners to `news` on `gate` and the gates around it. */
void gate_signal(struct gate *gate, unsigned news);

#endif
