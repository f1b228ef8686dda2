/* Pools made from INI text, and short forms of the calls that nearly every test makes. */
#include "support/pools.h"

#include "support/test.h"

#include <stdlib.h>

__attribute__((format(printf, 1, 0))) static paddock_settings *parse(const char *format,
                                                                     va_list arguments)
{
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    assert_true(length >= 0);
    paddock_settings *settings = NULL;
    paddock_error error;
    if (paddock_settings_parse(&settings, text, (size_t)length, "test.ini", &error) != 0)
        fail_msg("%s", error.message);
    free(text);
    return settings;
}

#define PARSE_ARGUMENTS(settings, format)                                                          \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        (settings) = parse(format, arguments);                                                     \
        va_end(arguments);                                                                         \
    } while (0)

paddock_settings *settings_from(const char *format, ...)
{
    paddock_settings *settings;
    PARSE_ARGUMENTS(settings, format);
    return settings;
}

/* Frees the settings at once, which shows that the pool has copied them. */
static paddock_error try_pool(paddock_pool **pool, paddock_pool_options options,
                              paddock_settings *settings)
{
    paddock_error error = {0};
    options.settings = settings;
    int result = paddock_pool_new(pool, &options, &error);
    paddock_settings_free(settings);
    assert_int_equal(error.code, result);
    return error;
}

static paddock_pool *make_pool(paddock_pool_options options, paddock_settings *settings)
{
    paddock_pool *pool = NULL;
    paddock_error error = try_pool(&pool, options, settings);
    if (error.code != 0)
        fail_msg("%s", error.message);
    return pool;
}

paddock_pool *pool_from(const char *format, ...)
{
    paddock_settings *settings;
    PARSE_ARGUMENTS(settings, format);
    return make_pool((paddock_pool_options){0}, settings);
}

paddock_pool *pool_with(paddock_pool_options options, const char *format, ...)
{
    paddock_settings *settings;
    PARSE_ARGUMENTS(settings, format);
    return make_pool(options, settings);
}

paddock_error pool_refusal(paddock_pool_options options, const char *format, ...)
{
    paddock_settings *settings;
    PARSE_ARGUMENTS(settings, format);
    paddock_pool *pool = NULL;
    paddock_error error = try_pool(&pool, options, settings);
    assert_true(error.code < 0);
    assert_null(pool);
    return error;
}

paddock_error pool_reconfigure(paddock_pool *pool, const char *format, ...)
{
    paddock_settings *settings;
    PARSE_ARGUMENTS(settings, format);
    paddock_error error = {0};
    int result = paddock_pool_apply(pool, settings, &error);
    paddock_settings_free(settings);
    assert_int_equal(error.code, result);
    return error;
}

paddock_group *group_named(paddock_pool *pool, const char *name)
{
    paddock_group *group = paddock_pool_group(pool, name);
    assert_non_null(group);
    return group;
}

paddock_group *group_made(paddock_pool *pool, paddock_group_settings settings)
{
    paddock_group *group = NULL;
    paddock_error error;
    if (paddock_group_new(&group, pool, &settings, &error) != 0)
        fail_msg("%s", error.message);
    return group;
}

paddock_status status_of(paddock_group *group)
{
    paddock_status status;
    assert_ok(paddock_group_status(group, &status));
    return status;
}

paddock_policy policy_of(paddock_group *group)
{
    paddock_policy policy;
    assert_ok(paddock_group_policy(group, &policy));
    return policy;
}

paddock_summary summary_of(paddock_pool *pool)
{
    paddock_summary summary;
    assert_ok(paddock_pool_summary(pool, &summary));
    return summary;
}

int job_nothing(void *arg)
{
    (void)arg;
    return 0;
}

int job_return(void *code)
{
    return (int)(intptr_t)code;
}

void submit_many(paddock_group *group, paddock_fn *fn, void *arg, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_ok(paddock_submit(group, fn, arg));
}

void run_job(paddock_group *group, paddock_fn *fn, void *arg)
{
    assert_ok(paddock_submit(group, fn, arg));
    assert_ok(paddock_group_wait(group));
}
