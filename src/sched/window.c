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

/* `reserve` is for the rest of the cgroup. While it is unspent, it serves as the margin too. */
static uint64_t budget_of(const struct window_limits *limits, uint64_t reserve)
{
    /* CPUs that cannot outrun the quota leave only other processes to allow for. */
    if (limits->quota >= limits->period * limits->cpus)
        return limits->quota + limits->quota / 8;
    /* The kernel hands the quota out in slices, and part of each busy CPU's slice can go unused. */
    uint64_t busy = smaller(limits->cpus, 2 * limits->quota / limits->period + 2);
    uint64_t slack = smaller(busy * MILLISECOND + limits->in_flight, limits->quota / 4);
    return limits->quota - smaller(limits->quota / 64 + larger(slack, reserve), limits->quota);
}

static uint64_t room_at(struct window *window, const struct window_limits *limits, uint64_t time)
{
    uint64_t spent = sample(window, 0)->used - used_before(window, time, limits->period);
    return budget_of(limits, 0) - smaller(spent, budget_of(limits, 0));
}

static uint64_t room_in_period(const struct period *period, const struct window_limits *limits)
{
    uint64_t budget = budget_of(limits, period_reserve(period, limits->period));
    uint64_t spent = period->latest.used - period->before.used;
    return budget - smaller(spent + (uint64_t)(period->caution * (double)limits->quota), budget);
}

static void take_in(struct window *window, const struct window_limits *limits,
                    struct period_look now)
{
    /* Some of what was used before the first look, such as starting the program, may be recent. */
    if (!window->count) {
        window->period = (struct period){0};
        record(window, limits->period,
               (struct window_sample){now.time, now.used - smaller(now.used, limits->quota / 8)});
    }
    now.used = larger(now.used, sample(window, 0)->used);
    record(window, limits->period, (struct window_sample){now.time, now.used});
    period_observe(&window->period, now, window->held_since != 0);
}

struct window_verdict window_decide(struct window *window, const struct window_limits *limits,
                                    struct period_look now)
{
    take_in(window, limits, now);
    bool in_step = period_is_known(&window->period, limits->period);
    uint64_t step = larger(limits->period / 64, 50 * MICROSECOND);
    uint64_t worth_waking = limits->quota / 64;
    uint64_t room =
        in_step ? room_in_period(&window->period, limits) : room_at(window, limits, now.time);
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
    uint64_t furthest = smaller(longest, now.time + limits->period / 4);
    if (in_step)
        return (struct window_verdict){
            true, smaller(furthest, period_next_look(&window->period, limits->period))};
    uint64_t until = now.time + step / 2;
    while (until < furthest && room_at(window, limits, until) < worth_waking)
        until += step / 2;
    return (struct window_verdict){true, until};
}
