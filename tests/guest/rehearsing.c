/* `paddock run --cpus --quota` makes a real cgroup, and removes it however it ends. */
#include "guest/child.h"
#include "guest/guest.h"

#include <jansson.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIGHT "--load urgent=50:100us --load batch=50:100us"

/* Writes a settings file, and starts the command from within "pod/app". */
static struct child start_run(const char *settings, const char *options)
{
    struct guest_text path = guest_format("/tmp/%d.ini", getpid());
    guest_write(path.text,
                guest_format("[group urgent]\ndedicated = 1\n[group batch]\n%s", settings).text);
    return child_start("paddock run %s %s %s", path.text, guest_has_cpusets() ? "--cpus 2-5" : "",
                       options);
}

static size_t temporary_cgroups(void)
{
    glob_t found = guest_list("pod/app", "*/cgroup.procs");
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* On v2, the parent had to hand controllers down for a while. */
static bool nothing_is_left(void)
{
    bool nothing = temporary_cgroups() == 0;
    glob_t found = guest_list("pod/app", "cgroup.subtree_control");
    for (size_t i = 0; i < found.gl_pathc; i++)
        nothing = nothing && !*guest_read(found.gl_pathv[i]).text;
    globfree(&found);
    return nothing;
}

/* A busy host can stall the guest for the whole of a run, which then has nothing to pace. */
static bool rehearsal_is_paced(void)
{
    struct child run =
        start_run("cpus = +0\n", "--quota 0.5 --seconds 0.5 --json --load batch=max:1ms");
    assert_int_equal(child_finish(&run), 0);
    assert_true(nothing_is_left());

    json_t *report = json_loads(run.output, 0, NULL);
    const char *cpus;
    const char *ran_on;
    double quota;
    double paced;
    int workers;
    int periods;
    int jobs;
    assert_ok(json_unpack(report, "{ss sF si sF si s{s{si ss}}}", "cpus", &cpus, "quota", &quota,
                          "workers", &workers, "paced_seconds", &paced, "periods", &periods,
                          "groups", "batch", "jobs", &jobs, "ran_on", &ran_on));
    assert_string_equal(cpus, guest_has_cpusets() ? "2-5" : "0-7");
    if (jobs > 0)
        assert_string_equal(ran_on, guest_has_cpusets() ? "2" : "0");
    assert_true(quota == 0.5);
    assert_int_equal(workers, 1);
    json_decref(report);
    return jobs > 0 && periods > 0 && paced > 0;
}

TEST(a_rehearsal_runs_under_its_limits_and_leaves_nothing_behind)
{
    guest_enter_pod();
    EVENTUALLY(rehearsal_is_paced());
}

TEST(an_unprivileged_user_rehearses_in_a_delegated_cgroup)
{
    guest_enter_pod();
    guest_delegate("pod/app");
    guest_become_nobody();
    EVENTUALLY(rehearsal_is_paced());
}

TEST(a_rehearsals_table_shows_throttled_periods_and_time_paced)
{
    guest_enter_pod();
    struct child run = start_run("", "--quota 0.5 --seconds 0.1 " LIGHT);
    assert_int_equal(child_finish(&run), 0);
    assert_contains(run.output, "Throttled in ");
    assert_contains(run.output, "paced for ");
}

static struct child start_long_run(void)
{
    struct child run = start_run("", "--quota 1.5 --seconds 1000 " LIGHT);
    /* It prints its first line from inside the cgroup, with the pool running. */
    assert_non_null(child_read_line(&run));
    assert_contains(guest_read(guest_format("/proc/%d/cgroup", run.pid).text).text, "/pod/app/");
    assert_true(temporary_cgroups() > 0);
    return run;
}

TEST(a_rehearsal_that_is_interrupted_removes_its_cgroup_before_it_ends)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    guest_enter_pod();
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct child run = start_long_run();
        assert_ok(kill(run.pid, signals[i]));
        siginfo_t end;
        assert_ok(waitid(P_PID, (id_t)run.pid, &end, WEXITED | WNOWAIT));
        assert_true(nothing_is_left());
        assert_int_equal(child_finish(&run), -signals[i]);
    }
}

TEST(the_cgroup_of_a_rehearsal_that_is_killed_is_removed_too)
{
    guest_enter_pod();
    struct child run = start_long_run();
    assert_ok(kill(run.pid, SIGKILL));
    assert_int_equal(child_finish(&run), -SIGKILL);
    EVENTUALLY(nothing_is_left());
}

TEST(a_rehearsal_whose_group_is_refused_removes_its_cgroup)
{
    guest_enter_pod();
    struct child run = start_run("cpus = 8\nstrength = required\n", "--quota 1");
    assert_int_equal(child_finish(&run), 1);
    assert_contains(run.output, "[group batch]");
    assert_true(nothing_is_left());
}

TEST(limits_beyond_the_commands_own_are_refused)
{
    guest_enter_pod();
    guest_set_quota("pod", 2);
    struct child run = start_run("", "--quota 3");
    assert_int_equal(child_finish(&run), 1);
    assert_contains(run.output, "this process's own");
    assert_true(nothing_is_left());
}

TEST(without_the_right_to_make_a_cgroup_a_rehearsal_gives_commands_that_would_do)
{
    guest_need_cpusets();
    guest_enter_pod();
    guest_become_nobody();
    struct child run = start_run("", "--quota 1.5");
    assert_int_equal(child_finish(&run), 1);
    assert_contains(run.output, "cannot make a cgroup");
    assert_contains(run.output, "systemd-run --scope -p AllowedCPUs=2-5 -p CPUQuota=150%");
    assert_contains(run.output, "docker run --rm --cpuset-cpus=2-5 --cpus=1.5");
    assert_true(nothing_is_left());
}
