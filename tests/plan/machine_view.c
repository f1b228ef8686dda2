/* A pool's view of its machine: beneath a sysroot, from a provider, and live. */
#include "plan/machine.h"
#include "support/root.h"
#include "support/test.h"

#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

struct view {
    struct machine *machine;
    paddock_topology topology;
    paddock_capabilities capabilities;
};

static int read_view(struct view *view, unsigned needs)
{
    paddock_topology_clear(&view->topology);
    return machine_read(view->machine, needs, &view->topology, &view->capabilities, NULL);
}

static void open_view(struct view *view, const paddock_provider *provider, const char *sysroot)
{
    *view = (struct view){0};
    assert_ok(machine_open(&view->machine, provider, sysroot, NULL));
    assert_ok(read_view(view, PADDOCK_NEED_CORES));
}

static void close_view(struct view *view)
{
    paddock_topology_clear(&view->topology);
    machine_close(view->machine);
}

static void assert_changes_to(struct view *view, const char *cpus, double quota)
{
    assert_true(machine_changed(view->machine, &view->topology));
    assert_ok(read_view(view, PADDOCK_NEED_CORES));
    assert_cpu_list(&view->topology.cpus, cpus);
    assert_true(view->topology.quota == quota);
    assert_false(machine_changed(view->machine, &view->topology));
}

TEST(a_change_of_cpuset_quota_period_online_cpus_or_cgroup_is_seen)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){.cores = 4});
    struct view view;
    open_view(&view, NULL, root);
    assert_false(view.capabilities.limits);
    root_set_container(root, "0-2", "max 100000");
    assert_changes_to(&view, "0-2", 0);
    assert_true(view.capabilities.limits);
    root_set_container(root, NULL, "150000 100000");
    assert_changes_to(&view, "0-2", 1.5);
    root_set_container(root, NULL, "15000 10000");
    assert_changes_to(&view, "0-2", 1.5);
    root_write(root, "1-3", ROOT_CPU "/online");
    assert_changes_to(&view, "1-2", 1.5);
    root_write(root, "1 1", ROOT_CGROUP "/inner/cpu.max");
    root_write(root, "0::/inner", "proc/self/cgroup");
    assert_changes_to(&view, "1-2", 1);
    close_view(&view);
    root_free(root);
}

TEST(beneath_a_sysroot_nothing_is_bound_and_parts_that_were_not_read_still_count)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){.cores = 2});
    root_write(root, "Name:\tx\nCpus_allowed_list:\t1\nMems_allowed_list:\t0", "proc/self/status");
    struct view view;
    open_view(&view, NULL, root);
    assert_cpu_list(&view.topology.cpus, "1");
    assert_false(view.capabilities.binding);
    assert_true(view.capabilities.cores && view.capabilities.caches && view.capabilities.nodes);
    assert_contains(view.capabilities.notes, "sysroot");
    assert_contains(view.capabilities.notes, "taskset");
    paddock_cpuset mask = root_cpus("0");
    assert_int_equal(machine_set_mask(view.machine, 0, &mask), -ENOTSUP);
    assert_int_equal(machine_get_mask(view.machine, 0, &mask), -ENOTSUP);
    assert_int_equal(machine_current_cpu(view.machine), -1);
    close_view(&view);
    root_free(root);
}

TEST(what_is_missing_is_said_in_words)
{
    char *root = root_new();
    struct view view;
    open_view(&view, NULL, root);
    assert_cpu_list(&view.topology.cpus, "");
    assert_contains(view.capabilities.notes, "No CPUs are known");
    root_write(root, "0-2", ROOT_CPU "/online");
    root_write(root, "0", ROOT_CPU "/cpu0/topology/core_cpus_list");
    assert_ok(read_view(&view, PADDOCK_NEED_ALL));
    assert_false(view.capabilities.cores || view.capabilities.caches || view.capabilities.nodes);
    assert_contains(view.capabilities.notes, "CPUs 1-2 are unknown");
    assert_contains(view.capabilities.notes, "No caches");
    assert_contains(view.capabilities.notes, "node 0");
    assert_contains(view.capabilities.notes, "/proc/self/cgroup");
    close_view(&view);
    root_free(root);
}

