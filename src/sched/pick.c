/* Finding the groups that a thread may serve now, and choosing among them. */
#include "sched/pick.h"

#include "base/clock.h"
#include "sched/crew.h"
#include "sched/group.h"
#include "sched/pacing.h"

#include <stdlib.h>
#include <string.h>

/* A group stays marked as ready through this many looks that find it empty, so that a steady
 * trickle of work does not write to the pool's ready bits. */
enum { PATIENCE = 256 };

/* How long after the start of its turn a worker in place is counted on to serve a group. Without
 * the second bound, one job that blocks would starve its group while there is any other work. */
#define RECENT MILLISECOND         /* if the turn is in another group */
#define OVERDUE (20 * MILLISECOND) /* if it is in that group */

struct standing {
    int64_t credit;
    uint64_t round, spent; /* the picker's, when the group was last a candidate */
    unsigned empty_looks;
};

void pick_destroy(struct picker *picker)
{
    free(picker->standings);
    free(picker->candidates);
}

static NOT_INLINED bool grow(struct picker *picker, unsigned capacity)
{
    picker->count = 0;
    struct share_candidate *candidates =
        reallocarray(picker->candidates, capacity, sizeof *candidates);
    if (!candidates)
        return false;
    picker->candidates = candidates;
    struct standing *standings = reallocarray(picker->standings, capacity, sizeof *standings);
    if (!standings)
        return false;
    memset(standings + picker->capacity, 0, (capacity - picker->capacity) * sizeof *standings);
    picker->standings = standings;
    picker->capacity = capacity;
    return true;
}

enum verdict { SERVE, SERVE_IF_IDLE, LEAVE };

/* A move costs as much as a thousand short jobs, so a worker that is in place goes first. */
static enum verdict weigh_move(const struct worker *worker, paddock_group *group)
{
    uint64_t id = load_relaxed(&group->place_id);
    uint64_t cpus_id = load_relaxed(&group->cpus_id);
    if (id == load_relaxed(&worker->binding.id))
        return SERVE;
    bool other_cpus = cpus_id != load_relaxed(&worker->binding.cpus_id);
    enum verdict verdict = SERVE;
    SCHED_FOR_EACH_WORKER(other, worker->sched) {
        if (other == worker || atomic_load(&other->state) != WORKER_SERVING ||
            load_relaxed(&other->home))
            continue;
        /* An idle worker will search, and wakes another if it then takes something else. */
        uint64_t since = atomic_load(&other->since);
        if (!since && load_relaxed(&other->binding.id) == id) {
            crew_wake(other);
            return LEAVE;
        }
        if (since && other_cpus && load_relaxed(&other->binding.cpus_id) == cpus_id &&
            since + (load_relaxed(&other->group) == group ? OVERDUE : RECENT) > worker->now)
            verdict = SERVE_IF_IDLE;
    }
    return verdict;
}

static bool may_serve(paddock_group *group, const struct pick_request *request)
{
    return load_relaxed(&group->shared) &&
           (LIKELY(!request->within) || gate_is_within(&group->gate, request->within)) &&
           (UNLIKELY(request->claim == CAP_NEEDED_WORK) || !pacing_holds(group));
}

static bool has_room(paddock_group *group, const struct pick_request *request)
{
    if (UNLIKELY(request->claim == CAP_NEEDED_WORK)) {
        unsigned cap = load_relaxed(&group->cap);
        uint64_t places = atomic_load(&group->places);
        return !(places & CAP_SEALED) && (!cap || cap_field(places, CAP_ACTIVE) < cap);
    }
    bool inside = request->worker && load_relaxed(&request->worker->group) == group;
    return cap_has_room(group, inside);
}

static bool has_work(paddock_group *group, struct standing *standing, bool surely, bool crowded)
{
    if (surely ? group_surely_has_work(group) : group_has_work(group)) {
        standing->empty_looks = 0;
        return true;
    }
    if (crowded || ++standing->empty_looks > PATIENCE) {
        standing->empty_looks = 0;
        group_withdraw(group);
    }
    return false;
}

static struct share_candidate candidate_for(struct picker *picker, paddock_group *group)
{
    struct standing *standing = &picker->standings[group->index];
    unsigned weight = load_relaxed(&group->weight);
    if (standing->round < picker->round)
        standing->credit =
            share_rejoin(standing->credit, weight, load_relaxed(&group->sched->share),
                         picker->spent - standing->spent);
    return (struct share_candidate){.credit = &standing->credit,
                                    .serial = load_relaxed(&group->serial),
                                    .weight = weight,
                                    .index = group->index,
                                    .favoured = group == picker->last &&
                                                load_relaxed(&group->prefers_same_worker)};
}

