/* Child processes on a pipe. */
#include "guest/child.h"

#include "guest/guest.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct child child_start(const char *format, ...)
{
    char *command = NULL;
    va_list arguments;
    va_start(arguments, format);
    assert_true(vasprintf(&command, format, arguments) > 0);
    va_end(arguments);
    print_message("$ %s\n", command);
    struct guest_text line = guest_format("exec 2>&1; exec %s", command);
    free(command);

    int ends[2];
    posix_spawn_file_actions_t actions;
    assert_return_code(pipe2(ends, O_CLOEXEC), errno);
    assert_ok(posix_spawn_file_actions_init(&actions));
    assert_ok(posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO));
    struct child child = {.pipe = fdopen(ends[0], "r")};
    assert_non_null(child.pipe);
    assert_ok(posix_spawn(&child.pid, "/bin/busybox", &actions, NULL,
                          (char *[]){"sh", "-c", line.text, NULL}, environ));
    assert_ok(posix_spawn_file_actions_destroy(&actions));
    assert_ok(close(ends[1]));
    return child;
}

const char *child_read_line(struct child *child)
{
    size_t used = strlen(child->output);
    assert_true(used < sizeof child->output - 1);
    const char *line = fgets(child->output + used, (int)(sizeof child->output - used), child->pipe);
    if (line)
        print_message("| %s", line);
    return line;
}

int child_finish(struct child *child)
{
    while (child_read_line(child))
        continue;
    assert_ok(fclose(child->pipe));
    int status;
    assert_int_equal(waitpid(child->pid, &status, 0), child->pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}
