/* Cells of one size, handed out without malloc() and given back to the kernel after a burst.
 *
 * Cells stay mapped until the heap is destroyed, and the heap never writes to one, so a stale
 * pointer can be checked safely: it sees what the last user left, or zeroes.
 *
 * A block is up to 64 cells and one word with a bit for each free one. Threads move whole words
 * between a block and their caches, so most calls touch no shared memory. */
#ifndef PADDOCK_BASE_HEAP_H
#define PADDOCK_BASE_HEAP_H

#include "base/lock.h"

#include <stdbool.h>

#define HEAP_BLOCK 4096
#define HEAP_HEADER 32
#define HEAP_STRIPES 8

struct heap_block {
    _Atomic uint64_t free;   /* the block is on the heap's list exactly while most cells are free */
    _Atomic(void *) owner;   /* the heap's; zero once the block has been trimmed */
    struct heap_block *next; /* on that list */
    uint16_t untouched;      /* blocks after this one that were never used */
    uint16_t tally;          /* scratch for heap_trim() */
};

/* Belongs to one thread, or to a lock. Zeroed means empty. */
struct heap_cache {
    struct heap_block *source, *sink; /* where cells come from, and where the last one went */
    uint64_t source_cells, sink_cells;
    uint64_t serial;
};

struct heap_region;

struct heap {
    /* Fixed. */
    void *owner;
    unsigned size, per_block, reciprocal;
    unsigned first; /* cells end with the block, so that one of a cache line's size lies in one */

    OWN_LINE struct lock lock; /* guards the next three */
    struct heap_block *blocks; /* those that are mostly free */
    size_t block_count;
    size_t fewest; /* the lowest `block_count` since the last trim: so many were not needed */
    _Atomic(struct heap_region *) regions;
    _Atomic uint64_t serial;

    /* For threads that bring no cache. The first to use a stripe keeps one of its caches for good,
     * and needs no lock; the others share the second. */
    struct heap_stripe {
        OWN_LINE _Atomic uintptr_t keeper;
        struct heap_cache kept;
        OWN_LINE struct lock lock;
        struct heap_cache shared;
    } stripes[HEAP_STRIPES];
};

/* `size` is a multiple of 8, from 64 to HEAP_BLOCK - HEAP_HEADER. */
void heap_init(struct heap *heap, unsigned size, void *owner);
void heap_destroy(struct heap *heap);

/* `cache` may be NULL. `serial` receives a number that no earlier cell had, and that is not zero in
 * its low 16 bits. Returns NULL when memory is short. */
void *heap_take(struct heap *heap, struct heap_cache *cache, uint64_t *serial);
void heap_give(struct heap *heap, struct heap_cache *cache, void *cell);

/* The same for a heap with one cell to a block, which needs no cache. */
void *heap_take_block(struct heap *heap);
void heap_give_block(struct heap *heap, void *cell);

/* Hands a cache's cells back. */
void heap_flush(struct heap *heap, struct heap_cache *cache);

static inline struct heap_block *heap_block_of(void *cell)
{
    return (struct heap_block *)(void *)((char *)cell - ((uintptr_t)cell & (HEAP_BLOCK - 1)));
}

/* Gives the kernel the memory that has not been needed since the last call, or all that is free.
 * One caller at a time. */
void heap_trim(struct heap *heap, bool all);

/* Visits every cell that is in use, and some that are not. */
void heap_scan(struct heap *heap, void (*visit)(void *data, void *cell), void *data);

#endif
