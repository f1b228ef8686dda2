/* Scenarios for ports. The owner sleeps on the descriptor, so a lost signal leaves it stuck. */
#include "explore/scenario.h"
#include "explore/system.h"

enum { TASKS = 4 };

/* Plain fields, so whatever is not ordered after the task races. */
struct errand {
    paddock_task task;
    int runs, deliveries, disposals;
};

static int run_errand(void *errand)
{
    ((struct errand *)errand)->runs++;
    return 0;
}

static void note_delivery(void *arg, paddock_result result)
{
    struct errand *errand = arg;
    CHECK(errand->runs == result.ran && !errand->disposals);
    errand->deliveries++;
}

static void note_disposal(void *errand)
{
    ((struct errand *)errand)->disposals++;
}

static paddock_port *submit_errands(paddock_pool *pool, struct errand errands[TASKS])
{
    paddock_port *port = NULL;
    CHECK(!paddock_port_new(&port, pool));
    for (struct errand *errand = errands; errand < errands + TASKS; errand++) {
        paddock_task_options options = {.after = &errands->task,
                                        .after_count = errand > errands && world_random(2),
                                        .run_on_port = world_random(2),
                                        .port = port,
                                        .done = note_delivery,
                                        .done_data = errand,
                                        .dispose = note_disposal};
        *errand = (struct errand){0};
        CHECK(!paddock_task_submit(&errand->task, scenario_any_group(pool), run_errand, errand,
                                   &options));
    }
    return port;
}

static paddock_pool *pool_with_workers(void)
{
    return scenario_pool("workers = 2\n[group a]\nconcurrency = 1\n");
}

static void dispatch_until(paddock_port *port, const int *happened)
{
    while (!*happened) {
        system_await(paddock_port_fd(port));
        CHECK(!paddock_port_dispatch(port, world_random(3)));
    }
}

static void *cancel_errand(void *errand)
{
    CHECK(!paddock_task_cancel(((struct errand *)errand)->task));
    return NULL;
}

SCENARIO(event_loop_hears_of_every_outcome_and_aimed_task)
{
    paddock_pool *pool = pool_with_workers();
    struct errand errands[TASKS];
    paddock_port *port = submit_errands(pool, errands);
    unsigned canceller =
        world_random(3) ? 0 : world_start(cancel_errand, &errands[world_random(TASKS)]);
    if (!world_random(3))
        CHECK(paddock_task_wait(errands[world_random(TASKS)].task, NULL) >= 0);
    for (const struct errand *errand = errands; errand < errands + TASKS; errand++) {
        dispatch_until(port, &errand->disposals);
        CHECK(errand->deliveries == 1 && (canceller || errand->runs == 1));
    }
    if (canceller)
        world_join(canceller);
    CHECK(!paddock_port_free(port) && !paddock_pool_free(pool));
}

SCENARIO(owner_that_waits_for_the_pool_runs_its_aimed_tasks)
{
    paddock_pool *pool = pool_with_workers();
    struct errand errands[TASKS];
    paddock_port *port = submit_errands(pool, errands);
    CHECK(!paddock_pool_wait(pool));
    for (const struct errand *errand = errands; errand < errands + TASKS; errand++)
        CHECK(errand->runs == 1 && !errand->deliveries);
    CHECK(!paddock_port_free(port) && !paddock_pool_free(pool));
}

static void note_final(void *told, void *arg, paddock_result result)
{
    (void)arg, (void)result;
    ++*(int *)told;
}

static void *close_pool(void *pool)
{
    CHECK(!(world_random(2) ? paddock_pool_close : paddock_pool_cancel)(pool));
    return NULL;
}

SCENARIO(event_loop_hears_that_the_pool_has_finished)
{
    paddock_pool *pool = pool_with_workers();
    struct errand errands[TASKS];
    int told = 0;
    paddock_port *port = submit_errands(pool, errands);
    CHECK(!paddock_port_on(port, PADDOCK_PORT_FINAL, note_final, &told, NULL));
    CHECK(!paddock_submit(scenario_any_group(pool), job_nothing, NULL));
    unsigned closer = world_start(close_pool, pool);
    dispatch_until(port, &told);
    for (const struct errand *errand = errands; errand < errands + TASKS; errand++)
        CHECK(errand->deliveries == 1);
    world_join(closer);
    CHECK(!paddock_port_free(port) && !paddock_pool_free(pool));
}

static void *free_pool(void *pool)
{
    CHECK(!paddock_pool_free(pool));
    return NULL;
}

SCENARIO(closing_a_port_disposes_of_each_outcome_once)
{
    paddock_pool *pool = pool_with_workers();
    struct errand errands[TASKS];
    paddock_port *port = submit_errands(pool, errands);
    unsigned freer = world_start(free_pool, pool);
    for (unsigned turn = world_random(4); turn; turn--) {
        int code = paddock_port_dispatch(port, world_random(3));
        CHECK(!code || code == -ESHUTDOWN);
    }
    CHECK(!paddock_port_free(port));
    world_join(freer);
    for (const struct errand *errand = errands; errand < errands + TASKS; errand++)
        CHECK(errand->runs <= 1 && errand->deliveries <= 1 && errand->disposals == 1);
}