TEST(a_sysroot_must_be_a_directory)
{
    paddock_topology topology;
    paddock_error error;
    assert_int_equal(paddock_topology_read(&topology, NULL, "/no/such/root", &error), -ENOENT);
    assert_contains(error.message, "/no/such/root");
    assert_int_equal(paddock_topology_read(&topology, NULL, "/dev/null", NULL), -ENOTDIR);
    assert_int_equal(paddock_topology_read(&topology, NULL, "", NULL), -ENOENT);
}

TEST(running_out_of_descriptors_is_an_error_and_never_a_smaller_machine)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){0});
    root_set_container(root, "0", "1 2");
    struct view view;
    open_view(&view, NULL, root);

    struct rlimit usual;
    assert_ok(getrlimit(RLIMIT_NOFILE, &usual));
    assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}));
    bool changed = machine_changed(view.machine, &view.topology);
    int result = read_view(&view, PADDOCK_NEED_ALL);
    assert_ok(setrlimit(RLIMIT_NOFILE, &usual));
    assert_false(changed);
    assert_int_equal(result, -EMFILE);
    assert_changes_to(&view, "0", 0.5);
    close_view(&view);
    root_free(root);
}

struct script {
    const char *cpus, *core;
    double quota;
    int result, released;
};

static int discover(void *data, unsigned needs, paddock_topology *topology, paddock_error *error)
{
    (void)needs;
    (void)error;
    const struct script *script = data;
    topology->cpus = root_cpus(script->cpus);
    topology->quota = script->quota;
    topology->cores = malloc(sizeof *topology->cores);
    assert_non_null(topology->cores);
    topology->cores[topology->core_count++] = root_cpus(script->core);
    return script->result;
}

static void release(void *data)
{
    ((struct script *)data)->released++;
}

TEST(a_provider_is_followed_and_its_capabilities_come_from_its_snapshot_and_functions)
{
    struct script script = {.cpus = "0-1", .core = "0-1"};
    struct view view;
    open_view(&view, &(paddock_provider){.discover = discover, .release = release, .data = &script},
              "/a/sysroot/is/ignored");
    assert_true(view.capabilities.cores);
    assert_false(view.capabilities.binding || view.capabilities.caches);
    script.cpus = "0-2";
    script.quota = 2;
    assert_changes_to(&view, "0-2", 2);
    assert_int_equal(view.topology.period, 100000000);
    assert_false(view.capabilities.cores);
    assert_int_equal(script.released, 0);
    close_view(&view);
    assert_int_equal(script.released, 1);
}

TEST(a_provider_that_fails_or_contradicts_itself_is_an_error_and_no_change)
{
    struct script script = {.cpus = "0", .core = "0"};
    paddock_provider provider = {.discover = discover, .release = release, .data = &script};
    struct view view;
    open_view(&view, &provider, NULL);
    static const struct script faults[] = {{.cpus = "1", .core = "0"},
                                           {.cpus = "1", .core = "1", .result = -EIO},
                                           {.cpus = "1", .core = "1", .result = 5}};
    static const char *const words[] = {"inconsistent", "cannot read", "returned 5"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        script = faults[i];
        paddock_topology topology = {0};
        paddock_error error;
        assert_true(machine_read(view.machine, 0, &topology, NULL, &error) < 0);
        assert_contains(error.message, words[i]);
        assert_null(topology.cores);
        assert_false(machine_changed(view.machine, &view.topology));
    }
    close_view(&view);

    provider.discover = NULL;
    assert_int_equal(machine_open(&view.machine, &provider, NULL, NULL), -EINVAL);
    assert_int_equal(script.released, 2);
}

