/* The scheduler's data: a pool's groups and workers, and what joins them.
 *
 * Groups, seats and workers are never freed while the pool's memory lives; they are used again
 * instead. So a thread may follow any pointer here without a lock, and a stale look costs at most
 * a wasted attempt. Each field says who writes it. */
#ifndef PADDOCK_SCHED_SCHED_H
#define PADDOCK_SCHED_SCHED_H

#include "base/events.h"
#include "base/gate.h"
#include "plan/machine.h"
#include "sched/entry.h"
#include "sched/locality.h"
#include "sched/preempt.h"
#include "sched/share.h"
#include "sched/spin.h"
#include "sched/window.h"
#include "sysfs/memory.h"

#define SCHED_MAX_GROUPS 8192
#define SCHED_SMALL_CELL 64

struct frame;
struct sched;
struct worker;

/* Caches for the two heaps that submitters draw on. */
struct caches {
    struct heap_cache items, small;
};

/* The workers that serve the same work: the shared ones, or one group's dedicated ones. */
struct crew {
    OWN_LINE atomic_uint idle; /* searchers and sleepers: see sched/crew.h */
    struct lock lock;          /* guards `sleepers` and each one's `asleep` */
    atomic_bool napping;       /* a searcher has stepped aside */
    struct list sleepers;      /* the latest first */
};

/* One worker's part in one group. */
struct seat {
    /* What the worker has drawn from the group's queue, and what its jobs have submitted while that
     * queue was empty. So a lane is older than the queue. Only the worker pushes; anyone takes. */
    struct queue lane;

    /* Written by the worker, and read by waiters and reports. */
    OWN_LINE _Atomic uint64_t ended[PADDOCK_REFUSED + 1];
    _Atomic uint64_t parked; /* ended, but keeping their place in the limit */
    _Atomic uint64_t busy;   /* twice the running time; in a turn, less twice its start, plus one */
    _Atomic uint64_t since;  /* the start of the turn, or 0 */

    /* The worker's own. */
    OWN_LINE struct entry next; /* to run straight after the present job, if `code` is not 0 */
    uint64_t looked_at;         /* when it last looked for stalled lanes */
    unsigned quantum;
    unsigned dead; /* entries that it has left in its lane; only the low bits matter */
    bool open;     /* its lane is counted in the group's `open_lanes` */
    bool drained;  /* it emptied the group's queue in this turn */

    /* Fixed, or written when the worker has moved. */
    OWN_LINE struct seat *older;
    atomic_uint cluster; /* of the CPU where its last turn began */
    bool common; /* the seat of all threads that have none; its counters take atomic updates */
};

/* Where a group's jobs run. */
struct place {
    paddock_cpuset cpus;
    enum paddock_locality locality;
    enum paddock_cost cost;
    int node;
    bool narrowed, required;
};

/* Counted rarely, or by sampling. */
struct group_tallies {
    _Atomic uint64_t rejected, binds, placement_failures;
    _Atomic uint64_t delay_sum, delays[PADDOCK_DELAY_BUCKETS];
};

struct paddock_group {
    struct gate gate;

    /* Written when settings change; read on the hot paths. */
    OWN_LINE struct sched *sched;
    unsigned index;
    atomic_uint weight, cap, dedicated;
    atomic_bool shared, paced, prefers_same_worker;
    atomic_bool leveled; /* it has had work of another urgency than normal */
    _Atomic uint64_t serial;
    _Atomic uint64_t place_id, cpus_id; /* see sched/placement.h */
    _Atomic(struct seat *) seats;       /* the newest; the oldest is `commons` */
    atomic_uint seat_count;

    struct queue queues[SHARE_LEVELS];
    OWN_LINE struct caches caches; /* under the normal queue's push lock */
    struct crew crew;

    /* Written by workers between turns. */
    OWN_LINE _Atomic uint64_t places;  /* see sched/cap.h */
    _Atomic(struct worker *) streamer; /* who last ran a turn of short jobs, */
    _Atomic uint64_t streamed_at;      /* when, */
    atomic_uint streamed_job;          /* and how long each took */
    atomic_uint passed[SHARE_LEVELS];
    atomic_int last_cpu, verified_cpu;

