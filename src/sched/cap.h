/* A group's places: who may run its code now.
 *
 * A thread *holds* a place from the start of a job to its end, and is *active* except while that
 * job waits. New work needs a place that nobody holds. Work that a wait needs may borrow the place
 * of a job that is waiting. Either way, no more than the cap are active. */
#ifndef PADDOCK_SCHED_CAP_H
#define PADDOCK_SCHED_CAP_H

#include "sched/frame.h"

/* The fields of a group's `places`. */
#define CAP_FIELD ((UINT64_C(1) << 21) - 1)
#define CAP_HELD UINT64_C(1)
#define CAP_ACTIVE (CAP_HELD << 21)
#define CAP_WANTED (CAP_ACTIVE << 21) /* waiters that are asleep for a place: they go first */
#define CAP_SEALED (CAP_WANTED << 21) /* the group is not in use */

enum cap_claim {
    CAP_NEW_WORK,
    CAP_PORT_WORK, /* new work that does not give way to those who want a place */
    CAP_NEEDED_WORK
};

static inline unsigned cap_field(uint64_t places, uint64_t field)
{
    return (unsigned)(places / field & CAP_FIELD);
}

/* Tells whether new work could start, if the caller first gave up the `own` places that it holds.
 */
static inline bool cap_has_room(const paddock_group *group, unsigned own)
{
    unsigned cap = load_relaxed(&group->cap);
    if (LIKELY(!cap))
        return true;
    uint64_t places = atomic_load(&group->places);
    return places < CAP_WANTED && cap_field(places, CAP_HELD) - own < cap;
}

/* Tells whether the claim would get a place, if the group's were `places`. */
bool cap_admits(const paddock_group *group, uint64_t places, enum cap_claim claim);

bool cap_enter(paddock_group *group, enum cap_claim claim);
void cap_leave(paddock_group *group);

/* Around a wait inside a job. Resuming sleeps while a borrower has the place. */
void cap_pause(struct frame *frame);
void cap_resume(struct frame *frame);

/* While a place is wanted, new work does not get it. The caller listens for GATE_PLACE. */
void cap_want(paddock_group *group);
void cap_unwant(paddock_group *group);

#endif
