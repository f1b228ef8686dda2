/* Runs a command in a temporary cgroup with a CPU quota, and reports how often it was throttled:
 *
 *     limit quota=CPUS [neighbour=CPUS] [warm=SECONDS] -- COMMAND...
 *
 * The neighbour is a second process in the cgroup that uses up to one CPU. Periods are
 * counted once the command has had time to warm up. */
#include "bench/common/harness.h"
#include "cgroup/temporary.h"
#include "plan/machine.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SKIPPED = 77 };

static sigset_t handled;
static double neighbour_cpus, warm;

static pid_t start_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL, 0UL, 0UL, 0UL);
        sigprocmask(SIG_UNBLOCK, &handled, NULL);
    }
    return child;
}

/* Returns whether the child had already succeeded. */
static bool end_child(pid_t child)
{
    int status;
    return child > 0 && kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child &&
           status == 0;
}

static void be_neighbour(double cpus)
{
    for (;;) {
        uint64_t next = clock_now() + 2 * MILLISECOND;
        burn((uint64_t)(cpus * 2 * MILLISECOND));
        sleep_until(next);
    }
}

static bool run(char **command, struct machine *machine, struct machine_throttling *before)
{
    pid_t neighbour = neighbour_cpus > 0 ? start_child() : 0;
    if (neighbour_cpus > 0 && neighbour == 0)
        be_neighbour(neighbour_cpus);
    pid_t child = neighbour >= 0 ? start_child() : -1;
    if (child == 0) {
        execvp(command[0], command);
        fail("%s: %s", command[0], strerror(errno));
    }

    int received;
    sleep_for((uint64_t)(warm * 1e9));
    *before = machine_throttling(machine);
    if (child > 0)
        sigwait(&handled, &received);
    end_child(neighbour);
    return end_child(child);
}

static bool run_inside(struct temporary_cgroup *cgroup, char **command)
{
    paddock_error error;
    struct machine *machine = NULL;
    paddock_topology topology = {0};
    paddock_capabilities capabilities;
    /* Reading the machine is what finds the cgroup whose periods are counted. */
    if (temporary_cgroup_enter(cgroup, &error) || machine_open(&machine, NULL, NULL, &error) ||
        machine_read(machine, 0, &topology, &capabilities, &error)) {
        fprintf(stderr, "limit: %s\n", error.message);
        machine_close(machine);
        return false;
    }
    paddock_topology_clear(&topology);
    struct machine_throttling before;
    bool succeeded = run(command, machine, &before);
    struct machine_throttling counts = machine_throttling(machine);
    machine_close(machine);
    if (counts.periods > before.periods) {
        report("throttled", 100 * (double)(counts.throttled - before.throttled) /
                                (double)(counts.periods - before.periods));
        report_print();
    }
    return succeeded;
}

/* Signals that would end this process are waited for instead, so that the cgroup is removed. */
static void hold_signals(void)
{
    static const int signals[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};
    sigemptyset(&handled);
    for (size_t i = 0; i < LENGTH(signals); i++)
        sigaddset(&handled, signals[i]);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
}

int main(int argc, char **argv)
{
    int dashes = 1;
    while (dashes < argc && strcmp(argv[dashes], "--") != 0)
        dashes++;
    if (dashes + 1 >= argc)
        fail("usage: limit quota=CPUS [neighbour=CPUS] [warm=SECONDS] -- COMMAND...");
    param_init(dashes - 1, argv + 1);
    struct temporary_limits limits = {.quota = param_real("quota", 1)};
    neighbour_cpus = param_real("neighbour", 0);
    warm = param_real("warm", 0);
    param_require_all_read();

    hold_signals();
    paddock_error error;
    struct temporary_cgroup *cgroup;
    int result = temporary_cgroup_new(&cgroup, &limits, &error);
    if (result) {
        fprintf(stderr, "limit: %s\n", error.message);
        return result == -EACCES ? SKIPPED : 1;
    }
    bool succeeded = run_inside(cgroup, argv + dashes + 1);
    if (temporary_cgroup_free(cgroup, &error))
        fail("%s", error.message);
    return succeeded ? 0 : 1;
}
