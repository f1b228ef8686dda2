/* Contexts, which borrow a pool or own one. */
#include "task/bed.h"

static paddock_context *context;

static paddock_group *add_group(paddock_context *owner, paddock_group_settings settings)
{
    paddock_group *group = NULL;
    assert_ok(paddock_context_group_new(&group, owner, &settings, NULL));
    return group;
}

/* Makes `context` on the bed's pool, and returns its one group. */
static paddock_group *borrow_the_pool(void)
{
    assert_ok(paddock_context_new(&context, bed.pool, NULL, NULL));
    return add_group(context, (paddock_group_settings){.name = "work"});
}

TEST_ON(ANY_POOL, a_context_that_borrows_a_pool_adds_no_threads)
{
    first.group = borrow_the_pool();
    EXPECT(paddock_context_pool(context) == bed.pool);
    paddock_summary summary = summary_of(bed.pool);
    EXPECT_EQUAL(summary.workers + summary.dedicated, bed.workers);
    START(&first, .scope = bed.scope);
    START(&second, AFTER(&first));
    EXPECT_SUCCEEDS(&second);
    EXPECT_OK(paddock_context_free(context));
}

TEST_ON(ANY_POOL, the_names_of_a_contexts_groups_are_its_own)
{
    paddock_group *work = borrow_the_pool(), *refused;
    paddock_context *twin;
    assert_ok(paddock_context_new(&twin, bed.pool, NULL, NULL));
    paddock_group *twins_work = add_group(twin, (paddock_group_settings){.name = "work"});
    paddock_group *twins_other = add_group(twin, (paddock_group_settings){.name = "other"});
    EXPECT(work != twins_work && twins_other != bed.other);
    EXPECT(paddock_context_group(context, "work") == work);
    EXPECT(paddock_context_group(twin, "work") == twins_work);
    EXPECT(paddock_context_group(context, "other") == NULL);
    EXPECT(paddock_pool_group(bed.pool, "work") == NULL);
    EXPECT(paddock_pool_group(bed.pool, "other") == bed.other);
    EXPECT_EQUAL(
        paddock_context_group_new(&refused, twin, &(paddock_group_settings){.name = "work"}, NULL),
        -EEXIST);
    EXPECT_OK(paddock_context_free(twin));
    EXPECT_OK(paddock_context_free(context));
}

static void note_worker(void *latch, unsigned worker)
{
    (void)worker;
    latch_raise(latch);
}

TEST_ON(NO_WORKERS, a_context_makes_its_own_pool_of_one_worker_with_its_first_group)
{
    struct latch stopped = {0};
    paddock_pool_options options = {.worker_stop = note_worker, .data = &stopped};
    assert_ok(paddock_context_new(&context, NULL, &options, NULL));
    EXPECT(paddock_context_pool(context) == NULL);
    EXPECT_OK(paddock_context_wait(context));
    first.group = add_group(context, (paddock_group_settings){.name = "one"});
    second.group = add_group(context, (paddock_group_settings){.name = "two"});
    EXPECT_EQUAL(summary_of(paddock_context_pool(context)).workers, 1);
    START(&first);
    START(&second, AFTER(&first));
    EXPECT_OK(paddock_context_free(context));
    EXPECT(has_run(&second) && second.thread != bed.thread);
    EXPECT_EQUAL(latch_count(&stopped), 1);
}

TEST_ON(NO_WORKERS, a_context_keeps_a_copy_of_the_settings_for_its_own_pool)
{
    paddock_settings *settings = settings_from("[pool]\nworkers = 3\n[group spare]\nweight = 2\n");
    assert_ok(
        paddock_context_new(&context, NULL, &(paddock_pool_options){.settings = settings}, NULL));
    paddock_settings_free(settings);
    add_group(context, (paddock_group_settings){.name = "work"});
    EXPECT_EQUAL(summary_of(paddock_context_pool(context)).workers, 3);
    EXPECT_OK(paddock_context_free(context));
}

