/* Starting and ending worker threads. One thread at a time calls these. */
#ifndef PADDOCK_SCHED_WORKER_H
#define PADDOCK_SCHED_WORKER_H

#include "sched/sched.h"

/* What every worker of a pool has in common. */
struct worker_options {
    size_t stack;
    paddock_worker_fn *start, *stop;
    void *data;
};

/* Threads that are being started together. Zero all but the first three fields. */
struct launch {
    struct sched *sched;
    const struct worker_options *options; /* outlives the threads */
    const paddock_cpuset *eligible;       /* NULL if the caller's mask is known to be those */
    unsigned started;
    struct lock lock; /* guards the rest */
    unsigned reported;
    struct parker parker;
    paddock_error error;
};

/* Starts a thread that has every asynchronous signal blocked. Returns 0 or a negative errno. */
int worker_thread(pthread_t *handle, size_t stack, void *(*run)(void *), void *arg);

/* Adds a shared worker, or one dedicated to `home`, which first moves to `cgroup` if that is not
 * NULL. A failure is kept for worker_await_launch(), and stops further launches. */
void worker_launch(struct launch *launch, paddock_group *home, const char *cgroup);

/* Waits until the threads have run their start hooks. Returns the first failure. */
int worker_await_launch(struct launch *launch, paddock_error *error);

/* Tells the shared workers, or those of `home`, to end after their turn until `kept` remain. */
void worker_retire(struct sched *sched, const paddock_group *home, unsigned kept);

/* Joins the threads that have ended. With `home`, it first waits for that group's workers to end;
 * with `all`, for every worker. They must have been told to retire. */
void worker_join(struct sched *sched, const paddock_group *home, bool all);

void worker_name(char name[16], unsigned index, bool dedicated);

#endif
