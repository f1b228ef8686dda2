/* What a pool counts. */
#include "support/all.h"

#include <limits.h>

static uint64_t ended(const paddock_status *status)
{
    return status->succeeded + status->failed + status->cancelled + status->refused;
}

static uint64_t delay_samples(const paddock_status *status, size_t first_bucket)
{
    uint64_t count = 0;
    for (size_t i = first_bucket; i < PADDOCK_DELAY_BUCKETS; i++)
        count += status->delays[i];
    return count;
}

TEST(a_new_group_has_counted_nothing)
{
    paddock_pool *pool = pool_from("[group a]\n");
    paddock_status status = status_of(group_named(pool, "a"));
    assert_string_equal(status.name, "a");
    assert_int_equal(status.context, 0);
    assert_int_equal(status.last_cpu, -1);
    assert_int_equal(status.submitted + status.rejected + status.queued + status.running, 0);
    assert_int_equal(ended(&status) + status.binds + status.placement_failures, 0);
    assert_int_equal(status.busy + status.oldest_age + delay_samples(&status, 0), 0);
    assert_ok(paddock_pool_free(pool));
}

TEST(each_way_to_end_has_its_own_counter)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = none\n[group a]\nlimit = 6\ncpus = 1-2\n"
                                       "strength = required\n");
    paddock_group *group = group_named(rig.pool, "a");
    struct failures failures = {0};
    failures_watch(&failures, group);
    submit_many(group, job_nothing, NULL, 2);
    submit_many(group, job_return, JOB_CODE(1), 3);
    assert_ok(paddock_group_wait(group));
    fake_set_fault(rig.fake, FAKE_REFUSES);
    submit_many(group, job_nothing, NULL, 4);
    assert_ok(paddock_group_wait(group));
    submit_many(group, job_nothing, NULL, 6);
    assert_int_equal(paddock_submit(group, job_nothing, NULL), -EAGAIN);
    assert_ok(paddock_group_cancel(group));
    assert_ok(paddock_group_wait(group));

    paddock_status status = status_of(group);
    assert_int_equal(status.submitted, 15);
    assert_int_equal(status.rejected, 1);
    assert_int_equal(status.succeeded, 2);
    assert_int_equal(status.failed, 3);
    assert_int_equal(status.refused, 4);
    assert_int_equal(status.cancelled, 6);
    assert_int_equal(status.queued + status.running, 0);
    rig_free(rig);
}

TEST(queued_and_running_show_a_busy_pool_as_it_is)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n[group a]\n");
    paddock_group *group = group_named(pool, "a");
    struct hold hold = {0};
    submit_many(group, job_nothing, NULL, 1000);
    hold_workers(&hold, group, 2);
    submit_many(group, job_nothing, NULL, 7);
    paddock_status status = status_of(group);
    assert_int_equal(status_of(group_named(pool, NULL)).running, 0);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(status.succeeded, 1000);
    assert_int_equal(status.running, 2);
    assert_int_equal(status.queued, 7);
}

TEST(the_age_of_the_oldest_running_job_exposes_a_stuck_one)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    paddock_group *group = group_named(pool, NULL);
    struct hold hold = {0};
    uint64_t start = paddock_now();
    submit_many(group, job_nothing, NULL, 1000);
    hold_workers(&hold, group, 1);
    while (status_of(group).oldest_age < 5 * MILLISECOND) {
        assert_ok(paddock_submit(group, job_nothing, NULL));
        nap();
    }
    uint64_t age = status_of(group).oldest_age;
    assert_true(age <= paddock_now() - start);
    hold_release(&hold);
    assert_ok(paddock_pool_wait(pool));
    assert_int_equal(status_of(group).oldest_age, 0);
    assert_ok(paddock_pool_free(pool));
}

TEST(busy_time_is_charged_to_the_group_that_ran_and_idle_time_to_none)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\n");
    paddock_group *group = group_named(pool, "a");
    submit_many(group, burn_job, JOB_CODE(500), 20);
    assert_ok(paddock_pool_wait(pool));
    AWAIT(status_of(group).busy >= 5 * MILLISECOND);
    assert_int_equal(status_of(group_named(pool, NULL)).busy, 0);

    int worker = sight(group, NULL).thread;
    AWAIT(thread_sleeps(worker));
    uint64_t busy = status_of(group).busy;
    for (int i = 0; i < 10; i++)
        nap();
    assert_int_equal(status_of(group).busy, busy);
    assert_ok(paddock_pool_free(pool));
}

