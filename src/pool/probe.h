/* Finding out whether the kernel lets this process bind threads and place their memory.
 *
 * The only way is to try, and a seccomp filter may kill for that. So it is tried only once a group
 * has asked for it, on a thread that exists for nothing else. Both need the change lock. */
#ifndef PADDOCK_POOL_PROBE_H
#define PADDOCK_POOL_PROBE_H

#include "pool/pool.h"

bool probe_masks(paddock_pool *pool);
enum plan_memory probe_node(paddock_pool *pool, unsigned node);

#endif
