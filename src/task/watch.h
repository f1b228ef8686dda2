/* How a waiting thread hears from the tasks that it needs: a watch on each, and a mailbox. */
#ifndef PADDOCK_TASK_WATCH_H
#define PADDOCK_TASK_WATCH_H

#include "task/task.h"

enum watch_news { WATCH_READY, WATCH_CHILD, WATCH_DONE };

struct mailbox {
    struct parker parker;
    bool follows; /* it wants all news, not only that its target is done */
    bool helps;   /* it may run work that is not aimed at a port */
    struct lock lock;
    struct watch *posted; /* the latest first */
    struct list watches;  /* the waiting thread's own */
};

struct watch {
    struct link link; /* under the task's lock */
    struct mailbox *mailbox;
    struct task *task;
    uint64_t generation;
    bool is_target;

    struct watch *next_posted; /* these two are under the mailbox's lock */
    bool posted;

    /* The waiting thread's own. */
    struct list own;
    struct watch *next_denied;
    bool denied, expanded, seen_as_child;
};

void watch_post(struct watch *watch);
struct link *watch_tell_slowly(struct task *task, enum watch_news news);

/* Under the task's lock. Returns its first edge. After WATCH_DONE the watches are off the list. */
static inline struct link *watch_tell(struct task *task, enum watch_news news)
{
    if (LIKELY(!task->links || !task->links->is_watch))
        return task->links;
    return watch_tell_slowly(task, news);
}

/* Under the task's lock: where its edges start. */
static inline struct link **watch_edges_of(struct task *task)
{
    struct link **at = &task->links;
    while (*at && (*at)->is_watch)
        at = &(*at)->next;
    return at;
}

/* Under the lock of a task that is not done. A new watch is posted; NULL if memory is short. */
struct watch *watch_find(const struct mailbox *mailbox, const struct task *task);
struct watch *watch_add(struct mailbox *mailbox, struct task *task);

/* The same for a wait's own target, in memory that the caller provides. */
void watch_add_target(struct mailbox *mailbox, struct task *task, struct watch *watch);

struct watch *watch_next_posted(struct mailbox *mailbox);

/* Frees the watch of a task that is done, unless it has still to be looked at. */
void watch_retire(struct watch *watch);

/* Ends every watch. After this, no other thread touches the mailbox. */
void watch_clear(struct mailbox *mailbox);

#endif
