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

static int try_on_a_thread(void *(*attempt)(void *), struct probe probe)
{
    pthread_t thread;
    if (!worker_thread(&thread, 0, attempt, &probe))
        (void)pthread_join(thread, NULL);
    return probe.code;
}

/* Any other failure may pass, and is met job by job. */
static bool is_a_ban(int code)
{
    return code == -EPERM || code == -EACCES || code == -ENOSYS || code == -ENOTSUP;
}

/* A caller's provider says what it can do by the functions that it has. */
bool probe_masks(paddock_pool *pool)
{
    if (!pool->probed_masks && !pool->provided)
        pool->can_bind = !is_a_ban(
            try_on_a_thread(try_mask, (struct probe){.machine = pool_sched(pool)->machine}));
    pool->probed_masks = true;
    return pool->can_bind;
}

enum plan_memory probe_node(paddock_pool *pool, unsigned node)
{
    int code =
        pool->memory_forbidden ? -EPERM : try_on_a_thread(try_node, (struct probe){.node = node});
    if (!is_a_ban(code))
        return code == -EINVAL ? PLAN_MEMORY_ABSENT : PLAN_MEMORY_USABLE;
    pool->memory_forbidden = true;
    return PLAN_MEMORY_FORBIDDEN;
}
