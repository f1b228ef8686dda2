/* Parallel loops, run by a caller or as tasks. */
#include "task/bed.h"
#include "task/room.h"

#include <stdlib.h>
#include <string.h>

enum { SIDE = 40, SLOW_COUNT = 24 };

static int mark_range(void *marks, size_t begin, size_t end)
{
    EXPECT(begin < end);
    for (size_t i = begin; i < end; i++)
        ((unsigned char *)marks)[i]++;
    return 0;
}

static int mark_part(void *marks, size_t begin, size_t end, unsigned participant)
{
    (void)participant;
    return mark_range(marks, begin, end);
}

static size_t marked_once(const unsigned char *marks, size_t count)
{
    size_t once = 0;
    for (size_t i = 0; i < count; i++)
        once += marks[i] == 1;
    return once;
}

static void expect_a_loop_covers(paddock_group *group, size_t count)
{
    unsigned char *marks = calloc(count + 1, 1);
    int code = -1;
    EXPECT_EQUAL(paddock_for(group, count, mark_range, marks, &code), PADDOCK_OK);
    EXPECT_EQUAL(code, 0);
    EXPECT_EQUAL(marked_once(marks, count), count);
    EXPECT_EQUAL(marks[count], 0);
    free(marks);
}

static void run_loops_of_many_sizes(void)
{
    static const size_t counts[] = {0, 1, 2, 3, 63, 64, 65, 1000, 100003};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        expect_a_loop_covers(bed.group, counts[i]);
        expect_a_loop_covers(bed.serial, counts[i]);
    }
}

TEST_ON(ANY_POOL, a_loop_covers_every_index_once)
{
    run_loops_of_many_sizes();
}

TEST_ON(ANY_POOL, a_job_can_run_a_loop_in_its_own_group_or_another)
{
    waiter.group = bed.serial;
    in_a_task(run_loops_of_many_sizes);
}

static int add_length(void *total, size_t begin, size_t end, unsigned participant)
{
    (void)participant;
    EXPECT(begin < end);
    atomic_fetch_add((atomic_size_t *)total, end - begin);
    return 0;
}

TEST_ON(ANY_POOL, a_loop_may_be_as_long_as_a_size_can_say)
{
    static const size_t grains[] = {0, SIZE_MAX / 3 + 1, SIZE_MAX - 1, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(grains); i++) {
        atomic_size_t total = 0;
        paddock_loop loop = {add_length, &total, .count = SIZE_MAX, .grain = grains[i]};
        EXPECT_EQUAL(paddock_loop_run(bed.group, &loop, NULL), PADDOCK_OK);
        EXPECT(total == SIZE_MAX);
    }
}

static int mark_rows(void *marks, size_t begin, size_t end)
{
    paddock_group *groups[] = {bed.group, bed.other, bed.serial};
    for (size_t row = begin; row < end; row++) {
        nap();
        EXPECT_EQUAL(paddock_for(groups[row % COUNT_OF(groups)], SIDE, mark_range,
                                 (unsigned char *)marks + row * SIDE, NULL),
                     PADDOCK_OK);
    }
    return 0;
}

TEST_ON(ANY_POOL, loops_nest)
{
    unsigned char marks[SIDE * SIDE] = {0};
    EXPECT_EQUAL(paddock_for(bed.group, SIDE, mark_rows, marks, NULL), PADDOCK_OK);
    EXPECT_EQUAL(marked_once(marks, sizeof marks), sizeof marks);
}

TEST_ON(SOME_WORKERS, the_caller_runs_the_whole_loop_if_the_workers_are_busy)
{
    bed_pause();
    run_loops_of_many_sizes();
}

/* Runs the probe's body once for each index. */
static int run_body(void *probe, size_t begin, size_t end, unsigned participant)
{
    (void)participant;
    struct probe *self = probe;
    for (size_t i = begin; i < end; i++) {
        latch_raise(&self->runs);
        self->body();
    }
    return self->code;
}

static paddock_loop loop_of(struct probe *probe, void (*body)(void), size_t count)
{
    probe->body = body;
    return (paddock_loop){run_body, probe, .count = count, .grain = 1};
}

static int run_each(paddock_group *group, void (*body)(void), size_t count)
{
    paddock_loop loop = loop_of(&bystander, body, count);
    return paddock_loop_run(group, &loop, NULL);
}

static void go_slowly_until_a_worker_joins(void)
{
    if (gettid() != bed.thread)
        latch_raise(&second.runs);
    if (!has_run(&second))
        nap();
}

TEST_ON(SEVERAL_WORKERS, workers_join_a_long_loop)
{
    EXPECT_EQUAL(run_each(bed.group, go_slowly_until_a_worker_joins, 20000), PADDOCK_OK);
    EXPECT(has_run(&second));
}

