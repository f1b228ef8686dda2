/* A worker's main loop: pick a group, take a turn in it, and idle when there is none. */
#include "sched/serve.h"

#include "sched/crew.h"
#include "sched/group.h"
#include "sched/job.h"
#include "sched/measure.h"
#include "sched/pacing.h"
#include "sched/pick.h"
#include "sched/placement.h"
#include "sched/submit.h"
#include "sched/take.h"

#define SHORT_JOB 500             /* nanoseconds; one worker keeps up with a submitter of these */
#define LINGER (8 * MICROSECOND)  /* the longest that a stream is left to gather */
#define DOZE (100 * MICROSECOND)  /* how long a stream may wait for a second worker, */
#define LONGEST_DOZE (4 * DOZE)   /* and once it has lasted */
#define KNOCK (200 * MICROSECOND) /* lets an event loop take a place that it has asked for */

static bool is_serving(const struct worker *worker)
{
    return atomic_load(&worker->state) == WORKER_SERVING;
}

static paddock_group *pick(struct worker *worker, bool surely)
{
    paddock_group *home = load_relaxed(&worker->home);
    if (!home)
        return pick_group(
            &worker->picker,
            &(struct pick_request){.sched = worker->sched, .worker = worker, .surely = surely});
    bool open = cap_has_room(home, load_relaxed(&worker->group) == home) && !pacing_holds(home);
    return open && (surely ? group_surely_has_work(home) : group_has_work(home)) ? home : NULL;
}

/* A worker keeps its place from one turn to the next in the same group. */
static void leave(struct worker *worker)
{
    paddock_group *group = load_relaxed(&worker->group);
    if (!group)
        return;
    struct seat *seat = group_seat(group, worker);
    if (seat->open && queue_is_empty(&seat->lane)) {
        seat->open = false;
        atomic_fetch_sub(&group->open_lanes, 1);
    }
    store_relaxed(&worker->group, NULL);
    cap_leave(group);
}

static bool enter(struct worker *worker, paddock_group *group)
{
    if (load_relaxed(&worker->group) == group)
        return true;
    leave(worker);
    if (!cap_enter(group, CAP_NEW_WORK))
        return false;
    store_relaxed(&worker->group, group);
    /* The group that was picked may have been freed since, and its memory used for another. */
    return load_relaxed(&group->shared) || load_relaxed(&worker->home) == group;
}

/* Returns how many jobs ran. */
static FLATTENED NOT_INLINED unsigned run_jobs(struct worker *worker, struct frame *frame,
                                               unsigned most)
{
    uint64_t tick = 0;
    unsigned ran = 0;
    struct entry entry;
    worker->interrupted = false;
    while (take_entry(frame->group, frame->seat, most - ran, worker->now, &entry)) {
        if (UNLIKELY(worker->searching))
            crew_stop_searching(worker);
        ran += job_run(frame, entry);
        if (ran >= most || worker->interrupted)
            break;
        /* The jobs may have turned out longer than the last ones. */
        if (ran % 4 == 1) {
            uint64_t latest = clock_coarse();
            if (tick ? latest != tick : latest > worker->now)
                break;
            tick = latest;
        }
    }
    if (frame->unsettled)
        frame->sched->client.settle(frame, true);
    return ran;
}

static void start_turn(struct worker *worker, paddock_group *group, struct seat *seat)
{
    bool was_idle = !load_relaxed(&worker->since);
    if (was_idle)
        worker->now = clock_now();
    store_relaxed(&worker->since, worker->now);
    if (UNLIKELY(load_relaxed(&worker->sched->placed) || load_relaxed(&worker->sched->hybrid)))
        placement_start_turn(worker, group, was_idle);
    if (!seat->common) {
        if (load_relaxed(&worker->sched->clustered))
            placement_note_cluster(worker, seat);
        store_relaxed(&seat->since, worker->now);
        add_alone(&seat->busy, 1 - 2 * worker->now);
    }
}

/* One preemption or throttled period would otherwise cost a group the time of hundreds of jobs. */
static uint64_t running_time(struct worker *worker, uint64_t elapsed)
{
    if (elapsed < PREEMPT_LONG_TURN || load_relaxed(&worker->sched->share) != PADDOCK_SHARE_TIME)
        return elapsed;
    return preempt_discount(&worker->preempt_mark, worker->now, elapsed);
}

