/* Tasks submitted from inside tasks. */
#include "task/bed.h"

TEST_ON(ANY_POOL, a_parent_is_cleaned_up_and_ends_after_all_its_descendants)
{
    parent.body = start_child;
    child.body = start_grandchild;
    child.group = bed.other;
    grandchild.without_handle = true;
    START(&parent);
    EXPECT_SUCCEEDS(&parent);
    EXPECT(grandchild.cleaned && grandchild.cleaned < child.cleaned);
    EXPECT(child.cleaned < parent.cleaned);
}

TEST_ON(SOME_WORKERS, a_parent_that_has_returned_is_unfinished_while_a_child_runs)
{
    parent.body = start_child;
    child.held = true;
    START(&parent, .scope = bed.scope);
    latch_await(&child.holding, 1);
    EXPECT_EQUAL(paddock_task_wait_for(parent.task, A_MOMENT, NULL), -ETIMEDOUT);
    EXPECT_EQUAL(paddock_scope_wait_for(bed.scope, 0), -ETIMEDOUT);
    EXPECT(!was_cleaned(&parent));
    probe_let_go(&child);
    EXPECT_SUCCEEDS(&parent);
}

/* It could never start if it were a child. */
static void start_detached_after_parent(void)
{
    START(&child, .detached = true, AFTER(&parent));
}

TEST_ON(ANY_POOL, a_detached_task_is_not_a_child)
{
    parent.body = start_detached_after_parent;
    child.without_handle = true;
    child.code = FAILURE;
    START(&parent);
    EXPECT_SUCCEEDS(&parent);
    EXPECT_EQUAL(paddock_pool_wait(bed.pool), FAILURE);
}

static void expect_parent_ends_before_held_child(void)
{
    parent.body = start_child;
    child.held = true;
    START(&parent);
    EXPECT_SUCCEEDS(&parent);
    probe_let_go(&child);
    EXPECT_SUCCEEDS(&child);
}

TEST_ON(ANY_POOL, a_task_of_another_pool_is_not_a_child)
{
    paddock_pool *foreign = pool_from("[pool]\nworkers = 1\n");
    child.group = group_named(foreign, NULL);
    expect_parent_ends_before_held_child();
    EXPECT_OK(paddock_pool_free(foreign));
}

TEST_ON(ANY_POOL, a_task_of_another_context_is_not_a_child)
{
    paddock_context *context;
    assert_ok(paddock_context_new(&context, bed.pool, NULL, NULL));
    assert_ok(paddock_context_group_new(&child.group, context,
                                        &(paddock_group_settings){.name = "inner"}, NULL));
    expect_parent_ends_before_held_child();
    EXPECT_OK(paddock_context_free(context));
}

static void submit_child_as_a_plain_job(void)
{
    EXPECT_OK(paddock_submit(bed.group, probe_job, &child));
}

TEST_ON(ANY_POOL, a_plain_job_is_not_a_child)
{
    parent.body = submit_child_as_a_plain_job;
    child.held = true;
    START(&parent);
    EXPECT_SUCCEEDS(&parent);
}

TEST_ON(ANY_POOL, a_plain_job_has_no_children)
{
    parent.body = start_child;
    child.without_handle = true;
    child.code = FAILURE;
    child.group = bed.other;
    EXPECT_OK(paddock_submit(bed.group, probe_job, &parent));
    EXPECT_EQUAL(paddock_pool_wait(bed.pool), FAILURE);
    EXPECT_EQUAL(status_of(bed.group).succeeded, 1);
}

TEST_ON(ANY_POOL, a_child_with_no_handle_passes_its_failure_up)
{
    parent.body = start_child;
    child.body = start_grandchild;
    child.without_handle = grandchild.without_handle = true;
    grandchild.code = FAILURE;
    START(&parent);
    START(&second, AFTER(&parent));
    EXPECT_FAILS(&parent);
    EXPECT_SKIPPED(&second);
    EXPECT_OK(paddock_pool_wait(bed.pool));
}

static void start_child_calling_back(void)
{
    START(&child, CALLING_BACK(&child));
}

