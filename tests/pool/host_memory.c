/* Living in someone else's process: a cap on its memory, and a kernel that likes huge pages. */
#include "base/file.h"
#include "support/all.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/resource.h>

#define MIB ((rlim_t)1 << 20)

/* Lets the address space grow by so much more. Sanitizers and emulators need it for themselves. */
static void cap_memory(rlim_t room)
{
    char sizes[256];
    if (ADDRESS_SANITIZER || THREAD_SANITIZER || emulated())
        child_skip();
    assert_ok(file_read(sizes, sizeof sizes, "", "/proc/self/statm"));
    rlim_t cap = strtoul(sizes, NULL, 10) * (rlim_t)getpagesize() + room;
    assert_ok(setrlimit(RLIMIT_AS, &(struct rlimit){cap, cap}));
}

static void fill_memory_with_work(void *arg)
{
    (void)arg;
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    paddock_group *group = group_named(pool, NULL);
    struct hold hold = {0};
    atomic_uint ran = 0;
    unsigned accepted = 0;
    hold_workers(&hold, group, 1);
    cap_memory(16 * MIB);
    while (paddock_task_submit(NULL, group, count_job, &ran, NULL) == 0)
        accepted++;
    while (paddock_submit(group, count_job, &ran) == 0)
        accepted++;
    assert_int_equal(paddock_submit(group, count_job, &ran), -ENOMEM);
    assert_true(paddock_pool_resize(pool, 64, NULL) < 0);
    hold_release(&hold);
    assert_ok(paddock_pool_wait(pool));
    assert_true(accepted > 1000);
    assert_int_equal(ran, accepted);
    run_job(group, job_nothing, NULL);
    assert_ok(paddock_pool_free(pool));
}

TEST(under_a_memory_cap_submitting_fails_and_all_that_was_accepted_runs)
{
    in_child(fill_memory_with_work, NULL);
}

static void make_endless(const char *root, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    root_write(root, "", "%s", name);
    assert_ok(unlink(path));
    assert_ok(symlink("/dev/zero", path));
}

/* The largest file that is ever accepted is a mountinfo of 32 MiB. */
static void read_endless_files(void *root)
{
    static const char *const files[] = {
        ROOT_CGROUP "/cpu.max", ROOT_CGROUP "/cpuset.cpus.effective",
        ROOT_CPU "/online",     ROOT_CPU "/cpu0/topology/core_cpus",
        "proc/self/status",     "proc/self/mountinfo",
        "proc/self/cgroup"};
    paddock_settings *settings;
    cap_memory(48 * MIB);
    assert_int_equal(paddock_settings_load(&settings, "/dev/zero", NULL), -EFBIG);
    for (size_t each = 0; each < COUNT_OF(files); each++) {
        paddock_topology topology;
        paddock_capabilities capabilities;
        make_endless(root, files[each]);
        assert_ok(paddock_topology_read(&topology, &capabilities, root, NULL));
        assert_cpus(topology.cpus, "0-1");
        assert_contains(capabilities.notes, "quota may be missed");
        paddock_topology_clear(&topology);
    }
}

TEST(under_a_memory_cap_every_file_with_no_end_is_refused_for_its_size)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){.cores = 2});
    root_set_container(root, "0-1", "100000 100000");
    int status = child_run(read_endless_files, root);
    root_free(root);
    child_judge(status);
}

/* Tells whether the kernel lists `flag` for the mapping that holds `address`. */
static bool mapping_has(const void *address, const char *flag)
{
    FILE *file = fopen("/proc/self/smaps", "re");
    char line[PATH_MAX + 128];
    bool inside = false;
    bool has = false;
    assert_non_null(file);
    while (fgets(line, sizeof line, file)) {
        char *rest;
        uintmax_t start = strtoumax(line, &rest, 16);
        if (*rest == '-')
            inside =
                start <= (uintptr_t)address && (uintptr_t)address < strtoumax(rest + 1, NULL, 16);
        else if (inside && strstr(line, "VmFlags:"))
            has = strstr(line, flag) != NULL;
    }
    fclose(file);
    return has;
}

TEST(a_small_pool_declines_huge_pages)
{
    if (emulated() || file_exists("", "/sys/kernel/mm/transparent_hugepage") != 0)
        skip();
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    paddock_task task;
    assert_ok(paddock_task_submit(&task, group_named(pool, NULL), job_nothing, NULL, NULL));
    assert_true(mapping_has(task.node, " nh"));
    assert_ok(paddock_pool_free(pool));
}
