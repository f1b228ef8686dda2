/* Deciding where a thread belongs for a group's jobs, and when to check that it is there. */
#include "sched/placement.h"

#include "base/clock.h"
#include "base/cpuset.h"

#include <errno.h>
#include <stdlib.h>

#define REVIEW_INTERVAL MILLISECOND

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return scatter(scatter(hash + 1) ^ value);
}

void placement_begin(struct sched *sched, struct layout *layout, const paddock_cpuset *eligible)
{
    pthread_mutex_lock(&sched->place_lock);
    if (!layout)
        return;
    /* The new layout does not know which core a lost CPU was in. */
    for (unsigned index = 0; sched->layout && index < sched_group_count(sched); index++) {
        atomic_int *last = &sched_group(sched, index)->last_cpu;
        store_relaxed(last, locality_successor(sched->layout, eligible, load_relaxed(last)));
    }
    free(sched->layout);
    sched->layout = layout;
    sched->eligible = *eligible;
    sched->generation++;
    machine_unbound_mask(sched->machine, &sched->unbound);
    store_relaxed(&sched->hybrid, layout->hybrid);
    for (int cpu = 0; cpu < layout->size; cpu++)
        store_relaxed(&sched->clusters[cpu], layout->cluster[cpu]);
    store_relaxed(&sched->clustered, layout->clustered);
    store_relaxed(&sched->cpu_count, (unsigned)larger(paddock_cpuset_count(eligible), 1));
}

void placement_set(paddock_group *group, const struct plan_group *plan, enum paddock_cost cost,
                   bool binding)
{
    struct sched *sched = group->sched;
    bool required = plan->policy.strength == PADDOCK_REQUIRED;
    bool lost = required && plan->policy.fallback[0];
    struct place *place = &group->place;
    *place = (struct place){.cpus = plan->policy.cpus,
                            .locality = plan->policy.locality,
                            .cost = binding && sched->layout->hybrid ? cost : PADDOCK_COST_ANY,
                            .node = plan->node,
                            .narrowed = plan->narrowed,
                            .required = required && (binding || lost)};
    uint64_t cpus_id = sched->generation;
    for (size_t word = 0; place->narrowed && word < sizeof place->cpus.words / sizeof(long); word++)
        cpus_id = mix(cpus_id, place->cpus.words[word]);
    uint64_t flags = place->required ? PLACEMENT_REQUIRED : 0;
    if (place->locality != PADDOCK_LOCALITY_NONE || place->cost != PADDOCK_COST_ANY)
        flags |= PLACEMENT_CHOSEN;
    if (place->locality == PADDOCK_LOCALITY_REUSE)
        flags |= PLACEMENT_REUSE;
    uint64_t id = mix(mix(cpus_id, (uint64_t)place->node), place->locality * 4 + place->cost);
    id = mix(id, flags & PLACEMENT_REUSE ? group->index + 2 : lost);
    if (place->required || place->narrowed || place->node >= 0)
        flags |= PLACEMENT_FIXED;
    store_relaxed(&group->cpus_id, place->narrowed ? cpus_id : 0);
    store_relaxed(&group->place_id, flags ? (id & ~(uint64_t)PLACEMENT_FLAGS) | flags : 0);
    store_relaxed(&group->placement_error, 0);
    gate_set_lost(&group->gate, lost);
    if (flags)
        store_relaxed(&sched->placed, true);
}

void placement_end(struct sched *sched)
{
    pthread_mutex_unlock(&sched->place_lock);
}

/* A task's own cost makes a place of its own. */
static uint64_t id_for(const paddock_group *group, enum paddock_cost cost)
{
    uint64_t id = load_relaxed(&group->place_id);
    if (cost == PADDOCK_COST_ANY || !load_relaxed(&group->sched->hybrid))
        return id;
    return (mix(id, cost) & ~(uint64_t)PLACEMENT_FLAGS) | (id & PLACEMENT_FLAGS) | PLACEMENT_CHOSEN;
}

static int where(const struct sched *sched, const struct binding *binding)
{
    int cpu = machine_current_cpu(sched->machine);
    if (cpu < 0)
        cpu = binding->bound.cpu;
    return cpu < 0 && binding->bound.masked ? cpuset_next(&binding->bound.mask, 0) : cpu;
}

