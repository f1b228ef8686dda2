/* Settings and a snapshot give the worker count and each group's place. Pure functions. */
#include "plan/plan.h"

#include "base/cpuset.h"
#include "base/error.h"
#include "config/settings.h"
#include "config/text.h"
#include "sysfs/snapshot.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

static enum paddock_locality asked_locality(const paddock_settings *settings,
                                            const paddock_group_settings *group)
{
    return group->locality != PADDOCK_LOCALITY_DEFAULT ? group->locality : settings->locality;
}

static unsigned locality_needs(enum paddock_locality locality)
{
    bool picks_cpus = locality != PADDOCK_LOCALITY_DEFAULT && locality != PADDOCK_LOCALITY_NONE;
    return picks_cpus ? PADDOCK_NEED_CORES : 0U;
}

unsigned plan_pool_needs(const paddock_settings *settings)
{
    return (settings->workers == PADDOCK_WORKERS_AUTO ? PADDOCK_NEED_CORES : 0U) |
           locality_needs(settings->locality);
}

unsigned plan_group_needs(const paddock_settings *settings, const paddock_group_settings *group)
{
    return locality_needs(asked_locality(settings, group)) |
           (group->cache_level > 0 ? PADDOCK_NEED_CACHES : 0U) |
           (group->has_node ? PADDOCK_NEED_NODES : 0U) |
           (group->cost != PADDOCK_COST_ANY ? PADDOCK_NEED_CLASSES : 0U);
}

unsigned plan_workers(const paddock_settings *settings, const paddock_topology *topology)
{
    if (settings->workers > 0)
        return (unsigned)settings->workers;
    if (settings->workers == PADDOCK_WORKERS_NONE)
        return 0;

    unsigned count = paddock_cpuset_count(&topology->cpus);
    if (settings->workers == PADDOCK_WORKERS_AUTO) {
        paddock_cpuset unknown = snapshot_coreless(topology);
        if (cpuset_is_empty(&unknown))
            count = (unsigned)topology->core_count;
    }
    if (topology->quota > 0 && topology->quota < count) {
        count = (unsigned)topology->quota;
        count += count < topology->quota;
    }
    count = count > settings->spare ? count - settings->spare : 1;
    return count < PADDOCK_MAX_WORKERS ? count : PADDOCK_MAX_WORKERS;
}

bool plan_pacing(const struct plan_input *input, bool any_unpaced)
{
    enum paddock_pacing pacing = input->settings->pacing;
    return input->topology->quota > 0 &&
           (pacing == PADDOCK_PACING_ON || (pacing == PADDOCK_PACING_AUTO && any_unpaced));
}

static struct cpuset_brief list_or_none(const paddock_cpuset *set)
{
    return cpuset_is_empty(set) ? (struct cpuset_brief){"none"} : cpuset_brief(set);
}

/* Records a way in which the group gets less than it asked for. That is the fallback of a
 * preferred group, and the refusal of a required one. */
__attribute__((format(printf, 2, 3))) static void fall_short(paddock_policy *policy,
                                                             const char *format, ...)
{
    char reason[sizeof policy->fallback];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    text_append(policy->fallback, sizeof policy->fallback, "%s%s", *policy->fallback ? "; " : "",
                reason);
}

static void request_positions(const paddock_cpuset *eligible, const paddock_cpuset *positions,
                              paddock_policy *policy)
{
    paddock_cpuset missing = {{0}};
    unsigned count = 0;
    CPUSET_FOR_EACH(cpu, eligible) {
        if (paddock_cpuset_has(positions, count++))
            (void)paddock_cpuset_add(&policy->requested, (unsigned)cpu);
    }
    CPUSET_FOR_EACH(position, positions) {
        if ((unsigned)position >= count)
            (void)paddock_cpuset_add(&missing, (unsigned)position);
    }
    if (!cpuset_is_empty(&missing))
        fall_short(policy, "cpus: no eligible CPU is at +%s (eligible: %s)",
                   cpuset_brief(&missing).text, list_or_none(eligible).text);
}

