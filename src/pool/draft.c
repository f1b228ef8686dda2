/* The first half of a change: what the pool would look like after it. */
#include "pool/draft.h"

#include "base/error.h"
#include "config/settings.h"
#include "pool/members.h"
#include "pool/probe.h"

#include <stdlib.h>
#include <string.h>

static const paddock_group_settings default_group = {.name = SETTINGS_DEFAULT_GROUP};

const paddock_group_settings *draft_settings(const struct draft_group *group,
                                             paddock_group_settings *defaults)
{
    if (group->settings)
        return group->settings;
    *defaults = (paddock_group_settings){0};
    memcpy(defaults->name, group->member->group.name, sizeof defaults->name);
    return defaults;
}

void draft_clear(struct draft *draft, paddock_pool *pool)
{
    for (size_t each = 0; each < draft->count; each++)
        if (draft->groups[each].member->reserved)
            members_abandon(pool, draft->groups[each].member);
    if (draft->looked)
        paddock_topology_clear(&draft->topology);
    free(draft->layout);
    free(draft->groups);
}

static void list_group(struct draft *draft, struct member *member,
                       const paddock_group_settings *settings)
{
    struct draft_group *group = &draft->groups[draft->count++];
    group->member = member;
    group->settings = settings;
    group->is_new = member->reserved;
}

static int list_new_group(struct draft *draft, paddock_pool *pool,
                          const paddock_group_settings *settings, unsigned *from,
                          paddock_error *error)
{
    struct member *member = NULL;
    int code = members_reserve(pool, settings, from, &member);
    if (code == -ENOSPC)
        return error_set(error, code, "[group %s] a pool has at most %d groups", settings->name,
                         SCHED_MAX_GROUPS);
    if (code)
        return error_system(error, code, "[group %s] cannot be made", settings->name);
    list_group(draft, member, settings);
    return 0;
}

/* Lists the groups that there are, by index. Those from a file start from the defaults if there is
 * a new file. `positions` receives where each was put. */
static void list_live_groups(struct draft *draft, paddock_pool *pool, bool reloads,
                             unsigned *positions)
{
    POOL_FOR_EACH_INDEX(index, pool) {
        struct member *member = pool_member(pool, index);
        positions[index] = (unsigned)draft->count;
        if (atomic_load(&member->live))
            list_group(draft, member, reloads && member->from_file ? NULL : &member->settings);
    }
}

static int list_sections(struct draft *draft, paddock_pool *pool, const paddock_settings *settings,
                         const unsigned *positions, paddock_error *error)
{
    unsigned from = 0;
    int code = 0;
    if (!pool->default_group) {
        const paddock_group_settings *own = paddock_settings_group(settings, default_group.name);
        code = list_new_group(draft, pool, own ? own : &default_group, &from, error);
    }
    for (size_t each = 0; !code && each < settings->group_count; each++) {
        const paddock_group_settings *section = &settings->groups[each];
        const struct member *member = members_find(pool, 0, section->name);
        if (member && !member->from_file)
            code = error_set(error, -EEXIST, "[group %s] was made in code, so a file cannot set it",
                             section->name);
        else if (member)
            draft->groups[positions[member->group.index]].settings = section;
        else if (strcmp(section->name, default_group.name) != 0)
            code = list_new_group(draft, pool, section, &from, error);
    }
    return code;
}

static int list_groups(struct draft *draft, paddock_pool *pool, const struct change *change,
                       bool whole, paddock_error *error)
{
    size_t slots = whole ? sched_group_count(pool_sched(pool)) : 0;
    size_t most = slots + 1 + (change->settings ? change->settings->group_count : 0);
    draft->groups = reallocarray(NULL, most, sizeof *draft->groups);
    unsigned *positions = calloc(slots + 1, sizeof *positions);
    int code = 0;
    if (!draft->groups || !positions) {
        free(positions);
        return error_system(error, -ENOMEM, "cannot plan the groups");
    }
    if (whole)
        list_live_groups(draft, pool, change->settings != NULL, positions);
    if (change->settings)
        code = list_sections(draft, pool, change->settings, positions, error);
    free(positions);
    if (code || !change->added)
        return code;
    if (members_find(pool, change->tenancy ? change->tenancy->number : 0, change->added->name))
        return error_set(error, -EEXIST, "[group %s] exists already", change->added->name);
    return list_new_group(draft, pool, change->added, &(unsigned){0}, error);
}

