/* What can be learnt of the kernel's quota periods. */
#include "sched/period.h"

#include "base/clock.h"
#include "base/hint.h"

#define MOST_CAUTION 0.25

void period_observe(struct period *period, struct period_look now, bool held)
{
    struct period_look last = period->latest;
    period->latest = now;
    if (!last.time)
        return;
    if (held) {
        period->held_time += now.time - last.time;
        period->held_used += now.used - last.used;
    }
    if (now.periods != last.periods) {
        period->before = last;
        period->after = now.time;
        period->held_time /= 2;
        period->held_used /= 2;
        period->caution -= period->caution / 64;
        if (now.throttled != last.throttled && period->caution < MOST_CAUTION)
            period->caution += MOST_CAUTION / 8;
    }
}

/* The count stands still while the cgroup is idle, and where there is none to read. */
bool period_is_known(const struct period *period, uint64_t length)
{
    return period->after && period->after - period->before.time <= length / 2 &&
           period->latest.time <= period->after + length + length / 32 &&
           period->held_time > length / 128;
}

/* A quarter more than recent pauses suggest, since that use is not steady. */
uint64_t period_reserve(const struct period *period, uint64_t length)
{
    uint64_t end = period->after + length;
    double rate = (double)period->held_used / (double)period->held_time;
    return (uint64_t)(1.25 * rate * (double)(end - smaller(period->latest.time, end)));
}

/* One look should come just too early, so that the start is again caught between two close ones. */
uint64_t period_next_look(const struct period *period, uint64_t length)
{
    uint64_t doubt = period->after - period->before.time;
    uint64_t step = larger(larger(length / 256, 25 * MICROSECOND), doubt / 4);
    return larger(period->before.time + length - step / 2, period->latest.time + step);
}
