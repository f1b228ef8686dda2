/* The load of `paddock run`: jobs that use CPU time, and the thread that submits them.
 *
 * A job of a rate is timed from when it was due, so a frozen process cannot hide its delay by
 * submitting late. A job of a `max` load submits itself again as it ends, so a backlog costs the
 * submitting thread nothing. */
#include "base/clock.h"
#include "base/hint.h"
#include "cli/run.h"
#include "config/quantity.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

enum {
    BACKLOG_PER_THREAD = 4,    /* a `max` load keeps this many jobs for each that may run at once */
    MOST_UNFINISHED = 1 << 20, /* a rate that the pool cannot keep up with is turned away here */
    MOST_AT_ONCE = 1024,       /* submitted for one load before the others have their turn */
    SHORT_COST = 10000,        /* below this, reading a thread's CPU clock would distort the job */
    TICK = 100000000,          /* between progress lines */
    RETRY = 200000,            /* between tries to restore a backlog that a limit has cut */
};

struct ticket {
    struct run_load *load;
    uint64_t due;
};

/* Returns false if the run ended first. */
static bool spin(const struct run *run, int64_t time)
{
    for (uint64_t until = paddock_now() + (uint64_t)time; paddock_now() < until;)
        if (run->end)
            return false;
    return true;
}

/* Time for which the thread is preempted or frozen does not count as work done. */
static bool use_cpu(const struct run *run, int64_t cost)
{
    if (cost < SHORT_COST)
        return spin(run, cost);
    int64_t until = (int64_t)clock_read(CLOCK_THREAD_CPUTIME_ID) + cost;
    for (int64_t left = cost; left > 0;) {
        if (!spin(run, left))
            return false;
        left = until - (int64_t)clock_read(CLOCK_THREAD_CPUTIME_ID);
    }
    return true;
}

static void drop_ticket(struct ticket *ticket)
{
    ticket->load->unfinished--;
    free(ticket);
}

static int job(void *arg)
{
    struct ticket *ticket = arg;
    const struct run_load *load = ticket->load;
    struct tally *tally = &load->group->tally;
    uint64_t start = paddock_now();
    uint64_t end = load->run->end;
    if (end) {
        /* It has waited at least this long. To leave it out would flatter a starved group. */
        if (load->rate > 0)
            tally_add_delay(tally, end - ticket->due);
        drop_ticket(ticket);
        return 0;
    }

    tally_add_delay(tally, start - ticket->due);
    tally_add_cpu(tally, sched_getcpu());
    bool finished = use_cpu(load->run, load->cost);
    tally_add_cpu(tally, sched_getcpu());
    ticket->due = paddock_now();
    /* Its cost, not the clock: one freeze of the cgroup would outweigh hundreds of jobs. */
    if (finished)
        tally_add_job(tally, load->cost ? (uint64_t)load->cost : 1, !paddock_worker_is_dedicated());
    if (load->rate > 0 || paddock_submit(load->group->handle, job, ticket) < 0)
        drop_ticket(ticket);
    return 0;
}

/* No job fails or is cancelled, so this one's CPUs could not be verified. */
static void job_refused(void *data, paddock_fn *fn, void *arg, paddock_result result)
{
    (void)fn;
    (void)result;
    ((struct run_group *)data)->tally.refused++;
    drop_ticket(arg);
}

static bool submit(struct run_load *load, uint64_t due)
{
    if (load->unfinished >= MOST_UNFINISHED)
        return false;
    struct ticket *ticket = cli_allocate(1, sizeof *ticket);
    *ticket = (struct ticket){load, due};
    load->unfinished++;
    if (paddock_submit(load->group->handle, job, ticket) == 0)
        return true;
    drop_ticket(ticket);
    return false;
}

/* Each of these two returns when the load next needs attention. */

static uint64_t feed_rate(struct run_load *load, uint64_t now)
{
    for (int turn = 0; turn < MOST_AT_ONCE; turn++) {
        uint64_t offset = (uint64_t)((double)load->due * QUANTITY_SECOND / load->rate);
        uint64_t due = load->run->start + offset;
        if (due > now)
            return due;
        load->due++;
        load->group->offered++;
        load->group->rejected += !submit(load, due);
    }
    return now;
}

static uint64_t feed_backlog(struct run_load *load, uint64_t now)
{
    unsigned backlog = BACKLOG_PER_THREAD * load->group->policy.concurrency;
    /* The first load would otherwise take every place that the pool has. */
    const struct run *run = load->run;
    if (run->settings->limit)
        backlog = (unsigned)smaller(backlog, larger(run->settings->limit / run->load_count, 2) - 1);
    unsigned unfinished = load->unfinished;
    if (unfinished >= backlog)
        return UINT64_MAX;
    while (unfinished < backlog && submit(load, now))
        unfinished++;
    return now + RETRY;
}

static uint64_t feed_loads(struct run *run, uint64_t now)
{
    uint64_t next = UINT64_MAX;
    for (struct run_load *load = run->loads; load < run->loads + run->load_count; load++)
        next = smaller(next, load->rate > 0 ? feed_rate(load, now) : feed_backlog(load, now));
    return next;
}

/* Returns a signal that stops the run, or 0. */
static int sleep_until(const struct run *run, uint64_t time)
{
    int64_t left = (int64_t)(time - smaller(time, paddock_now()));
    struct timespec timeout = {(time_t)(left / QUANTITY_SECOND), (long)(left % QUANTITY_SECOND)};
    int number = sigtimedwait(&run->stop_signals, NULL, &timeout);
    return number > 0 ? number : 0;
}

void run_drive(struct run *run)
{
    for (size_t i = 0; i < run->group_count; i++)
        (void)paddock_group_on_failure(run->groups[i].handle, job_refused, &run->groups[i]);
    /* The default slack would add up to 50 us to every delay. */
    (void)prctl(PR_SET_TIMERSLACK, 1UL);

    run->start = paddock_now();
    uint64_t finish = run->start + (uint64_t)run->duration;
    uint64_t tick = run->start;
    for (uint64_t now = run->start; now < finish && !run->stopped_by; now = paddock_now()) {
        uint64_t next = feed_loads(run, now);
        if (now >= tick) {
            run_print_progress(run, now);
            tick = now + TICK;
        }
        /* With no shared workers, this thread stands for the program's own, and pumps. */
        if (run->summary.workers == 0)
            next = smaller(next, paddock_pool_pump(run->pool, 1) > 0 ? now : now + RETRY);
        run->stopped_by = sleep_until(run, smaller(next, smaller(tick, finish)));
    }
    run->end = paddock_now();
    run_clear_progress();
}
