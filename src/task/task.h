/* A task's node, its lock, and the records that hang from it.
 *
 * One word holds a node's generation, its lock, its phase and its flags. Locking checks the
 * generation, so a stale pointer is harmless: nodes stay mapped, and a free one has generation 0.
 *
 * Lock order: the cycle mutex, a scope, then nodes in the direction of need (a parent before its
 * child, a dependent before its prerequisite), then a port, a waiter or a gate. Needs form no
 * cycle, so neither do these locks. A new node is born locked and then locks its parent, which
 * cannot reach it yet. */
#ifndef PADDOCK_TASK_TASK_H
#define PADDOCK_TASK_TASK_H

#include "sched/frame.h"

#include <errno.h>

enum task_phase {
    TASK_BLOCKED, /* on prerequisites */
    TASK_READY,   /* queued, or listed on its port */
    TASK_RUNNING,
    TASK_RETURNED,    /* or skipped; waiting for children */
    TASK_CLEANUP_DUE, /* queued again, since its cleanup must run as its group's work */
    TASK_CLEANING,
    TASK_DONE
};

enum task_flag {
    TASK_PHASE = 7,
    TASK_LOCKED = 1 << 3,
    TASK_HANDLE = 1 << 4,    /* not released */
    TASK_CANCELLED = 1 << 5, /* asked to stop */
    TASK_SPREAD = 1 << 6,    /* and its children have been told */
    TASK_HELD = 1 << 7,      /* on an agenda: only that agenda's thread may move it on */
    TASK_SPILLED = 1 << 8,   /* on its group's spill list */
    TASK_PARKED = 1 << 9,    /* on its port, for delivery */
    TASK_AIMED = 1 << 10,    /* only its port's owner may run it */
    TASK_NEEDED = 1 << 11,   /* by a waiting job that may not run it */
    TASK_PIECE = 1 << 12,    /* part of a fork or a loop: it has no outcome or count of its own */
    TASK_RAN = 1 << 13,
    TASK_OWN_CODE = 1 << 14, /* `code` is its function's, not a child's */
    TASK_DECIDED = 1 << 15,
    TASK_LEAVING = 1 << 16, /* done, but still among its parent's children */
    TASK_OUTCOME_SHIFT = 17,
    TASK_GENERATION_SHIFT = 19
};

/* On a node's list of those who want to hear from it. Watches come before edges. */
struct link {
    struct link *next, **previous;
    bool is_watch;
};

/* A dependent's hold on one prerequisite. It belongs to the dependent. */
struct edge {
    struct link link;
    struct edge *sibling;
    struct task *dependent;
    struct task *prerequisite; /* NULL if the edge is not on its list */
    uint64_t generation;
};

/* What few tasks have. */
struct extra {
    uint64_t deadline, ready_at;
    paddock_cleanup_fn *cleanup;
    struct loop *loop;
    paddock_port *port;
    paddock_done_fn *done;
    void *done_data;
    paddock_cleanup_fn *dispose;
};

struct task {
    struct item item; /* its link also serves the port's list of aimed tasks */
    _Alignas(8) _Atomic uint64_t state;
    union {
        paddock_fn *fn;
        /* On an agenda, a frame or a port's outcomes: by then it will not start. */
        struct task *next;
    };
    void *arg;
    paddock_group *group;
    struct task *parent;
    struct extra *extra;
    paddock_scope *scope;
    struct link *links;
    union {
        struct edge *edges;         /* while blocked */
        struct task *aimed_earlier; /* while aimed and ready */
        struct task *children;      /* afterwards; the newest first */
    };
    struct task *older, *newer; /* siblings, under the parent's lock */
    /* While blocked, the edges that have not ended. For a loop's piece, its participant. */
    atomic_int code;
    paddock_label label;
    uint8_t urgency, cost;
};

_Static_assert(sizeof(struct task) <= 104, "with its queue entry, a task is under 128 bytes");
_Static_assert(sizeof(struct edge) <= SCHED_SMALL_CELL && sizeof(struct extra) <= SCHED_SMALL_CELL,
               "each is one small cell");

/* What a loop's function cost when it was last timed. */
struct loop_record {
    _Atomic uintptr_t key;
    _Atomic size_t small;  /* so many items are not worth sharing out */
    _Atomic uint64_t tick; /* the coarse clock then */
};

#define TASK_LOOP_RECORDS 64

/* The task layer's part of a pool. It is the pool's first member, as the scheduler is its own. */
struct tasks {
    struct sched sched;

