/* A waiting job keeps its place under its group's cap, and lends it only to needed work. */
#include "task/bed.h"

static void jump_the_queue(void)
{
    START(&bystander, .detached = true);
    START(&child);
    EXPECT_SUCCEEDS(&child);
    EXPECT(!has_run(&bystander));
}

TEST_ON(ANY_POOL, a_job_lends_its_place_to_what_it_waits_for_out_of_strict_order)
{
    waiter.group = child.group = bystander.group = bed.serial;
    in_a_task(jump_the_queue);
    EXPECT_SUCCEEDS(&bystander);
}

/* Leaves `waiter` in the serial group's one place, waiting for `first`, which is held. */
static void leave_a_waiter_in_the_place(void)
{
    START_HELD(&first);
    waiter.group = bed.serial;
    waiter.body = wait_for_first;
    START(&waiter);
    latch_await(&waiter.runs, 1);
    bed_settle();
}

TEST_ON(SEVERAL_WORKERS, a_place_is_not_lent_to_work_that_only_an_outside_thread_needs)
{
    bystander.group = bed.serial;
    leave_a_waiter_in_the_place();
    START(&bystander);
    EXPECT_EQUAL(paddock_task_wait_for(bystander.task, A_MOMENT, NULL), -ETIMEDOUT);
    EXPECT_EQUAL(paddock_task_help(bystander.task, A_MOMENT, NULL), -ETIMEDOUT);
    EXPECT_EQUAL(paddock_pool_pump(bed.pool, 1), 0);
    probe_let_go(&first);
    EXPECT_SUCCEEDS(&bystander);
    EXPECT(bystander.began > waiter.returned);
}

static void wait_for_third(void)
{
    EXPECT_SUCCEEDS(&third);
}

/* Has a job on a third worker wait for `third`, which can only run in the waiter's place. */
static void borrow_the_place(void)
{
    leave_a_waiter_in_the_place();
    third.group = bed.serial;
    second.body = wait_for_third;
    START(&third);
    START(&second);
}

TEST_ON(EIGHT_WORKERS, a_place_is_lent_to_work_that_any_job_waits_for)
{
    borrow_the_place();
    EXPECT_SUCCEEDS(&second);
}

TEST_ON(EIGHT_WORKERS, a_waiter_goes_on_only_when_it_has_its_place_back)
{
    third.held = true;
    borrow_the_place();
    latch_await(&third.holding, 1);
    probe_let_go(&first);
    EXPECT_SUCCEEDS(&first);
    EXPECT_EQUAL(paddock_task_wait_for(waiter.task, A_MOMENT, NULL), -ETIMEDOUT);
    probe_let_go(&third);
    EXPECT_SUCCEEDS(&waiter);
    EXPECT(waiter.returned > third.returned);
}

static void wait_for_the_lender(void)
{
    probe_let_go(&first);
    EXPECT_SUCCEEDS(&waiter);
}

TEST_ON(EIGHT_WORKERS, a_borrower_that_waits_for_the_lender_lends_the_place_back)
{
    third.body = wait_for_the_lender;
    borrow_the_place();
    EXPECT_SUCCEEDS(&second);
}

TEST_ON(SEVERAL_WORKERS, a_running_job_lends_nothing)
{
    first.group = third.group = bed.serial;
    waiter.body = wait_for_third;
    START_HELD(&first);
    START(&third);
    START(&waiter);
    latch_await(&waiter.runs, 1);
    bed_settle();
    EXPECT(!has_run(&third));
    probe_let_go(&first);
    EXPECT_SUCCEEDS(&waiter);
}

static void wait_for_child_in_the_other_queue(void)
{
    latch_await(&second.runs, 1);
    START(&child);
    EXPECT_SUCCEEDS(&child);
}

static void wait_for_grandchild_in_the_other_queue(void)
{
    latch_await(&first.runs, 1);
    START(&grandchild);
    EXPECT_SUCCEEDS(&grandchild);
}

TEST_ON(SEVERAL_WORKERS, two_full_groups_can_wait_for_each_others_work)
{
    first.group = grandchild.group = bed.serial;
    second.group = child.group =
        group_made(bed.pool, (paddock_group_settings){"serial_too", .concurrency = 1});
    first.body = wait_for_child_in_the_other_queue;
    second.body = wait_for_grandchild_in_the_other_queue;
    START(&first);
    START(&second);
    EXPECT_SUCCEEDS(&first);
    EXPECT_SUCCEEDS(&second);
}