/* Costs nothing without a latch. With one, item 2 ends only if another thread runs item 3. */
static int be_quick_or_need_company(void *latch, size_t begin, size_t end)
{
    for (size_t i = begin; latch && i < end; i++) {
        for (int naps = 0; i < 2 && naps < 100; naps++)
            nap();
        if (i == 2)
            latch_await(latch, 1);
        if (i == 3)
            latch_raise(latch);
    }
    return 0;
}

TEST_ON(SEVERAL_WORKERS, a_few_long_items_are_shared_although_their_function_used_to_be_quick)
{
    for (int i = 0; i < 1000; i++)
        EXPECT_OK(paddock_for(bed.group, 4, be_quick_or_need_company, NULL, NULL));
    EXPECT_OK(paddock_for(bed.group, 4, be_quick_or_need_company, &(struct latch){0}, NULL));
}

static struct room room;

static void stay_a_moment(void)
{
    room_enter(&room);
    nap();
    room_leave(&room);
}

TEST_ON(ANY_POOL, a_loop_and_its_caller_stay_within_the_cap)
{
    for (unsigned cap = 1; cap <= 2; cap++) {
        room.most = cap;
        paddock_group *group =
            group_made(bed.pool, (paddock_group_settings){"capped", .concurrency = cap});
        first.body = stay_a_moment;
        EXPECT_OK(paddock_submit(group, probe_job, &first));
        EXPECT_EQUAL(run_each(group, stay_a_moment, SLOW_COUNT), PADDOCK_OK);
        EXPECT_OK(paddock_group_free(group));
    }
}

static void expect_first_has_run(void)
{
    EXPECT(has_run(&first));
}

TEST_ON(ANY_POOL, a_loop_from_outside_takes_its_turn_in_strict_order)
{
    for (int i = 0; i < 20; i++) {
        first = (struct probe){0};
        EXPECT_OK(paddock_submit(bed.serial, probe_job, &first));
        EXPECT_EQUAL(run_each(bed.serial, expect_first_has_run, 1), PADDOCK_OK);
        EXPECT_OK(paddock_pool_wait(bed.pool));
    }
}

static int nap_before_first(void *arg, size_t begin, size_t end, unsigned participant)
{
    (void)arg, (void)participant;
    for (size_t i = begin; i < end; i++)
        nap();
    EXPECT(!has_run(&first));
    return 0;
}

static void clean_up_before_first(void *arg)
{
    (void)arg;
    EXPECT(!has_run(&first));
}

TEST_ON(ANY_POOL, in_strict_order_a_long_loop_task_ends_before_the_next_job_starts)
{
    paddock_loop loop = {nap_before_first, .count = 100, .grain = 1};
    paddock_task_options options = {.cleanup = clean_up_before_first};
    EXPECT_OK(paddock_loop_submit(NULL, bed.serial, &loop, &options));
    first.group = bed.serial;
    START(&first);
    EXPECT_SUCCEEDS(&first);
}

static void expect_to_be_pinned(void)
{
    EXPECT_OK(strcmp(cpus_text(fake_mask(bed.fake, 0)).text, "2-3"));
}

TEST_ON(ANY_POOL, every_range_runs_under_the_groups_placement)
{
    bed_remake_on(FAKE_FLAT(4), "[group pinned]\ncpus = 2-3\nstrength = required");
    paddock_group *pinned = group_named(bed.pool, "pinned");
    EXPECT_EQUAL(run_each(pinned, expect_to_be_pinned, 100), PADDOCK_OK);
    EXPECT_OK(strcmp(cpus_text(fake_mask(bed.fake, 0)).text, "0-3"));
    fake_set_fault(bed.fake, FAKE_UNREADABLE);
    EXPECT_EQUAL(run_each(pinned, expect_to_be_pinned, 100), PADDOCK_REFUSED);
    EXPECT_EQUAL(latch_count(&bystander.runs), 100);
}

static void expect_the_thread_of_first(void)
{
    EXPECT_EQUAL(gettid(), first.thread);
}

static void loop_in_the_group_of_first(void)
{
    EXPECT_EQUAL(run_each(first.group, expect_the_thread_of_first, 100), PADDOCK_OK);
}

TEST_ON(ANY_POOL, a_loop_in_an_unshared_group_stays_on_its_threads)
{
    first.group = bed_private_group();
    START(&first);
    EXPECT_SUCCEEDS(&first);
    loop_in_the_group_of_first();
    in_a_task(loop_in_the_group_of_first);
}

static int check_grain(void *arg, size_t begin, size_t end, unsigned participant)
{
    const paddock_loop *loop = arg;
    EXPECT_EQUAL(begin % loop->grain, 0);
    EXPECT_EQUAL(end, loop->count - begin < loop->grain ? loop->count : begin + loop->grain);
    latch_raise(&first.runs);
    if (participant == 0 && begin < 4 * loop->grain)
        nap();
    return 0;
}

