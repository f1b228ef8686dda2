/* Scopes: tasks that are waited for, closed and cancelled together.
 *
 * A scope lists its members as handles, in an array that only submitters write. A task that ends
 * just adds to a count; stale handles are dropped when the array is full. A scope's memory is used
 * again but not freed, so a task may signal a scope whose wait has already returned. */
#ifndef PADDOCK_TASK_SCOPE_H
#define PADDOCK_TASK_SCOPE_H

#include "task/task.h"

struct paddock_scope {
    struct gate gate;
    struct tasks *tasks;
    paddock_scope *older, *next_spare;
    paddock_label label;

    OWN_LINE struct lock lock; /* guards the rest of this line */
    unsigned wants;            /* jobs that are asleep waiting for it */
    bool has_handles;
    paddock_task *members;
    size_t count, capacity;
    uint64_t compactions;
    _Atomic uint64_t accepted;

    OWN_LINE _Atomic uint64_t ended;
};

/* Zeroed means the start. */
struct scope_cursor {
    size_t position;
    uint64_t compactions;
};

/* Gives each member that may still matter, at least once. */
bool scope_next(paddock_scope *scope, struct scope_cursor *cursor, paddock_task *member);

/* Locks the scope, admits one task and makes room for it. A descendant of a member passes the gate.
 * scope_end_add() follows whether or not this fails. */
int scope_begin_add(paddock_scope *scope, const struct task *parent);
void scope_add(paddock_scope *scope, struct task *task);
void scope_end_add(paddock_scope *scope);

uint64_t scope_unfinished(paddock_scope *scope);
void scope_count_want(paddock_scope *scope, int change);

static inline void scope_count_ended(paddock_scope *scope)
{
    atomic_fetch_add(&scope->ended, 1);
}

/* After scope_count_ended(), with no node locked. */
static inline void scope_note_quiet(paddock_scope *scope)
{
    if (atomic_load(&scope->gate.flags) & GATE_QUIET &&
        atomic_load(&scope->ended) == atomic_load(&scope->accepted))
        gate_signal(&scope->gate, GATE_QUIET);
}

void scope_destroy_all(struct tasks *tasks);

#endif
