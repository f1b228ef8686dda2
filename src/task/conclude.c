/* Ending tasks, and all that follows from it, without recursion or memory. */
#include "task/conclude.h"

#include "base/clock.h"
#include "sched/count.h"
#include "sched/job.h"
#include "sched/submit.h"
#include "task/loop.h"
#include "task/port.h"
#include "task/scope.h"
#include "task/watch.h"

static void hold(struct agenda *agenda, struct task *task)
{
    if (task_is(task, TASK_HELD))
        return;
    task_change(task, 0, TASK_HELD);
    task->next = agenda->first;
    agenda->first = task;
}

NOT_INLINED void conclude_mark_cancelled(struct agenda *agenda, struct task *task)
{
    if (task_is(task, TASK_CANCELLED | TASK_DECIDED))
        return;
    if (task_is(task, TASK_AIMED) && task_phase(task) == TASK_READY)
        port_withdraw(task);
    task_change(task, TASK_AIMED, TASK_CANCELLED);
    hold(agenda, task);
}

static void enqueue(struct agenda *agenda, struct task *task, uint64_t state)
{
    watch_tell(task, WATCH_READY);
    paddock_group *group = task->group;
    enum paddock_urgency urgency = task->urgency;
    struct entry entry = entry_for_item(&task->item, state >> TASK_GENERATION_SHIFT);
    task_unlock_as(task, state);
    if (agenda->after_job)
        submit_successor(group, agenda->frame, urgency, entry);
    else
        submit_item(group, agenda->frame, urgency, entry);
}

NOT_INLINED void conclude_enqueue_rest(struct agenda *agenda, struct task *task)
{
    if (!sched_group_is_serial(task->group)) {
        enqueue(agenda, task, task_state(task));
        return;
    }
    watch_tell(task, WATCH_READY);
    task_spill(task);
    task_unlock(task);
}

void conclude_unblock(struct agenda *agenda, struct task *task, uint64_t state)
{
    task_free_edges(agenda->sched, task, task_small_cache(agenda->frame));
    if (UNLIKELY(task->extra) && task->extra->ready_at)
        task->extra->ready_at = clock_now();
    if (LIKELY(!(state & TASK_AIMED))) {
        enqueue(agenda, task, task_with_phase(state, TASK_READY));
        return;
    }
    if (port_aim(task)) {
        task_set_phase(task, TASK_READY);
        watch_tell(task, WATCH_READY);
    } else {
        conclude_mark_cancelled(agenda, task);
    }
    task_unlock(task);
}

static struct task *dependent_of(struct link *link)
{
    return CONTAINER_OF(link, struct edge, link)->dependent;
}

/* In a large graph each edge and node is a cache miss that only the one before leads to. So each
 * prerequisite that ends fetches a little more of what the locked task will release in turn. */
static void fetch_dependents(const struct task *task, bool is_ready)
{
    struct link *first = task->links;
    if (!first)
        return;
    if (!is_ready) {
        prefetch_to_write(first);
    } else if (!first->is_watch) {
        task_prefetch(dependent_of(first));
        if (first->next)
            prefetch_to_write(first->next);
    }
}

/* `links` came from a task that is done, and its edges are kept alive by their dependents. */
static FLATTENED NOT_INLINED void release_dependents(struct agenda *agenda, struct link *links,
                                                     bool succeeded)
{
    struct link *oldest = NULL;
    for (struct link *link = links, *next; link; link = next) {
        next = link->next;
        task_prefetch(dependent_of(link));
        /* Graphs mostly run in the order in which they were built, which is that of memory. */
        task_prefetch(dependent_of(link) + 4);
        prefetch_to_write((char *)link + 8 * (size_t)SCHED_SMALL_CELL);
        link->next = oldest;
        oldest = link;
    }
    for (struct link *link = oldest, *next; link; link = next) {
        next = link->next;
        struct task *dependent = dependent_of(link);
        uint64_t state = task_lock(dependent);
        int blocked = load_relaxed(&dependent->code) - 1;
        task_set_code(dependent, blocked);
        fetch_dependents(dependent, !blocked);
        if (UNLIKELY(!succeeded || state & TASK_CANCELLED)) {
            conclude_mark_cancelled(agenda, dependent);
            if (!blocked)
                hold(agenda, dependent);
            task_unlock(dependent);
        } else if (blocked) {
            task_unlock_as(dependent, state);
        } else {
            conclude_unblock(agenda, dependent, state);
        }
    }
}

