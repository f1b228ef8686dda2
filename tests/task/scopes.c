/* Scopes: tasks that are waited for, closed and cancelled together. */
#include "task/bed.h"

#include <pthread.h>

enum { PRODUCERS = 4, EACH = 300 };

static void *fill_the_scope(void *runs)
{
    paddock_group *groups[] = {bed.group, bed.other, bed.serial};
    for (size_t i = 0; i < EACH; i++)
        EXPECT_OK(paddock_task_submit(NULL, groups[i % COUNT_OF(groups)], latch_job, runs,
                                      &(paddock_task_options){.scope = bed.scope}));
    return NULL;
}

TEST_ON(ANY_POOL, a_scope_collects_tasks_of_any_groups_from_any_threads)
{
    static struct latch runs;
    runs = (struct latch){0};
    pthread_t threads[PRODUCERS];
    for (size_t i = 0; i < PRODUCERS; i++)
        assert_ok(pthread_create(&threads[i], NULL, fill_the_scope, &runs));
    for (size_t i = 0; i < PRODUCERS; i++)
        pthread_join(threads[i], NULL);
    EXPECT_OK(paddock_scope_wait(bed.scope));
    EXPECT_EQUAL(latch_count(&runs), PRODUCERS * EACH);
}

TEST_ON(ANY_POOL, waiting_for_a_scope_covers_children_and_cleanups_and_closes_nothing)
{
    EXPECT_OK(paddock_scope_wait(bed.scope));
    parent.body = start_child;
    START(&parent, .scope = bed.scope);
    EXPECT_OK(paddock_scope_wait(bed.scope));
    EXPECT(was_cleaned(&child) && was_cleaned(&parent));
    EXPECT_EQUAL(paddock_scope_state(bed.scope), PADDOCK_STATE_OPEN);
    START(&second, .scope = bed.scope);
    EXPECT_OK(paddock_scope_wait(bed.scope));
    EXPECT(was_cleaned(&second));
}

TEST_ON(NO_WORKERS | SEVERAL_WORKERS, a_scope_does_not_wait_for_tasks_outside_it)
{
    bystander.held = true;
    START(&bystander);
    START(&first, .scope = bed.scope);
    EXPECT_OK(paddock_scope_wait(bed.scope));
    EXPECT(was_cleaned(&first));
}

TEST_ON(SOME_WORKERS, a_timed_wait_for_a_scope_gives_up)
{
    START_HELD(&first, .scope = bed.scope);
    EXPECT_EQUAL(paddock_scope_wait_for(bed.scope, 0), -ETIMEDOUT);
    EXPECT_EQUAL(paddock_scope_wait_for(bed.scope, A_MOMENT), -ETIMEDOUT);
    EXPECT_EQUAL(paddock_scope_help(bed.scope, A_MOMENT), -ETIMEDOUT);
    probe_let_go(&first);
    EXPECT_OK(paddock_scope_wait_for(bed.scope, INT64_MAX));
}

TEST_ON(ANY_POOL, a_scope_returns_once_the_first_failure_that_nobody_received)
{
    first.group = second.group = third.group = bed.serial;
    second.without_handle = third.without_handle = true;
    first.code = FAILURE - 1;
    second.code = FAILURE;
    third.code = FAILURE + 1;
    START(&first, .scope = bed.scope);
    START(&second, .scope = bed.scope);
    START(&third, .scope = bed.scope);
    EXPECT_EQUAL(paddock_scope_wait(bed.scope), FAILURE);
    EXPECT_OK(paddock_scope_wait(bed.scope));
}

static void start_a_failing_child_in_the_scope(void)
{
    child.without_handle = true;
    child.code = FAILURE;
    START(&child, .scope = bed.scope);
}

static void wait_for_a_failing_child_through_the_scope(void)
{
    start_a_failing_child_in_the_scope();
    EXPECT_EQUAL(paddock_scope_wait(bed.scope), FAILURE);
    EXPECT_OK(paddock_scope_wait(bed.scope));
}

TEST_ON(ANY_POOL, a_task_that_waits_for_a_scope_of_its_children_gets_their_failure)
{
    parent.body = wait_for_a_failing_child_through_the_scope;
    START(&parent);
    EXPECT_FAILS(&parent);
}

TEST_ON(ANY_POOL, a_scope_that_holds_the_parent_too_leaves_a_failure_to_its_handle)
{
    parent.body = start_a_failing_child_in_the_scope;
    START(&parent, .scope = bed.scope);
    EXPECT_OK(paddock_scope_wait(bed.scope));
    EXPECT_FAILS(&parent);
}

TEST_ON(ANY_POOL, closing_a_scope_refuses_new_tasks_and_lets_accepted_ones_finish)
{
    parent.body = start_child;
    bed_pause();
    START(&parent, .scope = bed.scope);
    EXPECT_OK(paddock_scope_close(bed.scope));
    EXPECT_OK(paddock_scope_close(bed.scope));
    EXPECT_EQUAL(paddock_scope_state(bed.scope), PADDOCK_STATE_CLOSED);
    EXPECT_EQUAL(TRY_START(&second, .scope = bed.scope), -ESHUTDOWN);
    START(&bystander);
    bed_resume();
    EXPECT_SUCCEEDS(&parent);
    EXPECT_SUCCEEDS(&child);
    EXPECT_SUCCEEDS(&bystander);
}

