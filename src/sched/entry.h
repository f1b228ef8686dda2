/* What a queue entry stands for: a plain job, a plain job with the time of its submission, or an
 * item, which the scheduler hands to its client without looking inside. */
#ifndef PADDOCK_SCHED_ENTRY_H
#define PADDOCK_SCHED_ENTRY_H

#include "paddock.h"
#include "sched/queue.h"

/* A plain job's code is its function's address. No address starts with these bytes. */
#define ENTRY_KIND_SHIFT 56
enum { ENTRY_ITEM = 0x80, ENTRY_TIMED = 0x81 };

/* The client may take an item for itself while it is queued. So an entry carries a ticket, and
 * one whose ticket is no longer good is dropped. */
struct item {
    struct item *next; /* on a group's spill list */
};

/* The ticket of an item from the spill list. */
#define ENTRY_SPILLED 0

struct timed_job {
    paddock_job job;
    uint64_t submitted;
};

static inline unsigned entry_kind(struct entry entry)
{
    return (unsigned)(entry.code >> ENTRY_KIND_SHIFT);
}

static inline struct entry entry_for_job(paddock_fn *fn, void *arg)
{
    return (struct entry){(uintptr_t)fn, arg};
}

static inline paddock_job entry_job(struct entry entry)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it was made from a function's address */
    return (paddock_job){(paddock_fn *)(uintptr_t)entry.code, entry.arg};
}

static inline struct entry entry_for_timed_job(struct timed_job *job)
{
    return (struct entry){(uint64_t)ENTRY_TIMED << ENTRY_KIND_SHIFT, job};
}

static inline struct entry entry_for_item(struct item *item, uint64_t ticket)
{
    return (struct entry){(uint64_t)ENTRY_ITEM << ENTRY_KIND_SHIFT | ticket, item};
}

static inline uint64_t entry_ticket(struct entry entry)
{
    return entry.code & ((UINT64_C(1) << ENTRY_KIND_SHIFT) - 1);
}

#endif
