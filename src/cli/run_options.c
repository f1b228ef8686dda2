/* Reads the file and the options of `paddock run`. */
#include "base/cpuset.h"
#include "cli/run.h"
#include "config/quantity.h"
#include "config/settings.h"
#include "config/text.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_DURATION (3 * QUANTITY_SECOND)
#define LONGEST_DURATION (QUANTITY_SECOND * 365 * 24 * 3600)
#define DEFAULT_COST (QUANTITY_SECOND / 10000)
#define LONGEST_COST (60 * QUANTITY_SECOND)

/* Rates and quotas are read in millionths. */
#define MILLION INT64_C(1000000)

static enum cli_status read_duration(struct run *run, const char *text)
{
    static const struct quantity_unit seconds[] = {{"", QUANTITY_SECOND}, {0}};
    bool read = quantity_parse(text, seconds, &run->duration) ||
                quantity_parse(text, quantity_times, &run->duration);
    if (!read || run->duration < QUANTITY_SECOND / 1000 || run->duration > LONGEST_DURATION)
        return cli_misuse("--seconds: expected 0.001 or more, up to a year, got \"%s\"", text);
    return CLI_OK;
}

static enum cli_status read_cpus(struct run *run, const char *text)
{
    paddock_error error;
    if (paddock_cpuset_parse(&run->cpus, text, &error) < 0)
        return cli_misuse("--cpus: %s", error.message);
    if (cpuset_is_empty(&run->cpus))
        return cli_misuse("--cpus: expected a CPU list such as 0-3,8, got \"%s\"", text);
    return CLI_OK;
}

/* As Docker, systemd and Kubernetes each write it. The kernel takes no less than 1 ms a period. */
static enum cli_status read_quota(struct run *run, const char *text)
{
    static const struct quantity_unit units[] = {
        {"", MILLION}, {"%", MILLION / 100}, {"m", MILLION / 1000}, {0}};
    int64_t quota = 0;
    if (!quantity_parse(text, units, &quota) || quota < MILLION / 100 ||
        quota > PADDOCK_MAX_CPUS * MILLION)
        return cli_misuse("--quota: expected 0.01 to %d CPUs, as 1.5, 150%% or 1500m, got \"%s\"",
                          PADDOCK_MAX_CPUS, text);
    run->quota = (double)quota / MILLION;
    return CLI_OK;
}

/* Cuts up `parts`, a copy of `text`, and leaves the group's name in it. */
static enum cli_status read_load(struct run_load *load, const char *text, char *parts)
{
    static const struct quantity_unit units[] = {{"", MILLION}, {"k", 1000 * MILLION}, {0}};
    char *rate = strchr(parts, '=');
    char *cost = rate ? strchr(rate, ':') : NULL;
    if (!cost || rate == parts)
        return cli_misuse("--load: expected NAME=RATE:COST, as web=1000:50us or batch=max:200us, "
                          "got \"%s\"",
                          text);
    *rate++ = '\0';
    *cost++ = '\0';

    int64_t millionths = 0;
    if (!text_is(rate, "max") && (!quantity_parse(rate, units, &millionths) || millionths == 0 ||
                                  millionths > 10 * MILLION * MILLION))
        return cli_misuse("--load %s: expected max, or a rate above 0 and up to 10000000 jobs a "
                          "second, got \"%s\"",
                          parts, rate);
    load->rate = (double)millionths / MILLION;
    if (strcmp(cost, "0") != 0 &&
        (!quantity_parse(cost, quantity_times, &load->cost) || load->cost > LONGEST_COST))
        return cli_misuse("--load %s: expected a cost with a unit, as 50us or 2ms, up to 60s, got "
                          "\"%s\"",
                          parts, cost);
    return CLI_OK;
}

static void attach_load(struct run *run, struct run_load *load, struct run_group *group)
{
    load->run = run;
    load->group = group;
    group->loaded = true;
    group->backlogged |= load->rate == 0;
}

static struct run_group *find_group(struct run *run, const char *name)
{
    for (size_t i = 0; i < run->group_count; i++)
        if (strcmp(run->groups[i].name, name) == 0)
            return &run->groups[i];
    if (strcmp(name, SETTINGS_DEFAULT_GROUP) != 0)
        return NULL;
    run->groups[run->group_count].name = SETTINGS_DEFAULT_GROUP;
    return &run->groups[run->group_count++];
}

static void load_every_group(struct run *run)
{
    if (run->group_count == 0)
        (void)find_group(run, SETTINGS_DEFAULT_GROUP);
    free(run->loads);
    run->loads = cli_allocate(run->group_count, sizeof *run->loads);
    run->load_count = run->group_count;
    for (size_t i = 0; i < run->group_count; i++) {
        run->loads[i].cost = DEFAULT_COST;
        attach_load(run, &run->loads[i], &run->groups[i]);
    }
}

/* `names` has the group of each load. */
static enum cli_status read_file(struct run *run, char *const *names)
{
    const char *path = run->request->operand;
    paddock_error error;
    if (paddock_settings_load(&run->settings, path, &error) < 0)
        return cli_fail("%s", error.message);
    run->group_count = run->settings->group_count;
    run->groups = cli_allocate(run->group_count + 1, sizeof *run->groups);
    for (size_t i = 0; i < run->group_count; i++)
        run->groups[i].name = run->settings->groups[i].name;

    for (size_t i = 0; i < run->load_count; i++) {
        struct run_group *group = find_group(run, names[i]);
        if (!group)
            return cli_misuse("--load: %s has no group \"%s\"", path, names[i]);
        attach_load(run, &run->loads[i], group);
    }
    if (run->load_count == 0)
        load_every_group(run);
    return CLI_OK;
}

enum cli_status run_read_options(struct run *run)
{
    const struct cli_request *request = run->request;
    run->duration = DEFAULT_DURATION;
    enum cli_status status = request->seconds ? read_duration(run, request->seconds) : CLI_OK;
    if (status == CLI_OK && request->cpus)
        status = read_cpus(run, request->cpus);
    if (status == CLI_OK && request->quota)
        status = read_quota(run, request->quota);

    run->load_count = request->load_count;
    run->loads = cli_allocate(request->load_count, sizeof *run->loads);
    char **names = cli_allocate(request->load_count, sizeof(char *));
    for (size_t i = 0; i < request->load_count && status == CLI_OK; i++) {
        size_t size = strlen(request->loads[i]) + 1;
        names[i] = memcpy(cli_allocate(size, 1), request->loads[i], size);
        status = read_load(&run->loads[i], request->loads[i], names[i]);
    }
    if (status == CLI_OK)
        status = read_file(run, names);
    for (size_t i = 0; i < request->load_count; i++)
        free(names[i]);
    free((void *)names);
    return status;
}
