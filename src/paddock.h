/* paddock: one set of worker threads for many named groups of work.
 *
 * This header is the whole public API, and the source of the manual pages in section 3.
 *
 * Calls return 0 or a negative errno unless they say otherwise. Any call may return -EINVAL for a
 * NULL handle, and -ECHILD in the child after fork(). Rejected work never runs, and its argument
 * still belongs to the caller. Options, `error`, `code` and `result` pointers may be NULL.
 *
 * A zeroed struct means the defaults. Leave `reserved` fields zero: new fields take their place.
 * Times are nanoseconds. A timeout of PADDOCK_FOREVER never passes; any other of 0 or less polls.
 *
 * SPDX-License-Identifier: MIT */
#ifndef PADDOCK_H
#define PADDOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct paddock_pool paddock_pool;
typedef struct paddock_group paddock_group;
typedef struct paddock_scope paddock_scope;
typedef struct paddock_port paddock_port;
typedef struct paddock_context paddock_context;

/* A job. Returns 0, or its own failure code. */
typedef int paddock_fn(void *arg);

/* Releases what `data` owns. */
typedef void paddock_cleanup_fn(void *data);

enum paddock_outcome { PADDOCK_OK, PADDOCK_FAILED, PADDOCK_CANCELLED, PADDOCK_REFUSED };

/* Of a pool, group, scope or context. It only ever moves forward. */
enum paddock_state { PADDOCK_STATE_OPEN, PADDOCK_STATE_CLOSED, PADDOCK_STATE_CANCELLED };

/* How a job ended. */
typedef struct paddock_result {
    enum paddock_outcome outcome;
    int code; /* what its function returned; a child's failure if that was 0; 0 if it did not run */
    bool ran;
} paddock_result;

/* Why a call failed, in one line that is fit to print. */
typedef struct paddock_error {
    int code;
    char message[1020];
} paddock_error;

#define PADDOCK_FOREVER INT64_C(-1)

/* == paddock_cpuset: sets of CPUs == */

#define PADDOCK_MAX_CPUS 8192 /* the most that Linux can be built for */

typedef struct paddock_cpuset {
    unsigned long words[PADDOCK_MAX_CPUS / (8 * sizeof(unsigned long))];
} paddock_cpuset;

/* Reads a kernel list such as "0-3,8". Spaces may separate or surround its items.
 * Errors: -EINVAL for bad text; -ERANGE for a CPU of PADDOCK_MAX_CPUS or more. */
int paddock_cpuset_parse(paddock_cpuset *set, const char *list, paddock_error *error);

/* Writes a kernel list. Like snprintf(), returns the length of the whole text. */
size_t paddock_cpuset_format(const paddock_cpuset *set, char *text, size_t size);

/* Adds one CPU.
 * Errors: -ERANGE for a CPU of PADDOCK_MAX_CPUS or more. */
int paddock_cpuset_add(paddock_cpuset *set, unsigned cpu);

/* Tells whether `cpu` is in the set. */
bool paddock_cpuset_has(const paddock_cpuset *set, unsigned cpu);

/* Returns the number of CPUs in the set. */
unsigned paddock_cpuset_count(const paddock_cpuset *set);

/* == paddock_topology: the machine as a pool sees it == */

enum paddock_cache_type { PADDOCK_CACHE_UNIFIED, PADDOCK_CACHE_DATA, PADDOCK_CACHE_INSTRUCTION };

typedef struct paddock_cache {
    unsigned level;
    enum paddock_cache_type type;
    uint64_t size; /* bytes; 0 if unknown */
    unsigned line; /* bytes; 0 if unknown */
    paddock_cpuset cpus;
} paddock_cache;

typedef struct paddock_node {
    unsigned id; /* the kernel's number */
    paddock_cpuset cpus;
} paddock_node;

/* A snapshot. Every set lies within `cpus` and no core, package, node or cache is empty. The
 * arrays come from malloc() and belong to the snapshot. */
typedef struct paddock_topology {
    paddock_cpuset cpus;                    /* the eligible CPUs */
    paddock_cpuset performance, efficiency; /* both empty on a uniform machine */
    paddock_cpuset isolated;                /* CPUs that the kernel does not balance */
    paddock_cpuset *cores;                  /* a CPU whose core is unknown is in none */
    size_t core_count;
    paddock_cpuset *packages;
    size_t package_count;
    paddock_node *nodes;
    size_t node_count;
    paddock_cache *caches;
    size_t cache_count;
    unsigned *capacities; /* one for each eligible CPU in rising order, or NULL if unknown */
    unsigned *distances;  /* node_count rows of node_count, or NULL if unknown */
    double quota;         /* CPUs' worth of time; 0 for none */
    uint64_t period;      /* the time over which the quota is measured */
    uint64_t reserved[8];
} paddock_topology;

