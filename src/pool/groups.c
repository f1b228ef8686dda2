/* Making, finding and removing groups, and the public calls on their handles. */
#include "pool/groups.h"

#include "base/error.h"
#include "config/settings.h"
#include "pool/members.h"
#include "pool/watcher.h"
#include "task/finish.h"
#include "task/wait.h"

int groups_add(paddock_group **group, paddock_pool *pool, struct tenancy *tenancy,
               const paddock_group_settings *settings, paddock_error *error)
{
    struct change change = {.added = settings, .tenancy = tenancy};
    int code = pool_check_aloud(pool, error);
    if (!code && (!group || !settings))
        code = error_set(error, -EINVAL, "a group needs settings, and somewhere to put its handle");
    if (!code)
        code = settings_validate_group(settings, error);
    if (!code)
        code = watcher_change(pool, &change, error);
    if (group)
        *group = change.group;
    return code;
}

int paddock_group_new(paddock_group **group, paddock_pool *pool,
                      const paddock_group_settings *settings, paddock_error *error)
{
    return groups_add(group, pool, NULL, settings, error);
}

paddock_group *groups_find(paddock_pool *pool, const struct tenancy *tenancy, const char *name)
{
    pthread_rwlock_rdlock(&pool->names_lock);
    struct member *member = members_find(pool, tenancy ? tenancy->number : 0, name);
    if (member && !tenancy && !atomic_load(&member->lent))
        atomic_store(&member->lent, true);
    pthread_rwlock_unlock(&pool->names_lock);
    return member ? &member->group : NULL;
}

/* After fork() it still answers, so that submitting can say what is wrong. The lock may have been
 * held then, but nothing can change any more. */
paddock_group *paddock_pool_group(paddock_pool *pool, const char *name)
{
    if (!pool)
        return NULL;
    if (name && !pool_check(pool))
        return groups_find(pool, NULL, name);
    struct member *member = name ? members_find(pool, 0, name) : pool->default_group;
    return member ? &member->group : NULL;
}

void groups_remove_within(paddock_pool *pool, const struct gate *gate)
{
    pthread_mutex_lock(&pool->change_lock);
    POOL_FOR_EACH_INDEX(index, pool) {
        struct member *member = pool_member(pool, index);
        if (gate_is_within(&member->group.gate, gate) && atomic_load(&member->live) &&
            !member->from_file)
            members_remove(pool, member);
    }
    if (!pool->finished)
        change_pacing(pool);
    pthread_mutex_unlock(&pool->change_lock);
}

bool groups_is_live(paddock_group *group)
{
    return atomic_load(&pool_member_of(group)->live) && !tasks_are_freed(tasks_of(group->sched));
}

static int check_waitable(paddock_group *group)
{
    int code = pool_check_group(group);
    if (!code && !groups_is_live(group))
        return -ESHUTDOWN;
    return !code && frame_is_within(&group->sched->gate) ? -EDEADLK : code;
}

static int await(paddock_group *group, int64_t timeout, bool frees)
{
    int code = check_waitable(group);
    if (code)
        return code;
    (void)paddock_group_ref(group);
    if (frees)
        gate_close(&group->gate);
    bool done = false;
    code = wait_for_gate(tasks_of(group->sched), &group->gate, timeout, &done);
    if (frees && done)
        groups_remove_within(pool_of(group->sched), &group->gate);
    paddock_group_unref(group);
    return code;
}

int paddock_group_wait(paddock_group *group)
{
    return await(group, PADDOCK_FOREVER, false);
}

int paddock_group_wait_for(paddock_group *group, int64_t timeout)
{
    return await(group, timeout, false);
}

/* A dedicated worker's hook would wait for its own thread. */
int paddock_group_free(paddock_group *group)
{
    if (!pool_check_group(group) && frame_belongs_to(group->sched))
        return -EDEADLK;
    return await(group, PADDOCK_FOREVER, true);
}

int paddock_group_close(paddock_group *group)
{
    int code = pool_check_group(group);
    if (!code)
        gate_close(&group->gate);
    return code;
}

int paddock_group_cancel(paddock_group *group)
{
    int code = pool_check_group(group);
    if (!code) {
        gate_cancel(&group->gate);
        finish_cancel_within(group->sched, &group->gate);
    }
    return code;
}

int paddock_group_state(const paddock_group *group)
{
    int code = pool_check_group(group);
    return code ? code : (int)gate_state(gate_flags(&group->gate));
}

paddock_group *paddock_group_ref(paddock_group *group)
{
    if (!pool_check_group(group)) {
        atomic_fetch_add(&pool_member_of(group)->references, 1);
        sched_ref(group->sched);
    }
    return group;
}

void paddock_group_unref(paddock_group *group)
{
    if (!pool_check_group(group)) {
        struct sched *sched = group->sched;
        atomic_fetch_sub(&pool_member_of(group)->references, 1);
        sched_unref(sched);
    }
}
