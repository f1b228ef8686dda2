/* Running the work that a wait needs, and no other. */
#include "task/help.h"

#include "sched/count.h"
#include "task/cycle.h"
#include "task/finish.h"
#include "task/port.h"

#include <stdlib.h>

struct denial {
    struct denial *next;
    paddock_group *group;
    struct watch *first, *last;
    bool wanted;
};

enum attempt { RAN, DENIED, FOREIGN };

void help_begin(struct helper *helper, struct tasks *tasks, struct target target, bool helps)
{
    helper->tasks = tasks;
    helper->target = target;
    helper->frame = frame_in(&tasks->sched);
    helper->owns_port = port_caller_owns_one(tasks);
    helper->may_fail = true;
    helps = helps || helper->frame || !load_relaxed(&tasks->sched.shared_workers);
    helper->mailbox = (struct mailbox){.helps = helps, .follows = helps || helper->owns_port};
    list_init(&helper->mailbox.watches);
    helper->denials = NULL;
    helper->stuck = helper->short_of_stack = false;
    helper->detour.taken = false;
    help_restart(helper);
}

void help_want_places(struct helper *helper, bool wanted)
{
    for (struct denial *denial = helper->denials; denial; denial = denial->next) {
        /* Only a wait inside a job goes before new work. */
        if (!helper->frame || denial->wanted == wanted)
            continue;
        denial->wanted = wanted;
        (wanted ? cap_want : cap_unwant)(denial->group);
    }
}

void help_restart(struct helper *helper)
{
    help_want_places(helper, false);
    for (struct denial *denial = helper->denials, *next; denial; denial = next) {
        next = denial->next;
        free(denial);
    }
    watch_clear(&helper->mailbox);
    helper->denials = NULL;
    helper->cursor = (struct scope_cursor){0};
    helper->scanned = 0;
    helper->started = helper->crowded_out = helper->short_of_memory = false;
}

void help_end(struct helper *helper)
{
    help_restart(helper);
    placement_return(&helper->detour, &helper->tasks->sched);
}

/* Watches a locked task that is not done, and unlocks it. */
static struct watch *follow(struct helper *helper, struct task *task)
{
    struct watch *watch = watch_find(&helper->mailbox, task);
    if (!watch)
        watch = watch_add(&helper->mailbox, task);
    helper->short_of_memory |= !watch;
    task_unlock(task);
    return watch;
}

static void follow_each(void *helper, struct task *task)
{
    (void)follow(helper, task);
}

static bool has_stack(struct helper *helper)
{
    helper->short_of_stack = helper->may_fail && frame_current && !frame_has_stack(frame_current);
    return !helper->short_of_stack;
}

static enum cap_claim claim_of(const struct helper *helper)
{
    return helper->frame ? CAP_NEEDED_WORK : CAP_NEW_WORK;
}

/* Takes a locked task that can start, and unlocks it. RAN may mean that an earlier job did. */
static enum attempt attempt(struct helper *helper, struct task *task)
{
    paddock_group *group = task->group;
    bool aimed = task_is(task, TASK_AIMED);
    bool allowed = aimed ? port_is_callers(task->extra->port)
                         : helper->mailbox.helps && help_may_serve(helper->frame, group);
    if (!allowed || !has_stack(helper)) {
        if (!allowed && helper->frame && !task_is(task, TASK_NEEDED)) {
            task_change(task, 0, TASK_NEEDED);
            if (aimed)
                port_promote(task);
        }
        helper->stuck |= !allowed && helper->frame;
        task_unlock(task);
        return FOREIGN;
    }
    /* Only a wait inside a job may break a serial group's order. */
    if (!helper->frame && !aimed && sched_group_is_serial(group)) {
        task_unlock(task);
        return visit_next(group, CAP_NEW_WORK, &helper->detour) ? RAN : DENIED;
    }
    enum cap_claim claim = aimed && !helper->frame ? port_claim(task) : claim_of(helper);
    if (!cap_enter(group, claim)) {
        task_unlock(task);
        return DENIED;
    }
    help_want_places(helper, false);
    struct visit visit;
    visit_begin(&visit, group, &helper->detour, task->cost);
    finish_run(&visit.frame, task);
    (void)visit_end(&visit);
    return RAN;
}

static void deny(struct helper *helper, struct watch *watch, paddock_group *group)
{
    struct denial *denial = helper->denials;
    while (denial && denial->group != group)
        denial = denial->next;
    if (!denial) {
        denial = calloc(1, sizeof *denial);
        if (!denial) {
            helper->short_of_memory = true;
            return;
        }
        *denial = (struct denial){.next = helper->denials, .group = group};
        helper->denials = denial;
    }
    watch->denied = true;
    watch->next_denied = NULL;
    *(denial->first ? &denial->last->next_denied : &denial->first) = watch;
    denial->last = watch;
}

/* Follows what a locked task is waiting for. Children that are new since the last look come first
 * in its list. */
static void expand(struct helper *helper, struct watch *watch)
{
    struct task *task = watch->task;
    if (task_phase(task) == TASK_BLOCKED && !watch->expanded) {
        watch->expanded = true;
        for (const struct edge *edge = task->edges; edge; edge = edge->sibling)
            if (edge->prerequisite)
                target_each(NULL,
                            (struct target){TARGET_TASK, edge->prerequisite, edge->generation},
                            follow_each, helper);
    }
    for (struct task *child = task_children(task); child; child = child->older) {
        if (task_lock(child) & TASK_LEAVING) {
            task_unlock(child);
            continue;
        }
        struct watch *childs = follow(helper, child);
        if (!childs || childs->seen_as_child)
            break;
        childs->seen_as_child = true;
    }
}