/* The parts of a snapshot that cost time to read. The CPUs and the quota are always needed. */
enum paddock_need {
    PADDOCK_NEED_CORES = 1,
    PADDOCK_NEED_PACKAGES = 2,
    PADDOCK_NEED_NODES = 4,
    PADDOCK_NEED_CACHES = 8,
    PADDOCK_NEED_CLASSES = 16, /* capacities, performance and efficiency */
    PADDOCK_NEED_ALL = 31
};

/* Where a pool learns about the machine. The pool copies this table, and uses it from any of its
 * threads until they have ended. Each function returns 0 or a negative errno. `thread` is a kernel
 * thread id, or 0 for the caller. Without the two mask functions, binding is not possible. */
typedef struct paddock_provider {
    /* Fills a zeroed snapshot with at least the parts in `needs`. It is called again about once a
     * second, and the pool follows what it says. */
    int (*discover)(void *data, unsigned needs, paddock_topology *topology, paddock_error *error);
    int (*get_mask)(void *data, int thread, paddock_cpuset *mask);
    int (*set_mask)(void *data, int thread, const paddock_cpuset *mask);
    paddock_cleanup_fn *release; /* optional; called once, also if the pool cannot be made */
    void *data;
    uint64_t reserved[4];
} paddock_provider;

/* What works here. `notes` says in words what does not, one line each. */
typedef struct paddock_capabilities {
    bool binding; /* masks can be read, and no attempt to set one was forbidden */
    bool cores;   /* every eligible CPU's core is known */
    bool caches;
    bool nodes;
    bool limits; /* the cgroup's limits can be read */
    char notes[2043];
    uint64_t reserved[4];
} paddock_capabilities;

/* Reads the whole machine: this one, or the files beneath `sysroot` if that is not NULL.
 * `capabilities` may be NULL.
 * Errors: -ENOENT or -ENOTDIR for a bad `sysroot`; -ENOMEM. */
int paddock_topology_read(paddock_topology *topology, paddock_capabilities *capabilities,
                          const char *sysroot, paddock_error *error);

/* Frees a snapshot's arrays and zeroes it. */
void paddock_topology_clear(paddock_topology *topology);

/* == paddock_settings: typed settings and INI files == */

#define PADDOCK_NAME_SIZE 32
#define PADDOCK_MAX_GROUPS 1024 /* in one file or one paddock_settings */
#define PADDOCK_MAX_WORKERS 4096

enum { PADDOCK_WORKERS_AUTO = 0, PADDOCK_WORKERS_CPUS = -1, PADDOCK_WORKERS_NONE = -2 };
enum { PADDOCK_SPIN_AUTO = 0, PADDOCK_SPIN_NEVER = -1 };
enum paddock_switch { PADDOCK_DEFAULT, PADDOCK_YES, PADDOCK_NO };
enum paddock_share { PADDOCK_SHARE_JOBS, PADDOCK_SHARE_TIME };
enum paddock_pacing { PADDOCK_PACING_AUTO, PADDOCK_PACING_ON, PADDOCK_PACING_OFF };
enum paddock_strength { PADDOCK_PREFERRED, PADDOCK_REQUIRED };
enum paddock_cost { PADDOCK_COST_ANY, PADDOCK_COST_HEAVY, PADDOCK_COST_LIGHT };
enum paddock_memory { PADDOCK_MEMORY_DEFAULT, PADDOCK_MEMORY_NODE };
enum paddock_locality {
    PADDOCK_LOCALITY_DEFAULT,
    PADDOCK_LOCALITY_NONE,
    PADDOCK_LOCALITY_AUTO,
    PADDOCK_LOCALITY_REUSE,
    PADDOCK_LOCALITY_SPREAD
};

/* A [group NAME] section; paddock.ini(5) explains each key. */
typedef struct paddock_group_settings {
    char name[PADDOCK_NAME_SIZE];
    unsigned weight; /* 0: 1 */
    unsigned priority;
    unsigned concurrency; /* 0: auto */
    unsigned dedicated;
    enum paddock_switch shared;
    enum paddock_switch paced;
    uint64_t limit;          /* 0: none */
    paddock_cpuset cpus;     /* empty: all */
    bool cpus_are_positions; /* among the eligible CPUs, as with `+` in a file */
    unsigned cache_level;    /* 0: no cache */
    unsigned cache_index;
    bool has_node;
    unsigned node;
    enum paddock_strength strength;
    enum paddock_locality locality;
    enum paddock_cost cost;
    enum paddock_switch prefer_same_worker;
    enum paddock_memory memory;
    const char *cgroup;
    uint64_t reserved[8];
} paddock_group_settings;

