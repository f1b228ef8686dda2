/* A pool whose CPUs, quota or size change under it. */
#include "support/all.h"

enum { WATCHERS = 1 }; /* a pool's threads that are not workers */

/* Proves the size by what the workers do: so many run at once, and the other threads end. */
static void assert_workers(paddock_pool *pool, unsigned count)
{
    struct hold hold = {0};
    assert_int_equal(summary_of(pool).workers, count);
    AWAIT(named_threads() == count + WATCHERS);
    hold_workers(&hold, group_named(pool, NULL), count);
    hold_release(&hold);
    assert_ok(paddock_pool_wait(pool));
}

TEST(an_automatic_size_follows_the_cpus_and_the_quota)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = auto\n");
    rig_move(rig, "0,4");
    assert_workers(rig.pool, 1);
    assert_cpus(summary_of(rig.pool).cpus, "0,4");
    rig_move(rig, "0-7");
    assert_workers(rig.pool, 4);
    fake_set_quota(rig.fake, 1.5);
    assert_ok(paddock_pool_refresh(rig.pool, NULL));
    assert_workers(rig.pool, 2);
    assert_true(summary_of(rig.pool).quota == 1.5);
    assert_int_equal(policy_of(group_named(rig.pool, NULL)).concurrency, 2);
    assert_int_equal(summary_of(rig.pool).changes, 3);
    rig_free(rig);
}

TEST(an_explicit_size_stays_through_a_change)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = 3\n");
    fake_set_quota(rig.fake, 1);
    rig_move(rig, "2");
    assert_workers(rig.pool, 3);
    rig_free(rig);
}

TEST(every_group_is_resolved_again_and_its_jobs_get_the_new_mask)
{
    struct rig rig = rig_new(FAKE_TWO_SOCKETS, "[pool]\nworkers = 1\n[group first]\ncpus = +0\n"
                                               "[group fixed]\ncpus = 2-3\n");
    paddock_group *first = group_named(rig.pool, "first");
    paddock_group *fixed = group_named(rig.pool, "fixed");
    paddock_group *cache =
        group_made(rig.pool, (paddock_group_settings){.name = "cache", .cache_level = 3});
    assert_cpus(sight(first, rig.fake).mask, "0");
    rig_move(rig, "5-9");
    assert_cpus(sight(first, rig.fake).mask, "5");
    assert_cpus(sight(cache, rig.fake).mask, "5-7");
    assert_cpus(sight(fixed, rig.fake).mask, "5-9");
    assert_contains(policy_of(fixed).fallback, "2-3");
    rig_move(rig, "0-15");
    assert_cpus(sight(fixed, rig.fake).mask, "2-3");
    assert_string_equal(policy_of(fixed).fallback, "");
    rig_free(rig);
}

TEST(a_worker_that_was_once_pinned_sees_the_cpuset_grow)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = 1\n[group a]\ncpus = 0\n");
    rig_move(rig, "0-1");
    assert_cpus(sight(group_named(rig.pool, "a"), rig.fake).mask, "0");
    int worker = sight(group_named(rig.pool, NULL), rig.fake).thread;
    fake_set_cpus(rig.fake, "0-7");
    assert_cpus(fake_mask(rig.fake, worker), "0-7");
    rig_free(rig);
}

TEST(a_worker_whose_pin_became_the_whole_cpuset_is_freed_when_it_grows)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = 1\n[group a]\ncpus = 0-1\n");
    assert_cpus(sight(group_named(rig.pool, "a"), rig.fake).mask, "0-1");
    rig_move(rig, "0-1");
    assert_cpus(sight(group_named(rig.pool, NULL), rig.fake).mask, "0-1");
    rig_move(rig, "0-7");
    assert_cpus(sight(group_named(rig.pool, NULL), rig.fake).mask, "0-7");
    rig_free(rig);
}

static const struct fake_machine forgetful = {.shape = {.cores = 8}, .forgets_pins = true};

TEST(a_pin_that_the_kernel_dropped_between_two_looks_is_repaired)
{
    struct rig rig = rig_new(forgetful, "[pool]\nworkers = 1\n[group a]\ncpus = 2-3\n");
    assert_cpus(sight(group_named(rig.pool, "a"), rig.fake).mask, "2-3");
    fake_set_cpus(rig.fake, "0-5");
    rig_move(rig, "0-7");
    assert_cpus(sight(group_named(rig.pool, "a"), rig.fake).mask, "2-3");
    rig_free(rig);
}

