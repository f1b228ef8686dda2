/* Which group, which urgency, and for how long: the fairness decisions, as pure functions. */
#ifndef PADDOCK_SCHED_SHARE_H
#define PADDOCK_SCHED_SHARE_H

#include "paddock.h"

#define SHARE_LEVELS 3        /* of enum paddock_urgency */
#define SHARE_MOST_JOBS 256   /* in one turn */
#define SHARE_EXACT_GROUPS 16 /* one worker interleaves this many groups job by job */

struct share_candidate {
    int64_t *credit;
    uint64_t serial; /* lower is older */
    uint64_t cost;   /* of its turns since the last charge, in jobs or nanoseconds */
    unsigned weight;
    unsigned index; /* the caller's */
    bool favoured;  /* it ran last and prefers the same worker */
};

bool share_beats(const struct share_candidate *a, const struct share_candidate *b);

/* Picks among `count` > 0 groups by smooth weighted round robin.
 *
 * Credits belong to one worker, so picking writes no shared memory. */
size_t share_pick(const struct share_candidate *candidates, size_t count);

/* Settles the candidates' costs, and returns their sum. */
uint64_t share_charge(struct share_candidate *candidates, size_t count);

/* The credit of a group that comes back after sitting out while `missed` was spent on others.
 *
 * Being idle must not buy a burst later. When time is shared, a pause must not cancel a debt
 * either, or long jobs would gain by coming one at a time. */
int64_t share_rejoin(int64_t credit, unsigned weight, enum paddock_share share, uint64_t missed);

/* How many jobs the next turn in a group may have, when the last ran `ran` in `elapsed`. Short jobs
 * come in runs, so that picking costs little beside them. */
unsigned share_quantum(unsigned quantum, unsigned ran, uint64_t elapsed);

/* The most jobs in a turn for which shares by jobs still hold, among `count` groups. */
unsigned share_turn_limit(size_t count, unsigned workers, bool moved);

/* Picks among the urgencies in `ready`, a non-empty set of bits. `passed` counts how often each
 * has lost since it last won, and is updated. */
enum paddock_urgency share_pick_urgency(unsigned ready, unsigned passed[SHARE_LEVELS]);

#endif
