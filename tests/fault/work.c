/* Faults while work is submitted, run and waited for: what is accepted runs exactly once. */
#include "fault/fault.h"
#include "fault/ledger.h"
#include "support/all.h"

#include <poll.h>

#define PATIENT (INT64_C(600) * 1000000000)

enum { ITEMS = 24, DEPTH = 6 };

struct scene {
    paddock_pool *pool;
    paddock_group *wide, *serial, *own;
    const char *workers;
    void (*act)(struct scene *scene);
};

static void play(void *arg)
{
    struct scene *scene = arg;
    scene->pool = pool_from("[pool]\nworkers = %s\nlimit = 1000\n[group serial]\nconcurrency = 1\n"
                            "[group own]\ndedicated = 1\nshared = no\n",
                            scene->workers);
    scene->wide = group_named(scene->pool, NULL);
    scene->serial = group_named(scene->pool, "serial");
    scene->own = group_named(scene->pool, "own");
    fault_arm();
    scene->act(scene);
    expect(paddock_pool_wait_for(scene->pool, PATIENT) == 0);
    fault_disarm();
    ledger_end_pool(scene->pool);
}

static void sweep(void (*act)(struct scene *scene))
{
    static const char *const workers[] = {"none", "1", "3"};
    for (size_t each = 0; each < COUNT_OF(workers); each++)
        fault_sweep(play, &(struct scene){.workers = workers[each], .act = act});
}

static int submit_more(void *arg)
{
    const struct scene *scene = arg;
    expect(!paddock_cancelled() && !paddock_worker_is_dedicated());
    ledger_submit(scene->wide);
    ledger_submit(scene->own);
    return 0;
}

static void take_failure(void *data, paddock_fn *fn, void *arg, paddock_result result)
{
    expect(fn == job_return && arg == JOB_CODE(7) && result.code == 7);
    ledger_run(data);
}

static void plain_jobs(struct scene *scene)
{
    ledger_submit(scene->wide);
    ledger_submit(scene->own);
    worked(paddock_submit(scene->wide, submit_more, scene), NULL);

    struct ticket *batch = ledger_ticket();
    paddock_job jobs[300]; /* more than one segment of a queue */
    for (size_t each = 0; each < COUNT_OF(jobs); each++)
        jobs[each] = (paddock_job){ledger_run, batch};
    if (worked(paddock_submit_batch(scene->wide, jobs, COUNT_OF(jobs)), NULL))
        batch->runs_due = COUNT_OF(jobs);

    struct ticket *failure = ledger_ticket();
    expect(paddock_group_on_failure(scene->serial, take_failure, failure) == 0);
    failure->runs_due = worked(paddock_submit(scene->serial, job_return, JOB_CODE(7)), NULL);
    expect(paddock_pool_pump(scene->pool, 5) >= 0);
}

TEST(a_plain_job_or_a_batch_runs_once_or_is_rejected)
{
    sweep(plain_jobs);
}

/* Each task needs the two before it. Returns how many were accepted. */
static size_t submit_graph(struct scene *scene, paddock_scope *scope, paddock_task tasks[DEPTH])
{
    paddock_group *groups[] = {scene->wide, scene->serial, scene->own};
    size_t count = 0;
    for (unsigned each = 0; each < DEPTH; each++) {
        size_t needs = count < 2 ? count : 2;
        count += ledger_submit_task(&tasks[count], groups[each % 3],
                                    (paddock_task_options){.after = tasks + count - needs,
                                                           .after_count = needs,
                                                           .scope = scope,
                                                           .urgency = (each + 1) % 3,
                                                           .cleanup = each % 2 ? ledger_clean : 0});
    }
    return count;
}

static int wait_for_graph(void *scene)
{
    paddock_task tasks[DEPTH];
    size_t count = submit_graph(scene, NULL, tasks);
    while (count-- > 0) {
        expect(paddock_task_wait(tasks[count], NULL) == PADDOCK_OK);
        expect(paddock_task_release(tasks[count]) == 0);
    }
    return 0;
}

