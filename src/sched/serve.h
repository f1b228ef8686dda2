/* A worker's main loop. */
#ifndef PADDOCK_SCHED_SERVE_H
#define PADDOCK_SCHED_SERVE_H

#include "sched/sched.h"

/* Picks a group, takes a turn in it, and so on, until the worker is told to retire. */
void serve(struct worker *worker);

#endif
