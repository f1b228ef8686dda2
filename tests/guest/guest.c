/* Writes the guest's cgroup and CPU files directly, sharing no code with the library. */
#include "guest/guest.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define MOUNTS "/sys/fs/cgroup"

static const char *const hierarchies[] = {MOUNTS "/cpuset", MOUNTS "/cpu", MOUNTS "/unified",
                                          MOUNTS};
static atomic_uint epoch;

struct guest_text guest_format(const char *format, ...)
{
    struct guest_text result;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    assert_in_range(length, 0, sizeof result.text - 1);
    return result;
}

void guest_write(const char *path, const char *text)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (file < 0 || write(file, text, strlen(text)) != (ssize_t)strlen(text))
        fail_msg("cannot write \"%s\" to %s: %s", text, path, strerror(errno));
    assert_ok(close(file));
}

struct guest_text guest_read(const char *path)
{
    struct guest_text result = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, result.text, sizeof result.text - 1);
    if (length < 0)
        fail_msg("cannot read %s: %s", path, strerror(errno));
    if (length > 0 && result.text[length - 1] == '\n')
        result.text[length - 1] = '\0';
    assert_ok(close(file));
    return result;
}

static bool has_file(const char *directory, const char *file)
{
    return access(guest_format("%s/%s", directory, file).text, F_OK) == 0;
}

static bool is_mounted(const char *hierarchy)
{
    return has_file(hierarchy, "cgroup.procs");
}

bool guest_is_unified(const char *controller)
{
    return !has_file(MOUNTS, controller) && (is_mounted(MOUNTS) || is_mounted(MOUNTS "/unified"));
}

bool guest_has_cpusets(void)
{
    return has_file(MOUNTS, "cpuset") || guest_is_unified("cpuset");
}

bool guest_is_linux_6_1(void)
{
    struct utsname system;
    assert_ok(uname(&system));
    return strncmp(system.release, "6.1.", strlen("6.1.")) == 0;
}

void guest_need_cpusets(void)
{
    if (guest_has_cpusets())
        return;
    if (guest_is_linux_6_1())
        fail_msg("Linux 6.1 has v1 cpusets, but they are not mounted");
    skip();
}

struct guest_text guest_cgroup(const char *name)
{
    return guest_format("/test-%d%s%s", getpid(), *name ? "/" : "", name);
}

struct guest_text guest_file(const char *name, const char *file)
{
    struct guest_text controller = guest_format("%.*s", (int)strcspn(file, "."), file);
    const char *mount = controller.text;
    if (guest_is_unified(controller.text))
        mount = is_mounted(MOUNTS) ? "." : "unified";
    return guest_format(MOUNTS "/%s%s/%s", mount, guest_cgroup(name).text, file);
}

glob_t guest_list(const char *name, const char *pattern)
{
    glob_t found = {0};
    for (size_t i = 0; i < COUNT_OF(hierarchies); i++) {
        struct guest_text path =
            guest_format("%s%s/%s", hierarchies[i], guest_cgroup(name).text, pattern);
        int result = glob(path.text, i ? GLOB_APPEND : 0, NULL, &found);
        assert_true(result == 0 || result == GLOB_NOMATCH);
    }
    return found;
}

/* Writes the file in each hierarchy that has it. */
static void write_everywhere(const char *name, const char *file, const char *text)
{
    glob_t found = guest_list(name, file);
    for (size_t i = 0; i < found.gl_pathc; i++)
        guest_write(found.gl_pathv[i], text);
    globfree(&found);
}

static void hand_down(const char *directory, const char *controller)
{
    if (guest_is_unified(controller))
        guest_write(guest_format("%s/../cgroup.subtree_control", directory).text,
                    guest_format("+%s", controller).text);
}

static void inherit(const char *directory, const char *file)
{
    guest_write(guest_format("%s/%s", directory, file).text,
                guest_read(guest_format("%s/../%s", directory, file).text).text);
}

static void make_directories(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(hierarchies); i++) {
        struct guest_text path = guest_format("%s%s", hierarchies[i], guest_cgroup(name).text);
        if (!is_mounted(hierarchies[i]) || is_mounted(path.text))
            continue;
        assert_return_code(mkdir(path.text, 0755), errno);
        if (has_file(path.text, "cgroup.controllers")) {
            hand_down(path.text, "cpu");
            hand_down(path.text, "cpuset");
        } else if (has_file(path.text, "cpuset.cpus")) {
            inherit(path.text, "cpuset.cpus");
            inherit(path.text, "cpuset.mems");
        }
    }
}

void guest_make_cgroup(const char *name)
{
    make_directories("");
    make_directories(name);
}

void guest_make_threaded(const char *name)
{
    guest_make_cgroup(name);
    write_everywhere(name, "cgroup.type", "threaded");
}

void guest_enter(const char *name)
{
    atomic_fetch_add(&epoch, 1);
    write_everywhere(name, "cgroup.procs", "0");
    atomic_fetch_add(&epoch, 1);
}

void guest_enter_pod(void)
{
    guest_make_cgroup("pod");
    if (guest_has_cpusets())
        guest_set_cpus("pod", "0-7");
    guest_make_cgroup("pod/app");
    guest_enter("pod/app");
}

static void change_cpus(const char *path, const char *text)
{
    atomic_fetch_add(&epoch, 1);
    guest_write(path, text);
    atomic_fetch_add(&epoch, 1);
}

void guest_set_cpus(const char *name, const char *cpus)
{
    guest_need_cpusets();
    change_cpus(guest_file(name, "cpuset.cpus").text, cpus);
}

void guest_set_online(unsigned cpu, bool online)
{
    change_cpus(guest_format("/sys/devices/system/cpu/cpu%u/online", cpu).text, online ? "1" : "0");
}

unsigned guest_epoch(void)
{
    return atomic_load(&epoch);
}

void guest_set_period(const char *name, unsigned milliseconds, double cpus)
{
    unsigned period = milliseconds * 1000;
    struct guest_text quota = guest_format("%.0f", cpus * period);
    if (guest_is_unified("cpu")) {
        guest_write(guest_file(name, "cpu.max").text,
                    guest_format("%s %u", cpus > 0 ? quota.text : "max", period).text);
        return;
    }
    guest_write(guest_file(name, "cpu.cfs_period_us").text, guest_format("%u", period).text);
    guest_write(guest_file(name, "cpu.cfs_quota_us").text, cpus > 0 ? quota.text : "-1");
}

void guest_set_quota(const char *name, double cpus)
{
    guest_set_period(name, 100, cpus);
}

void guest_taskset(const char *cpus)
{
    paddock_cpuset mask;
    assert_ok(paddock_cpuset_parse(&mask, cpus, NULL));
    assert_return_code(sched_setaffinity(0, sizeof mask, (cpu_set_t *)&mask), errno);
}

void guest_delegate(const char *name)
{
    static const char *const files[] = {".", "cgroup.procs", "cgroup.threads",
                                        "cgroup.subtree_control", "tasks"};
    for (size_t file = 0; file < COUNT_OF(files); file++) {
        glob_t found = guest_list(name, files[file]);
        for (size_t i = 0; i < found.gl_pathc; i++)
            assert_return_code(chown(found.gl_pathv[i], GUEST_NOBODY, GUEST_NOBODY), errno);
        globfree(&found);
    }
}

void guest_become_nobody(void)
{
    assert_return_code(setgid(GUEST_NOBODY), errno);
    assert_return_code(setuid(GUEST_NOBODY), errno);
}