static void request_cpus(const paddock_cpuset *eligible, const paddock_group_settings *group,
                         paddock_policy *policy)
{
    if (cpuset_is_empty(&group->cpus)) {
        policy->requested = *eligible;
    } else if (group->cpus_are_positions) {
        request_positions(eligible, &group->cpus, policy);
    } else {
        paddock_cpuset missing;
        policy->requested = group->cpus;
        cpuset_minus(&missing, &group->cpus, eligible);
        if (!cpuset_is_empty(&missing))
            fall_short(
                policy, "cpus: %s %s not eligible (eligible: %s)", cpuset_brief(&missing).text,
                paddock_cpuset_count(&missing) == 1 ? "is" : "are", list_or_none(eligible).text);
    }
}

/* The lowest CPU of a data or unified cache of this level; -1 for any other cache. */
static int cache_start(const paddock_cache *cache, unsigned level)
{
    bool counts = cache->level == level && cache->type != PADDOCK_CACHE_INSTRUCTION;
    return counts ? cpuset_next(&cache->cpus, 0) : -1;
}

/* A provider may list its caches in any order. */
static const paddock_cpuset *find_cache(const paddock_topology *topology,
                                        const paddock_group_settings *group, paddock_policy *policy)
{
    paddock_cpuset starts = {{0}};
    for (size_t i = 0; i < topology->cache_count; i++) {
        int start = cache_start(&topology->caches[i], group->cache_level);
        if (start >= 0)
            (void)paddock_cpuset_add(&starts, (unsigned)start);
    }
    int wanted = cpuset_next(&starts, 0);
    for (unsigned i = 0; i < group->cache_index && wanted >= 0; i++)
        wanted = cpuset_next(&starts, wanted + 1);
    for (size_t i = 0; i < topology->cache_count && wanted >= 0; i++)
        if (cache_start(&topology->caches[i], group->cache_level) == wanted)
            return &topology->caches[i].cpus;

    fall_short(policy, "cache: there is no l%u:%u (level %u caches with eligible CPUs: %u)",
               group->cache_level, group->cache_index, group->cache_level,
               paddock_cpuset_count(&starts));
    return NULL;
}

static const paddock_cpuset *find_node(const paddock_topology *topology, unsigned id,
                                       paddock_policy *policy)
{
    paddock_cpuset ids = {{0}};
    for (size_t i = 0; i < topology->node_count; i++) {
        if (topology->nodes[i].id == id)
            return &topology->nodes[i].cpus;
        (void)paddock_cpuset_add(&ids, topology->nodes[i].id);
    }
    fall_short(policy, "node: %u has no eligible CPUs (nodes that have: %s)", id,
               list_or_none(&ids).text);
    return NULL;
}

/* The keys that narrow a group's CPUs, for a message; empty if it has none. */
static const char *narrowing_keys(const paddock_group_settings *group)
{
    static const char *const names[] = {
        "",     "cpus",          "cache",          "cpus and cache",
        "node", "cpus and node", "cache and node", "cpus, cache and node"};
    return names[(cpuset_is_empty(&group->cpus) ? 0 : 1) + (group->cache_level > 0 ? 2 : 0) +
                 (group->has_node ? 4 : 0)];
}

/* A key that names nothing eligible is left out, so that the others still hold. */
static void narrow_cpus(const struct plan_input *input, const paddock_group_settings *group,
                        struct plan_group *plan)
{
    const paddock_topology *topology = input->topology;
    paddock_policy *policy = &plan->policy;
    request_cpus(&topology->cpus, group, policy);
    const paddock_cpuset *cache = group->cache_level ? find_cache(topology, group, policy) : NULL;
    const paddock_cpuset *node = group->has_node ? find_node(topology, group->node, policy) : NULL;
    if (node && group->memory == PADDOCK_MEMORY_NODE)
        plan->node = (int)group->node;

    policy->cpus = topology->cpus;
    const paddock_cpuset *parts[] = {&policy->requested, cache, node};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (parts[i] && cpuset_overlaps(parts[i], &topology->cpus))
            cpuset_and(&policy->cpus, &policy->cpus, parts[i]);

    const char *keys = narrowing_keys(group);
    bool nothing_left = cpuset_is_empty(&policy->cpus);
    if (*keys && (nothing_left || !input->binding)) {
        fall_short(policy, "%s: %s", keys,
                   nothing_left ? "no eligible CPU fits" : "threads cannot be bound to CPUs here");
        policy->cpus = topology->cpus;
    } else if (cache) {
        policy->cache_level = group->cache_level;
        policy->cache_index = group->cache_index;
    }
    plan->narrowed = !cpuset_equal(&policy->cpus, &topology->cpus);
}

