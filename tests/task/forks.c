/* Fork and join. */
#include "task/bed.h"
#include "task/room.h"

#include <stdlib.h>
#include <string.h>

/* What each leaf of a tree of calls does, besides counting itself. */
static void (*at_each_leaf)(void);

static int count_leaves(void *depth)
{
    if (!depth) {
        if (at_each_leaf)
            at_each_leaf();
        return 1;
    }
    void *below = (void *)((uintptr_t)depth - 1);
    paddock_call call;
    paddock_fork(&call, count_leaves, below);
    int right = count_leaves(below);
    return paddock_join(&call) + right;
}

static void grow_a_tree(uintptr_t depth, void (*leaf)(void))
{
    at_each_leaf = leaf;
    EXPECT_EQUAL(count_leaves((void *)depth), 1 << depth);
}

static void grow_a_large_tree(void)
{
    grow_a_tree(15, NULL);
}

TEST_ON(ANY_POOL, a_join_returns_what_the_forked_call_returned)
{
    in_a_task(grow_a_large_tree);
}

TEST_ON(ANY_POOL, a_fork_has_no_outcome_limit_or_counter_of_its_own)
{
    bed_remake("limit = 1");
    first.body = grow_a_large_tree;
    EXPECT_OK(paddock_submit(bed.group, probe_job, &first));
    EXPECT_OK(paddock_pool_close(bed.pool));
    EXPECT_OK(paddock_pool_wait(bed.pool));
    paddock_status status = status_of(bed.group);
    EXPECT_EQUAL(status.submitted, 1);
    EXPECT_EQUAL(status.succeeded, 1);
    EXPECT_EQUAL(status.failed + status.rejected, 0);
}

TEST_ON(ANY_POOL, outside_a_job_the_call_runs_when_it_is_joined)
{
    paddock_call call;
    first.code = FAILURE;
    paddock_fork(&call, probe_job, &first);
    EXPECT(!has_run(&first));
    EXPECT_EQUAL(paddock_join(&call), FAILURE);
    EXPECT_EQUAL(first.thread, bed.thread);
}

static void fork_many_at_once(void)
{
    enum { COUNT = 20000 };
    paddock_call *calls = calloc(COUNT, sizeof *calls);
    for (int i = 0; i < COUNT; i++)
        paddock_fork(&calls[i], job_return, JOB_CODE(i));
    for (int i = COUNT - 1; i >= 0; i--)
        EXPECT_EQUAL(paddock_join(&calls[i]), i);
    free(calls);
}

TEST_ON(ANY_POOL, any_number_of_forks_may_be_pending)
{
    in_a_task(fork_many_at_once);
}

/* What a call checks when it finds itself on another thread than the task that forked it. */
static void (*once_taken)(void);

static void go_slowly_until_a_call_is_taken(void)
{
    if (gettid() != waiter.thread && latch_raise(&second.runs) == 0 && once_taken)
        once_taken();
    if (!has_run(&second))
        nap();
}

static void fork_until_a_call_is_taken(void)
{
    grow_a_tree(14, go_slowly_until_a_call_is_taken);
    EXPECT(has_run(&second));
}

TEST_ON(SEVERAL_WORKERS, an_idle_worker_takes_a_pending_call)
{
    once_taken = NULL;
    in_a_task(fork_until_a_call_is_taken);
}

static void expect_to_be_pinned(void)
{
    EXPECT_OK(strcmp(cpus_text(fake_mask(bed.fake, 0)).text, "2-3"));
}

TEST_ON(SEVERAL_WORKERS, a_call_that_is_taken_runs_under_the_groups_placement)
{
    bed_remake_on(FAKE_FLAT(4), "[group pinned]\ncpus = 2-3");
    waiter.group = group_named(bed.pool, "pinned");
    once_taken = expect_to_be_pinned;
    in_a_task(fork_until_a_call_is_taken);
}

static void cancel_the_waiter_and_hear_of_it(void)
{
    EXPECT(!paddock_cancelled());
    EXPECT_OK(paddock_task_cancel(handle_of(&waiter)));
    EXPECT(paddock_cancelled());
}

TEST_ON(SEVERAL_WORKERS, the_calls_of_a_cancelled_task_are_told_and_all_still_run)
{
    once_taken = cancel_the_waiter_and_hear_of_it;
    waiter.body = fork_until_a_call_is_taken;
    START(&waiter);
    EXPECT_RESULT(&waiter, PADDOCK_CANCELLED, 0, true);
}

TEST_ON(SEVERAL_WORKERS, what_a_taken_call_submits_is_a_child_of_the_task_that_forked)
{
    once_taken = start_child;
    child.without_handle = true;
    child.code = FAILURE;
    waiter.body = fork_until_a_call_is_taken;
    START(&waiter);
    EXPECT_FAILS(&waiter);
}

static struct room room;

static void stay_a_moment(void)
{
    room_enter(&room);
    nap();
    room_leave(&room);
}

static void grow_a_slow_tree(void)
{
    grow_a_tree(5, stay_a_moment);
}

TEST_ON(SEVERAL_WORKERS, forks_stay_within_the_cap)
{
    first.body = grow_a_slow_tree;
    for (unsigned cap = 1; cap <= 2; cap++) {
        room.most = cap;
        paddock_group *group =
            group_made(bed.pool, (paddock_group_settings){"capped", .concurrency = cap});
        run_job(group, probe_job, &first);
        EXPECT_OK(paddock_group_free(group));
    }
}

static void expect_the_waiters_thread(void)
{
    nap();
    EXPECT_EQUAL(gettid(), waiter.thread);
}

static void grow_a_tree_at_home(void)
{
    grow_a_tree(4, expect_the_waiters_thread);
}

TEST_ON(ANY_POOL, forks_of_an_unshared_group_stay_on_its_threads)
{
    waiter.group = bed_private_group();
    in_a_task(grow_a_tree_at_home);
}

static int count_range(void *total, size_t begin, size_t end)
{
    *(atomic_size_t *)total += end - begin;
    return 0;
}

static void wait_and_loop(void)
{
    paddock_task task;
    atomic_size_t total = 0;
    EXPECT_OK(paddock_task_submit(&task, bed.serial, job_nothing, NULL, NULL));
    EXPECT_EQUAL(paddock_task_wait(task, NULL), PADDOCK_OK);
    EXPECT_EQUAL(paddock_for(bed.other, 100, count_range, &total, NULL), PADDOCK_OK);
    EXPECT_EQUAL(total, 100);
}

static void grow_a_tree_of_waits(void)
{
    grow_a_tree(8, wait_and_loop);
}

TEST_ON(ANY_POOL, a_forked_call_can_wait_and_run_loops)
{
    in_a_task(grow_a_tree_of_waits);
}