static void graphs(struct scene *scene)
{
    paddock_task outer;
    if (worked(paddock_task_submit(&outer, scene->serial, wait_for_graph, scene, NULL), NULL)) {
        expect(paddock_task_help(outer, PATIENT, NULL) == PADDOCK_OK);
        expect(paddock_task_cancel(outer) == 0);
        expect(paddock_task_wait_for(outer, 0, NULL) == PADDOCK_OK);
    }
}

TEST(a_job_that_waits_for_a_graph_sees_every_accepted_task_end)
{
    sweep(graphs);
}

/* The tasks wait for the one that submits them, so they cannot have started. */
struct doomed {
    struct scene *scene;
    paddock_scope *scope;
    paddock_task self;
};

static int submit_and_cancel(void *arg)
{
    struct doomed *doomed = arg;
    for (int each = 0; each < 3; each++) {
        struct ticket *ticket = ledger_ticket();
        paddock_task_options options = {.after = &doomed->self,
                                        .after_count = 1,
                                        .scope = doomed->scope,
                                        .deadline = paddock_now() + PATIENT,
                                        .cleanup = ledger_clean,
                                        .detached = true};
        ticket->cleanups_due = worked(
            paddock_task_submit(NULL, doomed->scene->own, ledger_run, ticket, &options), NULL);
    }
    return paddock_scope_cancel(doomed->scope);
}

static void scopes(struct scene *scene)
{
    struct doomed doomed = {.scene = scene};
    paddock_task tasks[DEPTH];
    if (!worked(paddock_scope_new(&doomed.scope, scene->pool, NULL), NULL))
        return;
    submit_graph(scene, doomed.scope, tasks);
    expect(paddock_scope_help(doomed.scope, PATIENT) == 0);
    expect(paddock_scope_release(doomed.scope) == 0);
    if (worked(paddock_task_submit(&doomed.self, scene->wide, submit_and_cancel, &doomed, NULL),
               NULL)) {
        expect(paddock_task_wait(doomed.self, NULL) == PADDOCK_OK);
        expect(paddock_scope_state(doomed.scope) == PADDOCK_STATE_CANCELLED);
    }
    expect(paddock_scope_close(doomed.scope) == 0 && paddock_scope_wait(doomed.scope) == 0);
    expect(paddock_scope_wait_for(doomed.scope, 0) == 0 && paddock_scope_free(doomed.scope) == 0);
}

TEST(a_scope_ends_and_a_cancelled_task_is_cleaned_up_once)
{
    sweep(scopes);
}

static int close_a_cycle(void *arg)
{
    struct doomed *doomed = arg;
    expect(paddock_task_wait(doomed->self, NULL) == -EDEADLK);
    paddock_task_options options = {.after = &doomed->self, .after_count = 1};
    int code = paddock_task_submit(NULL, doomed->scene->wide, job_nothing, NULL, &options);
    expect(code == -EDEADLK || !worked(code, NULL));
    return 0;
}

static void cycles(struct scene *scene)
{
    struct doomed doomed = {.scene = scene};
    if (worked(paddock_task_submit(&doomed.self, scene->wide, close_a_cycle, &doomed, NULL), NULL))
        expect(paddock_task_wait(doomed.self, NULL) == PADDOCK_OK);
}

TEST(no_cycle_slips_through_for_want_of_memory)
{
    sweep(cycles);
}

static int run_range(void *ticket, size_t begin, size_t end)
{
    ((struct ticket *)ticket)->runs += (unsigned)(end - begin);
    return 0;
}

static int run_part(void *ticket, size_t begin, size_t end, unsigned participant)
{
    (void)participant;
    return run_range(ticket, begin, end);
}

static int run_item(void *ticket, const void *item, void *result)
{
    if (result)
        *(char *)result = *(const char *)item;
    return ledger_run(ticket);
}

