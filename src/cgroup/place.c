/* Finds the directories of a process's cgroups, from /proc/self/cgroup and mountinfo. */
#include "cgroup/place.h"

#include "base/file.h"
#include "cgroup/parse.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char *cgroup_hierarchy_controller(enum cgroup_hierarchy hierarchy)
{
    static const char *const names[HIERARCHY_COUNT] = {
        [HIERARCHY_CPUSET] = "cpuset", [HIERARCHY_CPU] = "cpu", [HIERARCHY_CPUACCT] = "cpuacct"};
    return names[hierarchy];
}

bool cgroup_place_ascend(const struct cgroup_place *place, size_t *level)
{
    if (*level <= place->top)
        return false;
    do
        --*level;
    while (*level > place->top && place->path[*level] != '/');
    return true;
}

void cgroup_place_clear(struct cgroup_place *place)
{
    free(place->path);
    free(place->mount);
    *place = (struct cgroup_place){0};
}

static size_t trimmed_length(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        length--;
    return length;
}

/* One mount that shows the cgroup. */
struct candidate {
    struct cgroup_mount line;
    size_t top;
    bool exists;
};

/* Tells whether a mount shows `path`: 1, 0, or a shortage. */
static int consider(const struct cgroup_search *search, const char *path,
                    struct candidate *candidate)
{
    char text[PATH_MAX];
    if (!cgroup_mount_serves(&candidate->line, cgroup_hierarchy_controller(search->hierarchy)) ||
        !cgroup_parse_escaped(candidate->line.root, text, sizeof text))
        return 0;
    candidate->top = trimmed_length(text);
    text[candidate->top] = '\0';
    if (!cgroup_path_within(path, text) ||
        !cgroup_parse_escaped(candidate->line.point, text, sizeof text) ||
        !cgroup_path_within(text, "") || /* no kernel writes "..", but a capture might */
        (search->mount && strcmp(text, search->mount) != 0))
        return 0;
    int result = file_exists(search->root, "%s%s", text, path + candidate->top);
    candidate->exists = result == 0;
    return file_is_shortage(result) ? result : 1;
}

static bool same_point(const struct cgroup_mount *a, const struct cgroup_mount *b)
{
    return a->point.length == b->point.length &&
           memcmp(a->point.text, b->point.text, a->point.length) == 0;
}

/* mountinfo also lists mounts that others have buried. One with a later mount on its own point is
 * known to be; one beneath a buried directory shows itself by not having our cgroup. */
static int choose_mount(const struct cgroup_search *search, const char *path,
                        struct candidate *best)
{
    bool found = false;
    struct candidate next;
    for (const char *at = search->mountinfo; cgroup_parse_mount(&at, &next.line);) {
        if (found && same_point(&next.line, &best->line))
            found = false;
        int shows = consider(search, path, &next);
        if (shows < 0)
            return shows;
        if (shows &&
            (!found || (next.exists != best->exists ? next.exists : next.top < best->top))) {
            *best = next;
            found = true;
        }
    }
    return found;
}

int cgroup_place_find(struct cgroup_place *place, const struct cgroup_search *search,
                      const char *path)
{
    *place = (struct cgroup_place){.length = trimmed_length(path)};
    if (place->length >= PATH_MAX)
        return 0;
    place->path = strndup(path, place->length);
    struct candidate best = {0};
    int found = place->path ? choose_mount(search, place->path, &best) : -ENOMEM;
    if (found > 0) {
        place->top = best.top;
        place->exists = best.exists;
        place->unprefixed = cgroup_span_has(best.line.options, ',', "noprefix");
        place->mount = malloc(best.line.point.length + 1);
        if (place->mount) {
            (void)cgroup_parse_escaped(best.line.point, place->mount, best.line.point.length + 1);
            return 0;
        }
        found = -ENOMEM;
    }
    cgroup_place_clear(place);
    return found;
}

static int find_places(struct cgroup_view *view)
{
    char *mountinfo = NULL;
    int result =
        file_load(&mountinfo, CGROUP_MOUNTINFO_LIMIT, view->root, "%s/mountinfo", view->self);
    for (enum cgroup_hierarchy each = 0; each < HIERARCHY_COUNT && result == 0; each++) {
        struct cgroup_span span;
        if (!cgroup_parse_membership(view->membership, cgroup_hierarchy_controller(each), &span))
            continue;
        struct cgroup_search search = {view->root, mountinfo, each, NULL};
        char *path = strndup(span.text, span.length);
        result = path ? cgroup_place_find(&view->places[each], &search, path) : -ENOMEM;
        free(path);
    }
    free(mountinfo);
    return file_only_shortage(result);
}

static bool sees_limits(const struct cgroup_view *view)
{
    return view->places[HIERARCHY_CPU].path || view->places[HIERARCHY_CPUSET].path ||
           view->places[HIERARCHY_UNIFIED].path;
}

int cgroup_view_update(struct cgroup_view *view)
{
    /* /proc/self is the main thread. Once that has ended, it has no mounts and no v1 cgroup. */
    int result = *view->root ? 0 : file_exists("", "/proc/self/root");
    if (file_is_shortage(result))
        return result;
    bool ended = result == -ENOENT;
    view->self = ended ? "/proc/thread-self" : "/proc/self";
    char *membership = NULL;
    result = file_load(&membership, CGROUP_MEMBERSHIP_LIMIT, view->root, "%s/cgroup", view->self);
    if (file_is_shortage(result))
        return result;
    if (membership && sees_limits(view) && strcmp(membership, view->membership) == 0) {
        free(membership);
        return 0;
    }
    cgroup_view_clear(view);
    view->membership = membership;
    view->epoch++;
    result = membership ? find_places(view) : 0;
    if (result < 0)
        cgroup_view_clear(view);
    return result;
}

void cgroup_view_clear(struct cgroup_view *view)
{
    for (size_t i = 0; i < HIERARCHY_COUNT; i++)
        cgroup_place_clear(&view->places[i]);
    free(view->membership);
    view->membership = NULL;
}
