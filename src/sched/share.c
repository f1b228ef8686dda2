/* The fairness decisions, as pure functions. */
#include "sched/share.h"

#include "base/clock.h"
#include "base/hint.h"

#define TURN_TIME (20 * MICROSECOND)
#define MOST_COST (100 * SECOND) /* keeps cost times the sum of all weights within 63 bits */

/* Two levels can be due at once, so each is due two picks early. */
enum { MOST_PASSED = 30 };

bool share_beats(const struct share_candidate *a, const struct share_candidate *b)
{
    int64_t lead = (*a->credit + a->weight) - (*b->credit + b->weight);
    if (lead)
        return lead > 0;
    return a->favoured != b->favoured ? a->favoured : a->serial < b->serial;
}

size_t share_pick(const struct share_candidate *candidates, size_t count)
{
    size_t best = 0;
    for (size_t other = 1; other < count; other++)
        if (share_beats(&candidates[other], &candidates[best]))
            best = other;
    return best;
}

uint64_t share_charge(struct share_candidate *candidates, size_t count)
{
    uint64_t spent = 0;
    int64_t total = 0;
    for (struct share_candidate *each = candidates; each < candidates + count; each++) {
        each->cost = smaller(each->cost, MOST_COST - spent);
        spent += each->cost;
        total += each->weight;
    }
    for (struct share_candidate *each = candidates; each < candidates + count; each++) {
        *each->credit += each->weight * (int64_t)spent - total * (int64_t)each->cost;
        each->cost = 0;
    }
    if (count == 1)
        *candidates->credit = 0;
    return spent;
}

int64_t share_rejoin(int64_t credit, unsigned weight, enum paddock_share share, uint64_t missed)
{
    if (share == PADDOCK_SHARE_JOBS)
        return 0;
    credit += weight * (int64_t)smaller(missed, MOST_COST);
    return credit < 0 ? credit : 0;
}

unsigned share_quantum(unsigned quantum, unsigned ran, uint64_t elapsed)
{
    uint64_t fitting = TURN_TIME * ran / larger(elapsed, 1);
    uint64_t proven = larger(quantum, 4 * (uint64_t)ran);
    return (unsigned)larger(1, smaller(smaller(fitting, proven), SHARE_MOST_JOBS));
}

unsigned share_turn_limit(size_t count, unsigned workers, bool moved)
{
    if (count == 1)
        return SHARE_MOST_JOBS;
    if (workers <= 1 && count <= SHARE_EXACT_GROUPS)
        return 1;
    if (count > SHARE_EXACT_GROUPS)
        return SHARE_MOST_JOBS;
    return moved ? 128 : (unsigned)larger(32, SHARE_MOST_JOBS / larger(workers, 2));
}

enum paddock_urgency share_pick_urgency(unsigned ready, unsigned passed[SHARE_LEVELS])
{
    static const enum paddock_urgency falling[SHARE_LEVELS] = {PADDOCK_CRITICAL, PADDOCK_NORMAL,
                                                               PADDOCK_BACKGROUND};
    int picked = -1;
    for (size_t rank = 0; rank < SHARE_LEVELS; rank++) {
        enum paddock_urgency level = falling[rank];
        if (!(ready >> level & 1))
            passed[level] = 0;
        else if (++passed[level] > MOST_PASSED || picked < 0)
            picked = (int)level;
    }
    passed[picked < 0 ? 0 : picked] = 0;
    return (enum paddock_urgency)picked;
}
