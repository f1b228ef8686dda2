/* Something that can be waited for, and sets of such things. */
#ifndef PADDOCK_TASK_TARGET_H
#define PADDOCK_TASK_TARGET_H

#include "task/task.h"

enum target_kind { TARGET_TASK, TARGET_SCOPE, TARGET_GATE /* of a group, context or pool */ };

struct target {
    enum target_kind kind;
    void *object;
    uint64_t generation; /* of a task */
};

static inline struct target target_for_task(struct task *task)
{
    return (struct target){TARGET_TASK, task, task_generation(task)};
}

bool target_equal(struct target a, struct target b);
bool target_is_done(struct sched *sched, struct target target);

/* Calls `visit` for each unfinished task that the target consists of, as task_scan() does. */
void target_each(struct sched *sched, struct target target,
                 void (*visit)(void *data, struct task *task), void *data);

/* Keeps the order in which they were added. Zeroed means empty. */
struct targets {
    struct target *all;
    uint32_t *slots; /* a hash table of positions plus one, twice the capacity */
    uint32_t count, capacity;
    bool short_of_memory;
};

bool targets_contain(const struct targets *targets, struct target target);

/* Returns true if the target is new and was added. */
bool targets_add(struct targets *targets, struct target target);

void targets_clear(struct targets *targets);

#endif
