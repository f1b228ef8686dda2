/* Starting and ending worker threads. */
#include "sched/worker.h"

#include "base/clock.h"
#include "base/error.h"
#include "cgroup/join.h"
#include "sched/binding.h"
#include "sched/crew.h"
#include "sched/frame.h"
#include "sched/serve.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LEAST_STACK ((size_t)2 * 1024 * 1024)
#define PROMPT_SLICE (100 * MICROSECOND)

struct start {
    struct worker *worker;
    struct launch *launch;
    const char *cgroup;
    bool inherits_slice; /* from the dedicated worker that starts it */
};

int worker_thread(pthread_t *handle, size_t stack, void *(*run)(void *), void *arg)
{
    static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked;
    sigset_t callers;
    sigfillset(&blocked);
    for (size_t each = 0; each < sizeof synchronous / sizeof *synchronous; each++)
        sigdelset(&blocked, synchronous[each]);
    pthread_attr_t attributes;
    int code = pthread_attr_init(&attributes);
    if (code)
        return -code;
    size_t usual = 0;
    (void)pthread_attr_getstacksize(&attributes, &usual);
    stack =
        (size_t)(stack ? larger(stack, (uint64_t)PTHREAD_STACK_MIN) : larger(usual, LEAST_STACK));
    code = pthread_attr_setstacksize(&attributes, stack);
    if (!code) {
        pthread_sigmask(SIG_SETMASK, &blocked, &callers);
        code = pthread_create(handle, &attributes, run, arg);
        pthread_sigmask(SIG_SETMASK, &callers, NULL);
    }
    pthread_attr_destroy(&attributes);
    return -code;
}

void worker_name(char name[16], unsigned index, bool dedicated)
{
    (void)snprintf(name, 16, dedicated ? "paddock-d%u" : "paddock-%u", index % 1000000);
}

static void fail(struct launch *launch, const paddock_error *error)
{
    lock_take(&launch->lock);
    if (!launch->error.code)
        launch->error = *error;
    lock_give(&launch->lock);
}

/* From Linux 6.12, a woken thread with a short slice preempts one with a longer slice, instead of
 * waiting for it to end. Its share of the CPU stays the same. Older kernels report no slice, and
 * are spared the second call, which is one that seccomp filters deny. 0 is the usual slice. */
