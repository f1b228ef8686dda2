/* One participant's part in a loop, and bringing in the others. */
#ifndef PADDOCK_TASK_RANGES_H
#define PADDOCK_TASK_RANGES_H

#include "base/clock.h"
#include "task/loop.h"

/* A loop shorter than this is over before another worker could help. */
#define RANGES_SMALL (4 * MICROSECOND)

struct participant {
    unsigned index;
    uint64_t share_after; /* bring in others once it has run this long; NEVER if they are in */
    uint64_t stop_after;  /* return after this long */
    bool paced;           /* sleep through pauses */
    /* What it has done. */
    size_t items;
    uint64_t elapsed;
};

/* Calls the loop's function over [begin, end), which starts on a grain. False after a failure. */
bool ranges_call_grains(struct loop *loop, size_t begin, size_t end, unsigned participant);

static INLINED bool ranges_call_once(struct loop *loop, size_t begin, size_t end,
                                     unsigned participant)
{
    int code = loop->range ? loop->range(loop->arg, begin, end)
                           : loop->part(loop->arg, begin, end, participant);
    int none = 0;
    if (UNLIKELY(code))
        (void)atomic_compare_exchange_strong(&loop->code, &none, code);
    return !code;
}

static INLINED bool ranges_call(struct loop *loop, size_t begin, size_t end, unsigned participant)
{
    return loop->grain ? ranges_call_grains(loop, begin, end, participant)
                       : ranges_call_once(loop, begin, end, participant);
}

/* Sets the loop's width for its group. */
void ranges_prepare(struct loop *loop);

/* Runs ranges in the current frame. Returns true if it stopped for the time, with some left. */
bool ranges_run(struct loop *loop, struct participant *participant);

/* Queues one more participant, if the loop has room and work for it. It makes the root if there is
 * none yet. Returns false if memory is short. */
bool ranges_recruit(struct loop *loop, struct frame *frame);

/* The function of a task that is a loop. */
int ranges_start(void *arg);

#endif
