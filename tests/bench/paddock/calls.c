/* Times the public calls that are not part of a job's path. Calls that make something are timed
 * together with the call that frees it. */
#include "subject.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char settings_path[64];
static const char *sysroot;
static FILE *sink;
static paddock_settings *settings;
static const paddock_group_settings extra_group = {.name = "extra"};

static void call_now(void)
{
    require(paddock_now() > 0, "the clock runs");
}

static void call_wait(void)
{
    MUST(paddock_pool_wait(pool));
    MUST(paddock_group_wait(groups[0]));
}

static void call_pump(void)
{
    MUST(paddock_submit(groups[0], tally_job, NULL));
    require(paddock_pool_pump(pool, 1) == 1, "pumping runs the job, given pool.workers=none");
}

static void call_help(void)
{
    paddock_task task;
    MUST(paddock_task_submit(&task, groups[0], tally_job, NULL, NULL));
    MUST(paddock_task_help(task, PADDOCK_FOREVER, NULL));
    MUST(paddock_task_release(task));
}

static void call_lookup(void)
{
    static paddock_status last;
    if (!last.name[0])
        MUST(paddock_group_status(groups[group_count - 1], &last));
    require(paddock_pool_group(pool, last.name) == groups[group_count - 1], "the group is found");
}

static void call_ref(void)
{
    paddock_group_unref(paddock_group_ref(groups[0]));
}

static void call_scope(void)
{
    paddock_scope *scope;
    MUST(paddock_scope_new(&scope, pool, NULL));
    MUST(paddock_scope_free(scope));
}

static void call_port(void)
{
    paddock_port *port;
    MUST(paddock_port_new(&port, pool));
    MUST(paddock_port_free(port));
}

static void call_group(void)
{
    paddock_group *group;
    MUST(paddock_group_new(&group, pool, &extra_group, NULL));
    MUST(paddock_group_free(group));
}

static void call_context(void)
{
    paddock_context *context;
    paddock_group *group;
    MUST(paddock_context_new(&context, pool, NULL, NULL));
    MUST(paddock_context_group_new(&group, context, &extra_group, NULL));
    MUST(paddock_context_free(context));
}

static void call_pool(void)
{
    paddock_pool *other;
    MUST(paddock_pool_open(&other, settings_path, NULL));
    MUST(paddock_pool_free(other));
}

static void call_load(void)
{
    paddock_settings *loaded;
    MUST(paddock_settings_load(&loaded, settings_path, NULL));
    paddock_settings_free(loaded);
}

static void call_write(void)
{
    MUST(paddock_settings_write(settings, sink));
}

static void call_reload(void)
{
    MUST(paddock_pool_reload(pool, settings_path, NULL));
}

static void call_apply(void)
{
    settings->groups[0].weight = settings->groups[0].weight == 2 ? 3 : 2;
    MUST(paddock_pool_apply(pool, settings, NULL));
}

static void call_refresh(void)
{
    MUST(paddock_pool_refresh(pool, NULL));
}

static void call_resize(void)
{
    static unsigned turn;
    MUST(paddock_pool_resize(pool, (int)(workload_threads() + ++turn % 2), NULL));
}

static void call_topology(void)
{
    paddock_topology topology;
    MUST(paddock_topology_read(&topology, NULL, sysroot, NULL));
    paddock_topology_clear(&topology);
}

static void call_cpuset(void)
{
    paddock_cpuset set;
    char text[32];
    MUST(paddock_cpuset_parse(&set, "0-3,8,64-255", NULL));
    paddock_cpuset_format(&set, text, sizeof text);
    require(strcmp(text, "0-3,8,64-255") == 0, "a list is written as it was read");
}

static void call_status(void)
{
    paddock_status status;
    MUST(paddock_group_status(groups[0], &status));
}

static void call_statuses(void)
{
    static paddock_status statuses[PADDOCK_MAX_GROUPS + 1];
    require(paddock_pool_statuses(pool, statuses, LENGTH(statuses)) == (int)group_count,
            "every group has a status");
}

static void call_policy(void)
{
    paddock_policy policy;
    MUST(paddock_group_policy(groups[0], &policy));
}

static void call_summary(void)
{
    paddock_summary summary;
    paddock_capabilities capabilities;
    MUST(paddock_pool_summary(pool, &summary));
    MUST(paddock_pool_capabilities(pool, &capabilities));
}

static void call_metrics(void)
{
    MUST(paddock_pool_write_metrics(pool, sink));
}

static void call_label(void)
{
    static unsigned turn;
    char text[16];
    paddock_label label;
    snprintf(text, sizeof text, "%u", turn++ % 1000);
    MUST(paddock_profile_label(pool, text, &label));
}

static void call_profile(void)
{
    MUST(paddock_profile_start(pool, NULL));
    MUST(paddock_profile_stop(pool));
}

static void call_trace(void)
{
    MUST(paddock_profile_start(pool, NULL));
    submit_all(1000);
    MUST(paddock_profile_write_trace(pool, sink));
}

static const struct workload calls[] = {
    {"now", call_now},         {"wait", call_wait},       {"pump", call_pump},
    {"help", call_help},       {"lookup", call_lookup},   {"ref", call_ref},
    {"scope", call_scope},     {"port", call_port},       {"group", call_group},
    {"context", call_context}, {"pool", call_pool},       {"load", call_load},
    {"write", call_write},     {"reload", call_reload},   {"apply", call_apply},
    {"refresh", call_refresh}, {"resize", call_resize},   {"topology", call_topology},
    {"cpuset", call_cpuset},   {"status", call_status},   {"statuses", call_statuses},
    {"policy", call_policy},   {"summary", call_summary}, {"metrics", call_metrics},
    {"label", call_label},     {"profile", call_profile}, {"trace", call_trace},
};

static void (*call)(void);
static size_t repeats = 1;

static uint64_t call_round(void)
{
    uint64_t start = clock_now();
    for (size_t i = 0; i < repeats; i++)
        call();
    return clock_now() - start;
}

/* The file has no name in any directory, so nothing is left behind. */
static void write_settings_file(void)
{
    const char *text = subject_settings();
    int file = memfd_create("settings", MFD_CLOEXEC);
    require(write(file, text, strlen(text)) == (ssize_t)strlen(text), "the settings are written");
    snprintf(settings_path, sizeof settings_path, "/proc/self/fd/%d", file);
    MUST(paddock_settings_load(&settings, settings_path, NULL));
}

void workload_call(void)
{
    const char *names[LENGTH(calls) + 1] = {NULL};
    for (size_t i = 0; i < LENGTH(calls); i++)
        names[i] = calls[i].name;
    call = calls[param_choice("call", names)].run;
    sysroot = param_text("sysroot", NULL);
    sink = fopen("/dev/null", "we");
    require(sink, "/dev/null opens");
    subject_start(workload_threads(), false);
    write_settings_file();

    call();
    while (call_round() < 200 * MICROSECOND)
        repeats *= 4;
    report("ns", measure(call_round) / (double)repeats);
    subject_stop();
}
