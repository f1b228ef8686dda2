/* What a waiting thread runs, and what it leaves alone. */
#include "task/bed.h"

#include <string.h>

static void start_and_wait_for_child(void)
{
    START(&child);
    EXPECT_SUCCEEDS(&child);
}

static void start_and_wait_for_grandchild(void)
{
    START(&grandchild);
    EXPECT_SUCCEEDS(&grandchild);
}

TEST_ON(ANY_POOL, a_task_can_wait_for_its_child_which_waits_for_its_own)
{
    child.group = bed.other;
    child.body = start_and_wait_for_grandchild;
    in_a_task(start_and_wait_for_child);
}

TEST_ON(ANY_POOL, a_plain_job_can_wait_for_a_task)
{
    waiter.body = start_and_wait_for_child;
    run_job(bed.group, probe_job, &waiter);
    EXPECT(has_run(&child));
}

TEST_ON(ANY_POOL, a_cleanup_can_wait_for_a_task)
{
    first.in_cleanup = start_and_wait_for_child;
    START(&first);
    EXPECT_SUCCEEDS(&first);
}

static int start_and_wait_for_a_task(void *runs)
{
    paddock_task task;
    int result = paddock_task_submit(&task, bed.other, latch_job, runs, NULL);
    return result ? result : paddock_task_wait(task, NULL) | paddock_task_release(task);
}

TEST_ON(ANY_POOL, every_worker_can_wait_at_once)
{
    struct latch runs = {0};
    submit_many(bed.group, start_and_wait_for_a_task, &runs, 500);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_EQUAL(latch_count(&runs), 500);
}

/* `third` needs `second`, `first` and its child. Unrelated work is queued ahead of them. */
static void queue_needed_work_behind_unrelated_work(void)
{
    first.group = bystander.group = bed.other;
    first.body = start_child;
    second.group = bed.serial;
    START(&bystander, .urgency = PADDOCK_CRITICAL);
    EXPECT_OK(paddock_submit(bed.group, probe_job, &grandchild));
    START(&first, .urgency = PADDOCK_BACKGROUND);
    START(&parent, AFTER(&first));
    START(&second, AFTER(&first));
    START(&third, AFTER(&second), .scope = bed.scope);
}

static void expect_only_needed_work_ran_here(void)
{
    int here = gettid();
    EXPECT(first.thread == here && child.thread == here);
    EXPECT(second.thread == here && third.thread == here);
    EXPECT(!has_run(&bystander) && !has_run(&grandchild) && !has_run(&parent));
}

static void wait_for_a_task_among_unrelated_work(void)
{
    queue_needed_work_behind_unrelated_work();
    EXPECT_SUCCEEDS(&third);
    expect_only_needed_work_ran_here();
}

static void wait_for_a_scope_among_unrelated_work(void)
{
    queue_needed_work_behind_unrelated_work();
    EXPECT_OK(paddock_scope_wait(bed.scope));
    expect_only_needed_work_ran_here();
}

TEST_ON(ONE_THREAD, a_waiter_runs_what_its_task_needs_and_nothing_else)
{
    in_a_task(wait_for_a_task_among_unrelated_work);
}

TEST_ON(ONE_THREAD, a_waiter_runs_what_its_scope_needs_and_nothing_else)
{
    in_a_task(wait_for_a_scope_among_unrelated_work);
}

TEST_ON(SOME_WORKERS, a_dedicated_waiter_runs_needed_work_of_any_group)
{
    waiter.group = bed_private_group();
    waiter.body = wait_for_a_task_among_unrelated_work;
    waiter.held = true;
    bed_pause();
    START(&waiter);
    latch_await(&waiter.holding, 1);
}

TEST_ON(NO_WORKERS, with_no_workers_an_outside_wait_runs_what_it_needs)
{
    wait_for_a_task_among_unrelated_work();
}

TEST_ON(SOME_WORKERS, an_outside_thread_helps_with_a_task_only_if_it_asks)
{
    bed_pause();
    queue_needed_work_behind_unrelated_work();
    EXPECT_EQUAL(paddock_task_wait_for(third.task, A_MOMENT, NULL), -ETIMEDOUT);
    EXPECT(!has_run(&first));
    EXPECT_EQUAL(paddock_task_help(third.task, PADDOCK_FOREVER, NULL), PADDOCK_OK);
    expect_only_needed_work_ran_here();
}

TEST_ON(SOME_WORKERS, an_outside_thread_helps_with_a_scope_only_if_it_asks)
{
    bed_pause();
    queue_needed_work_behind_unrelated_work();
    EXPECT_EQUAL(paddock_scope_wait_for(bed.scope, A_MOMENT), -ETIMEDOUT);
    EXPECT_EQUAL(paddock_pool_wait_for(bed.pool, A_MOMENT), -ETIMEDOUT);
    EXPECT(!has_run(&first));
    EXPECT_OK(paddock_scope_help(bed.scope, PADDOCK_FOREVER));
    expect_only_needed_work_ran_here();
}