/* The [pool] section and the groups. Fill one in yourself, or load one and adjust it. */
typedef struct paddock_settings {
    int workers; /* a count, or a PADDOCK_WORKERS_ value */
    unsigned spare;
    uint64_t limit; /* 0: none */
    enum paddock_share share;
    enum paddock_locality locality;
    enum paddock_pacing pacing;
    int64_t spin; /* a time, or a PADDOCK_SPIN_ value */
    size_t stack; /* bytes; 0: auto */
    paddock_group_settings *groups;
    size_t group_count;
    uint64_t reserved[8];
} paddock_settings;

/* Loads an INI file. It starts nothing and looks at nothing but the file.
 * Errors: -EINVAL for a mistake in it; -EFBIG over 1 MiB; -EISDIR; those of open(2); -ENOMEM. */
int paddock_settings_load(paddock_settings **settings, const char *ini_path, paddock_error *error);

/* Loads INI text from memory. `name` stands for the file in messages.
 * Errors: -EINVAL for a mistake in it; -EFBIG over 1 MiB; -ENOMEM. */
int paddock_settings_parse(paddock_settings **settings, const char *text, size_t length,
                           const char *name, paddock_error *error);

/* Returns the settings of the group with this name, or NULL if there is none. */
paddock_group_settings *paddock_settings_group(const paddock_settings *settings, const char *name);

/* Checks typed settings by the same rules as a file.
 * Errors: -EINVAL. */
int paddock_settings_validate(const paddock_settings *settings, paddock_error *error);

/* Writes valid settings as an INI file that loads to the same values.
 * Errors: -EINVAL; -EIO. */
int paddock_settings_write(const paddock_settings *settings, FILE *out);

/* Frees loaded settings. Whatever you pointed their fields at stays yours. */
void paddock_settings_free(paddock_settings *settings);

/* == paddock_pool: make, wait for and end a pool == */

typedef void paddock_worker_fn(void *data, unsigned worker);
typedef void paddock_change_fn(void *data, paddock_pool *pool);

typedef struct paddock_pool_options {
    const paddock_settings *settings; /* copied */
    const paddock_provider *provider; /* NULL: sysfs and cgroups */
    const char *sysroot;              /* where the default provider reads; NULL: this machine */
    paddock_worker_fn *worker_start;  /* on each worker, before its first job */
    paddock_worker_fn *worker_stop;   /* on each worker, after its last job */
    paddock_change_fn *changed;       /* after the pool has followed a change of CPUs or quota */
    void *data;                       /* for those three */
    uint64_t reserved[8];
} paddock_pool_options;

/* Makes a pool and starts its threads. A worker's hook may submit work and read counters. Changing
 * the pool there, making a group or a context, or asking for its capabilities, is -EDEADLK.
 * Errors: -EINVAL for bad settings or an inconsistent snapshot; -ENODEV for a required group that
 * cannot be placed; -EAGAIN if a thread cannot start; -ENOMEM; those of joining a `cgroup`. */
int paddock_pool_new(paddock_pool **pool, const paddock_pool_options *options,
                     paddock_error *error);

/* Makes a pool from an INI file.
 * Errors: those of paddock_settings_load() and paddock_pool_new(). */
int paddock_pool_open(paddock_pool **pool, const char *ini_path, paddock_error *error);

/* Returns the group with this name, the default group for NULL, or NULL if there is none. The
 * handle lives as long as the pool. */
paddock_group *paddock_pool_group(paddock_pool *pool, const char *name);

/* Waits until accepted work and its cleanups are done, and closes nothing. Returns 0 or, once, the
 * first failure code that no handle, scope, callback or handler was there to receive; a refusal
 * counts as -ENODEV. That code is the job's own, so jobs should fail with positive ones if the
 * caller has to tell them from the errors below.
 * Errors: -EDEADLK from one of the pool's jobs; -ETIMEDOUT. */
int paddock_pool_wait(paddock_pool *pool);
int paddock_pool_wait_for(paddock_pool *pool, int64_t timeout);

/* Runs up to `most` ready jobs on the calling thread, and returns how many ran. It does not wait
 * for work. Each job runs under its group's placement, and the thread's own is then restored.
 * Errors: -EDEADLK from one of the pool's jobs. */
int paddock_pool_pump(paddock_pool *pool, unsigned most);

