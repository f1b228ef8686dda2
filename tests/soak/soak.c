/* The soak's rounds, the disturbances within them, and the check that nothing piles up.
 *
 * PADDOCK_SOAK_SECONDS is how long it all takes, and PADDOCK_TEST_SEED the first round's seed. A
 * seed fixes each thread's choices, but not how the threads interleave. */
#include "soak/soak.h"

#include "support/pools.h"
#include "support/process.h"
#include "support/test.h"
#include "task/expect.h"
#include "task/measure.h"

#include <malloc.h>

/* The first groups are the settings' own; the others are made and freed during a round. */
enum { LASTING_GROUPS = 4, ALL_STEPS = SOAK_PRODUCERS * SOAK_STEPS, WARM_UP_ROUNDS = 10 };
static const char *const names[SOAK_GROUPS] = {"default", "serial", "bounded", "io", "one", "two"};

static struct round current = {.alive = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                               .lock = PTHREAD_MUTEX_INITIALIZER};
static struct producer producers[SOAK_PRODUCERS];
static paddock_context *contexts[SOAK_GROUPS]; /* for a group that is in one */
static bool has_workers;

paddock_group *round_pick_group(struct round *round, struct random *random)
{
    pthread_mutex_lock(&round->lock);
    paddock_group *group = paddock_group_ref(round->groups[random_below(random, SOAK_GROUPS)]);
    pthread_mutex_unlock(&round->lock);
    return group;
}

static void publish(size_t index, paddock_group *group)
{
    EXPECT_OK(paddock_group_on_failure(group, ticket_failed, NULL));
    pthread_mutex_lock(&current.lock);
    paddock_group *old = current.groups[index];
    current.groups[index] = paddock_group_ref(group);
    pthread_mutex_unlock(&current.lock);
    if (old)
        paddock_group_unref(old);
}

static int random_workers(struct random *random)
{
    return has_workers ? 1 + (int)random_below(random, 8) : PADDOCK_WORKERS_NONE;
}

static paddock_settings random_settings(struct random *random, paddock_group_settings *groups)
{
    groups[0] = (paddock_group_settings){"serial", .concurrency = 1};
    groups[1] = (paddock_group_settings){"bounded", .limit = 2 + random_below(random, 30)};
    groups[1].concurrency = 2 + random_below(random, 3);
    groups[2] = (paddock_group_settings){"io", .dedicated = 1, .shared = PADDOCK_NO};
    for (size_t i = 0; i < LASTING_GROUPS - 1; i++) {
        groups[i].weight = 1 + random_below(random, 8);
        if (random_below(random, 6) == 0)
            groups[i].locality = random_below(random, PADDOCK_LOCALITY_SPREAD + 1);
    }
    paddock_settings settings = {.groups = groups, .group_count = LASTING_GROUPS - 1};
    settings.workers = random_workers(random);
    settings.limit = random_below(random, 4) == 0 ? 50 : 0;
    settings.share = random_below(random, 2);
    return settings;
}

static void free_group(size_t index)
{
    int result = contexts[index] ? paddock_context_free(contexts[index])
                                 : paddock_group_free(current.groups[index]);
    EXPECT(result >= 0 || result == -ESHUTDOWN);
    contexts[index] = NULL;
}

static void make_group(size_t index, struct random *random)
{
    paddock_group_settings settings = {.concurrency = random_below(random, 3)};
    settings.dedicated = random_below(random, 4) == 0;
    snprintf(settings.name, sizeof settings.name, "%s", names[index]);
    paddock_group *group;
    int result;
    if (random_below(random, 2))
        result = paddock_group_new(&group, current.pool, &settings, NULL);
    else if ((result = paddock_context_new(&contexts[index], current.pool, NULL, NULL)) == 0)
        result = paddock_context_group_new(&group, contexts[index], &settings, NULL);
    if (result == 0)
        publish(index, group);
    else
        EXPECT(result == -ESHUTDOWN && paddock_pool_state(current.pool) != PADDOCK_STATE_OPEN);
}

