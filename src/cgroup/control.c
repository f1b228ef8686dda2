/* Changes cgroups through libcgroup, without disturbing a host program that uses it too. */
#include "cgroup/control.h"

#include "base/error.h"
#include "base/file.h"
#include "cgroup/parse.h"

#include <errno.h>
#include <libcgroup.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A log level that lets nothing through. 0 will not do, since libcgroup 3 prints the rest of any
 * line at that level, and -1 leaves the choice to the environment. */
enum { SILENT = -2 };
enum { LINE_SIZE = 512 };

static int from_errno(int code)
{
    return code == EPERM || code == EROFS ? -EACCES : code > 0 ? -code : -EIO;
}

static int from_libcgroup(int code)
{
    switch (code) {
    case 0:
        return 0;
    case ECGOTHER:
        return from_errno(cgroup_get_last_errno());
    case ECGROUPNOTOWNER:
    case ECGROUPNOTALLOWED:
    case ECGROUPVALUENOTEXIST: /* for any failure to open a file, and we name only real ones */
        return -EACCES;
    case ECGROUPNOTEXIST:
    case ECGROUPNOTMOUNTED:
    case ECGROUPSUBSYSNOTMOUNTED:
        return -ENOENT;
    default:
        return -EIO;
    }
}

/* libcgroup's mount table is process-wide, and every cgroup_init() first wipes it. */
static int initialise_once(void)
{
    static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&table_lock);
    char *mount = NULL;
    int code = 0;
    if (cgroup_get_subsys_mount_point("cpu", &mount) == ECGROUPNOTINITIALIZED) {
        /* Otherwise it logs to standard output. This keeps a logger that the host has set, and
         * leaves no pointer into our code behind after dlclose(). */
        cgroup_set_default_logger(SILENT);
        code = cgroup_init();
    }
    pthread_mutex_unlock(&table_lock);
    free(mount);
    return from_libcgroup(code);
}

int cgroup_control_start(struct cgroup_view *view, paddock_error *error)
{
    *view = (struct cgroup_view){.root = ""};
    int result = initialise_once();
    if (result == -ENOENT)
        return error_set(error, result, "no cgroup file system is mounted, or /proc is not");
    if (result == 0)
        result = cgroup_view_update(view);
    if (result < 0)
        return error_system(error, result, "cannot find the cgroup file systems");
    if (!view->membership)
        return error_set(error, -ENOENT, "/proc/self/cgroup cannot be read");
    return 0;
}

int cgroup_control_find(struct cgroup_control *control, const struct cgroup_view *view,
                        enum cgroup_hierarchy wanted, const char *path)
{
    *control = (struct cgroup_control){.controller = cgroup_hierarchy_controller(wanted)};
    struct cgroup_span unused;
    control->unified = !cgroup_parse_membership(view->membership, control->controller, &unused);
    struct cgroup_search search = {"", NULL, control->unified ? HIERARCHY_UNIFIED : wanted, NULL};
    path = path ? path : view->places[search.hierarchy].path;
    if (!path)
        return -ENOENT;

    /* libcgroup takes a controller's first mount and knows nothing of the mount's root, so the
     * name must be worked out against that very mount. */
    char *mount = NULL;
    char *mountinfo = NULL;
    int result = from_libcgroup(cgroup_get_subsys_mount_point(control->controller, &mount));
    if (result == 0)
        result = file_load(&mountinfo, CGROUP_MOUNTINFO_LIMIT, "", "%s/mountinfo", view->self);
    search.mount = mount;
    search.mountinfo = mountinfo;
    if (result == 0)
        result = cgroup_place_find(&control->place, &search, path);
    free(mountinfo);
    free(mount);
    return result == 0 && !control->place.path ? -ENOENT : result;
}

int cgroup_control_lists(const struct cgroup_control *control, size_t level, const char *file,
                         const char *word)
{
    char line[LINE_SIZE];
    int result = file_read(line, sizeof line, "", PLACE_FORMAT "/%s",
                           PLACE_AT(&control->place, level), file);
    if (result < 0)
        return file_only_shortage(result);
    return cgroup_span_has((struct cgroup_span){line, strlen(line)}, ' ', word);
}

/* Describes one level to libcgroup, with a value to write if `file` is not NULL, and acts on it. */
static int act(int (*action)(struct cgroup *), const struct cgroup_control *control, size_t level,
               const char *file, const char *value)
{
    const struct cgroup_place *place = &control->place;
    char name[PATH_MAX] = "/";
    if (level > place->top)
        (void)snprintf(name, sizeof name, "%.*s", (int)(level - place->top),
                       place->path + place->top);
    struct cgroup *cgroup = cgroup_new_cgroup(name);
    if (!cgroup)
        return -ENOMEM;
    struct cgroup_controller *controller = cgroup_add_controller(cgroup, control->controller);
    int result = controller ? 0 : -ENOMEM;
    if (result == 0 && file)
        result = from_libcgroup(cgroup_add_value_string(controller, file, value));
    if (result == 0)
        result = from_libcgroup(action(cgroup));
    cgroup_free(&cgroup);
    return result;
}

int cgroup_control_write(const struct cgroup_control *control, size_t level, const char *file,
                         const char *value)
{
    return act(cgroup_modify_cgroup, control, level, file, value);
}

int cgroup_control_attach_thread(const struct cgroup_control *control)
{
    return act(cgroup_attach_task, control, control->place.length, NULL, NULL);
}

static int create_as_caller(struct cgroup *cgroup)
{
    return cgroup_create_cgroup(cgroup, true);
}

int cgroup_control_create(const struct cgroup_control *control)
{
    const struct cgroup_place *place = &control->place;
    if (!control->unified)
        return act(create_as_caller, control, place->length, NULL, NULL);

    /* On v2, libcgroup would write to every ancestor's cgroup.subtree_control. The owner of a
     * delegated subtree may not, and we could not know what to put back. */
    char directory[2 * PATH_MAX];
    (void)snprintf(directory, sizeof directory, PLACE_FORMAT, PLACE_AT(place, place->length));
    return mkdir(directory, 0755) < 0 ? from_errno(errno) : 0;
}

static int empty_and_delete(struct cgroup *cgroup)
{
    /* The first cannot deal with a "domain invalid" cgroup, which is empty by nature. */
    if (cgroup_delete_cgroup_ext(cgroup, CGFLAG_DELETE_IGNORE_MIGRATION) == 0)
        return 0;
    return cgroup_delete_cgroup_ext(cgroup, CGFLAG_DELETE_EMPTY_ONLY);
}

int cgroup_control_remove(const struct cgroup_control *control)
{
    const struct cgroup_place *place = &control->place;
    int result = act(empty_and_delete, control, place->length, NULL, NULL);
    /* libcgroup reports success for a cgroup that it left because it was busy. */
    if (file_exists("", PLACE_FORMAT, PLACE_AT(place, place->length)) == -ENOENT)
        return 0;
    return result < 0 ? result : -EBUSY;
}