/* Refuses new work and lets accepted work finish, after which the threads end. Does not block. */
int paddock_pool_close(paddock_pool *pool);

/* Closes, skips what has not started and asks running work to stop. Does not block. */
int paddock_pool_cancel(paddock_pool *pool);

/* Returns an enum paddock_state. */
int paddock_pool_state(const paddock_pool *pool);

/* Waits for the pool's threads to end, without closing it: some other thread has to.
 * Errors: -EDEADLK from one of the pool's threads; -ETIMEDOUT. */
int paddock_pool_join(paddock_pool *pool);
int paddock_pool_join_for(paddock_pool *pool, int64_t timeout);

/* Closes the pool and its ports, waits, and frees it. Returns as paddock_pool_wait(). Task handles
 * end here. Scopes, ports and contexts answer -ESHUTDOWN until they are freed themselves.
 * Errors: -EDEADLK from one of the pool's threads or jobs, and then nothing is freed.
 * Threads: Meanwhile, other threads may use only scopes, ports, contexts and groups that they hold
 * a reference to, or be waiting for or joining the pool. */
int paddock_pool_free(paddock_pool *pool);

/* == paddock_pool_reload: change a running pool == */

/* Applies a file, or typed settings, entirely or not at all. Handles and queued jobs survive, and
 * groups made in code are untouched. A group whose section is gone returns to the defaults.
 * Errors: those of paddock_pool_open(); -EBUSY for a change that needs a restart; -EEXIST for the
 * name of a group made in code; -ESHUTDOWN. */
int paddock_pool_reload(paddock_pool *pool, const char *ini_path, paddock_error *error);
int paddock_pool_apply(paddock_pool *pool, const paddock_settings *settings, paddock_error *error);

/* Looks at the CPUs and the quota now, instead of within a second, and follows them.
 * Errors: those of the provider; -EAGAIN if a thread cannot start; -ENOMEM; -ESHUTDOWN. */
int paddock_pool_refresh(paddock_pool *pool, paddock_error *error);

/* Changes the `workers` setting alone.
 * Errors: -EINVAL; -EBUSY to or from PADDOCK_WORKERS_NONE; -EAGAIN; -ENOMEM; -ESHUTDOWN. */
int paddock_pool_resize(paddock_pool *pool, int workers, paddock_error *error);

/* == paddock_group: groups and their handles == */

/* Receives a plain job that failed or was skipped. It runs as the group's work. */
typedef void paddock_failure_fn(void *data, paddock_fn *fn, void *arg, paddock_result result);

/* Adds a group to a running pool. It lasts until it or the pool is freed.
 * Errors: -EEXIST for a name in use; -ENOSPC if the pool has 8192 groups, counting freed ones that
 * paddock_pool_group() gave out; -ESHUTDOWN; those of paddock_pool_new(). */
int paddock_group_new(paddock_group **group, paddock_pool *pool,
                      const paddock_group_settings *settings, paddock_error *error);

/* Sets the group's failure handler, or clears it for NULL. */
int paddock_group_on_failure(paddock_group *group, paddock_failure_fn *handler, void *data);

/* As paddock_pool_wait(), for this group's work.
 * Errors: -EDEADLK from one of the pool's jobs; -ETIMEDOUT; -ESHUTDOWN once it has been freed. */
int paddock_group_wait(paddock_group *group);
int paddock_group_wait_for(paddock_group *group, int64_t timeout);

/* As paddock_pool_close(), paddock_pool_cancel() and paddock_pool_state(). A group's state is the
 * furthest of its own, its context's and its pool's. */
int paddock_group_close(paddock_group *group);
int paddock_group_cancel(paddock_group *group);
int paddock_group_state(const paddock_group *group);

/* Closes and waits, and returns as paddock_group_wait(). A group that was made in code is then
 * removed: its dedicated workers end and its name is free again.
 * Errors: those of paddock_group_wait(). */
int paddock_group_free(paddock_group *group);

/* Takes a reference, and returns `group`. The handle then outlives the group and the pool, and
 * answers -ESHUTDOWN when they are gone. */
paddock_group *paddock_group_ref(paddock_group *group);

/* Drops a reference taken with paddock_group_ref(). It drops no jobs. */
void paddock_group_unref(paddock_group *group);

/* == paddock_submit: plain jobs == */

typedef struct paddock_job {
    paddock_fn *fn;
    void *arg;
} paddock_job;

/* Queues a job with no handle, parent or children. It never blocks.
 * Errors: -ESHUTDOWN if closed; -EAGAIN at the limit; -ENODEV if a required group has lost its
 * CPUs; -ENOMEM. */