TEST_ON(ANY_POOL, a_child_with_a_port_but_no_handle_passes_its_failure_up_too)
{
    parent.body = start_child_calling_back;
    child.without_handle = true;
    child.code = FAILURE;
    START(&parent);
    EXPECT_FAILS(&parent);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    EXPECT_EQUAL(child.delivered.code, FAILURE);
}

TEST_ON(ANY_POOL, a_child_with_a_handle_keeps_its_failure)
{
    parent.body = start_child;
    child.code = FAILURE;
    START(&parent);
    EXPECT_SUCCEEDS(&parent);
    EXPECT_FAILS(&child);
}

TEST_ON(ANY_POOL, the_code_of_a_parent_that_fails_is_its_own)
{
    parent.body = start_child;
    parent.code = FAILURE;
    child.without_handle = true;
    child.code = FAILURE + 1;
    START(&parent);
    EXPECT_FAILS(&parent);
    EXPECT(has_run(&child));
}

static void start_two_children(void)
{
    START(&first);
    START(&second);
}

TEST_ON(ANY_POOL, a_child_that_fails_does_not_stop_its_siblings)
{
    parent.body = start_two_children;
    first.without_handle = second.without_handle = true;
    first.code = second.code = FAILURE;
    START(&parent);
    EXPECT_FAILS(&parent);
    EXPECT(has_run(&first) && has_run(&second));
}

static void close_everything_then_start_child(void)
{
    EXPECT_OK(paddock_group_close(bed.group));
    EXPECT_OK(paddock_pool_close(bed.pool));
    START(&child);
    START(&second);
}

TEST_ON(ANY_POOL, children_pass_the_limit_and_closure_of_the_pool_and_of_their_parents_group)
{
    bed_remake("limit = 1\n[group default]\nlimit = 1");
    parent.body = close_everything_then_start_child;
    child.body = start_grandchild;
    second.group = bed.other;
    START(&parent);
    EXPECT_SUCCEEDS(&parent);
    EXPECT(has_run(&grandchild) && has_run(&second));
}

static void meet_the_limit_and_closure_of_other_groups(void)
{
    START(&first, AFTER(&waiter), .detached = true);
    EXPECT_EQUAL(TRY_START(&second), -EAGAIN);
    EXPECT_EQUAL(TRY_START(&third), -ESHUTDOWN);
}

TEST_ON(ANY_POOL, the_limit_and_closure_of_another_group_apply_to_a_child)
{
    first.group = second.group = group_made(bed.pool, (paddock_group_settings){"one", .limit = 1});
    third.group = bed.other;
    EXPECT_OK(paddock_group_close(bed.other));
    in_a_task(meet_the_limit_and_closure_of_other_groups);
}

static void meet_the_limit_and_closure_detached(void)
{
    EXPECT_EQUAL(TRY_START(&first, .detached = true), -EAGAIN);
    EXPECT_OK(paddock_pool_close(bed.pool));
    EXPECT_EQUAL(TRY_START(&first, .detached = true), -ESHUTDOWN);
}

TEST_ON(ANY_POOL, a_detached_task_is_admitted_like_any_other)
{
    bed_remake("limit = 1");
    in_a_task(meet_the_limit_and_closure_detached);
}

static void start_child_and_block_until_it_runs(void)
{
    START(&child);
    latch_await(&child.runs, 1);
}

TEST_ON(SEVERAL_WORKERS, a_child_is_not_stranded_behind_a_parent_that_blocks)
{
    bed_settle();
    in_a_task(start_child_and_block_until_it_runs);
}

static void start_three_in_a_row(void)
{
    START(&first);
    EXPECT_OK(paddock_submit(bed.serial, probe_job, &second));
    START(&third);
}

TEST_ON(ANY_POOL, children_in_a_group_of_concurrency_one_run_strictly_in_order)
{
    parent.group = first.group = third.group = bed.serial;
    parent.body = start_three_in_a_row;
    START(&parent);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT(parent.returned < first.began);
    EXPECT(first.returned < second.began);
    EXPECT(second.returned < third.began);
}
