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

#define SWEEP_TIME (2 * MICROSECOND) /* for each candidate: ten times the cost of gathering it */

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
static NOT_INLINED enum verdict weigh_move(const struct worker *worker, paddock_group *group)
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
    if (UNLIKELY(request->claim == CAP_NEEDED_WORK))
        return cap_admits(group, atomic_load(&group->places), CAP_NEEDED_WORK);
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

static void nominate(struct picker *picker, paddock_group *group, size_t place)
{
    struct standing *standing = &picker->standings[group->index];
    struct share_candidate *candidate = &picker->candidates[place];
    candidate->credit = &standing->credit;
    candidate->serial = load_relaxed(&group->serial);
    candidate->cost = 0;
    candidate->weight = load_relaxed(&group->weight);
    candidate->index = group->index;
    candidate->favoured = group == picker->last && load_relaxed(&group->prefers_same_worker);
    if (standing->round < picker->round)
        standing->credit =
            share_rejoin(standing->credit, candidate->weight, load_relaxed(&group->sched->share),
                         picker->spent - standing->spent);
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
                    nominate(picker, group, picker->capacity - ++picker->capped);
                continue;
            }
            if (!has_work(group, &picker->standings[index], request->surely,
                          ++seen > SHARE_EXACT_GROUPS))
                continue;
            enum verdict verdict = weighs ? weigh_move(request->worker, group) : SERVE;
            if (verdict <= accepted)
                nominate(picker, group, picker->count++);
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

/* With no memory for credits, the groups simply take turns. */
static NOT_INLINED paddock_group *pick_in_turn(struct picker *picker,
                                               const struct pick_request *request, unsigned groups)
{
    unsigned first = picker->last ? picker->last->index + 1 : 0;
    for (unsigned step = 0; step < groups; step++) {
        paddock_group *group = sched_group(request->sched, (first + step) % groups);
        if (may_serve(group, request) && has_room(group, request) && group_surely_has_work(group))
            return picker->last = group;
    }
    return NULL;
}

/* Among many groups, gathering costs more than a turn of short jobs. So the other candidates that
 * are not in debt get a turn each first, for as long as that is quick. */
static void begin_sweep(struct picker *picker)
{
    picker->unswept = picker->count - 1;
    picker->sweep_until = clock_now() + picker->count * SWEEP_TIME;
    for (size_t each = 0; each < picker->count; each++)
        picker->heaviest = (unsigned)larger(picker->heaviest, picker->candidates[each].weight);
}

static paddock_group *sweep(struct picker *picker, const struct pick_request *request)
{
    while (picker->unswept && request->worker->now < picker->sweep_until) {
        picker->unswept--;
        picker->picked = picker->picked + 1 < picker->count ? picker->picked + 1 : 0;
        const struct share_candidate *candidate = &picker->candidates[picker->picked];
        paddock_group *group = sched_group(request->sched, candidate->index);
        if (*candidate->credit >= 0 && may_serve(group, request) && has_room(group, request) &&
            (!load_relaxed(&request->sched->placed) || weigh_move(request->worker, group) == SERVE))
            return group;
    }
    return NULL;
}

static void settle(struct picker *picker)
{
    size_t count = picker->count + picker->capped;
    picker->charged = false;
    picker->round++;
    picker->spent += share_charge(picker->candidates, count);
    for (size_t each = 0; each < count; each++) {
        struct standing *standing = &picker->standings[picker->candidates[each].index];
        standing->round = picker->round;
        standing->spent = picker->spent;
    }
}

FLATTENED NOT_INLINED paddock_group *pick_group(struct picker *picker,
                                                const struct pick_request *request)
{
    if (picker->charged) {
        paddock_group *group = request->surely ? NULL : sweep(picker, request);
        if (group)
            return group;
        settle(picker);
    }
    unsigned groups = sched_group_count(request->sched);
    if (UNLIKELY(groups > picker->capacity) && !grow(picker, 2 * groups))
        return pick_in_turn(picker, request, groups);
    for (enum verdict accepted = SERVE;
         gather(picker, request, groups, accepted) && !picker->count;)
        accepted = SERVE_IF_IDLE;
    if (!picker->count) {
        picker->round++;
        return NULL;
    }
    picker->picked = choose(picker, request->sched);
    if (picker->capped)
        line_up_capped(picker);
    picker->unswept = picker->heaviest = 0;
    if (picker->count > SHARE_EXACT_GROUPS && request->worker)
        begin_sweep(picker);
    return sched_group(request->sched, picker->candidates[picker->picked].index);
}

unsigned pick_portion(const struct picker *picker, unsigned jobs)
{
    if (!picker->heaviest || !picker->count)
        return jobs;
    return (unsigned)larger(1, jobs * picker->candidates[picker->picked].weight / picker->heaviest);
}

void pick_charge(struct picker *picker, const struct sched *sched, unsigned jobs, uint64_t elapsed)
{
    if (!jobs || !picker->count)
        return;
    struct share_candidate *picked = &picker->candidates[picker->picked];
    picked->cost += load_relaxed(&sched->share) == PADDOCK_SHARE_TIME ? elapsed : jobs;
    picker->charged = true;
    picker->last = sched_group(sched, picked->index);
}