    /* Tells the pool that tasks have a cost, so that it learns the kinds of CPU. */
    void (*learn_costs)(struct tasks *tasks);
    atomic_bool knows_costs;
    atomic_uint expiries; /* calls of finish_expire_all() that still have reason to scan */
    atomic_bool freed;    /* the pool is; only handles that outlive it still come here */
    atomic_uint port_count;
    struct loop_record loops[TASK_LOOP_RECORDS];

    OWN_LINE pthread_mutex_t cycle_lock; /* guards `wants` */
    struct list wants;                   /* of jobs that sleep in a wait */
    atomic_uint gate_wants;              /* those that wait for a context */
    atomic_uint stuck_wants;             /* those that need work which they may not run */

    OWN_LINE struct lock lock; /* guards the rest */
    struct list ports;
    paddock_scope *scopes, *spare_scopes;
};

/* Expects zeroed memory. Returns 0 or -ENOMEM; call tasks_destroy() either way. */
int tasks_init(struct tasks *tasks);
void tasks_destroy(struct tasks *tasks);

static inline struct tasks *tasks_of(struct sched *sched)
{
    return CONTAINER_OF(sched, struct tasks, sched);
}

static inline struct tasks *tasks_of_pool(paddock_pool *pool)
{
    return (struct tasks *)(void *)pool;
}

static inline bool tasks_are_freed(const struct tasks *tasks)
{
    return atomic_load(&tasks->freed);
}

/* The first scan may miss a task that is just being submitted. */
static inline void tasks_note_deadline(struct tasks *tasks)
{
    if (load_relaxed(&tasks->expiries) != 2)
        store_relaxed(&tasks->expiries, 2);
}

static inline struct task *task_of(struct item *item)
{
    return (struct task *)(void *)item;
}

/* A node lies on two or three cache lines. */
static inline void task_prefetch(const struct task *task)
{
    prefetch_to_write(&task->state);
    prefetch_to_write(&task->code);
}

static inline uint64_t task_state(const struct task *task)
{
    return load_relaxed(&task->state);
}

static inline uint64_t task_generation(const struct task *task)
{
    return task_state(task) >> TASK_GENERATION_SHIFT;
}

static inline bool task_is(const struct task *task, unsigned flags)
{
    return task_state(task) & flags;
}

static inline enum task_phase task_phase(const struct task *task)
{
    return (enum task_phase)(task_state(task) & TASK_PHASE);
}

static inline uint64_t task_with_phase(uint64_t state, enum task_phase phase)
{
    return (state & ~(uint64_t)TASK_PHASE) | phase;
}

/* These two are for the holder of the lock. */

static inline void task_change(struct task *task, uint64_t cleared, uint64_t set)
{
    store_relaxed(&task->state, (task_state(task) & ~cleared) | set);
}

static inline void task_set_phase(struct task *task, enum task_phase phase)
{
    task_change(task, TASK_PHASE, phase);
}

/* A wait reads the code without the lock, and then checks the generation. Its acquire pairs with
 * this release, so it cannot get the code of the node's next task and the generation of its own. */
static inline void task_set_code(struct task *task, int code)
{
    store_release(&task->code, code);
}

/* Returns the state once the node is unlocked or has moved on from `generation`. */
uint64_t task_await_unlocked(const struct task *task, uint64_t generation);

/* Locks the node and returns its state, or 0 if it has moved on from `generation`. Reading the word
 * again just after would cost half as much as the lock, so hot paths carry the state along. */
static inline uint64_t task_lock_if(struct task *task, uint64_t generation)
{
    prefetch_to_write(&task->state);
    uint64_t state = load_acquire(&task->state);
    for (;;) {
        if (UNLIKELY(state & TASK_LOCKED))
            state = task_await_unlocked(task, generation);
        if (UNLIKELY(state >> TASK_GENERATION_SHIFT != generation))
            return 0;
        if (LIKELY(atomic_compare_exchange_weak(&task->state, &state, state | TASK_LOCKED)))
            return state | TASK_LOCKED;
    }
}

/* For a node that cannot be freed meanwhile. */
static inline uint64_t task_lock(struct task *task)
{
    uint64_t state = task_state(task) & ~(uint64_t)TASK_LOCKED;
    while (UNLIKELY(!atomic_compare_exchange_weak(&task->state, &state, state | TASK_LOCKED)))
        state = task_await_unlocked(task, state >> TASK_GENERATION_SHIFT);
    return state | TASK_LOCKED;
}

static inline void task_unlock_as(struct task *task, uint64_t state)
{
    store_release(&task->state, state & ~(uint64_t)TASK_LOCKED);
}

