/* Makes paddock's pool from the parameters, and defines it as the peer. */
#include "subject.h"

#include <stdlib.h>
#include <string.h>

paddock_pool *pool;
paddock_group **groups;
size_t group_count;
paddock_group *urgent_group;

static char *settings_text;

/* Writes each parameter PREFIX.KEY=VALUE as a line. */
static void write_keys(FILE *out, const char *prefix, const char *const *keys)
{
    for (; *keys; keys++) {
        char name[64];
        snprintf(name, sizeof name, "%s.%s", prefix, *keys);
        const char *value = param_text(name, NULL);
        if (value)
            fprintf(out, "%s = %s\n", *keys, value);
    }
}

/* `apart=1` gives each group an eligible CPU of its own. */
static void write_group(FILE *out, size_t index)
{
    static const char *const keys[] = {"priority", "concurrency", "dedicated", "shared",
                                       "paced",    "limit",       "cpus",      "strength",
                                       "locality", "cost",        NULL};
    if (index == 0)
        fputs("[group default]\n", out);
    else
        fprintf(out, "[group g%zu]\nweight = %zu\n", index, 1 + index % 8);
    if (param_flag("apart"))
        fprintf(out, "cpus = +%zu\n", index);
    write_keys(out, "group", keys);
}

static void write_settings(unsigned threads, bool urgent)
{
    static const char *const keys[] = {"workers", "limit", "share", "locality",
                                       "pacing",  "spin",  NULL};
    size_t length;
    FILE *out = open_memstream(&settings_text, &length);
    require(out, "the settings fit in memory");
    fputs("[pool]\n", out);
    if (!param_text("pool.workers", NULL))
        fprintf(out, "workers = %u\n", threads);
    write_keys(out, "pool", keys);
    for (size_t i = 0; i < group_count; i++)
        write_group(out, i);
    if (urgent)
        fputs("[group urgent]\ndedicated = 1\n", out);
    MUST(fclose(out));
}

const char *subject_settings(void)
{
    return settings_text;
}

/* Settings are loaded once, so that the `startup` workload times only the pool. */
static const paddock_settings *load_settings(unsigned threads, bool urgent)
{
    static paddock_settings *settings;
    if (settings)
        return settings;
    group_count = param_size("groups", 1);
    require(group_count > 0, "groups is at least 1");
    groups = allocate(group_count, sizeof *groups);
    write_settings(threads, urgent);
    paddock_error error;
    if (paddock_settings_parse(&settings, settings_text, strlen(settings_text), "settings", &error))
        fail("%s", error.message);
    return settings;
}

void subject_start(unsigned threads, bool urgent)
{
    paddock_pool_options options = {.settings = load_settings(threads, urgent)};
    paddock_error error;
    if (paddock_pool_new(&pool, &options, &error))
        fail("%s", error.message);

    groups[0] = paddock_pool_group(pool, NULL);
    for (size_t i = 1; i < group_count; i++) {
        char name[PADDOCK_NAME_SIZE];
        snprintf(name, sizeof name, "g%zu", i);
        groups[i] = paddock_pool_group(pool, name);
    }
    urgent_group = paddock_pool_group(pool, "urgent");
    submit_prepare();
}

void subject_stop(void)
{
    submit_finish();
    MUST(paddock_pool_free(pool));
}

void subject_run(paddock_fn *fn, void *arg)
{
    paddock_task task;
    MUST(paddock_task_submit(&task, groups[0], fn, arg, NULL));
    MUST(paddock_task_wait(task, NULL));
    MUST(paddock_task_release(task));
}

static const struct workload workloads[] = {
    {"placed", workload_placed}, {"locality", workload_locality}, {"cliff", workload_cliff},
    {"flat", workload_flat},     {"call", workload_call},         {NULL, NULL},
};

const struct peer peer = {.start = subject_start,
                          .stop = subject_stop,
                          .post = submit_one,
                          .submit = submit_all,
                          .roundtrip = tasks_roundtrip,
                          .port = tasks_port,
                          .fib = tasks_fib,
                          .loops = loops_run,
                          .graph = tasks_graph,
                          .workloads = workloads};
