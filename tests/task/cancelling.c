/* Cancelling and deadlines. */
#include "task/bed.h"

TEST_ON(ANY_POOL, a_task_cancelled_before_it_starts_never_runs)
{
    bed_pause();
    START(&first);
    START(&bystander);
    EXPECT_OK(paddock_task_cancel(first.task));
    EXPECT_OK(paddock_task_cancel(first.task));
    bed_resume();
    EXPECT_SKIPPED(&first);
    EXPECT_SUCCEEDS(&bystander);
    EXPECT_OK(paddock_pool_wait(bed.pool));
}

TEST_ON(SOME_WORKERS, a_running_task_is_told_and_keeps_its_code)
{
    first.asks = true;
    first.code = FAILURE;
    START_HELD(&first);
    EXPECT_OK(paddock_task_cancel(first.task));
    EXPECT_EQUAL(poll_on(&first), -ETIMEDOUT);
    EXPECT(!paddock_cancelled());
    probe_let_go(&first);
    EXPECT_RESULT(&first, PADDOCK_CANCELLED, FAILURE, true);
    EXPECT(first.told);
}

static void cancel_first(void)
{
    EXPECT(!paddock_cancelled());
    EXPECT_OK(paddock_task_cancel(handle_of(&first)));
}

TEST_ON(ANY_POOL, a_task_that_returns_after_the_cancel_is_cancelled_without_asking)
{
    first.body = cancel_first;
    second.asks = true;
    START(&first);
    EXPECT_RESULT(&first, PADDOCK_CANCELLED, 0, true);
    START(&second);
    EXPECT_SUCCEEDS(&second);
    EXPECT(!second.told && !paddock_cancelled());
}

TEST_ON(ANY_POOL, an_earlier_outcome_stands)
{
    second.code = FAILURE;
    START(&first, .scope = bed.scope);
    START(&second, .scope = bed.scope);
    EXPECT_OK(paddock_scope_wait(bed.scope));
    bed_pause();
    START(&third, AFTER(&first));
    EXPECT_OK(paddock_task_cancel(first.task));
    EXPECT_OK(paddock_task_cancel(second.task));
    EXPECT_OK(paddock_scope_cancel(bed.scope));
    bed_resume();
    EXPECT_SUCCEEDS(&first);
    EXPECT_FAILS(&second);
    EXPECT_SUCCEEDS(&third);
}

TEST_ON(ANY_POOL, cancelling_spreads_to_dependents_but_not_to_prerequisites)
{
    third.group = bed.other;
    bed_pause();
    START(&first);
    START(&second, AFTER(&first));
    START(&third, AFTER(&second));
    EXPECT_OK(paddock_task_cancel(second.task));
    bed_resume();
    EXPECT_SKIPPED(&third);
    EXPECT_SKIPPED(&second);
    EXPECT_SUCCEEDS(&first);
}

TEST_ON(SEVERAL_WORKERS, a_cancelled_task_does_not_wait_for_its_prerequisites)
{
    START_HELD(&first);
    START(&second, AFTER(&first));
    START(&third, AFTER(&first), .scope = bed.scope);
    EXPECT_OK(paddock_task_cancel(second.task));
    EXPECT_OK(paddock_scope_cancel(bed.scope));
    EXPECT_SKIPPED(&second);
    EXPECT_SKIPPED(&third);
    EXPECT_OK(paddock_scope_release(bed.scope));
    probe_let_go(&first);
    EXPECT_SUCCEEDS(&first);
}

TEST_ON(SEVERAL_WORKERS, nor_does_a_task_of_a_cancelled_group)
{
    second.group = bed.other;
    START_HELD(&first);
    START(&second, AFTER(&first));
    EXPECT_OK(paddock_group_cancel(bed.other));
    EXPECT_OK(paddock_group_wait(bed.other));
    EXPECT_SKIPPED(&second);
}

static void start_child_after_first(void)
{
    START(&child, AFTER(&first));
}

