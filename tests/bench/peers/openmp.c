/* OpenMP, built once with gcc and libgomp and once with clang and libomp. The caller is one of the
 * team; `extra=1` makes the team one larger, so that it has as many workers as other pools. */
#include "bench/common/peer.h"

#include <omp.h>
#include <stdlib.h>

static size_t team, split;

static void start(unsigned threads, bool urgent)
{
    (void)urgent;
    team = threads + param_size("extra", 0);
    split = param_size("split", 1);
    omp_set_dynamic(0);
    omp_set_num_threads((int)team);
}

static void stop(void)
{
}

static void host_posts(void (*body)(void))
{
#pragma omp parallel
#pragma omp master
    body();
}

static void post(job_fn *fn, void *arg, bool urgent)
{
    (void)urgent;
#pragma omp task firstprivate(fn, arg)
    fn(arg);
}

static void submit(size_t count)
{
#pragma omp parallel
#pragma omp master
    for (size_t i = 0; i < count; i++) {
#pragma omp task
        tally_job(tally_arg(i));
    }
}

static uint64_t fib_task(unsigned n)
{
    if (n < 2)
        return n;
    uint64_t left = 0;
#pragma omp task shared(left)
    left = fib_task(n - 1);
    uint64_t right = fib_task(n - 2);
#pragma omp taskwait
    return left + right;
}

static uint64_t fib(unsigned n)
{
    uint64_t result = 0;
#pragma omp parallel
#pragma omp master
    result = fib_task(n);
    return result;
}

static void run_range(range_fn *fn, uint64_t count, size_t range, size_t ranges)
{
    fn(NULL, (size_t)(count * range / ranges), (size_t)(count * (range + 1) / ranges));
}

static void loops(size_t repeats, size_t count, range_fn *fn)
{
    size_t ranges = team * split;
    for (size_t i = 0; i < repeats; i++) {
        if (split == 1) { /* NOLINT(bugprone-branch-clone): the schedules differ */
#pragma omp parallel for schedule(static)
            for (size_t range = 0; range < ranges; range++)
                run_range(fn, count, range, ranges);
        } else {
#pragma omp parallel for schedule(dynamic)
            for (size_t range = 0; range < ranges; range++)
                run_range(fn, count, range, ranges);
        }
    }
}

static void run_graph(const struct graph *graph)
{
    char *tokens = allocate(graph->count, 1);
#pragma omp parallel
#pragma omp master
    for (size_t task = 0; task < graph->count; task++) {
        /* clang-format off */
#pragma omp task depend(out: tokens[task]) depend( \
        iterator(uint32_t edge = graph->first[task]:graph->first[task + 1]), \
        in: tokens[graph->needs[edge]])
        /* clang-format on */
        graph_job(tally_arg(task));
    }
    free(tokens);
}

const struct peer peer = {.start = start,
                          .stop = stop,
                          .host_posts = host_posts,
                          .post = post,
                          .submit = submit,
                          .fib = fib,
                          .loops = loops,
                          .graph = run_graph};
