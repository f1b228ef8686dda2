/* A pool: the scheduler and the task layer, with the settings and the machine that drive them. */
#ifndef PADDOCK_POOL_POOL_H
#define PADDOCK_POOL_POOL_H

#include "plan/plan.h"
#include "sched/worker.h"
#include "task/task.h"

#define POOL_NAME_BUCKETS 256

/* A group, with what the scheduler need not know. */
struct member {
    paddock_group group;

    /* Changed under both of the pool's locks, and read under either. */
    paddock_group_settings settings; /* `cgroup` is its own copy */
    paddock_policy policy;
    paddock_status start; /* its counters when it was opened */
    struct member *same_bucket;
    bool from_file;

    atomic_bool live;
    atomic_bool lent; /* by paddock_pool_group(), so it is never used for another group */
    atomic_uint references;
    bool reserved; /* by a change that is under way */
};

/* A context's gate. Workers may still be looking at one that was given up, so it is kept for the
 * next context rather than freed. */
struct tenancy {
    struct gate gate;
    struct sched *sched;
    struct tenancy *older;
    unsigned number; /* 0 while it is spare */
};

struct errand;

struct paddock_pool {
    struct tasks tasks;

    /* Fixed. */
    struct worker_options worker_options;
    paddock_change_fn *changed;
    struct member *default_group;
    bool provided;
    pthread_t watcher;

    /* Held through each change, and to use the machine's snapshots. Scheduling never takes it. */
    pthread_mutex_t change_lock;
    paddock_settings settings; /* without the groups */
    paddock_topology topology;
    unsigned needs;
    bool can_bind, probed_masks, memory_forbidden;
    bool finished; /* its workers have been told to end */
    bool behind;   /* a change was followed only in part */
    uint64_t serial;
    unsigned contexts;
    struct tenancy *tenancies;

    /* Taken after the first, and only for a moment. */
    pthread_rwlock_t names_lock;
    struct member *buckets[POOL_NAME_BUCKETS];
    paddock_summary summary; /* the part that changes set */

    /* The watcher's. */
    struct parker watcher_parker;
    _Atomic(struct errand *) errands;
    atomic_uint closed; /* 1 once its gate is, for a join to sleep on */
    atomic_uint ended;  /* 1 once the workers have been joined */
    pthread_mutex_t join_lock;
    bool watcher_joinable;
};

_Static_assert(offsetof(struct paddock_pool, tasks) == 0, "see tasks_of_pool()");

static inline struct sched *pool_sched(paddock_pool *pool)
{
    return &pool->tasks.sched;
}

static inline paddock_pool *pool_of(struct sched *sched)
{
    return CONTAINER_OF(sched, paddock_pool, tasks.sched);
}

static inline struct member *pool_member(paddock_pool *pool, unsigned index)
{
    return CONTAINER_OF(sched_group(pool_sched(pool), index), struct member, group);
}

static inline struct member *pool_member_of(paddock_group *group)
{
    return CONTAINER_OF(group, struct member, group);
}

#define POOL_FOR_EACH_INDEX(index, pool)                                                           \
    for (unsigned(index) = 0; (index) < sched_group_count(pool_sched(pool)); (index)++)

/* Return 0, -EINVAL or -ECHILD. */

static inline int pool_check(const paddock_pool *pool)
{
    if (!pool)
        return -EINVAL;
    return sched_is_forked(&pool->tasks.sched) ? -ECHILD : 0;
}

static inline int pool_check_group(const paddock_group *group)
{
    return group ? pool_check(pool_of(group->sched)) : -EINVAL;
}

/* As pool_check(), with a message. */
int pool_check_aloud(const paddock_pool *pool, paddock_error *error);

/* Returns -EDEADLK if the caller is a worker's start or stop hook, and otherwise 0. A change may be
 * waiting for the hook, so it must not take the change lock. */
int pool_refuse_hook(paddock_pool *pool, paddock_error *error);

#endif
