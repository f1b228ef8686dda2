/* Changes the guest as an administrator would, on whichever cgroup versions it has mounted.
 *
 *     node 0:  cores 0-1  2-3  4-5
 *     node 1:  cores 6-7  8-9  10-11     8-11 are isolated, so a test starts with the mask 0-7
 *
 * Each test is a process of its own, and its cgroups are named from a directory of its own, so it
 * need not put anything back. Whatever goes wrong fails the running test. */
#ifndef PADDOCK_TESTS_GUEST_H
#define PADDOCK_TESTS_GUEST_H

#include "guest/observe.h"

#include <glob.h>

enum { GUEST_NOBODY = 65534 };

struct guest_text {
    char text[1024];
};

struct guest_text guest_format(const char *format, ...) PRINTF_LIKE(1);
void guest_write(const char *path, const char *text);
struct guest_text guest_read(const char *path);

bool guest_is_linux_6_1(void);

/* Tells whether "cpu" or "cpuset" is mounted as v2. */
bool guest_is_unified(const char *controller);

/* Debian builds 6.12 without v1 cpusets. Where there are none, all that needs one skips the test.
 */
bool guest_has_cpusets(void);
void guest_need_cpusets(void);

/* A cgroup's path from the hierarchy's root, and one of its files, such as "cpu.stat". */
struct guest_text guest_cgroup(const char *name);
struct guest_text guest_file(const char *name, const char *file);

/* Lists what matches `pattern` within a cgroup, in every hierarchy. Use globfree() on it. */
glob_t guest_list(const char *name, const char *pattern);

/* Makes a cgroup with no limits. On v2, its parent hands down cpu and cpuset. */
void guest_make_cgroup(const char *name);

/* The same, for one that takes single threads. */
void guest_make_threaded(const char *name);

/* Moves this process. */
void guest_enter(const char *name);

/* Makes "pod" and "pod/app", and enters the second with the CPUs 0-7. */
void guest_enter_pod(void);

void guest_set_cpus(const char *name, const char *cpus);
void guest_set_quota(const char *name, double cpus); /* 0: none */
void guest_set_period(const char *name, unsigned milliseconds, double cpus);
void guest_set_online(unsigned cpu, bool online);

/* Rises before and after each change of CPUs, so it is odd during one. */
unsigned guest_epoch(void);

/* Narrows the calling thread's mask. */
void guest_taskset(const char *cpus);

/* Gives a cgroup to GUEST_NOBODY, and makes this process that user's. */
void guest_delegate(const char *name);
void guest_become_nobody(void);

#endif
