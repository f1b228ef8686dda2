/* `cgroup =` moves a group's dedicated workers and no other thread, or says why it cannot. */
#include "guest/guest.h"

#include <string.h>
#include <unistd.h>

#define JOINER "[pool]\nworkers = 2\n[group io]\ndedicated = 2\ncgroup = %s\n"

static unsigned threads_in(const char *name)
{
    const char *file = guest_is_unified("cpu") ? "cgroup.threads" : "tasks";
    struct guest_text directory = guest_file(name, "cpu.stat");
    *strrchr(directory.text, '/') = '\0';
    struct guest_text list = guest_read(guest_format("%s/%s", directory.text, file).text);
    unsigned count = *list.text != '\0';
    for (const char *each = list.text; *each; each++)
        count += *each == '\n';
    return count;
}

static int note_thread(void *thread)
{
    *(pid_t *)thread = gettid();
    return 0;
}

static struct guest_text cgroups_of_a_job(paddock_group *group)
{
    pid_t thread = 0;
    run_job(group, note_thread, &thread);
    return guest_read(guest_format("/proc/self/task/%d/cgroup", thread).text);
}

static void enter_pod_with_io(void)
{
    guest_enter_pod();
    guest_make_threaded("pod/app/io");
}

TEST(only_the_groups_own_workers_join_its_cgroup)
{
    enter_pod_with_io();
    struct guest_text home = guest_read("/proc/self/cgroup");
    paddock_pool *pool = pool_from(JOINER, guest_cgroup("pod/app/io").text);
    assert_int_equal(threads_in("pod/app/io"), 2);
    assert_false(policy_of(group_named(pool, "io")).shared);
    for (int job = 0; job < 8; job++) {
        assert_contains(cgroups_of_a_job(group_named(pool, "io")).text, "/pod/app/io");
        assert_string_equal(cgroups_of_a_job(group_named(pool, NULL)).text, home.text);
    }

    /* A new thread starts in the cgroup of the one that makes it. */
    assert_ok(paddock_pool_resize(pool, 4, NULL));
    assert_int_equal(threads_in("pod/app/io"), 2);
    assert_string_equal(guest_read("/proc/self/cgroup").text, home.text);
    assert_ok(paddock_pool_free(pool));
    EVENTUALLY(threads_in("pod/app/io") == 0);
}

static int add_workers(void *pool)
{
    return paddock_pool_resize(pool, 4, NULL);
}

TEST(workers_that_a_joined_job_asks_for_start_outside_its_cgroup)
{
    enter_pod_with_io();
    paddock_pool *pool = pool_from(JOINER, guest_cgroup("pod/app/io").text);
    run_job(group_named(pool, "io"), add_workers, pool);
    assert_pool(pool, "0-7", 4);
    assert_int_equal(threads_in("pod/app/io"), 2);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_joined_cgroups_limits_hold_for_its_workers_and_not_for_the_pool)
{
    enter_pod_with_io();
    guest_set_cpus("pod/app/io", "4-5");
    guest_set_quota("pod/app/io", 0.5);
    paddock_pool *pool = pool_from(JOINER, guest_cgroup("pod/app/io").text);
    assert_runs_on(pool, "io", "4-5");
    guest_set_cpus("pod/app/io", "4-6");
    observe_refresh(pool);
    assert_runs_on(pool, "io", "4-6");
    assert_int_equal(status_of(group_named(pool, "io")).placement_failures, 0);
    assert_pool(pool, "0-7", 2);
    assert_quota(pool, 0);
    assert_ok(paddock_pool_free(pool));
}

TEST(an_unprivileged_process_joins_a_cgroup_that_was_delegated_to_it)
{
    enter_pod_with_io();
    guest_delegate("pod/app");
    guest_delegate("pod/app/io");
    guest_become_nobody();
    paddock_pool *pool = pool_from(JOINER, guest_cgroup("pod/app/io").text);
    assert_int_equal(threads_in("pod/app/io"), 2);
    assert_ok(paddock_pool_free(pool));
}

/* The error names the group, the path and the cause, and no thread has moved or is left over. */
static void assert_cannot_join(const char *name, int code, const char *cause)
{
    struct guest_text home = guest_read("/proc/self/cgroup");
    paddock_error error = pool_refusal((paddock_pool_options){0}, JOINER, guest_cgroup(name).text);
    assert_contains(error.message, "[group io]");
    assert_contains(error.message, guest_cgroup(name).text);
    assert_contains(error.message, cause);
    assert_int_equal(error.code, code);
    assert_string_equal(guest_read("/proc/self/cgroup").text, home.text);
    EVENTUALLY(threads_in("pod/app") == 1);
}

TEST(a_missing_cgroup_is_an_error_that_says_so)
{
    guest_enter_pod();
    assert_cannot_join("pod/app/io", -ENOENT, "no such cgroup");
}

TEST(a_forbidden_cgroup_is_an_error_that_says_so)
{
    enter_pod_with_io();
    guest_become_nobody();
    assert_cannot_join("pod/app/io", -EACCES, "Permission denied");
}

TEST(a_v2_cgroup_that_cannot_take_one_thread_is_an_error_that_says_so)
{
    if (!guest_is_unified("cpu") && !guest_is_unified("cpuset"))
        skip();
    guest_enter_pod();
    guest_make_cgroup("pod/other");
    assert_cannot_join("pod/other", -EOPNOTSUPP, "not threaded");
    guest_make_threaded("pod/other/io");
    assert_cannot_join("pod/other/io", -EOPNOTSUPP, "threaded subtree");
}
