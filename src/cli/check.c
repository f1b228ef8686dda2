/* `paddock check`: explains what a file would do on a machine, and starts nothing. */
#include "base/cpuset.h"
#include "cli/cli.h"
#include "cli/table.h"
#include "config/keys.h"
#include "config/settings.h"
#include "plan/plan.h"

#include <inttypes.h>
#include <stdlib.h>

struct planned {
    const paddock_group_settings *settings;
    struct plan_group plan;
};

struct check {
    const struct cli_request *request;
    paddock_topology topology;
    paddock_capabilities capabilities;
    struct plan_input input;
    struct planned *groups;
    size_t count;
    unsigned dedicated;
    bool pacing;
};

/* Plans every group, so that one run names all that are refused. */
static enum cli_status plan_groups(struct check *check)
{
    static const paddock_group_settings implied = {.name = SETTINGS_DEFAULT_GROUP};
    const paddock_settings *settings = check->input.settings;
    check->groups = cli_allocate(settings->group_count + 1, sizeof *check->groups);
    for (size_t i = 0; i < settings->group_count; i++)
        check->groups[check->count++].settings = &settings->groups[i];
    if (!paddock_settings_group(settings, implied.name))
        check->groups[check->count++].settings = &implied;

    enum cli_status status = CLI_OK;
    bool any_unpaced = false;
    for (struct planned *group = check->groups; group < check->groups + check->count; group++) {
        paddock_error error;
        if (plan_group(&check->input, group->settings, &group->plan, &error) < 0)
            status = cli_fail("%s: %s", check->request->operand, error.message);
        any_unpaced |= !group->plan.policy.paced;
        check->dedicated += group->plan.policy.dedicated;
    }
    check->pacing = plan_pacing(&check->input, any_unpaced);
    return status;
}

static const char *group_word(const char *key, int64_t value)
{
    return keys_word(keys_find(keys_of_group, key), value);
}

static const char *share_word(const struct check *check)
{
    return keys_word(keys_find(keys_of_pool, "share"), check->input.settings->share);
}

static json_t *json_limit(uint64_t limit)
{
    return limit ? json_integer((json_int_t)limit) : json_null();
}

static json_t *json_group(const struct planned *group)
{
    const paddock_policy *policy = &group->plan.policy;
    const paddock_group_settings *settings = group->settings;
    json_t *cache = policy->cache_level
                        ? json_sprintf("l%u:%u", policy->cache_level, policy->cache_index)
                        : json_null();
    /* clang-format off */
    return json_pack("{si si si si sb sb so so so so ss ss ss so so so}",
        "weight", (int)policy->weight,
        "priority", (int)policy->priority,
        "concurrency", (int)policy->concurrency,
        "dedicated", (int)policy->dedicated,
        "shared", policy->shared,
        "paced", policy->paced,
        "limit", json_limit(settings->limit),
        "requested", cli_json_cpus(&policy->requested),
        "cpus", cli_json_cpus(&policy->cpus),
        "cache", cache,
        "locality", group_word("locality", policy->locality),
        "strength", group_word("strength", policy->strength),
        "cost", group_word("cost", settings->cost),
        "memory_node", group->plan.node >= 0 ? json_integer(group->plan.node) : json_null(),
        "cgroup", settings->cgroup ? cli_json_text(settings->cgroup) : json_null(),
        "fallback", *policy->fallback ? cli_json_text(policy->fallback) : json_null());
    /* clang-format on */
}

static enum cli_status print_json(const struct check *check)
{
    json_t *groups = json_object();
    for (size_t i = 0; i < check->count; i++)
        json_object_set_new(groups, check->groups[i].settings->name, json_group(&check->groups[i]));
    /* clang-format off */
    return cli_json_print(json_pack("{so so si si ss so sb so}",
        "cpus", cli_json_cpus(&check->topology.cpus),
        "quota", cli_json_quota(check->topology.quota),
        "workers", (int)check->input.workers,
        "dedicated", (int)check->dedicated,
        "share", share_word(check),
        "limit", json_limit(check->input.settings->limit),
        "pacing", check->pacing,
        "groups", groups));
    /* clang-format on */
}

