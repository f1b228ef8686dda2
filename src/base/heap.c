/* Cells of one size. A region is mapped at once; its units are put to use and trimmed singly. */
#include "base/heap.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    UNIT = 64 * 1024, /* the largest page size in use */
    UNIT_BLOCKS = UNIT / HEAP_BLOCK,
    REGION_UNITS = 32,
    REGION = REGION_UNITS * UNIT, /* one huge page */
    KEPT_BLOCKS = 2 * UNIT_BLOCKS,
    SERIAL_BATCH = 1 << 16,
    /* Cells go out in order of address, and were often last used on another CPU. */
    FETCH_AHEAD = 8 * CACHE_LINE
};

_Static_assert(sizeof(struct heap_block) <= HEAP_HEADER, "cells start after the header");

struct heap_region {
    struct heap_region *next; /* fixed once the region is listed */
    char *mapping, *start;
    _Atomic uint32_t used; /* a bit for each unit */
    uint32_t doomed;       /* the trimmer's */
    bool huge;
};

void heap_init(struct heap *heap, unsigned size, void *owner)
{
    unsigned per_block = (HEAP_BLOCK - HEAP_HEADER) / size;
    *heap = (struct heap){.owner = owner,
                          .size = size,
                          .per_block = per_block,
                          .first = HEAP_BLOCK - per_block * size,
                          .reciprocal = (1U << 20) / size + 1};
}

void heap_destroy(struct heap *heap)
{
    for (struct heap_region *region = heap->regions, *next; region; region = next) {
        next = region->next;
        (void)munmap(region->mapping, 2 * (size_t)REGION);
        free(region);
    }
}

static uint64_t every_cell(const struct heap *heap)
{
    return (UINT64_C(1) << heap->per_block) - 1;
}

static void *cell_at(const struct heap *heap, struct heap_block *block, unsigned index)
{
    return (char *)block + heap->first + (size_t)index * heap->size;
}

static struct heap_block *block_at(char *unit, unsigned index)
{
    return (struct heap_block *)(void *)(unit + (size_t)index * HEAP_BLOCK);
}

static void list_blocks(struct heap *heap, struct heap_block *first, struct heap_block *last,
                        size_t count)
{
    lock_take(&heap->lock);
    last->next = heap->blocks;
    heap->blocks = first;
    heap->block_count += count;
    lock_give(&heap->lock);
}

