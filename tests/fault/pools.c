/* Faults while making, changing and ending pools, groups and contexts. */
#include "fault/fault.h"
#include "fault/ledger.h"
#include "support/all.h"

#include <string.h>

#define BEFORE "[pool]\nworkers = 1\n[group a]\nweight = 2\n"
#define AFTER                                                                                      \
    "[pool]\nworkers = 3\nlimit = 99\n[group a]\nweight = 5\n[group b]\ndedicated = 2\n"           \
    "[group c]\nconcurrency = 1\n"

static void open_pool(void *path)
{
    paddock_pool *pool = NULL;
    paddock_error error = {0};
    fault_arm();
    bool made = worked(paddock_pool_open(&pool, path, &error), &error);
    fault_disarm();
    assert_int_equal(made, pool != NULL);
    if (!made)
        return;
    assert_int_equal(summary_of(pool).workers + summary_of(pool).dedicated, 5);
    ledger_submit(group_named(pool, "b"));
    ledger_end_pool(pool);
}

TEST(a_pool_starts_whole_or_leaves_nothing_behind)
{
    fault_sweep_file(open_pool, AFTER);
}

struct owner {
    atomic_uint started, stopped, released;
    paddock_provider provider;
};

static void count_start(void *owner, unsigned worker)
{
    expect(paddock_worker_index() == (int)worker);
    ((struct owner *)owner)->started++;
}

static void count_stop(void *owner, unsigned worker)
{
    expect(paddock_worker_index() == (int)worker);
    ((struct owner *)owner)->stopped++;
}

static int discover(void *owner, unsigned needs, paddock_topology *topology, paddock_error *error)
{
    (void)owner, (void)needs, (void)error;
    return fault_strikes("discover", EIO) ? -EIO : paddock_cpuset_parse(&topology->cpus, "0-1", 0);
}

static void count_release(void *owner)
{
    ((struct owner *)owner)->released++;
}

static paddock_pool_options options_of(struct owner *owner)
{
    *owner =
        (struct owner){.provider = {.discover = discover, .release = count_release, .data = owner}};
    return (paddock_pool_options){.provider = &owner->provider,
                                  .worker_start = count_start,
                                  .worker_stop = count_stop,
                                  .data = owner};
}

static void assert_all_given_back(const struct owner *owner)
{
    assert_int_equal(owner->stopped, owner->started);
    assert_int_equal(owner->released, 1);
}

static void make_and_end_pool(void *unused)
{
    (void)unused;
    struct owner owner;
    paddock_pool_options options = options_of(&owner);
    paddock_pool *pool = NULL;
    paddock_error error = {0};
    fault_arm();
    if (worked(paddock_pool_new(&pool, &options, &error), &error)) {
        ledger_submit(paddock_pool_group(pool, NULL));
        expect(paddock_pool_join_for(pool, 0) == -ETIMEDOUT);
        expect(paddock_pool_close(pool) == 0 && paddock_pool_join(pool) == 0);
        expect(paddock_pool_cancel(pool) == 0);
        expect(paddock_pool_state(pool) == PADDOCK_STATE_CANCELLED);
        expect(paddock_pool_free(pool) == 0);
    }
    fault_disarm();
    assert_all_given_back(&owner);
    ledger_settle();
}

TEST(every_worker_that_starts_stops_and_the_provider_is_released_once)
{
    fault_sweep(make_and_end_pool, NULL);
}

/* With no path, it applies typed settings. The one worker is held, so jobs are queued meanwhile. */
static void reload(void *path)
{
    paddock_pool *pool = pool_from(BEFORE);
    paddock_settings *settings = settings_from(AFTER);
    paddock_group *a = group_named(pool, "a");
    struct hold hold = {0};
    hold_workers(&hold, a, 1);
    ledger_submit(a);

    paddock_error error = {0};
    fault_arm();
    bool changed = worked(path ? paddock_pool_reload(pool, path, &error)
                               : paddock_pool_apply(pool, settings, &error),
                          &error);
    fault_disarm();
    hold_release(&hold);
    paddock_summary summary = summary_of(pool);
    assert_int_equal(summary.workers, changed ? 3 : 1);
    assert_int_equal(summary.dedicated, changed ? 2 : 0);
    assert_int_equal(summary.groups, changed ? 4 : 2);
    assert_int_equal(policy_of(a).weight, changed ? 5 : 2);
    assert_int_equal(paddock_pool_group(pool, "b") != NULL, changed);
    if (!changed)
        assert_ok(paddock_pool_apply(pool, settings, NULL));
    ledger_submit(group_named(pool, "b"));
    ledger_end_pool(pool);
    paddock_settings_free(settings);
}

TEST(a_reload_that_fails_changes_nothing_and_can_be_tried_again)
{
    fault_sweep_file(reload, AFTER);
    fault_sweep(reload, NULL);
}

