/* No pool at all: the floor that loops are compared with. */
#include "bench/common/peer.h"

static void start(unsigned threads, bool urgent)
{
    (void)threads;
    (void)urgent;
}

static void stop(void)
{
}

static void loops(size_t repeats, size_t count, range_fn *fn)
{
    for (size_t i = 0; i < repeats; i++)
        fn(NULL, 0, count);
}

const struct peer peer = {.start = start, .stop = stop, .loops = loops};