/* Returns true if the group's jobs are short, and the worker has caught up with them. */
static bool end_turn(struct worker *worker, struct frame *frame, unsigned ran)
{
    paddock_group *group = frame->group;
    struct seat *seat = frame->seat;
    uint64_t start = worker->now;
    worker->now = clock_now();
    uint64_t elapsed = worker->now - start;
    if (!load_relaxed(&worker->home))
        pick_charge(&worker->picker, worker->sched, ran, running_time(worker, elapsed));
    if (pacing_is_on(group))
        pacing_account(worker->sched, worker->now, elapsed, &worker->accounted_at);
    if (seat->common)
        return false;
    add_alone(&seat->busy, 2 * worker->now - 1);
    store_relaxed(&seat->since, 0);
    if (seat->next.code) {
        /* This worker is about to look for work, so the successor need wake no other. */
        if (!worker->searching)
            crew_start_searching(worker);
        submit_item(group, frame, PADDOCK_NORMAL, seat->next);
        seat->next.code = 0;
    }
    bool drained = seat->drained;
    seat->drained = false;
    if (ran)
        seat->quantum = share_quantum(seat->quantum, ran, elapsed);
    if (!ran || elapsed > SHORT_JOB * (uint64_t)(ran + 3))
        return false;
    if (load_relaxed(&group->streamer) != worker)
        worker->relieved_at = load_relaxed(&group->streamed_at);
    store_relaxed(&group->streamer, worker);
    store_relaxed(&group->streamed_at, worker->now);
    store_relaxed(&group->streamed_job, (unsigned)(elapsed / ran));
    return drained;
}

static unsigned turn_length(struct worker *worker, const paddock_group *group,
                            const struct seat *seat)
{
    struct sched *sched = worker->sched;
    size_t rivals = load_relaxed(&worker->home) ? 1 : worker->picker.count + worker->picker.capped;
    bool moves = UNLIKELY(load_relaxed(&sched->placed)) &&
                 load_relaxed(&group->place_id) != load_relaxed(&worker->binding.id);
    uint64_t jobs = larger(seat->quantum, 1);
    if (load_relaxed(&sched->share) == PADDOCK_SHARE_JOBS)
        jobs = smaller(jobs, share_turn_limit(rivals, load_relaxed(&sched->shared_workers), moves));
    return pick_portion(&worker->picker, (unsigned)jobs);
}

/* Each look at a stream takes cache lines away from its submitter. So the longer it lasts, the more
 * jobs the worker lets gather, until someone waits for them. */
static void linger(struct worker *worker, const paddock_group *group)
{
    worker->linger = smaller(2 * worker->linger + LINGER / 8, LINGER);
    uint64_t until = worker->now + worker->linger;
    for (; worker->now < until && !(sched_group_flags(group) & GATE_QUIET);
         worker->now = clock_now())
        futex_relax();
}

/* Before leaving its group, so that the next job is left to this worker and wakes no other. */
static void turn_idle(struct worker *worker)
{
    paddock_group *group = load_relaxed(&worker->group);
    if (group)
        store_relaxed(&worker->woken_for, group);
    worker->linger = worker->caught_up = 0;
    store_relaxed(&worker->cpu, -1);
    store_relaxed(&worker->since, 0);
    if (!worker->searching)
        crew_start_searching(worker);
    leave(worker);
}

/* While another worker keeps up with streams in several groups, this one would only take the
 * submitter's CPU. It naps as a searcher, so nobody is woken in its place. */
static bool step_aside(struct worker *worker)
{
    uint64_t lately = DOZE + worker->picker.count * MICROSECOND;
    if (worker->relieved_at + lately < worker->now || atomic_exchange(&worker->crew->napping, true))
        return false;
    turn_idle(worker);
    futex_nap(2 * DOZE);
    atomic_store(&worker->crew->napping, false);
    return true;
}

/* After a turn in which the worker has caught up with `ran` short jobs. */
static void let_jobs_gather(struct worker *worker, const paddock_group *group, unsigned ran)
{
    if (worker->picker.count <= 1) {
        if (ran > 1)
            linger(worker, group);
        return;
    }
    worker->caught_up += ran;
    if (worker->caught_up < SHARE_MOST_JOBS)
        return;
    worker->caught_up = 0;
    if (!step_aside(worker))
        linger(worker, group);
}