static void run_loops(paddock_group *group)
{
    static const char items[ITEMS] = "every item is copied out";
    char results[ITEMS] = "";
    struct ticket *ticket = ledger_ticket();
    paddock_loop loop = {.fn = run_part, .arg = ticket, .count = ITEMS, .grain = 5};
    paddock_map map = {run_item, ticket, items, ITEMS, 1, results, 1, NULL, {0}};
    paddock_task task;
    unsigned whole = worked(paddock_for(group, ITEMS, run_range, ticket, NULL), NULL);
    whole += worked(paddock_loop_run(group, &loop, NULL), NULL);
    whole += worked(paddock_for_each(group, items, ITEMS, 1, run_item, ticket, NULL), NULL);
    whole += worked(paddock_loop_submit(NULL, group, &loop, NULL), NULL);
    unsigned maps = worked(paddock_map_run(group, &map, NULL), NULL);
    if (worked(paddock_map_submit(&task, group, &map, NULL), NULL))
        maps += paddock_task_wait(task, NULL) == PADDOCK_OK;
    expect(results[ITEMS - 1] == (maps ? 't' : 0));
    ticket->runs_due = (whole + maps) * ITEMS;
}

static void loops(struct scene *scene)
{
    run_loops(scene->own); /* where the caller cannot take part */
    run_loops(scene->wide);
}

TEST(a_loop_or_a_map_covers_every_item_once_or_none)
{
    sweep(loops);
}

static int count_leaves(void *depth)
{
    if (!depth)
        return 1;
    paddock_call call;
    paddock_fork(&call, count_leaves, JOB_CODE((intptr_t)depth - 1));
    int leaves = count_leaves(JOB_CODE((intptr_t)depth - 1));
    return leaves + paddock_join(&call);
}

/* Deep enough for the library to ask where the stack ends. */
static int nest(void *group, size_t begin, size_t end)
{
    static _Thread_local unsigned depth;
    (void)begin, (void)end;
    if (++depth < DEPTH)
        worked(paddock_for(group, 1, nest, group, NULL), NULL);
    else
        expect(count_leaves(JOB_CODE(DEPTH)) == 1 << DEPTH);
    depth--;
    return 0;
}

static void forks(struct scene *scene)
{
    worked(paddock_for(scene->wide, 1, nest, scene->wide, NULL), NULL);
}

TEST(every_forked_call_runs_once)
{
    sweep(forks);
}

static void take_outcome(void *ticket, paddock_result result)
{
    expect(result.outcome == PADDOCK_OK);
    ledger_run(ticket);
}

static void take_event(void *ticket, void *arg, paddock_result result)
{
    (void)arg;
    take_outcome(ticket, result);
}

static void dispatch_until(struct scene *scene, paddock_port *port, const struct ticket *ticket)
{
    while (ticket->cleanups < ticket->cleanups_due) {
        struct pollfd watch = {.fd = paddock_port_fd(port), .events = POLLIN};
        expect(paddock_pool_pump(scene->pool, ITEMS) >= 0);
        if (poll(&watch, 1, -1) > 0)
            expect(paddock_port_dispatch(port, 0) == 0);
    }
}

static void ports(struct scene *scene)
{
    paddock_port *port = NULL;
    if (!worked(paddock_port_new(&port, scene->pool), NULL))
        return;
    struct ticket *handler = ledger_ticket();
    struct ticket *delivery = ledger_ticket();
    handler->cleanups_due = 1;
    expect(paddock_port_on(port, PADDOCK_PORT_ERROR, take_event, handler, ledger_clean) == 0);
    for (int each = 0; each < 4; each++) {
        paddock_task_options options = {.run_on_port = each % 2,
                                        .port = port,
                                        .done = take_outcome,
                                        .done_data = delivery,
                                        .dispose = ledger_clean};
        delivery->cleanups_due += ledger_submit_task(NULL, scene->wide, options);
    }
    delivery->runs_due = delivery->cleanups_due;
    dispatch_until(scene, port, delivery);
    expect(paddock_port_close(port) == 0 && paddock_port_free(port) == 0);
}

TEST(a_port_delivers_the_outcome_of_every_accepted_task_once)
{
    sweep(ports);
}
