/* A busy pool follows its cpuset, its quota and the online CPUs. */
#include "guest/guest.h"
#include "guest/load.h"
#include "support/random.h"

#include <string.h>

#define PINNED "[group pinned]\ncpus = 2-3\nstrength = required\n"
#define LIKED "[group liked]\ncpus = 2-3\n"
#define GROUPS PINNED LIKED "[group first]\ncpus = +0\n"

static void enter_cpuset(const char *cpus)
{
    guest_enter_pod();
    guest_set_cpus("pod/app", cpus);
}

static void follow_cpuset(paddock_pool *pool, const char *cpus)
{
    guest_set_cpus("pod/app", cpus);
    observe_refresh(pool);
}

static void assert_groups_have_their_cpus(paddock_pool *pool)
{
    assert_runs_on(pool, "pinned", "2-3");
    assert_runs_on(pool, "liked", "2-3");
    assert_string_equal(policy_of(group_named(pool, "liked")).fallback, "");
}

static void assert_groups_have_lost_cpus(paddock_pool *pool, const char *fallback)
{
    assert_int_equal(paddock_submit(group_named(pool, "pinned"), job_nothing, NULL), -ENODEV);
    assert_cpus(policy_of(group_named(pool, "pinned")).cpus, "");
    assert_runs_on(pool, "liked", fallback);
    assert_contains(policy_of(group_named(pool, "liked")).fallback, "not eligible");
}

TEST(a_cpuset_that_shrinks_and_grows_is_followed_without_being_asked)
{
    struct latch changes = {0};
    enter_cpuset("0-5");
    paddock_pool *pool = pool_with(observe_changes(&changes), GROUPS);
    struct load *load = load_start(pool);
    assert_pool(pool, "0-5", 3);

    guest_set_cpus("pod/app", "1-3");
    latch_await(&changes, 1);
    assert_pool(pool, "1-3", 2);
    assert_runs_on(pool, "first", "1");
    assert_groups_have_their_cpus(pool);

    /* Beyond where it began, which a worker that was unbound to 0-5 or 1-3 would never see. */
    guest_set_cpus("pod/app", "0-7");
    latch_await(&changes, 2);
    assert_pool(pool, "0-7", 4);
    assert_runs_on(pool, "first", "0");
    assert_groups_have_their_cpus(pool);
    assert_int_equal(summary_of(pool).changes, 2);
    load_finish(load);
}

TEST(groups_lose_their_cpus_when_the_cpuset_moves_and_recover_when_it_returns)
{
    enter_cpuset("0-3");
    paddock_pool *pool = pool_from(GROUPS);
    struct load *load = load_start(pool);

    follow_cpuset(pool, "4-7");
    assert_pool(pool, "4-7", 2);
    assert_runs_on(pool, "first", "4");
    assert_groups_have_lost_cpus(pool, "4-7");
    load_await_progress(load);

    follow_cpuset(pool, "3-6");
    assert_pool(pool, "3-6", 3);
    assert_groups_have_lost_cpus(pool, "3");
    load_await_progress(load);

    follow_cpuset(pool, "0-3");
    assert_pool(pool, "0-3", 2);
    assert_groups_have_their_cpus(pool);
    load_await_progress(load);
    load_finish(load);
}

TEST(a_cpuset_that_goes_away_and_back_between_two_looks_loses_no_job)
{
    enter_cpuset("0-3");
    paddock_pool *pool = pool_from(GROUPS);
    struct load *load = load_start(pool);
    for (int round = 0; round < 5; round++) {
        guest_set_cpus("pod/app", "4-7");
        guest_set_cpus("pod/app", "0-3");
        load_await_progress(load);
    }
    observe_refresh(pool);
    assert_pool(pool, "0-3", 2);
    assert_groups_have_their_cpus(pool);
    load_finish(load);
}

/* Linux 6.1 forgets the pin. With one group, no other work makes the worker bind again. */
TEST(a_preferred_mask_is_repaired_after_a_change_that_the_pool_never_saw)
{
    enter_cpuset("0-3");
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n" LIKED);
    assert_runs_on(pool, "liked", "2-3");
    guest_set_cpus("pod/app", "4-7");
    guest_set_cpus("pod/app", "0-3");
    EVENTUALLY(observe_is(observe_mask(group_named(pool, "liked")), "2-3"));
    assert_ok(paddock_pool_free(pool));
}

