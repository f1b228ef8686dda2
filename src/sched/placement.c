/* Putting a thread where a group's jobs belong, and verifying that it is there.
 *
 * Lock order: a binding's lock, then the scheduler's `place_lock`. No system call is made under
 * the second. */
#include "sched/placement.h"

#include "base/clock.h"
#include "base/cpuset.h"

#include <errno.h>
#include <stdlib.h>

#define REVIEW_INTERVAL MILLISECOND
#define RETRY_INTERVAL (50 * MICROSECOND)

enum { MOST_TRIES = 100 };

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

static const struct bound unbound = {.cpu = -1, .node = -1};

void placement_init_binding(struct binding *binding, const paddock_cpuset *home)
{
    *binding = (struct binding){.home = home, .lock = PTHREAD_MUTEX_INITIALIZER, .bound = unbound};
}

void placement_forget(struct binding *binding)
{
    binding->bound = unbound;
    binding->astray = false;
    store_relaxed(&binding->id, 0);
    store_relaxed(&binding->cpus_id, 0);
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
                             .node = group->place.node};
    bool any = !cpuset_is_empty(&wanted->mask);
    if (any && wanted->id & PLACEMENT_CHOSEN)
        choose_cpu(frame, cost, wanted);
    wanted->masked =
        any && (group->place.required || !cpuset_equal(&wanted->mask, &sched->eligible));
    bool usable = any || !group->place.required;
    pthread_mutex_unlock(&sched->place_lock);
    return usable;
}

bool placement_has_mask(const struct sched *sched, int thread, const paddock_cpuset *mask)
{
    paddock_cpuset actual;
    return !machine_get_mask(sched->machine, thread, &actual) && cpuset_equal(&actual, mask);
}

/* The kernel trims a mask without saying so, hence the second look. */
static int set_mask(struct sched *sched, int thread, const paddock_cpuset *mask)
{
    int code = machine_set_mask(sched->machine, thread, mask);
    if (code)
        return code;
    return placement_has_mask(sched, thread, mask) ? 0 : -ERANGE;
}

/* Giving a thread back what it had takes kernel memory too, and there is nobody to tell of a
 * failure. So a shortage is sat out for a while. */
static bool is_worth_retrying(int code, unsigned *tries)
{
    if (code != -ENOMEM || ++*tries == MOST_TRIES)
        return false;
    futex_nap(RETRY_INTERVAL);
    return true;
}

static void unmask(struct sched *sched, int thread, struct binding *binding)
{
    const paddock_cpuset *home = binding->home;
    pthread_mutex_lock(&sched->place_lock);
    paddock_cpuset mask = home && !cpuset_equal(home, &sched->eligible) ? *home : sched->unbound;
    pthread_mutex_unlock(&sched->place_lock);
    int code = 0;
    unsigned tries = 0;
    do
        code = machine_set_mask(sched->machine, thread, &mask);
    while (is_worth_retrying(code, &tries));
    binding->astray = code != 0;
}

static int take_mask(struct sched *sched, struct binding *binding, const struct bound *wanted)
{
    const struct bound *had = &binding->bound;
    bool doubted = load_relaxed(&binding->stale) && atomic_exchange(&binding->stale, false);
    if (!wanted->masked) {
        if (had->masked || (doubted && had->id))
            unmask(sched, 0, binding);
        return 0;
    }
    if (!doubted && !(wanted->id & PLACEMENT_REQUIRED) && had->masked &&
        cpuset_equal(&had->mask, &wanted->mask))
        return 0;
    if (placement_has_mask(sched, 0, &wanted->mask))
        return 0;
    binding->moved = true;
    int code = set_mask(sched, 0, &wanted->mask);
    if (code)
        unmask(sched, 0, binding);
    else
        atomic_fetch_add(&wanted->group->tallies.binds, 1);
    return code;
}

static int take_node(struct binding *binding, int node)
{
    int had = binding->bound.node;
    if (node == had)
        return 0;
    int code = had < 0 ? memory_save(&binding->memory) : 0;
    if (node >= 0 && !code)
        code = memory_prefer((unsigned)node);
    bool restores = had >= 0 && (node < 0 || code);
    for (unsigned tries = 0; restores;)
        restores = is_worth_retrying(memory_restore(&binding->memory), &tries);
    return code;
}

/* Under the binding's lock. What fails is left unbound, but the id is kept, so that a preferred
 * group does not try again for every job. */
static int take(struct sched *sched, struct binding *binding, const struct bound *wanted)
{
    int mask_code = take_mask(sched, binding, wanted);
    int node_code = take_node(binding, wanted->node);
    binding->bound = *wanted;
    if (mask_code) {
        binding->bound.masked = false;
        binding->bound.cpu = -1;
    }
    if (node_code)
        binding->bound.node = -1;
    int code = mask_code ? mask_code : node_code;
    binding->bound.failed = code != 0;
    store_relaxed(&binding->id, wanted->id);
    store_relaxed(&binding->cpus_id, wanted->cpus_id);
    return code;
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
    int code = resolve(frame, cost, &wanted) ? take(frame->sched, binding, &wanted) : -ENODEV;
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
    if (binding->bound.failed || !placement_has_mask(frame->sched, 0, &binding->bound.mask))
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
            placement_init_binding(&detour->visitor, &detour->home);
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
    if (take(sched, binding, binding == &detour->visitor ? &unbound : &detour->visitor.bound))
        store_relaxed(&binding->stale, true);
    pthread_mutex_unlock(&binding->lock);
    detour->taken = false;
    if (binding == &detour->visitor)
        atomic_fetch_sub(&sched->detours, 1);
}

/* Under both locks: the mask that a bound worker should have now. Returns false for none. */
static bool mask_due(const struct sched *sched, const struct bound *bound, paddock_cpuset *mask)
{
    *mask = bound->mask;
    if (!bound->masked || bound->generation == sched->generation)
        return bound->masked;
    const struct place *place = &bound->group->place;
    if (bound->cpu >= 0 && cpuset_within(mask, &place->cpus))
        return true;
    *mask = place->cpus;
    return place->narrowed && !cpuset_is_empty(mask);
}

void placement_repair(struct worker *worker, bool changed)
{
    struct sched *sched = worker->sched;
    struct binding *binding = &worker->binding;
    paddock_cpuset due;
    paddock_cpuset actual;
    pthread_mutex_lock(&binding->lock);
    pthread_mutex_lock(&sched->place_lock);
    bool masked = mask_due(sched, &binding->bound, &due);
    if (!masked)
        due = sched->eligible;
    pthread_mutex_unlock(&sched->place_lock);
    int thread = atomic_load(&worker->thread);
    bool wrong = thread && !machine_get_mask(sched->machine, thread, &actual) &&
                 !cpuset_equal(&actual, &due);
    /* An unbound worker may have been narrowed on purpose, by its job or its own cgroup. */
    if (wrong && !binding->bound.masked)
        wrong =
            binding->astray || (!worker->own_cgroup && (changed || !cpuset_within(&actual, &due)));
    if (wrong && (!masked || set_mask(sched, thread, &due)))
        unmask(sched, thread, binding);
    if (wrong || binding->bound.failed)
        store_relaxed(&binding->stale, true);
    pthread_mutex_unlock(&binding->lock);
}
