/* The calling thread's NUMA memory policy, through libnuma.
 *
 * Only the plain calls of numaif.h are used: the others print, or hide their errors. */
#include "sysfs/memory.h"

#include <errno.h>
#include <limits.h>
#include <numaif.h>
#include <stddef.h>

/* The kernel takes one bit fewer than it is told. */
enum { NODE_BITS = MEMORY_MAX_NODES + 1, WORD_BITS = CHAR_BIT * sizeof(unsigned long) };

int memory_save(struct memory_policy *policy)
{
    *policy = (struct memory_policy){0};
    return get_mempolicy(&policy->mode, policy->nodes, NODE_BITS, NULL, 0) < 0 ? -errno : 0;
}

int memory_restore(const struct memory_policy *policy)
{
    return set_mempolicy(policy->mode, policy->nodes, NODE_BITS) < 0 ? -errno : 0;
}

int memory_prefer(unsigned node)
{
    if (node >= MEMORY_MAX_NODES)
        return -EINVAL;
    struct memory_policy policy = {.mode = MPOL_PREFERRED};
    policy.nodes[node / WORD_BITS] = 1UL << (node % WORD_BITS);
    return memory_restore(&policy);
}
