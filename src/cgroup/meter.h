/* Reads the CPU time and the throttling of the cgroup that holds the quota. */
#ifndef PADDOCK_CGROUP_METER_H
#define PADDOCK_CGROUP_METER_H

#include "cgroup/limits.h"

#include <pthread.h>

struct cgroup_throttling {
    uint64_t periods, throttled;
};

/* The files stay open, so a reading is one system call. The lock keeps a reader from a descriptor
 * that cgroup_meter_aim() is closing. */
struct cgroup_meter {
    pthread_mutex_t lock;
    char *directory;                      /* of the cgroup that is measured; NULL for none */
    int stat;                             /* its cpu.stat, or -1 */
    int account;                          /* the matching cpuacct.usage on v1, or -1 */
    uint64_t aims;                        /* rises whenever the files change */
    uint64_t view_epoch;                  /* of the view that they were chosen from */
    struct cgroup_throttling total, last; /* since cgroup_meter_init(); what `stat` last said */
};

void cgroup_meter_init(struct cgroup_meter *meter);
void cgroup_meter_destroy(struct cgroup_meter *meter);

/* Turns to the cgroup that holds the quota in `limits`, if it is not there already. One caller at
 * a time. The only errors are those of file_is_shortage(). */
int cgroup_meter_aim(struct cgroup_meter *meter, const struct cgroup_view *view,
                     const struct cgroup_limits *limits);

/* Returns nanoseconds of CPU time. Readings can be compared only if their `source` is the same. It
 * is 0 for this process's own clock, which stands in where the cgroup has no counter. */
uint64_t cgroup_meter_usage(struct cgroup_meter *meter, uint64_t *source);

struct cgroup_throttling cgroup_meter_throttling(struct cgroup_meter *meter);

#endif