static void ask_for_slice(uint64_t slice)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } attributes = {0}; /* struct sched_attr, which the C library may not declare */
    if (!syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) &&
        attributes.policy == SCHED_OTHER && attributes.slice) {
        attributes.slice = slice;
        (void)syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

static bool settle_in(const struct start *start)
{
    struct worker *worker = start->worker;
    paddock_group *home = load_relaxed(&worker->home);
    char name[16];
    worker_name(name, worker->index, home != NULL);
    (void)pthread_setname_np(pthread_self(), name);
    atomic_store(&worker->thread, gettid());
    if (home || start->inherits_slice)
        ask_for_slice(home ? PROMPT_SLICE : 0);
    const paddock_cpuset *eligible = start->launch->eligible;
    if (eligible && !binding_has_mask(worker->sched, 0, eligible))
        binding_repair(worker, true);
    paddock_error error = {0};
    if (start->cgroup && cgroup_join_thread(start->cgroup, &error)) {
        (void)error_prefix(&error, error.code, "[group %s] ", home->name);
        fail(start->launch, &error);
        return false;
    }
    pthread_mutex_lock(&worker->binding.lock);
    worker->own_cgroup = start->cgroup != NULL;
    pthread_mutex_unlock(&worker->binding.lock);
    return true;
}

static void *run(void *arg)
{
    struct start start = *(struct start *)arg;
    free(arg);
    struct worker *worker = start.worker;
    const struct worker_options *options = start.launch->options;
    struct frame frame = {.sched = worker->sched, .worker = worker, .binding = &worker->binding};
    frame_current = &frame;
    bool settled = settle_in(&start);
    if (settled && options->start)
        options->start(options->data, worker->index);
    lock_take(&start.launch->lock);
    start.launch->reported++;
    parker_wake(&start.launch->parker);
    lock_give(&start.launch->lock);

    if (settled)
        serve(worker);
    else
        atomic_store(&worker->state, WORKER_LEAVING);
    if (settled && options->stop)
        options->stop(options->data, worker->index);
    heap_flush(&worker->sched->items, &worker->caches.items);
    heap_flush(&worker->sched->small, &worker->caches.small);
    /* After this the kernel may give the id to another thread, whose mask is not ours to repair. */
    pthread_mutex_lock(&worker->binding.lock);
    atomic_store(&worker->thread, 0);
    binding_forget(&worker->binding);
    worker->own_cgroup = false;
    pthread_mutex_unlock(&worker->binding.lock);
    frame_current = NULL;
    return NULL;
}

/* The absent worker with the lowest index that has served this crew before, or a new one. Other
 * threads read a worker's crew without a lock, so it never changes between shared and dedicated. */
static struct worker *find_worker(struct sched *sched, const paddock_group *home)
{
    struct worker *found = NULL;
    SCHED_FOR_EACH_WORKER(worker, sched)
        if (atomic_load(&worker->state) == WORKER_ABSENT && !load_relaxed(&worker->home) == !home)
            found = worker;
    if (found)
        return found;
    struct worker *worker = aligned_alloc(CACHE_LINE, sizeof *worker);
    if (!worker)
        return NULL;
    struct worker *older = atomic_load(&sched->workers);
    *worker = (struct worker){.cpu = -1,
                              .core = -1,
                              .spin.skips = 1, /* it would hold up the others' start */
                              .sched = sched,
                              .older = older,
                              .crew = &sched->crew,
                              .index = older ? older->index + 1 : 0};
    binding_init(&worker->binding, NULL);
    store_release(&sched->workers, worker);
    return worker;
}

static bool recall(struct sched *sched)
{
    SCHED_FOR_EACH_WORKER(worker, sched) {
        enum worker_state retiring = WORKER_RETIRING;
        if (!load_relaxed(&worker->home) &&
            atomic_compare_exchange_strong(&worker->state, &retiring, WORKER_SERVING))
            return true;
    }
    return false;
}

static int start_worker(struct launch *launch, paddock_group *home, const char *cgroup)
{
    struct worker *worker = find_worker(launch->sched, home);
    struct start *start = worker ? malloc(sizeof *start) : NULL;
    if (!start)
        return -ENOMEM;
    *start = (struct start){worker, launch, cgroup, paddock_worker_is_dedicated()};
    if (home) {
        store_relaxed(&worker->home, home);
        store_relaxed(&worker->woken_for, NULL);
        worker->crew = &home->crew;
    }
    atomic_store(&worker->state, WORKER_SERVING);
    int code = worker_thread(&worker->handle, launch->options->stack, run, start);
    if (code) {
        free(start);
        atomic_store(&worker->state, WORKER_ABSENT);
        /* Another worker may have left a job to it. */
        crew_announce_all(launch->sched);
    }
    return code;
}

void worker_launch(struct launch *launch, paddock_group *home, const char *cgroup)
{
    lock_take(&launch->lock);
    bool failed = launch->error.code != 0;
    lock_give(&launch->lock);
    if (failed || (!home && recall(launch->sched)))
        return;
    int code = start_worker(launch, home, cgroup);
    if (code) {
        paddock_error error;
        (void)error_system(&error, code, "cannot start a worker thread%s%s%s",
                           home ? " for [group " : "", home ? home->name : "", home ? "]" : "");
        fail(launch, &error);
    } else {
        launch->started++;
    }
}

int worker_await_launch(struct launch *launch, paddock_error *error)
{
    for (;;) {
        lock_take(&launch->lock);
        bool done = launch->reported == launch->started;
        lock_give(&launch->lock);
        if (done)
            break;
        (void)parker_park(&launch->parker, NEVER);
    }
    if (launch->error.code && error)
        *error = launch->error;
    return launch->error.code;
}

static bool serves(const struct worker *worker, const paddock_group *home)
{
    return load_relaxed(&worker->home) == home && atomic_load(&worker->state) == WORKER_SERVING;
}

void worker_retire(struct sched *sched, const paddock_group *home, unsigned kept)
{
    unsigned serving = 0;
    SCHED_FOR_EACH_WORKER(worker, sched)
        serving += serves(worker, home);
    SCHED_FOR_EACH_WORKER(worker, sched) {
        if (serving > kept && serves(worker, home)) {
            serving--;
            atomic_store(&worker->state, WORKER_RETIRING);
            crew_wake(worker);
        }
    }
}

void worker_join(struct sched *sched, const paddock_group *home, bool all)
{
    SCHED_FOR_EACH_WORKER(worker, sched) {
        enum worker_state state = atomic_load(&worker->state);
        bool waits = all || (home && load_relaxed(&worker->home) == home);
        if (state == WORKER_ABSENT || !(waits || state == WORKER_LEAVING))
            continue;
        if (!waits && atomic_load(&worker->thread))
            continue;
        (void)pthread_join(worker->handle, NULL);
        atomic_store(&worker->state, WORKER_ABSENT);
    }
}
