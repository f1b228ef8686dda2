/* Running a group's work outside a worker's turn: for a wait, a loop, a port or a pump. */
#ifndef PADDOCK_SCHED_VISIT_H
#define PADDOCK_SCHED_VISIT_H

#include "sched/cap.h"
#include "sched/placement.h"

struct visit {
    struct frame frame;
    uint64_t start;
};

/* Pushes a frame for a group in which the caller has just taken a place. With a `detour`, the
 * thread may be moved for the work. */
void visit_begin(struct visit *visit, paddock_group *group, struct detour *detour,
                 enum paddock_cost cost);

/* Pops it and gives up the place. Returns how long the visit took. */
uint64_t visit_end(struct visit *visit);

/* Runs the group's next entry, if it has one and a place can be had. */
bool visit_next(paddock_group *group, enum cap_claim claim, struct detour *detour);

/* Runs one job of a shared group within `gate`, picked fairly. False if there is none to run. */
bool visit_pump(struct sched *sched, const struct gate *gate, enum cap_claim claim,
                struct detour *detour);

#endif
