/* Task handles: how long they last, and what their misuse gets. */
#include "task/bed.h"

#include <pthread.h>

static void run_many_tasks(void)
{
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 500; i++)
            EXPECT_OK(paddock_task_submit(NULL, bed.group, job_nothing, NULL, NULL));
        EXPECT_OK(paddock_pool_wait(bed.pool));
    }
}

static void expect_stale(paddock_task task)
{
    EXPECT_EQUAL(paddock_task_wait(task, NULL), -ESTALE);
    EXPECT_EQUAL(paddock_task_wait_for(task, 0, NULL), -ESTALE);
    EXPECT_EQUAL(paddock_task_help(task, PADDOCK_FOREVER, NULL), -ESTALE);
    EXPECT_EQUAL(paddock_task_cancel(task), -ESTALE);
    EXPECT_EQUAL(paddock_task_release(task), -ESTALE);
    EXPECT_EQUAL(TRY_START(&bystander, .after = &task, .after_count = 1), -ESTALE);
}

TEST_ON(ANY_POOL, a_handle_is_good_however_many_tasks_have_run_since)
{
    second.code = FAILURE;
    START(&first);
    START(&second);
    run_many_tasks();
    EXPECT_OK(paddock_task_cancel(first.task));
    EXPECT_SUCCEEDS(&first);
    EXPECT_FAILS(&second);
    EXPECT_EQUAL(poll_on(&second), PADDOCK_FAILED);
    START(&third, AFTER(&first));
    START(&bystander, AFTER(&second));
    EXPECT_SUCCEEDS(&third);
    EXPECT_SKIPPED(&bystander);
}

TEST_ON(SOME_WORKERS, a_poll_or_a_timed_wait_gives_up_and_leaves_the_task_alone)
{
    first.asks = true;
    START_HELD(&first);
    EXPECT_EQUAL(poll_on(&first), -ETIMEDOUT);
    uint64_t before = paddock_now();
    EXPECT_EQUAL(paddock_task_wait_for(first.task, A_MOMENT, NULL), -ETIMEDOUT);
    EXPECT(paddock_now() >= before + A_MOMENT);
    EXPECT_EQUAL(paddock_task_help(first.task, A_MOMENT, NULL), -ETIMEDOUT);
    probe_let_go(&first);
    EXPECT_EQUAL(paddock_task_wait_for(first.task, INT64_MAX, NULL), PADDOCK_OK);
    EXPECT(!first.told);
}

TEST_ON(SOME_WORKERS, a_timeout_that_has_run_out_already_polls)
{
    START_HELD(&first, .scope = bed.scope);
    EXPECT_EQUAL(paddock_task_wait_for(first.task, -A_MOMENT, NULL), -ETIMEDOUT);
    EXPECT_EQUAL(paddock_scope_wait_for(bed.scope, -A_MOMENT), -ETIMEDOUT);
    EXPECT_EQUAL(paddock_pool_wait_for(bed.pool, INT64_MIN), -ETIMEDOUT);
    probe_let_go(&first);
    EXPECT_SUCCEEDS(&first);
    EXPECT_EQUAL(paddock_task_wait_for(first.task, -A_MOMENT, NULL), PADDOCK_OK);
}

static void *wait_from_a_thread(void *arrived)
{
    latch_raise(arrived);
    EXPECT_FAILS(&first);
    return NULL;
}

TEST_ON(ANY_POOL, every_thread_that_waits_gets_the_outcome)
{
    struct latch arrived = {0};
    pthread_t threads[4];
    first.code = FAILURE;
    first.held = true;
    START(&first);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, wait_from_a_thread, &arrived));
    latch_await(&arrived, COUNT_OF(threads));
    bed_settle();
    probe_let_go(&first);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

TEST_ON(ANY_POOL, releasing_cancels_neither_the_task_nor_its_dependents)
{
    first.asks = true;
    bed_pause();
    START(&first);
    START(&second, AFTER(&first));
    EXPECT_OK(paddock_task_release(first.task));
    expect_stale(first.task);
    bed_resume();
    EXPECT_SUCCEEDS(&second);
    EXPECT(has_run(&first) && !first.told);
}

