/* Map and for-each. */
#include "task/bed.h"

#include <string.h>

enum { COUNT = 2000, UNTOUCHED = 0xee };

/* Sizes that are no power of two. */
struct item {
    uint16_t number, padding[2];
};
struct square {
    uint32_t value, padding[2];
};

static struct item items[COUNT];
static struct square squares[COUNT];
static struct tally {
    int failing, cancelling; /* the items that do so; -1 for none */
    atomic_uint made, discarded, cleanups;
    atomic_uint_least64_t balance; /* the results made, less those discarded */
} tally;

static int square(void *arg, const void *item, void *result)
{
    uint16_t number = ((const struct item *)item)->number;
    EXPECT(arg == &tally);
    if (number % 500 == 0)
        nap();
    if (number == tally.failing)
        return FAILURE;
    if (number == tally.cancelling)
        EXPECT_OK(paddock_group_cancel(bed.group));
    uint32_t value = (uint32_t)number * number;
    if (result)
        ((struct square *)result)->value = value;
    tally.balance += value;
    tally.made++;
    return 0;
}

static void discard(void *result)
{
    tally.balance -= ((struct square *)result)->value;
    tally.discarded++;
}

static void clean_up(void *arg)
{
    ((struct tally *)arg)->cleanups++;
}

static paddock_map new_map(void)
{
    for (size_t i = 0; i < COUNT; i++)
        items[i].number = (uint16_t)i;
    memset(squares, UNTOUCHED, sizeof squares);
    tally = (struct tally){.failing = -1, .cancelling = -1};
    return (paddock_map){.fn = square,
                         .arg = &tally,
                         .items = items,
                         .count = COUNT,
                         .item_size = sizeof *items,
                         .results = squares,
                         .result_size = sizeof *squares,
                         .discard = discard};
}

static void expect_all_squares(void)
{
    EXPECT_EQUAL(tally.made, COUNT);
    EXPECT_EQUAL(tally.discarded, 0);
    for (size_t i = 0; i < COUNT; i++)
        EXPECT_EQUAL(squares[i].value, i * i);
}

static void expect_no_squares(void)
{
    EXPECT_EQUAL(tally.discarded, tally.made);
    EXPECT_EQUAL(tally.balance, 0);
    for (size_t i = 0; i < sizeof squares; i++)
        EXPECT_EQUAL(((unsigned char *)squares)[i], UNTOUCHED);
}

static void run_a_map(void)
{
    paddock_map map = new_map();
    EXPECT_EQUAL(paddock_map_run(bed.group, &map, NULL), PADDOCK_OK);
    expect_all_squares();
}

TEST_ON(ANY_POOL, a_map_gives_its_results_in_input_order)
{
    run_a_map();
    in_a_task(run_a_map);
}

TEST_ON(ANY_POOL, a_map_that_fails_gives_no_results_and_discards_those_it_made)
{
    static const int failing[] = {0, COUNT / 2, COUNT - 1};
    for (size_t i = 0; i < COUNT_OF(failing); i++) {
        paddock_map map = new_map();
        int code = 0;
        tally.failing = failing[i];
        EXPECT_EQUAL(paddock_map_run(bed.group, &map, &code), PADDOCK_FAILED);
        EXPECT_EQUAL(code, FAILURE);
        expect_no_squares();
    }
}

TEST_ON(ANY_POOL, a_map_that_is_cancelled_gives_no_results_even_at_its_last_item)
{
    for (int cancelling = COUNT / 2; cancelling < COUNT; cancelling += COUNT / 2 - 1) {
        bed_remake("");
        paddock_map map = new_map();
        paddock_task task;
        tally.cancelling = cancelling;
        EXPECT_OK(paddock_map_submit(&task, bed.group, &map, NULL));
        EXPECT_EQUAL(paddock_task_wait(task, NULL), PADDOCK_CANCELLED);
        expect_no_squares();
    }
}

