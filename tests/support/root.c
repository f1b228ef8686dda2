/* Temporary roots with made-up sysfs, procfs and cgroup files, for use as a sysroot. */
#include "support/root.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

enum { OPEN_DIRECTORIES = 16 };

char *root_new(void)
{
    const char *parent = getenv("TMPDIR");
    char *root = NULL;
    assert_true(asprintf(&root, "%s/paddock-root-XXXXXX", parent && *parent ? parent : "/tmp") > 0);
    assert_non_null(mkdtemp(root));
    return root;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void remove_tree(const char *path)
{
    assert_int_equal(nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS), 0);
}

void root_free(char *root)
{
    remove_tree(root);
    free(root);
}

__attribute__((format(printf, 3, 0))) static void join(char path[PATH_MAX], const char *root,
                                                       const char *format, va_list arguments)
{
    int used = snprintf(path, PATH_MAX, "%s/", root);
    assert_in_range(used, 1, PATH_MAX - 1);
    used += vsnprintf(path + used, (size_t)(PATH_MAX - used), format, arguments);
    assert_in_range(used, 1, PATH_MAX - 1);
}

/* Makes the directories that lead to `path`, starting from the deepest that exists. */
static void make_parents(char *path)
{
    char *slash = strrchr(path, '/');
    *slash = '\0';
    if (mkdir(path, 0755) < 0 && errno == ENOENT) {
        make_parents(path);
        assert_int_equal(mkdir(path, 0755), 0);
    }
    *slash = '/';
}

void root_write(const char *root, const char *text, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    join(path, root, format, arguments);
    va_end(arguments);
    make_parents(path);

    char draft[PATH_MAX + 1];
    (void)snprintf(draft, sizeof draft, "%s~", path);
    FILE *file = fopen(draft, "we");
    assert_non_null(file);
    assert_true(fprintf(file, "%s\n", text) > 0);
    assert_int_equal(fclose(file), 0);
    assert_int_equal(rename(draft, path), 0);
}

void root_remove(const char *root, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    join(path, root, format, arguments);
    va_end(arguments);
    remove_tree(path);
}

paddock_cpuset root_cpus(const char *list)
{
    paddock_cpuset set;
    assert_int_equal(paddock_cpuset_parse(&set, list, NULL), 0);
    return set;
}

static unsigned performance_cpus(const struct root_machine *machine)
{
    return machine->packages * machine->cores * machine->threads;
}

static paddock_cpuset core_of(const struct root_machine *machine, unsigned cpu)
{
    paddock_cpuset core = {0};
    unsigned cores = machine->packages * machine->cores;
    cpuset_add_range(&core, cpu, cpu);
    for (unsigned sibling = cpu % cores; sibling < performance_cpus(machine); sibling += cores)
        if (cpu < performance_cpus(machine))
            cpuset_add_range(&core, sibling, sibling);
    return core;
}

static paddock_cpuset package_cpus(const struct root_machine *machine, unsigned package)
{
    paddock_cpuset cpus = {0};
    for (unsigned thread = 0; thread < machine->threads; thread++) {
        unsigned first = (thread * machine->packages + package) * machine->cores;
        cpuset_add_range(&cpus, first, first + machine->cores - 1);
    }
    if (package == machine->packages - 1 && machine->efficiency_cores > 0)
        cpuset_add_range(&cpus, performance_cpus(machine),
                         performance_cpus(machine) + machine->efficiency_cores - 1);
    return cpus;
}

static void add_cpu(const char *root, unsigned cpu, const char *core, const char *package)
{
    const struct {
        const char *level, *type, *size, *cpus;
    } caches[] = {{"1", "Data", "32K", core},
                  {"1", "Instruction", "32K", core},
                  {"2", "Unified", "1024K", core},
                  {"3", "Unified", "32768K", package}};
    root_write(root, core, ROOT_CPU "/cpu%u/topology/core_cpus_list", cpu);
    root_write(root, package, ROOT_CPU "/cpu%u/topology/package_cpus_list", cpu);
    for (size_t i = 0; i < sizeof caches / sizeof *caches; i++) {
        char cache[PATH_MAX];
        (void)snprintf(cache, sizeof cache, ROOT_CPU "/cpu%u/cache/index%zu", cpu, i);
        root_write(root, caches[i].level, "%s/level", cache);
        root_write(root, caches[i].type, "%s/type", cache);
        root_write(root, caches[i].size, "%s/size", cache);
        root_write(root, caches[i].cpus, "%s/shared_cpu_list", cache);
        root_write(root, "64", "%s/coherency_line_size", cache);
    }
}

static void add_package(const char *root, const struct root_machine *machine, unsigned package)
{
    paddock_cpuset cpus = package_cpus(machine, package);
    struct cpuset_brief list = cpuset_brief(&cpus);
    root_write(root, list.text, ROOT_NODE "/node%u/cpulist", package);

    char *distances = calloc(machine->packages + 1, sizeof "10");
    assert_non_null(distances);
    char *end = distances;
    for (unsigned other = 0; other < machine->packages; other++)
        end = stpcpy(end, other == package ? "10 " : "21 ");
    root_write(root, distances, ROOT_NODE "/node%u/distance", package);
    free(distances);

    CPUSET_FOR_EACH(cpu, &cpus) {
        paddock_cpuset core = core_of(machine, (unsigned)cpu);
        add_cpu(root, (unsigned)cpu, cpuset_brief(&core).text, list.text);
        if (machine->efficiency_cores > 0)
            root_write(root, (unsigned)cpu < performance_cpus(machine) ? "1024" : "512",
                       ROOT_CPU "/cpu%d/cpu_capacity", cpu);
    }
}

void root_add_machine(const char *root, struct root_machine machine)
{
    machine.packages += machine.packages == 0;
    machine.cores += machine.cores == 0;
    machine.threads += machine.threads == 0;
    paddock_cpuset online = {0};
    cpuset_add_range(&online, 0, performance_cpus(&machine) + machine.efficiency_cores - 1);
    root_write(root, cpuset_brief(&online).text, ROOT_CPU "/online");
    for (unsigned package = 0; package < machine.packages; package++)
        add_package(root, &machine, package);
}

void root_set_container(const char *root, const char *cpus, const char *cpu_max)
{
    if (cpus)
        root_write(root, cpus, ROOT_CGROUP "/cpuset.cpus.effective");
    if (cpu_max)
        root_write(root, cpu_max, ROOT_CGROUP "/cpu.max");
    root_write(root, "30 25 0:26 / /" ROOT_CGROUP " ro - cgroup2 cgroup2 rw",
               "proc/self/mountinfo");
    root_write(root, "0::/", "proc/self/cgroup");
}