TEST_ON(ANY_POOL, a_released_handle_never_reaches_the_task_that_took_its_place)
{
    enum { COUNT = 300 };
    paddock_task old[COUNT], young[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        EXPECT_OK(paddock_task_submit(&old[i], bed.group, job_nothing, NULL, NULL));
    EXPECT_OK(paddock_pool_wait(bed.pool));
    for (size_t i = 0; i < COUNT; i++)
        EXPECT_OK(paddock_task_release(old[i]));

    bed_pause();
    for (size_t i = 0; i < COUNT; i++)
        EXPECT_OK(paddock_task_submit(&young[i], bed.group, job_nothing, NULL, NULL));
    for (size_t i = 0; i < COUNT; i++)
        expect_stale(old[i]);
    bed_resume();
    for (size_t i = 0; i < COUNT; i++)
        EXPECT_EQUAL(paddock_task_wait(young[i], NULL), PADDOCK_OK);
}

static void release_first_and_let_it_go(void)
{
    latch_await(&first.holding, 1);
    bed_settle();
    EXPECT_OK(paddock_task_release(first.task));
    probe_let_go(&first);
}

TEST_ON(SEVERAL_WORKERS, releasing_a_handle_that_is_being_waited_for_strands_nobody)
{
    second.body = release_first_and_let_it_go;
    START_HELD(&first);
    START(&second);
    int outcome = wait_on(&first);
    EXPECT(outcome == PADDOCK_OK || outcome == -ESTALE);
    EXPECT_SUCCEEDS(&second);
}

TEST_ON(ANY_POOL, a_scope_releases_the_handles_of_its_tasks_finished_or_not)
{
    START(&first, .scope = bed.scope);
    EXPECT_SUCCEEDS(&first);
    bed_pause();
    START(&second, .scope = bed.scope);
    START(&parent, .scope = bed.scope);
    EXPECT_OK(paddock_task_release(parent.task));
    START(&child);
    EXPECT_OK(paddock_scope_release(bed.scope));
    START(&third, .scope = bed.scope);
    expect_stale(first.task);
    expect_stale(second.task);
    bed_resume();
    EXPECT_OK(paddock_scope_wait(bed.scope));
    EXPECT(has_run(&second));
    EXPECT_SUCCEEDS(&third);
    EXPECT_SUCCEEDS(&child);
}

TEST_ON(ANY_POOL, freeing_a_pool_finishes_tasks_whose_handles_were_never_released)
{
    START(&first);
    START(&second, AFTER(&first), .scope = bed.scope);
    EXPECT_OK(paddock_pool_free(bed.pool));
    bed.pool = NULL;
    EXPECT(has_run(&second) && was_cleaned(&second));
}

TEST_ON(ONE_WORKER, a_zeroed_handle_is_invalid)
{
    paddock_task none = {0};
    EXPECT_EQUAL(paddock_task_wait(none, NULL), -EINVAL);
    EXPECT_EQUAL(paddock_task_help(none, 0, NULL), -EINVAL);
    EXPECT_EQUAL(paddock_task_cancel(none), -EINVAL);
    EXPECT_EQUAL(paddock_task_release(none), -EINVAL);
}

TEST_ON(ANY_POOL, a_prerequisite_scope_or_port_of_another_pool_is_refused)
{
    paddock_pool *foreign = pool_from("[pool]\nworkers = 1\nlimit = 1\n");
    second.group = third.group = group_named(foreign, NULL);
    START(&first);
    EXPECT_EQUAL(TRY_START(&second, AFTER(&first)), -EXDEV);
    EXPECT_EQUAL(TRY_START(&second, .scope = bed.scope), -EXDEV);
    EXPECT_EQUAL(TRY_START(&second, CALLING_BACK(&second)), -EXDEV);
    START(&third);
    EXPECT_SUCCEEDS(&third);
    EXPECT_OK(paddock_pool_free(foreign));
    EXPECT_OK(paddock_scope_wait(bed.scope));
    EXPECT_SUCCEEDS(&first);
}

TEST_ON(ANY_POOL, a_task_refused_for_its_last_prerequisite_leaves_nothing_behind)
{
    second.group = bystander.group =
        group_made(bed.pool, (paddock_group_settings){"one", .limit = 1});
    bed_pause();
    START(&first);
    START(&third);
    EXPECT_OK(paddock_task_release(third.task));
    EXPECT_EQUAL(TRY_START(&second, AFTER_BOTH(&first, &third), .scope = bed.scope), -ESTALE);
    EXPECT_OK(paddock_scope_wait_for(bed.scope, 0));
    START(&bystander, AFTER(&first));
    bed_resume();
    EXPECT_SUCCEEDS(&bystander);
}