/* Tells other workers where this one is busy. */
static void occupy(struct worker *worker, int cpu, int core)
{
    if (core != load_relaxed(&worker->core))
        atomic_store(&worker->core, core);
    if (cpu != load_relaxed(&worker->cpu))
        atomic_store(&worker->cpu, cpu);
}

/* Under `place_lock`, so that two workers do not choose the same idle CPU. */
static void choose_cpu(const struct frame *frame, enum paddock_cost cost, struct bound *wanted)
{
    paddock_group *group = frame->group;
    paddock_cpuset busy = {0};
    SCHED_FOR_EACH_WORKER(other, frame->sched) {
        int cpu = atomic_load(&other->cpu);
        if (other != frame->worker && cpu >= 0)
            (void)paddock_cpuset_add(&busy, (unsigned)cpu);
    }
    struct locality_request request = {.cpus = &group->place.cpus,
                                       .busy = &busy,
                                       .locality = group->place.locality,
                                       .cost = cost != PADDOCK_COST_ANY ? cost : group->place.cost,
                                       .here = where(frame->sched, frame->binding),
                                       .last = load_relaxed(&group->last_cpu)};
    wanted->cpu = locality_choose(frame->sched->layout, &request);
    locality_mask(frame->sched->layout, &request, wanted->cpu, &wanted->mask);
    store_relaxed(&group->last_cpu, wanted->cpu);
    wanted->core = frame->sched->layout->core[wanted->cpu];
    if (frame->worker)
        occupy(frame->worker, wanted->cpu, wanted->core);
    store_relaxed(&frame->sched->placed, true);
}

/* Returns false if the group is required and has no CPUs. */
static bool resolve(const struct frame *frame, enum paddock_cost cost, struct bound *wanted)
{
    paddock_group *group = frame->group;
    struct sched *sched = frame->sched;
    pthread_mutex_lock(&sched->place_lock);
    *wanted = (struct bound){.mask = group->place.cpus,
                             .id = id_for(group, cost),
                             .cpus_id = load_relaxed(&group->cpus_id),
                             .generation = sched->generation,
                             .group = group,
                             .cpu = -1,
                             .node = group->place.node,
                             .required = group->place.required};
    bool any = !cpuset_is_empty(&wanted->mask);
    if (any && wanted->id & PLACEMENT_CHOSEN)
        choose_cpu(frame, cost, wanted);
    wanted->masked =
        any && (group->place.required || !cpuset_equal(&wanted->mask, &sched->eligible));
    bool usable = any || !group->place.required;
    pthread_mutex_unlock(&sched->place_lock);
    return usable;
}

static void note_verified(const struct frame *frame)
{
    int cpu = where(frame->sched, frame->binding);
    const struct bound *bound = &frame->binding->bound;
    /* The mask may have moved it from where its turn began. */
    if (frame->worker && bound->cpu < 0)
        occupy(frame->worker, cpu, -1);
    if (cpu != load_relaxed(&frame->group->verified_cpu))
        store_relaxed(&frame->group->verified_cpu, cpu);
}

/* A moved thread sleeps until its new CPU has room for it. That is not a job that blocks: a long
 * wait is left out of the turn, and preemption is told from here on. */
static void excuse_move(struct worker *worker, uint64_t began)
{
    uint64_t now = clock_now();
    if (now - began >= PREEMPT_LONG_TURN)
        worker->now += now - began;
    (void)preempt_discount(&worker->preempt_mark, now, 0);
}

static NOT_INLINED bool rebind(struct frame *frame, enum paddock_cost cost)
{
    struct binding *binding = frame->binding;
    paddock_group *group = frame->group;
    struct bound wanted;
    bool timed = frame->worker && load_relaxed(&frame->sched->share) == PADDOCK_SHARE_TIME;
    uint64_t began = timed ? clock_now() : 0;
    binding->moved = false;
    pthread_mutex_lock(&binding->lock);
    int code =
        resolve(frame, cost, &wanted) ? binding_take(frame->sched, binding, &wanted) : -ENODEV;
    pthread_mutex_unlock(&binding->lock);
    binding->review = false;
    if (timed && binding->moved)
        excuse_move(frame->worker, began);
    if (code)
        atomic_fetch_add(&group->tallies.placement_failures, 1);
    else if (wanted.masked)
        note_verified(frame);
    if (wanted.id && code != load_relaxed(&group->placement_error))
        store_relaxed(&group->placement_error, code);
    return !code || !(wanted.id & PLACEMENT_REQUIRED);
}