TEST_ON(NO_WORKERS, a_context_that_never_had_a_group_can_be_closed_and_freed)
{
    paddock_group *group;
    assert_ok(paddock_context_new(&context, NULL, NULL, NULL));
    EXPECT_OK(paddock_context_close(context));
    EXPECT_EQUAL(
        paddock_context_group_new(&group, context, &(paddock_group_settings){.name = "late"}, NULL),
        -ESHUTDOWN);
    EXPECT(paddock_context_pool(context) == NULL);
    EXPECT_OK(paddock_context_free(context));
}

TEST_ON(NO_WORKERS | SEVERAL_WORKERS, waiting_for_a_context_covers_its_groups_and_no_others)
{
    first.group = borrow_the_pool();
    first.without_handle = true;
    first.code = FAILURE;
    second.group = add_group(context, (paddock_group_settings){.name = "more"});
    bystander.held = true;
    START(&bystander);
    START(&third);
    START(&first);
    START(&second, AFTER(&third));
    EXPECT_EQUAL(paddock_context_wait(context), FAILURE);
    EXPECT(was_cleaned(&first) && was_cleaned(&second));
    EXPECT_EQUAL(paddock_context_state(context), PADDOCK_STATE_OPEN);
    EXPECT_OK(paddock_context_free(context));
}

TEST_ON(SOME_WORKERS, cancelling_a_context_stops_its_work_alone)
{
    first.group = second.group = borrow_the_pool();
    first.asks = true;
    START_HELD(&first);
    START(&second, AFTER(&first));
    START(&bystander);
    EXPECT_OK(paddock_context_cancel(context));
    EXPECT_OK(paddock_context_close(context));
    EXPECT_EQUAL(paddock_context_state(context), PADDOCK_STATE_CANCELLED);
    EXPECT_EQUAL(paddock_group_state(first.group), PADDOCK_STATE_CANCELLED);
    EXPECT_EQUAL(paddock_context_wait_for(context, A_MOMENT), -ETIMEDOUT);
    probe_let_go(&first);
    EXPECT_SKIPPED(&second);
    EXPECT_RESULT(&first, PADDOCK_CANCELLED, 0, true);
    EXPECT(first.told);
    EXPECT_SUCCEEDS(&bystander);
    EXPECT_OK(paddock_context_free(context));
}

TEST_ON(ANY_POOL, closing_a_context_lets_accepted_work_and_its_children_finish)
{
    parent.group = child.group = second.group = borrow_the_pool();
    parent.body = start_child;
    child.body = start_grandchild;
    grandchild.group = add_group(context, (paddock_group_settings){.name = "more"});
    bed_pause();
    START(&parent);
    EXPECT_OK(paddock_context_close(context));
    EXPECT_EQUAL(paddock_context_state(context), PADDOCK_STATE_CLOSED);
    EXPECT_EQUAL(TRY_START(&second), -ESHUTDOWN);
    bed_resume();
    EXPECT_SUCCEEDS(&parent);
    EXPECT(was_cleaned(&grandchild));
    EXPECT_OK(paddock_context_free(context));
}

static struct latch runs;

/* Gives a context work of every kind, frees it, and sees that all of it was done. */
static void fill_and_free_the_context(void)
{
    runs = (struct latch){0};
    for (int i = 0; i < 50; i++) {
        EXPECT_OK(paddock_submit(first.group, latch_job, &runs));
        EXPECT_OK(paddock_submit(second.group, latch_job, &runs));
    }
    START(&bystander, .detached = true);
    START(&first, AFTER(&bystander));
    START(&second, AFTER(&first));
    EXPECT_OK(paddock_context_free(context));
    EXPECT_EQUAL(latch_count(&runs), 100);
    EXPECT(has_run(&second) && was_cleaned(&second));
}

static void expect_freeing_reclaims_the_groups(bool from_a_job)
{
    unsigned groups = summary_of(bed.pool).groups;
    first.group = paddock_group_ref(borrow_the_pool());
    second.group = add_group(context, (paddock_group_settings){"io", .dedicated = 1});
    if (from_a_job)
        in_a_task(fill_and_free_the_context);
    else
        fill_and_free_the_context();
    EXPECT_EQUAL(summary_of(bed.pool).groups, groups);
    EXPECT_EQUAL(summary_of(bed.pool).dedicated, 0);
    EXPECT_EQUAL(paddock_submit(first.group, job_nothing, NULL), -ESHUTDOWN);
    paddock_group_unref(first.group);
    START(&third, AFTER(&second));
    EXPECT_SUCCEEDS(&third);
}

