/* How long to pause paced work. */
#include "sched/window.h"

#include "base/clock.h"
#include "base/hint.h"

static struct window_sample *sample(struct window *window, uint64_t age)
{
    return &window->samples[(window->count - 1 - age) % WINDOW_SAMPLES];
}

/* The newest sample is replaced until it is far enough from the one before, so that the ring
 * always reaches back a whole period. */
static void record(struct window *window, uint64_t period, struct window_sample now)
{
    if (window->count < 2 ||
        sample(window, 0)->time - sample(window, 1)->time >= period / (WINDOW_SAMPLES / 2))
        window->count++;
    *sample(window, 0) = now;
}

/* The counter as it stood `period` before `time`. Use is taken as even between two samples, and as
 * none before the first. */
static uint64_t used_before(struct window *window, uint64_t time, uint64_t period)
{
    const struct window_sample *later = sample(window, 0);
    for (uint64_t age = 1; age < smaller(window->count, WINDOW_SAMPLES); age++) {
        const struct window_sample *earlier = sample(window, age);
        if (earlier->time + period <= time) {
            double part = (double)(time - period - earlier->time) /
                          (double)larger(later->time - earlier->time, 1);
            return earlier->used + (uint64_t)(part * (double)(later->used - earlier->used));
        }
        later = earlier;
    }
    return later->used;
}

static uint64_t budget_of(const struct window_limits *limits)
{
    /* CPUs that cannot outrun the quota leave only other processes to allow for. */
    if (limits->quota >= limits->period * limits->cpus)
        return limits->quota + limits->quota / 8;
    /* The kernel hands the quota out in slices, and part of each CPU's slice can go unused. */
    uint64_t margin = limits->quota / 64 + limits->cpus * MILLISECOND + limits->in_flight;
    return limits->quota - smaller(margin, limits->quota / 4);
}

static uint64_t room_at(struct window *window, const struct window_limits *limits, uint64_t time)
{
    uint64_t spent = sample(window, 0)->used - used_before(window, time, limits->period);
    return budget_of(limits) - smaller(spent, budget_of(limits));
}

struct window_verdict window_decide(struct window *window, const struct window_limits *limits,
                                    struct window_sample now)
{
    /* Some of what was used before the first look, such as starting the program, may be recent. */
    if (!window->count)
        record(window, limits->period,
               (struct window_sample){now.time, now.used - smaller(now.used, limits->quota / 8)});
    now.used = larger(now.used, sample(window, 0)->used);
    record(window, limits->period, now);
    uint64_t step = larger(limits->period / 64, 50 * MICROSECOND);
    uint64_t worth_waking = limits->quota / 64;
    uint64_t room = room_at(window, limits, now.time);
    if (room > (window->held_since ? worth_waking / 2 : 0)) {
        window->held_since = 0;
        return (struct window_verdict){false, now.time + smaller(step, room / limits->cpus)};
    }
    if (!window->held_since)
        window->held_since = now.time;
    /* Others may use the whole quota for good. Paced work then gets one step in each period. */
    uint64_t longest = window->held_since + limits->period;
    if (now.time >= longest) {
        window->held_since = 0;
        return (struct window_verdict){false, now.time + step};
    }
    uint64_t until = now.time + step / 2;
    uint64_t furthest = smaller(longest, now.time + limits->period / 4);
    while (until < furthest && room_at(window, limits, until) < worth_waking)
        until += step / 2;
    return (struct window_verdict){true, until};
}