int paddock_submit(paddock_group *group, paddock_fn *fn, void *arg);

/* Queues `count` jobs in order: all of them, or none.
 * Errors: those of paddock_submit(). */
int paddock_submit_batch(paddock_group *group, const paddock_job *jobs, size_t count);

/* Tells the running job whether it has been asked to stop, or its deadline has passed. Outside a
 * job it is false. */
bool paddock_cancelled(void);

/* Returns the index of the worker that calls it: small, and unique among a pool's live workers.
 * Errors: -ESRCH on any other thread. */
int paddock_worker_index(void);

/* Tells whether the caller is a dedicated worker. */
bool paddock_worker_is_dedicated(void);

/* Returns the monotonic clock, which deadlines and events use. */
uint64_t paddock_now(void);

/* == paddock_task: jobs with an identity == */

/* A handle. Copy it freely; it is good until it is released or the pool is freed. */
typedef struct paddock_task {
    void *node;
    uint64_t generation;
} paddock_task;

/* A name for profiling, from paddock_profile_label(); 0 for none. */
typedef uint16_t paddock_label;

enum paddock_urgency { PADDOCK_NORMAL, PADDOCK_CRITICAL, PADDOCK_BACKGROUND };

/* Receives a task's outcome, on the thread that dispatches its port. */
typedef void paddock_done_fn(void *data, paddock_result result);

typedef struct paddock_task_options {
    const paddock_task *after; /* prerequisites: unless all succeed, the task is cancelled */
    size_t after_count;
    paddock_scope *scope;
    uint64_t deadline;           /* a paddock_now() time; 0: the parent's, or none */
    paddock_cleanup_fn *cleanup; /* gets `arg` once, run or not, before the outcome can be seen */
    enum paddock_urgency urgency;
    enum paddock_cost cost; /* PADDOCK_COST_ANY: the group's */
    paddock_label label;    /* 0: the scope's */
    bool detached;          /* not a child of the task that submits it */
    bool run_on_port;       /* `fn` runs on the port's owner, and nowhere else */
    paddock_port *port;     /* where the outcome is delivered */
    paddock_done_fn *done;  /* needs `port` */
    void *done_data;
    paddock_cleanup_fn *dispose; /* gets `done_data` once, delivered or not; needs `port` */
    uint64_t reserved[4];
} paddock_task_options;

/* Submits a task. `task` is NULL if no handle is wanted. A task submitted from inside a task is its
 * child: the parent finishes after it, and takes its failure unless it has a handle. A task that
 * is cancelled, or whose prerequisite fails, does not wait for its other prerequisites. A task
 * never starts after its deadline. It is cancelled at that moment if it is waited for, and
 * otherwise when its turn comes or within about a second.
 * Errors: those of paddock_submit(); -ESTALE for a released prerequisite; -EXDEV for a
 * prerequisite, scope or port of another pool; -EDEADLK if it could never start. */
int paddock_task_submit(paddock_task *task, paddock_group *group, paddock_fn *fn, void *arg,
                        const paddock_task_options *options);

/* Waits for a task, and returns its enum paddock_outcome. Inside a job, or in a pool with no
 * workers, the caller runs the work that the wait needs, and no other. Only cycles within one pool
 * are found.
 * Errors: -ESTALE; -EDEADLK if the wait could never finish; -ETIMEDOUT; -ENOMEM if waits are
 * nested so deeply that the thread's stack is nearly used up. */
int paddock_task_wait(paddock_task task, int *code);
int paddock_task_wait_for(paddock_task task, int64_t timeout, paddock_result *result);

/* As paddock_task_wait_for(), but a thread outside the pool runs needed work too. In a group
 * with a concurrency of one, that includes the jobs before it.
 * Errors: those of paddock_task_wait(). */
int paddock_task_help(paddock_task task, int64_t timeout, paddock_result *result);

/* Cancels a task, its children and its dependents. An earlier outcome stands. Does not block.
 * Errors: -ESTALE. */
int paddock_task_cancel(paddock_task task);

/* Ends a handle and every copy of it. It does not cancel the task.
 * Errors: -ESTALE. */
int paddock_task_release(paddock_task task);

/* == paddock_scope: tasks that end together == */

typedef struct paddock_scope_options {
    uint64_t limit; /* on its accepted, unfinished tasks; 0: none */
    paddock_label label;
    uint64_t reserved[4];
} paddock_scope_options;

/* Makes a scope, which collects tasks of any of the pool's groups from any threads.
 * Errors: -ENOMEM. */
int paddock_scope_new(paddock_scope **scope, paddock_pool *pool,
                      const paddock_scope_options *options);

