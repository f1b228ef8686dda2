/* pthreadpool, which only runs loops. Its thread count includes the caller. */
#include "bench/common/peer.h"

#include <pthreadpool.h>

static pthreadpool_t pool;
static size_t ranges;

static void start(unsigned threads, bool urgent)
{
    (void)urgent;
    pool = pthreadpool_create(threads);
    require(pool, "the pool starts");
    ranges = threads * param_size("split", 1);
}

static void stop(void)
{
    pthreadpool_destroy(pool);
}

static void run_tile(void *context, size_t begin, size_t length)
{
    range_fn **fn = context;
    (*fn)(NULL, begin, begin + length);
}

static void loops(size_t repeats, size_t count, range_fn *fn)
{
    size_t tile = (count + ranges - 1) / ranges;
    for (size_t i = 0; i < repeats; i++)
        pthreadpool_parallelize_1d_tile_1d(pool, run_tile, &fn, count, tile, 0);
}

const struct peer peer = {.start = start, .stop = stop, .loops = loops};
