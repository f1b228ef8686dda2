/* The life of the task layer's part of a pool, and the rarer operations on its nodes. */
#include "task/task.h"

#include "sched/group.h"
#include "task/conclude.h"
#include "task/finish.h"
#include "task/scope.h"

int tasks_init(struct tasks *tasks)
{
    pthread_mutex_init(&tasks->cycle_lock, NULL);
    list_init(&tasks->wants);
    list_init(&tasks->ports);
    struct sched_client client = {.run = finish_run_entry,
                                  .spill = finish_spill,
                                  .settle = conclude_settle,
                                  .item_size = (unsigned)larger(sizeof(struct task), 64)};
    return sched_init(&tasks->sched, &client);
}

void tasks_destroy(struct tasks *tasks)
{
    scope_destroy_all(tasks);
    sched_destroy(&tasks->sched);
}

NOT_INLINED uint64_t task_await_unlocked(const struct task *task, uint64_t generation)
{
    for (unsigned round = 0;; futex_backoff(&round)) {
        uint64_t state = load_acquire(&task->state);
        if (!(state & TASK_LOCKED) || state >> TASK_GENERATION_SHIFT != generation)
            return state;
    }
}

NOT_INLINED void task_spill(struct task *task)
{
    if (!task_is(task, TASK_SPILLED)) {
        task_change(task, 0, TASK_SPILLED);
        group_spill(task->group, &task->item);
    }
}

/* A node that can start again later is given a new entry then. */
bool task_entry_is_dead(struct entry entry)
{
    if (entry_kind(entry) != ENTRY_ITEM)
        return false;
    uint64_t state = task_state(entry.arg);
    enum task_phase phase = (enum task_phase)(state & TASK_PHASE);
    return state >> TASK_GENERATION_SHIFT != entry_ticket(entry) ||
           (phase > TASK_READY && phase != TASK_CLEANUP_DUE);
}

struct scan {
    void (*visit)(void *data, struct task *task);
    void *data;
};

static void scan_cell(void *data, void *cell)
{
    const struct scan *scan = data;
    struct task *task = cell;
    uint64_t generation = task_generation(task);
    if (generation && task_phase(task) != TASK_DONE && task_lock_unfinished(task, generation))
        scan->visit(scan->data, task);
}

void task_scan(struct sched *sched, void (*visit)(void *data, struct task *task), void *data)
{
    heap_scan(&sched->items, scan_cell, &(struct scan){visit, data});
}
