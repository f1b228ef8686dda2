/* Making tasks and pieces. Whatever can fail comes first, so nothing has to be undone. */
#include "task/create.h"

#include "base/clock.h"
#include "sched/crew.h"
#include "sched/submit.h"
#include "task/cycle.h"
#include "task/finish.h"
#include "task/port.h"
#include "task/scope.h"
#include "task/watch.h"

/* A submission that has been checked. */
struct order {
    paddock_group *group;
    struct frame *frame;
    const paddock_task_options *given;   /* the caller's, for its prerequisites */
    const paddock_task_options *options; /* the same, or `no_options` if it sets nothing else */
    struct loop *loop;
    struct task *parent;
    uint64_t deadline;
    size_t blockers;    /* prerequisites that have not ended */
    bool doomed;        /* one has ended without success */
    bool beyond_family; /* a blocker is not a sibling */
    bool beyond_scope;  /* a blocker is not in the same scope */
};

static const paddock_task_options no_options;

static int check_prerequisites(struct order *order)
{
    const paddock_task_options *options = order->options;
    const paddock_task_options *given = order->given;
    if ((given->after_count && !given->after) || given->after_count > INT32_MAX)
        return -EINVAL;
    for (size_t index = 0; index < given->after_count; index++) {
        struct sched *sched = NULL;
        uint64_t state = 0;
        int code = task_check(given->after[index], &sched, &state);
        if (code || sched != order->group->sched)
            return code ? code : -EXDEV;
        const struct task *blocker = given->after[index].node;
        if ((state & TASK_PHASE) == TASK_DONE) {
            /* The next task often needs its neighbour, which a worker has written since. */
            __builtin_prefetch(&blocker[4].state);
            order->doomed |= task_outcome_in(state) != PADDOCK_OK;
            continue;
        }
        order->blockers++;
        order->beyond_family |= order->parent && blocker->parent != order->parent;
        order->beyond_scope |= options->scope && blocker->scope != options->scope;
    }
    return 0;
}

static int check_options(struct order *order)
{
    const paddock_task_options *options = order->options;
    struct tasks *tasks = tasks_of(order->group->sched);
    if (!ARE_ZERO(options->reserved) || (unsigned)options->urgency > PADDOCK_BACKGROUND ||
        (unsigned)options->cost > PADDOCK_COST_LIGHT ||
        (!options->port && (options->done || options->dispose || options->run_on_port)) ||
        (order->loop && options->run_on_port))
        return -EINVAL;
    if ((options->scope && options->scope->tasks != tasks) ||
        (options->port && options->port->tasks != tasks))
        return -EXDEV;
    if (options->cost != PADDOCK_COST_ANY && !load_acquire(&tasks->knows_costs))
        tasks->learn_costs(tasks);
    if (options->deadline && (!order->deadline || options->deadline < order->deadline))
        order->deadline = options->deadline;
    return 0;
}

static bool has_only_prerequisites(const paddock_task_options *options)
{
    return ARE_ZERO(options->reserved) &&
           !((uintptr_t)options->scope | options->deadline | (uintptr_t)options->cleanup |
             (unsigned)options->urgency | (unsigned)options->cost | options->label |
             options->detached | options->run_on_port | (uintptr_t)options->port |
             (uintptr_t)options->done | (uintptr_t)options->dispose);
}

/* Admitted work is not refused halfway, except by another group's own gate. */
static const struct gate *passed_gate(const struct order *order)
{
    if (!order->parent)
        return NULL;
    if (order->group == order->parent->group)
        return &order->group->gate;
    return load_relaxed(&order->group->gate.outer);
}

/* Takes a node, locked, with nothing attached. */
static INLINED struct task *new_node(struct sched *sched, struct heap_cache *cache, unsigned flags)
{
    uint64_t serial = 0;
    struct task *task = heap_take(&sched->items, cache, &serial);
    if (UNLIKELY(!task))
        return NULL;

    store_release(&task->state, serial << TASK_GENERATION_SHIFT | TASK_LOCKED | flags);
    task->extra = NULL;
    task->scope = NULL;
    task->links = NULL;
    task->edges = NULL;
    task_set_code(task, 0);
    return task;
}

