/* Changing a thread's CPU mask and memory policy, and reading them back. */
#include "sched/binding.h"

#include "base/clock.h"
#include "base/cpuset.h"

#include <errno.h>

#define RETRY_INTERVAL (50 * MICROSECOND)

enum { MOST_TRIES = 100 };

static const struct bound unbound = {.cpu = -1, .node = -1};

void binding_init(struct binding *binding, const paddock_cpuset *home)
{
    *binding = (struct binding){.home = home, .lock = PTHREAD_MUTEX_INITIALIZER, .bound = unbound};
}

void binding_forget(struct binding *binding)
{
    binding->bound = unbound;
    binding->astray = false;
    store_relaxed(&binding->id, 0);
    store_relaxed(&binding->cpus_id, 0);
}

bool binding_has_mask(const struct sched *sched, int thread, const paddock_cpuset *mask)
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
    return binding_has_mask(sched, thread, mask) ? 0 : -ERANGE;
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
    if (!doubted && !wanted->required && had->masked && cpuset_equal(&had->mask, &wanted->mask))
        return 0;
    if (binding_has_mask(sched, 0, &wanted->mask))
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

int binding_take(struct sched *sched, struct binding *binding, const struct bound *wanted)
{
    wanted = wanted ? wanted : &unbound;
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

void binding_repair(struct worker *worker, bool changed)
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
