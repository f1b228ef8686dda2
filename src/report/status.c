/* A pool's and its groups' policy and counters, as plain values. */
#include "base/error.h"
#include "plan/capabilities.h"
#include "pool/groups.h"
#include "sched/pacing.h"
#include "sched/tally.h"

#include <stdlib.h>

/* On success the names lock is held. */
static int lock_group(paddock_group *group, const void *out)
{
    int code = out ? pool_check_group(group) : -EINVAL;
    if (code)
        return code;
    pthread_rwlock_rdlock(&pool_of(group->sched)->names_lock);
    if (groups_is_live(group))
        return 0;
    pthread_rwlock_unlock(&pool_of(group->sched)->names_lock);
    return -ESHUTDOWN;
}

int paddock_group_policy(paddock_group *group, paddock_policy *policy)
{
    int code = lock_group(group, policy);
    if (code)
        return code;
    *policy = pool_member_of(group)->policy;
    pthread_rwlock_unlock(&pool_of(group->sched)->names_lock);
    int failure = load_relaxed(&group->placement_error);
    if (failure && !policy->fallback[0]) {
        paddock_error why;
        if (failure == -ERANGE)
            (void)error_set(&why, failure, "the kernel did not keep the mask that a worker set");
        else
            (void)error_system(&why, failure, "a worker could not be bound");
        (void)snprintf(policy->fallback, sizeof policy->fallback, "%.500s", why.message);
    }
    return 0;
}

int paddock_group_status(paddock_group *group, paddock_status *status)
{
    int code = lock_group(group, status);
    if (code)
        return code;
    tally_read(group, &pool_member_of(group)->start, status);
    pthread_rwlock_unlock(&pool_of(group->sched)->names_lock);
    return 0;
}

static int compare_ages(const void *a, const void *b, void *pool)
{
    uint64_t first = load_relaxed(&pool_member(pool, *(const uint16_t *)a)->group.serial);
    uint64_t second = load_relaxed(&pool_member(pool, *(const uint16_t *)b)->group.serial);
    return (first > second) - (first < second);
}

int paddock_pool_statuses(paddock_pool *pool, paddock_status *statuses, size_t capacity)
{
    int code = capacity && !statuses ? -EINVAL : pool_check(pool);
    if (code)
        return code;
    uint16_t indexes[SCHED_MAX_GROUPS];
    size_t count = 0;
    pthread_rwlock_rdlock(&pool->names_lock);
    POOL_FOR_EACH_INDEX(index, pool)
        if (atomic_load(&pool_member(pool, index)->live))
            indexes[count++] = (uint16_t)index;
    qsort_r(indexes, capacity ? count : 0, sizeof *indexes, compare_ages, pool);
    for (size_t each = 0; each < smaller(count, capacity); each++) {
        struct member *member = pool_member(pool, indexes[each]);
        tally_read(&member->group, &member->start, &statuses[each]);
    }
    pthread_rwlock_unlock(&pool->names_lock);
    return (int)count;
}

int paddock_pool_summary(paddock_pool *pool, paddock_summary *summary)
{
    int code = summary ? pool_check(pool) : -EINVAL;
    if (code)
        return code;
    struct sched *sched = pool_sched(pool);
    pthread_rwlock_rdlock(&pool->names_lock);
    *summary = pool->summary;
    pthread_rwlock_unlock(&pool->names_lock);
    struct machine_throttling throttling = machine_throttling(sched->machine);
    summary->pacing = load_relaxed(&sched->pacer.on);
    summary->paced = pacing_time_held(sched);
    summary->periods = throttling.periods;
    summary->throttled = throttling.throttled;
    return 0;
}

int paddock_pool_capabilities(paddock_pool *pool, paddock_capabilities *capabilities)
{
    int code = capabilities ? pool_check(pool) : -EINVAL;
    if (!code)
        code = pool_refuse_hook(pool, NULL);
    if (code)
        return code;
    paddock_topology topology = {0};
    pthread_mutex_lock(&pool->change_lock);
    code = machine_read(pool_sched(pool)->machine, PADDOCK_NEED_ALL, &topology, capabilities, NULL);
    if (!code && pool->memory_forbidden)
        capabilities_note(capabilities, "Memory cannot be placed: set_mempolicy is forbidden.");
    if (!code && !pool_sched(pool)->sees_fork)
        capabilities_note(capabilities,
                          "Use after fork() goes unnoticed: MADV_WIPEONFORK was refused.");
    pthread_mutex_unlock(&pool->change_lock);
    paddock_topology_clear(&topology);
    return code;
}
