/* paddock as the pool under test: what its workloads share. */
#ifndef BENCH_SUBJECT_H
#define BENCH_SUBJECT_H

#include "bench/common/workloads.h"

#include <paddock.h>

extern paddock_pool *pool;
extern paddock_group **groups; /* the default group, then g1, g2 and so on */
extern size_t group_count;
extern paddock_group *urgent_group;

/* Fails, naming the call, unless it returned 0. */
#define MUST(call) ((void)((call) == 0 || (fail("%s failed", #call), 0)))

/* Makes the pool. The parameters may give keys of its settings, which are otherwise the defaults.
 */
void subject_start(unsigned threads, bool urgent);
void subject_stop(void);

/* The INI text that the pool was made from. */
const char *subject_settings(void);

/* Runs `fn` as a task and waits for it from outside. */
void subject_run(paddock_fn *fn, void *arg);

/* The operations of `peer`. */
void submit_prepare(void);
void submit_finish(void);
void submit_one(job_fn *fn, void *arg, bool urgent);
void submit_all(size_t count);
void tasks_roundtrip(size_t count);
void tasks_port(size_t count, size_t in_flight);
void tasks_graph(const struct graph *graph);
uint64_t tasks_fib(unsigned n);
void loops_run(size_t repeats, size_t count, range_fn *fn);

/* Workloads that no other pool has. */
void workload_placed(void);
void workload_locality(void);
void workload_cliff(void);
void workload_flat(void);
void workload_call(void);

#endif