static void take_turn(struct worker *worker, paddock_group *group)
{
    struct frame frame;
    frame_push(&frame, group);
    frame.in_turn = frame.holds_place = true;
    start_turn(worker, group, frame.seat);
    unsigned ran = run_jobs(worker, &frame, turn_length(worker, group, frame.seat));
    bool streaming = end_turn(worker, &frame, ran);
    frame_pop(&frame);
    if (UNLIKELY(load_relaxed(&group->knocked)) && atomic_exchange(&group->knocked, false)) {
        cap_want(group);
        leave(worker);
        futex_nap(KNOCK);
        cap_unwant(group);
        worker->now = clock_now();
    } else if (streaming && load_relaxed(&worker->sched->spin_limit)) {
        let_jobs_gather(worker, group, ran);
    } else {
        worker->caught_up -= (unsigned)smaller(worker->caught_up, ran);
    }
}

static bool has_reason_to_wake(struct worker *worker)
{
    return !is_serving(worker) || pick(worker, true);
}

/* Tells whether another worker is keeping up with a stream of short jobs. */
static bool is_streamed(paddock_group *group, const struct worker *worker)
{
    return load_relaxed(&group->streamer) != worker &&
           load_relaxed(&group->streamed_at) + DOZE > worker->now &&
           queue_length(&group->queues[PADDOCK_NORMAL]) * load_relaxed(&group->streamed_job) < DOZE;
}

static bool has_other_work(struct worker *worker)
{
    const paddock_group *group = pick(worker, true);
    return !is_serving(worker) ||
           (group && (group != load_relaxed(&worker->woken_for) || worker->picker.count > 1));
}

/* Waking a second worker for a stream that one keeps up with costs the submitter more than all its
 * jobs. So one spare worker takes short naps, and promises to look at that group unasked. */
static bool doze(struct worker *worker)
{
    paddock_group *group = load_relaxed(&worker->woken_for);
    if (!group || !is_streamed(group, worker) || atomic_exchange(&group->watched, true))
        return false;
    for (uint64_t nap = DOZE; crew_sleep(worker, has_other_work, worker->now + nap);
         nap = smaller(nap + DOZE / 4, LONGEST_DOZE)) {
        worker->now = clock_now();
        if (!is_streamed(group, worker))
            break;
    }
    atomic_store(&group->watched, false);
    /* This worker is a searcher again, but only for its own crew. */
    if (group_surely_has_work(group))
        crew_announce(group);
    return true;
}

static paddock_group *spin(struct worker *worker, uint64_t limit)
{
    paddock_group *group = NULL;
    for (uint64_t until = worker->now + limit; !group && is_serving(worker);) {
        for (unsigned look = 0; look < 8 && !group; look++) {
            futex_relax();
            group = pick(worker, false);
        }
        if (group)
            spin_succeeded(&worker->spin);
        else if (clock_now() > until)
            break;
    }
    if (!group)
        spin_wasted(&worker->spin);
    return group;
}

/* Returns when there may be work, with the group if it is known. */
static paddock_group *idle(struct worker *worker, bool after_turn)
{
    struct sched *sched = worker->sched;
    uint64_t limit = load_relaxed(&sched->spin_limit);
    worker->now = clock_now();
    uint64_t start = worker->now;
    if (limit && doze(worker))
        return NULL;
    /* Too many spinners would keep the CPUs from those with work. */
    bool spins = limit && spin_pays(&worker->spin) &&
                 crew_searchers(worker->crew) <= (after_turn ? load_relaxed(&sched->cpu_count) : 1);
    paddock_group *group = spins ? spin(worker, limit) : NULL;
    if (group)
        return group;
    (void)crew_sleep(worker, has_reason_to_wake, NEVER);
    if (!spins && limit)
        spin_skipped(&worker->spin, clock_now() - start, limit);
    return NULL;
}

static bool should_leave(struct worker *worker)
{
    enum worker_state retiring = WORKER_RETIRING;
    return UNLIKELY(!is_serving(worker)) &&
           atomic_compare_exchange_strong(&worker->state, &retiring, WORKER_LEAVING);
}

void serve(struct worker *worker)
{
    /* Others leave work to an idle worker whose mask fits, even before its first look. */
    crew_start_searching(worker);
    while (!should_leave(worker)) {
        paddock_group *group = pick(worker, false);
        if (!group) {
            bool after_turn = load_relaxed(&worker->since);
            turn_idle(worker);
            uint64_t start = measure_begin_span(worker->sched);
            group = idle(worker, after_turn);
            measure_end_span(worker->sched, PADDOCK_EVENT_IDLE, start, 0);
        }
        if (group && enter(worker, group))
            take_turn(worker, group);
    }
    /* Others may be counting on this worker to search. */
    turn_idle(worker);
    crew_stop_searching(worker);
}
