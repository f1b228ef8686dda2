/* Keeps every group of a pool busy while a test changes the machine, and accounts for each job. */
#ifndef PADDOCK_TESTS_LOAD_H
#define PADDOCK_TESTS_LOAD_H

#include "paddock.h"

struct load;

/* It takes the groups' failure handlers. Required groups must name CPUs, and have no locality. */
struct load *load_start(paddock_pool *pool);

/* Returns when more jobs have run in every group that has CPUs. */
void load_await_progress(struct load *load);

/* Stops the load and frees the pool. Fails the test unless every accepted job ended exactly once,
 * the pool's counters agree, and required jobs, and only they, ran on their CPUs or not at all. */
void load_finish(struct load *load);

#endif
