/* The calling thread's memory policy. */
#include "sysfs/memory.h"

#include "support/test.h"

#include <numaif.h>

TEST(a_preferred_node_is_set_and_the_old_policy_comes_back)
{
    struct memory_policy before;
    struct memory_policy now;
    if (memory_save(&before) < 0 || memory_prefer(0) < 0)
        skip(); /* no NUMA in the kernel, a seccomp filter, or no memory on node 0 */
    assert_ok(memory_save(&now));
    assert_int_equal(now.mode, MPOL_PREFERRED);
    assert_int_equal(now.nodes[0], 1);

    assert_ok(memory_restore(&before));
    assert_ok(memory_save(&now));
    assert_int_equal(now.mode, before.mode);
    assert_memory_equal(now.nodes, before.nodes, sizeof now.nodes);
}

TEST(a_node_that_does_not_exist_is_an_error)
{
    assert_true(memory_prefer(MEMORY_MAX_NODES - 1) < 0);
    assert_int_equal(memory_prefer(MEMORY_MAX_NODES), -EINVAL);
}
