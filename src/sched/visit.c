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

enum step { NOTHING, DEAD_ENTRY, RAN };

static enum step step(paddock_group *group, enum cap_claim claim, struct detour *detour,
                      uint64_t *elapsed)
{
    if (!cap_enter(group, claim))
        return NOTHING;
    struct visit visit;
    struct entry entry;
    enum step result = NOTHING;
    /* The entry's own cost is not known yet. */
    visit_begin(&visit, group, detour, PADDOCK_COST_HEAVY);
    if (load_relaxed(&group->shared) && take_entry(group, &group->commons, 1, 0, &entry))
        result = job_run(&visit.frame, entry) ? RAN : DEAD_ENTRY;
    *elapsed = visit_end(&visit);
    return result;
}

bool visit_next(paddock_group *group, enum cap_claim claim, struct detour *detour)
{
    uint64_t elapsed = 0;
    return step(group, claim, detour, &elapsed) != NOTHING;
}

bool visit_pump(struct sched *sched, const struct gate *gate, enum cap_claim claim,
                struct detour *detour)
{
    struct pick_request request = {.sched = sched, .within = gate, .claim = claim, .surely = true};
    for (;;) {
        pthread_mutex_lock(&sched->pump_lock);
        paddock_group *group = pick_group(&sched->pump, &request);
        pthread_mutex_unlock(&sched->pump_lock);
        if (!group)
            return false;
        uint64_t elapsed = 0;
        if (step(group, claim, detour, &elapsed) != RAN)
            continue;
        pthread_mutex_lock(&sched->pump_lock);
        pick_charge(&sched->pump, sched, 1, elapsed);
        pthread_mutex_unlock(&sched->pump_lock);
        if (pacing_is_on(group))
            pacing_review(sched, clock_now());
        return true;
    }
}
