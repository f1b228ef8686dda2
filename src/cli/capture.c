/* `paddock capture`: copies the files that --sysroot reads, for a bug report.
 *
 * It takes them for every CPU, eligible or not, so that a fault in the reading can be found too.
 * Of the process's status and mounts it keeps only the lines that are read. */
#include "base/cpuset.h"
#include "base/file.h"
#include "cgroup/parse.h"
#include "cgroup/place.h"
#include "cli/cli.h"
#include "sysfs/sysfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define EACH_CPU SYSFS_CPU "/cpu[0-9]*"

static const char *const sysfs_patterns[] = {
    SYSFS_CPU "/isolated",
    EACH_CPU "/{online,cpu_capacity,acpi_cppc/nominal_perf,cpufreq/base_frequency}",
    EACH_CPU "/topology/{core_cpus,thread_siblings,package_cpus,core_siblings}{,_list}",
    EACH_CPU "/cache/index*/{level,type,size,coherency_line_size,shared_cpu_map,shared_cpu_list}",
    SYSFS_NODE "/node[0-9]*/{cpumap,cpulist,distance}",
    "/sys/devices/{cpu_core,cpu_atom}/cpus",
};

/* These count even when they are empty. */
static const char *const directory_patterns[] = {EACH_CPU, SYSFS_NODE "/node[0-9]*"};

static const char *const cgroup_files[] = {
    "cpu.max",
    "cpu.cfs_quota_us",
    "cpu.cfs_period_us",
    "cpuset.cpus.effective",
    "cpuset.cpus",
    "cpuset.effective_cpus",
    "cpus",
    "effective_cpus",
};

/* The machine's root is the working directory, so that its name needs no quoting in a pattern. */
#define SOURCE "."

/* Every path starts with "/". After the first failure, nothing more is written. */
struct capture {
    const char *name;
    int directory;
    unsigned files;
    enum cli_status status;
};

static void fail(struct capture *capture, const char *verb, const char *top, const char *path,
                 int code)
{
    if (capture->status == CLI_OK)
        capture->status = cli_fail("cannot %s %s%s: %s", verb, top, path, strerror(code));
}

/* Makes the directories in the first `length` bytes of `path`. Returns 0 or an errno. */
static int make_directories(int parent, const char *path, size_t length)
{
    char part[2 * PATH_MAX];
    for (size_t end = 1; end <= length && end < sizeof part; end++) {
        if (end < length && path[end] != '/')
            continue;
        (void)snprintf(part, sizeof part, "%.*s", (int)end, path);
        if (mkdirat(parent, part, 0777) < 0 && errno != EEXIST)
            return errno;
    }
    return 0;
}

static void add_directory(struct capture *capture, const char *path, size_t length)
{
    int code = length > 1 ? make_directories(capture->directory, path + 1, length - 1) : 0;
    if (code)
        fail(capture, "make", capture->name, path, code);
}

static void add_file(struct capture *capture, const char *path, const char *text)
{
    add_directory(capture, path, (size_t)(strrchr(path, '/') - path));
    if (capture->status != CLI_OK)
        return;
    int file = openat(capture->directory, path + 1, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 && errno == EEXIST) /* two controllers can share one directory */
        return;
    if (file < 0 || dprintf(file, "%s", text) < 0)
        fail(capture, "write", capture->name, path, errno);
    if (file >= 0 && close(file) < 0)
        fail(capture, "write", capture->name, path, errno);
    capture->files++;
}

/* A file that cannot be read is left out, which is how the reader would have found it. */
static char *load(struct capture *capture, const char *path)
{
    char *text = NULL;
    int result = file_load(&text, CGROUP_MOUNTINFO_LIMIT, SOURCE, "%s", path);
    if (file_is_shortage(result))
        fail(capture, "read", "", path, -result);
    return text;
}

static void copy_file(struct capture *capture, const char *path)
{
    char *text = load(capture, path);
    if (text)
        add_file(capture, path, text);
    free(text);
}

static void copy_directory(struct capture *capture, const char *path)
{
    add_directory(capture, path, strlen(path));
}

