/* Ports: outcomes and owner-thread tasks, behind one descriptor.
 *
 * Both lists run through the tasks' own nodes, so delivery allocates nothing. */
#ifndef PADDOCK_TASK_PORT_H
#define PADDOCK_TASK_PORT_H

#include "sched/visit.h"
#include "task/task.h"

#define PORT_HOLDER (UINT64_C(1) << 48)

struct port_handler {
    paddock_port_fn *fn;
    void *data;
    paddock_cleanup_fn *dispose;
};

struct task_list {
    struct task *first, *last;
};

struct paddock_port {
    /* Fixed, or written once. */
    struct tasks *tasks;
    pthread_t owner;
    int fd;
    atomic_bool closed;
    struct list link; /* under the task layer's lock */

    /* Written by workers as tasks end. */
    OWN_LINE struct lock lock; /* guards this line */
    bool signalled;            /* the descriptor is readable, or a dispatch is under way */
    bool news;                 /* something besides an outcome has come since it began */
    struct task_list outcomes, aimed;

    /* One for each accepted task until it is delivered, and PORT_HOLDER for the handle and for each
     * thread that has reached it through the pool's list. */
    OWN_LINE _Atomic uint64_t references;

    /* The owner's. */
    struct port_handler handlers[PADDOCK_PORT_FINAL + 1];
    struct port_handler *running; /* the handler that is being called, until it is replaced */
    struct gate_listener knock;
    bool dispatching, idle_due, final_told;
};

static inline bool port_is_closed(const paddock_port *port)
{
    return atomic_load(&port->closed);
}

static inline bool port_is_callers(const paddock_port *port)
{
    return pthread_equal(port->owner, pthread_self());
}

static inline void port_ref(paddock_port *port)
{
    atomic_fetch_add(&port->references, 1);
}

void port_unref(paddock_port *port, uint64_t count);

static inline bool port_has_tasks(const paddock_port *port)
{
    return atomic_load(&port->references) % PORT_HOLDER != 0;
}

/* The next five are for a locked task. The first two return false if its port is closed. */

/* Lists its outcome for delivery, and parks it. */
bool port_post(struct task *task);

/* Lists it for the owner to run, takes it off that list, or moves it to the front. */
bool port_aim(struct task *task);
void port_withdraw(struct task *task);
void port_promote(struct task *task);

static inline enum cap_claim port_claim(const struct task *task)
{
    return task_is(task, TASK_NEEDED) ? CAP_NEEDED_WORK : CAP_PORT_WORK;
}

bool port_caller_owns_one(struct tasks *tasks);

/* Runs the next task that is aimed at this port, or at any port that the caller owns. False if
 * there is none, or its group has no place; the port is signalled when it has. */
bool port_run_next(paddock_port *port, struct detour *detour);
bool port_run_any(struct tasks *tasks, struct detour *detour);

/* Outcomes on their way out of a port. Zero all but the port. */
struct delivery {
    paddock_port *port;
    struct caches caches;
    paddock_group *group; /* whose places are yet to be freed, */
    uint64_t places;      /* and how many */
    uint64_t count;
};

/* What a parked task leaves behind. */
struct parcel {
    paddock_result result;
    void *arg;
    paddock_done_fn *done;
    void *done_data;
    paddock_cleanup_fn *dispose;
};

/* Takes the first task off `outcomes`, and frees its node and its place in the limit. */
struct parcel port_unpack(struct delivery *delivery, struct task_list *outcomes);

/* Disposes of the outcomes that are left, and gives up the references of all. */
void port_end_delivery(struct delivery *delivery, struct task_list *dropped);

/* For the pool: it has finished, or it is being freed. */
void port_signal_all(struct tasks *tasks);
void port_close_all(struct tasks *tasks);

#endif
