/* A group's places: who may run its code now. */
#include "sched/cap.h"

#include "base/clock.h"
#include "sched/count.h"
#include "sched/crew.h"
#include "sched/group.h"

bool cap_admits(const paddock_group *group, uint64_t places, enum cap_claim claim)
{
    unsigned cap = load_relaxed(&group->cap);
    if (places & CAP_SEALED)
        return false;
    if (claim == CAP_NEEDED_WORK)
        return !cap || cap_field(places, CAP_ACTIVE) < cap;
    return !cap ||
           ((places < CAP_WANTED || claim == CAP_PORT_WORK) && cap_field(places, CAP_HELD) < cap);
}

static bool take(paddock_group *group, enum cap_claim claim, uint64_t fields)
{
    uint64_t places = atomic_load(&group->places);
    while (cap_admits(group, places, claim))
        if (atomic_compare_exchange_weak(&group->places, &places, places + fields))
            return true;
    return false;
}

bool cap_enter(paddock_group *group, enum cap_claim claim)
{
    return take(group, claim, CAP_HELD + CAP_ACTIVE);
}

/* Submitters wake nobody for a group at its cap, so whoever makes room must look for their work. */
static void give(paddock_group *group, uint64_t fields)
{
    atomic_fetch_sub(&group->places, fields);
    if (LIKELY(!atomic_load(&group->cap)))
        return;
    gate_signal(&group->gate, GATE_PLACE);
    if (cap_has_room(group, 0) && group_surely_has_work(group))
        crew_announce(group);
}

void cap_leave(paddock_group *group)
{
    give(group, CAP_HELD + CAP_ACTIVE);
    count_note_quiet(group);
}

void cap_pause(struct frame *frame)
{
    if (frame && frame->holds_place)
        give(frame->group, CAP_ACTIVE);
}

static NOT_INLINED void await_place(paddock_group *group)
{
    struct parker parker = {0};
    struct gate_listener listener = gate_listener_for(&parker);
    gate_listen(&group->gate, &listener, GATE_PLACE);
    cap_want(group);
    while (!take(group, CAP_NEEDED_WORK, CAP_ACTIVE))
        (void)parker_park(&parker, NEVER);
    gate_listen(&group->gate, &listener, 0);
    cap_unwant(group);
}

void cap_resume(struct frame *frame)
{
    if (frame && frame->holds_place && !take(frame->group, CAP_NEEDED_WORK, CAP_ACTIVE))
        await_place(frame->group);
}

void cap_want(paddock_group *group)
{
    atomic_fetch_add(&group->places, CAP_WANTED);
}

void cap_unwant(paddock_group *group)
{
    if (cap_field(atomic_fetch_sub(&group->places, CAP_WANTED), CAP_WANTED) == 1 &&
        cap_has_room(group, 0) && group_surely_has_work(group))
        crew_announce(group);
}
