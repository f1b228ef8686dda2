/* GLib's GThreadPool, with completions on a GMainLoop. They pass through a GAsyncQueue that one
 * idle source drains, which costs far less than a source or a GTask for each. */
#include "bench/common/peer.h"

#include <glib.h>

static GThreadPool *pool;
static GAsyncQueue *finished;
static GMainLoop *loop;
static gint drain_is_due;
static size_t next_job, job_count, completions;

/* Queues hold no NULL, so an item is its job's number plus one. */
static void push_next(void)
{
    g_thread_pool_push(pool, tally_arg(++next_job), NULL);
}

static void *arg_of(gpointer item)
{
    return tally_arg((uintptr_t)item - 1);
}

static gboolean drain(gpointer unused)
{
    (void)unused;
    g_atomic_int_set(&drain_is_due, 0);
    for (gpointer item; (item = g_async_queue_try_pop(finished));) {
        port_completed(arg_of(item));
        if (next_job < job_count)
            push_next();
        if (++completions == job_count)
            g_main_loop_quit(loop);
    }
    return G_SOURCE_REMOVE;
}

static void work(gpointer item, gpointer unused)
{
    (void)unused;
    tally_job(arg_of(item));
    g_async_queue_push(finished, item);
    if (g_atomic_int_compare_and_exchange(&drain_is_due, 0, 1))
        g_idle_add(drain, NULL);
}

static void start(unsigned threads, bool urgent)
{
    (void)urgent;
    finished = g_async_queue_new();
    loop = g_main_loop_new(NULL, FALSE);
    pool = g_thread_pool_new(work, NULL, (gint)threads, TRUE, NULL);
    require(pool, "the pool starts");
}

static void stop(void)
{
    g_thread_pool_free(pool, FALSE, TRUE);
    g_main_loop_unref(loop);
    g_async_queue_unref(finished);
}

static void port(size_t count, size_t in_flight)
{
    job_count = count;
    next_job = completions = 0;
    while (next_job < in_flight)
        push_next();
    g_main_loop_run(loop);
}

const struct peer peer = {.start = start, .stop = stop, .port = port};