static int fail_unless_pinned(void *arg)
{
    (void)arg;
    return !observe_is(observe_own_mask(), "2-3");
}

/* The cpuset changes while the only worker is inside a job, with the task queued behind it. */
static int outcome_after(paddock_group *group, const char *first_cpus, const char *then_cpus)
{
    struct hold hold = {0};
    paddock_task task;
    hold_workers(&hold, group, 1);
    assert_ok(paddock_task_submit(&task, group, fail_unless_pinned, NULL, NULL));
    guest_set_cpus("pod/app", first_cpus);
    guest_set_cpus("pod/app", then_cpus);
    hold_release(&hold);

    paddock_result result;
    int outcome = paddock_task_wait_for(task, PADDOCK_FOREVER, &result);
    assert_int_equal(result.ran, outcome != PADDOCK_REFUSED);
    assert_ok(paddock_task_release(task));
    return outcome;
}

TEST(a_queued_required_job_runs_on_a_verified_mask_or_is_refused)
{
    enter_cpuset("0-3");
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n" PINNED);
    paddock_group *pinned = group_named(pool, "pinned");
    assert_int_equal(outcome_after(pinned, "4-7", "4-6"), PADDOCK_REFUSED);
    follow_cpuset(pool, "0-3");
    /* The kernel trims this mask to CPU 3, and reports success. */
    assert_int_equal(outcome_after(pinned, "3-7", "3-6"), PADDOCK_REFUSED);
    follow_cpuset(pool, "0-3");
    assert_int_equal(outcome_after(pinned, "0-7", "0-3"), PADDOCK_OK);
    assert_int_equal(status_of(pinned).refused, 2);
    assert_ok(paddock_pool_free(pool));
}

TEST(every_job_is_accounted_for_while_the_limits_change_at_random)
{
    static const char *const cpusets[] = {"0-7", "2-3", "0", "3-6", "1,3,5,7", "4-7", "0-3"};
    struct random random = random_seeded(4);
    enter_cpuset("0-7");
    paddock_pool *pool = pool_from("[pool]\nworkers = cpus\n" GROUPS
                                   "[group own]\ndedicated = 1\ncpus = 2-3\nstrength = required\n"
                                   "[group wide]\nlocality = spread\n");
    struct load *load = load_start(pool);
    for (int round = 0; round < 30; round++) {
        guest_set_cpus("pod/app", cpusets[random_below(&random, COUNT_OF(cpusets))]);
        if (random_below(&random, 4) == 0)
            guest_set_quota("pod", 2 * random_below(&random, 3));
        if (random_below(&random, 2) == 0)
            observe_refresh(pool);
        observe_mask(group_named(pool, NULL));
    }
    guest_set_quota("pod", 0);
    follow_cpuset(pool, "0-7");
    load_await_progress(load);
    assert_pool(pool, "0-7", 8);
    assert_groups_have_their_cpus(pool);
    load_finish(load);
}

TEST(a_quota_on_an_ancestor_is_followed_and_the_tightest_one_counts)
{
    struct latch changes = {0};
    guest_enter_pod();
    paddock_pool *pool = pool_with(observe_changes(&changes), GROUPS);
    struct load *load = load_start(pool);
    assert_quota(pool, 0);
    assert_pool(pool, "0-7", 4);

    guest_set_quota("", 2.5);
    latch_await(&changes, 1);
    assert_quota(pool, 2.5);
    assert_pool(pool, "0-7", 3);

    guest_set_period("pod/app", 20, 1.5);
    observe_refresh(pool);
    assert_quota(pool, 1.5);
    assert_pool(pool, "0-7", 2);

    guest_set_quota("pod/app", 0);
    guest_set_quota("", 0);
    observe_refresh(pool);
    assert_quota(pool, 0);
    assert_pool(pool, "0-7", 4);
    load_finish(load);
}

