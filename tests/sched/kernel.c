/* Masks and memory policy as the real kernel shows them from inside jobs. */
#include "support/all.h"

#include <numaif.h>

/* The caller's CPU at this position, as a set of one. Skips the test if there is none. */
static paddock_cpuset own_cpu(unsigned position, unsigned *number)
{
    paddock_cpuset mask = real_mask();
    paddock_cpuset one = {0};
    if (paddock_cpuset_count(&mask) <= position)
        skip();
    unsigned cpu = 0;
    while (!paddock_cpuset_has(&mask, cpu) || position-- > 0)
        cpu++;
    paddock_cpuset_add(&one, cpu);
    if (number)
        *number = cpu;
    return one;
}

#define assert_same_cpus(set, expected) assert_cpus(set, cpus_text(expected).text)

TEST(jobs_see_their_groups_real_mask_and_unconstrained_ones_get_every_cpu_back)
{
    unsigned number;
    paddock_cpuset second = own_cpu(1, &number);
    paddock_cpuset all = real_mask();
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\ncpus = +0\n"
                                   "[group b]\ncpus = %u\nstrength = required\n",
                                   number);
    for (int round = 0; round < 3; round++) {
        assert_same_cpus(sight(group_named(pool, "a"), NULL).mask, own_cpu(0, NULL));
        assert_same_cpus(sight(group_named(pool, "b"), NULL).mask, second);
        assert_same_cpus(sight(group_named(pool, NULL), NULL).mask, all);
    }
    assert_int_equal(status_of(group_named(pool, "b")).last_cpu, number);
    assert_int_equal(status_of(group_named(pool, "b")).binds, 3);
    assert_ok(paddock_pool_free(pool));
    assert_same_cpus(real_mask(), all);
}

static int pin_self(void *mask)
{
    return set_real_mask(mask);
}

TEST(a_required_job_gets_its_real_mask_after_one_that_changed_its_own)
{
    paddock_cpuset second = own_cpu(1, NULL);
    paddock_pool *pool =
        pool_from("[pool]\nworkers = 1\n[group a]\ncpus = +0\nstrength = required\n");
    run_job(group_named(pool, "a"), pin_self, &second);
    assert_same_cpus(sight(group_named(pool, "a"), NULL).mask, own_cpu(0, NULL));
    assert_ok(paddock_pool_free(pool));
}

TEST(a_refresh_repairs_a_real_mask_that_a_job_changed)
{
    paddock_cpuset second = own_cpu(1, NULL);
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group a]\ncpus = +0\n");
    run_job(group_named(pool, "a"), pin_self, &second);
    assert_ok(paddock_pool_refresh(pool, NULL));
    assert_same_cpus(sight(group_named(pool, "a"), NULL).mask, own_cpu(0, NULL));
    assert_ok(paddock_pool_free(pool));
}

TEST(the_creators_mask_is_the_eligible_cpus_and_stays_a_ceiling)
{
    paddock_cpuset second = own_cpu(1, NULL);
    paddock_cpuset all = real_mask();
    assert_ok(set_real_mask(&second));
    paddock_pool *pool = pool_from("[group a]\nlocality = spread\n");
    assert_ok(set_real_mask(&all));
    assert_ok(paddock_pool_refresh(pool, NULL));
    assert_same_cpus(summary_of(pool).cpus, second);
    assert_int_equal(summary_of(pool).workers, 1);
    assert_same_cpus(sight(group_named(pool, "a"), NULL).mask, second);
    assert_same_cpus(sight(group_named(pool, NULL), NULL).mask, second);

    struct sighting both[2];
    struct hold hold = {0};
    assert_ok(paddock_pool_resize(pool, 2, NULL));
    sight_held(both, 2, group_named(pool, NULL), NULL, &hold);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
    assert_same_cpus(both[0].mask, second);
    assert_same_cpus(both[1].mask, second);
}

