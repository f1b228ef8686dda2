/* Decides which calls fail, and checks what each run leaves behind. */
#include "fault/fault.h"

#include "support/all.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { A_WHILE = 12, MOST_HELD = 4096 };

static struct run {
    unsigned first, count; /* the calls that fail */
    const char *only;      /* unless NULL, just the calls of this name count, */
    int code;              /* and they fail with this */
    unsigned seen;
    const char *struck; /* the name of the first */
    paddock_error surprise;
    bool unfinished;
} run;

static atomic_bool armed;
static atomic_int threads;
static const void *held[MOST_HELD];
static size_t held_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards `run` and `held` */

void fault_arm(void)
{
    armed = true;
}

void fault_disarm(void)
{
    armed = false;
}

bool fault_strikes(const char *call, int code)
{
    if (!armed)
        return false;
    pthread_mutex_lock(&lock);
    bool counts = !run.only || strcmp(run.only, call) == 0;
    bool strikes = counts && run.seen >= run.first && run.seen - run.first < run.count;
    run.seen += counts;
    code = run.only ? run.code : code;
    if (strikes && !run.struck)
        run.struck = call;
    pthread_mutex_unlock(&lock);
    if (strikes)
        errno = code;
    return strikes;
}

bool fault_struck(void)
{
    pthread_mutex_lock(&lock);
    bool struck = run.struck != NULL;
    pthread_mutex_unlock(&lock);
    return struck;
}

void fault_hold(const void *memory)
{
    pthread_mutex_lock(&lock);
    if (held_count == MOST_HELD)
        abort();
    if (memory)
        held[held_count++] = memory;
    pthread_mutex_unlock(&lock);
}

/* Memory that another library allocated is not listed. */
void fault_drop(const void *memory)
{
    pthread_mutex_lock(&lock);
    for (size_t index = held_count; memory && index-- > 0;) {
        if (held[index] == memory) {
            held[index] = held[--held_count];
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

void fault_count_thread(int change)
{
    threads += change;
}

void fault_expect(bool holds, const char *what, const char *file, int line)
{
    if (holds)
        return;
    pthread_mutex_lock(&lock);
    if (!run.surprise.message[0])
        snprintf(run.surprise.message, sizeof run.surprise.message, "%s:%d: expected %s", file,
                 line, what);
    pthread_mutex_unlock(&lock);
}

bool fault_worked(int code, const paddock_error *error, const char *file, int line)
{
    if (code == 0)
        return true;
    char what[400];
    snprintf(what, sizeof what, "0 or a shortage, got %d, \"%.300s\"", code,
             error ? error->message : "");
    bool shortage = code == -ENOMEM || code == -EMFILE || code == -EAGAIN || code == -EIO;
    bool said = !error || (error->code == code && error->message[0]);
    fault_expect(shortage && said && fault_struck(), what, file, line);
    return false;
}

paddock_pool *fault_pool(paddock_pool_options options)
{
    paddock_pool *pool = NULL;
    paddock_error error = {0};
    fault_arm();
    int code = paddock_pool_new(&pool, &options, &error);
    fault_disarm();
    if (!worked(code, &error))
        return NULL;
    assert_non_null(pool);
    return pool;
}

static ssize_t discard(void *written, const char *text, size_t size)
{
    (void)text;
    if (fault_strikes("write", ENOSPC))
        return 0;
    *(size_t *)written += size;
    return (ssize_t)size;
}

FILE *fault_stream(size_t *written)
{
    *written = 0;
    FILE *stream = fopencookie(written, "w", (cookie_io_functions_t){.write = discard});
    assert_non_null(stream);
    return stream;
}

/* A failed assertion leaves the scenario at once, so its run is named afterwards. */
__attribute__((destructor)) static void name_unfinished_run(void)
{
    armed = false;
    if (run.unfinished)
        print_error("The last failure came with %u calls failing from number %u on (%s).\n",
                    run.count, run.first, run.struck ? run.struck : "never reached");
}

static bool run_once(void (*scenario)(void *arg), void *arg, struct run plan)
{
    name_unfinished_run();
    run = plan;
    run.unfinished = true;
    size_t held_before = held_count;
    int threads_before = threads;
    unsigned descriptors_before = open_descriptors(false);
    scenario(arg);
    if (run.surprise.message[0])
        fail_msg("%s", run.surprise.message);
    assert_int_equal(threads, threads_before);
    assert_int_equal(held_count, held_before);
    assert_int_equal(open_descriptors(false), descriptors_before);
    run.unfinished = false;
    return run.struck != NULL;
}

void fault_sweep(void (*scenario)(void *arg), void *arg)
{
    unsigned first = 0;
    /* Threads make the number of calls vary, so it takes two runs to find the end. */
    while (run_once(scenario, arg, (struct run){.first = first, .count = 1}) +
               run_once(scenario, arg, (struct run){.first = first, .count = A_WHILE}) >
           0)
        first++;
    assert_true(first > 0);
}

void fault_sweep_file(void (*scenario)(void *path), const char *text)
{
    char *root = root_new();
    char path[4096];
    root_write(root, text, "pool.ini");
    snprintf(path, sizeof path, "%s/pool.ini", root);
    fault_sweep(scenario, path);
    root_free(root);
}

void fault_starve(void (*scenario)(void *arg), void *arg)
{
    assert_true(run_once(scenario, arg, (struct run){.count = UINT_MAX}));
}

void fault_refuse(const char *call, int code, void (*scenario)(void *arg), void *arg)
{
    assert_true(
        run_once(scenario, arg, (struct run){.count = UINT_MAX, .only = call, .code = code}));
}
