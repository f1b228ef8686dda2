/* One life of a pool, lived again and again with each allocation failing in turn. */
#include "support/all.h"

#include <sys/mman.h>

/* While this is positive, it counts down to a call that fails. */
static atomic_int calls_until_failure;

static bool must_fail(void)
{
    int left = calls_until_failure;
    while (left > 0 && !atomic_compare_exchange_weak(&calls_until_failure, &left, left - 1))
        continue;
    if (left == 1)
        errno = ENOMEM;
    return left == 1;
}

/* The linker sends the library's calls to these. */
#define FAILING(name, parameters, arguments, failure)                                              \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return must_fail() ? (failure) : __real_##name arguments;                                  \
    }

FAILING(malloc, (size_t size), (size), NULL)
FAILING(calloc, (size_t count, size_t size), (count, size), NULL)
FAILING(realloc, (void *old, size_t size), (old, size), NULL)
FAILING(reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL)
FAILING(aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL)
FAILING(strndup, (const char *text, size_t size), (text, size), NULL)
FAILING(mmap, (void *at, size_t size, int protection, int flags, int descriptor, long offset),
        (at, size, protection, flags, descriptor, offset), MAP_FAILED)
FAILING(mmap64, (void *at, size_t size, int protection, int flags, int descriptor, off64_t offset),
        (at, size, protection, flags, descriptor, offset), MAP_FAILED)

/* Only one allocation fails, so a call that reports it must work the second time. */
#define PERSIST(call)                                                                              \
    do {                                                                                           \
        int first_try = (call);                                                                    \
        assert_ok(first_try == -ENOMEM ? (call) : first_try);                                      \
    } while (0)

/* Lives until the failure has moved past the end of the life. */
static void fail_each_allocation(void (*live)(void *arg), void *arg)
{
    unsigned descriptors = open_descriptors(false);
    int nth = 0;
    do {
        calls_until_failure = ++nth;
        live(arg);
    } while (atomic_exchange(&calls_until_failure, 0) == 0);
    assert_true(nth > 10);
    assert_int_equal(open_descriptors(false), descriptors);
    AWAIT(named_threads() == 0);
}

struct changes {
    char *root;
    paddock_settings *first, *second;
};

static void start_and_change(void *arg)
{
    const struct changes *changes = arg;
    paddock_pool_options options = {.settings = changes->first, .sysroot = changes->root};
    paddock_group_settings own = {.name = "own", .dedicated = 1, .has_node = true};
    paddock_pool *pool;
    paddock_group *group;
    atomic_uint ran = 0;
    PERSIST(paddock_pool_new(&pool, &options, NULL));
    assert_int_equal(summary_of(pool).workers, 1);
    PERSIST(paddock_submit(group_named(pool, "a"), count_job, &ran));
    PERSIST(paddock_group_new(&group, pool, &own, NULL));
    PERSIST(paddock_submit(group, count_job, &ran));
    PERSIST(paddock_pool_resize(pool, 2, NULL));

    int result = paddock_pool_apply(pool, changes->second, NULL);
    assert_true(result == 0 || result == -ENOMEM);
    assert_int_equal(paddock_pool_group(pool, "b") != NULL, result == 0);
    assert_int_equal(policy_of(group_named(pool, "a")).weight, result == 0 ? 2 : 1);
    assert_int_equal(summary_of(pool).workers, result == 0 ? 3 : 2);
    PERSIST(paddock_pool_refresh(pool, NULL));
    assert_int_equal(summary_of(pool).changes, 0);
    assert_ok(paddock_group_free(group));
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(ran, 2);
}

TEST(starting_and_changing_a_pool_survive_the_failure_of_any_allocation)
{
    struct changes changes = {
        root_new(), settings_from("[group a]\ncache = l2:0\n"),
        settings_from("[pool]\nworkers = 3\n[group a]\nweight = 2\n[group b]\ndedicated = 1\n")};
    root_add_machine(changes.root, (struct root_machine){.threads = 2});
    fail_each_allocation(start_and_change, &changes);
    paddock_settings_free(changes.first);
    paddock_settings_free(changes.second);
    root_free(changes.root);
}

static int count_range(void *counter, size_t begin, size_t end)
{
    atomic_fetch_add((atomic_uint *)counter, (unsigned)(end - begin));
    return 0;
}

static int count_item(void *counter, const void *item, void *result)
{
    (void)item;
    (void)result;
    return count_job(counter);
}

static void do_each_kind_of_work(void *settings)
{
    static const char items[10];
    paddock_pool *pool;
    paddock_scope *scope;
    paddock_port *port;
    paddock_task tasks[12];
    atomic_uint ran = 0;
    PERSIST(paddock_pool_new(&pool, &(paddock_pool_options){.settings = settings}, NULL));
    paddock_group *group = group_named(pool, NULL);
    for (int i = 0; i < 300; i++)
        PERSIST(paddock_submit(group, count_job, &ran));
    PERSIST(paddock_scope_new(&scope, pool, NULL));
    PERSIST(paddock_port_new(&port, pool));
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        paddock_task_options options = {
            .after = tasks, .after_count = i, .scope = scope, .urgency = i % 3, .port = port};
        PERSIST(paddock_task_submit(&tasks[i], group, count_job, &ran, &options));
    }
    PERSIST(paddock_for(group, 100, count_range, &ran, NULL));
    PERSIST(paddock_for_each(group, items, sizeof items, 1, count_item, &ran, NULL));
    PERSIST(paddock_task_wait(tasks[COUNT_OF(tasks) - 1], NULL));
    PERSIST(paddock_scope_free(scope));
    assert_ok(paddock_port_dispatch(port, 0));
    assert_ok(paddock_port_free(port));
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(ran, 300 + COUNT_OF(tasks) + 100 + sizeof items);
}

TEST(no_accepted_work_is_lost_to_the_failure_of_any_allocation)
{
    fail_each_allocation(do_each_kind_of_work, &(paddock_settings){.workers = 2});
    fail_each_allocation(do_each_kind_of_work,
                         &(paddock_settings){.workers = PADDOCK_WORKERS_NONE});
}
