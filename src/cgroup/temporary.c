/* A temporary cgroup beneath this process's own, with a container's limits. */
#include "cgroup/temporary.h"

#include "base/cpuset.h"
#include "base/error.h"
#include "base/file.h"
#include "cgroup/control.h"
#include "cgroup/limits.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PREFIX "paddock-"

/* The kernel's bounds, in microseconds. */
enum { USUAL_PERIOD = 100000, LEAST_TIME = 1000, LONGEST_PERIOD = 1000000 };
enum { VALUE_SIZE = 64 };

/* The cgroup as one controller has it. Controllers that share a hierarchy share a directory. */
struct part {
    struct cgroup_control control; /* its place has no path if the part is not needed */
    size_t parent;                 /* the level of the process's own cgroup */
    bool made;
    /* On v2, the levels at which we handed the controller down. They are always adjacent. */
    bool enabled;
    size_t enabled_from, enabled_to;
};

struct temporary_cgroup {
    struct part parts[HIERARCHY_UNIFIED];
};

static uint64_t period_of(const struct temporary_limits *limits)
{
    return limits->period ? limits->period / 1000 : USUAL_PERIOD;
}

/* v1 refuses these with a bare EINVAL, and v2 takes them and gives less. */
static int check_limits(struct cgroup_view *view, const struct temporary_limits *limits,
                        paddock_error *error)
{
    struct cgroup_limits own;
    int result = cgroup_limits_read(view, &own);
    if (result < 0)
        return error_system(error, result, "cannot read this process's own limits");
    if (!cpuset_is_empty(&own.cpus) && !cpuset_within(&limits->cpus, &own.cpus))
        return error_set(error, -EINVAL, "CPUs %s are not all among this process's own, %s",
                         cpuset_brief(&limits->cpus).text, cpuset_brief(&own.cpus).text);
    if (limits->quota == 0)
        return 0;
    uint64_t period = period_of(limits);
    if (period < LEAST_TIME || period > LONGEST_PERIOD)
        return error_set(error, -EINVAL, "expected a period of 1 ms to 1 s");
    double least = LEAST_TIME / (double)period;
    double most = own.quota > 0 ? own.quota : PADDOCK_MAX_CPUS;
    if (!(limits->quota >= least && limits->quota <= most))
        return error_set(error, -EINVAL, "expected a quota of %g to %g CPUs%s, got %g", least, most,
                         own.quota > 0 ? " (this process's own)" : "", limits->quota);
    return 0;
}

/* Finds the process's own cgroup for one controller, and names the child beneath it. */
static int find_part(struct part *part, const struct cgroup_view *view, enum cgroup_hierarchy which,
                     const char *name)
{
    struct cgroup_place *place = &part->control.place;
    int result = cgroup_control_find(&part->control, view, which, NULL);
    if (result < 0)
        return result;
    char *path = NULL;
    if (asprintf(&path, "%s/%s", place->path, name) < 0)
        return -ENOMEM;
    part->parent = place->length;
    free(place->path);
    place->path = path;
    place->length = strlen(path);
    return 0;
}

static bool share_a_mount(const struct part *a, const struct part *b)
{
    return a->control.place.path && b->control.place.path &&
           strcmp(a->control.place.mount, b->control.place.mount) == 0;
}

static int find_parts(struct part *parts, const struct cgroup_view *view,
                      const struct temporary_limits *limits, paddock_error *error)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    char name[VALUE_SIZE];
    (void)snprintf(name, sizeof name, PREFIX "%d-%lx", getpid(), now.tv_nsec);

    bool has_cpus = !cpuset_is_empty(&limits->cpus);
    bool has_quota = limits->quota > 0 || !has_cpus;
    const bool needed[HIERARCHY_UNIFIED] = {
        [HIERARCHY_CPUSET] = has_cpus, [HIERARCHY_CPU] = has_quota};
    for (enum cgroup_hierarchy each = 0; each < HIERARCHY_UNIFIED; each++) {
        int result = find_part(&parts[each], view, each, name);
        if (result == -ENOENT && needed[each])
            return error_set(error, -EACCES, "the %s controller is not available here",
                             cgroup_hierarchy_controller(each));
        if (result < 0 && result != -ENOENT)
            return error_system(error, result, "cannot find this process's cgroup");
    }
    /* A v1 cpuset that shares the quota's directory takes no task until it is filled in. cpuacct
     * is wanted so that the quota's spending can be measured. */
    struct part *cpuset = &parts[HIERARCHY_CPUSET];
    if (!has_cpus && (cpuset->control.unified || !share_a_mount(cpuset, &parts[HIERARCHY_CPU])))
        cgroup_place_clear(&cpuset->control.place);
    if (!has_quota) {
        cgroup_place_clear(&parts[HIERARCHY_CPU].control.place);
        cgroup_place_clear(&parts[HIERARCHY_CPUACCT].control.place);
    }
    return 0;
}

