/* Making and joining real cgroups, beneath this process's own. Skipped without that right.
 *
 * Each test notes what it sees and asserts only after the cgroup is gone, so that a failure leaves
 * nothing behind. */
#include "base/file.h"
#include "cgroup/join.h"
#include "cgroup/limits.h"
#include "cgroup/temporary.h"
#include "plan/machine.h"
#include "support/process.h"
#include "support/root.h"
#include "support/test.h"

#include <libcgroup.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The lines of a thread's cgroup file. */
struct membership {
    char text[4096];
};

static struct membership own_membership(void)
{
    struct membership membership = {""};
    char *text = NULL;
    if (file_load(&text, sizeof membership.text - 1, "", "/proc/thread-self/cgroup") == 0)
        (void)snprintf(membership.text, sizeof membership.text, "%s", text);
    free(text);
    return membership;
}

/* Where the process's quota is set. */
struct holder {
    char path[PATH_MAX], directory[2 * PATH_MAX];
};

static struct holder quota_holder(void)
{
    struct holder holder = {"", ""};
    struct cgroup_view view = {.root = ""};
    struct cgroup_limits limits;
    if (cgroup_limits_read(&view, &limits) == 0 && limits.quota > 0) {
        const struct cgroup_place *place = &view.places[limits.hierarchy];
        (void)snprintf(holder.path, sizeof holder.path, "%.*s", (int)limits.level, place->path);
        (void)snprintf(holder.directory, sizeof holder.directory, PLACE_FORMAT,
                       PLACE_AT(place, limits.level));
    }
    cgroup_view_clear(&view);
    return holder;
}

static paddock_topology this_machine(void)
{
    paddock_topology topology;
    assert_ok(paddock_topology_read(&topology, NULL, NULL, NULL));
    paddock_topology plain = {.cpus = topology.cpus, .quota = topology.quota};
    paddock_topology_clear(&topology);
    return plain;
}

/* Half of what the process has, so that the new cgroup's is the tightest. */
static double smaller_quota(void)
{
    double quota = this_machine().quota;
    return quota > 0 && quota <= 1 ? quota / 2 : 0.5;
}

static struct temporary_cgroup *make_or_skip(const struct temporary_limits *limits)
{
    struct temporary_cgroup *cgroup;
    paddock_error error;
    int result = temporary_cgroup_new(&cgroup, limits, &error);
    if (result == -EACCES)
        skip();
    if (result < 0)
        fail_msg("%s", error.message);
    return cgroup;
}

TEST(a_machine_follows_the_process_into_a_temporary_cgroup_which_leaves_no_trace)
{
    struct membership before = own_membership();
    struct temporary_limits limits = {.quota = smaller_quota(), .period = 50000000};
    paddock_topology outside = this_machine();
    assert_ok(paddock_cpuset_add(&limits.cpus, (unsigned)cpuset_next(&outside.cpus, 0)));
    struct temporary_cgroup *cgroup = make_or_skip(&limits);

    struct machine *machine = NULL;
    paddock_topology inside = {0};
    bool ok = machine_open(&machine, NULL, NULL, NULL) == 0 &&
              machine_read(machine, 0, &inside, NULL, NULL) == 0;
    paddock_topology_clear(&inside);
    ok = ok && temporary_cgroup_enter(cgroup, NULL) == 0 && machine_changed(machine, &outside) &&
         machine_read(machine, 0, &inside, NULL, NULL) == 0;
    struct holder holder = quota_holder();
    ok = ok && temporary_cgroup_leave(cgroup, NULL) == 0 && machine_changed(machine, &inside);
    struct membership after = own_membership();
    ok = ok && machine_set_mask(machine, 0, &outside.cpus) == 0;
    machine_close(machine);
    assert_ok(temporary_cgroup_free(cgroup, NULL));

    assert_true(ok);
    assert_true(cpuset_equal(&inside.cpus, &limits.cpus));
    assert_float_equal(inside.quota, limits.quota, 1e-4);
    assert_int_equal(inside.period, limits.period);
    assert_string_equal(after.text, before.text);
    assert_contains(holder.directory, "/paddock-");
    assert_int_equal(file_exists("", "%s", holder.directory), -ENOENT);
    paddock_topology_clear(&inside);
}

TEST(removing_a_temporary_cgroup_moves_its_members_back)
{
    struct membership before = own_membership();
    struct temporary_cgroup *cgroup =
        make_or_skip(&(struct temporary_limits){.quota = smaller_quota()});
    int entered = temporary_cgroup_enter(cgroup, NULL);
    struct membership inside = own_membership();
    assert_ok(temporary_cgroup_free(cgroup, NULL));
    assert_ok(entered);
    assert_contains(inside.text, "/paddock-");
    assert_string_equal(own_membership().text, before.text);
}

