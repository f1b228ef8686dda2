/* The heap of equal cells. */
#include "base/heap.h"
#include "support/all.h"

struct held {
    unsigned char *cell;
    uint64_t serial;
};

static struct held take_and_fill(struct heap *heap, struct heap_cache *cache)
{
    struct held held = {0};
    held.cell = heap_take(heap, cache, &held.serial);
    if (!held.cell)
        abort();
    for (size_t offset = 0; offset < heap->size; offset += sizeof held.serial)
        memcpy(held.cell + offset, &held.serial, sizeof held.serial);
    return held;
}

static bool is_intact(const struct heap *heap, struct held held)
{
    return (uint16_t)held.serial != 0 && memcmp(held.cell, &held.serial, sizeof held.serial) == 0 &&
           memcmp(held.cell + heap->size - sizeof held.serial, &held.serial, sizeof held.serial) ==
               0;
}

struct churner {
    struct heap *heap;
    bool cached, trims;
    unsigned seed, damaged;
};

/* Holds cells in waves, so that whole blocks fill and empty. */
static void *churn(void *arg)
{
    struct churner *self = arg;
    struct random random = random_seeded(self->seed);
    struct heap_cache own = {0};
    struct heap_cache *cache = self->cached ? &own : NULL;
    struct held held[1500];
    unsigned count = 0;
    for (int wave = 0; wave < 10; wave++) {
        for (unsigned goal = random_below(&random, COUNT_OF(held)); count < goal; count++)
            held[count] = take_and_fill(self->heap, cache);
        for (unsigned goal = wave % 2 ? 0 : count / 2; count > goal;) {
            unsigned i = random_below(&random, count);
            self->damaged += !is_intact(self->heap, held[i]);
            heap_give(self->heap, cache, held[i].cell);
            held[i] = held[--count];
        }
        if (self->trims)
            heap_trim(self->heap, wave % 3);
    }
    heap_flush(self->heap, &own);
    return NULL;
}

TEST(cells_of_any_size_never_overlap_and_survive_trimming)
{
    static const unsigned sizes[] = {64, 72, 200, 1352, HEAP_BLOCK - HEAP_HEADER};
    for (unsigned i = 0; i < COUNT_OF(sizes); i++) {
        struct heap heap;
        struct churner churner = {&heap, .cached = i % 2, .trims = true, .seed = i};
        heap_init(&heap, sizes[i], &heap);
        churn(&churner);
        heap_destroy(&heap);
        assert_int_equal(churner.damaged, 0);
    }
}

TEST(threads_share_a_heap_while_one_of_them_trims_it)
{
    struct heap heap;
    struct churner churners[4];
    pthread_t threads[4];
    heap_init(&heap, 192, &heap);
    for (unsigned i = 0; i < COUNT_OF(threads); i++) {
        churners[i] = (struct churner){&heap, .cached = i % 2, .trims = i == 0, .seed = i};
        assert_ok(pthread_create(&threads[i], NULL, churn, &churners[i]));
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        assert_ok(pthread_join(threads[i], NULL));
        assert_int_equal(churners[i].damaged, 0);
    }
    heap_destroy(&heap);
}

TEST(a_recycled_cell_keeps_its_contents_and_never_repeats_a_serial)
{
    struct heap heap;
    struct heap_cache cache = {0};
    heap_init(&heap, 64, &heap);
    struct held first = take_and_fill(&heap, &cache);
    assert_ptr_equal(heap_block_of(first.cell)->owner, &heap);
    for (struct held last = first; last.serial < first.serial + 200000;) {
        heap_give(&heap, &cache, last.cell);
        assert_true(is_intact(&heap, last));
        struct held next = take_and_fill(&heap, &cache);
        assert_ptr_equal(next.cell, first.cell);
        assert_true(next.serial > last.serial);
        last = next;
    }
    heap_destroy(&heap);
}

enum { BURST = 40000 };

static void count_marked(void *count, void *cell)
{
    *(unsigned *)count += *(uint64_t *)cell != 0;
}

TEST(after_a_burst_the_memory_goes_back_and_stale_cells_read_as_zero)
{
    struct heap heap;
    struct held *held = calloc(BURST, sizeof *held);
    unsigned marked = 0;
    heap_init(&heap, 128, &heap);
    for (size_t i = 0; i < BURST; i++)
        held[i] = take_and_fill(&heap, NULL);
    heap_scan(&heap, count_marked, &marked);
    assert_int_equal(marked, BURST);
    for (size_t i = 1; i < BURST; i++)
        heap_give(&heap, NULL, held[i].cell);
    heap_trim(&heap, false);
    heap_trim(&heap, false);

    marked = 0;
    for (size_t i = 1; i < BURST; i++)
        count_marked(&marked, held[i].cell);
    assert_in_range(marked, 0, BURST / 10);
    assert_true(is_intact(&heap, held[0]));
    assert_true(is_intact(&heap, take_and_fill(&heap, NULL)));
    heap_destroy(&heap);
    free(held);
}
