/* Starts another program, and collects what it prints on both outputs. */
#ifndef PADDOCK_TESTS_CHILD_H
#define PADDOCK_TESTS_CHILD_H

#include "support/pools.h"

#include <sys/types.h>

struct child {
    pid_t pid;
    FILE *pipe;
    char output[16384]; /* all that has been read */
};

/* Takes one shell command. The program replaces the shell, so `pid` is its own. */
struct child child_start(const char *format, ...) PRINTF_LIKE(1);

/* Returns the next line within `output`, or NULL at the end. It is shown if the test fails. */
const char *child_read_line(struct child *child);

/* Reads to the end and waits. Returns the exit status, or the negated signal that ended it. */
int child_finish(struct child *child);

#endif
