/* A task's outcome, its cleanup, and its admission. */
#include "task/bed.h"

#include <limits.h>

TEST_ON(ANY_POOL, a_task_that_returns_zero_succeeds)
{
    START(&first);
    EXPECT_SUCCEEDS(&first);
}

TEST_ON(ANY_POOL, any_other_return_value_is_a_failure_with_that_code)
{
    static const int codes[] = {1, -1, -EDEADLK, -ETIMEDOUT, -ECANCELED, INT_MAX, INT_MIN};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        paddock_task task;
        int code = 0;
        EXPECT_OK(paddock_task_submit(&task, bed.group, job_return, JOB_CODE(codes[i]), NULL));
        EXPECT_EQUAL(paddock_task_wait(task, &code), PADDOCK_FAILED);
        EXPECT_EQUAL(code, codes[i]);
    }
}

TEST_ON(ANY_POOL, a_task_needs_neither_a_handle_nor_options)
{
    EXPECT_OK(paddock_task_submit(NULL, bed.group, probe_job, &first, NULL));
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_EQUAL(latch_count(&first.runs), 1);
}

TEST_ON(ANY_POOL, a_task_whose_placement_cannot_be_verified_is_refused)
{
    bed_remake_on(FAKE_FLAT(4), "[group pinned]\ncpus = 1\nstrength = required");
    first.group = third.group = group_named(bed.pool, "pinned");
    fake_set_fault(bed.fake, FAKE_UNREADABLE);
    START(&first);
    START(&second, AFTER(&first));
    EXPECT_RESULT(&first, PADDOCK_REFUSED, 0, false);
    EXPECT_SKIPPED(&second);

    fake_set_fault(bed.fake, FAKE_WORKS);
    START(&third);
    EXPECT_SUCCEEDS(&third);
}

static int note_mask(void *mask)
{
    *(paddock_cpuset *)mask = fake_mask(bed.fake, 0);
    return 0;
}

/* Returns how many of the CPUs that a task of this cost may run on are among 0 to 3. */
static unsigned performance_cpus_for(enum paddock_cost cost, unsigned *all)
{
    paddock_cpuset mask = {0};
    paddock_task task;
    EXPECT_OK(paddock_task_submit(&task, bed.other, note_mask, &mask,
                                  &(paddock_task_options){.cost = cost}));
    EXPECT_EQUAL(paddock_task_wait(task, NULL), PADDOCK_OK);
    *all = paddock_cpuset_count(&mask);
    unsigned count = 0;
    for (unsigned cpu = 0; cpu < 4; cpu++)
        count += paddock_cpuset_has(&mask, cpu);
    return count;
}

TEST_ON(ONE_THREAD | TWO_WORKERS, the_cost_of_a_task_picks_its_kind_of_cpu)
{
    bed_remake_on(FAKE_HYBRID, "");
    unsigned all;
    unsigned performance = performance_cpus_for(PADDOCK_COST_HEAVY, &all);
    EXPECT_EQUAL(performance, all);
    EXPECT_EQUAL(performance_cpus_for(PADDOCK_COST_LIGHT, &all), 0);
}

TEST_ON(ANY_POOL, a_failure_that_nobody_can_receive_is_returned_once_by_the_pool)
{
    first.code = FAILURE;
    first.without_handle = true;
    START(&first);
    EXPECT_EQUAL(paddock_pool_wait(bed.pool), FAILURE);
    EXPECT_OK(paddock_pool_wait(bed.pool));
}

TEST_ON(ANY_POOL, a_failure_with_a_handle_goes_to_the_handle_alone)
{
    first.code = FAILURE;
    START(&first);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_FAILS(&first);
}

TEST_ON(ANY_POOL, a_failure_whose_handle_was_released_beforehand_goes_to_the_pool)
{
    first.code = FAILURE;
    bed_pause();
    START(&first);
    EXPECT_OK(paddock_task_release(first.task));
    bed_resume();
    EXPECT_EQUAL(paddock_pool_wait(bed.pool), FAILURE);
}

TEST_ON(ANY_POOL, the_counters_take_each_task_once_by_its_outcome)
{
    second.code = FAILURE;
    START(&first);
    START(&second);
    START(&third, AFTER(&second));
    EXPECT_OK(paddock_pool_wait(bed.pool));
    paddock_status status = status_of(bed.group);
    EXPECT_EQUAL(status.submitted, 3);
    EXPECT_EQUAL(status.succeeded, 1);
    EXPECT_EQUAL(status.failed, 1);
    EXPECT_EQUAL(status.cancelled, 1);
    EXPECT_EQUAL(status.queued + status.running, 0);
}

static void hold_the_cleanup(void)
{
    latch_raise(&first.holding);
    latch_await(&first.let_go, 1);
}

TEST_ON(SOME_WORKERS, the_outcome_cannot_be_seen_until_the_cleanup_has_returned)
{
    first.in_cleanup = hold_the_cleanup;
    START(&first, .scope = bed.scope, CALLING_BACK(&first));
    START(&second, AFTER(&first));
    latch_await(&first.holding, 1);
    bed_settle();
    EXPECT_EQUAL(poll_on(&first), -ETIMEDOUT);
    EXPECT_EQUAL(paddock_scope_wait_for(bed.scope, 0), -ETIMEDOUT);
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    EXPECT_EQUAL(latch_count(&first.callbacks), 0);
    EXPECT(!has_run(&second));
    probe_let_go(&first);
    EXPECT_SUCCEEDS(&second);
}

