/* Where a pool learns about its machine, and what it reports of it. */
#include "support/all.h"

static void count_releases_at_stop(void *fake, unsigned worker)
{
    (void)worker;
    /* A provider that was released too early is then released twice. */
    if (fake_calls(fake).release > 0)
        fake_options(fake).provider->release(fake);
}

TEST(the_provider_is_copied_kept_until_the_threads_end_and_released_once)
{
    struct fake *fake = fake_new(FAKE_SMT);
    paddock_provider table = *fake_options(fake).provider;
    paddock_pool_options options = {
        .provider = &table, .worker_stop = count_releases_at_stop, .data = fake};
    paddock_pool *pool = pool_with(options, "[group a]\ncpus = 3\n");
    memset(&table, 0, sizeof table);
    paddock_group *saved = paddock_group_ref(group_named(pool, "a"));
    assert_cpus(sight(saved, fake).mask, "3");
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(fake_calls(fake).release, 1);
    paddock_group_unref(saved);
    assert_int_equal(fake_calls(fake).release, 1);
    fake_free(fake);
}

TEST(the_provider_is_released_once_when_the_pool_cannot_be_made)
{
    struct fake *fake = fake_new(FAKE_SMT);
    paddock_pool_options options = fake_options(fake);
    pool_refusal(options, "[group a]\ncpus = 9\nstrength = required\n");
    assert_int_equal(fake_calls(fake).release, 1);

    fake_set_fault(fake, FAKE_UNDISCOVERABLE);
    paddock_error error = pool_refusal(options, "[pool]\n");
    assert_int_equal(error.code, -EIO);
    assert_contains(error.message, "made-up machine");
    assert_int_equal(fake_calls(fake).release, 2);

    paddock_pool *pool;
    options.settings = &(paddock_settings){.workers = PADDOCK_MAX_WORKERS + 1};
    assert_int_equal(paddock_pool_new(&pool, &options, NULL), -EINVAL);
    assert_int_equal(fake_calls(fake).release, 3);
    fake_free(fake);
}

static void core_outside(paddock_topology *topology)
{
    paddock_cpuset_add(&topology->cores[0], 99);
}

static void cores_overlap(paddock_topology *topology)
{
    paddock_cpuset_add(&topology->cores[0], 1);
}

static void empty_cache(paddock_topology *topology)
{
    topology->caches[0].cpus = (paddock_cpuset){0};
}

static void negative_quota(paddock_topology *topology)
{
    topology->quota = -1;
}

static void count_start(void *latch, unsigned worker)
{
    (void)worker;
    latch_raise(latch);
}

TEST(an_inconsistent_snapshot_is_refused_before_a_thread_starts)
{
    void (*const edits[])(paddock_topology *) = {core_outside, cores_overlap, empty_cache,
                                                 negative_quota};
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        struct fake *fake =
            fake_new((struct fake_machine){.shape = {.cores = 4}, .edit = edits[i]});
        struct latch started = {0};
        paddock_pool_options options = fake_options(fake);
        options.worker_start = count_start;
        options.data = &started;
        assert_int_equal(pool_refusal(options, "[pool]\n").code, -EINVAL);
        assert_int_equal(latch_count(&started), 0);
        fake_free(fake);
    }
}

TEST(at_start_only_what_the_settings_need_is_asked_for)
{
    const unsigned costly = PADDOCK_NEED_CACHES | PADDOCK_NEED_NODES | PADDOCK_NEED_PACKAGES;
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = 1\n");
    assert_int_equal(fake_calls(rig.fake).needs & costly, 0);
    rig_free(rig);
    rig = rig_new(FAKE_SMT, "[pool]\nworkers = 1\n[group a]\nnode = 0\n");
    assert_int_equal(fake_calls(rig.fake).needs & costly, PADDOCK_NEED_NODES);
    rig_free(rig);
}

TEST(what_a_later_group_or_size_needs_is_read_then)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){.cores = 2, .threads = 2});
    paddock_pool *pool =
        pool_with((paddock_pool_options){.sysroot = root}, "[pool]\nworkers = 1\n");
    assert_ok(paddock_pool_resize(pool, PADDOCK_WORKERS_AUTO, NULL));
    assert_int_equal(summary_of(pool).workers, 2);
    paddock_group *group =
        group_made(pool, (paddock_group_settings){.name = "a", .cache_level = 3});
    assert_null(strstr(policy_of(group).fallback, "there is no"));
    assert_ok(pool_reconfigure(pool, "[group b]\nnode = 0\n").code);
    assert_null(strstr(policy_of(group_named(pool, "b")).fallback, "no eligible"));
    assert_ok(paddock_pool_free(pool));
    root_free(root);
}

TEST(capabilities_say_what_works_and_in_words_what_does_not)
{
    paddock_capabilities capabilities;
    struct rig rig = rig_new(FAKE_SMT, "[pool]\nworkers = 1\n");
    assert_ok(paddock_pool_capabilities(rig.pool, &capabilities));
    assert_true(capabilities.binding && capabilities.cores);
    assert_true(capabilities.caches && capabilities.nodes);
    rig_free(rig);

    rig = rig_new((struct fake_machine){.cores_unknown = true, .without_masks = true}, "[pool]\n");
    assert_ok(paddock_pool_capabilities(rig.pool, &capabilities));
    assert_false(capabilities.binding || capabilities.cores);
    assert_contains(capabilities.notes, "bound");
    assert_contains(capabilities.notes, "core");
    rig_free(rig);
}

TEST(a_group_reports_its_policy_as_plain_values)
{
    struct rig rig =
        rig_new(FAKE_TWO_SOCKETS, "[pool]\nworkers = 3\n[group a]\nweight = 5\npriority = 2\n"
                                  "dedicated = 1\ncpus = 3-5,20\ncache = l3:1\nlocality = auto\n");
    paddock_policy policy = policy_of(group_named(rig.pool, "a"));
    rig_free(rig);
    assert_cpus(policy.requested, "3-5,20");
    assert_cpus(policy.cpus, "4-5");
    assert_int_equal(policy.weight, 5);
    assert_int_equal(policy.priority, 2);
    assert_int_equal(policy.dedicated, 1);
    assert_int_equal(policy.concurrency, 4);
    assert_int_equal(policy.cache_level, 3);
    assert_int_equal(policy.cache_index, 1);
    assert_int_equal(policy.locality, PADDOCK_LOCALITY_SPREAD);
    assert_int_equal(policy.strength, PADDOCK_PREFERRED);
    assert_true(policy.shared && !policy.paced);
    assert_contains(policy.fallback, "20");
}
