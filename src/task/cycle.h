/* Refusing waits and submissions that could never finish.
 *
 * A task needs its prerequisites and its children. A scope or a gate needs its tasks. Whatever is
 * on a sleeping thread's stack needs the target of that thread's wait. A thread lists its wait, and
 * looks for a cycle, under one mutex and only when it is about to sleep. So of the threads that
 * make up a cycle, the last finds it. */
#ifndef PADDOCK_TASK_CYCLE_H
#define PADDOCK_TASK_CYCLE_H

#include "task/target.h"

/* A listed wait. */
struct want {
    struct list link;
    struct target target;
    const struct worker *worker; /* NULL on a thread outside the pool */
    struct targets holders;      /* the tasks and gates that cannot finish until the wait does */
};

/* Lists the calling thread's wait. Returns 0, -EDEADLK or -ENOMEM. */
int cycle_add_want(struct tasks *tasks, struct want *want, struct target target);
void cycle_remove_want(struct tasks *tasks, struct want *want);

/* A wait may need a task of an unshared group whose threads all wait, in their turn, for a task
 * that only the caller may run. Returns that task, if nothing else can end the standoff; else
 * zeroes. */
paddock_task cycle_find_standoff(struct tasks *tasks, struct target target);

/* Under the cycle mutex: returns 0, -EDEADLK or -ENOMEM for a task that is about to be submitted.
 */
int cycle_check_submission(paddock_group *group, const paddock_task_options *options,
                           struct task *parent);

#endif