/* As paddock_pool_wait(), for the scope's tasks. It helps as paddock_task_wait() does, and
 * paddock_scope_help() as paddock_task_help() does.
 * Errors: -EDEADLK if the wait could never finish; -ETIMEDOUT; -ENOMEM. */
int paddock_scope_wait(paddock_scope *scope);
int paddock_scope_wait_for(paddock_scope *scope, int64_t timeout);
int paddock_scope_help(paddock_scope *scope, int64_t timeout);

/* As paddock_pool_close(), paddock_pool_cancel() and paddock_pool_state(). Cancelling spreads to
 * children and dependents. */
int paddock_scope_close(paddock_scope *scope);
int paddock_scope_cancel(paddock_scope *scope);
int paddock_scope_state(const paddock_scope *scope);

/* Releases the handles of all the tasks submitted to the scope so far. */
int paddock_scope_release(paddock_scope *scope);

/* Closes, waits, releases its tasks' handles and frees. Returns as paddock_scope_wait().
 * Errors: -EDEADLK if the wait could never finish, and then nothing is freed. */
int paddock_scope_free(paddock_scope *scope);

/* == paddock_for: parallel loops and maps == */

typedef int paddock_range_fn(void *arg, size_t begin, size_t end);
typedef int paddock_part_fn(void *arg, size_t begin, size_t end, unsigned participant);
typedef int paddock_item_fn(void *arg, const void *item, void *result);

typedef struct paddock_loop {
    paddock_part_fn *fn;
    void *arg;
    size_t count;
    size_t grain;          /* every range is [k * grain, (k + 1) * grain), cut at `count`; 0: any */
    unsigned participants; /* the most threads at once; each has its own index below it; 0: any */
    uint64_t reserved[4];
} paddock_loop;

typedef struct paddock_map {
    paddock_item_fn *fn;
    void *arg;
    const void *items; /* copied before the call returns */
    size_t count;
    size_t item_size;
    void *results;               /* in input order; untouched unless every item succeeds */
    size_t result_size;          /* 0: a for-each, whose `fn` gets a NULL result */
    paddock_cleanup_fn *discard; /* gets each result that was made but is not handed over */
    uint64_t reserved[4];
} paddock_map;

/* Covers [0, count) once, in ranges, and returns an enum paddock_outcome. The caller takes part
 * where the group's cap and placement allow. The first failure stops new ranges, and is put in
 * `code` when the running ones have finished.
 * Errors: those of paddock_submit(); -EDEADLK. */
int paddock_for(paddock_group *group, size_t count, paddock_range_fn *fn, void *arg, int *code);
int paddock_loop_run(paddock_group *group, const paddock_loop *loop, int *code);
int paddock_map_run(paddock_group *group, const paddock_map *map, int *code);
int paddock_for_each(paddock_group *group, const void *items, size_t count, size_t item_size,
                     paddock_item_fn *fn, void *arg, int *code);

/* Submits a loop or a map as one task. Its cleanup gets the loop's or the map's `arg`.
 * Errors: those of paddock_task_submit(). */
int paddock_loop_submit(paddock_task *task, paddock_group *group, const paddock_loop *loop,
                        const paddock_task_options *options);
int paddock_map_submit(paddock_task *task, paddock_group *group, const paddock_map *map,
                       const paddock_task_options *options);

/* == paddock_fork: recursion inside a job == */

/* A pending call. It lives in the caller's frame, and its contents are private. */
typedef struct paddock_call {
    void *words[6];
} paddock_call;

/* Offers `fn(arg)` to idle workers of the running job's group. Every fork must be joined by the
 * function that made it, the latest first. Outside a job, the call simply runs when joined.
 * Threads: The thread that forks a call must join it. */
void paddock_fork(paddock_call *call, paddock_fn *fn, void *arg);

/* Runs the call here unless another worker took it, and returns what `fn` returned. */
int paddock_join(paddock_call *call);

/* == paddock_port: results on an event loop == */

enum paddock_port_event {
    PADDOCK_PORT_ERROR,     /* a task with no callback failed or was refused */
    PADDOCK_PORT_CANCELLED, /* a task with no callback was cancelled */
    PADDOCK_PORT_IDLE,      /* all is delivered, and nothing was submitted since */
    PADDOCK_PORT_FINAL      /* the pool has closed and finished; once */
};

/* `arg` and `result` are the task's; for idle and final they are NULL and zero. */
typedef void paddock_port_fn(void *data, void *arg, paddock_result result);

/* Makes a port, owned by the calling thread.
 * Errors: -ESHUTDOWN; -EMFILE; -ENOMEM. */
