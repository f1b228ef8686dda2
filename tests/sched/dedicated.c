/* Workers that serve one group alone. */
#include "sched/crew.h"
#include "support/all.h"

#include <sys/syscall.h>

TEST(dedicated_workers_are_added_to_the_shared_ones_which_serve_the_group_too)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n[group own]\ndedicated = 3\n");
    struct hold hold = {0};
    hold_workers(&hold, group_named(pool, "own"), 5);
    assert_int_equal(summary_of(pool).workers, 2);
    assert_int_equal(summary_of(pool).dedicated, 3);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_dedicated_worker_serves_its_group_and_no_other_while_the_shared_ones_are_busy)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group own]\ndedicated = 1\n");
    struct sighting shared;
    struct hold hold = {0};
    atomic_uint others = 0;
    sight_held(&shared, 1, group_named(pool, NULL), NULL, &hold);
    submit_many(group_named(pool, NULL), count_job, &others, 10);
    for (int i = 0; i < 20; i++)
        assert_int_not_equal(sight(group_named(pool, "own"), NULL).thread, shared.thread);
    assert_int_equal(others, 0);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(others, 10);
}

TEST(with_shared_no_the_shared_workers_never_serve_the_group)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n[group io]\ndedicated = 1\nshared = no\n");
    paddock_group *io = group_named(pool, "io");
    struct sighting first;
    struct sighting second = {0};
    struct hold blocked = {0};
    struct hold shared = {0};
    sight_held(&first, 1, io, NULL, &blocked);
    assert_ok(paddock_submit(io, sighting_job, &second));
    hold_workers(&shared, group_named(pool, NULL), 2);
    hold_release(&shared);
    assert_ok(paddock_group_wait(group_named(pool, NULL)));
    assert_int_equal(paddock_pool_pump(pool, 1), 0);
    assert_int_equal(status_of(io).queued, 1);
    hold_release(&blocked);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(second.thread, first.thread);
}

/* No call can keep a woken thread from starting, so the test counts itself as one. */
TEST(a_shared_worker_goes_first_to_a_group_whose_dedicated_worker_is_yet_to_start)
{
    paddock_pool *pool =
        pool_from("[pool]\nworkers = 1\n[group a]\nweight = 1024\n[group own]\ndedicated = 1\n");
    paddock_group *own = group_named(pool, "own");
    struct journal journal = {0};
    struct hold shared = {0};
    struct hold dedicated = {0};
    hold_workers(&shared, group_named(pool, NULL), 1);
    hold_workers(&dedicated, own, 1);
    atomic_fetch_add(&own->crew.idle, CREW_SEARCHER);
    journal_submit(&journal, group_named(pool, "a"), 'a', 3);
    journal_submit(&journal, own, 'o', 1);
    hold_release(&shared);
    AWAIT(journal.length == 4);
    atomic_fetch_sub(&own->crew.idle, CREW_SEARCHER);
    hold_release(&dedicated);
    assert_ok(paddock_pool_free(pool));
    assert_string_equal(journal.text, "oaaa");
}

static void count_start(void *latch, unsigned worker)
{
    (void)worker;
    latch_raise(latch);
}

TEST(no_other_setting_makes_a_group_own_threads)
{
    struct fake *fake = fake_new(FAKE_HYBRID);
    struct latch started = {0};
    paddock_pool_options options = fake_options(fake);
    options.worker_start = count_start;
    options.data = &started;
    paddock_pool *pool = pool_with(options, "[pool]\nworkers = 1\n[group a]\npriority = 7\n"
                                            "paced = no\nconcurrency = 1\ncpus = 1\ncost = heavy\n"
                                            "strength = required\nlocality = reuse\n");
    assert_int_equal(sight(group_named(pool, "a"), fake).thread,
                     sight(group_named(pool, NULL), fake).thread);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(latch_count(&started), 1);
    fake_free(fake);
}

TEST(a_cgroup_that_does_not_exist_refuses_the_group_by_name)
{
    paddock_error error = pool_refusal(
        (paddock_pool_options){0}, "[group io]\ndedicated = 1\ncgroup = /paddock-test-absent\n");
    assert_contains(error.message, "io");
    assert_contains(error.message, "/paddock-test-absent");
    AWAIT(named_threads() == 0);
}

/* Notes the thread's slice, the fourth word of a struct sched_attr; 0 before Linux 6.12. */
static int note_slice(void *slice)
{
    uint64_t attributes[6] = {0};
    (void)syscall(SYS_sched_getattr, 0, attributes, sizeof attributes, 0);
    *(uint64_t *)slice = attributes[3];
    return 0;
}

static int start_pool(void *pool)
{
    return paddock_pool_new(pool, NULL, NULL);
}

TEST(a_dedicated_workers_short_slice_does_not_pass_to_shared_workers_that_it_starts)
{
    uint64_t usual;
    uint64_t slice;
    note_slice(&usual);
    if (!usual)
        skip();
    paddock_pool *pool =
        pool_from("[pool]\nworkers = 1\n[group own]\ndedicated = 1\nshared = no\n");
    paddock_pool *started = NULL;
    run_job(group_named(pool, "own"), note_slice, &slice);
    assert_true(slice < usual);
    run_job(group_named(pool, "own"), start_pool, &started);
    run_job(group_named(started, NULL), note_slice, &slice);
    assert_int_equal(slice, usual);
    assert_ok(paddock_pool_free(started));
    assert_ok(paddock_pool_free(pool));
}