/* Returns false if the task is ready and its group has no place. */
static bool examine(struct helper *helper, struct watch *watch)
{
    struct task *task = watch->task;
    if (!task_lock_if(task, watch->generation)) {
        watch_retire(watch);
    } else if (task_phase(task) == TASK_DONE) {
        task_unlock(task);
        watch_retire(watch);
    } else if (!task_can_start(task)) {
        expand(helper, watch);
        task_unlock(task);
    } else if (watch->denied) {
        task_unlock(task);
    } else {
        paddock_group *group = task->group;
        enum attempt result = attempt(helper, task);
        if (result == RAN)
            watch_post(watch);
        if (result == DENIED)
            deny(helper, watch, group);
        return result != DENIED;
    }
    return true;
}

/* Tries one task of each group that was at its cap. */
static bool retry_denied(struct helper *helper)
{
    for (struct denial **at = &helper->denials; *at; at = &(*at)->next) {
        struct denial *denial = *at;
        struct watch *watch = denial->first;
        if (!watch) {
            if (denial->wanted)
                cap_unwant(denial->group);
            *at = denial->next;
            free(denial);
            return true;
        }
        denial->first = watch->next_denied;
        watch->denied = false;
        if (examine(helper, watch))
            return true;
    }
    return false;
}

/* Most members of a scope can simply be run, and never need a watch. */
static void take_member(void *data, struct task *task)
{
    struct helper *helper = data;
    struct target member = target_for_task(task);
    if (task_can_start(task) && !helper->denials)
        (void)attempt(helper, task);
    else
        task_unlock(task);
    target_each(NULL, member, follow_each, helper);
}

static bool feed_from_scope(struct helper *helper)
{
    paddock_task member;
    if (!scope_next(helper->target.object, &helper->cursor, &member))
        return false;
    target_each(NULL, (struct target){TARGET_TASK, member.node, member.generation}, take_member,
                helper);
    return true;
}

/* All the work of its groups is needed, so their queues are served in order. What is left then is
 * blocked or aimed at a port, and has to be found. */
static bool feed_from_gate(struct helper *helper)
{
    struct sched *sched = &helper->tasks->sched;
    const struct gate *gate = helper->target.object;
    struct pump pump = {gate, claim_of(helper), &helper->detour, SHARE_MOST_JOBS, helper->deadline};
    if (helper->mailbox.helps && has_stack(helper) && visit_pump(sched, &pump))
        return true;
    if (gate == &sched->gate)
        return helper->owns_port && port_run_any(helper->tasks, &helper->detour);
    uint64_t accepted = count_within(sched, gate, COUNT_ACCEPTED);
    if (accepted + 1 == helper->scanned || target_is_done(sched, helper->target))
        return false;
    helper->scanned = accepted + 1;
    target_each(sched, helper->target, follow_each, helper);
    return true;
}

static void follow_target(void *data, struct task *task)
{
    struct helper *helper = data;
    watch_add_target(&helper->mailbox, task, &helper->target_watch);
    task_unlock(task);
}

bool help_is_special(const struct helper *helper)
{
    const paddock_group *home =
        helper->frame && helper->frame->worker ? load_relaxed(&helper->frame->worker->home) : NULL;
    return helper->owns_port || (home && !load_relaxed(&home->shared));
}

static bool is_needed(struct helper *helper, struct target holder)
{
    if (holder.kind != TARGET_TASK)
        return target_equal(holder, helper->target);
    if (!task_lock_if(holder.object, holder.generation))
        return false;
    bool watched = watch_find(&helper->mailbox, holder.object) != NULL;
    task_unlock(holder.object);
    return watched;
}

/* A needed job that waits helps itself, unless it needs work that only this thread may run. Then
 * what it waits for is needed here too. */
static bool adopt_wants(struct helper *helper)
{
    struct tasks *tasks = helper->tasks;
    const struct list *newest = helper->mailbox.watches.next;
    pthread_mutex_lock(&tasks->cycle_lock);
    LIST_FOR_EACH(link, &tasks->wants) {
        const struct want *want = CONTAINER_OF(link, struct want, link);
        bool needed = false;
        for (uint32_t each = 0; !needed && each < want->holders.count; each++)
            needed = is_needed(helper, want->holders.all[each]);
        if (needed)
            target_each(&tasks->sched, want->target, follow_each, helper);
    }
    pthread_mutex_unlock(&tasks->cycle_lock);
    return helper->mailbox.watches.next != newest;
}

/* The task is run but not followed: the less that is put on top of this job, the less can turn out
 * to wait for it. */
static bool break_standoff(struct helper *helper)
{
    paddock_task found = cycle_find_standoff(helper->tasks, helper->target);
    if (!found.node || !task_lock_if(found.node, found.generation))
        return found.node != NULL;
    if (!task_can_start(found.node)) {
        task_unlock(found.node);
        return true;
    }
    enum attempt result = attempt(helper, found.node);
    helper->crowded_out = result == DENIED;
    return result == RAN;
}

bool help_step(struct helper *helper)
{
    if (helper->target.kind == TARGET_TASK && !helper->started) {
        helper->started = true;
        target_each(NULL, helper->target, follow_target, helper);
        return true;
    }
    if (!helper->mailbox.follows)
        return false;
    struct watch *watch = watch_next_posted(&helper->mailbox);
    if (watch) {
        (void)examine(helper, watch);
        return true;
    }
    return retry_denied(helper) ||
           (helper->target.kind == TARGET_SCOPE && feed_from_scope(helper)) ||
           (helper->target.kind == TARGET_GATE && feed_from_gate(helper)) ||
           (atomic_load(&helper->tasks->stuck_wants) && help_is_special(helper) &&
            (adopt_wants(helper) || break_standoff(helper)));
}