TEST_ON(SEVERAL_WORKERS, nor_does_the_child_of_a_cancelled_task)
{
    parent.body = start_child_after_first;
    START_HELD(&first);
    START(&parent);
    handle_of(&child);
    EXPECT_OK(paddock_task_cancel(parent.task));
    EXPECT_SKIPPED(&child);
    EXPECT(wait_on(&parent) >= 0);
}

/* Leaves `grandchild` running, beneath a child in another group. */
static void start_three_generations(void)
{
    parent.body = start_child;
    child.body = start_grandchild;
    child.group = grandchild.group = bed.other;
    child.without_handle = true;
    grandchild.held = grandchild.asks = true;
    START(&parent, .scope = bed.scope);
    latch_await(&grandchild.holding, 1);
}

static void expect_the_grandchild_is_told(void)
{
    probe_let_go(&grandchild);
    EXPECT_RESULT(&grandchild, PADDOCK_CANCELLED, 0, true);
    EXPECT(grandchild.told);
    EXPECT_RESULT(&parent, PADDOCK_CANCELLED, 0, true);
}

TEST_ON(SOME_WORKERS, cancelling_a_task_reaches_its_running_descendants)
{
    start_three_generations();
    EXPECT_OK(paddock_task_cancel(parent.task));
    expect_the_grandchild_is_told();
}

TEST_ON(SOME_WORKERS, cancelling_a_scope_reaches_its_running_descendants)
{
    start_three_generations();
    EXPECT_OK(paddock_scope_cancel(bed.scope));
    expect_the_grandchild_is_told();
}

TEST_ON(SOME_WORKERS, cancelling_a_group_reaches_its_running_descendants)
{
    start_three_generations();
    EXPECT_OK(paddock_group_cancel(bed.group));
    expect_the_grandchild_is_told();
}

static void cancel_between_children(void)
{
    START(&first);
    START(&bystander, .detached = true);
    EXPECT_OK(paddock_task_cancel(handle_of(&parent)));
    START(&second);
    START(&third, .detached = true);
}

TEST_ON(ANY_POOL, children_from_before_and_after_the_cancel_are_skipped_unless_detached)
{
    parent.group = first.group = bystander.group = bed.serial;
    parent.body = cancel_between_children;
    START(&parent);
    EXPECT_RESULT(&parent, PADDOCK_CANCELLED, 0, true);
    EXPECT_SKIPPED(&first);
    EXPECT_SKIPPED(&second);
    EXPECT_SUCCEEDS(&third);
    EXPECT_SUCCEEDS(&bystander);
}

static void cancel_own_child(void)
{
    START(&child);
    EXPECT_OK(paddock_task_cancel(child.task));
    EXPECT(!paddock_cancelled());
}

TEST_ON(ANY_POOL, cancelling_a_child_leaves_its_parent_alone)
{
    waiter.group = child.group = bed.serial;
    in_a_task(cancel_own_child);
    EXPECT_SKIPPED(&child);
}

TEST_ON(ANY_POOL, cancelling_the_pool_skips_tasks_ready_or_not)
{
    bed_pause();
    START(&first);
    START(&second, AFTER(&first));
    START(&third, ON_THE_PORT);
    EXPECT_OK(paddock_pool_cancel(bed.pool));
    bed_resume();
    EXPECT_SKIPPED(&second);
    EXPECT_SKIPPED(&first);
    EXPECT_SKIPPED(&third);
}

static uint64_t deadline;

static void outlast_the_deadline(void)
{
    AWAIT(paddock_now() > deadline);
}

/* Runs `parent` with a deadline that is near, and yet leaves it time to start. */
static void run_parent_with_a_deadline(void (*body)(void))
{
    for (uint64_t margin = 2 * A_MOMENT; !has_run(&parent); margin *= 2) {
        parent = (struct probe){.body = body};
        deadline = paddock_now() + margin;
        START(&parent, .deadline = deadline);
        EXPECT(wait_on(&parent) >= 0);
    }
}