TEST_ON(ANY_POOL, a_map_task_has_copied_its_input_when_the_call_returns)
{
    paddock_map map = new_map();
    paddock_task task;
    bed_pause();
    EXPECT_OK(
        paddock_map_submit(&task, bed.group, &map, &(paddock_task_options){.cleanup = clean_up}));
    memset(items, 0, sizeof items);
    map = (paddock_map){0};
    bed_resume();
    EXPECT_EQUAL(paddock_task_wait(task, NULL), PADDOCK_OK);
    expect_all_squares();
    EXPECT_EQUAL(tally.cleanups, 1);
}

TEST_ON(ANY_POOL, a_map_task_that_is_skipped_is_cleaned_up_and_a_rejected_one_is_not)
{
    paddock_map map = new_map();
    paddock_task_options options = {.cleanup = clean_up, .deadline = 1, .scope = bed.scope};
    EXPECT_OK(paddock_map_submit(NULL, bed.group, &map, &options));
    EXPECT_OK(paddock_scope_close(bed.scope));
    EXPECT_EQUAL(paddock_map_submit(NULL, bed.group, &map, &options), -ESHUTDOWN);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_EQUAL(tally.cleanups, 1);
    EXPECT_EQUAL(tally.made, 0);
    expect_no_squares();
}

TEST_ON(ANY_POOL, the_results_of_a_map_may_replace_its_input)
{
    paddock_map map = new_map();
    map.items = memcpy(squares, items, sizeof items);
    EXPECT_EQUAL(paddock_map_run(bed.group, &map, NULL), PADDOCK_OK);
    expect_all_squares();
}

static int square_without_a_result(void *arg, const void *item, void *result)
{
    EXPECT(result == NULL);
    return square(arg, item, result);
}

static int for_each_item(int *code)
{
    return paddock_for_each(bed.group, items, COUNT, sizeof *items, square_without_a_result, &tally,
                            code);
}

TEST_ON(ANY_POOL, for_each_is_a_map_without_results)
{
    int code = 0;
    new_map();
    EXPECT_EQUAL(for_each_item(&code), PADDOCK_OK);
    EXPECT_EQUAL(tally.made, COUNT);
    EXPECT_EQUAL(tally.balance, (uint64_t)(COUNT - 1) * COUNT * (2 * COUNT - 1) / 6);
    tally.failing = 7;
    EXPECT_EQUAL(for_each_item(&code), PADDOCK_FAILED);
    EXPECT_EQUAL(code, FAILURE);
}

TEST_ON(ANY_POOL, an_empty_map_succeeds_and_needs_no_arrays)
{
    paddock_map map = {.fn = square, .item_size = 1, .result_size = 1};
    paddock_task task;
    EXPECT_EQUAL(paddock_map_run(bed.group, &map, NULL), PADDOCK_OK);
    EXPECT_EQUAL(paddock_for_each(bed.group, NULL, 0, 1, square, NULL, NULL), PADDOCK_OK);
    EXPECT_OK(paddock_map_submit(&task, bed.group, &map, NULL));
    EXPECT_EQUAL(paddock_task_wait(task, NULL), PADDOCK_OK);
}

TEST_ON(ONE_WORKER, a_map_that_makes_no_sense_is_refused)
{
    paddock_map maps[] = {new_map(), new_map(), new_map(), new_map()};
    maps[0].fn = NULL;
    maps[1].items = NULL;
    maps[2].results = NULL;
    maps[3].count = SIZE_MAX / 2 + 2; /* times either size, this wraps round to a small number */
    EXPECT_EQUAL(paddock_map_run(bed.group, NULL, NULL), -EINVAL);
    for (size_t i = 0; i < 3; i++) {
        EXPECT_EQUAL(paddock_map_run(bed.group, &maps[i], NULL), -EINVAL);
        EXPECT_EQUAL(paddock_map_submit(NULL, bed.group, &maps[i], NULL), -EINVAL);
    }
    EXPECT(paddock_map_run(bed.group, &maps[3], NULL) < 0);
    EXPECT(paddock_map_submit(NULL, bed.group, &maps[3], NULL) < 0);
    EXPECT_EQUAL(tally.made, 0);
}
