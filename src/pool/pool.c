/* Making, waiting for and ending a pool. */
#include "pool/pool.h"

#include "base/clock.h"
#include "base/error.h"
#include "pool/members.h"
#include "pool/watcher.h"
#include "sched/visit.h"
#include "task/finish.h"
#include "task/port.h"
#include "task/wait.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

int pool_check_aloud(const paddock_pool *pool, paddock_error *error)
{
    int code = pool_check(pool);
    if (!code)
        return 0;
    return error_set(error, code,
                     pool ? "the pool belongs to the process that forked this one"
                          : "the pool is NULL");
}

int pool_refuse_hook(paddock_pool *pool, paddock_error *error)
{
    const struct frame *frame = frame_current;
    bool in_hook = frame && frame->sched == pool_sched(pool) && frame->worker && !frame->group;
    return in_hook ? error_set(error, -EDEADLK, "a worker's hook cannot change its pool") : 0;
}

static void destroy(struct sched *sched)
{
    paddock_pool *pool = pool_of(sched);
    for (struct tenancy *tenancy = pool->tenancies, *older; tenancy; tenancy = older) {
        older = tenancy->older;
        free(tenancy);
    }
    members_destroy(pool);
    tasks_destroy(&pool->tasks);
    free(pool);
}

/* Once its threads have ended. What is left serves only the handles that outlive it. */
static void release(paddock_pool *pool)
{
    struct sched *sched = pool_sched(pool);
    atomic_store(&pool->tasks.freed, true);
    sched_shut(sched);
    machine_close(sched->machine);
    paddock_topology_clear(&pool->topology);
    if (atomic_load(&sched->references) > 1)
        sched_trim(sched, true);
    sched_unref(sched);
}

/* If the kinds of CPU cannot be read now, the cost stays a hint that does nothing. */
static void learn_costs(struct tasks *tasks)
{
    paddock_pool *pool = pool_of(&tasks->sched);
    (void)watcher_change(pool, &(struct change){.needs = PADDOCK_NEED_CLASSES | PADDOCK_NEED_CORES},
                         NULL);
}

static int allocate(paddock_pool **made, const paddock_pool_options *options)
{
    paddock_pool *pool = aligned_alloc(CACHE_LINE, sizeof *pool);
    *made = pool;
    if (!pool)
        return -ENOMEM;
    memset(pool, 0, sizeof *pool);
    pool->worker_options =
        (struct worker_options){options->settings ? options->settings->stack : 0,
                                options->worker_start, options->worker_stop, options->data};
    pool->changed = options->changed;
    pool->provided = options->provider != NULL;
    pool->tasks.learn_costs = learn_costs;
    pthread_mutex_init(&pool->change_lock, NULL);
    pthread_mutex_init(&pool->join_lock, NULL);
    pool->names_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    pool_sched(pool)->destroy = destroy;
    pool_sched(pool)->timer = &pool->watcher_parker;
    return tasks_init(&pool->tasks);
}

static int start(paddock_pool *pool, const paddock_settings *settings, paddock_error *error)
{
    struct sched *sched = pool_sched(pool);
    int code = settings ? paddock_settings_validate(settings, error) : 0;
    struct change change = {.settings = settings ? settings : &(paddock_settings){0}, .look = true};
    if (!code)
        code = watcher_change(pool, &change, error);
    if (!code)
        code = watcher_start(pool, error);
    if (code) {
        watcher_retire_all(pool);
        worker_join(sched, NULL, true);
    }
    return code;
}

int paddock_pool_new(paddock_pool **pool, const paddock_pool_options *options, paddock_error *error)
{
    static const paddock_pool_options no_options;
    options = options ? options : &no_options;
    if (pool)
        *pool = NULL;
    struct machine *machine = NULL;
    int code = machine_open(&machine, options->provider, options->sysroot, error);
    if (!code && (!pool || !ARE_ZERO(options->reserved)))
        code = error_set(error, -EINVAL,
                         pool ? "the options' reserved fields must be zero"
                              : "there is nowhere to put the pool");
    if (code || !pool) {
        machine_close(machine);
        return code;
    }
    paddock_pool *made = NULL;
    code = allocate(&made, options);
    if (made)
        pool_sched(made)->machine = machine;
    code = code ? error_system(error, code, "cannot make a pool")
                : start(made, options->settings, error);
    if (!code)
        *pool = made;
    else if (made)
        release(made);
    else
        machine_close(machine);
    return code;
}