static NOT_INLINED void discard(struct sched *sched, struct caches *caches, struct task *task)
{
    task_free_edges(sched, task, &caches->small);
    if (task->extra)
        heap_give(&sched->small, &caches->small, task->extra);
    store_release(&task->state, 0);
    heap_give(&sched->items, &caches->items, task);
}

static bool add_extra(const struct order *order, struct caches *caches, struct task *task,
                      bool timed)
{
    const paddock_task_options *options = order->options;
    uint64_t serial = 0;
    task->extra = heap_take(&order->group->sched->small, &caches->small, &serial);
    if (!task->extra)
        return false;

    *task->extra = (struct extra){.deadline = order->deadline,
                                  .ready_at = timed ? clock_now() : 0,
                                  .cleanup = options->cleanup,
                                  .loop = order->loop,
                                  .port = options->port,
                                  .done = options->done,
                                  .done_data = options->done_data,
                                  .dispose = options->dispose};
    return true;
}

/* Takes all the memory that the task needs, or none. */
static INLINED struct task *allocate(const struct order *order, struct caches *caches)
{
    const paddock_task_options *options = order->options;
    struct sched *sched = order->group->sched;
    struct task *task = new_node(sched, &caches->items, TASK_BLOCKED);
    if (UNLIKELY(!task))
        return NULL;
    bool timed = submit_is_sampled(task_generation(task) - 1) || events_are_on(&sched->events);
    bool whole = true;
    if (timed || order->deadline || options->cleanup || options->port || order->loop)
        whole = add_extra(order, caches, task, timed);
    for (size_t count = 0; whole && count < order->blockers; count++) {
        uint64_t serial = 0;
        struct edge *edge = heap_take(&sched->small, &caches->small, &serial);
        whole = edge != NULL;
        if (edge) {
            edge->link.is_watch = false;
            edge->sibling = task->edges;
            edge->dependent = task;
            edge->prerequisite = NULL;
            task->edges = edge;
        }
    }
    if (LIKELY(whole))
        return task;
    discard(sched, caches, task);
    return NULL;
}

/* Returns false if the parent has been cancelled. */
static INLINED bool join_parent(struct task *task, struct task *parent)
{
    uint64_t state = task_lock(parent);
    task->newer = NULL;
    task->older = parent->children;
    if (task->older)
        task->older->newer = task;
    parent->children = task;
    watch_tell(parent, WATCH_CHILD);
    task_unlock_as(parent, state);
    return !(state & TASK_CANCELLED);
}

/* Returns false if a prerequisite has ended without success since it was checked. One that another
 * thread has released meanwhile cannot be known to have succeeded. */
static INLINED bool link_edges(struct task *task, const paddock_task_options *given)
{
    struct edge *edge = task->edges;
    int blocked = 0;
    bool sound = true;
    for (const paddock_task *after = given->after; after < given->after + given->after_count;
         after++) {
        struct task *prerequisite = after->node;
        uint64_t state = load_acquire(&prerequisite->state);
        if (state >> TASK_GENERATION_SHIFT == after->generation &&
            (state & (TASK_PHASE | TASK_LOCKED)) == TASK_DONE) {
            sound &= task_outcome_in(state) == PADDOCK_OK;
            continue;
        }
        state = task_lock_if(prerequisite, after->generation);
        if (!state) {
            sound = false;
            continue;
        }
        if ((state & TASK_PHASE) == TASK_DONE) {
            sound &= task_outcome_in(state) == PADDOCK_OK;
        } else if (edge) {
            edge->prerequisite = prerequisite;
            edge->generation = after->generation;
            link_insert(watch_edges_of(prerequisite), &edge->link);
            edge = edge->sibling;
            blocked++;
        }
        task_unlock_as(prerequisite, state);
    }
    task_set_code(task, blocked);
    return sound;
}

/* Admits the task to its group, and returns it locked. If it can start, it is queued under the same
 * lock; a worker that finds it waits for the node. In a serial group a blocked task is queued too,
 * so that it keeps its turn if it is ready by then. */
