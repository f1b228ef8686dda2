/* What procfs says of the test's own process, and children in which to change it for good. */
#include "support/process.h"

#include "support/test.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SKIPPED = 77 };

struct line {
    char text[256];
};

/* Empty if the thread has gone. */
static struct line thread_file(int thread, const char *name)
{
    struct line line = {""};
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return line;
    if (!fgets(line.text, sizeof line.text, file))
        line.text[0] = '\0';
    fclose(file);
    return line;
}

/* Counts the entries of a directory of numbers for which `counts` is true. */
static unsigned count_entries(const char *path, bool (*counts)(int number))
{
    DIR *directory = opendir(path);
    assert_non_null(directory);
    unsigned count = 0;
    for (struct dirent *entry = readdir(directory); entry; entry = readdir(directory))
        count += entry->d_name[0] != '.' && counts((int)strtol(entry->d_name, NULL, 10));
    closedir(directory);
    return count;
}

static bool is_named(int thread)
{
    struct line name = thread_file(thread, "comm");
    struct line program = thread_file(getpid(), "comm");
    return name.text[0] && strcmp(name.text, program.text) != 0;
}

unsigned named_threads(void)
{
    return count_entries("/proc/self/task", is_named);
}

bool thread_sleeps(int thread)
{
    struct line stat = thread_file(thread, "stat");
    return strstr(stat.text, ") S ") != NULL;
}

static bool is_open(int descriptor)
{
    return fcntl(descriptor, F_GETFD) >= 0;
}

static bool is_inherited(int descriptor)
{
    return fcntl(descriptor, F_GETFD) == 0;
}

unsigned open_descriptors(bool only_inherited)
{
    return count_entries("/proc/self/fd", only_inherited ? is_inherited : is_open);
}

int child_run(void (*body)(void *arg), void *arg)
{
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        /* A failed assertion would otherwise go on to the next test, in both processes. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        watchdog_reset(NULL);
        body(arg);
        _exit(0);
    }
    int status;
    assert_int_equal(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), child);
    return status;
}

void child_judge(int status)
{
    if (WIFSIGNALED(status))
        fail_msg("the child was ended by a signal: %s", strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) == SKIPPED)
        skip();
    assert_int_equal(WEXITSTATUS(status), 0);
}

void in_child(void (*body)(void *arg), void *arg)
{
    child_judge(child_run(body, arg));
}

void child_skip(void)
{
    _exit(SKIPPED);
}

bool emulated(void)
{
    const char *emulator = getenv("EMULATOR");
    return emulator && *emulator;
}