TEST(live_the_eligible_cpus_are_the_creators_mask_and_a_later_pin_is_no_change)
{
    struct view whole;
    open_view(&whole, NULL, NULL);
    paddock_cpuset mask;
    assert_ok(machine_get_mask(whole.machine, 0, &mask));
    assert_true(cpuset_equal(&whole.topology.cpus, &mask));
    assert_true(paddock_cpuset_has(&mask, (unsigned)machine_current_cpu(whole.machine)));

    paddock_cpuset one = {0};
    assert_ok(paddock_cpuset_add(&one, (unsigned)cpuset_next(&mask, 0)));
    assert_ok(machine_set_mask(whole.machine, 0, &one));
    assert_false(machine_changed(whole.machine, &whole.topology));
    struct view pinned;
    open_view(&pinned, NULL, NULL);

    paddock_cpuset unbound;
    machine_unbound_mask(whole.machine, &unbound);
    assert_ok(machine_set_mask(whole.machine, 0, &unbound));
    assert_ok(machine_get_mask(whole.machine, 0, &unbound));
    assert_true(cpuset_equal(&unbound, &mask));

    assert_true(cpuset_equal(&pinned.topology.cpus, &one));
    assert_false(machine_changed(pinned.machine, &pinned.topology));
    if (paddock_cpuset_count(&mask) > 1) {
        machine_unbound_mask(pinned.machine, &unbound);
        assert_true(cpuset_equal(&unbound, &one));
    }
    close_view(&pinned);
    close_view(&whole);
}

/* What a thread found with one system call filtered. A filter binds only the thread that sets it.
 */
struct filtered {
    unsigned call, action;
    bool tries_to_bind, possible, finished;
    struct view view;
};

static void *read_filtered(void *data)
{
    struct filtered *run = data;
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, run->call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, run->action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(code), code};
    run->possible = prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0 &&
                    prctl(PR_SET_SECCOMP, (unsigned long)SECCOMP_MODE_FILTER, &program) == 0;
    struct view *view = &run->view;
    if (!run->possible || machine_open(&view->machine, NULL, NULL, NULL) < 0 ||
        read_view(view, PADDOCK_NEED_ALL) < 0)
        return NULL;
    if (run->tries_to_bind)
        (void)machine_set_mask(view->machine, 0, &view->topology.cpus);
    run->finished = !machine_changed(view->machine, &view->topology) && read_view(view, 0) == 0;
    return NULL;
}

static void run_filtered(struct filtered *run)
{
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, read_filtered, run));
    assert_ok(pthread_join(thread, NULL));
    if (!run->possible)
        skip();
    assert_true(run->finished);
}

TEST(reading_the_machine_never_tries_to_set_a_mask)
{
    struct filtered run = {.call = SYS_sched_setaffinity, .action = SECCOMP_RET_KILL_PROCESS};
    run_filtered(&run);
    assert_true(run.view.capabilities.binding);
    close_view(&run.view);
}

TEST(a_forbidden_attempt_to_bind_is_remembered)
{
    struct filtered run = {
        .call = SYS_sched_setaffinity, .action = SECCOMP_RET_ERRNO | EPERM, .tries_to_bind = true};
    run_filtered(&run);
    assert_false(run.view.capabilities.binding);
    assert_contains(run.view.capabilities.notes, "sched_setaffinity is forbidden");
    close_view(&run.view);
}

TEST(where_masks_cannot_be_read_the_files_give_the_cpus)
{
    struct view usual;
    open_view(&usual, NULL, NULL);
    paddock_cpuset cpus = usual.topology.cpus;
    close_view(&usual);
    struct filtered run = {.call = SYS_sched_getaffinity, .action = SECCOMP_RET_ERRNO | EPERM};
    run_filtered(&run);
    assert_false(run.view.capabilities.binding);
    assert_contains(run.view.capabilities.notes, "sched_getaffinity");
    assert_true(cpuset_equal(&run.view.topology.cpus, &cpus));
    close_view(&run.view);
}
