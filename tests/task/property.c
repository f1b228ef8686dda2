/* Runs random programs of tasks on a real pool, and compares each with the sequential model.
 *
 * PADDOCK_TEST_SEED is the first seed, and PADDOCK_TEST_GRAPHS the number of programs. */
#include "task/bed.h"
#include "task/graph.h"
#include "task/measure.h"
#include "task/room.h"

#include <sched.h>
#include <signal.h>

enum { LOOP_COUNT = 6 };

static struct graph graph;
static unsigned seed;
static paddock_group *groups[GRAPH_GROUPS];
static paddock_scope *doomed_scope;
static struct room rooms[GRAPH_GROUPS] = {
    [GRAPH_CAP_1] = {.most = 1}, [GRAPH_CAP_2] = {.most = 2}, [GRAPH_UNSHARED_CAP_1] = {.most = 1}};

/* The fields of a node are plain, so the race detector checks each ordering that is expected. */
static void expect_ended(const struct node *node)
{
    EXPECT_EQUAL(node->cleanups, node->accepted);
}

static void observe(struct node *node, paddock_result result)
{
    EXPECT(!node->observed || (node->result.outcome == result.outcome &&
                               node->result.code == result.code && node->result.ran == result.ran));
    node->observed = true;
    node->result = result;
}

static void call_back(void *data, paddock_result result)
{
    struct node *node = data;
    EXPECT_EQUAL(node->cleanups, 1);
    node->callbacks++;
    observe(node, result);
}

static void dispose(void *data)
{
    ((struct node *)data)->disposals++;
}

static void clean_up(void *arg)
{
    struct node *node = arg;
    room_enter(&rooms[node->group]);
    for (unsigned i = 0; i < node->child_count; i++)
        if (node_is_a_child(node->children[i]))
            expect_ended(node->children[i]);
    node->cleanups++;
    room_leave(&rooms[node->group]);
}

static paddock_scope *scope_of(const struct node *node)
{
    paddock_scope **parents = &node->parent->own_scope;
    if (node->scope == GRAPH_PARENTS_SCOPE && !*parents)
        EXPECT_OK(paddock_scope_new(parents, bed.pool, NULL));
    return (paddock_scope *[]){NULL, *parents, bed.scope, doomed_scope}[node->scope];
}

static int run_node(void *arg);

static void submit_node(struct node *node)
{
    paddock_task after[GRAPH_EDGES];
    paddock_task_options options = {.after = after,
                                    .scope = scope_of(node),
                                    .deadline = node->cancel == GRAPH_EXPIRED,
                                    .cleanup = clean_up,
                                    .urgency = node->urgency,
                                    .detached = node->detached,
                                    .run_on_port = node->on_port,
                                    .port = node->on_port || node->calls_back ? bed.port : NULL,
                                    .done = node->calls_back ? call_back : NULL,
                                    .done_data = node,
                                    .dispose = node->calls_back ? dispose : NULL};
    for (unsigned i = 0; i < node->after_count; i++)
        if (node->after[i]->accepted)
            after[options.after_count++] = node->after[i]->task;
    int result = paddock_task_submit(node->has_handle ? &node->task : NULL, groups[node->group],
                                     run_node, node, &options);
    if (node->scope != GRAPH_DOOMED_SCOPE || result != -ESHUTDOWN)
        node->accepted = EXPECT_OK(result);
    atomic_store(&node->has_its_handle, true);
}

static void submit_children(struct node *node)
{
    for (unsigned i = 0; i < node->child_count; i++)
        submit_node(node->children[i]);
    if (node->yields)
        sched_yield();
    for (unsigned i = 0; i < node->child_count; i++)
        if (node->children[i]->cancel == GRAPH_BY_ITS_PARENT && node->children[i]->accepted)
            EXPECT_OK(paddock_task_cancel(node->children[i]->task));
}

struct sweep {
    struct room *room;
    atomic_size_t covered;
};

static int sweep_range(void *arg, size_t begin, size_t end)
{
    struct sweep *sweep = arg;
    room_enter(sweep->room);
    sched_yield();
    sweep->covered += end - begin;
    room_leave(sweep->room);
    return 0;
}

static void run_waits(struct node *node)
{
    for (unsigned i = 0; i < node->await_count; i++) {
        if (node->awaits[i]->accepted)
            node->awaited[i] = paddock_task_wait(node->awaits[i]->task, NULL);
        expect_ended(node->awaits[i]);
    }
    if (node->own_scope)
        EXPECT(paddock_scope_wait(node->own_scope) >= 0);
    for (unsigned i = 0; i < node->child_count; i++)
        if (node->children[i]->scope == GRAPH_PARENTS_SCOPE)
            expect_ended(node->children[i]);
    if (node->loops) {
        struct sweep sweep = {.room = &rooms[node->loop_group]};
        int outcome = paddock_for(groups[node->loop_group], LOOP_COUNT, sweep_range, &sweep, NULL);
        EXPECT(outcome == PADDOCK_OK ? sweep.covered == LOOP_COUNT
                                     : outcome == PADDOCK_CANCELLED && paddock_cancelled());
    }
}

