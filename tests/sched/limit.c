/* The bound on accepted, unfinished work. */
#include "support/all.h"

TEST(a_groups_limit_counts_running_and_queued_jobs_and_binds_no_other_group)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\nlimit = 3\n");
    paddock_group *group = group_named(pool, "a");
    struct hold hold = {0};
    atomic_uint ran = 0;
    hold_workers(&hold, group, 1);
    submit_many(group, count_job, &ran, 2);
    assert_int_equal(paddock_submit(group, count_job, &ran), -EAGAIN);
    submit_many(group_named(pool, NULL), job_nothing, NULL, 10);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(ran, 2);
}

TEST(the_pools_limit_counts_the_jobs_of_all_groups)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = none\nlimit = 4\n[group a]\n[group b]\n");
    submit_many(group_named(pool, "a"), job_nothing, NULL, 3);
    submit_many(group_named(pool, "b"), job_nothing, NULL, 1);
    assert_int_equal(paddock_submit(group_named(pool, NULL), job_nothing, NULL), -EAGAIN);
    assert_int_equal(paddock_pool_pump(pool, 1), 1);
    assert_ok(paddock_submit(group_named(pool, NULL), job_nothing, NULL));
    assert_int_equal(paddock_submit(group_named(pool, "b"), job_nothing, NULL), -EAGAIN);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_job_that_one_limit_rejects_takes_no_place_in_the_other)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = none\nlimit = 3\n"
                                   "[group a]\nlimit = 1\n[group b]\nlimit = 3\n");
    paddock_group *a = group_named(pool, "a");
    paddock_group *b = group_named(pool, "b");
    submit_many(a, job_nothing, NULL, 1);
    assert_int_equal(paddock_submit(a, job_nothing, NULL), -EAGAIN);
    submit_many(b, job_nothing, NULL, 2);
    assert_int_equal(paddock_submit(b, job_nothing, NULL), -EAGAIN);
    assert_ok(paddock_pool_wait(pool));
    submit_many(b, job_nothing, NULL, 3);
    assert_ok(paddock_pool_free(pool));
}

TEST(closed_is_reported_before_full)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = none\nlimit = 1\n[group a]\nlimit = 1\n"
                                   "[group b]\n");
    paddock_group *a = group_named(pool, "a");
    submit_many(a, job_nothing, NULL, 1);
    assert_ok(paddock_group_close(group_named(pool, "b")));
    assert_int_equal(paddock_submit(group_named(pool, "b"), job_nothing, NULL), -ESHUTDOWN);
    assert_ok(paddock_pool_close(pool));
    assert_int_equal(paddock_submit(a, job_nothing, NULL), -ESHUTDOWN);
    assert_ok(paddock_pool_free(pool));
}

TEST(the_place_is_free_again_by_the_time_the_outcome_can_be_seen)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\nlimit = 1\n[group default]\nlimit = 1\n");
    paddock_group *group = group_named(pool, NULL);
    for (int round = 0; round < 200; round++) {
        paddock_task task;
        run_job(group, job_nothing, NULL);
        assert_ok(paddock_submit(group, job_nothing, NULL));
        assert_ok(paddock_pool_wait(pool));
        assert_ok(paddock_task_submit(&task, group, job_nothing, NULL, NULL));
        assert_int_equal(paddock_task_wait(task, NULL), PADDOCK_OK);
        assert_ok(paddock_task_release(task));
    }
    assert_ok(paddock_pool_free(pool));
}

TEST(finished_jobs_hold_no_place_while_a_later_one_blocks)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\nlimit = 1001\n[group a]\nlimit = 1001\n");
    paddock_group *group = group_named(pool, "a");
    struct hold hold = {0};
    submit_many(group, job_nothing, NULL, 1000);
    hold_workers(&hold, group, 1);
    submit_many(group, job_nothing, NULL, 1000);
    assert_int_equal(paddock_submit(group, job_nothing, NULL), -EAGAIN);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
}

struct rush {
    paddock_group *groups[2];
    atomic_uint accepted;
};

static void *fill_until_full(void *arg)
{
    struct rush *rush = arg;
    for (unsigned i = 0; paddock_submit(rush->groups[i % 2], job_nothing, NULL) == 0; i++)
        atomic_fetch_add(&rush->accepted, 1);
    return NULL;
}