static INLINED void decide(struct task *task, bool refused)
{
    int code = load_relaxed(&task->code);
    if (UNLIKELY(task->extra) && task->extra->loop && task_is(task, TASK_RAN)) {
        paddock_result result = loop_result(task->extra->loop);
        code = result.code ? result.code : code;
        refused = result.outcome == PADDOCK_REFUSED;
        task_change(task, 0, result.code ? TASK_OWN_CODE : 0);
    }
    enum paddock_outcome outcome = code ? PADDOCK_FAILED : PADDOCK_OK;
    if (UNLIKELY(task_is(task, TASK_CANCELLED) ||
                 sched_group_flags(task->group) & GATE_CANCELLED)) {
        outcome = PADDOCK_CANCELLED;
        code = task_is(task, TASK_OWN_CODE) ? code : 0;
    } else if (UNLIKELY(refused)) {
        outcome = PADDOCK_REFUSED;
    }
    task_set_code(task, code);
    task_change(task, 0, TASK_DECIDED | (uint64_t)outcome << TASK_OUTCOME_SHIFT);
}

/* A handle receives a failure, and so does a parent or a port. A scope hears of it too, unless it
 * will from the parent. */
static NOT_INLINED void pass_failure(struct task *task)
{
    int code = job_unreceived(task_result(task));
    if (!code || task_is(task, TASK_HANDLE))
        return;
    if (task->parent) {
        if (!load_relaxed(&task->parent->code))
            task_set_code(task->parent, code);
        if (task->scope && task->scope != task->parent->scope && !task_is(task, TASK_PARKED))
            gate_keep_failure(&task->scope->gate, code);
    } else if (!task_is(task, TASK_PARKED)) {
        gate_keep_failure(task->scope ? &task->scope->gate : &task->group->gate, code);
    }
}

static INLINED void unlink_child(struct task *parent, struct task *task)
{
    if (task->older)
        task->older->newer = task->newer;
    *(task->newer ? &task->newer->older : &parent->children) = task->older;
}

/* Unlocks a parent that has lost children. */
static INLINED void leave_parent(struct agenda *agenda, struct task *parent)
{
    if (!parent->children && task_phase(parent) == TASK_RETURNED)
        hold(agenda, parent);
    task_unlock(parent);
}

static INLINED uint64_t lock_family(struct task *task)
{
    if (task->parent)
        task_lock(task->parent);
    return task_lock(task);
}

static INLINED void unlock_family(struct task *task)
{
    struct task *parent = task->parent;
    task_unlock(task);
    if (parent)
        task_unlock(parent);
}

/* With the family locked, or only the task if it is leaving. The counts change under the lock, so
 * that the place in the limit is free when the outcome is seen, and the outcome can be seen when a
 * wait has returned. */