static void print_pool(const struct check *check)
{
    const paddock_settings *settings = check->input.settings;
    printf("%s is valid. On %s:\n\n", check->request->operand,
           check->request->sysroot ? check->request->sysroot : "this machine");
    cli_print_pool(&(paddock_summary){.cpus = check->topology.cpus,
                                      .quota = check->topology.quota,
                                      .workers = check->input.workers,
                                      .dedicated = check->dedicated,
                                      .pacing = check->pacing});
    printf("Shares   divide %s\n", share_word(check));
    if (settings->limit)
        printf("Limit    %" PRIu64 " unfinished operations\n", settings->limit);
    (void)putchar('\n');
}

static void print_groups(const struct check *check)
{
    struct table table = table_new("GROUP|WEIGHT|PRIORITY|AT ONCE|WORKERS|PACED|LOCALITY|CPUS",
                                   "lrrrllll", check->count);
    for (size_t i = 0; i < check->count; i++) {
        const paddock_policy *policy = &check->groups[i].plan.policy;
        table_add(&table, "%s", check->groups[i].settings->name);
        table_add(&table, "%u", policy->weight);
        table_add(&table, "%u", policy->priority);
        table_add(&table, "%u", policy->concurrency);
        if (policy->dedicated)
            table_add(&table, "%s%u own", policy->shared ? "shared + " : "", policy->dedicated);
        else
            table_add(&table, "shared");
        table_add(&table, "%s", policy->paced ? "yes" : "no");
        table_add(&table, "%s", group_word("locality", policy->locality));
        table_add(&table, "%s%s",
                  cpuset_is_empty(&policy->cpus) ? "unknown" : cpuset_brief(&policy->cpus).text,
                  policy->strength == PADDOCK_REQUIRED ? " (required)" : "");
    }
    table_print(&table);
}

/* What the table has no column for. */
static void print_remarks(const struct check *check, const struct planned *group)
{
    const paddock_group_settings *settings = group->settings;
    const char *name = settings->name;
    const paddock_topology *topology = &check->topology;
    bool heavy = settings->cost == PADDOCK_COST_HEAVY;
    paddock_cpuset liked;
    cpuset_and(&liked, &group->plan.policy.cpus,
               heavy ? &topology->performance : &topology->efficiency);

    if (*group->plan.policy.fallback)
        printf("%s falls back. %s\n", name, group->plan.policy.fallback);
    if (settings->cost != PADDOCK_COST_ANY && !cpuset_is_empty(&liked))
        printf("%s prefers the %s CPUs %s.\n", name, heavy ? "performance" : "efficiency",
               cpuset_brief(&liked).text);
    if (group->plan.node >= 0)
        printf("%s prefers the memory of node %d.\n", name, group->plan.node);
    if (settings->cgroup)
        printf("%s runs in the cgroup %s, which must exist when the pool is made.\n", name,
               settings->cgroup);
    if (settings->limit)
        printf("%s accepts up to %" PRIu64 " unfinished operations.\n", name, settings->limit);
}

static enum cli_status print_text(const struct check *check)
{
    print_pool(check);
    print_groups(check);
    (void)putchar('\n');
    for (size_t i = 0; i < check->count; i++)
        print_remarks(check, &check->groups[i]);
    if (!check->request->sysroot)
        (void)fputs(check->capabilities.notes, stdout);
    return CLI_OK;
}

static enum cli_status check_settings(struct check *check, const paddock_settings *settings)
{
    const char *sysroot = check->request->sysroot;
    paddock_error error;
    if (paddock_topology_read(&check->topology, &check->capabilities, sysroot, &error) < 0)
        return cli_fail("%s", error.message);
    /* Nothing can be bound to a captured machine, but the question is what would happen on it. */
    check->input = (struct plan_input){.settings = settings,
                                       .topology = &check->topology,
                                       .binding = sysroot || check->capabilities.binding,
                                       .workers = plan_workers(settings, &check->topology)};
    enum cli_status status = plan_groups(check);
    if (status == CLI_OK)
        status = check->request->json ? print_json(check) : print_text(check);
    free(check->groups);
    paddock_topology_clear(&check->topology);
    return status;
}

enum cli_status cli_check(const struct cli_request *request)
{
    paddock_settings *settings;
    paddock_error error;
    if (paddock_settings_load(&settings, request->operand, &error) < 0)
        return cli_fail("%s", error.message);
    struct check check = {.request = request};
    enum cli_status status = check_settings(&check, settings);
    paddock_settings_free(settings);
    return status;
}
