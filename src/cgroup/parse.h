/* Parses the kernel's descriptions of cgroups. Pure functions, linear in their input. */
#ifndef PADDOCK_CGROUP_PARSE_H
#define PADDOCK_CGROUP_PARSE_H

#include "paddock.h"

/* Part of a longer text. */
struct cgroup_span {
    const char *text;
    size_t length;
};

/* One line of mountinfo. `root` and `point` still have their octal escapes. */
struct cgroup_mount {
    struct cgroup_span root, point, type, options;
};

/* In both of these, `controller` names a v1 hierarchy, and NULL the unified one. */

/* Finds the process's cgroup in the text of /proc/self/cgroup. */
bool cgroup_parse_membership(const char *text, const char *controller, struct cgroup_span *path);
bool cgroup_mount_serves(const struct cgroup_mount *mount, const char *controller);

/* Takes the next well-formed line of mountinfo, and moves past it. False at the end. */
bool cgroup_parse_mount(const char **text, struct cgroup_mount *mount);

/* Writes a path of mountinfo without its escapes. False if it does not fit. */
bool cgroup_parse_escaped(struct cgroup_span escaped, char *path, size_t size);

/* Tells whether `word` is one of the items that `separator` divides. */
bool cgroup_span_has(struct cgroup_span list, char separator, const char *word);

/* Tells whether `path` is `top` or lies beneath it. Neither ends in "/", so the root is "". */
bool cgroup_path_within(const char *path, const char *top);

/* Reads "QUOTA PERIOD" in microseconds, as in cpu.max. A QUOTA of "max" or "-1" gives 0 CPUs. */
bool cgroup_parse_quota(const char *text, double *cpus, uint64_t *period_ns);

/* Reads one counter of cpu.stat. */
bool cgroup_parse_counter(const char *text, const char *key, uint64_t *value);

#endif
