/* Changes cgroups through libcgroup, without disturbing a host program that uses it too. */
#ifndef PADDOCK_CGROUP_CONTROL_H
#define PADDOCK_CGROUP_CONTROL_H

#include "cgroup/place.h"

/* A cgroup as libcgroup knows it: by a controller, and a name beneath that controller's mount. */
struct cgroup_control {
    const char *controller;
    bool unified;
    struct cgroup_place place;
};

/* Makes libcgroup ready, unless the host already has, and reads where the process is. */
int cgroup_control_start(struct cgroup_view *view, paddock_error *error);

/* Finds `path`, or the process's own cgroup for NULL, in whichever hierarchy has the controller of
 * `wanted`. The cgroup need not exist. -ENOENT if no mount would show it. On success, call
 * cgroup_place_clear() on its place afterwards. */
int cgroup_control_find(struct cgroup_control *control, const struct cgroup_view *view,
                        enum cgroup_hierarchy wanted, const char *path);

/* Tells whether a file of one level holds `word` among others that spaces divide: 1, 0, or a
 * shortage. */
int cgroup_control_lists(const struct cgroup_control *control, size_t level, const char *file,
                         const char *word);

/* Each returns 0 or a negative errno; a lack of permission of any kind is -EACCES. */
int cgroup_control_write(const struct cgroup_control *control, size_t level, const char *file,
                         const char *value);
int cgroup_control_create(const struct cgroup_control *control);
int cgroup_control_attach_thread(const struct cgroup_control *control);

/* Moves the members to the parent first. -EBUSY if the cgroup is still there afterwards. */
int cgroup_control_remove(const struct cgroup_control *control);

#endif
