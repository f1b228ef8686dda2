/* Faults while real threads are bound and unbound. */
#include "fault/fault.h"
#include "fault/ledger.h"
#include "support/all.h"

#include <numaif.h>
#include <sched.h>

/* These go round the stand-ins. */
int __real_sched_getaffinity(pid_t thread, size_t size, cpu_set_t *mask);
long __real_get_mempolicy(int *mode, unsigned long *nodes, unsigned long bits, void *address,
                          unsigned flags);

struct spot {
    unsigned cpus;
    int memory;
};

static int look(void *spot)
{
    paddock_cpuset mask = {0};
    int memory = -1;
    expect(__real_sched_getaffinity(0, sizeof mask, (cpu_set_t *)&mask) == 0);
    (void)__real_get_mempolicy(&memory, NULL, 0, NULL, 0);
    *(struct spot *)spot = (struct spot){paddock_cpuset_count(&mask), memory};
    return 0;
}

/* A job that did not run leaves its spot zeroed. */
static struct spot visit(paddock_group *group)
{
    struct spot spot = {0};
    if (worked(paddock_submit(group, look, &spot), NULL)) {
        int code = paddock_group_wait(group);
        expect(spot.cpus ? code == 0 : code == -ENODEV && fault_struck());
    }
    return spot;
}

static bool reports_failure(paddock_group *group)
{
    paddock_status status;
    paddock_policy policy;
    return paddock_group_status(group, &status) == 0 && status.placement_failures > 0 &&
           paddock_group_policy(group, &policy) == 0 && policy.fallback[0];
}

static void expect_unbound(struct spot spot, struct spot home)
{
    expect(!spot.cpus || (spot.cpus == home.cpus && spot.memory == home.memory));
}

static void move_about(void *workers)
{
    struct spot home;
    look(&home);
    paddock_pool *pool = pool_from("[pool]\nworkers = %s\n[group must]\ncpus = +0\n"
                                   "strength = required\n[group may]\ncpus = +1\n"
                                   "[group near]\nnode = 0\nmemory = node\n",
                                   (const char *)workers);
    paddock_group *may = group_named(pool, "may");
    paddock_group *near = group_named(pool, "near");
    bool has_node = !policy_of(near).fallback[0];

    fault_arm();
    expect(visit(paddock_pool_group(pool, "must")).cpus <= 1);
    expect_unbound(visit(paddock_pool_group(pool, NULL)), home);
    expect(visit(may).cpus <= 1 || reports_failure(may));
    struct spot spot = visit(near);
    expect(!spot.cpus || !has_node || spot.memory == MPOL_PREFERRED || reports_failure(near));
    expect_unbound(visit(paddock_pool_group(pool, NULL)), home);
    fault_disarm();

    look(&spot);
    expect_unbound(spot, home);
    expect(visit(group_named(pool, "must")).cpus == 1);
    ledger_end_pool(pool);
}

static void need_two_cpus(void)
{
    paddock_cpuset mask = real_mask();
    if (paddock_cpuset_count(&mask) < 2)
        skip();
}

TEST(a_required_job_never_runs_unbound_and_a_preferred_one_says_why_it_did)
{
    need_two_cpus();
    fault_sweep(move_about, "1");
}

TEST(a_thread_that_helps_gets_its_own_mask_and_memory_policy_back)
{
    need_two_cpus();
    fault_sweep(move_about, "none");
}

static void stay_bound(void *unused)
{
    (void)unused;
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group narrow]\ncpus = +0\n");
    assert_int_equal(visit(group_named(pool, "narrow")).cpus, 1);
    fault_arm();
    assert_int_equal(visit(group_named(pool, NULL)).cpus, 1);
    fault_disarm();
    assert_ok(paddock_pool_refresh(pool, NULL));
    assert_true(visit(group_named(pool, NULL)).cpus > 1);
    ledger_end_pool(pool);
}

TEST(a_worker_that_could_not_be_unbound_is_at_the_next_look)
{
    need_two_cpus();
    fault_refuse("sched_setaffinity", ENOMEM, stay_bound, NULL);
}

static void start_placed(void *settings)
{
    paddock_pool *pool = fault_pool((paddock_pool_options){.settings = settings});
    if (!pool)
        return;
    assert_int_equal(visit(group_named(pool, "must")).cpus, 1);
    ledger_end_pool(pool);
}

TEST(a_shortage_at_the_start_is_not_taken_for_a_ban_on_binding)
{
    paddock_settings *settings =
        settings_from("[pool]\nworkers = 1\n[group must]\ncpus = +0\nstrength = required\n"
                      "[group near]\nnode = 0\nmemory = node\n");
    need_two_cpus();
    fault_sweep(start_placed, settings);
    paddock_settings_free(settings);
}

static void submit_with_cost(void *root)
{
    paddock_pool *pool = pool_with((paddock_pool_options){.sysroot = root}, "[pool]\nworkers = 1");
    fault_arm();
    ledger_submit_task(NULL, paddock_pool_group(pool, NULL),
                       (paddock_task_options){.cost = PADDOCK_COST_HEAVY});
    fault_disarm();
    ledger_end_pool(pool);
}

TEST(a_cost_stays_a_hint_when_the_kinds_of_cpu_cannot_be_read)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){.efficiency_cores = 1});
    fault_sweep(submit_with_cost, root);
    root_free(root);
}
