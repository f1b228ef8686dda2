/* What a thread pool supplies to be measured, and the shared job bodies that it runs. Each program
 * is the common workloads linked with one definition of `peer`. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#ifdef __cplusplus
extern "C" {
#endif

#include "harness.h"
#include "tally.h"

typedef int job_fn(void *arg);
typedef int range_fn(void *arg, size_t begin, size_t end);

/* Task n needs needs[first[n]] to needs[first[n + 1] - 1], which all come before it. */
struct graph {
    size_t count;
    uint32_t *first;
    uint32_t *needs;
};

/* The body of a graph's task; `arg` is tally_arg(n). */
int graph_job(void *arg);

/* Each completion calls this on the event loop's thread, with its job's argument. */
void port_completed(void *arg);

struct workload {
    const char *name;
    void (*run)(void);
};

/* Whatever a pool cannot do is NULL. peers/rayon/peer.rs repeats this layout. */
struct peer {
    /* Makes a pool of `threads` workers. With `urgent`, it also prepares its best way to keep
     * urgent jobs ahead of the others. */
    void (*start)(unsigned threads, bool urgent);
    void (*stop)(void); /* joins the threads where the library can */

    /* Calls `body`, which calls post(), where post() may be used. NULL: anywhere. */
    void (*host_posts)(void (*body)(void));
    void (*post)(job_fn *fn, void *arg, bool urgent); /* queues a job and returns */

    /* Each of these runs tally_job() for the numbers below `count`, and waits. */
    void (*submit)(size_t count);
    void (*roundtrip)(size_t count); /* one at a time, on a worker */
    void (*port)(size_t count, size_t in_flight);

    uint64_t (*fib)(unsigned n);
    void (*loops)(size_t repeats, size_t count, range_fn *fn); /* `repeats` loops in turn */
    void (*graph)(const struct graph *graph);                  /* builds, runs and frees it */

    const struct workload *workloads; /* its own, ending in a NULL name */
};

extern const struct peer peer;

#ifdef __cplusplus
}
#endif
#endif