int paddock_pool_open(paddock_pool **pool, const char *ini_path, paddock_error *error)
{
    paddock_settings *settings = NULL;
    if (pool)
        *pool = NULL;
    int code = paddock_settings_load(&settings, ini_path, error);
    if (code)
        return code;
    code = paddock_pool_new(pool, &(paddock_pool_options){.settings = settings}, error);
    paddock_settings_free(settings);
    return code ? error_prefix(error, code, "%s: ", ini_path) : 0;
}

/* As pool_check(), for a call that would wait for the caller's own job. */
static int check_outside(paddock_pool *pool)
{
    int code = pool_check(pool);
    return !code && frame_is_within(&pool_sched(pool)->gate) ? -EDEADLK : code;
}

int paddock_pool_wait_for(paddock_pool *pool, int64_t timeout)
{
    int code = check_outside(pool);
    if (code)
        return code;
    sched_ref(pool_sched(pool));
    code = wait_for_gate(&pool->tasks, &pool_sched(pool)->gate, timeout, NULL);
    sched_unref(pool_sched(pool));
    return code;
}

int paddock_pool_wait(paddock_pool *pool)
{
    return paddock_pool_wait_for(pool, PADDOCK_FOREVER);
}

int paddock_pool_pump(paddock_pool *pool, unsigned most)
{
    int code = check_outside(pool);
    if (code)
        return code;
    struct detour detour;
    detour.taken = false;
    most = (unsigned)smaller(most, INT_MAX);
    struct pump pump = {.claim = CAP_NEW_WORK, .detour = &detour, .most = most, .deadline = NEVER};
    for (unsigned ran = 1; ran && pump.most; pump.most -= ran)
        ran = visit_pump(pool_sched(pool), &pump);
    placement_return(&detour, pool_sched(pool));
    return (int)(most - pump.most);
}

/* Closing may let another thread's join return and free the pool, hence the reference. */
static int shut(paddock_pool *pool, bool cancel)
{
    int code = pool_check(pool);
    if (code)
        return code;
    struct sched *sched = pool_sched(pool);
    sched_ref(sched);
    (cancel ? gate_cancel : gate_close)(&sched->gate);
    if (cancel)
        finish_cancel_within(sched, &sched->gate);
    parker_wake(&pool->watcher_parker);
    if (!atomic_exchange(&pool->closed, 1))
        futex_wake(&pool->closed);
    sched_unref(sched);
    return 0;
}

int paddock_pool_close(paddock_pool *pool)
{
    return shut(pool, false);
}

int paddock_pool_cancel(paddock_pool *pool)
{
    return shut(pool, true);
}

int paddock_pool_state(const paddock_pool *pool)
{
    int code = pool_check(pool);
    return code ? code : (int)gate_state(gate_flags(&pool->tasks.sched.gate));
}

/* As pool_check(), for a call that would wait for the caller's own thread. */
static int check_stranger(paddock_pool *pool)
{
    int code = pool_check(pool);
    return !code && frame_belongs_to(pool_sched(pool)) ? -EDEADLK : code;
}

int paddock_pool_join_for(paddock_pool *pool, int64_t timeout)
{
    int code = check_stranger(pool);
    if (code)
        return code;
    sched_ref(pool_sched(pool));
    uint64_t deadline = clock_deadline(timeout);
    while (!atomic_load(&pool->closed) && !clock_passed(deadline))
        futex_wait(&pool->closed, 0, deadline);
    /* The threads end after the work, and some of that may be for the caller alone to run. */
    if (paddock_pool_state(pool) != PADDOCK_STATE_OPEN)
        code = wait_for(&pool->tasks, (struct target){TARGET_GATE, &pool_sched(pool)->gate, 0},
                        deadline, WAIT_PLAINLY);
    if (!code)
        code = watcher_join(pool, deadline);
    sched_unref(pool_sched(pool));
    return code;
}

int paddock_pool_join(paddock_pool *pool)
{
    return paddock_pool_join_for(pool, PADDOCK_FOREVER);
}

int paddock_pool_free(paddock_pool *pool)
{
    int code = check_stranger(pool);
    if (code)
        return code;
    (void)paddock_pool_close(pool);
    port_close_all(&pool->tasks);
    code = paddock_pool_wait(pool);
    /* The watcher would do this, but only after it has been woken itself. */
    pthread_mutex_lock(&pool->change_lock);
    if (!pool->finished)
        watcher_retire_all(pool);
    pthread_mutex_unlock(&pool->change_lock);
    (void)watcher_join(pool, NEVER);
    release(pool);
    return code;
}