static inline void task_unlock(struct task *task)
{
    task_unlock_as(task, task_state(task));
}

/* Returns true, with the node locked, if that task has not ended. */
static inline bool task_lock_unfinished(struct task *task, uint64_t generation)
{
    uint64_t state = task_lock_if(task, generation);
    if ((state & TASK_PHASE) != TASK_DONE)
        return state != 0;
    task_unlock(task);
    return false;
}

/* Unlocks as `state`, or frees a node that is done and that nothing refers to. `cache` may be NULL.
 */
static inline void task_unlock_or_free(struct sched *sched, struct task *task, uint64_t state,
                                       struct heap_cache *cache)
{
    if ((state & (TASK_PHASE | TASK_HANDLE | TASK_SPILLED | TASK_PARKED | TASK_LEAVING)) !=
        TASK_DONE) {
        task_unlock_as(task, state);
        return;
    }
    store_release(&task->state, 0);
    heap_give(&sched->items, cache, task);
}

/* The state at a moment when the node was not locked. A task is counted as ended while it is
 * locked, so whoever has seen that count does not see the task unfinished. */
static inline uint64_t task_settled_state(const struct task *task)
{
    uint64_t state = load_acquire(&task->state);
    return UNLIKELY(state & TASK_LOCKED) ? task_await_unlocked(task, state >> TASK_GENERATION_SHIFT)
                                         : state;
}

static inline bool task_can_start_in(uint64_t state)
{
    state &= TASK_PHASE | TASK_HELD;
    return state == TASK_READY || state == TASK_CLEANUP_DUE;
}

static inline bool task_can_start(const struct task *task)
{
    return task_can_start_in(task_state(task));
}

/* Under the lock. */
static inline struct task *task_children(const struct task *task)
{
    return task_phase(task) >= TASK_RUNNING ? task->children : NULL;
}

static inline enum paddock_outcome task_outcome_in(uint64_t state)
{
    return (enum paddock_outcome)(state >> TASK_OUTCOME_SHIFT & 3);
}

/* Of a task that has been decided. */
static inline paddock_result task_result(const struct task *task)
{
    return (paddock_result){task_outcome_in(task_state(task)), load_relaxed(&task->code),
                            task_is(task, TASK_RAN)};
}

static inline struct heap_cache *task_item_cache(const struct frame *frame)
{
    return frame && frame->worker ? &frame->worker->caches.items : NULL;
}

static inline struct heap_cache *task_small_cache(const struct frame *frame)
{
    return frame && frame->worker ? &frame->worker->caches.small : NULL;
}

static inline void task_free_edges(struct sched *sched, struct task *task, struct heap_cache *cache)
{
    for (struct edge *edge = task->edges, *sibling; edge; edge = sibling) {
        sibling = edge->sibling;
        heap_give(&sched->small, cache, edge);
    }
    task->edges = NULL;
}

static inline void link_insert(struct link **at, struct link *link)
{
    link->next = *at;
    link->previous = at;
    if (link->next)
        link->next->previous = &link->next;
    *at = link;
}

static inline void link_remove(struct link *link)
{
    *link->previous = link->next;
    if (link->next)
        link->next->previous = link->previous;
}

/* Puts a locked node that can start ahead of its group's queued work. */
void task_spill(struct task *task);

/* For submit_prune(). */
bool task_entry_is_dead(struct entry entry);

/* Calls `visit`, with the node locked, for each unfinished task or piece. `visit` unlocks it. */
void task_scan(struct sched *sched, void (*visit)(void *data, struct task *task), void *data);

/* Returns 0, -EINVAL, -ESTALE or -ECHILD. It does not look at the node. */
static inline int task_find_pool(paddock_task handle, struct sched **sched)
{
    if (UNLIKELY(!handle.node || !handle.generation))
        return -EINVAL;
    *sched = load_acquire(&heap_block_of(handle.node)->owner);
    if (UNLIKELY(!*sched))
        return -ESTALE;
    return sched_is_forked(*sched) ? -ECHILD : 0;
}

/* As task_find_pool(), and checks the handle without locking it, and gives its settled state. */
static inline int task_check(paddock_task handle, struct sched **sched, uint64_t *state)
{
    int code = task_find_pool(handle, sched);
    if (UNLIKELY(code))
        return code;
    *state = task_settled_state(handle.node);
    return *state >> TASK_GENERATION_SHIFT == handle.generation && *state & TASK_HANDLE ? 0
                                                                                        : -ESTALE;
}

#endif