TEST(racing_producers_fill_a_limit_exactly)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = none\nlimit = 20000\n[group a]\n");
    struct rush rush = {.groups = {group_named(pool, NULL), group_named(pool, "a")}};
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, fill_until_full, &rush));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(pthread_join(threads[i], NULL));
    assert_int_equal(rush.accepted, 20000);
    assert_ok(paddock_pool_free(pool));
}

static int count_range(void *counter, size_t begin, size_t end)
{
    atomic_fetch_add((atomic_uint *)counter, (unsigned)(end - begin));
    return 0;
}

TEST(a_loop_counts_once)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 4\nlimit = 1\n");
    atomic_uint covered = 0;
    assert_int_equal(paddock_for(group_named(pool, NULL), 100000, count_range, &covered, NULL),
                     PADDOCK_OK);
    assert_int_equal(covered, 100000);
    assert_int_equal(status_of(group_named(pool, NULL)).submitted, 1);
    assert_ok(paddock_pool_free(pool));
}

struct offspring {
    paddock_group *own, *other;
    struct hold hold;
    atomic_uint ran;
    int child, loop, plain, foreign_child;
};

static int have_offspring(void *arg)
{
    struct offspring *self = arg;
    hold_job(&self->hold);
    self->child = paddock_task_submit(NULL, self->own, count_job, &self->ran, NULL);
    self->loop = paddock_for(self->own, 10, count_range, &self->ran, NULL);
    self->plain = paddock_submit(self->own, count_job, &self->ran);
    self->foreign_child = paddock_task_submit(NULL, self->other, count_job, &self->ran, NULL);
    return 0;
}

/* Starts a parent in group `own`, and lets it go on once `close` has returned. */
static void raise_offspring(struct offspring *offspring, const char *settings,
                            void (*close)(paddock_pool *pool))
{
    paddock_pool *pool = pool_from("%s", settings);
    offspring->own = group_named(pool, "own");
    offspring->other = group_named(pool, "other");
    assert_ok(paddock_task_submit(NULL, offspring->own, have_offspring, offspring, NULL));
    latch_await(&offspring->hold.entered, 1);
    if (close)
        close(pool);
    hold_release(&offspring->hold);
    assert_ok(paddock_pool_wait(pool));
    assert_ok(paddock_pool_free(pool));
    assert_ok(offspring->child);
    assert_int_equal(offspring->loop, PADDOCK_OK);
}

TEST(children_and_loops_pass_the_limits_of_the_pool_and_their_parents_group)
{
    struct offspring offspring = {0};
    raise_offspring(&offspring,
                    "[pool]\nworkers = 2\nlimit = 1\n[group own]\nlimit = 1\n[group other]\n",
                    NULL);
    assert_int_equal(offspring.plain, -EAGAIN);
    assert_ok(offspring.foreign_child);
    assert_int_equal(offspring.ran, 12);
}

static void close_pool(paddock_pool *pool)
{
    assert_ok(paddock_group_close(group_named(pool, "own")));
    assert_ok(paddock_pool_close(pool));
}

TEST(children_and_loops_pass_the_closure_of_the_pool_and_their_parents_group)
{
    struct offspring offspring = {0};
    raise_offspring(&offspring,
                    "[pool]\nworkers = 2\n[group own]\n[group other]\ndedicated = 1\nshared = no\n",
                    close_pool);
    assert_int_equal(offspring.plain, -ESHUTDOWN);
    assert_ok(offspring.foreign_child);
    assert_int_equal(offspring.ran, 12);
}

static void close_other(paddock_pool *pool)
{
    assert_ok(paddock_group_close(group_named(pool, "other")));
}

TEST(another_groups_own_closure_still_applies_to_a_child)
{
    struct offspring offspring = {0};
    raise_offspring(&offspring, "[pool]\nworkers = 2\n[group own]\n[group other]\n", close_other);
    assert_int_equal(offspring.foreign_child, -ESHUTDOWN);
}

static void fill_other(paddock_pool *pool)
{
    assert_ok(paddock_submit(group_named(pool, "other"), job_nothing, NULL));
}

TEST(another_groups_own_limit_still_applies_to_a_child)
{
    struct offspring offspring = {0};
    raise_offspring(&offspring, "[pool]\nworkers = 1\n[group own]\n[group other]\nlimit = 1\n",
                    fill_other);
    assert_int_equal(offspring.foreign_child, -EAGAIN);
}
