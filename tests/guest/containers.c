/* Runs each test of contained.c in the crun container that it is about. */
#include "guest/child.h"
#include "guest/guest.h"

#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The default is like Docker's, for a user with no capabilities: CPUs 2-7 and a quota of 2. */
struct container {
    bool without_sys, without_proc;
    const char *action;    /* what seccomp does about `calls` */
    const char *calls[16]; /* up to a NULL */
};

static void add_mount(json_t *mounts, const char *type, const char *path, const char *access)
{
    bool bind = strcmp(type, "bind") == 0;
    assert_ok(json_array_append_new(
        mounts, json_pack("{ss ss ss s[ss]}", "type", type, "destination", path, "source",
                          bind ? path : type, "options", access, bind ? "bind" : "nosuid")));
}

static json_t *mounts_of(const struct container *container)
{
    static const char *const shared[] = {"/bin", "/etc", "/lib", "/lib64"};
    json_t *mounts = json_array();
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        add_mount(mounts, "bind", shared[i], "ro");
    add_mount(mounts, "tmpfs", "/dev", "rw");
    if (!container->without_proc)
        add_mount(mounts, "proc", "/proc", "rw");
    if (!container->without_sys) {
        add_mount(mounts, "sysfs", "/sys", "ro");
        add_mount(mounts, "cgroup", "/sys/fs/cgroup", "ro");
    }
    return mounts;
}

static json_t *seccomp_of(const struct container *container)
{
    if (!container->action)
        return NULL;
    json_t *names = json_array();
    for (const char *const *call = container->calls; *call; call++)
        assert_ok(json_array_append_new(names, json_string(*call)));
    return json_pack("{ss s[{so ss}]}", "defaultAction", "SCMP_ACT_ALLOW", "syscalls", "names",
                     names, "action", container->action);
}

/* As with Docker, only v2 gets a cgroup namespace. */
static json_t *namespaces(void)
{
    static const char *const types[] = {"mount", "pid", "ipc", "uts", "cgroup"};
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(types) - !guest_is_unified("cpu"); i++)
        assert_ok(json_array_append_new(list, json_pack("{ss}", "type", types[i])));
    return list;
}

static void write_bundle(const char *bundle, const struct container *container, const char *test)
{
    assert_return_code(mkdir(bundle, 0755), errno);
    assert_return_code(mkdir(guest_format("%s/root", bundle).text, 0755), errno);
    /* clang-format off */
    json_t *config = json_pack("{ss s{ss sb} so s{s[ss] ss s{si si} s{} sb} s{ss so so* s{s{ss si si}}}}",
        "ociVersion", "1.0.0",
        "root", "path", "root", "readonly", true,
        "mounts", mounts_of(container),
        "process",
            "args", "/bin/contained", test,
            "cwd", "/",
            "user", "uid", GUEST_NOBODY, "gid", GUEST_NOBODY,
            "capabilities",
            "noNewPrivileges", true,
        "linux",
            "cgroupsPath", guest_cgroup("container").text,
            "namespaces", namespaces(),
            "seccomp", seccomp_of(container),
            "resources", "cpu", "cpus", "2-7", "quota", 200000, "period", 100000);
    /* clang-format on */
    assert_ok(json_dump_file(config, guest_format("%s/config.json", bundle).text, 0));
    json_decref(config);
}

/* The test inside has no right to change its limits, so it prints the options for `crun update`. */
static void run_contained(struct container container, const char *test)
{
    static const char request[] = "please update ";
    guest_need_cpusets();
    /* crun refuses a hybrid layout that leaves any controller on v2. */
    if (guest_is_unified("cpu") != guest_is_unified("cpuset"))
        skip();
    struct guest_text bundle = guest_format("/tmp/bundle-%d", getpid());
    write_bundle(bundle.text, &container, test);

    struct child run = child_start("crun run --bundle %s test-%d", bundle.text, getpid());
    for (const char *line; (line = child_read_line(&run));) {
        if (strncmp(line, request, strlen(request)) != 0)
            continue;
        const char *options = line + strlen(request);
        struct child update =
            child_start("crun update %.*s test-%d", (int)strcspn(options, "\n"), options, getpid());
        assert_int_equal(child_finish(&update), 0);
    }
    assert_int_equal(child_finish(&run), 0);
    assert_contains(run.output, guest_format("OK ] %s", test).text);
}

/* systemd's @resources set, but for the two calls that docs/containers.md asks a filter to spare.
 */
#define RESOURCE_CALLS                                                                             \
    "ioprio_set", "mbind", "migrate_pages", "move_pages", "nice", "sched_setaffinity",             \
        "sched_setparam", "sched_setscheduler", "setpriority", "setrlimit"

#define CONTAINED(sentence, ...)                                                                   \
    TEST(sentence)                                                                                 \
    {                                                                                              \
        run_contained((struct container){__VA_ARGS__}, #sentence);                                 \
    }

CONTAINED(a_container_with_read_only_cgroups_is_read_and_followed, 0)
CONTAINED(a_container_without_sys_has_its_cpus_and_says_what_is_missing, .without_sys = true)
CONTAINED(a_container_without_proc_has_its_cores_and_says_what_is_missing, .without_proc = true)
CONTAINED(a_container_with_neither_sys_nor_proc_runs_jobs, .without_sys = true,
          .without_proc = true)
CONTAINED(where_seccomp_denies_binding_preferred_groups_run_and_required_ones_are_refused,
          .action = "SCMP_ACT_ERRNO", .calls = {"sched_setaffinity", "set_mempolicy"})
CONTAINED(where_seccomp_denies_memory_policies_a_group_keeps_its_nodes_cpus,
          .action = "SCMP_ACT_ERRNO", .calls = {"get_mempolicy", "set_mempolicy", "mbind"})
CONTAINED(where_seccomp_kills_on_binding_a_pool_without_placement_lives_and_follows,
          .action = "SCMP_ACT_KILL_PROCESS", .calls = {RESOURCE_CALLS})
CONTAINED(where_seccomp_denies_every_resource_call_dedicated_workers_run,
          .action = "SCMP_ACT_ERRNO", .calls = {RESOURCE_CALLS, "set_mempolicy", "sched_setattr"})
