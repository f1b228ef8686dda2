/* How a waiting thread hears from the tasks that it needs. */
#include "task/watch.h"

#include <stdlib.h>

void watch_post(struct watch *watch)
{
    struct mailbox *mailbox = watch->mailbox;
    lock_take(&mailbox->lock);
    if (!watch->posted) {
        watch->posted = true;
        watch->next_posted = mailbox->posted;
        mailbox->posted = watch;
    }
    lock_give(&mailbox->lock);
}

static bool is_worth_waking(const struct watch *watch, enum watch_news news)
{
    if (news == WATCH_DONE)
        return watch->is_target;
    if (news == WATCH_READY && !task_is(watch->task, TASK_AIMED) &&
        load_relaxed(&watch->task->group->shared))
        return watch->mailbox->helps;
    return watch->mailbox->follows;
}

/* The waiter frees a watch, or returns, only after it has had the task's lock in its turn. */
NOT_INLINED struct link *watch_tell_slowly(struct task *task, enum watch_news news)
{
    struct link *link = task->links;
    for (; link && link->is_watch; link = link->next) {
        struct watch *watch = CONTAINER_OF(link, struct watch, link);
        if (watch->mailbox->follows)
            watch_post(watch);
        if (is_worth_waking(watch, news))
            parker_wake(&watch->mailbox->parker);
    }
    return link;
}

struct watch *watch_find(const struct mailbox *mailbox, const struct task *task)
{
    for (struct link *link = task->links; link && link->is_watch; link = link->next)
        if (CONTAINER_OF(link, struct watch, link)->mailbox == mailbox)
            return CONTAINER_OF(link, struct watch, link);
    return NULL;
}

static void attach(struct mailbox *mailbox, struct task *task, struct watch *watch, bool is_target)
{
    *watch = (struct watch){.link.is_watch = true,
                            .mailbox = mailbox,
                            .task = task,
                            .generation = task_generation(task),
                            .is_target = is_target};
    link_insert(&task->links, &watch->link);
    list_add(&mailbox->watches, &watch->own);
    if (mailbox->follows)
        watch_post(watch);
}

struct watch *watch_add(struct mailbox *mailbox, struct task *task)
{
    struct watch *watch = malloc(sizeof *watch);
    if (watch)
        attach(mailbox, task, watch, false);
    return watch;
}

void watch_add_target(struct mailbox *mailbox, struct task *task, struct watch *watch)
{
    attach(mailbox, task, watch, true);
}

struct watch *watch_next_posted(struct mailbox *mailbox)
{
    lock_take(&mailbox->lock);
    struct watch *watch = mailbox->posted;
    if (watch) {
        mailbox->posted = watch->next_posted;
        watch->posted = false;
    }
    lock_give(&mailbox->lock);
    return watch;
}

void watch_retire(struct watch *watch)
{
    if (watch->posted || watch->denied || watch->is_target)
        return;
    list_remove(&watch->own);
    free(watch);
}

void watch_clear(struct mailbox *mailbox)
{
    LIST_FOR_EACH(link, &mailbox->watches) {
        struct watch *watch = CONTAINER_OF(link, struct watch, own);
        if (!task_lock_if(watch->task, watch->generation))
            continue;
        if (task_phase(watch->task) != TASK_DONE)
            link_remove(&watch->link);
        task_unlock(watch->task);
    }
    for (struct list *link = mailbox->watches.next, *next; link != &mailbox->watches; link = next) {
        next = link->next;
        if (!CONTAINER_OF(link, struct watch, own)->is_target)
            free(CONTAINER_OF(link, struct watch, own));
    }
    list_init(&mailbox->watches);
    mailbox->posted = NULL;
}
