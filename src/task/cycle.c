/* Refusing waits and submissions that could never finish. */
#include "task/cycle.h"

#include "task/scope.h"
#include "task/watch.h"

/* The search goes out from both ends in turn and stops when either runs dry, so it costs as much as
 * the smaller side. Either side alone would be quadratic over some chain. */
struct search {
    struct tasks *tasks;
    struct targets needed;  /* by the new wait or task */
    struct targets needing; /* it */
    bool met;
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

/* Ends the search, and frees it. */
static int run_search(struct search *search)
{
    for (uint32_t step = 0; !search->met && step < search->needing.count; step++) {
        if (step == search->needed.count)
            break;
        step_forward(search, search->needed.all[step]);
        if (step + 1 < search->needed.count)
            step_back(search, search->needing.all[step]);
    }
    bool whole = !search->needed.short_of_memory && !search->needing.short_of_memory;
    targets_clear(&search->needed);
    targets_clear(&search->needing);
    if (search->met)
        return -EDEADLK;
    return whole ? 0 : -ENOMEM;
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