static bool add_region(struct heap *heap)
{
    struct heap_region *region = calloc(1, sizeof *region);
    if (!region)
        return false;
    region->mapping = mmap(NULL, 2 * (size_t)REGION, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (region->mapping == MAP_FAILED) {
        free(region);
        return false;
    }
    region->start = region->mapping + (-(uintptr_t)region->mapping & (REGION - 1));
    region->next = load_acquire(&heap->regions);
    /* In a burst, faulting small pages in costs more than the jobs do. A small pool stays small. */
    region->huge = region->next != NULL;
    if (region->huge)
        (void)madvise(region->start, REGION, MADV_HUGEPAGE);
    else /* many systems give huge pages unasked */
        (void)madvise(region->mapping, 2 * (size_t)REGION, MADV_NOHUGEPAGE);
    while (!atomic_compare_exchange_weak(&heap->regions, &region->next, region)) {
    }
    return true;
}

/* Takes the unit from the oldest region that has one, so that the others can empty. */
static char *claim_unit(struct heap *heap)
{
    for (;;) {
        struct heap_region *oldest = NULL;
        for (struct heap_region *region = load_acquire(&heap->regions); region;
             region = region->next)
            if (load_relaxed(&region->used) != UINT32_MAX)
                oldest = region;
        if (!oldest && !add_region(heap))
            return NULL;
        uint32_t used = oldest ? load_relaxed(&oldest->used) : UINT32_MAX;
        if (used != UINT32_MAX &&
            atomic_compare_exchange_strong(&oldest->used, &used, used | (used + 1)))
            return oldest->start + (size_t)__builtin_ctz(~used) * UNIT;
    }
}

/* Blocks are prepared one ahead of their use, so that a small pool touches few pages. */
static void prepare(struct heap *heap, struct heap_block *block, unsigned untouched)
{
    block->untouched = (uint16_t)untouched;
    store_release(&block->owner, heap->owner);
    store_relaxed(&block->free, every_cell(heap));
    list_blocks(heap, block, block, 1);
}

static NOT_INLINED bool refill(struct heap *heap, struct heap_cache *cache)
{
    for (;;) {
        lock_take(&heap->lock);
        struct heap_block *block = heap->blocks;
        if (block) {
            heap->blocks = block->next;
            prefetch_to_write(block->next);
            if (--heap->block_count < heap->fewest)
                heap->fewest = heap->block_count;
        }
        lock_give(&heap->lock);
        if (block) {
            if (block->untouched)
                prepare(heap, block_at((char *)block, 1), block->untouched - 1U);
            block->untouched = 0;
            cache->source = block;
            cache->source_cells = atomic_exchange(&block->free, 0);
            char *first = cell_at(heap, block, (unsigned)__builtin_ctzll(cache->source_cells));
            for (size_t ahead = 0; ahead < FETCH_AHEAD; ahead += CACHE_LINE)
                prefetch_to_write(first + ahead);
            return true;
        }
        char *unit = claim_unit(heap);
        if (!unit)
            return false;
        prepare(heap, block_at(unit, 0), UNIT_BLOCKS - 1);
    }
}

static bool is_worth_listing(const struct heap *heap, uint64_t free)
{
    return 2 * (unsigned)__builtin_popcountll(free) > heap->per_block;
}

static NOT_INLINED void hand_back(struct heap *heap, struct heap_block *block, uint64_t cells)
{
    if (!cells)
        return;
    uint64_t before = atomic_fetch_or(&block->free, cells);
    if (is_worth_listing(heap, before | cells) && !is_worth_listing(heap, before))
        list_blocks(heap, block, block, 1);
}

static INLINED void *take_cached(struct heap *heap, struct heap_cache *cache, uint64_t *serial)
{
    if (UNLIKELY(!cache->source_cells) && !refill(heap, cache))
        return NULL;
    if (UNLIKELY(!(cache->serial % SERIAL_BATCH)))
        cache->serial = atomic_fetch_add(&heap->serial, SERIAL_BATCH) + 1;
    *serial = cache->serial++;
    unsigned index = (unsigned)__builtin_ctzll(cache->source_cells);
    cache->source_cells &= cache->source_cells - 1;
    char *cell = cell_at(heap, cache->source, index);
    prefetch_to_write(cell + FETCH_AHEAD);
    if (heap->size > CACHE_LINE)
        prefetch_to_write(cell + FETCH_AHEAD + CACHE_LINE);
    return cell;
}

static INLINED void give_cached(struct heap *heap, struct heap_cache *cache, void *cell)
{
    struct heap_block *block = heap_block_of(cell);
    unsigned offset = (unsigned)((char *)cell - (char *)block) - heap->first;
    uint64_t bit = UINT64_C(1) << (offset * heap->reciprocal >> 20);
    if (block == cache->source) {
        cache->source_cells |= bit;
    } else if (LIKELY(block == cache->sink)) {
        cache->sink_cells |= bit;
    } else {
        hand_back(heap, cache->sink, cache->sink_cells);
        cache->sink = block;
        cache->sink_cells = bit;
    }
}

static INLINED struct heap_stripe *own_stripe(struct heap *heap, uintptr_t self)
{
    return &heap->stripes[(scatter(self) >> 32) % HEAP_STRIPES];
}

static INLINED struct heap_cache *open_stripe(struct heap_stripe *stripe, uintptr_t self)
{
    uintptr_t keeper = load_acquire(&stripe->keeper);
    if (LIKELY(keeper == self) ||
        (!keeper && atomic_compare_exchange_strong(&stripe->keeper, &keeper, self)))
        return &stripe->kept;
    lock_take(&stripe->lock);
    return &stripe->shared;
}

/* A later thread may be given the keeper's id, and then carries on from this release. */
static INLINED void close_stripe(struct heap_stripe *stripe, const struct heap_cache *cache,
                                 uintptr_t self)
{
    if (cache == &stripe->kept)
        store_release(&stripe->keeper, self);
    else
        lock_give(&stripe->lock);
}

static NOT_INLINED void *take_striped(struct heap *heap, uint64_t *serial)
{
    uintptr_t self = pthread_self();
    struct heap_stripe *stripe = own_stripe(heap, self);
    struct heap_cache *cache = open_stripe(stripe, self);
    void *cell = take_cached(heap, cache, serial);
    close_stripe(stripe, cache, self);
    return cell;
}

static NOT_INLINED void give_striped(struct heap *heap, void *cell)
{
    uintptr_t self = pthread_self();
    struct heap_stripe *stripe = own_stripe(heap, self);
    struct heap_cache *cache = open_stripe(stripe, self);
    give_cached(heap, cache, cell);
    close_stripe(stripe, cache, self);
}

void *heap_take(struct heap *heap, struct heap_cache *cache, uint64_t *serial)
{
    return cache ? take_cached(heap, cache, serial) : take_striped(heap, serial);
}

void heap_give(struct heap *heap, struct heap_cache *cache, void *cell)
{
    if (cache)
        give_cached(heap, cache, cell);
    else
        give_striped(heap, cell);
}

NOT_INLINED void *heap_take_block(struct heap *heap)
{
    struct heap_cache cache = {0};
    return refill(heap, &cache) ? cell_at(heap, cache.source, 0) : NULL;
}

NOT_INLINED void heap_give_block(struct heap *heap, void *cell)
{
    hand_back(heap, heap_block_of(cell), 1);
}

void heap_flush(struct heap *heap, struct heap_cache *cache)
{
    hand_back(heap, cache->source, cache->source_cells);
    hand_back(heap, cache->sink, cache->sink_cells);
    *cache = (struct heap_cache){.serial = cache->serial};
}

/* Trimming. The trimmer takes the whole list for itself. A listed block whose cells are all free
 * cannot change, so a unit of such blocks is the trimmer's to give away. */

static char *unit_of(struct heap_block *block)
{
    return (char *)block - ((uintptr_t)block & (UNIT - 1));
}

static struct heap_block *first_of_unit(struct heap_block *block)
{
    return block_at(unit_of(block), 0);
}

static void doom(struct heap *heap, const char *unit)
{
    for (struct heap_region *region = load_acquire(&heap->regions); region; region = region->next)
        if ((uintptr_t)unit - (uintptr_t)region->start < REGION)
            region->doomed |= 1U << (size_t)(unit - region->start) / UNIT;
}

/* Dooms wholly free units, up to `most` blocks, and lists the other blocks again. */
static void choose_units(struct heap *heap, struct heap_block *blocks, size_t most)
{
    enum { DOOMED = UNIT_BLOCKS + 1 };
    for (struct heap_block *block = blocks; block; block = block->next)
        first_of_unit(block)->tally = 0;
    for (struct heap_block *block = blocks; block; block = block->next) {
        struct heap_block *first = first_of_unit(block);
        if (load_acquire(&block->free) == every_cell(heap))
            first->tally = (uint16_t)(first->tally + 1 + block->untouched);
        if (first->tally == UNIT_BLOCKS && most >= UNIT_BLOCKS) {
            most -= UNIT_BLOCKS;
            first->tally = DOOMED;
            doom(heap, unit_of(block));
        }
    }
    for (struct heap_block *block = blocks, *next; block; block = next) {
        next = block->next;
        if (first_of_unit(block)->tally != DOOMED)
            list_blocks(heap, block, block, 1);
    }
}

static void release_units(struct heap_region *region)
{
    /* A huge page has brought in the unclaimed units too. */
    uint32_t units = region->doomed | ~atomic_exchange(&region->used, UINT32_MAX);
    if (region->huge)
        (void)madvise(region->start, REGION, units == UINT32_MAX ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    for (size_t first = 0, end = 0; first < REGION_UNITS; first = ++end) {
        while (end < REGION_UNITS && units >> end & 1)
            end++;
        if (end > first)
            (void)madvise(region->start + first * UNIT, (end - first) * UNIT, MADV_DONTNEED);
    }
    region->doomed = 0;
    atomic_fetch_and(&region->used, ~units);
}

void heap_trim(struct heap *heap, bool all)
{
    lock_take(&heap->lock);
    size_t spare = all ? heap->block_count : heap->fewest;
    struct heap_block *blocks = spare > KEPT_BLOCKS ? heap->blocks : NULL;
    if (blocks) {
        heap->blocks = NULL;
        heap->block_count = 0;
    }
    heap->fewest = heap->block_count;
    lock_give(&heap->lock);
    if (!blocks)
        return;
    choose_units(heap, blocks, spare);
    for (struct heap_region *region = load_acquire(&heap->regions); region; region = region->next)
        if (region->doomed)
            release_units(region);
}

void heap_scan(struct heap *heap, void (*visit)(void *data, void *cell), void *data)
{
    for (struct heap_region *region = load_acquire(&heap->regions); region; region = region->next) {
        uint32_t used = atomic_load(&region->used);
        for (unsigned index = 0; index < REGION / HEAP_BLOCK; index++) {
            struct heap_block *block = block_at(region->start, index);
            if (!(used >> index / UNIT_BLOCKS & 1) ||
                load_acquire(&block->free) == every_cell(heap))
                continue;
            for (unsigned cell = 0; cell < heap->per_block; cell++)
                visit(data, cell_at(heap, block, cell));
        }
    }
}