TEST_ON(ANY_POOL, an_outside_thread_that_helps_keeps_strict_order)
{
    first.group = third.group = bed.serial;
    bed_pause();
    START(&first);
    EXPECT_OK(paddock_submit(bed.serial, probe_job, &second));
    START(&third);
    paddock_task_help(third.task, A_MOMENT, NULL);
    bed_resume();
    EXPECT_EQUAL(paddock_task_help(third.task, PADDOCK_FOREVER, NULL), PADDOCK_OK);
    EXPECT(first.returned && first.returned < second.began);
    EXPECT(second.returned < third.began);
}

static void start_child_late_and_block_until_it_runs(void)
{
    latch_await(&waiter.runs, 1);
    bed_settle();
    START(&child);
    latch_await(&child.runs, 1);
}

TEST_ON(TWO_WORKERS, a_sleeping_waiter_wakes_for_work_that_becomes_needed)
{
    first.body = start_child_late_and_block_until_it_runs;
    START(&first);
    latch_await(&first.runs, 1);
    in_a_task(wait_for_first);
    EXPECT_EQUAL(child.thread, waiter.thread);
}

static void wait_for_the_scope(void)
{
    EXPECT_OK(paddock_scope_wait(bed.scope));
}

TEST_ON(TWO_WORKERS, a_sleeping_waiter_wakes_for_a_task_that_joins_its_scope)
{
    START_HELD(&first, .scope = bed.scope);
    waiter.body = wait_for_the_scope;
    START(&waiter);
    latch_await(&waiter.runs, 1);
    bed_settle();
    START(&second);
    START(&third, AFTER(&second), .scope = bed.scope);
    EXPECT_SUCCEEDS(&third);
    EXPECT_EQUAL(second.thread, waiter.thread);
}

static void give_up_on_first(void)
{
    EXPECT_EQUAL(poll_on(&first), -ETIMEDOUT);
    EXPECT_EQUAL(paddock_task_wait_for(first.task, A_MOMENT, NULL), -ETIMEDOUT);
    EXPECT_EQUAL(paddock_scope_wait_for(bed.scope, A_MOMENT), -ETIMEDOUT);
}

TEST_ON(SEVERAL_WORKERS, a_timed_wait_inside_a_job_gives_up)
{
    waiter.group = bed.serial;
    START_HELD(&first, .scope = bed.scope);
    in_a_task(give_up_on_first);
}

static void wait_between_signs_of_being_oneself(void)
{
    START(&first, .detached = true);
    EXPECT_OK(paddock_task_cancel(handle_of(&waiter)));
    EXPECT_SUCCEEDS(&first);
    EXPECT(!first.told);
    EXPECT(paddock_cancelled());
    START(&child);
}

TEST_ON(ANY_POOL, a_waiter_and_the_work_that_it_runs_keep_their_own_identities)
{
    first.asks = true;
    first.body = start_grandchild;
    waiter.body = wait_between_signs_of_being_oneself;
    START(&waiter);
    EXPECT_RESULT(&waiter, PADDOCK_CANCELLED, 0, true);
    EXPECT_SKIPPED(&child);
    EXPECT_SUCCEEDS(&grandchild);
}

static bool is_on(const char *cpus)
{
    return strcmp(cpus_text(fake_mask(bed.fake, 0)).text, cpus) == 0;
}

static void expect_to_be_on_the_right(void)
{
    EXPECT(is_on("2-3"));
}

static void expect_to_be_anywhere(void)
{
    EXPECT(is_on("0-3"));
}

static void wait_from_the_left(void)
{
    EXPECT(is_on("0-1"));
    start_and_wait_for_child();
    EXPECT(is_on("0-1"));
    start_and_wait_for_grandchild();
    EXPECT(is_on("0-1"));
}

static void remake_with_left_and_right(void)
{
    bed_remake_on(FAKE_FLAT(4), "[group left]\ncpus = 0-1\n"
                                "[group right]\ncpus = 2-3\nstrength = required");
    child.group = group_named(bed.pool, "right");
    child.body = expect_to_be_on_the_right;
}

TEST_ON(ANY_POOL, needed_work_runs_under_its_own_placement_and_the_waiters_is_restored)
{
    remake_with_left_and_right();
    grandchild.body = expect_to_be_anywhere;
    waiter.group = group_named(bed.pool, "left");
    in_a_task(wait_from_the_left);
    expect_to_be_anywhere();
}

