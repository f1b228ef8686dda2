/* Something that can be waited for, and sets of such things. */
#include "task/target.h"

#include "sched/count.h"
#include "task/scope.h"

#include <stdlib.h>

bool target_equal(struct target a, struct target b)
{
    return a.object == b.object && a.generation == b.generation && a.kind == b.kind;
}

bool target_is_done(struct sched *sched, struct target target)
{
    if (target.kind == TARGET_SCOPE)
        return !scope_unfinished(target.object);
    if (target.kind == TARGET_GATE)
        return count_is_quiet_within(sched, target.object);
    uint64_t state = task_settled_state(target.object);
    return state >> TASK_GENERATION_SHIFT != target.generation || (state & TASK_PHASE) == TASK_DONE;
}

struct filter {
    const struct gate *gate;
    void (*visit)(void *data, struct task *task);
    void *data;
};

static void visit_if_within(void *data, struct task *task)
{
    const struct filter *filter = data;
    if (gate_is_within(&task->group->gate, filter->gate))
        filter->visit(filter->data, task);
    else
        task_unlock(task);
}

void target_each(struct sched *sched, struct target target,
                 void (*visit)(void *data, struct task *task), void *data)
{
    if (target.kind == TARGET_TASK) {
        if (task_lock_unfinished(target.object, target.generation))
            visit(data, target.object);
    } else if (target.kind == TARGET_GATE) {
        task_scan(sched, visit_if_within, &(struct filter){target.object, visit, data});
    } else {
        struct scope_cursor cursor = {0};
        for (paddock_task member; scope_next(target.object, &cursor, &member);)
            if (task_lock_unfinished(member.node, member.generation))
                visit(data, member.node);
    }
}

/* The slot that holds the target, or the empty one where it belongs. */
static uint32_t *slot_for(const struct targets *targets, struct target target)
{
    uint64_t hash = scatter((uintptr_t)target.object) >> 32;
    for (;; hash++) {
        uint32_t *slot = &targets->slots[hash & (2 * targets->capacity - 1)];
        if (!*slot || target_equal(targets->all[*slot - 1], target))
            return slot;
    }
}

bool targets_contain(const struct targets *targets, struct target target)
{
    return targets->count && *slot_for(targets, target);
}

static bool grow(struct targets *targets)
{
    uint32_t capacity = targets->capacity ? 4 * targets->capacity : 16;
    struct target *all = reallocarray(targets->all, capacity, sizeof *all);
    if (!all)
        return false;
    targets->all = all;
    uint32_t *slots = calloc(2 * (size_t)capacity, sizeof *slots);
    if (!slots)
        return false;
    free(targets->slots);
    targets->slots = slots;
    targets->capacity = capacity;
    for (uint32_t position = 0; position < targets->count; position++)
        *slot_for(targets, all[position]) = position + 1;
    return true;
}

bool targets_add(struct targets *targets, struct target target)
{
    if (targets_contain(targets, target))
        return false;
    if (targets->count == targets->capacity && !grow(targets)) {
        targets->short_of_memory = true;
        return false;
    }
    *slot_for(targets, target) = targets->count + 1;
    targets->all[targets->count++] = target;
    return true;
}

void targets_clear(struct targets *targets)
{
    free(targets->all);
    free(targets->slots);
    *targets = (struct targets){0};
}
