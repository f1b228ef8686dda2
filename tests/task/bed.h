/* The test bed: a fresh pool for each test and each number of workers, and probes, which are tasks
 * that note what happens to them.
 *
 * After every test, the bed checks that each accepted probe was cleaned up once and ran at most
 * once, and that each rejected one was never touched. */
#ifndef PADDOCK_TESTS_BED_H
#define PADDOCK_TESTS_BED_H

#include "support/fake.h"
#include "support/latch.h"
#include "support/pools.h"
#include "support/test.h"
#include "task/expect.h"

#include <unistd.h>

/* Sets of worker counts. */
enum bed_sizes {
    NO_WORKERS = 1 << 0,
    ONE_WORKER = 1 << 1,
    TWO_WORKERS = 1 << 2,
    EIGHT_WORKERS = 1 << 8,
    ONE_THREAD = NO_WORKERS | ONE_WORKER,
    SEVERAL_WORKERS = TWO_WORKERS | EIGHT_WORKERS,
    SOME_WORKERS = ONE_WORKER | SEVERAL_WORKERS,
    ANY_POOL = NO_WORKERS | SOME_WORKERS
};

#define TEST_ON(sizes, sentence)                                                                   \
    static void sentence(void);                                                                    \
    TEST_SIZE(sentence, 0)                                                                         \
    TEST_SIZE(sentence, 1)                                                                         \
    TEST_SIZE(sentence, 2)                                                                         \
    TEST_SIZE(sentence, 8)                                                                         \
    __attribute__((constructor)) static void add_##sentence(void)                                  \
    {                                                                                              \
        bed_add(sizes, 0, #sentence " (no workers)", sentence##_0);                                \
        bed_add(sizes, 1, #sentence " (1 worker)", sentence##_1);                                  \
        bed_add(sizes, 2, #sentence " (2 workers)", sentence##_2);                                 \
        bed_add(sizes, 8, #sentence " (8 workers)", sentence##_8);                                 \
    }                                                                                              \
    static void sentence(void)

#define TEST_SIZE(sentence, workers)                                                               \
    static void sentence##_##workers(void **state __attribute__((unused)))                         \
    {                                                                                              \
        bed_run(workers, sentence);                                                                \
    }

void bed_add(enum bed_sizes sizes, unsigned workers, const char *name, CMUnitTestFunction test);
void bed_run(unsigned workers, void (*test)(void));

/* A test that frees the pool, the scope or the port sets it to NULL. */
extern struct bed {
    unsigned workers;
    int thread; /* the test's own, which owns the port */
    paddock_pool *pool;
    paddock_group *group, *other;
    paddock_group *serial; /* concurrency = 1 */
    paddock_scope *scope;
    paddock_port *port;
    struct fake *fake;
    struct hold pause;
} bed;

/* Start again with more lines of [pool], or on a made-up machine. */
void bed_remake(const char *settings);
void bed_remake_on(struct fake_machine machine, const char *settings);

/* Keep every shared worker busy, so that nothing else starts on one, and let them go again. */
void bed_pause(void);
void bed_resume(void);

/* Lets idle workers have a turn, before a test looks for something that must not have happened. */
void bed_settle(void);

/* A group with one thread of its own, which shared workers keep out of. */
paddock_group *bed_private_group(void);

/* Calls `fn` on a new thread, and waits for it. */
void on_another_thread(void (*fn)(void));

/* A timeout for a wait that must be in vain. */
#define A_MOMENT INT64_C(500000)

#define FAILURE 42

struct probe {
    /* What it does, in this order. */
    paddock_group *group; /* NULL: the default one */
    bool without_handle;
    void (*body)(void);
    bool held; /* sleeps until probe_let_go() */
    bool asks; /* calls paddock_cancelled() */
    int code;  /* what it returns */
    void (*in_cleanup)(void);
    void (*in_callback)(void);

    /* What happened. Moments rise across all probes; 0 is never. */
    paddock_task task;
    bool accepted, told;
    struct latch submitted, runs, holding, let_go, cleanups, callbacks, disposals;
    unsigned began, returned, cleaned, called_back, disposed;
    int thread, callback_thread;
    paddock_result delivered;
};

/* Named for the parts that they usually play. */
extern struct probe first, second, third, parent, child, grandchild, waiter, bystander;

/* START(&second, AFTER(&first), .scope = bed.scope) submits a probe with those options. */
#define TRY_START(probe, ...)                                                                      \
    probe_start(probe, (paddock_task_options){.reserved = {0}, __VA_ARGS__})
#define START(...) EXPECT_OK(TRY_START(__VA_ARGS__))
#define AFTER(probe) .after = (paddock_task[]){handle_of(probe)}, .after_count = 1
#define AFTER_BOTH(one, another)                                                                   \
    .after = (paddock_task[]){handle_of(one), handle_of(another)}, .after_count = 2
#define CALLING_BACK(probe)                                                                        \
    .port = bed.port, .done = probe_done, .done_data = (probe), .dispose = probe_dispose
#define ON_THE_PORT .port = bed.port, .run_on_port = true

int probe_start(struct probe *probe, paddock_task_options options);
int probe_job(void *probe);
void probe_cleanup(void *probe);
void probe_done(void *probe, paddock_result result);
void probe_dispose(void *probe);

/* Submits a held probe, and returns when a worker has run its body. */
#define START_HELD(probe, ...)                                                                     \
    ((probe)->held = true, START(probe, __VA_ARGS__), latch_await(&(probe)->holding, 1))
void probe_let_go(struct probe *probe);

/* Waits until it has been submitted, which may be after it has started. */
paddock_task handle_of(struct probe *probe);

/* Wait for a probe, for ever or not at all, and return as paddock_task_wait(). */
int wait_on(struct probe *probe);
int poll_on(struct probe *probe);

#define EXPECT_RESULT(probe, ...)                                                                  \
    probe_expect(probe, (paddock_result){__VA_ARGS__}, __FILE__, __LINE__)
#define EXPECT_SUCCEEDS(probe) EXPECT_RESULT(probe, PADDOCK_OK, 0, true)
#define EXPECT_FAILS(probe) EXPECT_RESULT(probe, PADDOCK_FAILED, FAILURE, true)
#define EXPECT_SKIPPED(probe) EXPECT_RESULT(probe, PADDOCK_CANCELLED, 0, false)
void probe_expect(struct probe *probe, paddock_result wanted, const char *file, int line);

bool has_run(const struct probe *probe);
bool was_cleaned(const struct probe *probe);

/* Runs `body` as the probe `waiter`, and waits for it. */
void in_a_task(void (*body)(void));

/* Bodies that many tests use. */
void start_child(void);
void start_grandchild(void);
void wait_for_first(void);

#endif
