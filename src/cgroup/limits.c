/* Reads the quota and the cpuset that a process's cgroups impose. */
#include "cgroup/limits.h"

#include "base/cpuset.h"
#include "base/error.h"
#include "base/file.h"
#include "cgroup/parse.h"

#include <errno.h>
#include <string.h>

enum { VALUE_SIZE = 64 };

/* Gives either version's quota in the form of cpu.max. -ENOENT if this level has none. */
static int read_quota_text(const struct cgroup_view *view, enum cgroup_hierarchy hierarchy,
                           size_t level, char text[2 * VALUE_SIZE])
{
    const struct cgroup_place *place = &view->places[hierarchy];
    const char *name = hierarchy == HIERARCHY_UNIFIED ? "cpu.max" : "cpu.cfs_quota_us";
    int result =
        file_read(text, VALUE_SIZE, view->root, PLACE_FORMAT "/%s", PLACE_AT(place, level), name);
    if (result < 0 || hierarchy == HIERARCHY_UNIFIED || strcmp(text, "-1") == 0)
        return result;
    char *period = stpcpy(text + strlen(text), " ");
    result = file_read(period, VALUE_SIZE, view->root, PLACE_FORMAT "/cpu.cfs_period_us",
                       PLACE_AT(place, level));
    return result == -ENOENT ? -EINVAL : result;
}

static void note_trouble(struct cgroup_limits *limits, const struct cgroup_place *place,
                         size_t level, int result)
{
    paddock_error why;
    (void)error_system(&why, result, "the quota in " PLACE_FORMAT " cannot be read",
                       PLACE_AT(place, level));
    (void)snprintf(limits->trouble, sizeof limits->trouble, "%.*s", (int)sizeof limits->trouble - 1,
                   why.message);
}

static int read_quotas(const struct cgroup_view *view, enum cgroup_hierarchy hierarchy,
                       struct cgroup_limits *limits)
{
    const struct cgroup_place *place = &view->places[hierarchy];
    if (!place->path)
        return 0;
    size_t level = place->length;
    do {
        char text[2 * VALUE_SIZE];
        double quota = 0;
        uint64_t period = 0;
        int result = read_quota_text(view, hierarchy, level, text);
        if (result == 0 && !cgroup_parse_quota(text, &quota, &period))
            result = -EINVAL;
        if (file_is_shortage(result))
            return result;
        if (result < 0 && result != -ENOENT)
            note_trouble(limits, place, level, result);
        /* On a tie the ancestor wins: it has more spenders, so it runs out first. */
        if (quota > 0 && (limits->quota == 0 || quota <= limits->quota)) {
            limits->quota = quota;
            limits->period = period;
            limits->hierarchy = hierarchy;
            limits->level = level;
        }
    } while (cgroup_place_ascend(place, &level));
    return 0;
}

/* Takes the nearest level that has the file: on v2, one without the controller has its parent's. */
static int read_cpuset(const struct cgroup_view *view, enum cgroup_hierarchy hierarchy,
                       const char *name, paddock_cpuset *cpus)
{
    const struct cgroup_place *place = &view->places[hierarchy];
    if (!place->path || !cpuset_is_empty(cpus))
        return 0;
    size_t level = place->length;
    do {
        int result = file_read_list(cpus, view->root, PLACE_FORMAT "/%s%s", PLACE_AT(place, level),
                                    place->unprefixed ? "" : "cpuset.", name);
        if (file_is_shortage(result))
            return result;
    } while (cpuset_is_empty(cpus) && cgroup_place_ascend(place, &level));
    return 0;
}

/* Says why the cgroup that would hold a quota cannot be seen at all, or returns NULL. */
static const char *why_unseen(const struct cgroup_view *view)
{
    struct cgroup_span unused;
    if (!view->membership)
        return "/proc/self/cgroup cannot be read";
    bool on_v1 = cgroup_parse_membership(view->membership, "cpu", &unused);
    const struct cgroup_place *place = &view->places[on_v1 ? HIERARCHY_CPU : HIERARCHY_UNIFIED];
    if (!place->path || !place->exists)
        return "no mounted cgroup file system shows this process's cgroup";
    return NULL;
}

int cgroup_limits_read(struct cgroup_view *view, struct cgroup_limits *limits)
{
    *limits = (struct cgroup_limits){0};
    int result = cgroup_view_update(view);
    if (result == 0)
        result = read_quotas(view, HIERARCHY_CPU, limits);
    if (result == 0)
        result = read_quotas(view, HIERARCHY_UNIFIED, limits);
    if (result == 0)
        result = read_cpuset(view, HIERARCHY_CPUSET, "effective_cpus", &limits->cpus);
    if (result == 0) /* before Linux 3.17 */
        result = read_cpuset(view, HIERARCHY_CPUSET, "cpus", &limits->cpus);
    if (result == 0)
        result = read_cpuset(view, HIERARCHY_UNIFIED, "cpus.effective", &limits->cpus);

    const char *unseen = limits->quota > 0 ? NULL : why_unseen(view);
    if (unseen)
        (void)snprintf(limits->trouble, sizeof limits->trouble, "%s", unseen);
    return result;
}