    /* Read by submitters and workers; written now and then by workers. */
    OWN_LINE atomic_bool watched; /* a dozing worker will look at it unasked */
    atomic_bool knocked;          /* an event loop, which cannot wait for a place, needs one */
    atomic_uint open_lanes;
    atomic_int placement_error;   /* of the last attempt to place a worker */
    _Atomic(struct item *) spill; /* ready items that go before the queues */
    struct lock lock;             /* guards `spill` and the handler */
    paddock_failure_fn *on_failure;
    void *failure_data;

    OWN_LINE _Atomic uint64_t delivered; /* of the parked operations; written by port owners */
    OWN_LINE struct group_tallies tallies;
    struct seat commons;

    /* Written when settings change. */
    struct place place;           /* under the scheduler's `place_lock` */
    char name[PADDOCK_NAME_SIZE]; /* fixed while it can have work */
    unsigned context;
    atomic_int name_number; /* among the profiler's names; 0 until it is needed */
};

/* The placement that a thread has taken. */
struct bound {
    paddock_cpuset mask; /* meaningful if `masked` */
    uint64_t id, cpus_id, generation;
    paddock_group *group; /* the last to need it */
    int cpu;              /* the one that locality or cost chose, or -1 */
    int core;             /* that CPU's, as the layout names it */
    int node;             /* whose memory it prefers, or -1 */
    bool masked, required;
    bool failed; /* the mask or the node could not be had */
};

struct binding {
    /* Copies of `bound`, for other workers to read. */
    _Atomic uint64_t id, cpus_id;
    atomic_bool stale; /* the watcher has changed the mask, or a failure is worth another try */
    bool review;       /* choose the CPU again before the next job */
    bool moved;        /* by the last rebind */
    bool astray;       /* under `lock`: its last mask could not be taken off */
    uint64_t reviewed_at;
    const paddock_cpuset *home; /* an outside thread's own mask; NULL for a worker */

    pthread_mutex_t lock; /* held to change `bound` or the mask, and by the watcher to read them */
    struct bound bound;
    struct memory_policy memory; /* the thread's own, while it prefers a node */
};

/* One thread's credits, and the groups that it last chose among. */
struct picker {
    struct standing *standings; /* by group index */
    struct share_candidate *candidates;
    unsigned capacity;
    size_t count, picked;
    size_t capped; /* candidates after the first `count`, which could not be picked */
    uint64_t round, spent;
    size_t unswept;       /* candidates that may yet have a turn before the next gathering, */
    uint64_t sweep_until; /* and until when */
    unsigned heaviest;    /* the largest weight in a sweep, or 0 */
    bool charged;         /* some candidate has a cost to settle */
    paddock_group *last;
};

enum worker_state { WORKER_ABSENT, WORKER_SERVING, WORKER_RETIRING, WORKER_LEAVING };

struct worker {
    /* Written by the worker; read by others only where placement or pacing is in use. */
    OWN_LINE _Atomic(paddock_group *) group; /* where it holds a place */
    _Atomic uint64_t since;                  /* the start of its turn; 0 while it is idle */
    atomic_int cpu;                          /* where it is busy, or -1 */
    atomic_int core;                         /* of that CPU, if it was chosen; else -1 */

    /* Written by whoever wakes or retires it. */
    OWN_LINE struct parker parker;
    _Atomic(enum worker_state) state;
    atomic_bool asleep;
    struct list link;
    _Atomic(paddock_group *) woken_for;

    /* The worker's own. */
    OWN_LINE struct caches caches;
    struct picker picker;
    struct preempt_mark preempt_mark;
    struct seat **seats; /* by group index */
    unsigned seat_capacity;
    struct spin_history spin;
    bool searching;
    bool interrupted; /* its job gave another group work, so the turn should end */
    uint64_t now;     /* the clock when it last looked */
    uint64_t accounted_at;
    uint64_t linger;      /* how long it last waited for a stream of jobs to gather */
    uint64_t relieved_at; /* when another worker last ran short jobs of a group that it served */
    unsigned caught_up;   /* jobs of turns that emptied a queue, less those of other turns */
    struct binding binding;

    /* Written while no thread runs it. */
    struct sched *sched;
    struct worker *older;
    struct crew *crew;
    _Atomic(paddock_group *) home; /* of a dedicated worker */
    unsigned index;
    atomic_int thread; /* the kernel's id, or 0 */
    pthread_t handle;
    bool own_cgroup;
};

