/* The workloads that run on any peer. Each reads its parameters and reports its figures. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include "peer.h"

/* Returns the `threads` parameter. */
unsigned workload_threads(void);

/* Fails unless the peer has the operation that the workload needs, and starts it. */
void workload_start(bool supported, bool urgent);

/* Runs `body` where it may call peer.post(). */
void workload_host_posts(void (*body)(void));

/* Blocks every worker in a job, so that later jobs stay queued until the workers are released. */
void workload_hold_workers(void);
void workload_release_workers(void);

/* Posts urgent jobs at a steady rate and reports their delays, beside background jobs. */
struct service {
    job_fn *background; /* NULL for none; gets tally_arg(0), tally_arg(1) and so on */
    size_t total;       /* stop after this many background jobs; 0: after `seconds` */
};

/* Returns the background jobs finished in a second. */
double service_run(const struct service *wanted);

void workload_submit(void);
void workload_roundtrip(void);
void workload_port(void);
void workload_fork(void);
void workload_loop(void);
void workload_graph(void);
void workload_light(void);
void workload_isolation(void);
void workload_idle(void);
void workload_compress(void);
void workload_memory(void);
void workload_startup(void);

#endif