TEST_ON(ANY_POOL, a_deadline_that_passes_in_the_queue_cancels_the_task_and_its_dependents)
{
    bed_pause();
    deadline = paddock_now() + A_MOMENT;
    START(&first, .deadline = deadline);
    START(&second, AFTER(&first));
    START(&bystander);
    outlast_the_deadline();
    bed_resume();
    EXPECT_SKIPPED(&second);
    EXPECT_SKIPPED(&first);
    EXPECT_SUCCEEDS(&bystander);
}

TEST_ON(ANY_POOL, a_deadline_that_passes_during_a_prerequisite_cancels_the_task)
{
    deadline = paddock_now() + A_MOMENT;
    first.body = outlast_the_deadline;
    START(&first);
    START(&second, AFTER(&first), .deadline = deadline);
    EXPECT_SKIPPED(&second);
    EXPECT_SUCCEEDS(&first);
}

TEST_ON(SOME_WORKERS, a_wait_for_a_task_that_cannot_start_ends_at_its_deadline)
{
    paddock_task late[2];
    paddock_task_options options = {.deadline = paddock_now() + A_MOMENT};
    bed_pause();
    assert_ok(paddock_task_submit(&late[0], bed.group, job_nothing, NULL, &options));
    paddock_task blocker;
    assert_ok(paddock_task_submit(&blocker, bed.group, job_nothing, NULL, NULL));
    options.after = &blocker;
    options.after_count = 1;
    assert_ok(paddock_task_submit(&late[1], bed.group, job_nothing, NULL, &options));
    assert_int_equal(paddock_task_wait(late[1], NULL), PADDOCK_CANCELLED);
    assert_int_equal(paddock_task_wait(late[0], NULL), PADDOCK_CANCELLED);
    bed_resume();
    assert_int_equal(paddock_task_wait(blocker, NULL), PADDOCK_OK);
}

TEST_ON(ONE_WORKER, a_late_task_that_nobody_waits_for_ends_although_every_worker_is_stuck)
{
    paddock_task_options options = {.deadline = paddock_now() + A_MOMENT, .scope = bed.scope};
    bed_pause();
    assert_ok(paddock_task_submit(NULL, bed.other, job_nothing, NULL, &options));
    assert_ok(paddock_scope_wait(bed.scope));
    assert_int_equal(status_of(bed.other).cancelled, 1);
    bed_resume();
}

TEST_ON(ANY_POOL, a_distant_deadline_changes_nothing)
{
    first.asks = true;
    START(&first, .deadline = UINT64_MAX);
    START(&second, .deadline = paddock_now() + UINT64_C(3600000000000));
    EXPECT_SUCCEEDS(&first);
    EXPECT_SUCCEEDS(&second);
    EXPECT(!first.told);
}

static void work_until_told(void)
{
    AWAIT(paddock_cancelled());
    EXPECT(paddock_now() >= deadline);
}

TEST_ON(ANY_POOL, a_task_that_was_told_of_its_deadline_ends_cancelled)
{
    run_parent_with_a_deadline(work_until_told);
    EXPECT_RESULT(&parent, PADDOCK_CANCELLED, 0, true);
}

TEST_ON(ANY_POOL, a_task_that_overran_its_deadline_without_being_told_keeps_its_outcome)
{
    run_parent_with_a_deadline(outlast_the_deadline);
    EXPECT_SUCCEEDS(&parent);
}

static void start_children_too_late(void)
{
    outlast_the_deadline();
    START(&child);
    START(&bystander, .detached = true);
}

TEST_ON(ANY_POOL, children_inherit_the_deadline_unless_detached)
{
    run_parent_with_a_deadline(start_children_too_late);
    EXPECT_SKIPPED(&child);
    EXPECT_SUCCEEDS(&bystander);
}

static void start_an_expired_child(void)
{
    START(&child, .deadline = 1);
}

TEST_ON(ANY_POOL, a_child_may_have_an_earlier_deadline_than_its_parent)
{
    parent.body = start_an_expired_child;
    START(&parent, .deadline = UINT64_MAX);
    EXPECT_SUCCEEDS(&parent);
    EXPECT_SKIPPED(&child);
}
