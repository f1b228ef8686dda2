/* Jobs and their memory go where the settings say, on real cores, nodes and isolated CPUs. */
#include "guest/guest.h"

#include <numaif.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CPUS = 12, NODE_BITS = 64 };

static unsigned only_cpu(paddock_cpuset mask)
{
    assert_int_equal(paddock_cpuset_count(&mask), 1);
    unsigned cpu = 0;
    while (!paddock_cpuset_has(&mask, cpu))
        cpu++;
    return cpu;
}

TEST(the_topology_is_the_one_that_the_guest_was_given)
{
    paddock_topology topology;
    guest_taskset("0-11");
    assert_ok(paddock_topology_read(&topology, NULL, NULL, NULL));
    assert_cpus(topology.cpus, "0-11");
    assert_cpus(topology.isolated, "8-11");
    assert_int_equal(topology.core_count, CPUS / 2);
    for (unsigned core = 0; core < CPUS / 2; core++)
        assert_cpus(topology.cores[core], guest_format("%u-%u", 2 * core, 2 * core + 1).text);
    assert_int_equal(topology.package_count, 2);
    assert_int_equal(topology.node_count, 2);
    assert_cpus(topology.nodes[0].cpus, "0-5");
    assert_cpus(topology.nodes[1].cpus, "6-11");
    assert_non_null(topology.distances);
    assert_memory_equal(topology.distances, ((unsigned[]){10, 21, 21, 10}), 4 * sizeof(unsigned));
    paddock_topology_clear(&topology);
}

TEST(a_cache_or_a_node_narrows_a_group)
{
    paddock_pool *pool = pool_from("[group near]\ncache = l3:0\nstrength = required\n"
                                   "[group far]\nnode = 1\nstrength = required\n");
    assert_runs_on(pool, "near", "0-5");
    assert_runs_on(pool, "far", "6-7");
    assert_pool(pool, "0-7", 4);
    assert_ok(paddock_pool_free(pool));
}

/* With a worker for each CPU, the first half of the jobs get a core each, and the rest a sibling.
 */
static void assert_spreads_over(paddock_group *group, const char *cpus)
{
    struct crowd crowd = {0};
    paddock_cpuset used = {0};
    unsigned workers = policy_of(group).concurrency;
    for (unsigned job = 0; job < workers; job++) {
        unsigned cpu = only_cpu(crowd_add(&crowd, group));
        assert_false(paddock_cpuset_has(&used, cpu));
        assert_int_equal(paddock_cpuset_has(&used, cpu ^ 1), job >= workers / 2);
        assert_ok(paddock_cpuset_add(&used, cpu));
    }
    assert_cpus(used, cpus);
    crowd_dismiss(&crowd);
    assert_ok(paddock_group_wait(group));
}

TEST(spread_fills_every_core_before_any_sibling)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = cpus\n[group wide]\nlocality = spread\n");
    assert_spreads_over(group_named(pool, "wide"), "0-7");
    /* Now the workers start from where the first round left them. */
    assert_spreads_over(group_named(pool, "wide"), "0-7");
    assert_pool(pool, "0-7", 8);
    assert_ok(paddock_pool_free(pool));
}

static unsigned next_cpu(paddock_group *group)
{
    unsigned cpu = only_cpu(observe_mask(group));
    assert_ok(paddock_group_wait(group));
    return cpu;
}

TEST(reuse_stays_on_one_cpu_whichever_worker_serves_it)
{
    paddock_pool *pool = pool_from("[group warm]\nconcurrency = 1\nlocality = reuse\n");
    paddock_group *warm = group_named(pool, "warm");
    unsigned cpu = next_cpu(warm);
    for (int job = 1; job < 12; job++)
        assert_int_equal(next_cpu(warm), cpu);
    assert_int_equal(status_of(warm).last_cpu, cpu);
    assert_in_range(status_of(warm).binds, 1, summary_of(pool).workers);
    assert_ok(paddock_pool_free(pool));
}

TEST(reuse_binds_once_and_moves_to_the_sibling_when_its_cpu_is_taken_away)
{
    guest_need_cpusets();
    guest_enter_pod();
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group warm]\nlocality = reuse\n");
    paddock_group *warm = group_named(pool, "warm");
    unsigned cpu = next_cpu(warm);
    for (int job = 1; job < 12; job++)
        assert_int_equal(next_cpu(warm), cpu);
    assert_int_equal(status_of(warm).binds, 1);

    paddock_cpuset others = {0};
    for (unsigned other = 0; other < 8; other++)
        if (other != cpu)
            assert_ok(paddock_cpuset_add(&others, other));
    guest_set_cpus("pod/app", cpus_text(others).text);
    observe_refresh(pool);
    assert_int_equal(next_cpu(warm), cpu ^ 1);
    assert_ok(paddock_pool_free(pool));
}