NOT_INLINED bool placement_enter_slowly(struct frame *frame, enum paddock_cost cost)
{
    const struct binding *binding = frame->binding;
    uint64_t id = id_for(frame->group, cost);
    if (UNLIKELY(!binding))
        return !(id & PLACEMENT_REQUIRED);
    if (id != binding->bound.id || binding->review || load_relaxed(&binding->stale))
        return rebind(frame, cost);
    if (!(id & PLACEMENT_REQUIRED))
        return true;
    if (binding->bound.failed || !binding_has_mask(frame->sched, 0, &binding->bound.mask))
        return rebind(frame, cost);
    if (UNLIKELY(load_relaxed(&frame->group->verified_cpu) < 0))
        note_verified(frame);
    return true;
}

static bool shares_core(const struct worker *worker, int cpu)
{
    SCHED_FOR_EACH_WORKER(other, worker->sched) {
        int others = other == worker ? -1 : atomic_load(&other->cpu);
        if (others >= 0 &&
            (others == cpu || atomic_load(&other->core) == worker->binding.bound.core))
            return true;
    }
    return false;
}

void placement_start_turn(struct worker *worker, const paddock_group *group, bool was_idle)
{
    struct binding *binding = &worker->binding;
    int chosen = binding->bound.cpu;
    int cpu = where(worker->sched, binding);
    occupy(worker, cpu, chosen < 0 ? -1 : binding->bound.core);
    if (chosen < 0)
        return;
    if (worker->now - binding->reviewed_at > REVIEW_INTERVAL ||
        (binding->bound.id & PLACEMENT_REUSE && sched_group_is_serial(group) &&
         load_relaxed(&group->last_cpu) != chosen) ||
        (was_idle && shares_core(worker, cpu))) {
        binding->review = true;
        binding->reviewed_at = worker->now;
    }
}

void placement_note_cluster(const struct worker *worker, struct seat *seat)
{
    int cpu = where(worker->sched, &worker->binding);
    unsigned cluster =
        cpu >= 0 && cpu < PADDOCK_MAX_CPUS ? load_relaxed(&worker->sched->clusters[cpu]) : 0;
    if (cluster != load_relaxed(&seat->cluster))
        store_relaxed(&seat->cluster, cluster);
}

/* A thread whose own mask cannot be read could not be given it back, so it stays where it is. */
static bool keep_home(struct detour *detour, paddock_group *group)
{
    int code = machine_get_mask(group->sched->machine, 0, &detour->home);
    if (code && code != -ENOTSUP && load_relaxed(&group->place_id)) {
        atomic_fetch_add(&group->tallies.placement_failures, 1);
        store_relaxed(&group->placement_error, code);
    }
    return !code;
}

void placement_detour(struct detour *detour, struct frame *frame, enum paddock_cost cost)
{
    if (!detour->taken) {
        bool asks = placement_is_needed(frame->group, cost);
        if (frame->binding && (asks || frame->binding->bound.id)) {
            detour->binding = frame->binding;
            detour->visitor.bound = frame->binding->bound;
        } else if (asks && keep_home(detour, frame->group)) {
            detour->binding = &detour->visitor;
            binding_init(&detour->visitor, &detour->home);
            atomic_fetch_add(&frame->sched->detours, 1);
        } else {
            return;
        }
        detour->taken = true;
    }
    frame->binding = detour->binding;
}

void placement_return(struct detour *detour, struct sched *sched)
{
    if (!detour->taken)
        return;
    struct binding *binding = detour->binding;
    pthread_mutex_lock(&binding->lock);
    if (binding_take(sched, binding, binding == &detour->visitor ? NULL : &detour->visitor.bound))
        store_relaxed(&binding->stale, true);
    pthread_mutex_unlock(&binding->lock);
    detour->taken = false;
    if (binding == &detour->visitor)
        atomic_fetch_sub(&sched->detours, 1);
}