static INLINED int admit(const struct order *order, paddock_job job, struct task **made)
{
    const paddock_task_options *options = order->options;
    bool queued = (!order->blockers || sched_group_is_serial(order->group)) && !order->doomed &&
                  !options->run_on_port && options->urgency == PADDOCK_NORMAL;
    struct submission submission = submit_choose(order->group, order->frame);
    const struct gate *passed = passed_gate(order);
    /* A lane has one pusher, so its lock is only an announcement. A child that passes every gate
     * makes that by locking its parent, unless a limit has to count it. */
    int code = 0;
    if (!submission.seat || passed != &order->group->gate ||
        UNLIKELY(sched_group_flags(order->group) & GATE_LIMITED)) {
        lock_take(&submission.queue->push_lock);
        code = submit_admit(&submission, passed, 1);
    }
    struct task *task = NULL;
    if (LIKELY(!code && (!queued || submit_reserve(&submission, 1))))
        task = allocate(order, submission.caches);
    if (UNLIKELY(!task)) {
        submit_end(&submission);
        return code ? code : -ENOMEM;
    }
    task->fn = job.fn;
    task->arg = job.arg;
    task->group = order->group;
    task->parent = order->parent;
    task->scope = options->scope;
    task->label = options->label || !options->scope ? options->label : options->scope->label;
    task->urgency = (uint8_t)options->urgency;
    task->cost = (uint8_t)options->cost;
    task_change(task, 0,
                (queued && !order->blockers ? TASK_READY : 0) |
                    (options->run_on_port ? TASK_AIMED : 0));
    submit_accept(&submission, 1);
    if (queued)
        submit_push(&submission, entry_for_item(&task->item, task_generation(task)));
    submit_end(&submission);
    /* A wait that helps the group must hear of a task in no queue too, to run what that needs. */
    if (queued && order->blockers)
        crew_announce(order->group);
    else if (!queued && UNLIKELY(sched_group_flags(order->group) & GATE_WORK))
        gate_signal(&order->group->gate, GATE_WORK);
    *made = task;
    return 0;
}

/* Ties an admitted task to the others. Returns false if it is cancelled from birth. */
static INLINED bool attach(const struct order *order, struct task *task, paddock_task *handle)
{
    const paddock_task_options *options = order->options;
    if (options->port)
        port_ref(options->port);
    if (order->deadline)
        tasks_note_deadline(tasks_of(order->group->sched));
    bool alive = !order->parent || join_parent(task, order->parent);
    if (order->blockers && alive && !order->doomed)
        alive = link_edges(task, order->given);
    /* Before the task can start, but only now: the handle may replace one of its prerequisites. */
    if (handle) {
        task_change(task, 0, TASK_HANDLE);
        *handle = (paddock_task){task, task_generation(task)};
    }
    if (options->scope)
        scope_add(options->scope, task);
    return alive && !order->doomed;
}

static INLINED void set_off(const struct order *order, struct task *task, bool alive)
{
    if (UNLIKELY(!alive)) {
        finish_cancel(task, order->frame);
    } else if (task_phase(task) == TASK_READY) {
        task_unlock(task);
        crew_announce(order->group);
    } else if (load_relaxed(&task->code)) {
        task_unlock(task);
    } else {
        finish_make_ready(task, order->frame);
    }
}

/* A new task closes a cycle only if something needs it already: its parent, or a job that waits for
 * its scope or context. A blocker that is needed in the same way adds no path. */
static bool may_close_cycle(const struct order *order)
{
    return order->beyond_family || (order->beyond_scope && order->options->scope->wants) ||
           (order->blockers && order->group->context &&
            atomic_load(&tasks_of(order->group->sched)->gate_wants));
}

