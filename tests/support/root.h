/* Temporary roots with made-up sysfs, procfs and cgroup files, for use as a sysroot.
 *
 * Paths are relative to the root. Whatever goes wrong fails the running cmocka test. */
#ifndef PADDOCK_TESTS_ROOT_H
#define PADDOCK_TESTS_ROOT_H

#include "base/cpuset.h"

#define ROOT_CPU "sys/devices/system/cpu"
#define ROOT_NODE "sys/devices/system/node"
#define ROOT_CGROUP "sys/fs/cgroup"

/* A machine numbered as x86 servers are: with C cores in all, core n has CPUs n, n + C and so on.
 * Each core has its own L1d, L1i and L2; each package is one NUMA node with one L3. Efficiency
 * cores have one thread each, come after all the other CPUs, and lie in the last package. */
struct root_machine {
    unsigned packages, cores, threads; /* cores in a package, threads in a core; 0: 1 */
    unsigned efficiency_cores;
};

/* Makes an empty directory and returns its path. root_free() removes it and all within. */
char *root_new(void);
void root_free(char *root);

/* Writes one file and a final newline, making its directories. A reader sees the old text or the
 * new, never a part. The path is given by the format. */
void root_write(const char *root, const char *text, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Removes a file, or a directory and all within. */
void root_remove(const char *root, const char *format, ...) __attribute__((format(printf, 2, 3)));

void root_add_machine(const char *root, struct root_machine machine);

/* Puts the process in a cgroup v2 container with this cpuset (such as "0-3") and this cpu.max
 * (such as "150000 100000"). Call it again to change them; NULL leaves one as it is. */
void root_set_container(const char *root, const char *cpus, const char *cpu_max);

/* The set that a kernel list names. */
paddock_cpuset root_cpus(const char *list);

/* Checks a set against a kernel list, and shows both if they differ. */
#define assert_cpu_list(set, list) assert_string_equal(cpuset_brief(set).text, list)

#endif
