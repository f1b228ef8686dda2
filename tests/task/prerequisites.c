/* Tasks that run after other tasks. */
#include "task/bed.h"

TEST_ON(ANY_POOL, a_task_starts_after_its_prerequisites_in_any_group_and_scope)
{
    first.group = bed.other;
    second.group = bed.serial;
    START(&first, .scope = bed.scope, .urgency = PADDOCK_BACKGROUND);
    START(&second);
    START(&third, AFTER_BOTH(&first, &second), .urgency = PADDOCK_CRITICAL);
    EXPECT_SUCCEEDS(&third);
    EXPECT(first.cleaned && third.began > first.cleaned);
    EXPECT(second.cleaned && third.began > second.cleaned);
}

TEST_ON(SEVERAL_WORKERS, one_unfinished_prerequisite_holds_a_task_back)
{
    START_HELD(&first);
    START(&second);
    START(&third, AFTER_BOTH(&first, &second));
    EXPECT_SUCCEEDS(&second);
    EXPECT_EQUAL(paddock_task_help(third.task, A_MOMENT, NULL), -ETIMEDOUT);
    probe_let_go(&first);
    EXPECT_SUCCEEDS(&third);
}

TEST_ON(SEVERAL_WORKERS, a_task_that_is_not_ready_does_not_hold_up_its_group)
{
    second.group = third.group = bed.serial;
    START_HELD(&first);
    START(&second, AFTER(&first));
    START(&third);
    EXPECT_SUCCEEDS(&third);
}

TEST_ON(ANY_POOL, in_strict_order_a_task_that_is_ready_by_its_turn_is_neither_early_nor_late)
{
    struct probe *const order[] = {&first, &second, &third, &child, &grandchild};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        order[i]->group = bed.serial;
    /* The later rounds come after short jobs, which a worker runs many to a turn. */
    for (int round = 0; round < 3; round++) {
        struct hold hold = {0};
        if (bed.workers)
            hold_workers(&hold, bed.serial, 1);
        START(&first);
        START(&second, AFTER(&first));
        START(&third);
        START(&child, AFTER(&second));
        START(&grandchild);
        hold_release(&hold);
        EXPECT_OK(paddock_pool_wait(bed.pool));
        for (size_t i = 1; i < COUNT_OF(order); i++)
            EXPECT(order[i]->began > order[i - 1]->returned);
        for (size_t i = 0; i < COUNT_OF(order); i++)
            *order[i] = (struct probe){.group = bed.serial};
        submit_many(bed.serial, job_nothing, NULL, 1000);
    }
}

TEST_ON(ANY_POOL, a_prerequisite_may_be_repeated)
{
    bed_pause();
    START(&first);
    START(&second, AFTER_BOTH(&first, &first));
    bed_resume();
    EXPECT_SUCCEEDS(&second);
}

TEST_ON(ANY_POOL, a_prerequisite_may_be_finished_already)
{
    START(&first);
    EXPECT_SUCCEEDS(&first);
    START(&second, AFTER(&first));
    EXPECT_SUCCEEDS(&second);
}

TEST_ON(ANY_POOL, the_list_of_prerequisites_is_the_callers_again_after_the_call)
{
    second.code = FAILURE;
    bed_pause();
    START(&first);
    START(&second);
    paddock_task after = first.task;
    START(&third, .after = &after, .after_count = 1);
    after = second.task;
    bed_resume();
    EXPECT_SUCCEEDS(&third);
}

TEST_ON(ANY_POOL, a_failed_prerequisite_cancels_its_dependents_and_theirs)
{
    first.code = FAILURE;
    bed_pause();
    START(&first);
    START(&second, AFTER_BOTH(&first, &first));
    START(&third, AFTER(&second));
    bed_resume();
    EXPECT_SKIPPED(&third);
    EXPECT_SKIPPED(&second);
    EXPECT_FAILS(&first);
}

TEST_ON(ANY_POOL, a_prerequisite_that_has_already_gone_wrong_cancels_the_task)
{
    first.code = FAILURE;
    START(&first);
    EXPECT_FAILS(&first);
    START(&second, AFTER(&first));
    EXPECT_SKIPPED(&second);
    START(&third, AFTER(&second));
    EXPECT_SKIPPED(&third);
}

TEST_ON(SEVERAL_WORKERS, a_task_with_a_failed_prerequisite_does_not_wait_for_the_others)
{
    second.code = FAILURE;
    START_HELD(&first);
    START(&second);
    START(&third, AFTER_BOTH(&first, &second));
    EXPECT_SKIPPED(&third);
    START(&bystander, AFTER_BOTH(&first, &second));
    EXPECT_SKIPPED(&bystander);
    EXPECT_OK(paddock_task_release(third.task));
    probe_let_go(&first);
    EXPECT_SUCCEEDS(&first);
}

TEST_ON(ANY_POOL, a_prerequisite_ends_only_with_its_children)
{
    parent.body = start_child;
    START(&parent);
    START(&second, AFTER(&parent));
    EXPECT_SUCCEEDS(&second);
    EXPECT(child.cleaned && second.began > child.cleaned);
}

TEST_ON(ANY_POOL, closing_lets_a_task_that_waits_for_a_prerequisite_run)
{
    second.group = bed.other;
    bed_pause();
    START(&first);
    START(&second, AFTER(&first), .scope = bed.scope);
    EXPECT_OK(paddock_scope_close(bed.scope));
    EXPECT_OK(paddock_group_close(bed.other));
    EXPECT_OK(paddock_pool_close(bed.pool));
    bed_resume();
    EXPECT_SUCCEEDS(&second);
}

TEST_ON(ANY_POOL, waiting_for_a_group_covers_prerequisites_in_other_groups)
{
    second.group = bed.other;
    START(&first);
    START(&second, AFTER(&first));
    EXPECT_OK(paddock_group_wait(bed.other));
    EXPECT(was_cleaned(&second));
}

static void wait_until_third_has_run(void)
{
    latch_await(&third.runs, 1);
}

static void wait_until_second_has_run(void)
{
    latch_await(&second.runs, 1);
}

TEST_ON(SEVERAL_WORKERS, dependents_that_become_ready_together_run_side_by_side)
{
    second.body = wait_until_third_has_run;
    third.body = wait_until_second_has_run;
    START_HELD(&first);
    START(&second, AFTER(&first));
    START(&third, AFTER(&first));
    bed_settle();
    probe_let_go(&first);
    EXPECT_SUCCEEDS(&second);
    EXPECT_SUCCEEDS(&third);
}