TEST_ON(ANY_POOL, a_grain_fixes_the_ranges)
{
    static const size_t grains[] = {1, 7, 100, 999, 1000, 5000};
    for (size_t i = 0; i < COUNT_OF(grains); i++) {
        first = (struct probe){0};
        paddock_loop loop = {check_grain, &loop, .count = 1000, .grain = grains[i]};
        EXPECT_EQUAL(paddock_loop_run(bed.group, &loop, NULL), PADDOCK_OK);
        EXPECT_EQUAL(latch_count(&first.runs), (1000 + grains[i] - 1) / grains[i]);
    }
}

struct scratch {
    unsigned bound;
    struct room owners[16];
    size_t sums[16];
};

static int use_scratch(void *arg, size_t begin, size_t end, unsigned participant)
{
    struct scratch *scratch = arg;
    if (!EXPECT(participant < scratch->bound))
        return FAILURE;
    room_enter(&scratch->owners[participant]);
    nap();
    scratch->sums[participant] += end - begin;
    room_leave(&scratch->owners[participant]);
    return 0;
}

TEST_ON(ANY_POOL, each_participant_has_a_small_index_of_its_own)
{
    for (unsigned most = 0; most <= 3; most++) {
        struct scratch scratch = {.bound = most ? most : bed.workers + 1};
        for (size_t i = 0; i < scratch.bound; i++)
            scratch.owners[i].most = 1;
        paddock_loop loop = {use_scratch, &scratch, SLOW_COUNT, .grain = 1, .participants = most};
        EXPECT_EQUAL(paddock_loop_run(bed.group, &loop, NULL), PADDOCK_OK);
        size_t total = 0;
        for (size_t i = 0; i < scratch.bound; i++)
            total += scratch.sums[i];
        EXPECT_EQUAL(total, SLOW_COUNT);
    }
}

static int fail_on_the_tenth_call(void *calls, size_t begin, size_t end, unsigned participant)
{
    (void)begin, (void)end, (void)participant;
    if (latch_raise(calls) == 9)
        return FAILURE;
    stay_a_moment();
    return 0;
}

TEST_ON(ANY_POOL, the_first_failure_stops_new_ranges_and_is_reported_after_the_running_ones)
{
    struct latch calls = {0};
    int code = 0;
    room.most = 0;
    paddock_loop loop = {fail_on_the_tenth_call, &calls, .count = SIZE_MAX / 2, .grain = 1};
    EXPECT_EQUAL(paddock_loop_run(bed.group, &loop, &code), PADDOCK_FAILED);
    EXPECT_EQUAL(room.inside, 0);
    EXPECT_EQUAL(code, FAILURE);
    unsigned made = latch_count(&calls);
    EXPECT(bed.workers > 0 || made == 10);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_EQUAL(latch_count(&calls), made);
}

TEST_ON(ANY_POOL, a_loop_can_be_a_task_with_prerequisites_dependents_and_a_cleanup)
{
    paddock_loop loop = loop_of(&second, expect_first_has_run, 100);
    paddock_task task;
    bed_pause();
    START(&first);
    EXPECT_OK(paddock_loop_submit(
        &task, bed.other, &loop, &(paddock_task_options){AFTER(&first), .cleanup = probe_cleanup}));
    loop = (paddock_loop){0};
    START(&third, .after = &task, .after_count = 1);
    bed_resume();
    EXPECT_SUCCEEDS(&third);
    EXPECT_EQUAL(latch_count(&second.runs), 100);
    EXPECT_EQUAL(latch_count(&second.cleanups), 1);
    EXPECT_EQUAL(status_of(bed.other).submitted, 1);
}

TEST_ON(ANY_POOL, a_loop_task_that_fails_has_the_code_of_its_range)
{
    paddock_loop loop = loop_of(&first, nap, 1000);
    int code = 0;
    first.code = FAILURE;
    EXPECT_OK(paddock_loop_submit(&first.task, bed.group, &loop, NULL));
    EXPECT_EQUAL(paddock_task_wait(first.task, &code), PADDOCK_FAILED);
    EXPECT_EQUAL(code, FAILURE);
}

TEST_ON(ANY_POOL, an_empty_loop_succeeds_without_a_call)
{
    paddock_loop loop = loop_of(&first, nap, 0);
    EXPECT_EQUAL(paddock_loop_run(bed.group, &loop, NULL), PADDOCK_OK);
    EXPECT_OK(paddock_loop_submit(&first.task, bed.group, &loop, NULL));
    EXPECT_EQUAL(paddock_task_wait(first.task, NULL), PADDOCK_OK);
    EXPECT(!has_run(&first));
}

