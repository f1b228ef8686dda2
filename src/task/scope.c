/* Scopes: tasks that are waited for, closed and cancelled together. */
#include "task/scope.h"

#include "sched/measure.h"
#include "task/finish.h"
#include "task/wait.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64, KEPT_CAPACITY = 4096 };

uint64_t scope_unfinished(paddock_scope *scope)
{
    uint64_t ended = atomic_load(&scope->ended);
    if (load_acquire(&scope->accepted) == ended)
        lock_pass(&scope->lock);
    return load_acquire(&scope->accepted) - ended;
}

static uint64_t count_places(struct gate *gate)
{
    paddock_scope *scope = CONTAINER_OF(gate, paddock_scope, gate);
    lock_pass(&scope->lock);
    return scope_unfinished(scope);
}

bool scope_next(paddock_scope *scope, struct scope_cursor *cursor, paddock_task *member)
{
    lock_take(&scope->lock);
    if (cursor->compactions != scope->compactions)
        *cursor = (struct scope_cursor){0, scope->compactions};
    bool found = cursor->position < scope->count;
    if (found)
        *member = scope->members[cursor->position++];
    lock_give(&scope->lock);
    return found;
}

static void compact(paddock_scope *scope)
{
    size_t kept = 0;
    for (size_t index = 0; index < scope->count; index++)
        if (task_generation(scope->members[index].node) == scope->members[index].generation)
            scope->members[kept++] = scope->members[index];
    scope->count = kept;
    scope->compactions++;
}

/* Leaves at least half the array free, so that each member pays for two looks at most. */
static NOT_INLINED bool make_room(paddock_scope *scope)
{
    uint64_t unfinished = load_relaxed(&scope->accepted) - atomic_load(&scope->ended);
    if (unfinished < scope->capacity / 2)
        compact(scope);
    if (scope->count < scope->capacity / 2)
        return true;
    size_t capacity = scope->capacity ? 2 * scope->capacity : FIRST_CAPACITY;
    paddock_task *members = reallocarray(scope->members, capacity, sizeof *members);
    if (members) {
        scope->members = members;
        scope->capacity = capacity;
    }
    return scope->count < scope->capacity;
}

static bool is_within(const struct task *task, const paddock_scope *scope)
{
    while (task && task->scope != scope)
        task = task->parent;
    return task != NULL;
}

int scope_begin_add(paddock_scope *scope, const struct task *parent)
{
    lock_take(&scope->lock);
    if (UNLIKELY(atomic_load(&scope->gate.flags) & (GATE_CLOSED | GATE_LIMITED))) {
        int code = gate_admit(&scope->gate, is_within(parent, scope) ? &scope->gate : NULL, 1,
                              &scope->lock);
        if (code)
            return code;
    }
    return LIKELY(scope->count < scope->capacity) || make_room(scope) ? 0 : -ENOMEM;
}

void scope_add(paddock_scope *scope, struct task *task)
{
    scope->members[scope->count++] = (paddock_task){task, task_generation(task)};
    scope->has_handles |= task_is(task, TASK_HANDLE);
    add_alone(&scope->accepted, 1);
}

void scope_end_add(paddock_scope *scope)
{
    lock_give(&scope->lock);
    if (UNLIKELY(atomic_load(&scope->gate.flags) & GATE_WORK))
        gate_signal(&scope->gate, GATE_WORK);
}

void scope_count_want(paddock_scope *scope, int change)
{
    lock_take(&scope->lock);
    scope->wants += (unsigned)change;
    lock_give(&scope->lock);
}

void scope_destroy_all(struct tasks *tasks)
{
    for (paddock_scope *scope = tasks->scopes, *older; scope; scope = older) {
        older = scope->older;
        free(scope->members);
        free(scope);
    }
}

static paddock_scope *take_scope(struct tasks *tasks)
{
    lock_take(&tasks->lock);
    paddock_scope *scope = tasks->spare_scopes;
    if (scope)
        tasks->spare_scopes = scope->next_spare;
    lock_give(&tasks->lock);
    if (scope)
        return scope;
    scope = aligned_alloc(CACHE_LINE, sizeof *scope);
    if (!scope)
        return NULL;
    *scope = (paddock_scope){.tasks = tasks};
    gate_init(&scope->gate, NULL, count_places);
    lock_take(&tasks->lock);
    scope->older = tasks->scopes;
    tasks->scopes = scope;
    lock_give(&tasks->lock);
    return scope;
}