static int write_level(const struct part *part, size_t level, const char *file, const char *value,
                       paddock_error *error)
{
    int result = cgroup_control_write(&part->control, level, file, value);
    if (result < 0)
        return error_system(error, result, "cannot write \"%.60s\" to " PLACE_FORMAT "/%s", value,
                            PLACE_AT(&part->control.place, level), file);
    return 0;
}

static int write_own(const struct part *part, const char *file, const char *value,
                     paddock_error *error)
{
    return write_level(part, part->control.place.length, file, value, error);
}

static int switch_controller(const struct part *part, size_t level, char sign, paddock_error *error)
{
    char change[VALUE_SIZE];
    (void)snprintf(change, sizeof change, "%c%s", sign, part->control.controller);
    return write_level(part, level, "cgroup.subtree_control", change, error);
}

/* Hands a v2 controller down to the child, from the lowest ancestor that already does. */
static int enable(struct part *part, paddock_error *error)
{
    const struct cgroup_place *place = &part->control.place;
    for (size_t level = place->top; level <= part->parent;
         level += 1 + strcspn(place->path + level + 1, "/")) {
        int listed = cgroup_control_lists(&part->control, level, "cgroup.subtree_control",
                                          part->control.controller);
        if (listed < 0)
            return error_system(error, listed, "cannot read cgroup.subtree_control");
        if (listed)
            continue;
        int result = switch_controller(part, level, '+', error);
        if (result < 0)
            return error_prefix(
                error, result == -ENOMEM ? result : -EACCES,
                "the %s controller is not delegated here: ", part->control.controller);
        if (!part->enabled)
            part->enabled_from = level;
        part->enabled = true;
        part->enabled_to = level;
    }
    /* The parent holds processes, so with a controller on it can have only threaded children. */
    int invalid = cgroup_control_lists(&part->control, place->length, "cgroup.type", "invalid");
    if (invalid < 0)
        return error_system(error, invalid, "cannot read cgroup.type");
    return invalid ? write_own(part, "cgroup.type", "threaded", error) : 0;
}

static int make_part(struct part *part, paddock_error *error)
{
    const struct cgroup_place *place = &part->control.place;
    int result = cgroup_control_create(&part->control);
    if (result < 0 && result != -EEXIST)
        return error_system(error, result, "cannot make a cgroup in " PLACE_FORMAT,
                            PLACE_AT(place, part->parent));
    part->made = true;
    return part->control.unified ? enable(part, error) : 0;
}

/* Sets one list of a cpuset to `set`, or to the parent's if that is empty. */
static int set_list(const struct part *part, const char *name, paddock_cpuset set,
                    paddock_error *error)
{
    const struct cgroup_place *place = &part->control.place;
    char file[VALUE_SIZE];
    (void)snprintf(file, sizeof file, "%s%s", place->unprefixed ? "" : "cpuset.", name);
    if (cpuset_is_empty(&set)) {
        int result =
            file_read_list(&set, "", PLACE_FORMAT "/%s", PLACE_AT(place, part->parent), file);
        if (result < 0)
            return error_system(error, result, "cannot read the parent's %s", file);
    }
    char list[CPUSET_TEXT_SIZE];
    (void)paddock_cpuset_format(&set, list, sizeof list);
    return *list ? write_own(part, file, list, error) : 0;
}

static int set_cpus(const struct part *part, const paddock_cpuset *cpus, paddock_error *error)
{
    int result = set_list(part, "cpus", *cpus, error);
    if (result == 0 && !part->control.unified)
        result = set_list(part, "mems", (paddock_cpuset){0}, error);
    return result;
}

static int set_quota(const struct part *part, const struct temporary_limits *limits,
                     paddock_error *error)
{
    uint64_t period = period_of(limits);
    long long quota = llround(limits->quota * (double)period);
    char text[VALUE_SIZE];
    if (part->control.unified) {
        (void)snprintf(text, sizeof text, "%lld %" PRIu64, quota, period);
        return write_own(part, "cpu.max", text, error);
    }
    (void)snprintf(text, sizeof text, "%" PRIu64, period);
    int result = write_own(part, "cpu.cfs_period_us", text, error);
    (void)snprintf(text, sizeof text, "%lld", quota);
    return result < 0 ? result : write_own(part, "cpu.cfs_quota_us", text, error);
}