static int run_node(void *arg)
{
    struct node *node = arg;
    struct room *room = &rooms[node->group];
    room_enter(room);
    node->runs++;
    EXPECT(!node->on_port || gettid() == bed.thread);
    for (unsigned i = 0; i < node->after_count; i++)
        expect_ended(node->after[i]);
    submit_children(node);
    if (node->cancel == GRAPH_BY_ITSELF) {
        AWAIT(atomic_load(&node->has_its_handle));
        EXPECT_OK(paddock_task_cancel(node->task));
    }
    room_leave(room); /* its place may be lent now */
    run_waits(node);
    room_enter(room);
    node->told = node->yields && paddock_cancelled();
    room_leave(room);
    return node->code;
}

/* An outside wait runs only what it needs, and so could hold up a worker that needs the port. */
static void wait_from_outside(const struct node *root)
{
    for (unsigned i = seed % 3; i < root->child_count && !graph.aims_at_the_port; i += 3) {
        struct node *node = root->children[i];
        paddock_result result;
        if (node->accepted && node->has_handle &&
            EXPECT((seed % 2 ? paddock_task_help
                             : paddock_task_wait_for)(node->task, PADDOCK_FOREVER, &result) >= 0))
            observe(node, result);
    }
    int code = paddock_pool_wait(bed.pool);
    EXPECT(code == 0 || (code > 0 && code < GRAPH_NODES && graph.nodes[code].code == code));
    while (paddock_port_dispatch(bed.port, 0) > 0)
        continue;
}

/* Returns how many tasks were accepted. */
static unsigned collect_results(void)
{
    unsigned accepted = 0;
    for (struct node *node = graph.nodes; node < graph.nodes + graph.count; node++) {
        paddock_result result;
        accepted += node->accepted;
        if (node->accepted && node->has_handle &&
            EXPECT(paddock_task_wait_for(node->task, 0, &result) >= 0)) {
            observe(node, result);
            EXPECT_OK(paddock_task_release(node->task));
        }
    }
    for (unsigned i = 0; i < graph.count; i++)
        if (graph.nodes[i].own_scope)
            EXPECT(paddock_scope_free(graph.nodes[i].own_scope) >= 0);
    return accepted;
}

static unsigned run_graph(void)
{
    graph_generate(&graph, seed);
    rooms[GRAPH_UNSHARED].most = 1U + graph.aims_at_the_port; /* its thread, and the port's owner */
    assert_ok(paddock_scope_new(&doomed_scope, bed.pool, NULL));
    submit_children(graph.nodes);
    if (seed % 4 == 0)
        sched_yield();
    EXPECT_OK(paddock_scope_cancel(doomed_scope));
    wait_from_outside(graph.nodes);
    unsigned accepted = collect_results();
    EXPECT(paddock_scope_free(doomed_scope) >= 0);
    graph_check(&graph);
    return accepted;
}

static void expect_the_counters_add_up(uint64_t tasks)
{
    uint64_t submitted = 0;
    for (size_t i = 0; i < GRAPH_GROUPS; i++) {
        paddock_status status = status_of(groups[i]);
        EXPECT_EQUAL(status.submitted, status.succeeded + status.failed + status.cancelled);
        EXPECT_EQUAL(status.queued + status.running, 0);
        submitted += status.submitted;
    }
    EXPECT(submitted >= tasks); /* loops count too */
}

static void print_the_graph(void)
{
    fprintf(stderr, "PADDOCK_TEST_SEED=%u, on %u workers:\n", seed, bed.workers);
    graph_print(&graph);
}

/* Printing is not safe in a signal handler, but the process is stuck and about to end. */
static void report_a_hang(int number)
{
    print_the_graph();
    raise(number);
}

TEST_ON(ANY_POOL, random_graphs_end_as_the_sequential_model_says)
{
    groups[GRAPH_FREE] = bed.group;
    groups[GRAPH_CAP_1] = bed.serial;
    groups[GRAPH_CAP_2] = group_made(bed.pool, (paddock_group_settings){"pair", .concurrency = 2});
    groups[GRAPH_UNSHARED] = bed_private_group();
    groups[GRAPH_UNSHARED_CAP_1] =
        group_made(bed.pool, (paddock_group_settings){"aside", .concurrency = 1, .dedicated = 2,
                                                      .shared = PADDOCK_NO});
    unsigned count = measure_setting("PADDOCK_TEST_GRAPHS", measure_instrumented() ? 150 : 400);
    struct sigaction before;
    struct sigaction once = {.sa_handler = report_a_hang, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGALRM, &once, &before);

    uint64_t tasks = 0;
    seed = measure_setting("PADDOCK_TEST_SEED", 10000 * bed.workers);
    for (; count > 0 && !expect_missed(); count--, seed++) {
        tasks += run_graph();
        watchdog_reset(NULL);
        if (expect_missed())
            print_the_graph();
    }
    sigaction(SIGALRM, &before, NULL);
    expect_the_counters_add_up(tasks);
}