TEST_ON(ANY_POOL, cancelling_a_scope_closes_it_and_skips_its_tasks_and_their_dependents)
{
    second.group = bed.serial;
    bed_pause();
    START(&first, .scope = bed.scope);
    START(&second, .scope = bed.scope);
    START(&third, AFTER(&second));
    START(&bystander);
    EXPECT_OK(paddock_scope_cancel(bed.scope));
    EXPECT_OK(paddock_scope_cancel(bed.scope));
    EXPECT_OK(paddock_scope_close(bed.scope));
    EXPECT_EQUAL(paddock_scope_state(bed.scope), PADDOCK_STATE_CANCELLED);
    EXPECT_EQUAL(TRY_START(&child, .scope = bed.scope), -ESHUTDOWN);
    bed_resume();
    EXPECT_OK(paddock_scope_wait(bed.scope));
    EXPECT_SKIPPED(&first);
    EXPECT_SKIPPED(&second);
    EXPECT_SKIPPED(&third);
    EXPECT_SUCCEEDS(&bystander);
}

TEST_ON(ANY_POOL, the_limit_of_a_scope_bounds_its_unfinished_tasks)
{
    paddock_scope *scope;
    assert_ok(paddock_scope_new(&scope, bed.pool, &(paddock_scope_options){.limit = 2}));
    second.group = bed.other;
    bed_pause();
    START(&first, .scope = scope);
    START(&second, .scope = scope);
    EXPECT_EQUAL(TRY_START(&third, .scope = scope), -EAGAIN);
    bed_resume();
    EXPECT_OK(paddock_scope_wait(scope));
    START(&third, .scope = scope);
    EXPECT_OK(paddock_scope_free(scope));
}

TEST_ON(ANY_POOL, a_closed_group_or_port_is_reported_before_a_full_scope)
{
    paddock_scope *scope;
    assert_ok(paddock_scope_new(&scope, bed.pool, &(paddock_scope_options){.limit = 1}));
    bed_pause();
    START(&first, .scope = scope);
    EXPECT_OK(paddock_port_close(bed.port));
    EXPECT_EQUAL(TRY_START(&second, .scope = scope, .port = bed.port), -ESHUTDOWN);
    EXPECT_OK(paddock_group_close(bed.group));
    EXPECT_EQUAL(TRY_START(&third, .scope = scope), -ESHUTDOWN);
    bed_resume();
    EXPECT_OK(paddock_scope_free(scope));
}

TEST_ON(ANY_POOL, freeing_a_scope_waits_and_releases_its_handles)
{
    second.without_handle = true;
    second.code = FAILURE;
    START(&first, .scope = bed.scope);
    START(&second, .scope = bed.scope);
    EXPECT_EQUAL(paddock_scope_free(bed.scope), FAILURE);
    bed.scope = NULL;
    EXPECT(has_run(&first) && was_cleaned(&first));
    EXPECT_EQUAL(poll_on(&first), -ESTALE);
}

static int use_a_scope_of_its_own(void *runs)
{
    paddock_scope *scope;
    int result = paddock_scope_new(&scope, bed.pool, NULL);
    if (result != 0)
        return result;
    for (int i = 0; i < 3; i++)
        EXPECT_OK(paddock_task_submit(NULL, bed.other, latch_job, runs,
                                      &(paddock_task_options){.scope = scope}));
    return paddock_scope_free(scope);
}

TEST_ON(ANY_POOL, a_scope_can_be_freed_the_moment_its_last_task_ends)
{
    struct latch runs = {0};
    for (int i = 0; i < 100; i++) {
        EXPECT_OK(paddock_submit(bed.group, use_a_scope_of_its_own, &runs));
        EXPECT_OK(use_a_scope_of_its_own(&runs));
    }
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_EQUAL(latch_count(&runs), 600);
}

TEST_ON(ANY_POOL, a_scope_outlives_its_pool_and_says_so)
{
    START(&first, .scope = bed.scope);
    EXPECT_OK(paddock_pool_free(bed.pool));
    bed.pool = NULL;
    EXPECT_EQUAL(paddock_scope_wait(bed.scope), -ESHUTDOWN);
    EXPECT_EQUAL(paddock_scope_help(bed.scope, 0), -ESHUTDOWN);
    EXPECT_EQUAL(paddock_scope_cancel(bed.scope), -ESHUTDOWN);
    EXPECT_EQUAL(paddock_scope_release(bed.scope), -ESHUTDOWN);
}

TEST_ON(ONE_WORKER, a_null_scope_is_invalid)
{
    paddock_scope *scope;
    EXPECT_EQUAL(paddock_scope_new(&scope, NULL, NULL), -EINVAL);
    EXPECT_EQUAL(paddock_scope_new(NULL, bed.pool, NULL), -EINVAL);
    EXPECT_EQUAL(paddock_scope_wait(NULL), -EINVAL);
    EXPECT_EQUAL(paddock_scope_help(NULL, 0), -EINVAL);
    EXPECT_EQUAL(paddock_scope_close(NULL), -EINVAL);
    EXPECT_EQUAL(paddock_scope_cancel(NULL), -EINVAL);
    EXPECT_EQUAL(paddock_scope_state(NULL), -EINVAL);
    EXPECT_EQUAL(paddock_scope_release(NULL), -EINVAL);
    EXPECT_EQUAL(paddock_scope_free(NULL), -EINVAL);
}

static int submit_into_the_scope(void *arg)
{
    return paddock_task_submit(NULL, bed.group, job_nothing, arg,
                               &(paddock_task_options){.scope = bed.scope});
}

static int close_the_scope_and_delegate(void *arg)
{
    (void)paddock_scope_close(bed.scope);
    return paddock_task_submit(NULL, bed.group, submit_into_the_scope, arg, NULL);
}

TEST_ON(ANY_POOL, a_closed_scope_still_takes_any_descendant_of_its_tasks)
{
    assert_ok(paddock_task_submit(NULL, bed.group, close_the_scope_and_delegate, NULL,
                                  &(paddock_task_options){.scope = bed.scope}));
    assert_ok(paddock_scope_wait(bed.scope));
    assert_int_equal(status_of(bed.group).succeeded, 3);
}
