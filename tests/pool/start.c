/* How many workers a pool has, and how they start. */
#include "support/all.h"

#include <signal.h>
#include <sys/prctl.h>

/* The linker sends the library's calls here. While this is positive, it counts down to one that
 * fails. */
static atomic_int starts_until_failure;

int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*fn)(void *),
                          void *arg);
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*fn)(void *),
                          void *arg);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*fn)(void *),
                          void *arg)
{
    if (starts_until_failure > 0 && --starts_until_failure == 0)
        return EAGAIN;
    return __real_pthread_create(thread, attributes, fn, arg);
}

enum { MOST_WORKERS = 64 };

struct hooks {
    struct latch started, stopped;
    int threads[MOST_WORKERS]; /* by index, while it is between its hooks */
    atomic_uint mistakes;
};

static void on_start(void *data, unsigned worker)
{
    struct hooks *hooks = data;
    if (worker < MOST_WORKERS && !hooks->threads[worker] && paddock_worker_index() == (int)worker)
        hooks->threads[worker] = gettid();
    else
        hooks->mistakes++;
    latch_raise(&hooks->started);
}

static int check_between_hooks(void *data)
{
    struct hooks *hooks = data;
    int worker = paddock_worker_index();
    return worker < 0 || worker >= MOST_WORKERS || hooks->threads[worker] != gettid();
}

static void on_stop(void *data, unsigned worker)
{
    struct hooks *hooks = data;
    if (check_between_hooks(hooks) == 0 && paddock_worker_index() == (int)worker)
        hooks->threads[worker] = 0;
    else
        hooks->mistakes++;
    latch_raise(&hooks->stopped);
}

static paddock_pool_options hooked(struct hooks *hooks)
{
    return (paddock_pool_options){.worker_start = on_start, .worker_stop = on_stop, .data = hooks};
}

static void assert_all_stopped(const struct hooks *hooks)
{
    assert_int_equal(latch_count(&hooks->stopped), latch_count(&hooks->started));
    assert_int_equal(hooks->mistakes, 0);
    AWAIT(named_threads() == 0);
}