TEST(queue_delays_are_sampled_into_buckets_of_powers_of_two_microseconds)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n");
    paddock_group *group = group_named(pool, NULL);
    uint64_t first = paddock_now();
    submit_many(group, job_nothing, NULL, 5000);
    uint64_t last = paddock_now();
    AWAIT(paddock_now() - last > 5 * MILLISECOND);
    assert_ok(paddock_pool_wait(pool));

    paddock_status status = status_of(group);
    uint64_t samples = delay_samples(&status, 0);
    assert_in_range(samples, 1, 5000);
    assert_int_equal(delay_samples(&status, 13), samples);
    assert_in_range(status.delay_sum / samples, 5 * MILLISECOND, paddock_now() - first);
    assert_ok(paddock_pool_free(pool));
}

TEST(statuses_lists_the_groups_oldest_first_and_says_how_many_there_are)
{
    paddock_pool *pool = pool_from("[group z]\n[group y]\n");
    paddock_group *gone = group_made(pool, (paddock_group_settings){.name = "gone"});
    group_made(pool, (paddock_group_settings){.name = "x"});
    assert_ok(paddock_group_free(gone));
    group_made(pool, (paddock_group_settings){.name = "w"});
    paddock_status statuses[6] = {0};
    assert_int_equal(paddock_pool_statuses(pool, NULL, 0), 5);
    assert_int_equal(paddock_pool_statuses(pool, statuses, 2), 5);
    assert_string_equal(statuses[2].name, "");
    assert_int_equal(paddock_pool_statuses(pool, statuses, 6), 5);
    static const char *const names[] = {"default", "z", "y", "x", "w", ""};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(statuses[i].name, names[i]);
    assert_ok(paddock_pool_free(pool));
}

/* In place, as the kernel does it: the pool keeps the file open. */
static void write_throttling(const char *root, int periods, int throttled)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" ROOT_CGROUP "/cpu.stat", root);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fprintf(file, "usage_usec 0\nnr_periods %d\nnr_throttled %d\n", periods, throttled);
    assert_ok(fclose(file));
}

TEST(the_summary_gives_the_containers_limits_and_its_throttling_since_the_start)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){.cores = 4});
    root_set_container(root, "1-3", "150000 100000");
    write_throttling(root, 100, 40);
    paddock_pool *pool = pool_with((paddock_pool_options){.sysroot = root}, "[group a]\n");
    write_throttling(root, 110, 43);
    paddock_summary summary = summary_of(pool);
    assert_ok(paddock_pool_free(pool));
    root_free(root);
    assert_int_equal(summary.workers, 2);
    assert_int_equal(summary.groups, 2);
    assert_cpus(summary.cpus, "1-3");
    assert_true(summary.quota == 1.5);
    assert_int_equal(summary.periods, 10);
    assert_int_equal(summary.throttled, 3);
}

enum { MIXED_JOBS = 4000 };

static void *submit_a_mix(void *group)
{
    for (int i = 0; i < MIXED_JOBS; i++) {
        void *code = JOB_CODE(i % 4 == 0);
        while ((i % 3 ? paddock_submit(group, job_return, code)
                      : paddock_task_submit(NULL, group, job_return, code, NULL)) == -EAGAIN)
            nap();
    }
    return NULL;
}

TEST(counters_never_go_back_and_add_up_exactly_once_the_pool_is_quiet)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 4\n[group default]\nlimit = 1000\n");
    paddock_group *group = group_named(pool, NULL);
    pthread_t threads[3];
    const uint64_t total = COUNT_OF(threads) * MIXED_JOBS;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, submit_a_mix, group));
    paddock_status status = {0};
    unsigned mistakes = 0;
    for (int round = 0; status.submitted < total; round++) {
        paddock_status next = status_of(group);
        mistakes += next.submitted < status.submitted || next.succeeded < status.succeeded ||
                    next.failed < status.failed || ended(&next) > next.submitted ||
                    next.queued > next.submitted;
        status = next;
        assert_ok(paddock_pool_resize(pool, 1 + round % 4, NULL));
        nap();
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(pthread_join(threads[i], NULL));
    assert_int_equal(paddock_pool_wait(pool), 1);
    status = status_of(group);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(mistakes, 0);
    assert_int_equal(status.submitted, total);
    assert_int_equal(status.failed, total / 4);
    assert_int_equal(ended(&status), total);
    assert_int_equal(status.queued + status.running, 0);
}