TEST(limits_that_cannot_be_given_are_refused_by_name)
{
    assert_ok(temporary_cgroup_free(make_or_skip(&(struct temporary_limits){0}), NULL));
    static const struct temporary_limits cases[] = {
        {.quota = 0.001}, {.quota = -1}, {.quota = 1e30}, {.quota = 0.1, .period = 1000}};
    struct temporary_cgroup *cgroup;
    paddock_error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(temporary_cgroup_new(&cgroup, &cases[i], &error), -EINVAL);
        assert_contains(error.message, cases[i].period ? "period" : "quota");
    }
    int result = temporary_cgroup_new(
        &cgroup, &(struct temporary_limits){.cpus = root_cpus("8191")}, &error);
    assert_true(result == -EINVAL || result == -EACCES);
    assert_contains(error.message, result == -EINVAL ? "8191" : "cpuset");
}

struct joiner {
    char path[PATH_MAX + 8];
    int result;
    paddock_error error;
    struct membership seen;
};

static void *join(void *data)
{
    struct joiner *joiner = data;
    joiner->result = cgroup_join_thread(joiner->path, &joiner->error);
    joiner->seen = own_membership();
    return NULL;
}

TEST(joining_moves_the_calling_thread_and_no_other)
{
    struct membership before = own_membership();
    struct temporary_cgroup *cgroup =
        make_or_skip(&(struct temporary_limits){.quota = smaller_quota()});
    bool ok = temporary_cgroup_enter(cgroup, NULL) == 0;
    struct holder holder = quota_holder();
    ok = ok && temporary_cgroup_leave(cgroup, NULL) == 0 && strstr(holder.path, "/paddock-");

    struct joiner joiner = {0};
    (void)snprintf(joiner.path, sizeof joiner.path, ".%s//", holder.path);
    pthread_t thread;
    ok = ok && pthread_create(&thread, NULL, join, &joiner) == 0 && pthread_join(thread, NULL) == 0;
    struct membership after = own_membership();
    char type[32] = "";
    (void)file_read(type, sizeof type, "", "%s/cgroup.type", holder.directory);
    assert_ok(temporary_cgroup_free(cgroup, NULL));

    assert_true(ok);
    assert_string_equal(after.text, before.text);
    if (strcmp(type, "domain") == 0) { /* as a child of the v2 root is */
        assert_int_equal(joiner.result, -EOPNOTSUPP);
        assert_contains(joiner.error.message, "not threaded");
    } else {
        assert_ok(joiner.result);
        assert_contains(joiner.seen.text, holder.path);
    }
}

TEST(joining_a_missing_cgroup_or_a_path_with_dots_says_so_and_moves_nothing)
{
    struct membership before = own_membership();
    paddock_error error;
    assert_int_equal(cgroup_join_thread("/paddock-has-no/such-cgroup", &error), -ENOENT);
    assert_contains(error.message, "cannot join cgroup /paddock-has-no/such-cgroup: ");
    assert_int_equal(cgroup_join_thread("/paddock-has-no/../such-cgroup", &error), -EINVAL);
    assert_string_equal(own_membership().text, before.text);
}

static void log_at_every_level(void *output)
{
    assert_int_equal(dup2(fileno(output), STDOUT_FILENO), STDOUT_FILENO);
    assert_int_equal(cgroup_join_thread("/paddock-has-no/such-cgroup", NULL), -ENOENT);
    for (int level = 0; level <= CGROUP_LOG_DEBUG; level++)
        cgroup_log(level, "level %d\n", level);
    assert_ok(fflush(stdout));
}

TEST(libcgroup_prints_nothing_at_any_level_once_it_is_started)
{
    char line[64] = "";
    FILE *output = tmpfile();
    assert_non_null(output);
    in_child(log_at_every_level, output);
    assert_true(file_reread(fileno(output), line, sizeof line) >= 0);
    assert_ok(fclose(output));
    assert_string_equal(line, "");
}

/* libcgroup reports each controller that it finds, and finds them only when it is initialised. */
static void count_findings(void *count, int level, const char *format, va_list arguments)
{
    (void)level;
    (void)arguments;
    *(int *)count += strstr(format, "Found cgroup option") != NULL;
}

TEST(a_host_that_uses_libcgroup_keeps_its_mount_table_and_its_logger)
{
    static int findings;
    cgroup_set_logger(count_findings, CGROUP_LOG_DEBUG, &findings);
    if (cgroup_init() != 0 || findings == 0)
        skip();
    findings = 0;
    assert_int_equal(cgroup_join_thread("/paddock-has-no/such-cgroup", NULL), -ENOENT);
    assert_int_equal(findings, 0);
    assert_ok(cgroup_init());
    assert_true(findings > 0);
}
