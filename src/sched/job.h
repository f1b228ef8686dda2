/* Running one entry. */
#ifndef PADDOCK_SCHED_JOB_H
#define PADDOCK_SCHED_JOB_H

#include "sched/frame.h"

/* What a wait reports for a result that nobody else received: a failure's code, -ENODEV for a
 * refusal, and otherwise 0. */
int job_unreceived(paddock_result result);

/* Runs an entry of the frame's group. Returns false if it was dead. */
bool job_run(struct frame *frame, struct entry entry);

#endif