static paddock_task start_an_endless_loop(void (*body)(void))
{
    paddock_loop loop = loop_of(&bystander, body, SIZE_MAX / 2);
    paddock_task task = {0};
    EXPECT_OK(paddock_loop_submit(&task, bed.other, &loop, NULL));
    latch_await(&bystander.runs, 4 * bed.workers);
    return task;
}

static void work_until_told(void)
{
    AWAIT(paddock_cancelled() || latch_count(&bystander.runs) < 40);
}

TEST_ON(SOME_WORKERS, cancelling_a_loop_task_tells_running_ranges_and_stops_new_ones)
{
    paddock_task task = start_an_endless_loop(work_until_told);
    latch_await(&bystander.runs, 40);
    EXPECT_OK(paddock_task_cancel(task));
    EXPECT_EQUAL(paddock_task_wait(task, NULL), PADDOCK_CANCELLED);
}

TEST_ON(SOME_WORKERS, other_groups_keep_their_share_during_a_long_loop)
{
    paddock_task task = start_an_endless_loop(nap);
    for (int i = 0; i < 10; i++)
        run_job(bed.group, job_nothing, NULL);
    EXPECT_EQUAL(paddock_task_wait_for(task, 0, NULL), -ETIMEDOUT);
    EXPECT_OK(paddock_task_cancel(task));
}

static void cancel_the_waiter(void)
{
    EXPECT_OK(paddock_task_cancel(handle_of(&waiter)));
}

static void loop_until_cancelled(void)
{
    EXPECT_EQUAL(run_each(bed.other, cancel_the_waiter, SIZE_MAX / 2), PADDOCK_CANCELLED);
}

TEST_ON(ANY_POOL, cancelling_a_task_stops_the_loop_that_it_runs)
{
    waiter.body = loop_until_cancelled;
    START(&waiter);
    EXPECT_EQUAL(wait_on(&waiter), PADDOCK_CANCELLED);
}

static void cancel_the_other_group(void)
{
    EXPECT_OK(paddock_group_cancel(bed.other));
}

TEST_ON(ANY_POOL, cancelling_a_group_stops_its_loop)
{
    EXPECT_EQUAL(run_each(bed.other, cancel_the_other_group, SIZE_MAX / 2), PADDOCK_CANCELLED);
    EXPECT_EQUAL(run_each(bed.other, nap, 1), -ESHUTDOWN);
}

TEST_ON(ANY_POOL, a_loop_counts_once_against_a_limit)
{
    paddock_group *group = group_made(bed.pool, (paddock_group_settings){"one", .limit = 1});
    EXPECT_EQUAL(run_each(group, nap, SLOW_COUNT), PADDOCK_OK);
    static unsigned char marks[1000];
    paddock_loop loop = {mark_part, memset(marks, 0, sizeof marks), .count = sizeof marks};
    bed_pause();
    EXPECT_OK(paddock_loop_submit(NULL, group, &loop, NULL));
    EXPECT_EQUAL(paddock_loop_submit(NULL, group, &loop, NULL), -EAGAIN);
    EXPECT_EQUAL(paddock_loop_run(group, &loop, NULL), -EAGAIN);
    bed_resume();
    EXPECT_OK(paddock_group_wait(group));
    EXPECT_EQUAL(marked_once(marks, sizeof marks), sizeof marks);
}

static void close_the_pool_and_loop(void)
{
    EXPECT_OK(paddock_pool_close(bed.pool));
    EXPECT_OK(paddock_group_close(bed.group));
    expect_a_loop_covers(bed.group, 1000);
    EXPECT_EQUAL(run_each(bed.other, nap, SLOW_COUNT), PADDOCK_OK);
}

TEST_ON(ANY_POOL, the_loops_of_a_task_pass_the_limit_and_closure)
{
    bed_remake("limit = 1\n[group default]\nlimit = 1");
    in_a_task(close_the_pool_and_loop);
}

TEST_ON(ANY_POOL, the_loops_of_a_plain_job_pass_the_limit_and_closure)
{
    bed_remake("limit = 1\n[group default]\nlimit = 1");
    waiter.body = close_the_pool_and_loop;
    run_job(bed.group, probe_job, &waiter);
}

TEST_ON(ONE_WORKER, a_loop_needs_a_group_and_a_function)
{
    EXPECT_EQUAL(paddock_for(NULL, 1, mark_range, NULL, NULL), -EINVAL);
    EXPECT_EQUAL(paddock_for(bed.group, 1, NULL, NULL, NULL), -EINVAL);
    EXPECT_EQUAL(paddock_loop_run(bed.group, NULL, NULL), -EINVAL);
    EXPECT_EQUAL(paddock_loop_run(bed.group, &(paddock_loop){.count = 1}, NULL), -EINVAL);
    EXPECT_EQUAL(paddock_loop_submit(NULL, bed.group, NULL, NULL), -EINVAL);
}