TEST(the_mask_of_a_worker_in_the_middle_of_a_long_job_is_repaired_too)
{
    struct rig rig = rig_new(forgetful, "[pool]\nworkers = 1\n[group a]\ncpus = 2-3\n");
    struct sighting job;
    struct hold hold = {0};
    sight_held(&job, 1, group_named(rig.pool, "a"), rig.fake, &hold);
    rig_move(rig, "0-5");
    paddock_cpuset mask = fake_mask(rig.fake, job.thread);
    hold_release(&hold);
    rig_free(rig);
    assert_cpus(mask, "2-3");
}

TEST(a_required_group_fails_while_its_cpus_are_gone_and_recovers_when_they_return)
{
    struct rig rig =
        rig_new(FAKE_SMT, "[pool]\nworkers = 1\n[group a]\ncpus = 2-3\nstrength = required\n");
    paddock_group *group = group_named(rig.pool, "a");
    struct failures failures = {0};
    struct hold hold = {0};
    atomic_uint ran = 0;
    failures_watch(&failures, group);
    hold_workers(&hold, group_named(rig.pool, NULL), 1);
    submit_many(group, count_job, &ran, 5);
    rig_move(rig, "0-2");
    assert_int_equal(paddock_submit(group, count_job, &ran), -ENODEV);
    assert_int_equal(paddock_task_submit(NULL, group, count_job, &ran, NULL), -ENODEV);
    assert_cpus(policy_of(group).cpus, "");
    assert_contains(policy_of(group).fallback, "3");
    hold_release(&hold);
    assert_ok(paddock_pool_wait(rig.pool));
    assert_int_equal(failures.outcomes[PADDOCK_REFUSED], 5);
    assert_int_equal(status_of(group).rejected, 2);
    assert_int_equal(ran, 0);

    assert_ok(paddock_pool_resize(rig.pool, 2, NULL));
    group_made(rig.pool, (paddock_group_settings){.name = "unrelated"});
    rig_move(rig, "0-7");
    assert_cpus(sight(group, rig.fake).mask, "2-3");
    rig_free(rig);
}

TEST(locality_leaves_a_cpu_that_has_gone)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = 1\nlocality = reuse\n");
    static const char *const moves[] = {"0,4", "3", "6", "1"};
    for (size_t i = 1; i < COUNT_OF(moves); i++) {
        rig_move(rig, moves[0]);
        struct sighting job = sight(group_named(rig.pool, NULL), rig.fake);
        assert_int_equal(paddock_cpuset_count(&job.mask), 1);
        rig_move(rig, moves[i]);
        assert_cpus(sight(group_named(rig.pool, NULL), rig.fake).mask, moves[i]);
    }
    rig_free(rig);
}

struct news {
    struct latch calls;
    paddock_summary summary; /* as the callback saw it */
    int result;
};

static void on_change(void *data, paddock_pool *pool)
{
    struct news *news = data;
    news->result = paddock_pool_summary(pool, &news->summary) || paddock_pool_refresh(pool, NULL) ||
                   paddock_submit(paddock_pool_group(pool, NULL), job_nothing, NULL);
    latch_raise(&news->calls);
}

TEST(the_change_callback_comes_once_after_each_change_and_may_use_the_pool)
{
    struct fake *fake = fake_new(FAKE_SMT);
    struct news news = {0};
    paddock_pool_options options = fake_options(fake);
    options.changed = on_change;
    options.data = &news;
    struct rig rig = {fake, pool_with(options, "[pool]\n")};
    assert_ok(paddock_pool_refresh(rig.pool, NULL));
    rig_move(rig, "0-1");
    latch_await(&news.calls, 1);
    assert_ok(news.result);
    assert_int_equal(news.summary.workers, 2);
    assert_ok(paddock_pool_refresh(rig.pool, NULL));
    assert_ok(paddock_pool_resize(rig.pool, 3, NULL));
    rig_free(rig);
    assert_int_equal(latch_count(&news.calls), 1);
}

/* One test for all the kinds of change, since each takes up to a second to be seen. */
TEST(a_pool_follows_by_itself)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){.cores = 4});
    root_set_container(root, "0-3", "max 100000");
    struct news news = {0};
    paddock_pool *contained = pool_with(
        (paddock_pool_options){.sysroot = root, .changed = on_change, .data = &news}, "[pool]\n");
    struct rig moved = rig_new(FAKE_SMT, "[group a]\ncpus = 7\nstrength = required\n");
    struct rig workerless = rig_new(FAKE_SMT, "[pool]\nworkers = none\n");
    struct rig unpinned = rig_new(forgetful, "[pool]\nworkers = 1\n[group a]\ncpus = 2\n");
    assert_cpus(sight(group_named(unpinned.pool, "a"), unpinned.fake).mask, "2");

    root_set_container(root, NULL, "150000 100000");
    fake_set_cpus(moved.fake, "0-2");
    fake_set_quota(workerless.fake, 2);
    fake_set_cpus(unpinned.fake, "0-7");

    latch_await(&news.calls, 1);
    assert_int_equal(news.summary.workers, 2);
    AWAIT(summary_of(moved.pool).workers == 3);
    AWAIT(paddock_submit(group_named(moved.pool, "a"), job_nothing, NULL) == -ENODEV);
    AWAIT(summary_of(workerless.pool).quota == 2);
    AWAIT(strcmp(cpus_text(sight(group_named(unpinned.pool, "a"), unpinned.fake).mask).text, "2") ==
          0);
    paddock_pool_wait(moved.pool);
    rig_free(unpinned);
    rig_free(workerless);
    rig_free(moved);
    assert_ok(paddock_pool_free(contained));
    root_free(root);
}

