/* The order of urgent and background tasks within a group. */
#include "task/bed.h"

enum { LEVELS = 3, EACH = 200, WINDOW = 32 };

/* A task's argument is its level times EACH, plus its place among those of its level. */
static struct {
    size_t count;
    uintptr_t tasks[LEVELS * EACH];
} picks;

static int note_pick(void *task)
{
    picks.tasks[picks.count++] = (uintptr_t)task;
    return 0;
}

static void submit_level(enum paddock_urgency urgency)
{
    for (uintptr_t i = 0; i < EACH; i++)
        EXPECT_OK(paddock_task_submit(NULL, bed.other, note_pick,
                                      (void *)((uintptr_t)urgency * EACH + i),
                                      &(paddock_task_options){.urgency = urgency}));
}

static void submit_least_urgent_first(void)
{
    picks.count = 0;
    submit_level(PADDOCK_BACKGROUND);
    submit_level(PADDOCK_NORMAL);
    submit_level(PADDOCK_CRITICAL);
}

static void run_a_backlog(void)
{
    bed_pause();
    submit_least_urgent_first();
    bed_resume();
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_EQUAL(picks.count, LEVELS * EACH);
}

static size_t picks_of(enum paddock_urgency urgency, size_t begin, size_t end)
{
    size_t count = 0;
    for (size_t i = begin; i < end; i++)
        count += picks.tasks[i] / EACH == urgency;
    return count;
}

static void expect_levels_in_turn(void)
{
    EXPECT(picks_of(PADDOCK_CRITICAL, 0, EACH) > EACH * 3 / 4);
    EXPECT(picks_of(PADDOCK_NORMAL, EACH, 2 * (size_t)EACH) > EACH * 3 / 4);
}

TEST_ON(ONE_THREAD, critical_tasks_go_before_normal_ones_and_those_before_background)
{
    run_a_backlog();
    expect_levels_in_turn();
}

TEST_ON(ONE_THREAD, urgency_orders_children_too)
{
    waiter.group = bed.other;
    waiter.body = submit_least_urgent_first;
    START(&waiter);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    expect_levels_in_turn();
}

TEST_ON(ONE_THREAD, each_lower_level_gets_at_least_one_pick_in_32)
{
    run_a_backlog();
    for (size_t begin = 0; begin + WINDOW <= picks.count; begin++)
        for (enum paddock_urgency level = 0; level <= PADDOCK_BACKGROUND; level++)
            if (picks_of(level, 0, begin) < EACH)
                EXPECT(picks_of(level, begin, begin + WINDOW) > 0);
}

TEST_ON(ONE_THREAD, tasks_of_one_level_keep_their_order)
{
    run_a_backlog();
    uintptr_t next[LEVELS] = {0};
    for (size_t i = 0; i < picks.count; i++)
        EXPECT_EQUAL(picks.tasks[i] % EACH, next[picks.tasks[i] / EACH]++);
}

static void count_picks_so_far(void)
{
    EXPECT(picks.count < EACH / 2);
}

TEST_ON(ONE_THREAD, a_critical_task_takes_nothing_from_the_share_of_another_group)
{
    picks.count = 0;
    first.body = count_picks_so_far;
    bed_pause();
    submit_level(PADDOCK_CRITICAL);
    START(&first, .urgency = PADDOCK_BACKGROUND);
    bed_resume();
    EXPECT_OK(paddock_pool_wait(bed.pool));
}

static int keep_busy_until_first_has_run(void *arg)
{
    if (has_run(&first))
        return 0;
    return paddock_task_submit(
        NULL, bed.group, keep_busy_until_first_has_run, arg,
        &(paddock_task_options){.urgency = PADDOCK_CRITICAL, .detached = true});
}

TEST_ON(ANY_POOL, endless_critical_work_does_not_starve_a_background_task)
{
    bed_pause();
    for (unsigned i = 0; i < 2 * bed.workers + 1; i++)
        EXPECT_OK(keep_busy_until_first_has_run(NULL));
    START(&first, .urgency = PADDOCK_BACKGROUND);
    bed_resume();
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_SUCCEEDS(&first);
}

/* A chain of short tasks makes a worker's turns long, so that it runs one successor after another.
 * The other worker is asleep by then. */
TEST_ON(TWO_WORKERS, a_task_is_not_stranded_behind_a_critical_one_that_became_ready_with_it)
{
    for (unsigned length = 50; length < 80; length++) {
        struct latch start = {0};
        struct latch normal = {0};
        paddock_task last;
        paddock_task_options options = {.after = &last, .after_count = 1};
        EXPECT_OK(paddock_task_submit(&last, bed.group, latch_await_job, &start, NULL));
        for (unsigned i = 0; i < length; i++)
            EXPECT_OK(paddock_task_submit(&last, bed.group, job_nothing, NULL, &options));
        EXPECT_OK(paddock_task_submit(NULL, bed.group, latch_job, &normal, &options));
        options.urgency = PADDOCK_CRITICAL;
        EXPECT_OK(paddock_task_submit(NULL, bed.group, latch_await_job, &normal, &options));
        bed_settle();
        latch_raise(&start);
        EXPECT_OK(paddock_pool_wait(bed.pool));
        EXPECT_EQUAL(latch_count(&normal), 1);
    }
}
