/* Finds the directories of a process's cgroups, from /proc/self/cgroup and mountinfo.
 *
 * What is missing or odd leaves a place unknown. The only errors are the shortages of
 * file_is_shortage(). */
#ifndef PADDOCK_CGROUP_PLACE_H
#define PADDOCK_CGROUP_PLACE_H

#include "paddock.h"

#define CGROUP_MEMBERSHIP_LIMIT ((size_t)1 << 20)
#define CGROUP_MOUNTINFO_LIMIT ((size_t)32 << 20)

/* The first three are v1 hierarchies. */
enum cgroup_hierarchy {
    HIERARCHY_CPUSET,
    HIERARCHY_CPU,
    HIERARCHY_CPUACCT,
    HIERARCHY_UNIFIED,
    HIERARCHY_COUNT
};

/* A cgroup, and the mount through which it is seen. No path ends in "/", so the root is "".
 *
 * A *level* is the cgroup or one of its ancestors, given as a length of `path`. The visible ones
 * run from `length` down to `top`. */
struct cgroup_place {
    char *path; /* from the hierarchy's root; NULL if the cgroup cannot be seen */
    char *mount;
    size_t length, top;
    bool exists;     /* its directory was there when it was found */
    bool unprefixed; /* its files are "cpus", not "cpuset.cpus" */
};

/* A format, and its arguments, for the directory of one level. */
#define PLACE_FORMAT "%s%.*s"
#define PLACE_AT(place, level)                                                                     \
    (place)->mount, (int)((level) - (place)->top), (place)->path + (place)->top

/* Moves to the parent. False at the highest visible level. */
bool cgroup_place_ascend(const struct cgroup_place *place, size_t *level);

/* The v1 controller, or NULL for the unified hierarchy. */
const char *cgroup_hierarchy_controller(enum cgroup_hierarchy hierarchy);

struct cgroup_search {
    const char *root, *mountinfo;
    enum cgroup_hierarchy hierarchy;
    const char *mount; /* look only at the mount on this point; NULL: at all */
};

/* Finds the cgroup at `path` in the mount that shows the most of its ancestors. */
int cgroup_place_find(struct cgroup_place *place, const struct cgroup_search *search,
                      const char *path);
void cgroup_place_clear(struct cgroup_place *place);

/* Where the process is. Start with only `root` set. */
struct cgroup_view {
    const char *root;
    const char *self; /* the directory of procfs that describes the process */
    char *membership; /* the text that the places were found from; NULL if it cannot be read */
    struct cgroup_place places[HIERARCHY_COUNT];
    uint64_t epoch; /* rises whenever the places are found afresh */
};

/* Looks again. mountinfo can be long, so it is read only if the process has moved or was lost. */
int cgroup_view_update(struct cgroup_view *view);
void cgroup_view_clear(struct cgroup_view *view);

#endif
