/* Scenarios for jobs that wait. */
#include "base/clock.h"
#include "base/futex.h"
#include "explore/scenario.h"

struct family {
    paddock_pool *pool;
    struct counter active; /* in the serial group */
};

static void be_active(struct family *family)
{
    CHECK(counter_add(&family->active, 1) == 1);
    (void)counter_add(&family->active, -1);
}

static int run_child(void *family)
{
    be_active(family);
    return 0;
}

static int await_child(void *arg)
{
    struct family *family = arg;
    paddock_task child;
    CHECK(!paddock_task_submit(&child, paddock_pool_group(family->pool, "a"), run_child, family,
                               NULL));
    CHECK(paddock_task_wait(child, NULL) == PADDOCK_OK && !paddock_task_release(child));
    return 0;
}

static int await_child_serially(void *family)
{
    be_active(family);
    (void)await_child(family);
    be_active(family);
    return 0;
}

SCENARIO(waiting_jobs_lend_and_regain_their_place)
{
    struct family family = {
        .pool = scenario_pool("workers = %u\n[group a]\nconcurrency = 1\n", 1 + world_random(3))};
    for (int parent = 0; parent < 3; parent++) {
        bool serial = world_random(2);
        CHECK(!paddock_task_submit(NULL, paddock_pool_group(family.pool, serial ? "a" : NULL),
                                   serial ? await_child_serially : await_child, &family, NULL));
    }
    CHECK(!paddock_pool_wait(family.pool) && !paddock_pool_free(family.pool));
}

struct errand {
    paddock_group *group;
    struct counter asked, ran;
};

static int hold_until_asked(void *errand)
{
    counter_await(&((struct errand *)errand)->asked, 1);
    futex_nap(world_random(40) * MICROSECOND);
    return 0;
}

static int wait_briefly(void *arg)
{
    struct errand *errand = arg;
    paddock_task task;
    CHECK(!paddock_task_submit(&task, errand->group, job_count, &errand->ran, NULL));
    (void)counter_add(&errand->asked, 1);
    int outcome = paddock_task_wait_for(task, 20 * MICROSECOND, NULL);
    CHECK(outcome == PADDOCK_OK || outcome == -ETIMEDOUT);
    counter_await(&errand->ran, 1);
    return 0;
}

/* The place may come free just as the wait that it was being kept for gives up. */
SCENARIO(wait_that_times_out_strands_no_job)
{
    paddock_pool *pool = scenario_pool("workers = 2\n[group a]\nconcurrency = 1\n");
    struct errand errand = {.group = paddock_pool_group(pool, "a")};
    CHECK(!paddock_submit(errand.group, hold_until_asked, &errand));
    CHECK(!paddock_submit(paddock_pool_group(pool, NULL), wait_briefly, &errand));
    CHECK(!paddock_pool_wait(pool) && !paddock_pool_free(pool));
}

struct member {
    paddock_task task;
    const struct member *next;
    struct counter *refusals;
};

static int await_next(void *arg)
{
    const struct member *member = arg;
    int outcome = paddock_task_wait(member->next->task, NULL);
    CHECK(outcome == PADDOCK_OK || outcome == -EDEADLK);
    (void)counter_add(member->refusals, outcome == -EDEADLK);
    return 0;
}

/* The tasks of a ring start behind an aimed one, so that they have each other's handles. */
SCENARIO(ring_of_waits_is_broken_in_one_place)
{
    paddock_pool *pool = scenario_any_pool();
    paddock_port *port = NULL;
    paddock_task start;
    struct counter refusals = {0};
    struct member members[3];
    unsigned size = 2 + world_random(2);
    CHECK(!paddock_port_new(&port, pool));
    CHECK(!paddock_task_submit(&start, paddock_pool_group(pool, NULL), job_nothing, NULL,
                               &(paddock_task_options){.port = port, .run_on_port = true}));
    for (unsigned each = 0; each < size; each++) {
        members[each] = (struct member){.next = &members[(each + 1) % size], .refusals = &refusals};
        CHECK(!paddock_task_submit(&members[each].task, scenario_any_group(pool), await_next,
                                   &members[each],
                                   &(paddock_task_options){.after = &start, .after_count = 1}));
    }
    CHECK(!paddock_pool_wait(pool) && refusals.value == 1);
    CHECK(!paddock_port_free(port) && !paddock_pool_free(pool));
}