/* The kernel moves no thread to or from an isolated CPU, so unpinned workers would pile up on one.
 * A few isolated CPUs that merely happen to be eligible are someone else's, and are left alone. */
static bool on_isolated_cpus(const paddock_topology *topology, const struct plan_group *plan)
{
    paddock_cpuset isolated;
    cpuset_and(&isolated, &plan->policy.cpus, &topology->isolated);
    if (cpuset_is_empty(&isolated))
        return false;
    return plan->narrowed ||
           2 * paddock_cpuset_count(&isolated) > paddock_cpuset_count(&plan->policy.cpus);
}

static enum paddock_locality choose_locality(const struct plan_input *input,
                                             const paddock_group_settings *group,
                                             struct plan_group *plan)
{
    enum paddock_locality locality = asked_locality(input->settings, group);
    /* Nobody asked for this one, so it never falls short: it does without cores if it must. */
    if (locality == PADDOCK_LOCALITY_DEFAULT)
        return input->binding && on_isolated_cpus(input->topology, plan) ? PADDOCK_LOCALITY_SPREAD
                                                                         : PADDOCK_LOCALITY_NONE;
    if (locality == PADDOCK_LOCALITY_NONE)
        return locality;
    if (locality == PADDOCK_LOCALITY_AUTO)
        locality = plan->policy.concurrency == 1 ? PADDOCK_LOCALITY_REUSE : PADDOCK_LOCALITY_SPREAD;

    const char *name = locality == PADDOCK_LOCALITY_REUSE ? "reuse" : "spread";
    paddock_cpuset unknown = snapshot_coreless(input->topology);
    cpuset_and(&unknown, &unknown, &plan->policy.cpus);
    if (!input->binding || cpuset_is_empty(&plan->policy.cpus))
        fall_short(&plan->policy,
                   "locality: %s needs threads to be bound, which cannot be done here", name);
    else if (!cpuset_is_empty(&unknown))
        fall_short(&plan->policy, "locality: %s needs each CPU's core, which is unknown for %s",
                   name, cpuset_brief(&unknown).text);
    else
        return locality;
    return PADDOCK_LOCALITY_NONE;
}

static void plan_share(const struct plan_input *input, const paddock_group_settings *group,
                       paddock_policy *policy)
{
    policy->weight = group->weight ? group->weight : 1;
    policy->priority = group->priority;
    policy->dedicated = group->dedicated;
    policy->shared = settings_group_is_shared(group);
    policy->paced =
        group->paced == PADDOCK_DEFAULT ? group->dedicated == 0 : group->paced == PADDOCK_YES;

    unsigned workers = (policy->shared ? input->workers : 0) + group->dedicated;
    policy->concurrency = workers ? workers : 1;
    if (group->concurrency && group->concurrency < policy->concurrency)
        policy->concurrency = group->concurrency;
}

int plan_group(const struct plan_input *input, const paddock_group_settings *group,
               struct plan_group *plan, paddock_error *error)
{
    memset(plan, 0, sizeof *plan);
    plan->cap = group->concurrency;
    plan->node = -1;
    paddock_policy *policy = &plan->policy;
    policy->strength = group->strength;
    plan_share(input, group, policy);
    narrow_cpus(input, group, plan);
    policy->locality = choose_locality(input, group, plan);
    if (plan->node >= 0 && input->memory == PLAN_MEMORY_FORBIDDEN)
        fall_short(policy, "memory: the kernel does not let this process set a memory policy");
    if (plan->node >= 0 && input->memory == PLAN_MEMORY_ABSENT)
        fall_short(policy, "memory: node %d has none that this process may use", plan->node);
    if (input->memory != PLAN_MEMORY_USABLE)
        plan->node = -1;

    if (group->strength != PADDOCK_REQUIRED)
        return 0;
    if (!*policy->fallback && cpuset_is_empty(&policy->cpus))
        fall_short(policy, "cpus: no CPU is known to be eligible");
    if (!*policy->fallback)
        return 0;
    memset(&policy->cpus, 0, sizeof policy->cpus);
    policy->cache_level = policy->cache_index = 0;
    plan->narrowed = true;
    return error_set(error, -ENODEV, "[group %s] %s, and its strength is required", group->name,
                     policy->fallback);
}
