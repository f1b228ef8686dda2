/* Groups made in code, handles that outlive them, and several pools in one process. */
#include "support/all.h"

#include <signal.h>

TEST(groups_are_found_by_name_and_the_default_always_exists)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\n");
    assert_ptr_equal(group_named(pool, NULL), group_named(pool, "default"));
    assert_ptr_not_equal(group_named(pool, NULL), group_named(pool, "a"));
    assert_null(paddock_pool_group(pool, "b"));
    assert_null(paddock_pool_group(pool, ""));
    assert_ok(paddock_pool_free(pool));
}

TEST(a_group_made_in_code_obeys_the_same_rules_as_one_in_a_file)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nlocality = reuse\n[group taken]\n");
    const struct {
        paddock_group_settings settings;
        int code;
    } refused[] = {
        {{.name = "taken"}, -EEXIST},
        {{.name = "default"}, -EEXIST},
        {{.name = "Upper"}, -EINVAL},
        {{.name = "a", .shared = PADDOCK_NO}, -EINVAL},
        {{.name = "a", .cpus = root_cpus("9"), .strength = PADDOCK_REQUIRED}, -ENODEV},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        paddock_group *group;
        paddock_error error;
        assert_int_equal(paddock_group_new(&group, rig.pool, &refused[i].settings, &error),
                         refused[i].code);
        assert_contains(error.message, refused[i].settings.name);
    }
    paddock_group *group =
        group_made(rig.pool, (paddock_group_settings){.name = "a", .cpus = root_cpus("5")});
    assert_ptr_equal(group_named(rig.pool, "a"), group);
    assert_int_equal(policy_of(group).locality, PADDOCK_LOCALITY_REUSE);
    assert_cpus(sight(group, rig.fake).mask, "5");
    assert_ok(paddock_pool_close(rig.pool));
    assert_int_equal(
        paddock_group_new(&group, rig.pool, &(paddock_group_settings){.name = "b"}, NULL),
        -ESHUTDOWN);
    rig_free(rig);
}

TEST(freeing_a_group_made_in_code_finishes_its_work_ends_its_workers_and_frees_its_name)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    for (int round = 0; round < 3; round++) {
        paddock_group *group = group_made(
            pool, (paddock_group_settings){.name = "a", .dedicated = 2, .shared = PADDOCK_NO});
        atomic_uint ran = 0;
        int worker = sight(group, NULL).thread;
        assert_int_equal(status_of(group).submitted, 1);
        submit_many(group, count_job, &ran, 100);
        assert_ok(paddock_submit(group, job_return, JOB_CODE(7)));
        assert_int_equal(paddock_group_free(group), 7);
        assert_int_equal(ran, 100);
        assert_null(paddock_pool_group(pool, "a"));
        assert_int_equal(summary_of(pool).dedicated, 0);
        assert_int_equal(summary_of(pool).groups, 1);
        AWAIT(tgkill(getpid(), worker, 0) != 0);
    }
    assert_ok(paddock_pool_free(pool));
}

TEST(a_group_from_the_settings_lives_as_long_as_the_pool_even_once_freed)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\n");
    paddock_group *group = group_named(pool, "a");
    assert_ok(paddock_group_free(group));
    assert_ptr_equal(paddock_pool_group(pool, "a"), group);
    assert_int_equal(paddock_submit(group, job_nothing, NULL), -ESHUTDOWN);
    assert_ok(paddock_pool_free(pool));
}

static int cover(void *arg, size_t begin, size_t end)
{
    (void)arg;
    return begin < end;
}

static void assert_shut_down(paddock_group *group)
{
    paddock_status status;
    paddock_policy policy;
    assert_int_equal(paddock_submit(group, job_nothing, NULL), -ESHUTDOWN);
    assert_int_equal(paddock_submit_batch(group, &(paddock_job){job_nothing, NULL}, 1), -ESHUTDOWN);
    assert_int_equal(paddock_task_submit(NULL, group, job_nothing, NULL, NULL), -ESHUTDOWN);
    assert_int_equal(paddock_for(group, 1, cover, NULL, NULL), -ESHUTDOWN);
    assert_int_equal(paddock_group_wait(group), -ESHUTDOWN);
    assert_int_equal(paddock_group_status(group, &status), -ESHUTDOWN);
    assert_int_equal(paddock_group_policy(group, &policy), -ESHUTDOWN);
    assert_int_not_equal(paddock_group_state(group), PADDOCK_STATE_OPEN);
    const int harmless[] = {paddock_group_close(group), paddock_group_cancel(group),
                            paddock_group_on_failure(group, NULL, NULL), paddock_group_free(group)};
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        assert_true(harmless[i] == 0 || harmless[i] == -ESHUTDOWN);
}

TEST(a_saved_handle_outlives_its_pool_and_answers_that_it_is_shut_down)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    paddock_group *group = group_named(pool, NULL);
    assert_ptr_equal(paddock_group_ref(group), group);
    paddock_group_ref(group);
    assert_ok(paddock_pool_free(pool));
    paddock_group_unref(group);
    assert_shut_down(group);
    paddock_group_unref(group);
}

