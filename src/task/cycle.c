/* Refusing waits and submissions that could never finish. */
#include "task/cycle.h"

#include "task/port.h"
#include "task/scope.h"
#include "task/watch.h"

/* The search goes out from both ends in turn and stops when either runs dry, so it costs as much as
 * the smaller side. Either side alone would be quadratic over some chain. */
struct search {
    struct tasks *tasks;
    struct targets needed;  /* by the new wait or task */
    struct targets needing; /* it */
    bool met;
    paddock_task callers; /* the first needed task that is ready for the calling thread alone */
};

static void add_needed(struct search *search, struct target target)
{
    if (targets_add(&search->needed, target) && targets_contain(&search->needing, target))
        search->met = true;
}

static void add_needing(struct search *search, struct target target)
{
    if (targets_add(&search->needing, target) && targets_contain(&search->needed, target))
        search->met = true;
}

static void add_member(void *search, struct task *task)
{
    add_needed(search, target_for_task(task));
    task_unlock(task);
}

static void add_needs_of(void *search, struct task *task)
{
    if (task_phase(task) == TASK_BLOCKED) {
        for (const struct edge *edge = task->edges; edge; edge = edge->sibling)
            if (edge->prerequisite)
                add_needed(search,
                           (struct target){TARGET_TASK, edge->prerequisite, edge->generation});
    }
    for (struct task *child = task_children(task); child; child = child->older)
        add_needed(search, target_for_task(child));
    task_unlock(task);
}

static void step_forward(struct search *search, struct target from)
{
    target_each(&search->tasks->sched, from, from.kind == TARGET_TASK ? add_needs_of : add_member,
                search);
    LIST_FOR_EACH(link, &search->tasks->wants) {
        const struct want *want = CONTAINER_OF(link, struct want, link);
        if (targets_contain(&want->holders, from))
            add_needed(search, want->target);
    }
}

/* Of the gates, only a context's can be waited for from a job. */
static void add_context_of(struct search *search, paddock_group *group)
{
    if (group->context)
        add_needing(search, (struct target){TARGET_GATE, load_relaxed(&group->gate.outer), 0});
}

static void add_users_of(void *search, struct task *task)
{
    if (task->parent)
        add_needing(search, target_for_task(task->parent));
    if (task->scope)
        add_needing(search, (struct target){TARGET_SCOPE, task->scope, 0});
    add_context_of(search, task->group);
    for (struct link *link = *watch_edges_of(task); link; link = link->next)
        add_needing(search, target_for_task(CONTAINER_OF(link, struct edge, link)->dependent));
    task_unlock(task);
}

static void step_back(struct search *search, struct target from)
{
    if (from.kind == TARGET_TASK)
        target_each(&search->tasks->sched, from, add_users_of, search);
    LIST_FOR_EACH(link, &search->tasks->wants) {
        const struct want *want = CONTAINER_OF(link, struct want, link);
        for (uint32_t each = 0; target_equal(want->target, from) && each < want->holders.count;
             each++)
            add_needing(search, want->holders.all[each]);
    }
}

/* Frees the search, and returns 0, -EDEADLK or -ENOMEM. */
static int end_search(struct search *search)
{
    bool whole = !search->needed.short_of_memory && !search->needing.short_of_memory;
    targets_clear(&search->needed);
    targets_clear(&search->needing);
    if (search->met)
        return -EDEADLK;
    return whole ? 0 : -ENOMEM;
}

static int run_search(struct search *search)
{
    for (uint32_t step = 0; !search->met && step < search->needing.count; step++) {
        if (step == search->needed.count)
            break;
        step_forward(search, search->needed.all[step]);
        if (step + 1 < search->needed.count)
            step_back(search, search->needing.all[step]);
    }
    return end_search(search);
}

/* Collects what is on the calling thread's stack, and on the stacks that wait for its pieces. */
static bool collect_holders(const struct sched *sched, struct targets *holders)
{
    struct targets frames = {0}; /* used as a set of addresses */
    if (frame_current)
        (void)targets_add(&frames, (struct target){.object = frame_current});
    for (uint32_t each = 0; each < frames.count; each++) {
        const struct frame *frame = frames.all[each].object;
        if (frame->below)
            (void)targets_add(&frames, (struct target){.object = frame->below});
        if (frame->origin)
            (void)targets_add(&frames, (struct target){.object = (void *)frame->origin});
        if (frame->sched != sched || !frame->group)
            continue;
        if (frame->item)
            (void)targets_add(holders, target_for_task(task_of(frame->item)));
        for (struct gate *gate = &frame->group->gate; gate != &sched->gate;
             gate = load_relaxed(&gate->outer))
            (void)targets_add(holders, (struct target){TARGET_GATE, gate, 0});
    }
    bool whole = !frames.short_of_memory && !holders->short_of_memory;
    targets_clear(&frames);
    return whole;
}

static void add_holders(struct search *search, const struct targets *holders)
{
    for (uint32_t each = 0; each < holders->count; each++)
        add_needing(search, holders->all[each]);
}

/* From now on, or until now, submissions to the target must check for cycles. */
static void count_want(struct tasks *tasks, struct target target, int change)
{
    if (target.kind == TARGET_GATE)
        atomic_fetch_add(&tasks->gate_wants, (unsigned)change);
    if (target.kind == TARGET_SCOPE)
        scope_count_want(target.object, change);
}