static void make_pool(struct random *random, bool with_workers)
{
    has_workers = with_workers;
    paddock_group_settings groups[LASTING_GROUPS];
    paddock_settings settings = random_settings(random, groups);
    assert_ok(
        paddock_pool_new(&current.pool, &(paddock_pool_options){.settings = &settings}, NULL));
    for (size_t i = 0; i < LASTING_GROUPS; i++)
        publish(i, group_named(current.pool, names[i]));
    for (size_t i = LASTING_GROUPS; i < SOAK_GROUPS; i++)
        make_group(i, random);
}

static void free_pool(void)
{
    pthread_rwlock_wrlock(&current.alive);
    paddock_pool *pool = current.pool;
    current.pool = NULL;
    pthread_rwlock_unlock(&current.alive);
    EXPECT(paddock_pool_free(pool) >= 0);
}

static void drop_groups(void)
{
    for (size_t i = 0; i < SOAK_GROUPS; i++) {
        if (contexts[i])
            free_group(i);
        EXPECT_EQUAL(paddock_submit(current.groups[i], job_nothing, NULL), -ESHUTDOWN);
        paddock_group_unref(current.groups[i]);
        current.groups[i] = NULL;
    }
}

/* A thread that reloads and resizes, so that those race with the other disturbances too. */
static void *reconfigure(void *random)
{
    for (int i = 0; i < 4; i++) {
        nap();
        paddock_group_settings groups[LASTING_GROUPS];
        paddock_settings settings = random_settings(random, groups);
        pthread_rwlock_rdlock(&current.alive);
        int result = -ESHUTDOWN;
        if (current.pool && i == 3)
            result = paddock_pool_refresh(current.pool, NULL);
        else if (current.pool && random_below(random, 2))
            result = paddock_pool_apply(current.pool, &settings, NULL);
        else if (current.pool)
            result = paddock_pool_resize(current.pool, settings.workers, NULL);
        pthread_rwlock_unlock(&current.alive);
        if (result != -ESHUTDOWN)
            EXPECT_OK(result);
    }
    return NULL;
}

static void replace_a_group(struct random *random)
{
    size_t index = LASTING_GROUPS + random_below(random, SOAK_GROUPS - LASTING_GROUPS);
    if (random_below(random, 2))
        paddock_group_cancel(current.groups[index]);
    free_group(index);
    make_group(index, random);
}

static void do_lasting_harm(struct random *random)
{
    unsigned choice = random_below(random, 8);
    paddock_group *group = current.groups[random_below(random, LASTING_GROUPS)];
    if (choice < 6)
        EXPECT_OK((choice % 2 ? paddock_group_close : paddock_group_cancel)(group));
    else
        EXPECT_OK((choice % 2 ? paddock_pool_close : paddock_pool_cancel)(current.pool));
}

static void disturb(struct random *random, bool ends_the_pool)
{
    unsigned last = ends_the_pool ? random_below(random, ALL_STEPS) : ALL_STEPS;
    for (unsigned step = 0; step < last; step += 1 + random_below(random, ALL_STEPS / 3)) {
        AWAIT(current.steps >= step);
        if (ends_the_pool && step > last / 2 && random_below(random, 2))
            do_lasting_harm(random);
        else
            replace_a_group(random);
    }
    AWAIT(current.steps >= last);
    if (ends_the_pool)
        free_pool();
}

static void expect_the_counters_add_up(void)
{
    for (size_t i = 0; i < SOAK_GROUPS; i++) {
        paddock_status status = status_of(current.groups[i]);
        EXPECT_EQUAL(status.submitted, status.succeeded + status.failed + status.cancelled);
        EXPECT_EQUAL(status.queued + status.running, 0);
    }
}

