/* Pausing paced groups before the kernel would freeze the whole cgroup. */
#include "sched/pacing.h"

#include "base/clock.h"
#include "sched/crew.h"

/* Under the pacer's lock. Returns true if a pause has ended. */
static bool hold_until(struct sched *sched, uint64_t now, uint64_t until)
{
    struct pacer *pacer = &sched->pacer;
    bool was_held = atomic_exchange(&pacer->held_until, until) != 0;
    if (was_held)
        pacer->time_held += now - smaller(pacer->held_since, now);
    pacer->held_since = now;
    if (until && !was_held)
        parker_wake(sched->timer);
    return was_held && !until;
}

void pacing_configure(struct sched *sched, double quota, uint64_t period)
{
    struct pacer *pacer = &sched->pacer;
    if (!period && !load_relaxed(&pacer->on))
        return;
    pthread_mutex_lock(&pacer->lock);
    if (period != pacer->limits.period)
        pacer->window.count = 0;
    pacer->limits = (struct window_limits){.period = period,
                                           .quota = (uint64_t)(quota * (double)period),
                                           .cpus = load_relaxed(&sched->cpu_count)};
    store_relaxed(&pacer->on, period != 0);
    store_relaxed(&pacer->review_at, 0);
    uint64_t now = clock_now();
    bool resumed = hold_until(sched, now, 0);
    pthread_mutex_unlock(&pacer->lock);
    if (resumed)
        crew_announce_all(sched);
    pacing_review(sched, now);
}

static bool decide(struct sched *sched)
{
    struct pacer *pacer = &sched->pacer;
    struct machine_usage usage = machine_usage(sched->machine);
    if (usage.source != pacer->source)
        pacer->window.count = 0;
    pacer->source = usage.source;
    pacer->limits.in_flight = load_relaxed(&pacer->turn_time) *
                              smaller(pacer->limits.cpus, larger(sched->shared_workers, 1));
    uint64_t now = clock_now();
    /* The periods are read last, so use is never taken to precede a period that it fell in. */
    struct machine_throttling counts = machine_throttling(sched->machine);
    struct period_look look = {now, usage.used, counts.periods, counts.throttled};
    struct window_verdict verdict = window_decide(&pacer->window, &pacer->limits, look);
    store_relaxed(&pacer->review_at, verdict.until);
    return hold_until(sched, now, verdict.hold ? verdict.until : 0);
}

void pacing_review(struct sched *sched, uint64_t now)
{
    struct pacer *pacer = &sched->pacer;
    if (!load_relaxed(&pacer->on) || now < load_relaxed(&pacer->review_at))
        return;
    pthread_mutex_lock(&pacer->lock);
    bool resumed = pacer->limits.period && now >= load_relaxed(&pacer->review_at) && decide(sched);
    pthread_mutex_unlock(&pacer->lock);
    if (resumed)
        crew_announce_all(sched);
}

void pacing_account(struct sched *sched, uint64_t now, uint64_t elapsed, uint64_t *accounted_at)
{
    if (now - *accounted_at > MILLISECOND / 2) {
        /* The kernel charges a running thread only at each tick, or when its clock is read. */
        (void)clock_read(CLOCK_THREAD_CPUTIME_ID);
        *accounted_at = now;
        uint64_t recent = load_relaxed(&sched->pacer.turn_time);
        store_relaxed(&sched->pacer.turn_time, recent - recent / 4 + elapsed / 4);
    }
    pacing_review(sched, now);
}

uint64_t pacing_next_review(const struct sched *sched)
{
    uint64_t until = atomic_load(&sched->pacer.held_until);
    return until ? until : NEVER;
}

uint64_t pacing_time_held(struct sched *sched)
{
    struct pacer *pacer = &sched->pacer;
    pthread_mutex_lock(&pacer->lock);
    uint64_t held = pacer->time_held;
    if (load_relaxed(&pacer->held_until))
        held += clock_now() - pacer->held_since;
    pthread_mutex_unlock(&pacer->lock);
    return held;
}