int cycle_add_want(struct tasks *tasks, struct want *want, struct target target)
{
    const struct frame *frame = frame_in(&tasks->sched);
    *want = (struct want){.target = target, .worker = frame ? frame->worker : NULL};
    int code = -ENOMEM;
    if (collect_holders(&tasks->sched, &want->holders)) {
        struct search search = {.tasks = tasks};
        add_holders(&search, &want->holders);
        add_needed(&search, target);
        pthread_mutex_lock(&tasks->cycle_lock);
        count_want(tasks, target, 1);
        code = run_search(&search);
        if (code)
            count_want(tasks, target, -1);
        else
            list_add(&tasks->wants, &want->link);
        pthread_mutex_unlock(&tasks->cycle_lock);
    }
    if (code)
        targets_clear(&want->holders);
    return code;
}

void cycle_remove_want(struct tasks *tasks, struct want *want)
{
    pthread_mutex_lock(&tasks->cycle_lock);
    list_remove(&want->link);
    count_want(tasks, want->target, -1);
    pthread_mutex_unlock(&tasks->cycle_lock);
    targets_clear(&want->holders);
}

static const paddock_group *home_of(const struct worker *worker)
{
    return worker ? load_relaxed(&worker->home) : NULL;
}

/* The innermost of the worker's listed waits, or NULL. */
static const struct want *want_of(struct tasks *tasks, const struct worker *worker)
{
    LIST_FOR_EACH(link, &tasks->wants)
        if (CONTAINER_OF(link, struct want, link)->worker == worker)
            return CONTAINER_OF(link, struct want, link);
    return NULL;
}

/* Tells whether the group can start nothing until one of its threads' waits ends. */
static bool is_tied_up(struct tasks *tasks, const paddock_group *group)
{
    if (!group || load_relaxed(&group->shared))
        return false;
    unsigned waiting = 0;
    SCHED_FOR_EACH_WORKER(worker, &tasks->sched)
        waiting += home_of(worker) == group && want_of(tasks, worker);
    unsigned cap = load_relaxed(&group->cap);
    return waiting >= load_relaxed(&group->dedicated) || (cap && waiting >= cap);
}

static const paddock_group *callers_home(const struct tasks *tasks)
{
    const struct frame *frame = frame_in(&tasks->sched);
    return frame ? home_of(frame->worker) : NULL;
}

static void add_threads_needed_by(void *data, struct task *task)
{
    struct search *search = data;
    const paddock_group *group = task->group;
    bool aimed = task_is(task, TASK_AIMED);
    bool restricted = task_can_start(task) && (aimed || !load_relaxed(&group->shared));
    if (restricted &&
        (aimed ? port_is_callers(task->extra->port) : group == callers_home(search->tasks))) {
        if (!search->callers.node)
            search->callers = (paddock_task){task, task_generation(task)};
    } else if (restricted && !aimed && is_tied_up(search->tasks, group)) {
        SCHED_FOR_EACH_WORKER(worker, &search->tasks->sched) {
            const struct want *want =
                home_of(worker) == group ? want_of(search->tasks, worker) : NULL;
            if (want)
                add_needed(search, want->target);
        }
    }
    task_unlock(task);
}

static bool is_another_tied_up(struct tasks *tasks)
{
    LIST_FOR_EACH(link, &tasks->wants) {
        const paddock_group *home = home_of(CONTAINER_OF(link, struct want, link)->worker);
        if (home != callers_home(tasks) && is_tied_up(tasks, home))
            return true;
    }
    return false;
}

/* A thread that needs the caller's own job runs what that job needs, so then nothing is stuck. */
paddock_task cycle_find_standoff(struct tasks *tasks, struct target target)
{
    struct search search = {.tasks = tasks};
    pthread_mutex_lock(&tasks->cycle_lock);
    if (is_another_tied_up(tasks)) {
        (void)collect_holders(&tasks->sched, &search.needing);
        add_needed(&search, target);
    }
    for (uint32_t step = 0; !search.met && step < search.needed.count; step++) {
        struct target from = search.needed.all[step];
        step_forward(&search, from);
        if (from.kind == TARGET_TASK)
            target_each(&tasks->sched, from, add_threads_needed_by, &search);
    }
    pthread_mutex_unlock(&tasks->cycle_lock);
    return end_search(&search) == -EDEADLK ? (paddock_task){0} : search.callers;
}

int cycle_check_submission(paddock_group *group, const paddock_task_options *options,
                           struct task *parent)
{
    struct search search = {.tasks = tasks_of(group->sched)};
    struct targets holders = {0};
    if (parent && !collect_holders(group->sched, &holders))
        search.needing.short_of_memory = true;
    if (parent)
        add_needing(&search, target_for_task(parent));
    add_holders(&search, &holders);
    targets_clear(&holders);
    if (options->scope)
        add_needing(&search, (struct target){TARGET_SCOPE, options->scope, 0});
    add_context_of(&search, group);
    for (size_t index = 0; index < options->after_count; index++)
        add_needed(&search, (struct target){TARGET_TASK, options->after[index].node,
                                            options->after[index].generation});
    return run_search(&search);
}