/* Returns how many tickets were accepted. */
static unsigned run_round(unsigned seed, bool with_its_own_pool)
{
    struct random random = random_seeded(seed);
    if (with_its_own_pool)
        make_pool(&random, random_below(&random, 6) > 0);
    current.steps = 0;
    for (struct producer *producer = producers; producer < producers + SOAK_PRODUCERS; producer++) {
        producer->round = &current;
        producer->random = random_seeded(random_below(&random, UINT32_MAX));
        assert_ok(pthread_create(&producer->thread, NULL, producer_run, producer));
    }
    struct random changes = random_seeded(random_below(&random, UINT32_MAX));
    pthread_t changer;
    assert_ok(pthread_create(&changer, NULL, reconfigure, &changes));
    disturb(&random, with_its_own_pool);
    pthread_join(changer, NULL);
    for (size_t i = 0; i < SOAK_PRODUCERS; i++)
        pthread_join(producers[i].thread, NULL);

    if (with_its_own_pool) {
        drop_groups();
    } else {
        EXPECT(paddock_pool_wait(current.pool) >= 0);
        expect_the_counters_add_up();
    }
    unsigned accepted = 0;
    for (size_t i = 0; i < SOAK_PRODUCERS; i++)
        accepted += producer_audit(&producers[i]);
    return accepted;
}

struct footprint {
    size_t heap, resident;
    unsigned threads, descriptors;
};

/* A pool that lasts is first brought to a known size. */
static struct footprint footprint(void)
{
    unsigned threads = 0;
    if (current.pool) {
        EXPECT_OK(paddock_pool_resize(current.pool, 8, NULL));
        threads = summary_of(current.pool).dedicated;
    }
    struct mallinfo2 heap = mallinfo2();
    return (struct footprint){heap.uordblks + heap.hblkhd, measure_resident_bytes(),
                              named_threads() - threads, open_descriptors(false)};
}

static void expect_no_growth_since(struct footprint before)
{
    /* A thread is listed for a moment after it was joined, and a pool may be reading sysfs. */
    struct footprint now;
    AWAIT((now = footprint()).threads <= before.threads && now.descriptors <= before.descriptors);
    print_message("heap %zu to %zu KiB, resident %zu to %zu KiB, %u threads, %u descriptors\n",
                  before.heap >> 10, now.heap >> 10, before.resident >> 10, now.resident >> 10,
                  now.threads, now.descriptors);
    if (!measure_instrumented()) {
        EXPECT(now.heap < before.heap + (1 << 20));
        EXPECT(now.resident < before.resident + (16 << 20));
    }
}

static void soak(bool with_a_pool_each_round)
{
    uint64_t end = paddock_now() + measure_setting("PADDOCK_SOAK_SECONDS", 2) * UINT64_C(500000000);
    unsigned seed = measure_setting("PADDOCK_TEST_SEED", 1), rounds = 0;
    uint64_t accepted = 0;
    struct footprint warm = {0};
    while ((rounds <= WARM_UP_ROUNDS || paddock_now() < end) && !expect_missed()) {
        watchdog_reset(NULL);
        accepted += run_round(seed + rounds, with_a_pool_each_round);
        if (++rounds == WARM_UP_ROUNDS)
            warm = footprint();
    }
    print_message("%ju jobs and tasks in %u rounds; the last had PADDOCK_TEST_SEED=%u\n",
                  (uintmax_t)accepted, rounds, seed + rounds - 1);
    if (!expect_missed() && EXPECT(accepted > rounds))
        expect_no_growth_since(warm);
}

TEST(pools_that_are_closed_cancelled_and_freed_under_load_account_for_every_job_once)
{
    soak(true);
    expect_verdict();
}

TEST(a_pool_that_is_changed_under_load_accounts_for_every_job_once_and_does_not_grow)
{
    struct random random = random_seeded(measure_setting("PADDOCK_TEST_SEED", 1));
    make_pool(&random, true);
    soak(false);
    free_pool();
    drop_groups();
    expect_verdict();
}
