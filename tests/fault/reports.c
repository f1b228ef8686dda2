/* Faults while a pool is profiled and reported on. */
#include "fault/fault.h"
#include "fault/ledger.h"
#include "support/all.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void profile(paddock_pool *pool, FILE *out)
{
    paddock_label label = 0;
    bool on = worked(paddock_profile_start(pool, NULL), NULL);
    bool named = worked(paddock_profile_label(pool, "frame", &label), NULL);
    expect(paddock_profile_labels(pool, NULL, 0) == named);
    expect(paddock_profile_frame(pool, 3) == 0);
    bool ran = ledger_submit_task(NULL, paddock_pool_group(pool, NULL),
                                  (paddock_task_options){.label = label});
    expect(paddock_pool_wait(pool) == 0);

    paddock_event event;
    paddock_profile_state state;
    expect(paddock_profile_status(pool, &state) == 0 && state.on == on);
    expect(!on || !ran || paddock_profile_drain(pool, &event, 1) == 1);
    int code = paddock_profile_write_trace(pool, out);
    expect(worked(code, NULL) ? !ferror(out) : code == -ENOMEM || ferror(out));
    expect(paddock_profile_stop(pool) == 0);
}

static void report(void *unused)
{
    (void)unused;
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    paddock_summary summary;
    size_t traced;
    size_t measured;
    FILE *trace = fault_stream(&traced);
    FILE *metrics = fault_stream(&measured);
    fault_arm();
    profile(pool, trace);
    expect(paddock_pool_summary(pool, &summary) == 0 && summary.workers == 1);
    if (worked(paddock_pool_write_metrics(pool, metrics), NULL))
        expect(measured > 0 && !ferror(metrics));
    fault_disarm();
    fclose(trace);
    fclose(metrics);
    ledger_end_pool(pool);
}

TEST(profiling_and_metrics_report_their_own_failures_and_disturb_no_work)
{
    fault_sweep(report, NULL);
}

static void ask_capabilities(void *root)
{
    paddock_pool *pool = pool_with((paddock_pool_options){.sysroot = root}, "[pool]\nworkers = 1");
    paddock_capabilities capabilities;
    fault_arm();
    if (worked(paddock_pool_capabilities(pool, &capabilities), NULL))
        expect(capabilities.cores && capabilities.caches && capabilities.nodes);
    fault_disarm();
    ledger_end_pool(pool);
}

TEST(a_shortage_never_passes_for_a_missing_capability)
{
    char *root = root_new();
    root_add_machine(root, (struct root_machine){0});
    fault_sweep(ask_capabilities, root);
    root_free(root);
}

static bool child_is_refused(paddock_pool *pool)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        _exit(paddock_pool_state(pool) == -ECHILD);
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) && WEXITSTATUS(status);
}

static void start_and_fork(void *root)
{
    paddock_capabilities capabilities;
    paddock_pool *pool = fault_pool((paddock_pool_options){.sysroot = root});
    if (!pool)
        return;
    assert_ok(paddock_pool_capabilities(pool, &capabilities));
    assert_true(child_is_refused(pool) || strstr(capabilities.notes, "fork()"));
    ledger_end_pool(pool);
}

TEST(a_pool_notices_a_fork_or_says_that_it_cannot)
{
    if (emulated())
        skip();
    char *root = root_new();
    fault_sweep(start_and_fork, root);
    fault_refuse("madvise", EINVAL, start_and_fork, root);
    root_free(root);
}