int paddock_port_new(paddock_port **port, paddock_pool *pool);

/* Returns a descriptor that is readable while there is something to dispatch. Only watch it. */
int paddock_port_fd(const paddock_port *port);

/* Replaces a handler, or clears it for NULL. Nothing is replayed. `dispose` may be NULL, and gets
 * `data` once: when the handler is replaced, or the port is freed.
 * Errors: -EPERM on any thread but the owner; -ESHUTDOWN. */
int paddock_port_on(paddock_port *port, enum paddock_port_event event, paddock_port_fn *handler,
                    void *data, paddock_cleanup_fn *dispose);

/* Runs up to `most` callbacks and tasks aimed at the port (0: 1024), and never waits. Returns 0, or
 * the code of a failure that nobody took (-ENODEV for a refusal), which ends the batch.
 * Errors: -EPERM on any thread but the owner; -EBUSY from inside a dispatch; -ESHUTDOWN. */
int paddock_port_dispatch(paddock_port *port, unsigned most);

/* Refuses new work for the port, drops undelivered outcomes and cancels tasks aimed at it. Any
 * thread may call it, and it does not block. */
int paddock_port_close(paddock_port *port);

/* Closes the port and frees it, with its descriptor. It does not wait for tasks.
 * Errors: -EBUSY from inside a dispatch.
 * Threads: Any thread may free a port, once no other will use it. */
int paddock_port_free(paddock_port *port);

/* == paddock_context: a library's groups in someone else's pool == */

/* Makes a context that borrows `pool`. If that is NULL, it makes its own from `options` along with
 * its first group; with no settings there, that pool has one worker.
 * Errors: -EINVAL for bad settings; -ESHUTDOWN; -ENOMEM. */
int paddock_context_new(paddock_context **context, paddock_pool *pool,
                        const paddock_pool_options *options, paddock_error *error);

/* Makes a group whose name is the context's own.
 * Errors: those of paddock_group_new(). */
int paddock_context_group_new(paddock_group **group, paddock_context *context,
                              const paddock_group_settings *settings, paddock_error *error);

/* Returns the context's group with this name, or NULL. */
paddock_group *paddock_context_group(paddock_context *context, const char *name);

/* Returns the pool, for making scopes and ports, or NULL while there is none. */
paddock_pool *paddock_context_pool(paddock_context *context);

/* As paddock_pool_wait(), paddock_pool_close(), paddock_pool_cancel() and paddock_pool_state(),
 * over the context's groups, whose failures only this wait reports. A job of the host may wait too.
 * Errors: -EDEADLK from the context's own jobs; -ETIMEDOUT. */
int paddock_context_wait(paddock_context *context);
int paddock_context_wait_for(paddock_context *context, int64_t timeout);
int paddock_context_close(paddock_context *context);
int paddock_context_cancel(paddock_context *context);
int paddock_context_state(const paddock_context *context);

/* Closes, waits, and frees the context, its groups, and the pool if it is its own. Returns as
 * paddock_context_wait().
 * Errors: -EDEADLK from the context's own jobs, and then nothing is freed. */
int paddock_context_free(paddock_context *context);

/* == paddock_status: policy, counters and metrics == */

/* What a group's settings come to on this machine. */
typedef struct paddock_policy {
    paddock_cpuset requested; /* the CPUs that `cpus` names; the eligible ones without it */
    paddock_cpuset cpus;      /* effective; empty while a required group has lost them */
    unsigned weight, priority, dedicated;
    unsigned concurrency;              /* effective */
    unsigned cache_level, cache_index; /* level 0: none in effect */
    enum paddock_locality locality;    /* effective: none, reuse or spread */
    enum paddock_strength strength;
    bool shared, paced;
    char fallback[510]; /* why it has less than it asked for; empty if it has all */
    uint64_t reserved[8];
} paddock_policy;

#define PADDOCK_DELAY_BUCKETS 26

/* Once a pool is quiet, submitted = succeeded + failed + cancelled + refused. */
typedef struct paddock_status {
    char name[PADDOCK_NAME_SIZE];
    unsigned context; /* a number for the context that it belongs to; 0 for the pool's own */
    int last_cpu;     /* where a worker last was with a verified mask; -1 for none */
    uint64_t submitted, rejected;
    uint64_t queued, running; /* queued: accepted, unfinished and not running */
    uint64_t succeeded, failed, cancelled, refused;
    uint64_t binds, placement_failures;
    uint64_t busy;       /* running time, summed over threads */
    uint64_t oldest_age; /* of the running job that started first; 0 for none */
    /* Sampled queue delays. Bucket n counts those under 2^n microseconds that fit no earlier one;
     * the last takes all the rest. */
    uint64_t delays[PADDOCK_DELAY_BUCKETS];
    uint64_t delay_sum;
    uint64_t reserved[8];
} paddock_status;