static INLINED void publish(struct agenda *agenda, struct task *task, uint64_t state)
{
    struct frame *frame = agenda->frame;
    paddock_group *group = task->group;
    paddock_scope *scope = task->scope;
    enum paddock_outcome outcome = task_outcome_in(state);
    bool inside = frame && frame->group == group;
    bool counted = !(state & TASK_PIECE);
    if (LIKELY(counted)) {
        struct seat *seat = inside ? frame->seat : &group->commons;
        if (UNLIKELY(outcome != PADDOCK_OK))
            pass_failure(task);
        if (state & TASK_PARKED)
            count_add(seat, &seat->parked, 1);
        else if (UNLIKELY(task->extra))
            heap_give(&agenda->sched->small, task_small_cache(frame), task->extra);
        count_ended(seat, outcome);
        if (scope)
            scope_count_ended(scope);
    }
    state = task_with_phase(state & ~(uint64_t)TASK_HELD, TASK_DONE);
    store_relaxed(&task->state, state);
    struct link *edges = watch_tell(task, WATCH_DONE);
    task->links = NULL;
    if (frame && state & TASK_LEAVING) {
        task->next = task_of(frame->unsettled);
        frame->unsettled = &task->item;
    } else if (task->parent) {
        unlink_child(task->parent, task);
        leave_parent(agenda, task->parent);
    }
    task_unlock_or_free(agenda->sched, task, state, task_item_cache(frame));
    if (scope)
        scope_note_quiet(scope);
    if (counted && !inside)
        count_note_quiet(group);
    if (edges)
        release_dependents(agenda, edges, outcome == PADDOCK_OK);
}

static bool has_user_code(const struct extra *extra)
{
    return extra->cleanup || extra->loop || extra->dispose;
}

/* Unlocks the family for the duration. What the code submits is nobody's child. */
static void run_user_code(struct frame *frame, struct task *task, bool dispose)
{
    const struct extra *extra = task->extra;
    bool succeeded = task_result(task).outcome == PADDOCK_OK;
    task_set_phase(task, TASK_CLEANING);
    unlock_family(task);
    frame->item = &task->item;
    if (dispose) {
        extra->dispose(extra->done_data);
    } else {
        if (extra->loop)
            loop_dispose(extra->loop, succeeded);
        if (extra->cleanup)
            extra->cleanup(task->arg);
    }
    frame->item = NULL;
    lock_family(task);
}

/* With the family locked. Returns false, having unlocked it, if the task had to be queued again. */
static NOT_INLINED bool settle_extra(struct agenda *agenda, struct task *task, bool may_run_code)
{
    const struct extra *extra = task->extra;
    if (has_user_code(extra) && !may_run_code) {
        task_change(task, TASK_PHASE | TASK_HELD, TASK_CLEANUP_DUE);
        if (task->parent)
            task_unlock(task->parent);
        if (extra->loop && task_is(task, TASK_RAN))
            conclude_enqueue_rest(agenda, task);
        else
            enqueue(agenda, task, task_state(task));
        return false;
    }
    if (extra->cleanup || extra->loop)
        run_user_code(agenda->frame, task, false);
    if (extra->port && !port_post(task)) {
        if (extra->dispose)
            run_user_code(agenda->frame, task, true);
        port_unref(extra->port, 1);
    }
    return true;
}

/* With the family locked, for a node that has returned and has no children. */
static INLINED void conclude(struct agenda *agenda, struct task *task, bool refused,
                             bool may_run_code)
{
    if (LIKELY(!task_is(task, TASK_DECIDED)))
        decide(task, refused);
    if (LIKELY(!task->extra) || settle_extra(agenda, task, may_run_code))
        publish(agenda, task, task_state(task));
}

static NOT_INLINED void conclude_locked(struct agenda *agenda, struct task *task,
                                        const struct ending *ending)
{
    if (LIKELY(ending)) {
        task_change(task, TASK_PHASE,
                    TASK_RETURNED | (ending->ran ? TASK_RAN : 0) |
                        (ending->cancelled ? TASK_CANCELLED : 0) |
                        (ending->code ? TASK_OWN_CODE : 0));
        if (ending->code)
            task_set_code(task, ending->code);
    }
    /* Its last child, or whoever is cancelling it, carries on from here. */
    if (task->children || task_is(task, TASK_HELD))
        unlock_family(task);
    else
        conclude(agenda, task, ending && ending->refused, agenda->after_job);
}

NOT_INLINED void conclude_own(struct agenda *agenda, struct task *task, const struct ending *ending)
{
    lock_family(task);
    conclude_locked(agenda, task, ending);
}

/* A parent that is submitting would lose its cache line to each child that ends. It cannot end
 * while a sibling runs, so the children of one turn leave it together. */
