/* The second half of a change: start the threads that a draft calls for, and apply it. */
#include "pool/change.h"

#include "base/clock.h"
#include "base/cpuset.h"
#include "base/error.h"
#include "pool/draft.h"
#include "pool/members.h"
#include "sched/group.h"
#include "sched/pacing.h"
#include "sched/placement.h"

/* About what going to sleep and being woken costs. */
#define USUAL_SPIN (50 * MICROSECOND)

static uint64_t spin_limit(const paddock_settings *settings, const paddock_topology *topology)
{
    if (settings->spin != PADDOCK_SPIN_AUTO)
        return settings->spin > 0 ? (uint64_t)settings->spin : 0;
    /* On one CPU, what a spinner waits for cannot happen. Under a quota, spinning spends it. */
    unsigned cpus = paddock_cpuset_count(&topology->cpus);
    if (cpus <= 1)
        return 0;
    return topology->quota > 0 && topology->quota < cpus ? USUAL_SPIN / 5 : USUAL_SPIN;
}

void change_pacing(paddock_pool *pool)
{
    bool any_unpaced = false;
    POOL_FOR_EACH_INDEX(index, pool) {
        const struct member *member = pool_member(pool, index);
        any_unpaced |= atomic_load(&member->live) && !load_relaxed(&member->group.paced);
    }
    const struct plan_input input = {.settings = &pool->settings, .topology = &pool->topology};
    bool on = plan_pacing(&input, any_unpaced);
    pacing_configure(pool_sched(pool), pool->topology.quota, on ? pool->topology.period : 0);
}

static int start_threads(paddock_pool *pool, const struct draft *draft, paddock_error *error)
{
    struct sched *sched = pool_sched(pool);
    struct launch launch = {sched, &pool->worker_options,
                            .eligible = pool->default_group ? &draft->topology.cpus : NULL};
    worker_join(sched, NULL, false);
    for (unsigned count = load_relaxed(&sched->shared_workers); count < draft->workers; count++)
        worker_launch(&launch, NULL, NULL);
    for (const struct draft_group *group = draft->groups; group < draft->groups + draft->count;
         group++)
        for (unsigned count = 0; group->is_new && count < group->plan.policy.dedicated; count++)
            worker_launch(&launch, &group->member->group, group->member->settings.cgroup);
    int code = worker_await_launch(&launch, error);
    if (code)
        worker_retire(sched, NULL, load_relaxed(&sched->shared_workers));
    return code;
}

/* Under the names lock. */
static void apply_group(paddock_pool *pool, const struct draft_group *group,
                        const struct change *change)
{
    struct member *member = group->member;
    paddock_group_settings defaults;
    const paddock_group_settings *settings = draft_settings(group, &defaults);
    if (settings != &member->settings) {
        const char *cgroup = member->settings.cgroup;
        member->settings = *settings;
        member->settings.cgroup = cgroup;
    }
    member->policy = group->plan.policy;
    group_configure(&member->group, settings, &group->plan);
    if (!group->is_new)
        return;
    member->from_file = settings != change->added;
    members_open(pool, member, member->from_file ? NULL : change->tenancy);
    if (!pool->default_group)
        pool->default_group = member;
}

static void apply_places(paddock_pool *pool, struct draft *draft)
{
    placement_begin(pool_sched(pool), draft->layout, &pool->topology.cpus);
    draft->layout = NULL;
    for (size_t each = 0; each < draft->count; each++) {
        const struct draft_group *group = &draft->groups[each];
        placement_set(&group->member->group, &group->plan,
                      group->settings ? group->settings->cost : PADDOCK_COST_ANY, pool->can_bind);
    }
    placement_end(pool_sched(pool));
}

static void apply_to_pool(paddock_pool *pool, struct draft *draft, struct change *change)
{
    struct sched *sched = pool_sched(pool);
    if (draft->looked) {
        change->followed =
            pool->default_group && (!cpuset_equal(&pool->topology.cpus, &draft->topology.cpus) ||
                                    pool->topology.quota != draft->topology.quota ||
                                    pool->topology.period != draft->topology.period);
        paddock_topology_clear(&pool->topology);
        pool->topology = draft->topology;
        draft->looked = false;
    }
    pool->settings = draft->settings;
    pool->needs = draft->needs;
    store_relaxed(&sched->share, pool->settings.share);
    store_relaxed(&sched->spin_limit, spin_limit(&pool->settings, &pool->topology));
    store_relaxed(&sched->shared_workers, draft->workers);
    gate_set_limit(&sched->gate, pool->settings.limit);
    worker_retire(sched, NULL, draft->workers);
}

static void commit(paddock_pool *pool, struct draft *draft, struct change *change)
{
    apply_to_pool(pool, draft, change);
    apply_places(pool, draft);
    pthread_rwlock_wrlock(&pool->names_lock);
    for (size_t each = 0; each < draft->count; each++)
        apply_group(pool, &draft->groups[each], change);
    pool->summary.workers = draft->workers;
    pool->summary.cpus = pool->topology.cpus;
    pool->summary.quota = pool->topology.quota;
    pool->summary.changes += change->followed;
    pthread_rwlock_unlock(&pool->names_lock);
    if (change->added)
        change->group = &draft->groups[draft->count - 1].member->group;
    if (pool->needs & PADDOCK_NEED_CLASSES)
        store_release(&pool->tasks.knows_costs, true);
    change_pacing(pool);
}

int change_apply(paddock_pool *pool, struct change *change, paddock_error *error)
{
    struct sched *sched = pool_sched(pool);
    bool only_follows = !change->settings && !change->workers && !change->added;
    bool closed = gate_flags(change->tenancy ? &change->tenancy->gate : &sched->gate) & GATE_CLOSED;
    if (pool->finished || (closed && !only_follows))
        return error_set(error, -ESHUTDOWN, "the %s is closed",
                         change->tenancy ? "context" : "pool");
    bool starts = !pool->default_group;
    struct draft draft = {0};
    int code = draft_make(&draft, pool, change, error);
    bool drafted = !code;
    if (drafted)
        code = start_threads(pool, &draft, error);
    /* The machine has changed whether or not more threads can be had. */
    if (code && drafted && only_follows)
        draft.workers = load_relaxed(&sched->shared_workers);
    if (!code || (drafted && only_follows)) {
        bool whole = draft.layout != NULL;
        commit(pool, &draft, change);
        if (whole)
            pool->behind = code != 0;
        if (whole && !starts) {
            SCHED_FOR_EACH_WORKER(worker, sched)
                binding_repair(worker, change->followed);
        }
    }
    draft_clear(&draft, pool);
    return code;
}
