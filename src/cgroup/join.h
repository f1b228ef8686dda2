/* Moves one thread into an existing cgroup, through libcgroup. */
#ifndef PADDOCK_CGROUP_JOIN_H
#define PADDOCK_CGROUP_JOIN_H

#include "paddock.h"

/* Moves the calling thread, and no other, to `path` from the hierarchy's root, and confirms it by
 * reading the thread's cgroup back. */
int cgroup_join_thread(const char *path, paddock_error *error);

#endif
