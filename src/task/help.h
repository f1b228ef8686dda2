/* Running the work that a wait needs, and no other.
 *
 * The helper watches every unfinished task that its target needs, and looks at one again only when
 * there is news of it. So a wait costs in step with what it needs, however often it is woken. */
#ifndef PADDOCK_TASK_HELP_H
#define PADDOCK_TASK_HELP_H

#include "sched/visit.h"
#include "task/scope.h"
#include "task/target.h"
#include "task/watch.h"

struct helper {
    struct tasks *tasks;
    struct target target;
    struct frame *frame; /* NULL outside this pool's jobs */
    uint64_t deadline;
    bool owns_port;
    bool may_fail;
    struct mailbox mailbox;

    struct watch target_watch;
    struct scope_cursor cursor;
    uint64_t scanned; /* one more than a gate's accepted work when its tasks were last found */
    struct denial *denials; /* tasks that are ready, but whose group is at its cap */
    bool started;
    bool crowded_out;     /* so was the task that would end a standoff */
    bool stuck;           /* it needs work that it may not run */
    bool short_of_memory; /* it has missed something, and must start again */
    bool short_of_stack;
    struct detour detour;
};

/* Tells whether the calling thread may run the group's ordinary work, if it helps at all. */
static inline bool help_may_serve(const struct frame *frame, const paddock_group *group)
{
    return load_relaxed(&group->shared) ||
           (frame && frame->worker && load_relaxed(&frame->worker->home) == group);
}

void help_begin(struct helper *helper, struct tasks *tasks, struct target target, bool helps);

/* Does one thing that brings the target nearer. False if there is none for now. */
bool help_step(struct helper *helper);

/* Tells whether there is work that only this thread, or a few others, may run. */
bool help_is_special(const struct helper *helper);

/* Around a sleep: has the places that it was denied kept for it. */
void help_want_places(struct helper *helper, bool wanted);

/* Forgets what it has found, so that the next step starts afresh. */
void help_restart(struct helper *helper);

/* Also gives the thread its own placement back. */
void help_end(struct helper *helper);

#endif