/* Holding them all at once shows that they are really there. */
static void assert_workers(paddock_pool *pool, unsigned count)
{
    struct hold hold = {0};
    assert_int_equal(summary_of(pool).workers, count);
    hold_workers(&hold, group_named(pool, NULL), count);
    hold_release(&hold);
    assert_ok(paddock_pool_wait(pool));
}

static void resize(void *unused)
{
    (void)unused;
    static const unsigned sizes[] = {4, 1, 3};
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    unsigned workers = 2;
    for (size_t each = 0; each < COUNT_OF(sizes); each++) {
        paddock_error error = {0};
        fault_arm();
        ledger_submit(paddock_pool_group(pool, NULL));
        if (worked(paddock_pool_resize(pool, (int)sizes[each], &error), &error))
            workers = sizes[each];
        fault_disarm();
        assert_workers(pool, workers);
    }
    ledger_end_pool(pool);
}

TEST(a_resize_that_fails_keeps_the_workers_that_there_were)
{
    fault_sweep(resize, NULL);
}

static void follow(void *root)
{
    root_set_container(root, NULL, "100000 100000");
    paddock_pool *pool =
        pool_with((paddock_pool_options){.sysroot = root}, "[pool]\nworkers = cpus\npacing = on\n");
    root_set_container(root, NULL, "300000 100000");
    paddock_error error = {0};
    fault_arm();
    bool followed = worked(paddock_pool_refresh(pool, &error), &error);
    ledger_submit(paddock_pool_group(pool, NULL));
    fault_disarm();
    assert_in_range(summary_of(pool).workers, followed ? 3 : 1, 3);
    assert_true(summary_of(pool).quota > 0);
    if (!followed)
        assert_ok(paddock_pool_refresh(pool, NULL));
    assert_int_equal(summary_of(pool).changes, 1);
    assert_workers(pool, 3);
    ledger_end_pool(pool);
}

TEST(a_change_of_quota_that_a_fault_hides_is_followed_at_the_next_look)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){.cores = 4});
    root_set_container(root, "0-3", NULL);
    fault_sweep(follow, root);
    root_free(root);
}

static const paddock_group_settings own_threads = {.name = "own", .dedicated = 2};

static void use_and_free_group(paddock_group *group)
{
    paddock_group *saved = paddock_group_ref(group);
    ledger_submit(group);
    expect(paddock_group_close(group) == 0 && paddock_group_wait(group) == 0);
    expect(paddock_group_cancel(group) == 0 && paddock_group_wait_for(group, 0) == 0);
    expect(paddock_group_state(group) == PADDOCK_STATE_CANCELLED);
    expect(paddock_group_free(group) == 0);
    expect(paddock_submit(saved, job_nothing, NULL) == -ESHUTDOWN);
    paddock_group_unref(saved);
}

/* The second group takes over the first one's memory and workers. */
static void make_groups(void *unused)
{
    (void)unused;
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    fault_arm();
    for (int round = 0; round < 2; round++) {
        paddock_group *group = NULL;
        paddock_error error = {0};
        if (worked(paddock_group_new(&group, pool, &own_threads, &error), &error))
            use_and_free_group(group);
        expect(!paddock_pool_group(pool, "own"));
    }
    fault_disarm();
    assert_int_equal(summary_of(pool).dedicated, 0);
    ledger_submit(group_made(pool, own_threads));
    ledger_end_pool(pool);
}

TEST(a_group_that_cannot_be_made_leaves_its_name_free)
{
    fault_sweep(make_groups, NULL);
}

static void use_context(paddock_pool *host, const paddock_pool_options *options)
{
    paddock_context *context = NULL;
    paddock_group *group = NULL;
    paddock_error error = {0};
    if (!worked(paddock_context_new(&context, host, options, &error), &error))
        return;
    while (!worked(paddock_context_group_new(&group, context, &own_threads, &error), &error) &&
           error.code != -EEXIST)
        expect(!paddock_context_group(context, "own"));
    expect(paddock_context_pool(context) != NULL);
    ledger_submit(group);
    expect(paddock_context_close(context) == 0 && paddock_context_wait(context) == 0);
    expect(paddock_context_cancel(context) == 0 && paddock_context_wait_for(context, 0) == 0);
    expect(paddock_context_state(context) == PADDOCK_STATE_CANCELLED);
    expect(paddock_context_free(context) == 0);
}

static void own_pool(void *unused)
{
    (void)unused;
    struct owner owner;
    paddock_pool_options options = options_of(&owner);
    options.sysroot = "/";
    fault_arm();
    use_context(NULL, &options);
    fault_disarm();
    assert_all_given_back(&owner);
    ledger_settle();
}

static void borrow_pool(void *unused)
{
    (void)unused;
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    fault_arm();
    use_context(pool, NULL);
    use_context(pool, NULL);
    fault_disarm();
    assert_int_equal(summary_of(pool).groups, 1);
    ledger_end_pool(pool);
}

TEST(a_context_can_try_again_and_gives_back_all_that_it_took)
{
    fault_sweep(own_pool, NULL);
    fault_sweep(borrow_pool, NULL);
}
