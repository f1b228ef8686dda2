/* What scenarios are written with. */
#include "explore/scenario.h"

#include "base/clock.h"
#include "base/futex.h"

#include <stdarg.h>
#include <string.h>

/* By kernel thread id; the first is the machine's. */
static paddock_cpuset masks[WORLD_THREADS + 1];
static const char *spin;
static double quota;

static int discover(void *data, unsigned needs, paddock_topology *topology, paddock_error *error)
{
    (void)data, (void)needs, (void)error;
    topology->cpus = masks[0];
    topology->quota = quota;
    topology->period = quota > 0 ? 200 * MICROSECOND : 0;
    return 0;
}

static paddock_cpuset *mask_of(int thread)
{
    return &masks[thread ? (unsigned)thread : world_self + 1];
}

static int get_mask(void *data, int thread, paddock_cpuset *mask)
{
    (void)data;
    *mask = *mask_of(thread);
    return 0;
}

static int set_mask(void *data, int thread, const paddock_cpuset *mask)
{
    (void)data;
    *mask_of(thread) = *mask;
    return 0;
}

__attribute__((format(printf, 1, 0))) static paddock_settings *parse(const char *format,
                                                                     va_list arguments)
{
    char text[512];
    size_t length = (size_t)snprintf(text, sizeof text, "[pool]\nspin = %s\n", spin);
    (void)vsnprintf(text + length, sizeof text - length, format, arguments);
    paddock_settings *settings = NULL;
    paddock_error error;
    if (paddock_settings_parse(&settings, text, strlen(text), "scenario", &error))
        world_fail("check: %s", error.message);
    return settings;
}

paddock_pool *scenario_pool(const char *format, ...)
{
    static const paddock_provider provider = {
        .discover = discover, .get_mask = get_mask, .set_mask = set_mask};
    for (unsigned thread = 0; thread <= WORLD_THREADS; thread++)
        masks[thread] = (paddock_cpuset){{0xf}};
    spin = world_random(2) ? "0" : "1us";
    va_list arguments;
    va_start(arguments, format);
    paddock_settings *settings = parse(format, arguments);
    va_end(arguments);
    quota = settings->pacing == PADDOCK_PACING_ON ? 0.1 : 0;
    paddock_pool *pool = NULL;
    CHECK(!paddock_pool_new(
        &pool, &(paddock_pool_options){.settings = settings, .provider = &provider}, NULL));
    paddock_settings_free(settings);
    return pool;
}

void scenario_reload(paddock_pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    paddock_settings *settings = parse(format, arguments);
    va_end(arguments);
    CHECK(!paddock_pool_apply(pool, settings, NULL));
    paddock_settings_free(settings);
}

void scenario_warm_up(paddock_group *group)
{
    struct counter ran = {0};
    paddock_job job = {job_count, &ran};
    CHECK(!paddock_submit_batch(group, (paddock_job[]){job, job, job}, world_random(4)));
    CHECK(!paddock_group_wait(group));
}

void scenario_dawdle(void)
{
    if (!world_random(4))
        world_yield();
    else if (!world_random(8))
        futex_nap(50 * MICROSECOND);
}

int counter_add(struct counter *counter, int amount)
{
    world_step(CALLER);
    world_wake(counter);
    return counter->value += amount;
}

void counter_await(struct counter *counter, int least)
{
    while (counter->value < least)
        world_sleep(counter, NEVER, CALLER);
}

int job_count(void *counter)
{
    (void)counter_add(counter, 1);
    return 0;
}

int job_await(void *counter)
{
    counter_await(counter, 1);
    return 0;
}

int job_meet(void *counter)
{
    (void)counter_add(counter, 1);
    counter_await(counter, 2);
    return 0;
}

paddock_pool *scenario_any_pool(void)
{
    static const char *const sizes[] = {"none", "1", "2", "2"};
    return scenario_pool("workers = %s\n[group a]\nconcurrency = 1\n", sizes[world_random(4)]);
}

paddock_group *scenario_any_group(paddock_pool *pool)
{
    return paddock_pool_group(pool, world_random(2) ? "a" : NULL);
}

int job_nothing(void *unused)
{
    (void)unused;
    return 0;
}
