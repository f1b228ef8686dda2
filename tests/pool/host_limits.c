/* Living in someone else's process: the kernel's limits on it, and its use of our libraries. */
#include "support/all.h"

#include <ini.h>
#include <libcgroup.h>
#include <limits.h>
#include <numa.h>
#include <numaif.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { NOBODY = 65534 };

static void assert_too_many_threads(const char *settings)
{
    paddock_error error = pool_refusal((paddock_pool_options){0}, "%s", settings);
    assert_int_equal(error.code, -EAGAIN);
    assert_contains(error.message, "thread");
}

static void meet_the_limit_on_processes(void *arg)
{
    (void)arg;
    if (getuid() == 0 && setuid(NOBODY) != 0)
        child_skip();
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    struct rlimit usual;
    assert_ok(getrlimit(RLIMIT_NPROC, &usual));
    assert_ok(setrlimit(RLIMIT_NPROC, &(struct rlimit){1, usual.rlim_max}));
    assert_too_many_threads("[pool]\nworkers = 2\n");
    assert_int_equal(paddock_pool_resize(pool, 2, NULL), -EAGAIN);
    run_job(group_named(pool, NULL), job_nothing, NULL);

    struct hold hold = {0};
    assert_ok(setrlimit(RLIMIT_NPROC, &usual));
    assert_ok(paddock_pool_resize(pool, 2, NULL));
    hold_workers(&hold, group_named(pool, NULL), 2);
    hold_release(&hold);
    assert_ok(paddock_pool_free(pool));
}

TEST(at_the_limit_on_processes_starting_fails_and_a_running_pool_goes_on)
{
    if (emulated())
        skip();
    in_child(meet_the_limit_on_processes, NULL);
}

/* The directory of this process's own cgroup in the hierarchy that has the pids controller. */
static bool find_own_cgroup(char directory[PATH_MAX])
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    char line[PATH_MAX / 2];
    char path[PATH_MAX / 2];
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file)) {
        bool own_hierarchy = sscanf(line, "%*[0-9]:pids:%2047s", path) == 1;
        found = own_hierarchy || sscanf(line, "0::%2047s", path) == 1;
        if (found)
            snprintf(directory, PATH_MAX, "/sys/fs/cgroup%s%s", own_hierarchy ? "/pids" : "", path);
    }
    if (file)
        fclose(file);
    return found;
}

static bool write_number(const char *directory, const char *name, int number)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "r+e");
    if (!file)
        return false;
    fprintf(file, "%d\n", number);
    return fclose(file) == 0;
}

static void meet_the_cgroups_limit(void *directory)
{
    if (!write_number(directory, "pids.max", 8) ||
        !write_number(directory, "cgroup.procs", getpid()))
        child_skip();
    assert_too_many_threads("[pool]\nworkers = 16\n");
    AWAIT(named_threads() == 0);
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    assert_int_equal(paddock_pool_resize(pool, 16, NULL), -EAGAIN);
    assert_int_equal(summary_of(pool).workers, 2);
    run_job(group_named(pool, NULL), job_nothing, NULL);
    assert_ok(paddock_pool_free(pool));
}

TEST(at_a_cgroups_limit_on_threads_starting_fails_and_gives_back_what_it_took)
{
    char own[PATH_MAX];
    char directory[PATH_MAX + 32];
    if (emulated() || !find_own_cgroup(own))
        skip();
    snprintf(directory, sizeof directory, "%s/paddock-test-%d", own, getpid());
    if (mkdir(directory, 0755) != 0)
        skip();
    int status = child_run(meet_the_cgroups_limit, directory);
    AWAIT(rmdir(directory) == 0 || errno != EBUSY);
    child_judge(status);
}