/* A chain of tasks, each of which submits the next and waits for it. */
struct chain {
    paddock_pool *pool;
    paddock_port *port; /* NULL if no task is aimed */
    int left;
};

static int extend_chain(void *arg)
{
    static const char *const groups[] = {NULL, "a", "own"};
    struct chain *chain = arg;
    if (!chain->left)
        return 0;
    chain->left--;
    paddock_task task;
    bool aimed = chain->port && world_random(2);
    paddock_task_options options = {
        .detached = world_random(2), .port = aimed ? chain->port : NULL, .run_on_port = aimed};
    CHECK(!paddock_task_submit(&task, paddock_pool_group(chain->pool, groups[world_random(3)]),
                               extend_chain, chain, &options));
    CHECK(paddock_task_wait(task, NULL) == PADDOCK_OK && !chain->left);
    return 0;
}

SCENARIO(wait_reaches_the_only_thread_that_may_run_its_work)
{
    struct chain chain = {.pool = scenario_pool("workers = %u\n[group a]\nconcurrency = 1\n"
                                                "[group own]\ndedicated = 1\nshared = no\n",
                                                1 + world_random(2)),
                          .left = 3 + (int)world_random(3)};
    CHECK(world_random(2) || !paddock_port_new(&chain.port, chain.pool));
    (void)extend_chain(&chain);
    CHECK(!chain.port || !paddock_port_free(chain.port));
    CHECK(!paddock_pool_free(chain.pool));
}

static int use_library(void *pool)
{
    paddock_context *context = NULL;
    paddock_group *group = NULL;
    paddock_task task;
    struct counter ran = {0};
    CHECK(!paddock_context_new(&context, pool, NULL, NULL));
    CHECK(!paddock_context_group_new(
        &group, context, &(paddock_group_settings){.name = "a", .concurrency = world_random(2)},
        NULL));
    CHECK(!paddock_submit(group, job_count, &ran));
    CHECK(!paddock_task_submit(&task, scenario_any_group(pool), job_count, &ran,
                               &(paddock_task_options){.detached = true}));
    CHECK(!paddock_task_submit(NULL, group, job_count, &ran,
                               &(paddock_task_options){.after = &task, .after_count = 1}));
    CHECK(!paddock_context_free(context) && ran.value == 3);
    return 0;
}

SCENARIO(job_of_the_host_frees_a_context)
{
    paddock_pool *pool = scenario_any_pool();
    for (int each = 0; each < 2; each++)
        CHECK(!paddock_task_submit(NULL, scenario_any_group(pool), use_library, pool, NULL));
    CHECK(!paddock_pool_wait(pool) && !paddock_pool_free(pool));
}

struct library {
    paddock_context *context;
    struct counter started, dismissed;
};

static int await_library(void *arg)
{
    struct library *library = arg;
    (void)counter_add(&library->started, 1);
    CHECK(!paddock_context_wait(library->context));
    return 0;
}

/* The only shared worker may be asleep in the wait when the context comes to need a host's task. */
SCENARIO(wait_for_a_context_runs_what_a_later_task_needs)
{
    paddock_pool *pool = scenario_pool("workers = 1\n");
    paddock_group *host = paddock_pool_group(pool, NULL);
    paddock_group *group = NULL;
    paddock_group_settings settings = {.name = "a", .dedicated = 1, .shared = PADDOCK_NO};
    paddock_task needed;
    struct library library = {0};
    CHECK(!paddock_context_new(&library.context, pool, NULL, NULL));
    CHECK(!paddock_context_group_new(&group, library.context, &settings, NULL));
    CHECK(!paddock_submit(group, job_await, &library.dismissed));
    CHECK(!paddock_submit(host, await_library, &library));
    counter_await(&library.started, 1);
    scenario_dawdle();
    CHECK(!paddock_task_submit(&needed, host, job_nothing, NULL, NULL));
    CHECK(!paddock_task_submit(NULL, group, job_nothing, NULL,
                               &(paddock_task_options){.after = &needed, .after_count = 1}));
    (void)counter_add(&library.dismissed, 1);
    CHECK(!paddock_pool_wait(pool));
    CHECK(!paddock_context_free(library.context) && !paddock_pool_free(pool));
}