TEST_ON(ANY_POOL, freeing_a_context_finishes_and_reclaims_its_groups_and_leaves_the_rest_open)
{
    expect_freeing_reclaims_the_groups(false);
}

TEST_ON(ANY_POOL, a_job_of_the_host_can_free_a_context)
{
    expect_freeing_reclaims_the_groups(true);
}

TEST_ON(ANY_POOL, a_job_of_the_host_can_free_a_context_that_owns_its_pool)
{
    assert_ok(paddock_context_new(&context, NULL, NULL, NULL));
    first.group = add_group(context, (paddock_group_settings){.name = "work"});
    second.group = bystander.group = add_group(context, (paddock_group_settings){.name = "more"});
    in_a_task(fill_and_free_the_context);
}

static void be_refused_the_context(void)
{
    EXPECT_EQUAL(paddock_context_wait(context), -EDEADLK);
    EXPECT_EQUAL(paddock_context_free(context), -EDEADLK);
}

static void expect_its_own_jobs_are_refused(void)
{
    first.body = second.body = be_refused_the_context;
    START(&first);
    EXPECT_OK(paddock_submit(first.group, probe_job, &second));
    EXPECT_OK(paddock_context_wait(context));
    EXPECT(has_run(&first) && has_run(&second));
    EXPECT_EQUAL(paddock_context_state(context), PADDOCK_STATE_OPEN);
    EXPECT_OK(paddock_context_free(context));
}

TEST_ON(ANY_POOL, the_jobs_of_a_context_can_neither_wait_for_it_nor_free_it)
{
    first.group = borrow_the_pool();
    expect_its_own_jobs_are_refused();
}

TEST_ON(NO_WORKERS, nor_can_the_jobs_of_a_context_that_owns_its_pool)
{
    assert_ok(paddock_context_new(&context, NULL, NULL, NULL));
    first.group = add_group(context, (paddock_group_settings){.name = "work"});
    expect_its_own_jobs_are_refused();
}

static void wait_for_a_context_that_needs_this_task(void)
{
    START(&first, AFTER(&waiter));
    EXPECT_EQUAL(paddock_context_wait(context), -EDEADLK);
}

TEST_ON(ANY_POOL, a_task_of_the_host_cannot_wait_for_a_context_that_holds_its_dependent)
{
    first.group = borrow_the_pool();
    in_a_task(wait_for_a_context_that_needs_this_task);
    EXPECT_SUCCEEDS(&first);
    EXPECT_OK(paddock_context_free(context));
}

TEST_ON(ANY_POOL, a_context_outlives_the_pool_that_it_borrowed_and_says_so)
{
    paddock_group *group;
    first.group = borrow_the_pool();
    START(&first);
    EXPECT_OK(paddock_pool_free(bed.pool));
    bed.pool = NULL;
    EXPECT(has_run(&first));
    EXPECT_EQUAL(paddock_context_wait(context), -ESHUTDOWN);
    EXPECT_EQUAL(paddock_context_cancel(context), -ESHUTDOWN);
    EXPECT(paddock_context_pool(context) == NULL);
    EXPECT_EQUAL(
        paddock_context_group_new(&group, context, &(paddock_group_settings){.name = "late"}, NULL),
        -ESHUTDOWN);
    paddock_context_free(context);
}

TEST_ON(ONE_WORKER, a_context_needs_an_open_pool_or_good_settings)
{
    paddock_error error = {0};
    paddock_pool_options options = {.settings = &(paddock_settings){.workers = 5000}};
    EXPECT_EQUAL(paddock_context_new(&context, NULL, &options, &error), -EINVAL);
    assert_contains(error.message, "workers");
    EXPECT_EQUAL(paddock_context_new(NULL, bed.pool, NULL, NULL), -EINVAL);
    EXPECT_EQUAL(paddock_context_wait(NULL), -EINVAL);
    EXPECT_EQUAL(paddock_context_free(NULL), -EINVAL);
    EXPECT_OK(paddock_pool_close(bed.pool));
    EXPECT_EQUAL(paddock_context_new(&context, bed.pool, NULL, NULL), -ESHUTDOWN);
}
