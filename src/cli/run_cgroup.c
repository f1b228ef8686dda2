/* Puts `paddock run` in a temporary cgroup, which is removed however the command ends. */
#include "cgroup/temporary.h"
#include "cli/run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Prints a space and one word, quoted if a shell needs that. */
static void print_word(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./%";
    if (!word[strspn(word, plain)]) {
        (void)fprintf(stderr, " %s", word);
        return;
    }
    (void)fputs(" '", stderr);
    for (; *word; word++)
        (void)(*word == '\'' ? fputs("'\\''", stderr) : fputc(*word, stderr));
    (void)fputc('\'', stderr);
}

static void print_option(const char *name, const char *value)
{
    if (value) {
        print_word(name);
        print_word(value);
    }
}

static void print_command(const struct cli_request *request, const char *program)
{
    print_word(program);
    print_option("run", request->operand);
    print_option("--seconds", request->seconds);
    for (size_t i = 0; i < request->load_count; i++)
        print_option("--load", request->loads[i]);
    print_option("--trace", request->trace);
    (void)fputs(request->json ? " --json\n" : "\n", stderr);
}

static void print_equivalents(const struct run *run)
{
    char *cpus = cli_cpu_list(&run->cpus);
    (void)fputs("\nEither of these runs under the same limits:\n\n  sudo systemd-run --scope",
                stderr);
    if (*cpus)
        (void)fprintf(stderr, " -p AllowedCPUs=%s", cpus);
    if (run->quota > 0)
        (void)fprintf(stderr, " -p CPUQuota=%g%%", run->quota * 100);
    print_command(run->request, program_invocation_name);

    (void)fputs("  docker run --rm", stderr);
    if (*cpus)
        (void)fprintf(stderr, " --cpuset-cpus=%s", cpus);
    if (run->quota > 0)
        (void)fprintf(stderr, " --cpus=%g", run->quota);
    (void)fputs(" -v \"$PWD:$PWD\" -w \"$PWD\" IMAGE", stderr);
    print_command(run->request, "paddock");
    (void)fputs("\nFor Docker, IMAGE needs paddock, and the file must be beneath this directory.\n",
                stderr);
    free(cpus);
}

/* A process outside the cgroup that removes it if the command crashes or is killed. */
struct janitor {
    pid_t pid;
    int lifeline; /* a pipe that only the command holds open */
};

static _Noreturn void keep_watch(struct temporary_cgroup *cgroup, int lifeline)
{
    /* A session of its own keeps it clear of a signal to the whole process group. */
    (void)setsid();
    char nothing;
    (void)TEMP_FAILURE_RETRY(read(lifeline, &nothing, 1));
    /* A dying process closes its descriptors a moment before it leaves its cgroup. */
    (void)usleep(100000);
    paddock_error error;
    _exit(temporary_cgroup_free(cgroup, &error) < 0 ? (int)cli_fail("%s", error.message) : 0);
}

static enum cli_status hire_janitor(struct janitor *janitor, struct temporary_cgroup *cgroup)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return cli_fail("cannot make a pipe: %s", strerror(errno));
    janitor->lifeline = ends[1];
    janitor->pid = fork();
    if (janitor->pid == 0) {
        (void)close(ends[1]);
        keep_watch(cgroup, ends[0]);
    }
    enum cli_status status =
        janitor->pid < 0 ? cli_fail("cannot start a process: %s", strerror(errno)) : CLI_OK;
    (void)close(ends[0]);
    return status;
}

static void dismiss_janitor(const struct janitor *janitor)
{
    if (janitor->pid > 0) {
        (void)kill(janitor->pid, SIGKILL);
        (void)TEMP_FAILURE_RETRY(waitpid(janitor->pid, NULL, 0));
    }
    if (janitor->lifeline >= 0)
        (void)close(janitor->lifeline);
}

enum cli_status run_in_cgroup(struct run *run, enum cli_status (*body)(struct run *run))
{
    const struct temporary_limits limits = {.cpus = run->cpus, .quota = run->quota};
    struct temporary_cgroup *cgroup = NULL;
    struct janitor janitor = {-1, -1};
    paddock_error error;
    enum cli_status status = CLI_OK;

    int result = temporary_cgroup_new(&cgroup, &limits, &error);
    if (result == 0)
        status = hire_janitor(&janitor, cgroup);
    if (result == 0 && status == CLI_OK)
        result = temporary_cgroup_enter(cgroup, &error);
    if (result < 0)
        status = cli_fail("%s", error.message);
    if (result == -EACCES)
        print_equivalents(run);
    if (status == CLI_OK)
        status = body(run);

    if (temporary_cgroup_free(cgroup, &error) < 0)
        status = cli_fail("%s", error.message);
    dismiss_janitor(&janitor);
    return status;
}