static int make_parts(struct part *parts, const struct temporary_limits *limits,
                      paddock_error *error)
{
    int result = 0;
    for (size_t i = 0; i < HIERARCHY_UNIFIED && result == 0; i++) {
        if (!parts[i].control.place.path)
            continue;
        result = make_part(&parts[i], error);
        if (result == -EACCES && i == HIERARCHY_CPUACCT) /* pacing can do without it */
            result = 0;
    }
    if (result == 0 && parts[HIERARCHY_CPUSET].made)
        result = set_cpus(&parts[HIERARCHY_CPUSET], &limits->cpus, error);
    if (result == 0 && limits->quota > 0)
        result = set_quota(&parts[HIERARCHY_CPU], limits, error);
    return result;
}

int temporary_cgroup_new(struct temporary_cgroup **cgroup, const struct temporary_limits *limits,
                         paddock_error *error)
{
    *cgroup = NULL;
    struct temporary_cgroup *made = calloc(1, sizeof *made);
    if (!made)
        return error_system(error, -ENOMEM, "cannot make a cgroup");
    struct cgroup_view view;
    int result = cgroup_control_start(&view, error);
    if (result == -ENOENT)
        result = error_prefix(error, -EACCES, "cannot make a cgroup: ");
    if (result == 0)
        result = check_limits(&view, limits, error);
    if (result == 0)
        result = find_parts(made->parts, &view, limits, error);
    if (result == 0)
        result = make_parts(made->parts, limits, error);
    cgroup_view_clear(&view);
    if (result < 0)
        (void)temporary_cgroup_free(made, NULL);
    else
        *cgroup = made;
    return result;
}

/* libcgroup's own attach moves a single thread, on v1 and into a threaded cgroup alike. */
static int move_process(const struct temporary_cgroup *cgroup, bool inward, paddock_error *error)
{
    char process[VALUE_SIZE];
    (void)snprintf(process, sizeof process, "%d", getpid());
    int result = 0;
    for (size_t i = 0; i < HIERARCHY_UNIFIED && result == 0; i++) {
        const struct part *part = &cgroup->parts[i];
        if (part->made)
            result = write_level(part, inward ? part->control.place.length : part->parent,
                                 "cgroup.procs", process, error);
    }
    return result;
}

int temporary_cgroup_enter(struct temporary_cgroup *cgroup, paddock_error *error)
{
    return move_process(cgroup, true, error);
}

int temporary_cgroup_leave(struct temporary_cgroup *cgroup, paddock_error *error)
{
    return move_process(cgroup, false, error);
}

/* A member that is exiting cannot be moved, and keeps the cgroup busy for a moment. */
static int remove_part(const struct part *part, paddock_error *error)
{
    enum { ATTEMPTS = 400, PAUSE_US = 5000 };
    int result = cgroup_control_remove(&part->control);
    for (int attempt = 1; result == -EBUSY && attempt < ATTEMPTS; attempt++) {
        (void)usleep(PAUSE_US);
        result = cgroup_control_remove(&part->control);
    }
    const struct cgroup_place *place = &part->control.place;
    if (result < 0)
        return error_system(error, result, "cannot remove " PLACE_FORMAT,
                            PLACE_AT(place, place->length));
    return 0;
}

static bool has_siblings(const struct part *part)
{
    char pattern[2 * PATH_MAX];
    (void)snprintf(pattern, sizeof pattern, PLACE_FORMAT "/" PREFIX "*",
                   PLACE_AT(&part->control.place, part->parent));
    glob_t found = {0};
    bool any = glob(pattern, GLOB_NOESCAPE, NULL, &found) == 0; /* systemd's names have "\x2d" */
    globfree(&found);
    return any;
}

/* A controller that another rehearsal or another cgroup has come to rely on stays. */
static int disable(const struct part *part, paddock_error *error)
{
    if (!part->enabled || has_siblings(part))
        return 0;
    size_t level = part->enabled_to;
    int result;
    do
        result = switch_controller(part, level, '-', error);
    while (result == 0 && level > part->enabled_from &&
           cgroup_place_ascend(&part->control.place, &level));
    return result == -EBUSY ? 0 : result;
}

int temporary_cgroup_free(struct temporary_cgroup *cgroup, paddock_error *error)
{
    if (!cgroup)
        return 0;
    int first = 0;
    for (size_t i = 0; i < HIERARCHY_UNIFIED; i++) {
        int result =
            cgroup->parts[i].made ? remove_part(&cgroup->parts[i], first ? NULL : error) : 0;
        first = first ? first : result;
    }
    for (size_t i = 0; i < HIERARCHY_UNIFIED; i++) {
        int result = disable(&cgroup->parts[i], first ? NULL : error);
        first = first ? first : result;
        cgroup_place_clear(&cgroup->parts[i].control.place);
    }
    free(cgroup);
    return first;
}
