/* No pool at all: the floors that loops and round trips are compared with. */
#include "bench/common/peer.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

enum { IDLE = 0, STOP = -1 };

/* The number of a job plus one, until the partner has run it. */
static struct {
    alignas(128) atomic_long value;
} mailbox;
static pthread_t partner;
static bool has_partner;

static void *serve(void *unused)
{
    for (long value; (value = mailbox.value) != STOP;) {
        if (value != IDLE) {
            tally_job(tally_arg((size_t)value - 1));
            atomic_store_explicit(&mailbox.value, IDLE, memory_order_release);
        }
    }
    return unused;
}

static void start(unsigned threads, bool urgent)
{
    (void)threads;
    (void)urgent;
}

static void stop(void)
{
    if (!has_partner)
        return;
    mailbox.value = STOP;
    pthread_join(partner, NULL);
    mailbox.value = IDLE;
    has_partner = false;
}

static void roundtrip(size_t count)
{
    if (!has_partner)
        require(pthread_create(&partner, NULL, serve, NULL) == 0, "a thread starts");
    has_partner = true;
    for (size_t i = 0; i < count; i++) {
        atomic_store_explicit(&mailbox.value, (long)i + 1, memory_order_release);
        while (mailbox.value != IDLE)
            continue;
    }
}

static void loops(size_t repeats, size_t count, range_fn *fn)
{
    for (size_t i = 0; i < repeats; i++)
        fn(NULL, 0, count);
}

const struct peer peer = {.start = start, .stop = stop, .roundtrip = roundtrip, .loops = loops};
