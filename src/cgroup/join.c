/* Moves one thread into an existing cgroup, through libcgroup. */
#include "cgroup/join.h"

#include "base/error.h"
#include "base/file.h"
#include "cgroup/control.h"
#include "cgroup/parse.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Where the cgroup exists. The cpuset comes first, as the likeliest to refuse. */
struct targets {
    struct cgroup_control controls[HIERARCHY_UNIFIED];
    size_t count;
    bool without_controllers; /* it exists on v2, but would limit nothing there */
};

/* Writes a path as the kernel would, with the root as "". */
static int normalise(const char *path, char clean[PATH_MAX], paddock_error *error)
{
    size_t used = 0;
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 2 && strncmp(path, "..", 2) == 0)
            return error_set(error, -EINVAL, "expected a path from the root, without \"..\"");
        if (length == 0 || (length == 1 && *path == '.'))
            continue;
        if (used + 1 + length >= PATH_MAX)
            return error_set(error, -ENAMETOOLONG, "the path is too long");
        clean[used++] = '/';
        memcpy(clean + used, path, length);
        used += length;
    }
    clean[used] = '\0';
    return 0;
}

/* Tells whether a v2 cgroup has the controller: 1, 0, or a shortage. Whatever is not known to be
 * threaded counts as a domain. */
static int examine_unified(const struct cgroup_control *control, bool *domain)
{
    const struct cgroup_place *place = &control->place;
    char type[32] = "";
    int result = file_read(type, sizeof type, "", PLACE_FORMAT "/cgroup.type",
                           PLACE_AT(place, place->length));
    *domain = strcmp(type, "threaded") != 0;
    if (file_is_shortage(result))
        return result;
    return cgroup_control_lists(control, place->length, "cgroup.controllers", control->controller);
}

static int refuse_domain(paddock_error *error)
{
    return error_set(error, -EOPNOTSUPP,
                     "it is not threaded, so joining it would move the whole process; its "
                     "cgroup.type must be \"threaded\"");
}

static int find_targets(struct targets *targets, const struct cgroup_view *view, const char *path,
                        paddock_error *error)
{
    bool domain = false;
    for (enum cgroup_hierarchy each = 0; each < HIERARCHY_UNIFIED; each++) {
        struct cgroup_control *control = &targets->controls[targets->count];
        int result = cgroup_control_find(control, view, each, path);
        if (result == -ENOENT)
            continue;
        int usable = result < 0 ? result : control->place.exists;
        if (usable > 0 && control->unified) {
            usable = examine_unified(control, &domain);
            targets->without_controllers = true;
        }
        if (usable > 0)
            targets->count++;
        else
            cgroup_place_clear(&control->place);
        if (usable < 0)
            return error_system(error, usable, "cannot look for it");
        if (usable && control->unified && domain)
            return refuse_domain(error);
    }
    if (targets->count > 0)
        return 0;
    if (domain)
        return refuse_domain(error);
    if (targets->without_controllers)
        return error_set(error, -EOPNOTSUPP,
                         "it would limit nothing; add cpu or cpuset to its parent's "
                         "cgroup.subtree_control");
    return error_set(error, -ENOENT, "there is no such cgroup with a cpu or cpuset controller");
}

static int attach(const struct cgroup_control *control, paddock_error *error)
{
    const struct cgroup_place *place = &control->place;
    int result = cgroup_control_attach_thread(control);
    if (result == -ENOSPC)
        return error_set(error, result,
                         "it takes no thread until its cpuset.cpus and cpuset.mems are set");
    if (result == -EOPNOTSUPP)
        return error_set(error, result,
                         "it is not in the threaded subtree of this process's own cgroup");
    if (result < 0)
        return error_system(error, result, "cannot write to " PLACE_FORMAT,
                            PLACE_AT(place, place->length));
    return 0;
}

static int confirm(const struct cgroup_control *control, const char *path, paddock_error *error)
{
    char *membership = NULL;
    int result = file_load(&membership, CGROUP_MEMBERSHIP_LIMIT, "", "/proc/thread-self/cgroup");
    if (result < 0)
        return error_system(error, result, "cannot read the thread's cgroup back");
    const char *wanted = *path ? path : "/";
    struct cgroup_span found = {"", 0};
    (void)cgroup_parse_membership(membership, control->unified ? NULL : control->controller,
                                  &found);
    if (found.length != strlen(wanted) || memcmp(found.text, wanted, found.length) != 0)
        result = error_set(error, -EIO, "the thread is in \"%.*s\" instead", (int)found.length,
                           found.text);
    free(membership);
    return result;
}

int cgroup_join_thread(const char *path, paddock_error *error)
{
    char clean[PATH_MAX] = "";
    struct cgroup_view view = {0};
    struct targets targets = {0};
    int result = normalise(path, clean, error);
    if (result == 0)
        result = cgroup_control_start(&view, error);
    if (result == 0)
        result = find_targets(&targets, &view, clean, error);
    for (size_t i = 0; i < targets.count; i++) {
        if (result == 0)
            result = attach(&targets.controls[i], error);
        if (result == 0)
            result = confirm(&targets.controls[i], clean, error);
        cgroup_place_clear(&targets.controls[i].place);
    }
    cgroup_view_clear(&view);
    return result < 0 ? error_prefix(error, result, "cannot join cgroup %s: ", path) : 0;
}
