/* The pool's own thread. */
#include "pool/watcher.h"

#include "base/clock.h"
#include "base/error.h"
#include "pool/probe.h"
#include "sched/binding.h"
#include "sched/count.h"
#include "sched/pacing.h"
#include "task/finish.h"
#include "task/port.h"

#include <unistd.h>

/* The kernel announces no change of a cpuset or a quota, so the watcher has to look. */
#define LOOK_INTERVAL SECOND

/* So many have a choice of whom to steal from. The caches that guide it are read at the first look,
 * since that would take most of a large pool's start. */
enum { MANY_WORKERS = 4 };

/* A change that a job has asked for. */
struct errand {
    struct errand *next;
    struct change *change;
    paddock_error *error;
    int code;
    atomic_uint done;
};

static int change_here(paddock_pool *pool, struct change *change, paddock_error *error)
{
    pthread_mutex_lock(&pool->change_lock);
    int code = change_apply(pool, change, error);
    pthread_mutex_unlock(&pool->change_lock);
    return code;
}

/* A new thread inherits its maker's cgroup and memory policy, so a placed worker makes none. */
static bool is_placed_job(paddock_pool *pool)
{
    const struct frame *frame = frame_in(pool_sched(pool));
    return frame && frame->worker && (frame->worker->own_cgroup || frame->binding->bound.node >= 0);
}

static int send_errand(paddock_pool *pool, struct change *change, paddock_error *error)
{
    struct errand errand = {.next = atomic_load(&pool->errands), .change = change, .error = error};
    while (!atomic_compare_exchange_weak(&pool->errands, &errand.next, &errand)) {
    }
    parker_wake(&pool->watcher_parker);
    while (!atomic_load(&errand.done))
        futex_wait(&errand.done, 0, NEVER);
    return errand.code;
}

static void run_errands(paddock_pool *pool)
{
    for (struct errand *errand = atomic_exchange(&pool->errands, NULL), *next; errand;
         errand = next) {
        next = errand->next;
        errand->code = change_here(pool, errand->change, errand->error);
        atomic_store(&errand->done, 1);
        futex_wake(&errand->done);
    }
}

static void tell_owner(paddock_pool *pool, const struct change *change)
{
    if (change->followed && pool->changed)
        pool->changed(pool->worker_options.data, pool);
}

int watcher_change(paddock_pool *pool, struct change *change, paddock_error *error)
{
    int code = pool_refuse_hook(pool, error);
    if (code)
        return code;
    code =
        is_placed_job(pool) ? send_errand(pool, change, error) : change_here(pool, change, error);
    tell_owner(pool, change);
    return code;
}

/* A seccomp filter can be added at any time. */
static bool binding_was_lost(paddock_pool *pool)
{
    if (!pool->can_bind || machine_can_bind(pool_sched(pool)->machine))
        return false;
    pool->probed_masks = false;
    return !probe_masks(pool);
}

static void look(paddock_pool *pool)
{
    struct sched *sched = pool_sched(pool);
    struct change change = {.look = true};
    pthread_mutex_lock(&pool->change_lock);
    if (load_relaxed(&sched->shared_workers) >= MANY_WORKERS &&
        load_relaxed(&sched->cpu_count) >= MANY_WORKERS)
        change.needs = PADDOCK_NEED_CACHES & ~pool->needs;
    if (machine_changed(sched->machine, &pool->topology) || pool->behind ||
        binding_was_lost(pool) || change.needs) {
        (void)change_apply(pool, &change, NULL);
    } else {
        /* Linux 6.1 drops every pin when a cpuset changes, even if it then changes back. */
        SCHED_FOR_EACH_WORKER(worker, sched)
            binding_repair(worker, false);
        worker_join(sched, NULL, false);
    }
    pthread_mutex_unlock(&pool->change_lock);
    tell_owner(pool, &change);
    finish_expire_all(&pool->tasks);
    sched_trim(sched, !count_within(sched, &sched->gate, COUNT_UNFINISHED));
}

void watcher_retire_all(paddock_pool *pool)
{
    SCHED_FOR_EACH_WORKER(worker, pool_sched(pool))
        if (atomic_load(&worker->state) == WORKER_SERVING)
            worker_retire(pool_sched(pool), load_relaxed(&worker->home), 0);
}

static bool has_finished(paddock_pool *pool, struct gate_listener *listener)
{
    struct sched *sched = pool_sched(pool);
    if (!(gate_flags(&sched->gate) & GATE_CLOSED))
        return false;
    gate_listen(&sched->gate, listener, GATE_QUIET);
    return count_is_quiet_within(sched, &sched->gate);
}

static void *watch(void *arg)
{
    paddock_pool *pool = arg;
    struct sched *sched = pool_sched(pool);
    struct frame frame = {.sched = sched};
    frame_current = &frame;
    (void)pthread_setname_np(pthread_self(), "paddock-watch");
    machine_set_witness(sched->machine, gettid());
    struct gate_listener listener = gate_listener_for(&pool->watcher_parker);
    for (uint64_t next_look = clock_now() + LOOK_INTERVAL; !has_finished(pool, &listener);) {
        (void)parker_park(&pool->watcher_parker, smaller(next_look, pacing_next_review(sched)));
        run_errands(pool);
        uint64_t now = clock_now();
        pacing_review(sched, now);
        if (now >= next_look) {
            next_look = now + LOOK_INTERVAL;
            look(pool);
        }
    }
    gate_listen(&sched->gate, &listener, 0);
    port_signal_all(&pool->tasks);
    pthread_mutex_lock(&pool->change_lock);
    pool->finished = true;
    machine_set_witness(sched->machine, 0);
    watcher_retire_all(pool);
    pthread_mutex_unlock(&pool->change_lock);
    /* No change touches the workers now, and their stop hooks may still need the lock. */
    worker_join(sched, NULL, true);
    frame_current = NULL;
    atomic_store(&pool->ended, 1);
    futex_wake(&pool->ended);
    return NULL;
}

int watcher_start(paddock_pool *pool, paddock_error *error)
{
    int code = worker_thread(&pool->watcher, 0, watch, pool);
    pool->watcher_joinable = !code;
    return code ? error_system(error, code, "cannot start the pool's watcher thread") : 0;
}

int watcher_join(paddock_pool *pool, uint64_t deadline)
{
    while (deadline != NEVER && !atomic_load(&pool->ended)) {
        if (clock_passed(deadline))
            return -ETIMEDOUT;
        futex_wait(&pool->ended, 0, deadline);
    }
    pthread_mutex_lock(&pool->join_lock);
    if (pool->watcher_joinable)
        (void)pthread_join(pool->watcher, NULL);
    pool->watcher_joinable = false;
    pthread_mutex_unlock(&pool->join_lock);
    return 0;
}
