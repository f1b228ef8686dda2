/* The pool's groups: their memory and their names. */
#include "pool/members.h"

#include "sched/group.h"
#include "sched/tally.h"

#include <stdlib.h>
#include <string.h>

static struct member **bucket_of(paddock_pool *pool, unsigned context, const char *name)
{
    uint64_t hash = context;
    for (; *name; name++)
        hash = hash * 31 + (unsigned char)*name;
    return &pool->buckets[(scatter(hash) >> 32) % POOL_NAME_BUCKETS];
}

struct member *members_find(paddock_pool *pool, unsigned context, const char *name)
{
    struct member *member = *bucket_of(pool, context, name);
    while (member && (member->group.context != context || strcmp(member->group.name, name) != 0))
        member = member->same_bucket;
    return member;
}

static bool is_spare(struct member *member)
{
    return !atomic_load(&member->live) && !member->reserved && !atomic_load(&member->lent) &&
           !atomic_load(&member->references) && group_is_reusable(&member->group);
}

static int find_spare(paddock_pool *pool, unsigned *from, struct member **member)
{
    for (; *from < sched_group_count(pool_sched(pool)); ++*from) {
        *member = pool_member(pool, *from);
        if (is_spare(*member))
            return 0;
    }
    if (*from == SCHED_MAX_GROUPS)
        return -ENOSPC;
    *member = aligned_alloc(CACHE_LINE, sizeof **member);
    if (!*member)
        return -ENOMEM;
    memset(*member, 0, sizeof **member);
    group_add(pool_sched(pool), &(*member)->group);
    return 0;
}

int members_reserve(paddock_pool *pool, const paddock_group_settings *settings, unsigned *from,
                    struct member **member)
{
    char *cgroup = settings->cgroup ? strdup(settings->cgroup) : NULL;
    int code = settings->cgroup && !cgroup ? -ENOMEM : find_spare(pool, from, member);
    if (code) {
        free(cgroup);
        *member = NULL;
        return code;
    }
    free((void *)(*member)->settings.cgroup);
    (*member)->settings.cgroup = cgroup;
    (*member)->reserved = true;
    memcpy((*member)->group.name, settings->name, PADDOCK_NAME_SIZE);
    return 0;
}

void members_abandon(paddock_pool *pool, struct member *member)
{
    if (!pool->finished) {
        worker_retire(pool_sched(pool), &member->group, 0);
        worker_join(pool_sched(pool), &member->group, false);
    }
    member->reserved = false;
}

void members_open(paddock_pool *pool, struct member *member, struct tenancy *tenancy)
{
    paddock_group *group = &member->group;
    group->context = tenancy ? tenancy->number : 0;
    tally_read(group, &(paddock_status){0}, &member->start);
    struct member **bucket = bucket_of(pool, group->context, group->name);
    member->same_bucket = *bucket;
    *bucket = member;
    member->reserved = false;
    atomic_store(&member->live, true);
    pool->summary.groups++;
    pool->summary.dedicated += member->policy.dedicated;
    group_open(group, tenancy ? &tenancy->gate : &pool_sched(pool)->gate, ++pool->serial);
}

void members_remove(paddock_pool *pool, struct member *member)
{
    pthread_rwlock_wrlock(&pool->names_lock);
    struct member **at = bucket_of(pool, member->group.context, member->group.name);
    while (*at != member)
        at = &(*at)->same_bucket;
    *at = member->same_bucket;
    atomic_store(&member->live, false);
    pool->summary.groups--;
    pool->summary.dedicated -= member->policy.dedicated;
    pthread_rwlock_unlock(&pool->names_lock);
    /* Its context's gate may be opened again for another context. */
    (gate_flags(&member->group.gate) & GATE_CANCELLED ? gate_cancel
                                                      : gate_close)(&member->group.gate);
    atomic_store(&member->group.gate.outer, &pool_sched(pool)->gate);
    group_seal(&member->group);
    members_abandon(pool, member);
}

void members_destroy(paddock_pool *pool)
{
    POOL_FOR_EACH_INDEX(index, pool) {
        struct member *member = pool_member(pool, index);
        group_destroy(&member->group);
        free((void *)member->settings.cgroup);
        free(member);
    }
}
