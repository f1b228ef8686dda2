/* New settings for a running pool. */
#include "support/all.h"

#include <limits.h>

TEST(a_pool_opens_and_reloads_a_file_and_survives_a_bad_or_missing_one)
{
    char *root = root_new();
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/pool.ini", root);
    paddock_pool *pool;
    paddock_error error;
    assert_int_equal(paddock_pool_open(&pool, path, &error), -ENOENT);
    assert_contains(error.message, path);
    root_write(root, "[pool]\nworkers = 1\n[group a]\nweight = 2", "pool.ini");
    assert_ok(paddock_pool_open(&pool, path, NULL));
    root_write(root, "[pool]\nworkers = 2\n[group a]\nweight = 3", "pool.ini");
    assert_ok(paddock_pool_reload(pool, path, NULL));

    root_write(root, "[pool]\nworkers = 3\n[group a]\nweight = 0", "pool.ini");
    assert_int_equal(paddock_pool_reload(pool, path, &error), -EINVAL);
    assert_contains(error.message, "pool.ini:4: [group a] weight: expected 1 to 1024, got \"0\"");
    root_free(root);
    assert_int_equal(paddock_pool_reload(pool, path, NULL), -ENOENT);
    assert_int_equal(summary_of(pool).workers, 2);
    assert_int_equal(policy_of(group_named(pool, "a")).weight, 3);
    assert_ok(paddock_pool_free(pool));
}

TEST(handles_counters_and_queued_jobs_survive_and_the_jobs_get_the_new_shares)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\n[group b]\nweight = 9\n");
    paddock_group *a = group_named(pool, "a");
    struct journal journal = {0};
    struct hold hold = {0};
    hold_workers(&hold, group_named(pool, NULL), 1);
    journal_submit(&journal, a, 'a', 6);
    journal_submit(&journal, group_named(pool, "b"), 'b', 2);
    assert_ok(
        pool_reconfigure(pool, "[pool]\nworkers = 1\n[group b]\n[group a]\nweight = 3\n").code);
    assert_ptr_equal(group_named(pool, "a"), a);
    assert_int_equal(status_of(a).queued, 6);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
    assert_string_equal(journal.text, "aabaaaba");
}

TEST(a_reload_changes_placement_for_jobs_that_are_already_queued)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = 1\n[group a]\ncpus = 1\n");
    struct sighting queued = {.fake = rig.fake};
    struct hold hold = {0};
    hold_workers(&hold, group_named(rig.pool, "a"), 1);
    assert_ok(paddock_submit(group_named(rig.pool, "a"), sighting_job, &queued));
    assert_ok(pool_reconfigure(rig.pool, "[pool]\nworkers = 1\n[group a]\ncache = l2:2\n").code);
    hold_release(&hold);
    rig_free(rig);
    assert_cpus(queued.mask, "2,6");
}

TEST(a_new_limit_counts_the_work_that_is_already_accepted)
{
    static const char *const sections[] = {"", "[group default]\n"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        const char *const none = "[pool]\nworkers = none\n";
        paddock_pool *pool = pool_from("%s", none);
        paddock_group *group = group_named(pool, NULL);
        submit_many(group, job_nothing, NULL, 5);
        assert_ok(pool_reconfigure(pool, "%s%slimit = 3\n", none, sections[i]).code);
        assert_int_equal(paddock_submit(group, job_nothing, NULL), -EAGAIN);
        assert_int_equal(paddock_pool_pump(pool, 3), 3);
        submit_many(group, job_nothing, NULL, 1);
        assert_int_equal(paddock_submit(group, job_nothing, NULL), -EAGAIN);
        assert_ok(pool_reconfigure(pool, "%s", none).code);
        submit_many(group, job_nothing, NULL, 10);
        assert_ok(paddock_pool_free(pool));
    }
}

