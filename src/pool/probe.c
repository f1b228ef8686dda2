/* Finding out whether the kernel lets this process bind threads and place their memory. */
#include "pool/probe.h"

struct probe {
    struct machine *machine;
    unsigned node;
    int code;
};

static void *try_mask(void *arg)
{
    struct probe *probe = arg;
    paddock_cpuset mask;
    probe->code = machine_get_mask(probe->machine, 0, &mask);
    if (!probe->code)
        probe->code = machine_set_mask(probe->machine, 0, &mask);
    return NULL;
}

static void *try_node(void *arg)
{
    struct probe *probe = arg;
    struct memory_policy policy;
    probe->code = memory_save(&policy);
    if (!probe->code)
        probe->code = memory_prefer(probe->node);
    return NULL;
}

/* Any other failure may pass, and is met job by job. */
static bool is_allowed(void *(*attempt)(void *), struct probe probe)
{
    pthread_t thread;
    if (!worker_thread(&thread, 0, attempt, &probe))
        (void)pthread_join(thread, NULL);
    return probe.code != -EPERM && probe.code != -EACCES && probe.code != -ENOSYS &&
           probe.code != -ENOTSUP;
}

/* A caller's provider says what it can do by the functions that it has. */
bool probe_masks(paddock_pool *pool)
{
    if (!pool->probed_masks && !pool->provided)
        pool->can_bind = is_allowed(try_mask, (struct probe){.machine = pool_sched(pool)->machine});
    pool->probed_masks = true;
    return pool->can_bind;
}

bool probe_nodes(paddock_pool *pool, unsigned node)
{
    if (!pool->probed_nodes)
        pool->can_prefer_nodes = is_allowed(try_node, (struct probe){.node = node});
    pool->probed_nodes = true;
    return pool->can_prefer_nodes;
}
