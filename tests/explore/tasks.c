/* Scenarios for tasks: finishing against waits, cancels and dependents. */
#include "explore/scenario.h"

enum { TASKS = 4 };

/* Plain fields, so whatever is not ordered after the task races. */
struct node {
    paddock_task task;
    const struct node *after[2];
    int runs, cleanups;
};

static int run_node(void *arg)
{
    struct node *node = arg;
    for (int each = 0; each < 2; each++)
        CHECK(!node->after[each] || node->after[each]->runs == 1);
    node->runs++;
    return 0;
}

static void clean_node(void *node)
{
    ((struct node *)node)->cleanups++;
}

static void *cancel_node(void *node)
{
    CHECK(!paddock_task_cancel(((struct node *)node)->task));
    return NULL;
}

static void submit_graph(paddock_pool *pool, struct node nodes[TASKS], paddock_scope *scope)
{
    for (unsigned index = 0; index < TASKS; index++) {
        struct node *node = &nodes[index];
        paddock_task after[2];
        paddock_task_options options = {.after = after,
                                        .after_count = index ? world_random(3) : 0,
                                        .scope = scope,
                                        .cleanup = world_random(2) ? clean_node : NULL};
        *node = (struct node){.cleanups = !options.cleanup};
        for (size_t each = 0; each < options.after_count; each++) {
            node->after[each] = &nodes[world_random(index)];
            after[each] = node->after[each]->task;
        }
        CHECK(
            !paddock_task_submit(&node->task, scenario_any_group(pool), run_node, node, &options));
    }
}

static void *await_graph(void *arg)
{
    const struct node *nodes = arg;
    for (const struct node *node = nodes + TASKS; node-- > nodes;) {
        paddock_result result;
        int outcome = (world_random(4) ? paddock_task_wait_for
                                       : paddock_task_help)(node->task, PADDOCK_FOREVER, &result);
        CHECK(outcome == PADDOCK_CANCELLED || (outcome == PADDOCK_OK && result.ran));
        CHECK(node->runs == result.ran && node->cleanups == 1);
    }
    return NULL;
}

SCENARIO(graph_ends_once_against_waits_and_a_cancel)
{
    paddock_pool *pool = scenario_any_pool();
    struct node nodes[TASKS];
    submit_graph(pool, nodes, NULL);
    unsigned canceller = world_start(cancel_node, &nodes[world_random(TASKS)]);
    unsigned waiter = world_start(await_graph, nodes);
    (void)await_graph(nodes);
    world_join(canceller);
    world_join(waiter);
    CHECK(!paddock_pool_free(pool));
}

static void *cancel_scope(void *scope)
{
    CHECK(!paddock_scope_cancel(scope));
    return NULL;
}

SCENARIO(scope_wait_covers_its_tasks_against_a_cancel)
{
    paddock_pool *pool = scenario_any_pool();
    paddock_scope *scope = NULL;
    struct node nodes[TASKS];
    CHECK(!paddock_scope_new(&scope, pool, NULL));
    submit_graph(pool, nodes, scope);
    unsigned canceller = world_random(2) ? world_start(cancel_scope, scope) : 0;
    CHECK(!paddock_scope_wait(scope));
    for (const struct node *node = nodes; node < nodes + TASKS; node++)
        CHECK(node->cleanups == 1 && (canceller || node->runs == 1));
    if (canceller)
        world_join(canceller);
    CHECK(!paddock_scope_free(scope) && !paddock_pool_free(pool));
}

/* A worker keeps a dependent for itself when its prerequisite ends. */
SCENARIO(dependents_of_any_urgency_are_not_stranded)
{
    paddock_pool *pool = scenario_pool("workers = 2\n");
    paddock_group *group = paddock_pool_group(pool, NULL);
    struct counter ran = {0};
    struct counter meeting = {0};
    paddock_task first;
    scenario_warm_up(group);
    CHECK(!paddock_task_submit(&first, group, job_count, &ran, NULL));
    for (int each = 0; each < 2; each++) {
        paddock_task_options options = {
            .after = &first, .after_count = world_random(4) != 0, .urgency = world_random(3)};
        CHECK(!paddock_task_submit(NULL, group, job_meet, &meeting, &options));
    }
    CHECK(!paddock_pool_free(pool));
}

struct pair {
    paddock_group *group;
    struct counter meeting;
};

static int meet_own_child(void *arg)
{
    struct pair *pair = arg;
    for (unsigned filler = world_random(3); filler; filler--)
        CHECK(!paddock_task_submit(NULL, pair->group, job_nothing, NULL, NULL));
    CHECK(!paddock_task_submit(NULL, pair->group, job_meet, &pair->meeting, NULL));
    return job_meet(&pair->meeting);
}

SCENARIO(child_of_a_blocked_task_is_stolen)
{
    paddock_pool *pool = scenario_pool("workers = 2\n");
    struct pair pair = {.group = paddock_pool_group(pool, NULL)};
    CHECK(!paddock_task_submit(NULL, pair.group, meet_own_child, &pair, NULL));
    CHECK(!paddock_pool_free(pool));
}

static int fail_with_seven(void *unused)
{
    (void)unused;
    return 7;
}

static void *poll_handle(void *task)
{
    for (int outcome = 0; outcome != -ESTALE; world_spin()) {
        paddock_result result;
        outcome = paddock_task_wait_for(*(paddock_task *)task, 0, &result);
        CHECK(outcome == -ESTALE || outcome == -ETIMEDOUT ||
              (outcome == PADDOCK_FAILED && result.code == 7));
    }
    return NULL;
}

/* A worker that releases a handle uses the same node for its next task. */
static int release_and_reuse(void *group)
{
    paddock_task task;
    CHECK(!paddock_task_submit(&task, group, fail_with_seven, NULL, NULL));
    CHECK(paddock_task_wait(task, NULL) == PADDOCK_FAILED);
    unsigned poller = world_start(poll_handle, &task);
    world_yield();
    CHECK(!paddock_task_release(task));
    CHECK(!paddock_task_submit(NULL, group, job_nothing, NULL, NULL));
    world_join(poller);
    return 0;
}

SCENARIO(handle_gives_its_own_result_or_is_stale)
{
    paddock_pool *pool = scenario_pool("workers = 1\n");
    paddock_group *group = paddock_pool_group(pool, NULL);
    CHECK(!paddock_submit(group, release_and_reuse, group));
    CHECK(!paddock_pool_wait(pool) && !paddock_pool_free(pool));
}