TEST(an_explicit_size_is_kept_when_the_limits_change)
{
    guest_enter_pod();
    paddock_pool *pool = pool_from("[pool]\nworkers = 3\n");
    guest_set_quota("pod", 1);
    observe_refresh(pool);
    assert_quota(pool, 1);
    assert_pool(pool, "0-7", 3);
    assert_ok(paddock_pool_resize(pool, PADDOCK_WORKERS_AUTO, NULL));
    assert_pool(pool, "0-7", 1);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_process_that_is_moved_follows_its_new_cgroup)
{
    enter_cpuset("0-3");
    guest_make_cgroup("other");
    guest_set_cpus("other", "2-7");
    guest_set_quota("other", 2);
    paddock_pool *pool = pool_from(GROUPS);
    struct load *load = load_start(pool);
    guest_enter("other");
    observe_refresh(pool);
    assert_quota(pool, 2);
    assert_pool(pool, "2-7", 2);
    assert_groups_have_their_cpus(pool);
    load_finish(load);
}

TEST(a_cpu_that_goes_offline_and_returns_is_followed)
{
    struct latch changes = {0};
    guest_enter_pod();
    paddock_pool *pool = pool_with(observe_changes(&changes), "[pool]\nworkers = cpus\n" GROUPS);
    struct load *load = load_start(pool);

    guest_set_online(3, false);
    latch_await(&changes, 1);
    assert_pool(pool, "0-2,4-7", 7);
    assert_groups_have_lost_cpus(pool, "2");
    load_await_progress(load);

    guest_set_online(3, true);
    /* A v1 cpuset forgets a CPU for good, until its owner puts it back. */
    if (guest_has_cpusets() && !guest_is_unified("cpuset")) {
        guest_set_cpus("", "0-7");
        guest_set_cpus("pod", "0-7");
        guest_set_cpus("pod/app", "0-7");
    }
    latch_await(&changes, 2);
    assert_pool(pool, "0-7", 8);
    assert_groups_have_their_cpus(pool);
    load_await_progress(load);
    load_finish(load);
}

TEST(a_taskset_is_a_ceiling_for_as_long_as_it_overlaps_the_cpuset)
{
    enter_cpuset("0-5");
    guest_taskset("0-3");
    paddock_pool *pool = pool_from(GROUPS);
    struct load *load = load_start(pool);
    assert_pool(pool, "0-3", 2);
    assert_contains(observe_capabilities(pool).notes, "taskset");

    /* The eligible CPUs stay the same, but Linux 6.1 gives every thread the whole cpuset. */
    follow_cpuset(pool, "0-7");
    assert_pool(pool, "0-3", 2);
    follow_cpuset(pool, "2-7");
    assert_pool(pool, "2-3", 1);
    follow_cpuset(pool, "4-7");
    assert_pool(pool, "4-7", 2);
    follow_cpuset(pool, "0-7");
    assert_pool(pool, "0-3", 2);
    assert_groups_have_their_cpus(pool);
    load_finish(load);
}

TEST(workers_that_were_never_placed_stay_beneath_a_taskset)
{
    enter_cpuset("0-5");
    guest_taskset("0-3");
    paddock_pool *pool = pool_from("[pool]\nworkers = cpus\n");
    guest_set_cpus("pod/app", "0-7");
    struct cpus_text own = cpus_text(observe_own_mask());
    EVENTUALLY(strcmp(observe_every_mask(group_named(pool, NULL)).text, "0-3") == 0);
    assert_cpus(observe_own_mask(), own.text);
    assert_ok(paddock_pool_free(pool));
}

/* From Linux 6.2, a new thread inherits the mask that its creator asked for. */
TEST(workers_see_the_cpuset_grow_although_their_creator_once_asked_for_all_of_it)
{
    enter_cpuset("0-3");
    guest_taskset("0-3");
    paddock_pool *pool = pool_from("[pool]\nworkers = auto\n");
    follow_cpuset(pool, "0-7");
    assert_pool(pool, "0-7", 4);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_taskset_in_the_root_cgroup_is_a_ceiling_too)
{
    guest_taskset("2-5");
    paddock_pool *pool = pool_from(GROUPS);
    struct load *load = load_start(pool);
    observe_refresh(pool);
    assert_pool(pool, "2-5", 2);
    assert_runs_on(pool, "first", "2");
    assert_groups_have_their_cpus(pool);
    load_finish(load);
}