TEST(workers_added_from_a_pinned_thread_do_not_inherit_its_pin)
{
    paddock_cpuset second = own_cpu(1, NULL);
    paddock_cpuset all = real_mask();
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    assert_ok(set_real_mask(&second));
    assert_ok(paddock_pool_resize(pool, 2, NULL));
    paddock_group *own = group_made(pool, (paddock_group_settings){.name = "own", .dedicated = 1});
    assert_ok(set_real_mask(&all));
    struct sighting workers[3];
    struct hold hold = {0};
    sight_held(workers, 3, own, NULL, &hold);
    hold_release(&hold);
    assert_same_cpus(summary_of(pool).cpus, all);
    assert_ok(paddock_pool_free(pool));
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        assert_same_cpus(workers[i].mask, all);
}

TEST(a_pumping_thread_gets_its_real_mask_back)
{
    paddock_cpuset second = own_cpu(1, NULL);
    paddock_cpuset first = own_cpu(0, NULL);
    paddock_cpuset all = real_mask();
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n[group a]\ncpus = +0\n");
    assert_ok(set_real_mask(&second));
    struct sighting job = sight(group_named(pool, "a"), NULL);
    paddock_cpuset after = real_mask();
    assert_ok(set_real_mask(&all));
    assert_ok(paddock_pool_free(pool));
    assert_same_cpus(job.mask, first);
    assert_same_cpus(after, second);
}

/* With no workers the job runs on this thread, whose CPU the test can choose. The kernel may still
 * move it in between, but a pool that always began at one CPU would never pass for both. */
TEST(the_first_choice_of_cpu_is_where_the_thread_already_is)
{
    paddock_cpuset cpus[] = {own_cpu(1, NULL), own_cpu(0, NULL)};
    paddock_cpuset all = real_mask();
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        unsigned stayed = 0;
        for (int round = 0; round < 10; round++) {
            paddock_pool *pool = pool_from("[pool]\nworkers = none\nlocality = reuse\n");
            bool works = policy_of(group_named(pool, NULL)).locality == PADDOCK_LOCALITY_REUSE;
            assert_ok(set_real_mask(&cpus[i]));
            assert_ok(set_real_mask(&all));
            struct sighting job = sight(group_named(pool, NULL), NULL);
            assert_ok(paddock_pool_free(pool));
            if (!works)
                skip();
            stayed += memcmp(&job.mask, &cpus[i], sizeof job.mask) == 0;
        }
        assert_in_range(stayed, 5, 10);
    }
}

struct memory_policy {
    int mode;
    unsigned long nodes[1024 / (8 * sizeof(unsigned long))];
};

static int read_memory_policy(void *arg)
{
    struct memory_policy *policy = arg;
    return (int)get_mempolicy(&policy->mode, policy->nodes, 8 * sizeof policy->nodes, NULL, 0);
}

static struct memory_policy memory_policy_in(paddock_pool *pool, const char *group)
{
    struct memory_policy policy = {0};
    run_job(group_named(pool, group), read_memory_policy, &policy);
    return policy;
}

static void assert_only_memory_node_changes_the_policy(void *mode)
{
    unsigned long node_zero = 1;
    int inherited = (int)(intptr_t)mode;
    if (set_mempolicy(inherited, inherited == MPOL_DEFAULT ? NULL : &node_zero, 2) != 0)
        child_skip();
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group near]\nnode = 0\nmemory = node\n"
                                   "[group bound]\nnode = 0\n");
    if (*policy_of(group_named(pool, "near")).fallback)
        child_skip();
    assert_int_equal(memory_policy_in(pool, "bound").mode, inherited);
    assert_int_equal(memory_policy_in(pool, "near").mode, MPOL_PREFERRED);
    assert_int_equal(memory_policy_in(pool, "near").nodes[0], node_zero);
    assert_int_equal(memory_policy_in(pool, "bound").mode, inherited);
    assert_int_equal(memory_policy_in(pool, "near").mode, MPOL_PREFERRED);
    assert_int_equal(memory_policy_in(pool, NULL).mode, inherited);
    assert_ok(paddock_pool_free(pool));
}

TEST(memory_policy_is_untouched_except_in_a_group_that_asks_for_its_node)
{
    in_child(assert_only_memory_node_changes_the_policy, JOB_CODE(MPOL_DEFAULT));
    in_child(assert_only_memory_node_changes_the_policy, JOB_CODE(MPOL_INTERLEAVE));
}
