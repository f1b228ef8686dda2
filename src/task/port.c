/* A port's life, and what workers put into it. */
#include "task/port.h"

#include "task/finish.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

void port_unref(paddock_port *port, uint64_t count)
{
    if (count && atomic_fetch_sub(&port->references, count) == count) {
        (void)close(port->fd);
        free(port);
    }
}

/* Gives up the port's lock, and makes the descriptor readable unless it is already. */
static void unlock_and_signal(paddock_port *port)
{
    bool silent = !port->signalled;
    port->signalled = true;
    lock_give(&port->lock);
    if (silent)
        (void)eventfd_write(port->fd, 1);
}

/* Makes the descriptor readable. */
static void port_signal(paddock_port *port)
{
    lock_take(&port->lock);
    port->news = true;
    unlock_and_signal(port);
}

/* The port outlives the write, because delivering the task takes the task's lock. */
bool port_post(struct task *task)
{
    paddock_port *port = task->extra->port;
    lock_take(&port->lock);
    if (UNLIKELY(port_is_closed(port))) {
        lock_give(&port->lock);
        return false;
    }
    task_change(task, 0, TASK_PARKED);
    task->next = NULL;
    *(port->outcomes.first ? &port->outcomes.last->next : &port->outcomes.first) = task;
    port->outcomes.last = task;
    unlock_and_signal(port);
    return true;
}

static void insert_aimed(struct task_list *aimed, struct task *task, struct task *earlier)
{
    struct task *later = earlier ? task_of(earlier->item.next) : aimed->first;
    task->aimed_earlier = earlier;
    task->item.next = later ? &later->item : NULL;
    *(later ? &later->aimed_earlier : &aimed->last) = task;
    if (earlier)
        earlier->item.next = &task->item;
    else
        aimed->first = task;
}

static void remove_aimed(struct task_list *aimed, struct task *task)
{
    struct task *later = task_of(task->item.next);
    *(later ? &later->aimed_earlier : &aimed->last) = task->aimed_earlier;
    if (task->aimed_earlier)
        task->aimed_earlier->item.next = task->item.next;
    else
        aimed->first = later;
    task->aimed_earlier = NULL;
}

static void unlock_and_call_owner(paddock_port *port)
{
    port->news = true;
    unlock_and_signal(port);
    gate_signal(&port->tasks->sched.gate, GATE_NEED);
}

NOT_INLINED bool port_aim(struct task *task)
{
    paddock_port *port = task->extra->port;
    lock_take(&port->lock);
    if (port_is_closed(port)) {
        lock_give(&port->lock);
        return false;
    }
    insert_aimed(&port->aimed, task, port->aimed.last);
    unlock_and_call_owner(port);
    return true;
}

NOT_INLINED void port_withdraw(struct task *task)
{
    paddock_port *port = task->extra->port;
    lock_take(&port->lock);
    bool uncovers = port->aimed.first == task && task->item.next && !port_is_callers(port);
    remove_aimed(&port->aimed, task);
    /* The owner may have stopped at this task, for want of a place. */
    if (uncovers)
        unlock_and_call_owner(port);
    else
        lock_give(&port->lock);
}

void port_promote(struct task *task)
{
    paddock_port *port = task->extra->port;
    lock_take(&port->lock);
    remove_aimed(&port->aimed, task);
    insert_aimed(&port->aimed, task, NULL);
    unlock_and_call_owner(port);
}

/* Returns the first port after `after` that passes `test`, with a reference, and drops `after`'s.
 * Ports are ordered by address, so that a walk survives their coming and going. */
static paddock_port *next_port(struct tasks *tasks, paddock_port *after,
                               bool (*test)(const paddock_port *port))
{
    paddock_port *found = NULL;
    lock_take(&tasks->lock);
    LIST_FOR_EACH(link, &tasks->ports) {
        paddock_port *port = CONTAINER_OF(link, paddock_port, link);
        if ((!after || (uintptr_t)port > (uintptr_t)after) &&
            (!found || (uintptr_t)port < (uintptr_t)found) && (!test || test(port)))
            found = port;
    }
    if (found)
        atomic_fetch_add(&found->references, PORT_HOLDER);
    lock_give(&tasks->lock);
    if (after)
        port_unref(after, PORT_HOLDER);
    return found;
}

bool port_caller_owns_one(struct tasks *tasks)
{
    bool owns = false;
    if (load_relaxed(&tasks->port_count)) {
        lock_take(&tasks->lock);
        LIST_FOR_EACH(link, &tasks->ports)
            owns = owns || port_is_callers(CONTAINER_OF(link, paddock_port, link));
        lock_give(&tasks->lock);
    }
    return owns;
}

bool port_run_any(struct tasks *tasks, struct detour *detour)
{
    bool ran = false;
    for (paddock_port *port = NULL; (port = next_port(tasks, port, port_is_callers));)
        ran |= port_run_next(port, detour);
    return ran;
}

void port_signal_all(struct tasks *tasks)
{
    for (paddock_port *port = NULL; (port = next_port(tasks, port, NULL));)
        port_signal(port);
}

