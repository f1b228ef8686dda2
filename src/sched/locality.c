/* Which CPU a job should run on. */
#include "sched/locality.h"

#include "base/cpuset.h"

#include <limits.h>
#include <stdlib.h>

/* What speaks against a CPU, from the least weight to the most. Below these comes its distance in
 * the rotation. */
enum {
    NOT_HERE = PADDOCK_MAX_CPUS,
    CORE_BUSY = NOT_HERE << 1,
    NOT_LAST = CORE_BUSY << 1,
    NOT_LAST_CORE = NOT_LAST << 1,
    WRONG_KIND = NOT_LAST_CORE << 1,
    CPU_BUSY = WRONG_KIND << 1
};

static void find_clusters(struct layout *layout, const paddock_topology *topology)
{
    unsigned all = paddock_cpuset_count(&topology->cpus);
    uint8_t levels[PADDOCK_MAX_CPUS] = {0};
    for (size_t each = 0; each < topology->cache_count; each++) {
        const paddock_cache *cache = &topology->caches[each];
        unsigned count = paddock_cpuset_count(&cache->cpus);
        if (count == 1 || count == all)
            continue;
        layout->clustered = true;
        int lowest = cpuset_next(&cache->cpus, 0);
        CPUSET_FOR_EACH(cpu, &cache->cpus) {
            if (cache->level > levels[cpu]) {
                levels[cpu] = (uint8_t)cache->level;
                layout->cluster[cpu] = (uint16_t)lowest;
            }
        }
    }
}

struct layout *locality_layout(const paddock_topology *topology)
{
    int size = 0;
    CPUSET_FOR_EACH(cpu, &topology->cpus)
        size = cpu + 1;
    struct layout *layout = malloc(sizeof *layout + 2 * (size_t)size * sizeof layout->core[0]);
    if (!layout)
        return NULL;
    layout->performance = topology->performance;
    layout->efficiency = topology->efficiency;
    layout->hybrid =
        !cpuset_is_empty(&layout->performance) && !cpuset_is_empty(&layout->efficiency);
    layout->size = size;
    layout->cluster = layout->core + size;
    layout->clustered = false;
    for (int cpu = 0; cpu < size; cpu++)
        layout->core[cpu] = layout->cluster[cpu] = (uint16_t)cpu;
    find_clusters(layout, topology);
    for (size_t core = 0; core < topology->core_count; core++) {
        int lowest = cpuset_next(&topology->cores[core], 0);
        CPUSET_FOR_EACH(cpu, &topology->cores[core])
            layout->core[cpu] = (uint16_t)lowest;
    }
    return layout;
}

static const paddock_cpuset *suited(const struct layout *layout, enum paddock_cost cost)
{
    if (!layout->hybrid || cost == PADDOCK_COST_ANY)
        return NULL;
    return cost == PADDOCK_COST_HEAVY ? &layout->performance : &layout->efficiency;
}

static unsigned core_of(const struct layout *layout, int cpu)
{
    return cpu >= 0 && cpu < layout->size ? layout->core[cpu] : PADDOCK_MAX_CPUS;
}

int locality_successor(const struct layout *before, const paddock_cpuset *eligible, int cpu)
{
    if (cpu < 0 || cpu >= before->size || paddock_cpuset_has(eligible, (unsigned)cpu))
        return cpu;
    CPUSET_FOR_EACH(sibling, eligible)
        if (core_of(before, sibling) == core_of(before, cpu))
            return sibling;
    return cpu;
}

static unsigned objections(const struct layout *layout, const struct locality_request *request,
                           const paddock_cpuset *busy_cores, int cpu)
{
    const paddock_cpuset *kind = suited(layout, request->cost);
    int start = request->last >= 0 ? request->last + 1 : request->here + 1;
    unsigned score = (unsigned)(cpu - start + PADDOCK_MAX_CPUS) % PADDOCK_MAX_CPUS;
    if (cpu != request->here)
        score |= NOT_HERE;
    if (paddock_cpuset_has(busy_cores, core_of(layout, cpu)))
        score |= CORE_BUSY;
    if (request->locality == PADDOCK_LOCALITY_REUSE && cpu != request->last)
        score |= NOT_LAST;
    if (request->locality == PADDOCK_LOCALITY_REUSE &&
        core_of(layout, cpu) != core_of(layout, request->last))
        score |= NOT_LAST_CORE;
    if (kind && !paddock_cpuset_has(kind, (unsigned)cpu))
        score |= WRONG_KIND;
    if (paddock_cpuset_has(request->busy, (unsigned)cpu))
        score |= CPU_BUSY;
    return score;
}

int locality_choose(const struct layout *layout, const struct locality_request *request)
{
    paddock_cpuset busy_cores = {0};
    CPUSET_FOR_EACH(cpu, request->busy)
        (void)paddock_cpuset_add(&busy_cores, core_of(layout, cpu));
    int best = -1;
    unsigned fewest = UINT_MAX;
    CPUSET_FOR_EACH(cpu, request->cpus) {
        unsigned score = objections(layout, request, &busy_cores, cpu);
        if (score < fewest) {
            fewest = score;
            best = cpu;
        }
    }
    return best;
}

void locality_mask(const struct layout *layout, const struct locality_request *request, int cpu,
                   paddock_cpuset *mask)
{
    const paddock_cpuset *kind = suited(layout, request->cost);
    if (request->locality != PADDOCK_LOCALITY_NONE) {
        *mask = (paddock_cpuset){0};
        (void)paddock_cpuset_add(mask, (unsigned)cpu);
    } else if (!kind) {
        *mask = *request->cpus;
    } else if (paddock_cpuset_has(kind, (unsigned)cpu)) {
        cpuset_and(mask, request->cpus, kind);
    } else {
        cpuset_minus(mask, request->cpus, kind);
    }
}