typedef struct paddock_summary {
    unsigned workers; /* shared ones */
    unsigned dedicated;
    unsigned groups;
    paddock_cpuset cpus; /* eligible */
    double quota;        /* CPUs' worth of time; 0 for none */
    bool pacing;
    uint64_t paced;     /* time for which paced groups were held */
    uint64_t periods;   /* quota periods since the pool was made */
    uint64_t throttled; /* those in which the kernel froze the cgroup */
    uint64_t changes;   /* changes of CPUs or quota that were followed */
    uint64_t reserved[8];
} paddock_summary;

/* Copy out a group's policy and its counters. Reading them does not stall workers.
 * Errors: -ESHUTDOWN once the group has been freed. */
int paddock_group_policy(paddock_group *group, paddock_policy *policy);
int paddock_group_status(paddock_group *group, paddock_status *status);

/* Copies out the counters of up to `capacity` groups, oldest first. Returns how many there are. */
int paddock_pool_statuses(paddock_pool *pool, paddock_status *statuses, size_t capacity);

/* Copy out the pool's own figures, and what works on its machine. */
int paddock_pool_summary(paddock_pool *pool, paddock_summary *summary);
int paddock_pool_capabilities(paddock_pool *pool, paddock_capabilities *capabilities);

/* Writes every counter as Prometheus text.
 * Errors: -EIO; -ENOMEM. */
int paddock_pool_write_metrics(paddock_pool *pool, FILE *out);

/* == paddock_profile: events and traces == */

enum paddock_event_kind {
    PADDOCK_EVENT_DELAY, /* from ready to started */
    PADDOCK_EVENT_RUN,
    PADDOCK_EVENT_WAIT_TASK,
    PADDOCK_EVENT_WAIT_SCOPE,
    PADDOCK_EVENT_WAIT_POOL, /* also for a group or a context */
    PADDOCK_EVENT_IDLE
};

typedef struct paddock_event {
    enum paddock_event_kind kind;
    int thread; /* the kernel's id */
    int worker; /* -1 for a thread outside the pool */
    unsigned context;
    uint64_t start, duration, frame;
    const char *label;             /* NULL for none; lives as long as the pool */
    char group[PADDOCK_NAME_SIZE]; /* empty for none */
    char thread_name[16];          /* empty for a thread outside the pool */
} paddock_event;

typedef struct paddock_profile_options {
    bool has_capacity; /* false: 4096 events */
    size_t capacity;   /* 0 keeps none, and only counts */
    uint64_t reserved[4];
} paddock_profile_options;

typedef struct paddock_profile_state {
    bool on;
    uint64_t epoch;   /* rises each time profiling is switched */
    uint64_t held;    /* events in the buffer */
    uint64_t dropped; /* in this epoch, because the buffer was full */
    uint64_t reserved[4];
} paddock_profile_state;

/* The jobs with one label that ran while profiling was on. */
typedef struct paddock_label_status {
    const char *text; /* lives as long as the pool */
    uint64_t runs, busy;
} paddock_label_status;

/* Switch profiling. Each discards the buffered events and starts a new epoch.
 * Errors: -ENOMEM. */
int paddock_profile_start(paddock_pool *pool, const paddock_profile_options *options);
int paddock_profile_stop(paddock_pool *pool);

/* Registers a label, which is any UTF-8 text. The same text gives the same label.
 * Errors: -ENOSPC after 65535 labels; -ENOMEM. */
int paddock_profile_label(paddock_pool *pool, const char *text, paddock_label *label);

/* Copies out the totals of up to `capacity` labels, oldest first. Returns how many there are. */
int paddock_profile_labels(paddock_pool *pool, paddock_label_status *labels, size_t capacity);

/* Sets the frame number that events carry from now on. */
int paddock_profile_frame(paddock_pool *pool, uint64_t frame);

/* Copies out the state of profiling. */
int paddock_profile_status(paddock_pool *pool, paddock_profile_state *state);

/* Moves up to `capacity` of the events present now into `events`, and returns how many. */
int paddock_profile_drain(paddock_pool *pool, paddock_event *events, size_t capacity);

/* Drains the events present now into a JSON trace that Perfetto opens.
 * Errors: -EIO; -ENOMEM. */
int paddock_profile_write_trace(paddock_pool *pool, FILE *out);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
