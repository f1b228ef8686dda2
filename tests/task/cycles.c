/* Waits and submissions that could never finish are refused, and everything else goes on. */
#include "task/bed.h"

static void be_refused_a_wait_on_parent(void)
{
    paddock_task task = handle_of(&parent);
    EXPECT_EQUAL(paddock_task_wait(task, NULL), -EDEADLK);
    EXPECT_EQUAL(paddock_task_wait_for(task, INT64_MAX, NULL), -EDEADLK);
    EXPECT_EQUAL(paddock_task_help(task, PADDOCK_FOREVER, NULL), -EDEADLK);
}

static void be_refused_a_wait_on_third(void)
{
    EXPECT_EQUAL(wait_on(&third), -EDEADLK);
}

static void be_refused_a_wait_on_the_scope(void)
{
    handle_of(&third);
    EXPECT_EQUAL(paddock_scope_wait(bed.scope), -EDEADLK);
    EXPECT_EQUAL(paddock_scope_help(bed.scope, PADDOCK_FOREVER), -EDEADLK);
}

/* Runs `parent`, and the two that depend on it in turn; `third` is in the scope. */
static void run_parent_and_dependents(void)
{
    START(&parent);
    START(&second, AFTER(&parent));
    START(&third, AFTER(&second), .scope = bed.scope);
    EXPECT_SUCCEEDS(&third);
}

static void run_as_the_grandchild(void (*body)(void))
{
    parent.body = start_child;
    child.body = start_grandchild;
    child.without_handle = true;
    grandchild.body = body;
    grandchild.group = bed.other;
    run_parent_and_dependents();
    EXPECT(has_run(&grandchild));
}

TEST_ON(ANY_POOL, a_task_cannot_wait_for_itself)
{
    parent.body = be_refused_a_wait_on_parent;
    run_parent_and_dependents();
}

TEST_ON(ANY_POOL, a_cleanup_cannot_wait_for_its_own_task)
{
    parent.in_cleanup = be_refused_a_wait_on_parent;
    run_parent_and_dependents();
}

TEST_ON(ANY_POOL, a_task_cannot_wait_for_an_ancestor)
{
    run_as_the_grandchild(be_refused_a_wait_on_parent);
}

TEST_ON(ANY_POOL, a_task_cannot_wait_for_a_dependent)
{
    parent.body = be_refused_a_wait_on_third;
    run_parent_and_dependents();
}

TEST_ON(ANY_POOL, a_task_cannot_wait_for_a_dependent_of_an_ancestor)
{
    run_as_the_grandchild(be_refused_a_wait_on_third);
}

TEST_ON(ANY_POOL, a_task_cannot_wait_for_a_scope_that_holds_it)
{
    third.body = be_refused_a_wait_on_the_scope;
    run_parent_and_dependents();
}

TEST_ON(ANY_POOL, a_task_cannot_wait_for_a_scope_that_holds_an_ancestor)
{
    third.body = start_child;
    child.body = be_refused_a_wait_on_the_scope;
    run_parent_and_dependents();
}

TEST_ON(ANY_POOL, a_task_cannot_wait_for_a_scope_that_holds_a_dependent)
{
    run_as_the_grandchild(be_refused_a_wait_on_the_scope);
}

static void be_refused_freeing_the_scope(void)
{
    EXPECT_EQUAL(paddock_scope_free(bed.scope), -EDEADLK);
}

TEST_ON(ANY_POOL, a_task_cannot_free_its_own_scope)
{
    third.body = be_refused_freeing_the_scope;
    run_parent_and_dependents();
    EXPECT_OK(paddock_scope_wait(bed.scope));
}

static void be_refused_the_pool_and_its_groups(void)
{
    EXPECT_EQUAL(paddock_pool_wait(bed.pool), -EDEADLK);
    EXPECT_EQUAL(paddock_group_wait(bed.other), -EDEADLK);
    EXPECT_EQUAL(paddock_pool_pump(bed.pool, 1), -EDEADLK);
    EXPECT_EQUAL(paddock_pool_free(bed.pool), -EDEADLK);
}

TEST_ON(ANY_POOL, a_task_cannot_wait_for_its_pool_wherever_it_runs)
{
    first.body = first.in_cleanup = second.body = be_refused_the_pool_and_its_groups;
    START(&first);
    START(&second, AFTER(&first), ON_THE_PORT);
    EXPECT_SUCCEEDS(&second);
    EXPECT_EQUAL(paddock_pool_state(bed.pool), PADDOCK_STATE_OPEN);
}

static int wait_on_parent_from_a_range(void *arg, size_t begin, size_t end)
{
    (void)arg, (void)begin, (void)end;
    nap();
    be_refused_a_wait_on_parent();
    return 0;
}

static void loop_and_wait_on_parent(void)
{
    EXPECT_EQUAL(paddock_for(bed.other, 8, wait_on_parent_from_a_range, NULL, NULL), PADDOCK_OK);
}

TEST_ON(ANY_POOL, a_range_cannot_wait_for_the_task_that_runs_the_loop)
{
    parent.body = loop_and_wait_on_parent;
    run_parent_and_dependents();
}

static void fork_and_wait_on_parent(void)
{
    paddock_call call;
    child.body = be_refused_a_wait_on_parent;
    paddock_fork(&call, probe_job, &child);
    bed_settle();
    EXPECT_OK(paddock_join(&call));
}

TEST_ON(ANY_POOL, a_forked_call_cannot_wait_for_the_task_that_forked_it)
{
    parent.body = fork_and_wait_on_parent;
    run_parent_and_dependents();
}