int paddock_scope_new(paddock_scope **scope, paddock_pool *pool,
                      const paddock_scope_options *options)
{
    if (!scope || !pool || (options && !ARE_ZERO(options->reserved)))
        return -EINVAL;
    struct tasks *tasks = tasks_of_pool(pool);
    *scope = NULL;
    if (sched_is_forked(&tasks->sched))
        return -ECHILD;
    *scope = take_scope(tasks);
    if (!*scope)
        return -ENOMEM;
    gate_reopen(&(*scope)->gate, NULL);
    gate_set_limit(&(*scope)->gate, options ? options->limit : 0);
    (*scope)->label = options ? options->label : 0;
    sched_ref(&tasks->sched);
    return 0;
}

static int check(const paddock_scope *scope)
{
    if (!scope)
        return -EINVAL;
    return sched_is_forked(&scope->tasks->sched) ? -ECHILD : 0;
}

static int check_live(const paddock_scope *scope)
{
    int code = check(scope);
    return !code && tasks_are_freed(scope->tasks) ? -ESHUTDOWN : code;
}

/* Forgets every member, if none can matter any more. */
static void empty_if_idle(paddock_scope *scope)
{
    paddock_task *unused = NULL;
    lock_take(&scope->lock);
    if (!scope->has_handles && atomic_load(&scope->ended) == load_relaxed(&scope->accepted)) {
        scope->count = 0;
        scope->compactions++;
        if (scope->capacity > KEPT_CAPACITY) {
            unused = scope->members;
            scope->members = NULL;
            scope->capacity = 0;
        }
    }
    lock_give(&scope->lock);
    free(unused);
}

static int await(paddock_scope *scope, int64_t timeout, enum wait_manner manner, bool *done)
{
    struct sched *sched = &scope->tasks->sched;
    uint64_t start = measure_begin_span(sched);
    int code = wait_for(scope->tasks, (struct target){TARGET_SCOPE, scope, 0},
                        clock_deadline(timeout), manner);
    measure_end_span(sched, PADDOCK_EVENT_WAIT_SCOPE, start, scope->label);
    if (code)
        return code;
    if (done)
        *done = true;
    empty_if_idle(scope);
    uint64_t earliest = NEVER;
    gate_take_failure(&scope->gate, &code, &earliest);
    return code;
}

int paddock_scope_wait(paddock_scope *scope)
{
    return paddock_scope_wait_for(scope, PADDOCK_FOREVER);
}

int paddock_scope_wait_for(paddock_scope *scope, int64_t timeout)
{
    int code = check_live(scope);
    return code ? code : await(scope, timeout, WAIT_PLAINLY, NULL);
}

int paddock_scope_help(paddock_scope *scope, int64_t timeout)
{
    int code = check_live(scope);
    return code ? code : await(scope, timeout, WAIT_HELPING, NULL);
}

int paddock_scope_close(paddock_scope *scope)
{
    int code = check_live(scope);
    if (!code)
        gate_close(&scope->gate);
    return code;
}

static void cancel_member(void *frame, struct task *task)
{
    finish_cancel(task, frame);
}

int paddock_scope_cancel(paddock_scope *scope)
{
    int code = check_live(scope);
    if (code)
        return code;
    struct sched *sched = &scope->tasks->sched;
    gate_cancel(&scope->gate);
    target_each(sched, (struct target){TARGET_SCOPE, scope, 0}, cancel_member, frame_in(sched));
    return 0;
}

int paddock_scope_state(const paddock_scope *scope)
{
    int code = check(scope);
    return code ? code
                : (int)gate_state(gate_flags(&scope->gate) | gate_flags(&scope->tasks->sched.gate));
}

static void release_members(paddock_scope *scope)
{
    struct sched *sched = &scope->tasks->sched;
    struct heap_cache cache = {0};
    lock_take(&scope->lock);
    for (size_t index = 0; scope->has_handles && index < scope->count; index++) {
        struct task *task = scope->members[index].node;
        uint64_t state = task_lock_if(task, scope->members[index].generation);
        if (state)
            task_unlock_or_free(sched, task, state & ~(uint64_t)TASK_HANDLE, &cache);
    }
    scope->has_handles = false;
    lock_give(&scope->lock);
    heap_flush(&sched->items, &cache);
    empty_if_idle(scope);
}

int paddock_scope_release(paddock_scope *scope)
{
    int code = check_live(scope);
    if (!code)
        release_members(scope);
    return code;
}

int paddock_scope_free(paddock_scope *scope)
{
    bool done = false;
    int code = check(scope);
    if (code)
        return code;
    gate_close(&scope->gate);
    code = await(scope, PADDOCK_FOREVER, WAIT_PLAINLY, &done);
    if (!done)
        return code;
    release_members(scope);
    struct tasks *tasks = scope->tasks;
    lock_take(&tasks->lock);
    scope->next_spare = tasks->spare_scopes;
    tasks->spare_scopes = scope;
    lock_give(&tasks->lock);
    sched_unref(&tasks->sched);
    return code;
}