static void for_each_match(struct capture *capture, const char *pattern,
                           void (*copy)(struct capture *capture, const char *path))
{
    char relative[PATH_MAX];
    (void)snprintf(relative, sizeof relative, SOURCE "%s", pattern);
    glob_t found = {0};
    if (glob(relative, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE)
        fail(capture, "list", "", pattern, ENOMEM);
    for (size_t i = 0; i < found.gl_pathc; i++)
        copy(capture, found.gl_pathv[i] + strlen(SOURCE));
    globfree(&found);
}

static void copy_sysfs(struct capture *capture, const paddock_cpuset *eligible)
{
    /* Under lxcfs this file is invented, and a replay would believe it. */
    paddock_cpuset online;
    if (sysfs_read_online(SOURCE, &online) == 0 && cpuset_within(eligible, &online))
        copy_file(capture, SYSFS_CPU "/online");
    for (size_t i = 0; i < sizeof directory_patterns / sizeof *directory_patterns; i++)
        for_each_match(capture, directory_patterns[i], copy_directory);
    for (size_t i = 0; i < sizeof sysfs_patterns / sizeof *sysfs_patterns; i++)
        for_each_match(capture, sysfs_patterns[i], copy_file);
}

static void copy_cgroup_mounts(struct capture *capture)
{
    char *text = load(capture, "/proc/self/mountinfo");
    if (!text)
        return;
    char *kept = cli_allocate(strlen(text) + 2, 1);
    char *end = kept;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *at = line;
        struct cgroup_mount mount;
        bool wanted = false;
        if (cgroup_parse_mount(&at, &mount))
            for (enum cgroup_hierarchy each = 0; each < HIERARCHY_COUNT; each++)
                wanted |= cgroup_mount_serves(&mount, cgroup_hierarchy_controller(each));
        if (wanted)
            end = stpcpy(stpcpy(end, line), "\n");
    }
    add_file(capture, "/proc/self/mountinfo", kept);
    free(kept);
    free(text);
}

static void copy_cgroup(struct capture *capture, const struct cgroup_place *place)
{
    char path[3 * PATH_MAX];
    size_t level = place->length;
    (void)snprintf(path, sizeof path, PLACE_FORMAT, PLACE_AT(place, level));
    if (place->exists)
        copy_directory(capture, path);
    do {
        for (size_t i = 0; i < sizeof cgroup_files / sizeof *cgroup_files; i++) {
            (void)snprintf(path, sizeof path, PLACE_FORMAT "/%s", PLACE_AT(place, level),
                           cgroup_files[i]);
            copy_file(capture, path);
        }
    } while (cgroup_place_ascend(place, &level));
}

static void copy_cgroups(struct capture *capture)
{
    struct cgroup_view view = {.root = SOURCE};
    int result = cgroup_view_update(&view);
    if (result < 0)
        fail(capture, "read", "", "/proc/self/cgroup", -result);
    if (view.membership)
        add_file(capture, "/proc/self/cgroup", view.membership);
    copy_cgroup_mounts(capture);
    for (size_t i = 0; i < HIERARCHY_COUNT; i++)
        if (view.places[i].path)
            copy_cgroup(capture, &view.places[i]);
    cgroup_view_clear(&view);
}

/* Written from the mask itself, so that it is there even where /proc is not. */
static void add_status(struct capture *capture, const paddock_cpuset *eligible)
{
    char *list = cli_cpu_list(eligible);
    char *line = cli_allocate(strlen(list) + sizeof "Cpus_allowed_list:\t\n", 1);
    (void)stpcpy(stpcpy(stpcpy(line, "Cpus_allowed_list:\t"), list), "\n");
    add_file(capture, "/proc/self/status", line);
    free(line);
    free(list);
}

/* Files left from another capture would change the answer. Returns NULL after saying why. */
static DIR *open_empty_directory(const char *name)
{
    int code = make_directories(AT_FDCWD, name, strlen(name));
    DIR *directory = code ? NULL : opendir(name);
    if (!directory) {
        (void)cli_fail("cannot capture into %s: %s", name, strerror(code ? code : errno));
        return NULL;
    }
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            (void)cli_fail("%s is not empty; name a new or empty directory", name);
            (void)closedir(directory);
            return NULL;
        }
    }
    return directory;
}

static enum cli_status capture_machine(const struct cli_request *request,
                                       const paddock_cpuset *eligible)
{
    DIR *directory = open_empty_directory(request->operand);
    if (!directory)
        return CLI_FAILED;
    struct capture capture = {.name = request->operand, .directory = dirfd(directory)};
    const char *root = request->sysroot ? request->sysroot : "/";
    if (chdir(root) < 0)
        fail(&capture, "read", "", root, errno);
    copy_sysfs(&capture, eligible);
    copy_cgroups(&capture);
    add_status(&capture, eligible);
    (void)closedir(directory);

    if (capture.status != CLI_OK)
        return capture.status;
    if (request->json)
        return cli_json_print(json_pack("{so si}", "directory", cli_json_text(capture.name),
                                        "files", (int)capture.files));
    printf("Copied %u files. To replay them: paddock topology --sysroot %s\n", capture.files,
           capture.name);
    return CLI_OK;
}

enum cli_status cli_capture(const struct cli_request *request)
{
    paddock_topology topology;
    paddock_error error;
    if (paddock_topology_read(&topology, NULL, request->sysroot, &error) < 0)
        return cli_fail("%s", error.message);
    enum cli_status status = capture_machine(request, &topology.cpus);
    paddock_topology_clear(&topology);
    return status;
}
