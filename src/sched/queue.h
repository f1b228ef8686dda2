/* An unbounded first-in, first-out queue of entries, in linked segments.
 *
 * Pushers share one lock and takers another, on separate cache lines, so a busy queue moves only
 * its entries between CPUs. The push lock is the caller's to take, because admission happens under
 * it too. Entries become visible through `tail`: its release store pairs with the takers' acquire
 * load, and carries the entries and the links to their segments. */
#ifndef PADDOCK_SCHED_QUEUE_H
#define PADDOCK_SCHED_QUEUE_H

#include "base/heap.h"

/* What `code` means is up to the user: see sched/entry.h. */
struct entry {
    uint64_t code;
    void *arg;
};

#define QUEUE_SEGMENT_SIZE (HEAP_BLOCK - HEAP_HEADER)
#define QUEUE_SEGMENT_ENTRIES ((QUEUE_SEGMENT_SIZE - 4 * sizeof(uint64_t)) / sizeof(struct entry))

struct segment {
    struct segment *next, *previous;
    _Alignas(32) struct entry entries[QUEUE_SEGMENT_ENTRIES];
};

/* Zeroed means empty. */
struct queue {
    /* Written by pushers. Takers read `tail` only when they have caught up with `known_tail`. */
    OWN_LINE struct lock push_lock;
    unsigned room; /* free entries at the end of `last` */
    struct segment *last;
    _Atomic uint64_t tail;
    _Atomic uint64_t accepted; /* operations admitted under the push lock */
    unsigned until_sample;     /* jobs before the next one whose delay is measured */

    /* Written by takers. */
    OWN_LINE struct lock take_lock;
    unsigned used; /* entries of `first` that have been taken */
    struct segment *first;
    _Atomic uint64_t head, known_tail;
};

_Static_assert(sizeof(struct segment) <= QUEUE_SEGMENT_SIZE, "a segment is one cell");
_Static_assert(sizeof(struct queue) == 2 * (size_t)CACHE_LINE, "one line for each end");

bool queue_extend(struct queue *queue, struct heap *segments, size_t count);

/* Under the push lock: makes sure that `count` pushes can follow. False if memory is short. */
static inline bool queue_reserve(struct queue *queue, struct heap *segments, size_t count)
{
    return LIKELY(count <= queue->room) || queue_extend(queue, segments, count);
}

static inline struct entry *queue_next_slot(struct queue *queue)
{
    if (UNLIKELY(!queue->room)) {
        queue->last = queue->last->next;
        queue->room = QUEUE_SEGMENT_ENTRIES;
    }
    return &queue->last->entries[QUEUE_SEGMENT_ENTRIES - queue->room];
}

/* Both under the push lock, after queue_reserve(). */
void queue_push_all(struct queue *queue, const struct entry *entries, size_t count);

static inline void queue_push(struct queue *queue, struct entry entry)
{
    struct entry *slot = queue_next_slot(queue);
    queue->room--;
    /* A recycled segment is in the cache of the CPU that last read it. */
    prefetch_to_write(slot + (queue->room > 32 ? 32 : 0));
    *slot = entry;
    add_alone(&queue->tail, 1);
}

static inline bool queue_is_empty(const struct queue *queue)
{
    uint64_t head = load_relaxed(&queue->head);
    return head >= load_relaxed(&queue->known_tail) && head >= load_acquire(&queue->tail);
}

/* As queue_is_empty(), but it does not miss a push that has begun: see lock_pass(). */
static inline bool queue_is_surely_empty(struct queue *queue)
{
    if (!queue_is_empty(queue))
        return false;
    lock_pass(&queue->push_lock);
    return queue_is_empty(queue);
}

static inline uint64_t queue_length(const struct queue *queue)
{
    uint64_t head = load_relaxed(&queue->head);
    return larger(load_relaxed(&queue->tail), head) - head;
}

/* Takes up to `most` of the oldest entries, and returns how many. */
size_t queue_take(struct queue *queue, struct heap *segments, struct entry *entries, size_t most);

bool queue_take_one(struct queue *queue, struct heap *segments, struct entry *entry);

typedef bool queue_test_fn(struct entry entry);

/* Drop entries from one end for as long as `is_dead` says so. For the newest, the caller must be
 * the only one that can push. */
void queue_drop_oldest(struct queue *queue, struct heap *segments, queue_test_fn *is_dead);
void queue_drop_newest(struct queue *queue, struct heap *segments, queue_test_fn *is_dead);

#endif
