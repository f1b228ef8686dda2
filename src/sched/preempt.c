/* Tells a turn's running time from time for which the kernel kept its thread off the CPU. */
#include "sched/preempt.h"

#include "base/hint.h"

#include <sys/resource.h>

uint64_t preempt_discount(struct preempt_mark *mark, uint64_t now, uint64_t elapsed)
{
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) < 0)
        return elapsed;
    struct preempt_mark last = *mark;
    *mark = (struct preempt_mark){now, clock_read(CLOCK_THREAD_CPUTIME_ID), usage.ru_nvcsw};
    if (!last.wall || mark->sleeps != last.sleeps)
        return elapsed;
    /* The turns in between were all short, so a long gap can only have been in this one. */
    uint64_t wall = mark->wall - last.wall;
    uint64_t lost = wall - smaller(wall, mark->cpu - last.cpu);
    return elapsed - smaller(elapsed, lost);
}
