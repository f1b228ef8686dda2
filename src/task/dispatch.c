/* What a port's owner does: run its tasks, deliver outcomes and call its handlers. */
#include "sched/count.h"
#include "sched/job.h"
#include "task/finish.h"
#include "task/port.h"

#include <sys/eventfd.h>

enum { USUAL_BATCH = 1024 };

static int check_owner(const paddock_port *port)
{
    int code = paddock_port_fd(port);
    if (code < 0)
        return code;
    return port_is_callers(port) ? 0 : -EPERM;
}

int paddock_port_on(paddock_port *port, enum paddock_port_event event, paddock_port_fn *handler,
                    void *data, paddock_cleanup_fn *dispose)
{
    int code = (unsigned)event > PADDOCK_PORT_FINAL ? -EINVAL : check_owner(port);
    if (code || port_is_closed(port))
        return code ? code : -ESHUTDOWN;
    struct port_handler old = port->handlers[event];
    port->handlers[event] = (struct port_handler){handler, data, dispose};
    /* A handler that replaces itself keeps its data until it returns. */
    if (port->running == &port->handlers[event])
        port->running = NULL;
    else if (old.dispose)
        old.dispose(old.data);
    return 0;
}

/* Returns false if there is no such handler. */
static bool call_handler(paddock_port *port, enum paddock_port_event event, void *arg,
                         paddock_result result)
{
    struct port_handler handler = port->handlers[event];
    if (!handler.fn)
        return false;
    port->running = &port->handlers[event];
    handler.fn(handler.data, arg, result);
    if (!port->running && handler.dispose)
        handler.dispose(handler.data);
    port->running = NULL;
    return true;
}

/* Returns the code of a failure that nobody took, or 0. */
static int deliver(paddock_port *port, struct parcel parcel)
{
    /* Passing a result that has just been put together stalls the CPU for 10 ns. */
    static const paddock_result success = {PADDOCK_OK, 0, true};
    int code = 0;
    if (LIKELY(parcel.done && parcel.result.outcome == PADDOCK_OK))
        parcel.done(parcel.done_data, success);
    else if (parcel.done)
        parcel.done(parcel.done_data, parcel.result);
    else if (parcel.result.outcome == PADDOCK_CANCELLED)
        (void)call_handler(port, PADDOCK_PORT_CANCELLED, parcel.arg, parcel.result);
    else if (parcel.result.outcome != PADDOCK_OK &&
             !call_handler(port, PADDOCK_PORT_ERROR, parcel.arg, parcel.result))
        code = job_unreceived(parcel.result);
    if (parcel.dispose)
        parcel.dispose(parcel.done_data);
    return code;
}

/* Delivers up to `most` of the outcomes that are there now. The rest go back to the front. */
static FLATTENED NOT_INLINED int deliver_batch(paddock_port *port, unsigned most)
{
    lock_take(&port->lock);
    struct task_list outcomes = port->outcomes;
    port->outcomes.first = NULL;
    lock_give(&port->lock);
    struct delivery delivery = {.port = port};
    int code = 0;
    while (outcomes.first && delivery.count < most && !code && !port_is_closed(port))
        code = deliver(port, port_unpack(&delivery, &outcomes));
    if (outcomes.first) {
        lock_take(&port->lock);
        if (!port_is_closed(port)) {
            outcomes.last->next = port->outcomes.first;
            if (!port->outcomes.first)
                port->outcomes.last = outcomes.last;
            port->outcomes.first = outcomes.first;
            outcomes.first = NULL;
        }
        lock_give(&port->lock);
    }
    port->idle_due |= delivery.count != 0;
    port_end_delivery(&delivery, &outcomes);
    return code;
}

/* An event loop cannot sleep for a place, so it asks to be signalled and tries once more. */
static bool take_place(paddock_port *port, const struct task *task)
{
    paddock_group *group = task->group;
    gate_listen(port->knock.gate, &port->knock, 0);
    if (cap_enter(group, port_claim(task)))
        return true;
    gate_listen(&group->gate, &port->knock, GATE_PLACE);
    atomic_store(&group->knocked, true);
    return cap_enter(group, port_claim(task));
}

bool port_run_next(paddock_port *port, struct detour *detour)
{
    for (;;) {
        lock_take(&port->lock);
        struct task *task = port->aimed.first;
        uint64_t generation = task ? task_generation(task) : 0;
        lock_give(&port->lock);
        if (!task) {
            gate_listen(port->knock.gate, &port->knock, 0);
            return false;
        }
        if (!task_lock_if(task, generation))
            continue;
        bool listed = task_is(task, TASK_AIMED);
        if (listed && take_place(port, task)) {
            struct visit visit;
            visit_begin(&visit, task->group, detour, task->cost);
            finish_run(&visit.frame, task);
            (void)visit_end(&visit);
            return true;
        }
        task_unlock(task);
        if (listed)
            return false;
    }
}

/* Returns how many ran. */
static NOT_INLINED unsigned run_aimed(paddock_port *port, unsigned most)
{
    struct detour detour;
    detour.taken = false;
    unsigned ran = 0;
    while (ran < most && port_run_next(port, &detour))
        ran++;
    placement_return(&detour, &port->tasks->sched);
    return ran;
}

static bool is_drained(const paddock_port *port)
{
    return !port_has_tasks(port) && !port_is_closed(port);
}

static void tell_idle_and_final(paddock_port *port)
{
    struct sched *sched = &port->tasks->sched;
    bool finished = !port->final_told && gate_flags(&sched->gate) & GATE_CLOSED &&
                    !count_within(sched, &sched->gate, COUNT_UNFINISHED);
    if (port->idle_due && is_drained(port)) {
        port->idle_due = false;
        (void)call_handler(port, PADDOCK_PORT_IDLE, NULL, (paddock_result){0});
    }
    if (finished && is_drained(port)) {
        port->final_told = true;
        (void)call_handler(port, PADDOCK_PORT_FINAL, NULL, (paddock_result){0});
    }
}

static void begin(paddock_port *port)
{
    lock_take(&port->lock);
    port->signalled = true;
    port->news = false;
    lock_give(&port->lock);
    eventfd_t count = 0;
    (void)eventfd_read(port->fd, &count);
    port->dispatching = true;
}

/* Writing again, rather than not reading, serves an edge-triggered loop too. */
static void end(paddock_port *port, bool more)
{
    port->dispatching = false;
    lock_take(&port->lock);
    more = (more || port->outcomes.first || port->news) && !port_is_closed(port);
    port->signalled = more;
    lock_give(&port->lock);
    if (more)
        (void)eventfd_write(port->fd, 1);
}

int paddock_port_dispatch(paddock_port *port, unsigned most)
{
    int code = check_owner(port);
    if (code || port->dispatching)
        return code ? code : -EBUSY;
    begin(port);
    if (port_is_closed(port)) {
        end(port, false);
        return -ESHUTDOWN;
    }
    most = most ? most : USUAL_BATCH;
    /* Tasks get half the batch at most, and outcomes go first if it has room for only one. */
    lock_take(&port->lock);
    unsigned share = port->outcomes.first ? most / 2 : (most + 1) / 2;
    bool aimed = port->aimed.first != NULL;
    lock_give(&port->lock);
    unsigned ran = aimed ? run_aimed(port, share) : 0;
    code = deliver_batch(port, most - ran);
    if (!code)
        tell_idle_and_final(port);
    end(port, code || (aimed && ran == share));
    return code;
}
