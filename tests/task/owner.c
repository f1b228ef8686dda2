/* An event loop around the bed's port. */
#include "task/owner.h"

#include <limits.h>
#include <poll.h>

static void note_call(void *data, void *arg, paddock_result result)
{
    struct handled *handled = data;
    EXPECT_EQUAL(gettid(), bed.thread);
    EXPECT_EQUAL(handled->disposals, 0);
    handled->calls++;
    handled->arg = arg;
    handled->result = result;
    if (handled->then)
        handled->then();
}

static void note_disposal(void *data)
{
    ((struct handled *)data)->disposals++;
}

void handle_event(enum paddock_port_event event, struct handled *handled)
{
    *handled = (struct handled){0};
    EXPECT_OK(paddock_port_on(bed.port, event, note_call, handled, note_disposal));
}

static bool readable_within(int milliseconds)
{
    struct pollfd watch = {.fd = paddock_port_fd(bed.port), .events = POLLIN};
    return poll(&watch, 1, milliseconds) == 1;
}

bool port_is_readable(void)
{
    return readable_within(0);
}

void port_await(void)
{
    if (bed.workers == 0)
        paddock_pool_pump(bed.pool, INT_MAX);
    EXPECT(readable_within(-1));
}

void port_drain(void)
{
    EXPECT_OK(paddock_pool_wait(bed.pool));
    while (port_is_readable() && EXPECT_OK(paddock_port_dispatch(bed.port, 0)))
        continue;
}
