/* libuv's thread pool. The main thread owns the loop, and requests are reused where they can be. */
#include "bench/common/peer.h"

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

struct posted {
    uv_work_t request;
    job_fn *fn;
};

static uv_loop_t *loop;
static uv_work_t *requests;
static size_t request_count, next_job, job_count;

static void run_tally(uv_work_t *request)
{
    tally_job(request->data);
}

static void queue(uv_work_t *request, void *arg, uv_work_cb work, uv_after_work_cb after)
{
    request->data = arg;
    if (uv_queue_work(loop, request, work, after) != 0)
        fail("uv_queue_work failed");
}

static void do_nothing(uv_work_t *request)
{
    (void)request;
}

static void start(unsigned threads, bool urgent)
{
    (void)urgent;
    char size[16];
    snprintf(size, sizeof size, "%u", threads);
    setenv("UV_THREADPOOL_SIZE", size, 1);
    loop = uv_default_loop();

    uv_work_t first; /* the threads start with the first request */
    queue(&first, NULL, do_nothing, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
}

static void stop(void)
{
    uv_run(loop, UV_RUN_DEFAULT);
}

static void run_posted(uv_work_t *request)
{
    ((struct posted *)request)->fn(request->data);
}

static void free_posted(uv_work_t *request, int status)
{
    (void)status;
    free(request);
}

static void post(job_fn *fn, void *arg, bool urgent)
{
    (void)urgent;
    struct posted *posted = allocate(1, sizeof *posted);
    posted->fn = fn;
    queue(&posted->request, arg, run_posted, free_posted);

    /* Other pools deliver no completion here, so libuv is spared most of the cost of its own. */
    static unsigned posts;
    if (++posts % 256 == 0)
        uv_run(loop, UV_RUN_NOWAIT);
}

static void reserve_requests(size_t count)
{
    if (count <= request_count)
        return;
    free(requests);
    requests = allocate(count, sizeof *requests);
    request_count = count;
}

static void submit(size_t count)
{
    reserve_requests(count);
    for (size_t i = 0; i < count; i++)
        queue(&requests[i], tally_arg(i), run_tally, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
}

static void complete(uv_work_t *request, int status)
{
    (void)status;
    port_completed(request->data);
    if (next_job < job_count)
        queue(request, tally_arg(next_job++), run_tally, complete);
}

static void port(size_t count, size_t in_flight)
{
    reserve_requests(in_flight);
    job_count = count;
    for (next_job = 0; next_job < in_flight; next_job++)
        queue(&requests[next_job], tally_arg(next_job), run_tally, complete);
    uv_run(loop, UV_RUN_DEFAULT);
}

static void roundtrip(size_t count)
{
    port(count, 1);
}

const struct peer peer = {.start = start,
                          .stop = stop,
                          .post = post,
                          .submit = submit,
                          .roundtrip = roundtrip,
                          .port = port};