TEST(the_size_follows_the_cores_the_quota_and_spare)
{
    static const struct {
        const char *settings, *eligible;
        double quota;
        bool cores_unknown;
        unsigned workers;
    } cases[] = {
        {"workers = auto", "0-7", 0, false, 4},   {"workers = auto", "0,1,4", 0, false, 2},
        {"workers = auto", "0-7", 0, true, 8},    {"workers = cpus", "0-7", 0, false, 8},
        {"workers = auto", "0-7", 2.1, false, 3}, {"workers = cpus", "0-7", 5, false, 5},
        {"workers = auto", "0-7", 0.1, false, 1}, {"spare = 1", "0-7", 2.5, false, 2},
        {"spare = 9", "0-7", 0, false, 1},        {"workers = 11\nspare = 2", "0", 1, false, 11},
        {"workers = none", "0-7", 0, false, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fake_machine machine = FAKE_SMT;
        machine.cores_unknown = cases[i].cores_unknown;
        struct fake *fake = fake_new(machine);
        fake_set_cpus(fake, cases[i].eligible);
        fake_set_quota(fake, cases[i].quota);
        struct hooks hooks = {0};
        paddock_pool_options options = hooked(&hooks);
        options.provider = fake_options(fake).provider;
        paddock_pool *pool = pool_with(options, "[pool]\n%s\n", cases[i].settings);
        assert_int_equal(summary_of(pool).workers, cases[i].workers);
        rig_free((struct rig){fake, pool});
        assert_int_equal(latch_count(&hooks.started), cases[i].workers);
    }
}

TEST(where_nothing_is_known_there_is_one_worker)
{
    char *root = root_new();
    paddock_pool *pool = pool_with((paddock_pool_options){.sysroot = root}, "[pool]\n");
    assert_int_equal(summary_of(pool).workers, 1);
    assert_true(sight(group_named(pool, NULL), NULL).worker >= 0);
    assert_ok(paddock_pool_free(pool));
    root_free(root);
}

TEST(no_options_and_zeroed_options_mean_the_defaults)
{
    const paddock_pool_options *forms[] = {
        NULL, &(paddock_pool_options){0},
        &(paddock_pool_options){.settings = &(paddock_settings){0}}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        paddock_pool *pool;
        assert_ok(paddock_pool_new(&pool, forms[i], NULL));
        assert_cpus(summary_of(pool).cpus, cpus_text(real_mask()).text);
        assert_int_equal(summary_of(pool).groups, 1);
        assert_true(sight(group_named(pool, NULL), NULL).worker >= 0);
        assert_ok(paddock_pool_free(pool));
    }
}

TEST(settings_made_in_code_are_validated_as_a_file_is)
{
    paddock_group_settings group = {.name = "a", .weight = 1025};
    paddock_settings settings = {.groups = &group, .group_count = 1};
    paddock_pool *pool;
    paddock_error error;
    assert_int_equal(
        paddock_pool_new(&pool, &(paddock_pool_options){.settings = &settings}, &error), -EINVAL);
    assert_contains(error.message, "[group a] weight");
}

TEST(threads_start_with_the_pool_and_run_jobs_between_their_hooks)
{
    struct hooks hooks = {0};
    paddock_pool *pool =
        pool_with(hooked(&hooks), "[pool]\nworkers = 3\n[group a]\ndedicated = 2\n");
    latch_await(&hooks.started, 5);
    submit_many(group_named(pool, "a"), check_between_hooks, &hooks, 1000);
    assert_ok(paddock_pool_wait(pool));
    assert_int_equal(latch_count(&hooks.stopped), 0);
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(latch_count(&hooks.started), 5);
    assert_all_stopped(&hooks);
}

struct meddler {
    paddock_pool *pool; /* NULL until it has been made */
    int refresh, capabilities, context, submit;
};

static void meddle(void *data, unsigned worker)
{
    (void)worker;
    struct meddler *meddler = data;
    paddock_pool *pool = meddler->pool;
    paddock_context *context;
    if (!pool)
        return;
    meddler->refresh = paddock_pool_refresh(pool, NULL);
    meddler->capabilities = paddock_pool_capabilities(pool, &(paddock_capabilities){0});
    meddler->context = paddock_context_new(&context, pool, NULL, NULL);
    meddler->submit = paddock_task_submit(NULL, paddock_pool_group(pool, NULL), job_nothing, NULL,
                                          &(paddock_task_options){.cost = PADDOCK_COST_HEAVY});
}

TEST(a_hook_can_submit_but_is_refused_what_would_wait_for_its_own_start)
{
    struct meddler meddler = {0};
    meddler.pool = pool_with((paddock_pool_options){.worker_start = meddle, .data = &meddler},
                             "[pool]\nworkers = 1\n");
    assert_ok(paddock_pool_resize(meddler.pool, 2, NULL));
    assert_int_equal(meddler.refresh, -EDEADLK);
    assert_int_equal(meddler.capabilities, -EDEADLK);
    assert_int_equal(meddler.context, -EDEADLK);
    assert_ok(meddler.submit);
    assert_ok(paddock_pool_free(meddler.pool));
}

TEST(an_index_is_small_and_belongs_to_one_live_worker_at_a_time)
{
    struct hooks hooks = {0};
    struct random random = random_seeded(4);
    paddock_pool *pool = pool_with(hooked(&hooks), "[pool]\nworkers = 3\n");
    assert_int_equal(paddock_worker_index(), -ESRCH);
    for (int round = 0; round < 40; round++) {
        paddock_group *own =
            group_made(pool, (paddock_group_settings){.name = "a", .dedicated = 2});
        assert_ok(paddock_pool_resize(pool, 1 + (int)random_below(&random, 4), NULL));
        submit_many(own, check_between_hooks, &hooks, 20);
        assert_ok(paddock_group_free(own));
    }
    assert_ok(paddock_pool_free(pool));
    assert_all_stopped(&hooks);
}

TEST(if_a_thread_cannot_start_the_others_are_joined_and_the_error_says_why)
{
    paddock_settings *settings = settings_from("[pool]\nworkers = 3\n[group a]\ndedicated = 2\n");
    unsigned descriptors = open_descriptors(false);
    int failures = 0;
    for (int result = -1; result != 0; failures += result != 0) {
        struct hooks hooks = {0};
        paddock_pool_options options = hooked(&hooks);
        paddock_pool *pool = NULL;
        paddock_error error;
        options.settings = settings;
        starts_until_failure = failures + 1;
        result = paddock_pool_new(&pool, &options, &error);
        assert_int_equal(result, atomic_exchange(&starts_until_failure, 0) == 0 ? -EAGAIN : 0);
        if (result == 0)
            assert_ok(paddock_pool_free(pool));
        else
            assert_contains(error.message, strerror(EAGAIN));
        assert_all_stopped(&hooks);
    }
    assert_true(failures >= 5);
    assert_int_equal(open_descriptors(false), descriptors);
    paddock_settings_free(settings);
}

TEST(a_change_whose_threads_cannot_start_leaves_the_pool_as_it_was)
{
    struct hooks hooks = {0};
    paddock_pool *pool = pool_with(hooked(&hooks), "[pool]\nworkers = 1\n[group a]\nweight = 2\n");
    paddock_group_settings own = {.name = "own", .dedicated = 3};
    for (int nth = 1; nth <= 3; nth++) {
        paddock_group *group;
        starts_until_failure = nth;
        assert_int_equal(paddock_pool_resize(pool, 9, NULL), -EAGAIN);
        starts_until_failure = nth;
        assert_int_equal(paddock_group_new(&group, pool, &own, NULL), -EAGAIN);
        starts_until_failure = nth;
        assert_int_equal(pool_reconfigure(pool, "[pool]\nworkers = 9\n[group a]\n[group b]\n").code,
                         -EAGAIN);
        assert_null(paddock_pool_group(pool, "own"));
        assert_null(paddock_pool_group(pool, "b"));
        assert_int_equal(policy_of(group_named(pool, "a")).weight, 2);
        assert_int_equal(summary_of(pool).workers, 1);
        assert_int_equal(summary_of(pool).dedicated, 0);
        AWAIT(latch_count(&hooks.started) == latch_count(&hooks.stopped) + 1);
        run_job(group_named(pool, "a"), check_between_hooks, &hooks);
    }
    run_job(group_made(pool, own), check_between_hooks, &hooks);
    assert_ok(paddock_pool_free(pool));
    assert_all_stopped(&hooks);
}

struct traits {
    char name[16];
    sigset_t blocked;
    size_t stack;
};

static int read_traits(void *arg)
{
    struct traits *traits = arg;
    pthread_attr_t attributes;
    return prctl(PR_GET_NAME, traits->name) || pthread_sigmask(SIG_BLOCK, NULL, &traits->blocked) ||
           pthread_getattr_np(pthread_self(), &attributes) ||
           pthread_attr_getstacksize(&attributes, &traits->stack) ||
           pthread_attr_destroy(&attributes);
}

static struct traits traits_of_worker(const char *settings)
{
    struct traits traits;
    paddock_pool *pool = pool_from("%s", settings);
    run_job(group_named(pool, NULL), read_traits, &traits);
    assert_ok(paddock_pool_free(pool));
    return traits;
}

#define DEDICATED "[group default]\ndedicated = 1\nshared = no\n"

TEST(workers_are_named)
{
    struct traits own;
    assert_ok(read_traits(&own));
    struct traits shared = traits_of_worker("");
    struct traits dedicated = traits_of_worker(DEDICATED);
    assert_string_not_equal(shared.name, own.name);
    assert_string_not_equal(dedicated.name, own.name);
    assert_string_not_equal(dedicated.name, shared.name);
}

TEST(workers_block_asynchronous_signals_but_not_faults_and_the_creator_keeps_its_mask)
{
    const int asynchronous[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGALRM, SIGUSR1, SIGRTMIN + 1};
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    struct traits workers[] = {traits_of_worker(""), traits_of_worker(DEDICATED)};
    struct traits own;
    assert_ok(read_traits(&own));
    for (size_t worker = 0; worker < COUNT_OF(workers); worker++) {
        for (size_t i = 0; i < COUNT_OF(asynchronous); i++) {
            assert_true(sigismember(&workers[worker].blocked, asynchronous[i]));
            assert_false(sigismember(&own.blocked, asynchronous[i]));
        }
        for (size_t i = 0; i < COUNT_OF(faults); i++)
            assert_false(sigismember(&workers[worker].blocked, faults[i]));
    }
}

TEST(workers_take_a_stack_size_and_by_default_get_two_mebibytes_on_any_libc)
{
    assert_true(traits_of_worker("[pool]\nstack = 24M\n").stack >= 24 << 20);
    assert_true(traits_of_worker("[pool]\nstack = 24M\n" DEDICATED).stack >= 24 << 20);

    /* As small a default as musl's. */
    pthread_attr_t usual;
    pthread_attr_t small;
    assert_ok(pthread_getattr_default_np(&usual));
    assert_ok(pthread_attr_init(&small));
    assert_ok(pthread_attr_setstacksize(&small, 128 << 10));
    assert_ok(pthread_setattr_default_np(&small));
    size_t stack = traits_of_worker("").stack;
    assert_ok(pthread_setattr_default_np(&usual));
    pthread_attr_destroy(&small);
    pthread_attr_destroy(&usual);
    assert_true(stack >= 2 << 20);
}

TEST(idle_workers_sleep)
{
    struct hooks hooks = {0};
    paddock_pool *pool = pool_with(hooked(&hooks), "[pool]\nworkers = 3\nspin = 2ms\n");
    latch_await(&hooks.started, 3);
    submit_many(group_named(pool, NULL), job_nothing, NULL, 1000);
    assert_ok(paddock_pool_wait(pool));
    for (size_t i = 0; i < MOST_WORKERS; i++)
        AWAIT(!hooks.threads[i] || thread_sleeps(hooks.threads[i]));
    assert_ok(paddock_pool_free(pool));
}
