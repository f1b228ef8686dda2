/* Reading a group's counters, without stopping the workers that write them. */
#ifndef PADDOCK_SCHED_TALLY_H
#define PADDOCK_SCHED_TALLY_H

#include "sched/sched.h"

/* Counters run on when a group's memory is used again. So this gives what they have gained since
 * `start`, an earlier reading from a zeroed one. */
void tally_read(paddock_group *group, const paddock_status *start, paddock_status *status);

#endif