TEST_ON(ANY_POOL, an_outside_thread_that_helped_has_its_own_mask_back)
{
    remake_with_left_and_right();
    fake_pin(bed.fake, 0, "1");
    bed_pause();
    START(&child);
    EXPECT_EQUAL(paddock_task_help(child.task, PADDOCK_FOREVER, NULL), PADDOCK_OK);
    EXPECT(is_on("1"));
}

static void let_first_go_and_wait_for_second(void)
{
    EXPECT_EQUAL(paddock_task_wait_for(second.task, A_MOMENT, NULL), -ETIMEDOUT);
    probe_let_go(&first);
    EXPECT_SUCCEEDS(&second);
}

TEST_ON(ANY_POOL, work_of_an_unshared_group_stays_on_its_own_threads)
{
    first.group = second.group =
        group_made(bed.pool, (paddock_group_settings){"io", .dedicated = 2, .shared = PADDOCK_NO});
    bystander.group = first.group;
    START_HELD(&first);
    START_HELD(&bystander);
    START(&second);
    EXPECT_EQUAL(paddock_task_help(second.task, A_MOMENT, NULL), -ETIMEDOUT);
    in_a_task(let_first_go_and_wait_for_second);
    EXPECT_EQUAL(second.thread, first.thread);
}

TEST_ON(ANY_POOL, the_one_thread_of_an_unshared_group_can_wait_for_its_own_work)
{
    waiter.group = child.group = bed_private_group();
    in_a_task(start_and_wait_for_child);
    EXPECT_EQUAL(child.thread, waiter.thread);
}

static void (*need_the_other_group)(struct probe *probe);

static void start_and_wait(struct probe *probe)
{
    START(probe);
    EXPECT_SUCCEEDS(probe);
}

static int run_probe(void *probe, size_t begin, size_t end)
{
    (void)begin, (void)end;
    return probe_job(probe);
}

static void run_as_a_loop(struct probe *probe)
{
    EXPECT_EQUAL(paddock_for(probe->group, 1, run_probe, probe, NULL), PADDOCK_OK);
}

static void meet_second_and_need_child(void)
{
    latch_await(&second.runs, 1);
    need_the_other_group(&child);
}

static void meet_first_and_need_grandchild(void)
{
    latch_await(&first.runs, 1);
    need_the_other_group(&grandchild);
}

static void cross_over(const char *settings, void (*need)(struct probe *probe))
{
    bed_remake(settings);
    need_the_other_group = need;
    first.group = grandchild.group = group_named(bed.pool, "disk");
    second.group = child.group = group_named(bed.pool, "net");
    first.body = meet_second_and_need_child;
    second.body = meet_first_and_need_grandchild;
    START(&first);
    START(&second);
    EXPECT_SUCCEEDS(&first);
    EXPECT_SUCCEEDS(&second);
    EXPECT(has_run(&child) && child.thread != first.thread);
    EXPECT(has_run(&grandchild) && grandchild.thread != second.thread);
}

TEST_ON(ONE_THREAD, two_unshared_groups_can_wait_for_each_others_work)
{
    static const char *const settings[] = {
        "[group disk]\ndedicated = 1\nshared = no\n[group net]\ndedicated = 1\nshared = no",
        "[group disk]\ndedicated = 2\nshared = no\nconcurrency = 1\n"
        "[group net]\ndedicated = 2\nshared = no\nconcurrency = 1"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        cross_over(settings[i], start_and_wait);
        cross_over(settings[i], run_as_a_loop);
    }
}

static void wait_for_child_once_waited_for(void)
{
    latch_await(&waiter.runs, 1);
    bed_settle();
    START(&child, .detached = true);
    EXPECT_SUCCEEDS(&child);
}

TEST_ON(SOME_WORKERS, a_waiter_runs_what_its_task_is_waiting_for_and_cannot_run_itself)
{
    waiter.group = child.group = bed_private_group();
    first.body = wait_for_child_once_waited_for;
    START(&first);
    latch_await(&first.runs, 1);
    in_a_task(wait_for_first);
    EXPECT_EQUAL(child.thread, waiter.thread);
}

TEST_ON(ANY_POOL, a_job_waits_for_a_task_of_another_pool_as_an_outside_thread_does)
{
    paddock_pool *manned = pool_from("[pool]\nworkers = 1\n");
    paddock_pool *unmanned = pool_from("[pool]\nworkers = none\n");
    child.group = group_named(manned, NULL);
    child.body = start_and_wait_for_grandchild;
    grandchild.group = group_named(unmanned, NULL);
    in_a_task(start_and_wait_for_child);
    EXPECT(child.thread != waiter.thread);
    EXPECT_EQUAL(grandchild.thread, child.thread);
    EXPECT_OK(paddock_pool_free(manned));
    EXPECT_OK(paddock_pool_free(unmanned));
}