TEST(a_raised_cap_starts_queued_jobs_at_once)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 4\n[group a]\nconcurrency = 2\n");
    struct hold hold = {0};
    submit_many(group_named(pool, "a"), hold_job, &hold, 4);
    latch_await(&hold.entered, 2);
    assert_ok(pool_reconfigure(pool, "[pool]\nworkers = 4\n[group a]\n").code);
    latch_await(&hold.entered, 4);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_new_cap_counts_the_jobs_that_are_already_running)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 4\n[group a]\n");
    struct hold hold = {0};
    struct crowd crowd = {0};
    hold_workers(&hold, group_named(pool, "a"), 3);
    assert_ok(pool_reconfigure(pool, "[pool]\nworkers = 4\n[group a]\nconcurrency = 1\n").code);
    submit_many(group_named(pool, "a"), crowd_job, &crowd, 200);
    run_job(group_named(pool, NULL), job_nothing, NULL);
    assert_int_equal(paddock_pool_pump(pool, 1), 0);
    assert_int_equal(crowd.visits, 0);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(crowd.most, 1);
}

TEST(a_new_section_makes_a_group_with_its_dedicated_workers)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    struct hold hold = {0};
    assert_ok(pool_reconfigure(pool, "[pool]\nworkers = 1\n[group io]\ndedicated = 2\n").code);
    hold_workers(&hold, group_named(pool, "io"), 3);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_group_whose_section_is_gone_returns_to_the_defaults_and_stays_open)
{
    struct rig rig =
        rig_new(FAKE_SMT, "[group default]\nweight = 4\n[group a]\nweight = 5\n"
                          "limit = 1\nconcurrency = 2\ncpus = 1\nstrength = required\n");
    paddock_group *group = group_named(rig.pool, "a");
    assert_ok(pool_reconfigure(rig.pool, "[pool]\n").code);
    assert_ptr_equal(group_named(rig.pool, "a"), group);
    assert_int_equal(policy_of(group).weight, 1);
    assert_int_equal(policy_of(group).strength, PADDOCK_PREFERRED);
    assert_int_equal(policy_of(group_named(rig.pool, NULL)).weight, 1);
    assert_cpus(sight(group, rig.fake).mask, "0-7");
    struct hold hold = {0};
    hold_workers(&hold, group, 4);
    hold_release(&hold);
    assert_ok(pool_reconfigure(rig.pool, "[group a]\nweight = 6\n").code);
    assert_int_equal(policy_of(group).weight, 6);
    rig_free(rig);
}

TEST(a_reload_does_not_reopen_a_closed_group_or_pool)
{
    paddock_pool *pool = pool_from("[group a]\n");
    assert_ok(paddock_group_close(group_named(pool, "a")));
    assert_ok(pool_reconfigure(pool, "[group a]\nlimit = 9\n").code);
    assert_int_equal(paddock_submit(group_named(pool, "a"), job_nothing, NULL), -ESHUTDOWN);
    assert_ok(paddock_pool_close(pool));
    assert_int_equal(pool_reconfigure(pool, "[group a]\n").code, -ESHUTDOWN);
    assert_ok(paddock_pool_free(pool));
}

TEST(groups_made_in_code_are_untouched_and_keep_their_names)
{
    struct rig rig = rig_new(FAKE_SMT, "[pool]\n");
    paddock_group *mine =
        group_made(rig.pool, (paddock_group_settings){.name = "mine", .weight = 7, .dedicated = 1});
    assert_ok(pool_reconfigure(rig.pool, "[group a]\n").code);
    paddock_error error = pool_reconfigure(rig.pool, "[group mine]\nweight = 2\ndedicated = 1\n");
    assert_int_equal(error.code, -EEXIST);
    assert_contains(error.message, "mine");
    assert_int_equal(policy_of(mine).weight, 7);
    assert_int_equal(summary_of(rig.pool).dedicated, 1);
    rig_free(rig);
}

/* Each new text also has changes that are allowed, none of which may take effect. */
static void assert_refused(const char *before, const char *after, int code, const char *named)
{
    struct rig rig = rig_new(FAKE_SMT, "[group early]\nweight = 2\n%s", before);
    unsigned workers = summary_of(rig.pool).workers;
    paddock_error error =
        pool_reconfigure(rig.pool, "[group early]\nweight = 3\n[group fresh]\n%s", after);
    assert_int_equal(error.code, code);
    assert_contains(error.message, named);
    assert_ok(paddock_pool_refresh(rig.pool, NULL));
    assert_int_equal(policy_of(group_named(rig.pool, "early")).weight, 2);
    assert_null(paddock_pool_group(rig.pool, "fresh"));
    assert_int_equal(summary_of(rig.pool).workers, workers);
    rig_free(rig);
}

