/* The segmented queue on its own. */
#include "sched/queue.h"
#include "support/all.h"

struct bench {
    struct queue queue;
    struct heap segments;
};

static void set_up(struct bench *bench)
{
    bench->queue = (struct queue){0};
    heap_init(&bench->segments, QUEUE_SEGMENT_SIZE, bench);
}

/* Pushes the numbers from `first` on. */
static bool push(struct bench *bench, uint64_t first, size_t count, void *arg)
{
    lock_take(&bench->queue.push_lock);
    bool reserved = queue_reserve(&bench->queue, &bench->segments, count);
    for (size_t i = 0; reserved && i < count; i++)
        queue_push(&bench->queue, (struct entry){first + i, arg});
    lock_give(&bench->queue.push_lock);
    return reserved;
}

/* Entries numbered in [from, to) are dead. */
static struct {
    uint64_t from, to;
} dead;

static bool is_dead(struct entry entry)
{
    return entry.code >= dead.from && entry.code < dead.to;
}

/* Sizes that often land on, or next to, the end of a segment. */
static size_t awkward_size(struct random *random, uint64_t position)
{
    size_t to_boundary = QUEUE_SEGMENT_ENTRIES - (size_t)(position % QUEUE_SEGMENT_ENTRIES);
    const size_t sizes[] = {0,
                            1,
                            2,
                            to_boundary - 1,
                            to_boundary,
                            to_boundary + 1,
                            QUEUE_SEGMENT_ENTRIES,
                            2 * QUEUE_SEGMENT_ENTRIES + 1};
    return sizes[random_below(random, COUNT_OF(sizes))];
}

/* The queue always holds the numbers in [head, tail). */
static void follow_the_model(struct bench *bench, struct random *random)
{
    struct entry taken[2 * QUEUE_SEGMENT_ENTRIES + 1];
    uint64_t head = 0;
    uint64_t tail = 0;
    for (int step = 0; step < 1000; step++) {
        unsigned action = random_below(random, 5);
        size_t size = awkward_size(random, action == 2 || action == 3 ? head : tail);
        size_t present = (size_t)smaller(size, tail - head);
        if (action < 2) {
            assert_true(push(bench, tail, size, NULL));
            tail += size;
        } else if (action == 2) {
            assert_int_equal(queue_take(&bench->queue, &bench->segments, taken, size), present);
            for (size_t i = 0; i < present; i++)
                assert_int_equal(taken[i].code, head++);
        } else if (action == 3) {
            dead.from = head;
            dead.to = head += present;
            queue_drop_oldest(&bench->queue, &bench->segments, is_dead);
        } else {
            dead.to = tail;
            dead.from = tail -= present;
            queue_drop_newest(&bench->queue, &bench->segments, is_dead);
        }
        assert_int_equal(queue_length(&bench->queue), tail - head);
        assert_int_equal(queue_is_surely_empty(&bench->queue), tail == head);
    }
}

TEST(any_mix_of_pushes_takes_and_drops_keeps_the_order)
{
    for (unsigned seed = 0; seed < 20; seed++) {
        struct bench bench;
        struct random random = random_seeded(seed);
        set_up(&bench);
        follow_the_model(&bench, &random);
        heap_destroy(&bench.segments);
    }
}

static void count_cell(void *count, void *cell)
{
    (void)cell;
    ++*(unsigned *)count;
}

TEST(a_queue_that_is_kept_short_reuses_its_segments)
{
    struct bench bench;
    struct entry taken[100];
    unsigned segments = 0;
    set_up(&bench);
    for (int round = 0; round < 1000; round++) {
        assert_true(push(&bench, 0, COUNT_OF(taken), NULL));
        assert_int_equal(queue_take(&bench.queue, &bench.segments, taken, COUNT_OF(taken)), 100);
    }
    heap_scan(&bench.segments, count_cell, &segments);
    assert_in_range(segments, 1, 16);
    heap_destroy(&bench.segments);
}

enum { PUSHERS = 2, TAKERS = 2, ENTRIES_EACH = 30000, BURST = 100 };

struct party {
    struct bench *bench;
    atomic_uint *left;
    uint64_t next[PUSHERS], sum;
    unsigned misplaced, index;
};

static void *push_all(void *arg)
{
    struct party *party = arg;
    for (uint64_t first = 0; first < ENTRIES_EACH; first += BURST)
        party->misplaced += !push(party->bench, first, BURST, JOB_CODE(party->index));
    return NULL;
}

static void *take_all(void *arg)
{
    struct party *party = arg;
    struct entry taken[37];
    while (atomic_load_explicit(party->left, memory_order_relaxed) > 0) {
        size_t most = party->index == PUSHERS ? 1 : COUNT_OF(taken);
        size_t count = queue_take(&party->bench->queue, &party->bench->segments, taken, most);
        for (size_t i = 0; i < count; i++) {
            uint64_t *next = &party->next[(intptr_t)taken[i].arg];
            party->misplaced += taken[i].code < *next;
            *next = taken[i].code + 1;
            party->sum += taken[i].code;
        }
        atomic_fetch_sub_explicit(party->left, (unsigned)count, memory_order_relaxed);
        if (count == 0)
            nap();
    }
    return NULL;
}

TEST(racing_takers_get_every_entry_once_and_each_pushers_in_order)
{
    struct bench bench;
    struct party parties[PUSHERS + TAKERS];
    pthread_t threads[PUSHERS + TAKERS];
    atomic_uint left = PUSHERS * ENTRIES_EACH;
    uint64_t sum = 0;
    set_up(&bench);
    for (unsigned i = PUSHERS + TAKERS; i-- > 0;) {
        parties[i] = (struct party){.bench = &bench, .left = &left, .index = i};
        assert_ok(
            pthread_create(&threads[i], NULL, i < PUSHERS ? push_all : take_all, &parties[i]));
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        assert_ok(pthread_join(threads[i], NULL));
        assert_int_equal(parties[i].misplaced, 0);
        sum += parties[i].sum;
    }
    assert_int_equal(sum, (uint64_t)PUSHERS * ENTRIES_EACH * (ENTRIES_EACH - 1) / 2);
    heap_destroy(&bench.segments);
}
