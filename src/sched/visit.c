/* Running a group's work outside a worker's turn. */
#include "sched/visit.h"

#include "base/clock.h"
#include "sched/job.h"
#include "sched/pacing.h"
#include "sched/pick.h"
#include "sched/take.h"

void visit_begin(struct visit *visit, paddock_group *group, struct detour *detour,
                 enum paddock_cost cost)
{
    struct frame *frame = &visit->frame;
    frame_push(frame, group);
    frame->holds_place = true;
    if (detour)
        placement_detour(detour, frame, cost);
    /* The frame below already counts this time, if it is in the same group. */
    visit->start = frame->below && frame->below->group == group ? 0 : clock_now();
    uint64_t nobody = 0;
    if (visit->start)
        (void)atomic_compare_exchange_strong(&group->commons.since, &nobody, visit->start);
}

uint64_t visit_end(struct visit *visit)
{
    paddock_group *group = visit->frame.group;
    uint64_t start = visit->start;
    uint64_t elapsed = start ? clock_now() - start : 0;
    if (start) {
        atomic_fetch_add(&group->commons.busy, 2 * elapsed);
        (void)atomic_compare_exchange_strong(&group->commons.since, &start, 0);
    }
    frame_pop(&visit->frame);
    cap_leave(group);
    return elapsed;
}

/* While no other group may have work, a pick could only give this one again. */
static bool may_stay(const struct visit *visit, uint64_t deadline)
{
    paddock_group *group = visit->frame.group;
    for (unsigned word = 0; 64 * word < sched_group_count(group->sched); word++) {
        uint64_t own = (uint64_t)(word == group->index / 64) << group->index % 64;
        if (atomic_load(&group->sched->ready[word]) & ~own)
            return false;
    }
    return cap_has_room(group, 1) && !pacing_is_on(group) && clock_coarse() <= visit->start &&
           !clock_passed(deadline);
}

struct stay {
    unsigned taken, ran; /* entries, and those of them that were not dead */
    uint64_t elapsed;
};

static FLATTENED NOT_INLINED struct stay stay_in(paddock_group *group, const struct pump *pump)
{
    struct stay stay = {0};
    if (!cap_enter(group, pump->claim))
        return stay;
    struct visit visit;
    struct entry entry;
    /* The entry's own cost is not known yet. */
    visit_begin(&visit, group, pump->detour, PADDOCK_COST_HEAVY);
    while (load_relaxed(&group->shared) && take_entry(group, &group->commons, 1, 0, &entry)) {
        stay.taken++;
        stay.ran += job_run(&visit.frame, entry);
        if (stay.ran == pump->most || !may_stay(&visit, pump->deadline))
            break;
    }
    stay.elapsed = visit_end(&visit);
    return stay;
}

bool visit_next(paddock_group *group, enum cap_claim claim, struct detour *detour)
{
    return stay_in(group, &(struct pump){.claim = claim, .detour = detour, .most = 1}).taken;
}

unsigned visit_pump(struct sched *sched, const struct pump *pump)
{
    struct pick_request request = {
        .sched = sched, .within = pump->within, .claim = pump->claim, .surely = true};
    for (;;) {
        pthread_mutex_lock(&sched->pump_lock);
        paddock_group *group = pick_group(&sched->pump, &request);
        pthread_mutex_unlock(&sched->pump_lock);
        if (!group)
            return 0;
        struct stay stay = stay_in(group, pump);
        if (!stay.ran)
            continue;
        pthread_mutex_lock(&sched->pump_lock);
        pick_charge(&sched->pump, sched, stay.ran, stay.elapsed);
        pthread_mutex_unlock(&sched->pump_lock);
        if (pacing_is_on(group))
            pacing_review(sched, clock_now());
        return stay.ran;
    }
}