void port_close_all(struct tasks *tasks)
{
    for (paddock_port *port = NULL; (port = next_port(tasks, port, NULL));)
        (void)paddock_port_close(port);
}

static void free_places(struct delivery *delivery)
{
    if (delivery->places)
        atomic_fetch_add(&delivery->group->delivered, delivery->places);
    delivery->places = 0;
}

struct parcel port_unpack(struct delivery *delivery, struct task_list *outcomes)
{
    struct sched *sched = &delivery->port->tasks->sched;
    struct task *task = outcomes->first;
    outcomes->first = task->next;
    /* Tasks mostly end in the order in which they were made, which is that of memory. */
    task_prefetch(task + 8);
    prefetch_to_write((char *)task->extra + 8 * (size_t)SCHED_SMALL_CELL);
    prefetch_to_write(outcomes->first);
    uint64_t state = task_lock(task);
    struct extra *extra = task->extra;
    struct parcel parcel = {task_result(task), task->arg, extra->done, extra->done_data,
                            extra->dispose};
    if (task->group != delivery->group)
        free_places(delivery);
    delivery->group = task->group;
    task_unlock_or_free(sched, task, state & ~(uint64_t)TASK_PARKED, &delivery->caches.items);
    heap_give(&sched->small, &delivery->caches.small, extra);
    delivery->count++;
    delivery->places++;
    /* Without a limit nobody is counting, and a whole batch can be freed at once. */
    if (sched_group_flags(delivery->group) & GATE_LIMITED)
        free_places(delivery);
    return parcel;
}

void port_end_delivery(struct delivery *delivery, struct task_list *dropped)
{
    struct sched *sched = &delivery->port->tasks->sched;
    while (dropped->first) {
        struct parcel parcel = port_unpack(delivery, dropped);
        if (parcel.dispose)
            parcel.dispose(parcel.done_data);
    }
    free_places(delivery);
    heap_flush(&sched->items, &delivery->caches.items);
    heap_flush(&sched->small, &delivery->caches.small);
    port_unref(delivery->port, delivery->count);
}

static void wake_port(void *port)
{
    port_signal(port);
}

int paddock_port_new(paddock_port **port, paddock_pool *pool)
{
    if (!port || !pool)
        return -EINVAL;
    struct tasks *tasks = tasks_of_pool(pool);
    *port = NULL;
    if (sched_is_forked(&tasks->sched))
        return -ECHILD;
    paddock_port *made = aligned_alloc(CACHE_LINE, sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (paddock_port){.tasks = tasks,
                           .owner = pthread_self(),
                           .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                           .references = PORT_HOLDER,
                           .knock = {.wake = wake_port, .target = made}};
    if (made->fd < 0) {
        int code = -errno;
        free(made);
        return code;
    }
    lock_take(&tasks->lock);
    bool open = !(gate_flags(&tasks->sched.gate) & GATE_CLOSED);
    if (open) {
        list_add(&tasks->ports, &made->link);
        atomic_fetch_add(&tasks->port_count, 1);
        sched_ref(&tasks->sched);
        *port = made;
    }
    lock_give(&tasks->lock);
    if (!open)
        port_unref(made, PORT_HOLDER);
    return open ? 0 : -ESHUTDOWN;
}

int paddock_port_fd(const paddock_port *port)
{
    if (!port)
        return -EINVAL;
    return sched_is_forked(&port->tasks->sched) ? -ECHILD : port->fd;
}

static void cancel_if_aimed(void *port, struct task *task)
{
    if (task_is(task, TASK_AIMED) && task->extra->port == port)
        finish_cancel(task, NULL);
    else
        task_unlock(task);
}

int paddock_port_close(paddock_port *port)
{
    int code = paddock_port_fd(port);
    if (code < 0)
        return code;
    lock_take(&port->lock);
    bool was_open = !atomic_exchange(&port->closed, true);
    struct task_list dropped = port->outcomes;
    port->outcomes.first = NULL;
    lock_give(&port->lock);
    if (!was_open)
        return 0;
    struct tasks *tasks = port->tasks;
    lock_take(&tasks->lock);
    list_remove(&port->link);
    atomic_fetch_sub(&tasks->port_count, 1);
    lock_give(&tasks->lock);
    port_end_delivery(&(struct delivery){.port = port}, &dropped);
    if (port_has_tasks(port))
        task_scan(&tasks->sched, cancel_if_aimed, port);
    return 0;
}

int paddock_port_free(paddock_port *port)
{
    int code = paddock_port_fd(port);
    if (code < 0)
        return code;
    if (port->dispatching)
        return -EBUSY;
    (void)paddock_port_close(port);
    gate_listen(port->knock.gate, &port->knock, 0);
    for (size_t event = 0; event <= PADDOCK_PORT_FINAL; event++)
        if (port->handlers[event].dispose)
            port->handlers[event].dispose(port->handlers[event].data);
    struct sched *sched = &port->tasks->sched;
    port_unref(port, PORT_HOLDER);
    sched_unref(sched);
    return 0;
}
