/* The thread that owns the bed's port: its event loop, and handlers that note their calls. */
#ifndef PADDOCK_TESTS_OWNER_H
#define PADDOCK_TESTS_OWNER_H

#include "task/bed.h"

struct handled {
    unsigned calls, disposals;
    void *arg; /* of the last call */
    paddock_result result;
    void (*then)(void);
};

/* Sets a handler that notes its calls in `handled`. */
void handle_event(enum paddock_port_event event, struct handled *handled);

bool port_is_readable(void);

/* Sleeps until the port's descriptor is readable. With no workers, runs what is ready first. */
void port_await(void);

/* Waits for the pool, then dispatches while the descriptor is readable. */
void port_drain(void);

#endif
