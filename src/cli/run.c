/* `paddock run`: rehearses a file under load, on real threads. */
#include "cli/run.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Enough for several seconds of the default load, in a trace that Perfetto still opens quickly. */
enum { TRACE_EVENTS = 500000 };

static void read_policies(struct run *run)
{
    (void)paddock_pool_summary(run->pool, &run->summary);
    for (struct run_group *group = run->groups; group < run->groups + run->group_count; group++)
        (void)paddock_group_policy(group->handle, &group->policy);
}

static void drive(struct run *run)
{
    for (size_t i = 0; i < run->group_count; i++)
        run->groups[i].handle = paddock_pool_group(run->pool, run->groups[i].name);
    read_policies(run);
    run_print_start(run);
    run_drive(run);
    /* A fallback may have come to light only when a worker tried to bind. */
    read_policies(run);
}

static bool is_same_file(const char *first, const char *second)
{
    struct stat a;
    struct stat b;
    return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static enum cli_status drive_with_trace(struct run *run, const char *path)
{
    if (is_same_file(path, run->request->operand))
        return cli_fail("%s: the trace would overwrite the settings", path);
    const paddock_profile_options options = {.has_capacity = true, .capacity = TRACE_EVENTS};
    int result = paddock_profile_start(run->pool, &options);
    if (result < 0)
        return cli_fail("cannot start profiling: %s", strerror(-result));
    FILE *out = fopen(path, "we");
    if (!out)
        return cli_fail("%s: %s", path, strerror(errno));

    drive(run);
    paddock_profile_state state = {0};
    (void)paddock_profile_status(run->pool, &state);
    result = paddock_profile_write_trace(run->pool, out);
    if (fclose(out) != 0)
        result = -errno;
    if (result < 0)
        return cli_fail("%s: %s", path, strerror(-result));
    if (state.dropped > 0)
        (void)fprintf(stderr,
                      "paddock: %s has the first %d events and lacks %" PRIu64
                      " more; a shorter run would fit\n",
                      path, TRACE_EVENTS, state.dropped);
    return CLI_OK;
}

static enum cli_status rehearse(struct run *run)
{
    const paddock_pool_options options = {.settings = run->settings};
    paddock_error error;
    if (paddock_pool_new(&run->pool, &options, &error) < 0)
        return cli_fail("%s: %s", run->request->operand, error.message);
    enum cli_status status = CLI_OK;
    if (run->request->trace)
        status = drive_with_trace(run, run->request->trace);
    else
        drive(run);
    (void)paddock_pool_free(run->pool);
    return status;
}

/* A signal ends the load early, and takes its usual effect once all is reported and removed. */
static void block_stop_signals(struct run *run, sigset_t *before)
{
    struct sigaction hangup;
    (void)sigemptyset(&run->stop_signals);
    (void)sigaddset(&run->stop_signals, SIGINT);
    (void)sigaddset(&run->stop_signals, SIGTERM);
    (void)sigaddset(&run->stop_signals, SIGPIPE);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as by nohup */
        (void)sigaddset(&run->stop_signals, SIGHUP);
    (void)pthread_sigmask(SIG_BLOCK, &run->stop_signals, before);
}

enum cli_status cli_run(const struct cli_request *request)
{
    struct run run = {.request = request};
    enum cli_status status = run_read_options(&run);
    if (status == CLI_OK) {
        sigset_t before;
        block_stop_signals(&run, &before);
        status = request->cpus || request->quota ? run_in_cgroup(&run, rehearse) : rehearse(&run);
        if (run.end && run_print_result(&run) != CLI_OK)
            status = CLI_FAILED;
        if (run.stopped_by) {
            (void)fflush(stdout);
            (void)signal(run.stopped_by, SIG_DFL);
            (void)raise(run.stopped_by);
        }
        (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    free(run.loads);
    free(run.groups);
    paddock_settings_free(run.settings);
    return status;
}