TEST_ON(ANY_POOL, a_cleanup_never_runs_inside_submit_or_cancel)
{
    third.code = FAILURE;
    START(&third);
    EXPECT_FAILS(&third);
    bed_pause();
    START(&first);
    EXPECT_OK(paddock_task_cancel(first.task));
    START(&second, AFTER(&third));
    START(&bystander, .deadline = 1, .scope = bed.scope);
    EXPECT_OK(paddock_scope_cancel(bed.scope));
    EXPECT(!was_cleaned(&first) && !was_cleaned(&second) && !was_cleaned(&bystander));
    bed_resume();
    EXPECT_SKIPPED(&first);
    EXPECT_SKIPPED(&second);
    EXPECT_SKIPPED(&bystander);
}

TEST_ON(SEVERAL_WORKERS, the_cleanup_of_a_skipped_task_waits_for_a_place_under_the_cap)
{
    first.group = second.group = bed.serial;
    START_HELD(&first);
    START(&second);
    EXPECT_OK(paddock_task_cancel(second.task));
    EXPECT_EQUAL(paddock_task_wait_for(second.task, A_MOMENT, NULL), -ETIMEDOUT);
    probe_let_go(&first);
    EXPECT_SKIPPED(&second);
    EXPECT(second.cleaned > first.returned);
}

TEST_ON(SEVERAL_WORKERS, the_cleanup_of_a_parent_waits_for_a_place_under_its_own_cap)
{
    parent.group = bystander.group = bed.serial;
    parent.body = start_child;
    child.held = true;
    START(&parent);
    latch_await(&child.holding, 1);
    START_HELD(&bystander);
    probe_let_go(&child);
    EXPECT_SUCCEEDS(&child);
    EXPECT_EQUAL(paddock_task_wait_for(parent.task, A_MOMENT, NULL), -ETIMEDOUT);
    probe_let_go(&bystander);
    EXPECT_SUCCEEDS(&parent);
    EXPECT(parent.cleaned > bystander.returned);
}

TEST_ON(ANY_POOL, what_a_cleanup_submits_does_not_fail_its_task)
{
    parent.in_cleanup = start_child;
    child.without_handle = true;
    child.code = FAILURE;
    START(&parent);
    EXPECT_SUCCEEDS(&parent);
    EXPECT_EQUAL(paddock_pool_wait(bed.pool), FAILURE);
}

TEST_ON(ANY_POOL, what_a_cleanup_submits_is_not_cancelled_with_its_task)
{
    parent.in_cleanup = start_child;
    START(&parent, .deadline = 1);
    EXPECT_SKIPPED(&parent);
    EXPECT_SUCCEEDS(&child);
}

TEST_ON(ONE_THREAD, what_a_cleanup_submits_is_not_a_child_of_the_waiter_beneath_it)
{
    first.in_cleanup = start_child;
    child.without_handle = true;
    child.code = FAILURE;
    waiter.body = wait_for_first;
    bed_pause();
    START(&waiter);
    START(&first);
    bed_resume();
    EXPECT_SUCCEEDS(&waiter);
    EXPECT_EQUAL(paddock_pool_wait(bed.pool), FAILURE);
}

TEST_ON(ANY_POOL, a_task_holds_a_place_in_the_limit_while_it_waits_for_a_prerequisite)
{
    second.group = third.group = group_made(bed.pool, (paddock_group_settings){"one", .limit = 1});
    bed_pause();
    START(&first);
    START(&second, AFTER(&first));
    EXPECT_EQUAL(TRY_START(&third), -EAGAIN);
    EXPECT_OK(paddock_group_close(third.group));
    EXPECT_EQUAL(TRY_START(&third), -ESHUTDOWN);
    bed_resume();
    EXPECT_SUCCEEDS(&second);
}

TEST_ON(ANY_POOL, the_place_is_free_by_the_time_the_outcome_can_be_seen)
{
    bed_remake("limit = 1\n[group default]\nlimit = 1");
    paddock_scope *scope;
    assert_ok(paddock_scope_new(&scope, bed.pool, &(paddock_scope_options){.limit = 1}));
    for (int i = 0; i < 200 && !expect_missed(); i++) {
        paddock_task task = {0};
        EXPECT_OK(paddock_task_submit(&task, bed.group, job_nothing, NULL,
                                      &(paddock_task_options){.scope = scope}));
        EXPECT_EQUAL(paddock_task_wait(task, NULL), PADDOCK_OK);
    }
    EXPECT_OK(paddock_scope_free(scope));
}

TEST_ON(ONE_WORKER, options_that_make_no_sense_are_refused)
{
    paddock_task task;
    EXPECT_EQUAL(paddock_task_submit(&task, NULL, job_nothing, NULL, NULL), -EINVAL);
    EXPECT_EQUAL(paddock_task_submit(&task, bed.group, NULL, NULL, NULL), -EINVAL);
    EXPECT_EQUAL(TRY_START(&first, .after_count = 1), -EINVAL);
    EXPECT_EQUAL(TRY_START(&first, .after = &(paddock_task){0}, .after_count = 1), -EINVAL);
    EXPECT_EQUAL(TRY_START(&first, .urgency = (enum paddock_urgency)3), -EINVAL);
    EXPECT_EQUAL(TRY_START(&first, .cost = (enum paddock_cost)3), -EINVAL);
    EXPECT_EQUAL(TRY_START(&first, .run_on_port = true), -EINVAL);
    EXPECT_EQUAL(TRY_START(&first, .done = probe_done, .done_data = &first), -EINVAL);
    EXPECT_EQUAL(TRY_START(&first, .dispose = probe_dispose, .done_data = &first), -EINVAL);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_EQUAL(status_of(bed.group).submitted, 0);
}