static struct ring {
    size_t size;
    paddock_task tasks[12];
    struct latch complete, refusals;
} ring;

static int wait_for_the_next(void *position)
{
    latch_await(&ring.complete, 1);
    int outcome = paddock_task_wait(ring.tasks[((uintptr_t)position + 1) % ring.size], NULL);
    if (outcome != -EDEADLK)
        return outcome;
    latch_raise(&ring.refusals);
    return 0;
}

TEST_ON(ANY_POOL, a_ring_of_waits_of_any_length_is_broken)
{
    paddock_group *groups[] = {bed.group, bed.serial, bed.other};
    for (size_t size = 2; size <= COUNT_OF(ring.tasks); size++) {
        ring = (struct ring){.size = size};
        for (uintptr_t i = 0; i < size; i++)
            EXPECT_OK(paddock_task_submit(&ring.tasks[i], groups[i % COUNT_OF(groups)],
                                          wait_for_the_next, (void *)i, NULL));
        latch_raise(&ring.complete);
        for (size_t i = 0; i < size; i++)
            EXPECT_EQUAL(paddock_task_wait(ring.tasks[i], NULL), PADDOCK_OK);
        EXPECT(latch_count(&ring.refusals) >= 1);
    }
}

static void wait_for_second_which_needs_first(void)
{
    START(&first, .detached = true);
    START(&second, AFTER(&first), .detached = true);
    EXPECT_SKIPPED(&second);
}

/* Once `second` has ended, all that ties the waiter to this task is the stack that they share. */
static void free_the_waiter_and_wait_for_it(void)
{
    EXPECT_OK(paddock_task_cancel(second.task));
    EXPECT_SKIPPED(&second);
    EXPECT_EQUAL(wait_on(&waiter), -EDEADLK);
}

TEST_ON(ONE_THREAD, a_task_cannot_wait_for_one_that_is_buried_beneath_it)
{
    first.body = free_the_waiter_and_wait_for_it;
    in_a_task(wait_for_second_which_needs_first);
    EXPECT_SUCCEEDS(&first);
}

static void be_refused_children_that_need_an_ancestor(void)
{
    EXPECT_EQUAL(TRY_START(&first, AFTER(&parent)), -EDEADLK);
    EXPECT_EQUAL(TRY_START(&first, AFTER(&third), .scope = bed.scope), -EDEADLK);
    START(&bystander);
    EXPECT_EQUAL(TRY_START(&first, AFTER_BOTH(&bystander, &second)), -EDEADLK);
}

TEST_ON(ANY_POOL, a_child_cannot_come_after_its_parent_or_what_needs_its_parent)
{
    parent.body = be_refused_children_that_need_an_ancestor;
    run_parent_and_dependents();
    EXPECT_OK(paddock_scope_wait(bed.scope));
}

TEST_ON(ANY_POOL, a_child_cannot_come_after_an_ancestor_or_what_needs_one)
{
    run_as_the_grandchild(be_refused_children_that_need_an_ancestor);
}

/* Whichever of the wait and the submission comes second is the one that closes the cycle. */
static int waited, submitted;

static void wait_for_parent(void)
{
    waited = wait_on(&parent);
}

static void wait_for_the_scope(void)
{
    handle_of(&parent);
    waited = paddock_scope_wait(bed.scope);
}

static void start_child_after_the_waiter(void)
{
    latch_await(&waiter.runs, 1);
    submitted = TRY_START(&child, AFTER(&waiter));
}

static void join_the_scope_after_the_waiter(void)
{
    latch_await(&waiter.runs, 1);
    submitted = TRY_START(&child, AFTER(&waiter), .scope = bed.scope, .detached = true);
}

static void expect_the_wait_or_the_submission_is_refused(void)
{
    START(&waiter);
    START(&parent, .scope = bed.scope);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT(waited == -EDEADLK || submitted == -EDEADLK);
    EXPECT(waited == -EDEADLK || waited == 0);
    EXPECT(submitted == -EDEADLK || has_run(&child));
}

TEST_ON(ANY_POOL, a_child_cannot_come_after_a_task_that_waits_for_its_parent)
{
    waiter.body = wait_for_parent;
    parent.body = start_child_after_the_waiter;
    expect_the_wait_or_the_submission_is_refused();
}

TEST_ON(ANY_POOL, a_task_cannot_join_a_scope_after_a_task_that_waits_for_that_scope)
{
    waiter.body = wait_for_the_scope;
    parent.body = join_the_scope_after_the_waiter;
    expect_the_wait_or_the_submission_is_refused();
}

static void wait_for_a_diamond_of_children(void)
{
    START(&first);
    START(&second, AFTER(&first));
    START(&third);
    START(&child, AFTER_BOTH(&second, &third), .scope = bed.scope);
    EXPECT_OK(paddock_scope_wait(bed.scope));
}

TEST_ON(ANY_POOL, needing_a_task_by_two_ways_is_no_cycle)
{
    first.body = bed_settle;
    second.body = third.body = wait_for_first;
    in_a_task(wait_for_a_diamond_of_children);
    EXPECT_SUCCEEDS(&child);
}

static void wait_for_a_cancelled_dependent(void)
{
    START(&second, AFTER(&waiter), .detached = true);
    EXPECT_OK(paddock_task_cancel(second.task));
    EXPECT_SKIPPED(&second);
}

TEST_ON(ANY_POOL, waiting_for_a_dependent_that_was_cancelled_is_no_cycle)
{
    in_a_task(wait_for_a_cancelled_dependent);
}
