/* Tests that run inside a container, as an unprivileged user. containers.c makes the container for
 * each: it has the CPUs 2-7, of which 6-7 are in node 1, and a quota of 2. */
#include "guest/observe.h"

#include <sys/statvfs.h>
#include <unistd.h>

#define NO_OPTIONS ((paddock_pool_options){0})
#define REQUIRED "[group strict]\nstrength = required\n"

/* Has the container's limits changed from outside, and waits until the pool has followed. */
static void update(struct latch *changes, const char *options)
{
    unsigned before = latch_count(changes);
    print_message("please update %s\n", options);
    latch_await(changes, before + 1);
}

static void assert_refused_by_name(const char *setting, const char *key)
{
    paddock_error error = pool_refusal(NO_OPTIONS, REQUIRED "%s\n", setting);
    assert_int_equal(error.code, -ENODEV);
    assert_contains(error.message, "[group strict]");
    assert_contains(error.message, key);
}

/* The group runs first, since a denied call may be found out only by making it. */
static void assert_falls_back(paddock_pool *pool, const char *name, const char *cpus,
                              const char *key)
{
    assert_runs_on(pool, name, cpus);
    assert_contains(policy_of(group_named(pool, name)).fallback, key);
}

TEST(a_container_with_read_only_cgroups_is_read_and_followed)
{
    struct statvfs mount;
    assert_int_not_equal(geteuid(), 0);
    assert_true(statvfs("/sys/fs/cgroup/cpu", &mount) == 0 ||
                statvfs("/sys/fs/cgroup", &mount) == 0);
    assert_true(mount.f_flag & ST_RDONLY);

    struct latch changes = {0};
    paddock_pool *pool = pool_with(observe_changes(&changes), REQUIRED "cpus = +0-1\n");
    assert_string_equal(observe_capabilities(pool).notes, "");
    assert_quota(pool, 2);
    assert_pool(pool, "2-7", 2);
    assert_runs_on(pool, "strict", "2-3");

    update(&changes, "--cpuset-cpus=0-5");
    assert_runs_on(pool, "strict", "0-1");
    update(&changes, "--cpu-quota=300000 --cpu-period=100000");
    assert_quota(pool, 3);
    assert_pool(pool, "0-5", 3);
    assert_ok(paddock_pool_free(pool));

    paddock_error error = pool_refusal(NO_OPTIONS, "[group io]\ndedicated = 1\ncgroup = /io\n");
    assert_contains(error.message, "cannot join cgroup /io");
}

static paddock_capabilities capabilities_without_limits(paddock_pool *pool)
{
    paddock_capabilities capabilities = observe_capabilities(pool);
    assert_true(capabilities.binding);
    assert_false(capabilities.limits);
    assert_contains(capabilities.notes, "quota");
    assert_quota(pool, 0);
    return capabilities;
}

TEST(a_container_without_sys_has_its_cpus_and_says_what_is_missing)
{
    assert_int_equal(access("/sys", F_OK), -1);
    struct latch changes = {0};
    paddock_pool *pool = pool_with(observe_changes(&changes),
                                   REQUIRED "cpus = +0-1\n[group wide]\nlocality = spread\n");
    assert_false(capabilities_without_limits(pool).cores);
    assert_runs_on(pool, "strict", "2-3");
    assert_pool(pool, "2-7", 6);
    assert_falls_back(pool, "wide", "2-7", "core");
    assert_refused_by_name("locality = spread", "locality");

    update(&changes, "--cpuset-cpus=0-4");
    assert_pool(pool, "0-4", 5);
    assert_runs_on(pool, "strict", "0-1");
    assert_ok(paddock_pool_free(pool));
}

TEST(a_container_without_proc_has_its_cores_and_says_what_is_missing)
{
    assert_int_equal(access("/proc/self", F_OK), -1);
    struct latch changes = {0};
    paddock_pool *pool = pool_with(observe_changes(&changes), REQUIRED "node = 1\n");
    assert_true(capabilities_without_limits(pool).cores);
    assert_runs_on(pool, "strict", "6-7");
    assert_pool(pool, "2-7", 3);

    update(&changes, "--cpuset-cpus=0-7");
    assert_pool(pool, "0-7", 4);
    assert_runs_on(pool, "strict", "6-7");
    assert_ok(paddock_pool_free(pool));
}

TEST(a_container_with_neither_sys_nor_proc_runs_jobs)
{
    paddock_pool *pool = pool_from("[group near]\ncache = l3:0\n");
    assert_false(capabilities_without_limits(pool).caches);
    assert_pool(pool, "2-7", 6);
    assert_falls_back(pool, "near", "2-7", "cache");
    assert_ok(paddock_pool_free(pool));
}

TEST(where_seccomp_denies_binding_preferred_groups_run_and_required_ones_are_refused)
{
    paddock_pool *pool = pool_from("[group liked]\ncpus = 2-3\n[group warm]\nlocality = reuse\n"
                                   "[group far]\nnode = 1\nmemory = node\n");
    assert_falls_back(pool, "liked", "2-7", "cannot be bound");
    assert_falls_back(pool, "warm", "2-7", "locality");
    assert_falls_back(pool, "far", "2-7", "node");
    assert_false(observe_capabilities(pool).binding);
    assert_string_not_equal(observe_capabilities(pool).notes, "");
    assert_pool(pool, "2-7", 2);
    assert_ok(paddock_pool_free(pool));

    assert_refused_by_name("cpus = 2-3", "cpus");
    assert_refused_by_name("locality = spread", "locality");
    assert_refused_by_name("node = 1\nmemory = node", "node");
}

/* As Docker's default profile does. */
TEST(where_seccomp_denies_memory_policies_a_group_keeps_its_nodes_cpus)
{
    paddock_pool *pool = pool_from("[group far]\nnode = 1\nmemory = node\n" REQUIRED "node = 1\n");
    assert_falls_back(pool, "far", "6-7", "memory");
    assert_runs_on(pool, "strict", "6-7");
    assert_pool(pool, "2-7", 2);
    assert_ok(paddock_pool_free(pool));
    assert_refused_by_name("node = 1\nmemory = node", "memory");
}

TEST(where_seccomp_kills_on_binding_a_pool_without_placement_lives_and_follows)
{
    struct latch changes = {0};
    paddock_pool *pool = pool_with(observe_changes(&changes), "[group urgent]\ndedicated = 1\n");
    assert_pool(pool, "2-7", 2);
    update(&changes, "--cpuset-cpus=0-1");
    assert_pool(pool, "0-1", 1);
    assert_runs_on(pool, "urgent", "0-1");
    assert_ok(paddock_pool_free(pool));
}

/* As systemd does for SystemCallFilter=~@resources with SystemCallErrorNumber=EPERM. */
TEST(where_seccomp_denies_every_resource_call_dedicated_workers_run)
{
    paddock_pool *pool = pool_from("[group urgent]\ndedicated = 2\nshared = no\n");
    assert_runs_on(pool, "urgent", "2-7");
    assert_string_equal(policy_of(group_named(pool, "urgent")).fallback, "");
    assert_pool(pool, "2-7", 2);
    assert_ok(paddock_pool_free(pool));
}
