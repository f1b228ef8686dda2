/* Graphs of empty tasks, in several shapes. */
#include "workloads.h"

#include <math.h>
#include <stdlib.h>

enum shape { CHAIN, WAVEFRONT, FAN_OUT, FAN_IN, TREE, REDUCTION, LAYERS, RANDOM };
static const char *const shapes[] = {"chain",     "wavefront", "fan-out", "fan-in", "tree",
                                     "reduction", "layers",    "random",  NULL};

static struct graph graph;
static size_t edge_count;

/* Checking the order reads memory that other threads wrote, so only the warm-up round does it. */
static bool *finished;

int graph_job(void *arg)
{
    if (finished) {
        size_t task = (uintptr_t)arg;
        for (size_t edge = graph.first[task]; edge < graph.first[task + 1]; edge++)
            require(finished[graph.needs[edge]], "no task starts before its prerequisites end");
        finished[task] = true;
    }
    return tally_job(arg);
}

static void need(size_t task)
{
    graph.needs[edge_count++] = (uint32_t)task;
}

/* Needs `degree` of the tasks in [begin, end), one from each equal part, so that none repeats. */
static void need_some(size_t begin, size_t end, size_t degree)
{
    static unsigned seed = 1;
    size_t part = (end - begin) / degree;
    for (size_t i = 0; i < degree && part > 0; i++)
        need(begin + i * part + (size_t)rand_r(&seed) % part);
}

static void add_needs(enum shape shape, size_t task, size_t width, size_t degree)
{
    size_t last = graph.count - 1;
    switch (shape) {
    case CHAIN:
        need(task - 1);
        break;
    case WAVEFRONT:
        if (task % width)
            need(task - 1);
        if (task >= width)
            need(task - width);
        break;
    case FAN_OUT:
        need(0);
        break;
    case FAN_IN:
        for (size_t i = 0; task == last && i < last; i++)
            need(i);
        break;
    case TREE:
        need((task - 1) / degree);
        break;
    case REDUCTION: /* the tree, backwards */
        for (size_t i = 1; i <= degree && (last - task) * degree + i <= last; i++)
            need(last - ((last - task) * degree + i));
        break;
    case LAYERS:
        if (task >= width)
            need_some(task - task % width - width, task - task % width, degree);
        break;
    case RANDOM:
        need_some(0, task, degree);
        break;
    }
}

static void build(void)
{
    enum shape shape = (enum shape)param_choice("shape", shapes);
    graph.count = param_size("count", 65536);
    size_t width = param_size("width", (size_t)sqrt((double)graph.count));
    size_t degree = param_size("degree", 2);
    require(graph.count && width && degree, "count, width and degree are at least 1");

    graph.first = allocate(graph.count + 1, sizeof *graph.first);
    graph.needs = allocate(graph.count, (degree + 1) * sizeof *graph.needs);
    for (size_t task = 1; task < graph.count; task++) {
        add_needs(shape, task, width, degree);
        graph.first[task + 1] = (uint32_t)edge_count;
    }
}

static uint64_t graph_round(void)
{
    uint64_t start = clock_now();
    peer.graph(&graph);
    uint64_t time = clock_now() - start;
    tally_check(graph.count);
    free(finished);
    finished = NULL;
    return time;
}

void workload_graph(void)
{
    build();
    finished = allocate(graph.count, sizeof *finished);
    workload_start(peer.graph, false);
    report("ns", measure(graph_round) / (double)graph.count);
    peer.stop();
}