/* What the layer above does with items. */
struct sched_client {
    /* Returns false if the ticket was no longer good. */
    bool (*run)(struct frame *frame, struct item *item, uint64_t ticket);
    /* Takes an item that no queue has memory for. It should call group_spill(). */
    void (*spill)(struct item *item, uint64_t ticket);
    /* For a frame with unsettled items: before a plain job, or as the `last` step of a turn. */
    void (*settle)(struct frame *frame, bool last);
    unsigned item_size;
};

struct pacer {
    /* Read between turns. */
    OWN_LINE atomic_bool on;
    _Atomic uint64_t held_until; /* 0 while paced work may run */
    _Atomic uint64_t review_at;
    _Atomic uint64_t turn_time; /* of recent paced turns */

    OWN_LINE pthread_mutex_t lock; /* guards the rest */
    struct window_limits limits;
    uint64_t source, held_since, time_held;
    struct window window;
};

struct sched {
    struct gate gate;

    /* Fixed, or written when settings change. */
    OWN_LINE const volatile char *alive; /* a page that reads as zero after fork() */
    struct sched_client client;
    struct machine *machine;
    _Atomic(paddock_group *) *groups;
    atomic_uint group_count;
    _Atomic(struct worker *) workers; /* the newest */
    atomic_uint shared_workers, cpu_count;
    _Atomic(enum paddock_share) share;
    _Atomic uint64_t spin_limit;
    atomic_bool placed; /* some group or task has needed a mask */
    atomic_bool hybrid, clustered;
    bool sees_fork;       /* the kernel has agreed to wipe `alive` */
    struct parker *timer; /* of the thread that ends a pause */

    /* A bit for each shared group that may have work. It stays set while work keeps coming. */
    OWN_LINE _Atomic uint64_t ready[SCHED_MAX_GROUPS / 64];
    struct crew crew;
    OWN_LINE struct spin_history waiter_spin;

    OWN_LINE pthread_mutex_t place_lock; /* guards these, and each group's `place` */
    struct layout *layout;
    paddock_cpuset eligible, unbound;
    uint64_t generation;
    atomic_uint detours; /* outside threads that have yet to get their own mask back */

    OWN_LINE _Atomic uint16_t clusters[PADDOCK_MAX_CPUS]; /* the layout's, for reading unlocked */

    pthread_mutex_t pump_lock;
    struct picker pump;

    struct pacer pacer;
    struct events events;
    struct heap segments, items, small;

    atomic_uint
        references; /* to this memory, which outlasts paddock_pool_free() while any remain */
    void (*destroy)(struct sched *sched);
};

/* Expects zeroed memory. Returns 0 or -ENOMEM; call sched_destroy() either way. */
int sched_init(struct sched *sched, const struct sched_client *client);
void sched_destroy(struct sched *sched);

/* Once the workers have ended: sees the last outside threads off, so that the machine can close. */
void sched_shut(struct sched *sched);

void sched_ref(struct sched *sched);
void sched_unref(struct sched *sched);

/* Gives spare memory back to the kernel: see heap_trim(). */
void sched_trim(struct sched *sched, bool all);

static inline bool sched_is_forked(const struct sched *sched)
{
    return UNLIKELY(!*sched->alive);
}

/* As gate_flags(). A group's outer gate is its context's or the pool's, so no loop is needed. */
static inline unsigned sched_group_flags(const paddock_group *group)
{
    return atomic_load(&group->gate.flags) | atomic_load(&load_relaxed(&group->gate.outer)->flags) |
           atomic_load(&group->sched->gate.flags);
}

static inline bool sched_group_is_serial(const paddock_group *group)
{
    return load_relaxed(&group->cap) == 1;
}

static inline paddock_group *sched_group(const struct sched *sched, unsigned index)
{
    return load_acquire(&sched->groups[index]);
}

static inline unsigned sched_group_count(const struct sched *sched)
{
    return atomic_load(&sched->group_count);
}

#define SCHED_FOR_EACH_WORKER(each, sched)                                                         \
    for (struct worker * (each) = load_acquire(&(sched)->workers); (each); (each) = (each)->older)

#define GROUP_FOR_EACH_SEAT(each, group)                                                           \
    for (struct seat * (each) = atomic_load(&(group)->seats); (each); (each) = (each)->older)

#endif
