/* Reading a group's counters, without stopping the workers that write them. */
#include "sched/tally.h"

#include "base/clock.h"
#include "sched/cap.h"
#include "sched/count.h"

#include <string.h>

static void read_seats(paddock_group *group, paddock_status *status)
{
    uint64_t in_turns = 0;
    uint64_t doubled = 0;
    uint64_t earliest = NEVER;
    GROUP_FOR_EACH_SEAT(seat, group) {
        status->succeeded += load_acquire(&seat->ended[PADDOCK_OK]);
        status->failed += load_acquire(&seat->ended[PADDOCK_FAILED]);
        status->cancelled += load_acquire(&seat->ended[PADDOCK_CANCELLED]);
        status->refused += load_acquire(&seat->ended[PADDOCK_REFUSED]);
        uint64_t busy = load_acquire(&seat->busy);
        in_turns += busy % 2;
        doubled += busy - busy % 2;
        uint64_t since = load_relaxed(&seat->since);
        earliest = smaller(earliest, since ? since : NEVER);
    }
    uint64_t now = clock_now();
    status->busy = (doubled + 2 * now * in_turns) / 2;
    status->oldest_age = now - smaller(earliest, now);
}

void tally_read(paddock_group *group, const paddock_status *start, paddock_status *status)
{
    const struct group_tallies *tallies = &group->tallies;
    *status =
        (paddock_status){.context = group->context, .last_cpu = load_relaxed(&group->verified_cpu)};
    memcpy(status->name, group->name, sizeof status->name);
    read_seats(group, status);
    status->submitted = count_group(group, COUNT_ACCEPTED);
    uint64_t unfinished = status->submitted - status->succeeded - status->failed -
                          status->cancelled - status->refused;
    status->running = smaller(unfinished, cap_field(atomic_load(&group->places), CAP_HELD));
    status->queued = unfinished - status->running;
    if (!status->running)
        status->oldest_age = 0;

    status->submitted -= start->submitted;
    status->succeeded -= start->succeeded;
    status->failed -= start->failed;
    status->cancelled -= start->cancelled;
    status->refused -= start->refused;
    status->busy -= smaller(start->busy, status->busy);
    status->rejected = load_relaxed(&tallies->rejected) - start->rejected;
    status->binds = load_relaxed(&tallies->binds) - start->binds;
    status->placement_failures =
        load_relaxed(&tallies->placement_failures) - start->placement_failures;
    status->delay_sum = load_relaxed(&tallies->delay_sum) - start->delay_sum;
    for (size_t bucket = 0; bucket < PADDOCK_DELAY_BUCKETS; bucket++)
        status->delays[bucket] = load_relaxed(&tallies->delays[bucket]) - start->delays[bucket];
}
