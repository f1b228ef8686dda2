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

struct pump {
    const struct gate *within; /* only groups within this gate; NULL for all */
    enum cap_claim claim;
    struct detour *detour;
    unsigned most;     /* jobs; at least one */
    uint64_t deadline; /* after which only the first may start */
};

/* Runs a job of a shared group, picked fairly, and more while that group is the only one with work.
 * Returns how many ran. */
unsigned visit_pump(struct sched *sched, const struct pump *pump);

#endif