/* Returns 1, having done nothing, if the task has to be checked for cycles first. */
static INLINED int place(const struct order *order, paddock_job job, paddock_task *handle,
                         bool checked)
{
    paddock_scope *scope = order->options->scope;
    struct task *task = NULL;
    int code = 0;
    if (scope)
        code = scope_begin_add(scope, order->parent);
    /* Closed is reported before a scope's "full". */
    if (UNLIKELY(
            (order->options->port && port_is_closed(order->options->port)) ||
            (code && gate_flags_within(&order->group->gate, passed_gate(order)) & GATE_CLOSED)))
        code = -ESHUTDOWN;
    if (!code && UNLIKELY(order->blockers && !checked && may_close_cycle(order)))
        code = 1;
    if (!code)
        code = admit(order, job, &task);
    bool alive = task && attach(order, task, handle);
    if (scope)
        scope_end_add(scope);
    if (task)
        set_off(order, task, alive);
    return code;
}

static NOT_INLINED int place_carefully(struct order copy, paddock_job job, paddock_task *handle)
{
    const struct order *order = &copy;
    struct tasks *tasks = tasks_of(order->group->sched);
    pthread_mutex_lock(&tasks->cycle_lock);
    int code = cycle_check_submission(order->group, order->given, order->parent);
    if (!code)
        code = place(order, job, handle, true);
    pthread_mutex_unlock(&tasks->cycle_lock);
    return code;
}

/* `given` and `options` are the order's. Either is often `no_options`, and each such case is
 * compiled on its own. */
static INLINED int create(paddock_task *handle, paddock_group *group, paddock_job job,
                          const paddock_task_options *given, const paddock_task_options *options,
                          struct loop *loop)
{
    if (UNLIKELY(!group || !job.fn))
        return -EINVAL;
    if (sched_is_forked(group->sched))
        return -ECHILD;
    struct order order = {.group = group,
                          .frame = frame_in(group->sched),
                          .given = given,
                          .options = options,
                          .loop = loop};
    struct task *owner = order.frame ? task_of(order.frame->owner) : NULL;
    if (owner && !options->detached && owner->group->context == group->context) {
        order.parent = owner;
        order.deadline = owner->extra ? owner->extra->deadline : 0;
    }
    int code = options == &no_options ? 0 : check_options(&order);
    if (LIKELY(!code))
        code = check_prerequisites(&order);
    if (UNLIKELY(code))
        return code;
    code = place(&order, job, handle, false);
    if (UNLIKELY(code > 0))
        code = place_carefully(order, job, handle);
    return UNLIKELY(code) ? submit_rejected(group, 1, code) : 0;
}

FLATTENED NOT_INLINED int create_task(paddock_task *handle, paddock_group *group, paddock_job job,
                                      const paddock_task_options *options, struct loop *loop)
{
    options = options ? options : &no_options;
    return create(handle, group, job, options, options, loop);
}

static FLATTENED NOT_INLINED int create_dependent(paddock_task *handle, paddock_group *group,
                                                  paddock_job job,
                                                  const paddock_task_options *given)
{
    return create(handle, group, job, given, &no_options, NULL);
}

FLATTENED int paddock_task_submit(paddock_task *task, paddock_group *group, paddock_fn *fn,
                                  void *arg, const paddock_task_options *options)
{
    paddock_job job = {fn, arg};
    if (!options)
        return create(task, group, job, &no_options, &no_options, NULL);
    return has_only_prerequisites(options) ? create_dependent(task, group, job, options)
                                           : create_task(task, group, job, options, NULL);
}

struct task *create_piece(const struct piece_request *request, struct frame *frame)
{
    unsigned flags = TASK_PIECE | (request->kept ? TASK_HANDLE : 0) |
                     (request->job.fn ? TASK_READY : TASK_RUNNING);
    struct task *piece = new_node(request->group->sched, task_item_cache(frame), flags);
    if (!piece)
        return NULL;
    piece->fn = request->job.fn;
    piece->arg = request->job.arg;
    piece->group = request->group;
    piece->parent = request->parent;
    piece->label = request->label;
    piece->urgency = (uint8_t)request->urgency;
    piece->cost = (uint8_t)request->cost;
    task_set_code(piece, request->participant);
    if (request->parent)
        (void)join_parent(piece, request->parent);
    struct entry entry = entry_for_item(&piece->item, task_generation(piece));
    if (request->goes_first)
        task_spill(piece);
    task_unlock(piece);
    if (request->job.fn && !request->goes_first)
        submit_item(request->group, frame, request->urgency, entry);
    return piece;
}