TEST(a_change_that_needs_a_restart_is_refused_by_name_and_nothing_is_applied)
{
    static const char *const cases[][3] = {
        {"", "[pool]\nworkers = 7\nstack = 4M\n", "[pool] stack"},
        {"", "[pool]\nworkers = none\n", "[pool] workers"},
        {"[pool]\nworkers = none\n", "", "[pool] workers"},
        {"[group a]\n", "[group a]\ndedicated = 1\n", "[group a] dedicated"},
        {"", "[group default]\ndedicated = 1\n", "[group default] dedicated"},
        {"[group a]\ndedicated = 1\n", "", "[group a] dedicated"},
        {"[group a]\ndedicated = 1\n", "[group a]\ndedicated = 1\nshared = no\n",
         "[group a] shared"},
        {"[group a]\ndedicated = 1\nshared = no\n", "[group a]\ndedicated = 1\ncgroup = /absent\n",
         "[group a] cgroup"},
        {"[group a]\nconcurrency = 1\n", "[group a]\nconcurrency = 2\n", "[group a] concurrency"},
        {"[group a]\nconcurrency = 1\n", "", "[group a] concurrency"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1], -EBUSY, cases[i][2]);
}

TEST(a_required_group_that_cannot_be_placed_refuses_the_whole_reload)
{
    assert_refused("[group a]\n", "[pool]\nworkers = 7\n[group a]\ncpus = 9\nstrength = required\n",
                   -ENODEV, "[group a] cpus");
}

TEST(spelling_out_a_default_is_no_change)
{
    paddock_pool *pool = pool_from("[group a]\ndedicated = 1\n");
    assert_ok(
        pool_reconfigure(pool, "[pool]\nstack = auto\n[group a]\ndedicated = 1\nshared = yes\n")
            .code);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_concurrency_that_is_one_only_for_want_of_workers_may_grow)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\n");
    assert_ok(pool_reconfigure(pool, "[pool]\nworkers = 2\n[group a]\n").code);
    assert_int_equal(policy_of(group_named(pool, "a")).concurrency, 2);
    assert_ok(paddock_pool_free(pool));
}

struct reloader {
    paddock_pool *pool;
    paddock_settings *settings;
};

static int reload_job(void *arg)
{
    struct reloader *reloader = arg;
    return paddock_pool_apply(reloader->pool, reloader->settings, NULL);
}

TEST(reloads_from_jobs_and_from_outside_lose_no_job_and_keep_a_serial_group_serial)
{
    static const char *const texts[] = {
        "[pool]\nworkers = 4\n[group serial]\nconcurrency = 1\n[group a]\nconcurrency = 2\n",
        "[pool]\nworkers = 1\nshare = time\n[group serial]\nconcurrency = 1\ncpus = 1\n",
        ("[pool]\nlocality = auto\nspin = 0\nlimit = 99999\n[group serial]\nconcurrency = 1\n"
         "[group a]\nweight = 9\nlimit = 99999\ncost = light\n"),
    };
    struct rig rig = rig_new(FAKE_HYBRID, "%s", texts[0]);
    struct reloader reloaders[COUNT_OF(texts)];
    struct crowd serial = {0};
    atomic_uint ran = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        reloaders[i] = (struct reloader){rig.pool, settings_from("%s", texts[i])};
    for (size_t round = 0; round < 60; round++) {
        submit_many(group_named(rig.pool, "serial"), crowd_job, &serial, 10);
        submit_many(group_named(rig.pool, "a"), count_job, &ran, 100);
        assert_ok(paddock_submit(group_named(rig.pool, NULL), reload_job, &reloaders[round % 2]));
        assert_ok(reload_job(&reloaders[round % 3]));
    }
    assert_ok(paddock_pool_wait(rig.pool));
    rig_free(rig);
    assert_int_equal(ran, 6000);
    assert_int_equal(serial.visits, 600);
    assert_int_equal(serial.most, 1);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        paddock_settings_free(reloaders[i].settings);
}
