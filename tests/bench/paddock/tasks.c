/* paddock's forms of the round trip, the event loop, the graph and the recursion. */
#include "subject.h"

#include <poll.h>
#include <stdlib.h>

void tasks_roundtrip(size_t count)
{
    for (size_t i = 0; i < count; i++)
        subject_run(tally_job, tally_arg(i));
}

static paddock_task_options port_options;
static size_t next_job, job_count, completions;

static void submit_to_port(void)
{
    void *arg = port_options.done_data = tally_arg(next_job++);
    MUST(paddock_task_submit(NULL, groups[0], tally_job, arg, &port_options));
}

static void complete(void *data, paddock_result result)
{
    if (result.outcome != PADDOCK_OK)
        fail("check failed: each task succeeds");
    port_completed(data);
    completions++;
    if (next_job < job_count)
        submit_to_port();
}

void tasks_port(size_t count, size_t in_flight)
{
    port_options = (paddock_task_options){.done = complete};
    MUST(paddock_port_new(&port_options.port, pool));
    job_count = count;
    next_job = completions = 0;
    while (next_job < in_flight)
        submit_to_port();

    struct pollfd watched = {.fd = paddock_port_fd(port_options.port), .events = POLLIN};
    while (completions < count)
        if (poll(&watched, 1, -1) > 0)
            MUST(paddock_port_dispatch(port_options.port, 0));
    MUST(paddock_port_free(port_options.port));
}

static int build_graph(void *arg)
{
    const struct graph *graph = arg;
    static paddock_task *tasks, *after;
    if (!tasks) {
        tasks = allocate(graph->count, sizeof *tasks);
        after = allocate(graph->count, sizeof *after);
    }

    paddock_task_options options = {.after = after};
    if (param_flag("scope"))
        MUST(paddock_scope_new(&options.scope, pool, NULL));
    for (size_t task = 0; task < graph->count; task++) {
        const uint32_t *needs = &graph->needs[graph->first[task]];
        options.after_count = graph->first[task + 1] - graph->first[task];
        for (size_t i = 0; i < options.after_count; i++)
            after[i] = tasks[needs[i]];
        MUST(paddock_task_submit(&tasks[task], groups[0], graph_job, tally_arg(task), &options));
    }
    if (options.scope)
        return paddock_scope_free(options.scope);
    for (size_t task = 0; task < graph->count; task++)
        MUST(paddock_task_release(tasks[task]));
    return 0;
}

void tasks_graph(const struct graph *graph)
{
    if (param_flag("inside"))
        subject_run(build_graph, (void *)graph);
    else
        MUST(build_graph((void *)graph));
    MUST(paddock_pool_wait(pool));
}

struct fib {
    unsigned n;
    uint64_t result;
};

static int fib_call(void *arg);

static uint64_t fib_fork(unsigned n)
{
    if (n < 2)
        return n;
    struct fib left = {.n = n - 1};
    paddock_call call;
    paddock_fork(&call, fib_call, &left);
    uint64_t right = fib_fork(n - 2);
    paddock_join(&call);
    return left.result + right;
}

static int fib_call(void *arg)
{
    struct fib *fib = arg;
    fib->result = fib_fork(fib->n);
    return 0;
}

static int fib_task(void *arg)
{
    struct fib *fib = arg;
    if (fib->n < 2) {
        fib->result = fib->n;
        return 0;
    }
    struct fib left = {.n = fib->n - 1}, right = {.n = fib->n - 2};
    paddock_task child;
    MUST(paddock_task_submit(&child, groups[0], fib_task, &left, NULL));
    fib_task(&right);
    MUST(paddock_task_wait(child, NULL));
    MUST(paddock_task_release(child));
    fib->result = left.result + right.result;
    return 0;
}

uint64_t tasks_fib(unsigned n)
{
    struct fib fib = {.n = n};
    subject_run(param_flag("children") ? fib_task : fib_call, &fib);
    return fib.result;
}