static void run_without_descriptors(void *arg)
{
    (void)arg;
    paddock_pool *pool = pool_from("[pool]\n");
    paddock_summary before = summary_of(pool);
    struct rlimit usual;
    paddock_port *port;
    assert_ok(getrlimit(RLIMIT_NOFILE, &usual));
    assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}));
    assert_int_equal(paddock_port_new(&port, pool), -EMFILE);
    paddock_pool_refresh(pool, NULL);
    paddock_summary after = summary_of(pool);
    assert_ok(setrlimit(RLIMIT_NOFILE, &usual));
    assert_int_equal(after.changes, 0);
    assert_int_equal(after.workers, before.workers);
    run_job(group_named(pool, NULL), job_nothing, NULL);
    assert_ok(paddock_pool_free(pool));
}

TEST(running_out_of_descriptors_is_not_taken_for_a_change_of_machine)
{
    in_child(run_without_descriptors, NULL);
}

static void load_beside_the_hosts_inih(void *arg)
{
    (void)arg;
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_allow_bom = false;
    ini_allow_no_value = true;
    ini_start_comment_prefixes = "!";
    ini_max_line = 64;
    paddock_pool *pool =
        pool_from("\xef\xbb\xbf; a comment\n[group with_a_name_of_thirty_one_chars]\n"
                  "  weight = 3 ; another\n");
    assert_int_equal(policy_of(group_named(pool, "with_a_name_of_thirty_one_chars")).weight, 3);
    assert_ok(paddock_pool_free(pool));
    static const char hidden[] = "[pool]\n!spare = 1\n";
    paddock_settings *settings;
    assert_int_equal(paddock_settings_parse(&settings, hidden, strlen(hidden), NULL, NULL),
                     -EINVAL);
    assert_false(ini_allow_multiline || ini_allow_inline_comments || ini_allow_bom);
    assert_true(ini_allow_no_value);
    assert_string_equal(ini_start_comment_prefixes, "!");
    assert_int_equal(ini_max_line, 64);
}

TEST(the_hosts_inih_options_neither_change_nor_matter)
{
    in_child(load_beside_the_hosts_inih, NULL);
}

static void count_log(void *count, int level, const char *format, va_list arguments)
{
    (void)level;
    (void)format;
    (void)arguments;
    count_job(count);
}

static void use_beside_the_hosts_libcgroup(void *arg)
{
    (void)arg;
    atomic_uint logged = 0;
    char *before;
    char *after;
    cgroup_set_logger(count_log, CGROUP_LOG_DEBUG, &logged);
    if (cgroup_init() != 0 || cgroup_get_subsys_mount_point("cpu", &before) != 0)
        child_skip();
    pool_refusal((paddock_pool_options){0},
                 "[group a]\ndedicated = 1\ncgroup = /paddock-test-absent\n");
    assert_ok(cgroup_get_subsys_mount_point("cpu", &after));
    assert_string_equal(after, before);
    logged = 0;
    assert_ok(cgroup_init());
    assert_true(logged > 0);
}

TEST(the_hosts_libcgroup_keeps_its_mount_table_and_its_logger)
{
    in_child(use_beside_the_hosts_libcgroup, NULL);
}

static void use_beside_the_hosts_libnuma(void *arg)
{
    (void)arg;
    if (numa_available() < 0)
        child_skip();
    numa_exit_on_error = 1;
    numa_exit_on_warn = 1;
    numa_set_localalloc();
    int before;
    int after;
    if (get_mempolicy(&before, NULL, 0, NULL, 0) != 0)
        child_skip();
    paddock_topology topology;
    assert_ok(paddock_topology_read(&topology, NULL, NULL, NULL));
    paddock_topology_clear(&topology);
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n[group a]\nnode = 0\nmemory = node\n");
    run_job(group_named(pool, "a"), job_nothing, NULL);
    assert_ok(paddock_pool_free(pool));
    assert_ok(get_mempolicy(&after, NULL, 0, NULL, 0));
    assert_int_equal(after, before);
    assert_true(numa_exit_on_error && numa_exit_on_warn);
}

TEST(a_host_that_uses_libnuma_keeps_its_memory_policy_and_its_options)
{
    in_child(use_beside_the_hosts_libnuma, NULL);
}