void conclude_success(struct agenda *agenda, struct task *task)
{
    bool leaves_later = task->parent && agenda->frame->in_turn;
    uint64_t state = leaves_later ? task_lock(task) : lock_family(task);
    if (LIKELY(!(state & (TASK_CANCELLED | TASK_HELD) || task->children || task->extra ||
                 load_relaxed(&task->code) || sched_group_flags(task->group) & GATE_CANCELLED))) {
        publish(agenda, task, state | TASK_RAN | TASK_DECIDED | (leaves_later ? TASK_LEAVING : 0));
        return;
    }
    if (leaves_later) {
        task_unlock_as(task, state);
        lock_family(task);
    }
    conclude_locked(agenda, task, &(struct ending){.ran = true});
}

NOT_INLINED void conclude_settle(struct frame *frame, bool last)
{
    struct task *first = task_of(frame->unsettled);
    struct task *parent = first->parent;
    struct agenda agenda = {.sched = frame->sched, .frame = frame, .after_job = last};
    frame->unsettled = NULL;
    task_lock(parent);
    for (struct task *task = first; task; task = task->next)
        unlink_child(parent, task);
    leave_parent(&agenda, parent);
    for (struct task *task = first, *next; task; task = next) {
        next = task->next;
        task_unlock_or_free(frame->sched, task, task_lock(task) & ~(uint64_t)TASK_LEAVING,
                            task_item_cache(frame));
    }
    conclude_agenda(&agenda);
}

/* Takes its edges off the prerequisites that are not done. The others are about to end. */
static void detach_edges(struct task *task)
{
    int blocked = load_relaxed(&task->code);
    for (struct edge *edge = task->edges; edge; edge = edge->sibling) {
        struct task *prerequisite = edge->prerequisite;
        edge->prerequisite = NULL;
        if (prerequisite && task_lock_unfinished(prerequisite, edge->generation)) {
            link_remove(&edge->link);
            blocked--;
            task_unlock(prerequisite);
        }
    }
    task_set_code(task, blocked);
}

static void spread(struct agenda *agenda, struct task *task)
{
    task_change(task, 0, TASK_SPREAD);
    if (task_phase(task) == TASK_BLOCKED)
        detach_edges(task);
    for (struct task *child = task_children(task); child; child = child->older) {
        task_lock(child);
        conclude_mark_cancelled(agenda, child);
        task_unlock(child);
    }
}

/* Tells whether a held node waits for nothing more. */
static bool is_ripe(const struct task *task)
{
    switch (task_phase(task)) {
    case TASK_BLOCKED:
        return !load_relaxed(&task->code);
    case TASK_READY:
        return true;
    case TASK_RETURNED:
        return !task->children;
    default:
        return false;
    }
}

/* With the family locked. One that never started may leave a dead entry behind. */
static void conclude_ripe(struct agenda *agenda, struct task *task)
{
    paddock_group *group = task->group;
    enum paddock_urgency urgency = task->urgency;
    enum task_phase phase = task_phase(task);
    if (phase == TASK_BLOCKED)
        task_free_edges(agenda->sched, task, task_small_cache(agenda->frame));
    task_set_phase(task, TASK_RETURNED);
    conclude(agenda, task, false, false);
    if (phase == TASK_READY || (phase == TASK_BLOCKED && sched_group_is_serial(group)))
        submit_prune(group, agenda->frame, urgency, task_entry_is_dead);
}

static NOT_INLINED void work_through(struct agenda *agenda)
{
    while (agenda->first) {
        struct task *task = agenda->first;
        agenda->first = task->next;
        lock_family(task);
        if (task_is(task, TASK_CANCELLED) && !task_is(task, TASK_SPREAD))
            spread(agenda, task);
        if (is_ripe(task)) {
            conclude_ripe(agenda, task);
        } else {
            task_change(task, TASK_HELD, 0);
            unlock_family(task);
        }
    }
}

void conclude_agenda(struct agenda *agenda)
{
    if (agenda->first)
        work_through(agenda);
}