/* Refuses what a running pool cannot do, and learns what the machine must be asked. */
static int review_groups(struct draft *draft, const struct change *change, paddock_error *error)
{
    int code = 0;
    for (size_t each = 0; !code && each < draft->count; each++) {
        const struct draft_group *group = &draft->groups[each];
        paddock_group_settings defaults;
        const paddock_group_settings *settings = draft_settings(group, &defaults);
        draft->needs |= plan_group_needs(&draft->settings, settings);
        if (change->settings && !group->is_new && group->member->from_file)
            code = settings_check_group_change(&group->member->settings, settings, error);
    }
    return code;
}

static bool asks_for_mask(const struct plan_group *plan, const paddock_group_settings *settings,
                          const struct draft *draft)
{
    return plan->narrowed || plan->policy.locality != PADDOCK_LOCALITY_NONE ||
           (settings->cost != PADDOCK_COST_ANY && draft->layout && draft->layout->hybrid);
}

/* Returns -ENODEV for a required group that cannot be placed, but always fills the plan. */
static int plan_one(struct draft *draft, paddock_pool *pool, struct draft_group *group,
                    paddock_error *error)
{
    paddock_group_settings defaults;
    const paddock_group_settings *settings = draft_settings(group, &defaults);
    struct plan_group *plan = &group->plan;
    struct plan_input input = {.settings = &draft->settings,
                               .topology = &draft->topology,
                               .binding = pool->can_bind,
                               .workers = draft->workers};
    int code = plan_group(&input, settings, plan, error);
    if (!code && input.binding && asks_for_mask(plan, settings, draft) && !probe_masks(pool)) {
        input.binding = false;
        code = plan_group(&input, settings, plan, error);
    }
    if (!code && plan->node >= 0)
        input.memory = probe_node(pool, (unsigned)plan->node);
    return input.memory == PLAN_MEMORY_USABLE ? code : plan_group(&input, settings, plan, error);
}

/* A required group that loses its CPUs waits for them. Only new settings can be refused for that,
 * and not if the group was lost in the same way before. */
static int plan_groups(struct draft *draft, paddock_pool *pool, const struct change *change,
                       paddock_error *error)
{
    draft->workers = plan_workers(&draft->settings, &draft->topology);
    for (size_t each = 0; each < draft->count; each++) {
        struct draft_group *group = &draft->groups[each];
        paddock_error why;
        if (!plan_one(draft, pool, group, &why))
            continue;
        if (group->is_new ||
            (change->settings && group->member->from_file &&
             strcmp(group->plan.policy.fallback, group->member->policy.fallback) != 0))
            return error_set(error, why.code, "%s", why.message);
    }
    return 0;
}

static int read_machine(struct draft *draft, paddock_pool *pool, const struct change *change,
                        paddock_error *error)
{
    draft->looked = change->look || draft->needs != pool->needs;
    if (!draft->looked) {
        draft->topology = pool->topology;
        return 0;
    }
    struct machine *machine = pool_sched(pool)->machine;
    int code = machine_read(machine, draft->needs, &draft->topology, NULL, error);
    if (!pool->default_group)
        pool->can_bind = machine_can_bind(machine);
    return code;
}

int draft_make(struct draft *draft, paddock_pool *pool, const struct change *change,
               paddock_error *error)
{
    draft->settings = change->settings ? *change->settings : pool->settings;
    draft->settings.groups = NULL;
    draft->settings.group_count = 0;
    if (change->workers)
        draft->settings.workers = *change->workers;
    int code = change->workers ? paddock_settings_validate(&draft->settings, error) : 0;
    if (!code && pool->default_group)
        code = settings_check_pool_change(&pool->settings, &draft->settings, error);
    if (code)
        return code;
    draft->needs = pool->needs | change->needs | plan_pool_needs(&draft->settings);
    if (change->added)
        draft->needs |= plan_group_needs(&draft->settings, change->added);
    bool whole = !change->added || draft->needs != pool->needs;
    code = list_groups(draft, pool, change, whole, error);
    if (!code)
        code = review_groups(draft, change, error);
    if (!code)
        code = read_machine(draft, pool, change, error);
    if (!code && whole && !(draft->layout = locality_layout(&draft->topology)))
        code = error_system(error, -ENOMEM, "cannot plan the groups");
    return code ? code : plan_groups(draft, pool, change, error);
}