TEST(a_saved_handle_of_a_freed_group_never_reaches_the_next_of_its_name)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    paddock_group *old = paddock_group_ref(group_made(pool, (paddock_group_settings){.name = "a"}));
    assert_ok(paddock_group_free(old));
    paddock_group *next = group_made(pool, (paddock_group_settings){.name = "a"});
    assert_shut_down(old);
    run_job(next, job_nothing, NULL);
    assert_ok(paddock_pool_free(pool));
    paddock_group_unref(old);
}

TEST(dropping_a_handle_drops_no_jobs)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n");
    paddock_group *group =
        paddock_group_ref(group_made(pool, (paddock_group_settings){.name = "a"}));
    atomic_uint ran = 0;
    submit_many(group, count_job, &ran, 10);
    paddock_group_unref(group);
    submit_many(group_named(pool, "a"), count_job, &ran, 1);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(ran, 11);
}

struct straggler {
    paddock_group *group;
    atomic_uint ran;
    unsigned accepted;
};

static void *use_until_gone(void *arg)
{
    struct straggler *self = arg;
    paddock_status status;
    while (paddock_submit(self->group, count_job, &self->ran) == 0) {
        if (++self->accepted % 16 == 0)
            paddock_group_wait(self->group);
        paddock_group_status(self->group, &status);
    }
    paddock_group_wait(self->group);
    paddock_group_unref(self->group);
    return NULL;
}

TEST(a_saved_handle_can_be_used_while_its_group_or_pool_is_being_freed)
{
    for (int round = 0; round < 40; round++) {
        paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
        paddock_group *group = group_made(pool, (paddock_group_settings){.name = "a"});
        struct straggler straggler = {.group = paddock_group_ref(group)};
        pthread_t thread;
        assert_ok(pthread_create(&thread, NULL, use_until_gone, &straggler));
        AWAIT(straggler.ran > 0);
        if (round % 2)
            assert_ok(paddock_group_free(group));
        assert_ok(paddock_pool_free(pool));
        assert_ok(pthread_join(thread, NULL));
        assert_int_equal(straggler.ran, straggler.accepted);
    }
}

TEST(a_pool_serves_a_thousand_groups)
{
    paddock_settings settings = {.workers = 2, .group_count = PADDOCK_MAX_GROUPS};
    settings.groups = calloc(PADDOCK_MAX_GROUPS, sizeof *settings.groups);
    for (size_t i = 0; i < PADDOCK_MAX_GROUPS; i++)
        snprintf(settings.groups[i].name, PADDOCK_NAME_SIZE, "g%zu", i);
    paddock_pool *pool;
    atomic_uint ran = 0;
    assert_ok(paddock_pool_new(&pool, &(paddock_pool_options){.settings = &settings}, NULL));
    for (size_t i = 0; i < PADDOCK_MAX_GROUPS; i++)
        submit_many(group_named(pool, settings.groups[i].name), count_job, &ran, 2);
    submit_many(group_made(pool, (paddock_group_settings){.name = "more"}), count_job, &ran, 2);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(ran, 2 * PADDOCK_MAX_GROUPS + 2);
    free(settings.groups);
}

TEST(groups_come_and_go_while_another_is_busy)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 3\n");
    paddock_group *groups[70] = {0};
    struct random random = random_seeded(5);
    atomic_uint ran = 0;
    for (int round = 0; round < 300; round++) {
        unsigned i = random_below(&random, COUNT_OF(groups));
        paddock_group_settings settings = {.weight = i + 1, .concurrency = i % 3};
        snprintf(settings.name, sizeof settings.name, "g%u", i);
        if (groups[i])
            assert_ok(paddock_group_free(groups[i]));
        groups[i] = group_made(pool, settings);
        submit_many(group_named(pool, NULL), count_job, &ran, 20);
        submit_many(groups[i], count_job, &ran, 20);
    }
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(ran, 300 * 40);
}

TEST(several_pools_live_in_one_process_and_share_nothing)
{
    paddock_pool *first = pool_from("[pool]\nworkers = 1\n[group a]\n");
    paddock_pool *second = pool_from("[pool]\nworkers = 1\n[group a]\n");
    struct hold hold = {0};
    hold_workers(&hold, group_named(first, "a"), 1);
    assert_ok(paddock_pool_cancel(first));
    run_job(group_named(second, "a"), job_nothing, NULL);
    assert_ok(paddock_pool_free(second));
    hold_release(&hold);
    assert_ok(paddock_pool_free(first));
}

static int use_a_pool_of_its_own(void *settings)
{
    paddock_pool *pool;
    atomic_uint ran = 0;
    int worker = paddock_worker_index();
    return paddock_pool_new(&pool, &(paddock_pool_options){.settings = settings}, NULL) ||
           paddock_submit(paddock_pool_group(pool, NULL), count_job, &ran) ||
           paddock_pool_wait(pool) || ran != 1 || paddock_pool_free(pool) ||
           paddock_worker_index() != worker;
}

TEST(a_job_can_make_wait_for_and_free_another_pool)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    run_job(group_named(pool, NULL), use_a_pool_of_its_own, &(paddock_settings){.workers = 1});
    run_job(group_named(pool, NULL), use_a_pool_of_its_own,
            &(paddock_settings){.workers = PADDOCK_WORKERS_NONE});
    assert_ok(paddock_pool_free(pool));
}