TEST(a_look_that_fails_changes_nothing)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\n");
    paddock_error error;
    fake_set_fault(rig.fake, FAKE_UNDISCOVERABLE);
    fake_set_cpus(rig.fake, "0");
    assert_int_equal(paddock_pool_refresh(rig.pool, &error), -EIO);
    assert_contains(error.message, "made-up machine");
    assert_workers(rig.pool, 4);
    fake_set_fault(rig.fake, FAKE_WORKS);
    assert_ok(paddock_pool_refresh(rig.pool, NULL));
    assert_int_equal(summary_of(rig.pool).workers, 1);
    rig_free(rig);
}

TEST(resizing_sets_a_count_or_goes_back_to_an_automatic_size)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = 2\nspare = 1\n");
    static const int sizes[][2] = {
        {5, 5}, {1, 1}, {PADDOCK_WORKERS_CPUS, 7}, {PADDOCK_WORKERS_AUTO, 3}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_ok(paddock_pool_resize(rig.pool, sizes[i][0], NULL));
        assert_workers(rig.pool, (unsigned)sizes[i][1]);
    }
    rig_move(rig, "0-2");
    assert_workers(rig.pool, 2);
    assert_int_equal(paddock_pool_resize(rig.pool, PADDOCK_MAX_WORKERS + 1, NULL), -EINVAL);
    assert_int_equal(paddock_pool_resize(rig.pool, -9, NULL), -EINVAL);
    assert_int_equal(paddock_pool_resize(rig.pool, PADDOCK_WORKERS_NONE, NULL), -EBUSY);
    assert_ok(paddock_pool_close(rig.pool));
    assert_int_equal(paddock_pool_resize(rig.pool, 2, NULL), -ESHUTDOWN);
    assert_int_equal(paddock_pool_refresh(rig.pool, NULL), -ESHUTDOWN);
    rig_free(rig);
}

TEST(shrinking_waits_for_no_running_job_and_growing_serves_the_backlog)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 3\n");
    paddock_group *group = group_named(pool, NULL);
    struct hold first = {0};
    struct hold second = {0};
    hold_workers(&first, group, 3);
    assert_ok(paddock_pool_resize(pool, 1, NULL));
    submit_many(group, hold_job, &second, 4);
    hold_release(&first);
    latch_await(&second.entered, 1);
    AWAIT(status_of(group).succeeded == 3);
    assert_int_equal(latch_count(&second.entered), 1);
    assert_ok(paddock_pool_resize(pool, 4, NULL));
    latch_await(&second.entered, 4);
    hold_release(&second);
    assert_ok(paddock_pool_free(pool));
}

TEST(no_job_is_lost_however_the_machine_changes)
{
    static const char *const names[] = {"default", "strict", "near", "serial"};
    static const char *const cpusets[] = {"0-15", "0", "4-7", "1,9", "2-13", "15"};
    struct rig rig = rig_new(FAKE_TWO_SOCKETS,
                             "[group strict]\ncpus = 4-5\nstrength = required\nlocality = spread\n"
                             "[group near]\nnode = 0\ndedicated = 1\npaced = yes\n"
                             "[group serial]\nconcurrency = 1\nlocality = reuse\n");
    struct random random = random_seeded(6);
    struct failures failures = {0};
    atomic_uint ran = 0;
    unsigned accepted = 0;
    failures_watch(&failures, group_named(rig.pool, "strict"));
    for (int round = 0; round < 100; round++) {
        for (size_t i = 0; i < 200; i++)
            accepted += paddock_submit(group_named(rig.pool, names[i % 4]), count_job, &ran) == 0;
        fake_set_quota(rig.fake, random_below(&random, 4));
        rig_move(rig, cpusets[random_below(&random, COUNT_OF(cpusets))]);
        if (round % 10 == 0)
            assert_ok(paddock_pool_wait(rig.pool));
    }
    rig_free(rig);
    assert_true(accepted >= 100 * 150);
    assert_int_equal(ran + failures.outcomes[PADDOCK_REFUSED], accepted);
}