/* Nominates the groups that may be served. Returns true if it left out one that costs a move.
 * Those at their cap are kept at the far end of the array. */
static bool gather(struct picker *picker, const struct pick_request *request, unsigned groups,
                   enum verdict accepted)
{
    struct sched *sched = request->sched;
    bool weighs = request->worker && UNLIKELY(load_relaxed(&sched->placed));
    bool passed_over = false;
    unsigned seen = 0;
    picker->count = picker->capped = 0;
    for (unsigned first = 0; first < groups; first += 64) {
        for (uint64_t bits = atomic_load(&sched->ready[first / 64]); bits; bits &= bits - 1) {
            unsigned index = first + (unsigned)__builtin_ctzll(bits);
            if (index >= groups)
                break;
            paddock_group *group = sched_group(sched, index);
            if (!may_serve(group, request))
                continue;
            if (!has_room(group, request)) {
                if (cap_field(atomic_load(&group->places), CAP_HELD))
                    picker->candidates[picker->capacity - ++picker->capped] =
                        candidate_for(picker, group);
                continue;
            }
            if (!has_work(group, &picker->standings[index], request->surely,
                          ++seen > SHARE_EXACT_GROUPS))
                continue;
            enum verdict verdict = weighs ? weigh_move(request->worker, group) : SERVE;
            if (verdict <= accepted)
                picker->candidates[picker->count++] = candidate_for(picker, group);
            passed_over |= verdict == SERVE_IF_IDLE;
        }
    }
    return passed_over;
}

/* The kernel can take milliseconds to start a dedicated worker that has been woken. */
static size_t choose(const struct picker *picker, const struct sched *sched)
{
    if (picker->count == 1)
        return 0;
    for (size_t each = 0; each < picker->count; each++) {
        const paddock_group *group = sched_group(sched, picker->candidates[each].index);
        if (load_relaxed(&group->dedicated) && crew_searchers(&group->crew))
            return each;
    }
    return share_pick(picker->candidates, picker->count);
}

/* Each worker owes a group its share, and would owe a serial one too little if it forgot the group
 * whenever another worker was in it. So a group at its cap moves up the line as usual. It banks
 * nothing, because it stops at the front. */
static NOT_INLINED void line_up_capped(struct picker *picker)
{
    size_t first = picker->capacity - picker->capped;
    picker->capped = 0;
    for (size_t each = first; each < picker->capacity; each++) {
        const struct share_candidate *candidate = &picker->candidates[each];
        if (share_beats(candidate, &picker->candidates[picker->picked]))
            picker->standings[candidate->index].round = picker->round + 1;
        else
            picker->candidates[picker->count + picker->capped++] = *candidate;
    }
}

paddock_group *pick_group(struct picker *picker, const struct pick_request *request)
{
    unsigned groups = sched_group_count(request->sched);
    while (UNLIKELY(groups > picker->capacity) && !grow(picker, 2 * groups))
        futex_nap(MILLISECOND);
    if (gather(picker, request, groups, SERVE) && !picker->count)
        (void)gather(picker, request, groups, SERVE_IF_IDLE);
    if (!picker->count) {
        picker->round++;
        return NULL;
    }
    picker->picked = choose(picker, request->sched);
    if (picker->capped)
        line_up_capped(picker);
    return sched_group(request->sched, picker->candidates[picker->picked].index);
}

void pick_charge(struct picker *picker, const struct sched *sched, unsigned jobs, uint64_t elapsed)
{
    if (!jobs || !picker->count)
        return;
    uint64_t cost = load_relaxed(&sched->share) == PADDOCK_SHARE_TIME ? elapsed : jobs;
    size_t count = picker->count + picker->capped;
    share_charge(picker->candidates, count, picker->picked, cost);
    picker->round++;
    picker->spent += cost;
    picker->last = sched_group(sched, picker->candidates[picker->picked].index);
    for (size_t each = 0; each < count; each++) {
        struct standing *standing = &picker->standings[picker->candidates[each].index];
        standing->round = picker->round;
        standing->spent = picker->spent;
    }
}