TEST(workers_on_isolated_cpus_are_spread_by_default)
{
    guest_taskset("8-11");
    paddock_pool *pool = pool_from("[pool]\nworkers = cpus\n");
    assert_int_equal(policy_of(group_named(pool, NULL)).locality, PADDOCK_LOCALITY_SPREAD);
    assert_spreads_over(group_named(pool, NULL), "8-11");
    assert_ok(paddock_pool_free(pool));
}

TEST(isolated_cpus_are_left_alone_by_a_process_that_was_not_given_them)
{
    paddock_pool *pool = pool_from("[group hopeful]\ncpus = 7-9\n");
    observe_refresh(pool);
    assert_runs_on(pool, "hopeful", "7");
    assert_pool(pool, "0-7", 4);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_cpuset_that_moves_onto_isolated_cpus_starts_to_spread)
{
    guest_make_cgroup("app");
    guest_set_cpus("app", "0-3");
    guest_enter("app");
    paddock_pool *pool = pool_from("[pool]\nworkers = cpus\n");
    assert_pool(pool, "0-3", 4);
    guest_set_cpus("app", "8-11");
    observe_refresh(pool);
    assert_spreads_over(group_named(pool, NULL), "8-11");
    assert_ok(paddock_pool_free(pool));
}

struct memory {
    int mode;
    unsigned long nodes;
    int page_node;
};

static int note_memory(void *arg)
{
    struct memory *memory = arg;
    size_t size = (size_t)getpagesize();
    char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return errno;
    *page = 1;
    bool failed = get_mempolicy(&memory->mode, &memory->nodes, NODE_BITS, NULL, 0) < 0 ||
                  get_mempolicy(&memory->page_node, NULL, 0, page, MPOL_F_NODE | MPOL_F_ADDR) < 0;
    return munmap(page, size) < 0 || failed ? errno : 0;
}

static struct memory memory_of(paddock_pool *pool, const char *name)
{
    struct memory memory = {0};
    run_job(group_named(pool, name), note_memory, &memory);
    return memory;
}

#define FAR_GROUPS                                                                                 \
    "[pool]\nworkers = 1\n[group far]\nnode = 1\nmemory = node\n[group visiting]\nnode = 1\n"

/* A page lands near its CPU anyway, so the process first binds its memory to the other node. */
TEST(memory_node_puts_pages_on_the_node_and_other_groups_keep_the_inherited_policy)
{
    assert_return_code(set_mempolicy(MPOL_BIND, &(unsigned long){1}, NODE_BITS), errno);
    paddock_pool *pool = pool_from(FAR_GROUPS);
    for (int round = 0; round < 2; round++) {
        assert_int_equal(memory_of(pool, "far").page_node, 1);
        struct memory other = memory_of(pool, round ? NULL : "visiting");
        assert_int_equal(other.mode, MPOL_BIND);
        assert_int_equal(other.nodes, 1);
        assert_int_equal(other.page_node, 0);
    }
    assert_string_equal(policy_of(group_named(pool, "far")).fallback, "");
    assert_ok(paddock_pool_free(pool));
}

TEST(memory_node_is_a_preference_that_ends_with_the_groups_jobs)
{
    paddock_pool *pool = pool_from(FAR_GROUPS);
    struct memory far = memory_of(pool, "far");
    assert_int_equal(far.mode, MPOL_PREFERRED);
    assert_int_equal(far.nodes, 1 << 1);
    assert_int_equal(memory_of(pool, "visiting").mode, MPOL_DEFAULT);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_thread_that_pumps_a_pool_gets_its_mask_and_memory_policy_back)
{
    paddock_pool *pool =
        pool_from("[pool]\nworkers = none\n[group far]\nnode = 1\nmemory = node\n");
    assert_int_equal(memory_of(pool, "far").mode, MPOL_PREFERRED);
    struct memory own = {0};
    assert_ok(note_memory(&own));
    assert_int_equal(own.mode, MPOL_DEFAULT);
    assert_cpus(observe_own_mask(), "0-7");
    assert_ok(paddock_pool_free(pool));
}
