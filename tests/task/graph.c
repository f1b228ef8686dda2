/* Makes and prints random programs of tasks. */
#include "task/graph.h"

#include "support/random.h"

#include <string.h>

enum { DEEPEST = 4 };

struct maker {
    struct graph *graph;
    struct random random;
    unsigned groups, failures, edges; /* how many are in use, and percentages */
    /* Two threads may each need what only the other can run. One then runs it on top of its own
     * job, so no node may need anything but its own children. */
    bool has_standoffs;
};

static bool chance(struct maker *maker, unsigned percent)
{
    return random_below(&maker->random, 100) < percent;
}

/* Picks a finished part of the tree whose handle `ancestor`, or one of its own, was given. */
static struct node *pick_earlier(struct maker *maker, struct node *ancestor)
{
    while (!maker->has_standoffs && ancestor->parent && chance(maker, 30))
        ancestor = ancestor->parent;
    if (ancestor->child_count == 0)
        return NULL;
    struct node *picked = ancestor->children[random_below(&maker->random, ancestor->child_count)];
    return picked->has_handle ? picked : NULL;
}

static unsigned pick_edges(struct maker *maker, struct node *ancestor, struct node **edges)
{
    unsigned count = 0;
    for (int i = 0; i < GRAPH_EDGES && chance(maker, maker->edges); i++)
        if ((edges[count] = pick_earlier(maker, ancestor)))
            count++;
    return count;
}

static void pick_options(struct maker *maker, struct node *node)
{
    struct graph *graph = maker->graph;
    node->group = random_below(&maker->random, maker->groups);
    node->urgency = chance(maker, 20) ? random_below(&maker->random, 3) : PADDOCK_NORMAL;
    if (chance(maker, 40))
        node->scope = random_below(&maker->random, GRAPH_DOOMED_SCOPE + graph->races);
    node->code = chance(maker, maker->failures) ? (int)(node - graph->nodes) : 0;
    node->has_handle = chance(maker, 70);
    node->detached = chance(maker, 10);
    node->calls_back = chance(maker, 20);
    /* The owner could not lend that group's one place to its threads. */
    node->on_port =
        graph->aims_at_the_port && chance(maker, 10) && node->group != GRAPH_UNSHARED_CAP_1;
    node->yields = chance(maker, 10);
    if (chance(maker, maker->failures))
        node->cancel = GRAPH_EXPIRED;
    else if (graph->races && node->has_handle && chance(maker, 12))
        node->cancel = chance(maker, 30) ? GRAPH_BY_ITSELF : GRAPH_BY_ITS_PARENT;
    node->after_count = pick_edges(maker, node->parent, node->after);
}

/* A node joins its parent's list when it is complete, so that no descendant can pick it. */
static void add_children(struct maker *maker, struct node *parent, unsigned count, unsigned depth)
{
    struct graph *graph = maker->graph;
    for (unsigned i = 0; i < count && graph->count < GRAPH_NODES; i++) {
        struct node *node = &graph->nodes[graph->count++];
        node->parent = parent;
        pick_options(maker, node);
        if (depth < DEEPEST && chance(maker, 45))
            add_children(maker, node, 1 + random_below(&maker->random, 4), depth + 1);
        node->await_count = pick_edges(maker, node, node->awaits);
        node->loops = chance(maker, 10);
        node->loop_group = random_below(&maker->random, maker->groups);
        parent->children[parent->child_count++] = node;
    }
}

void graph_generate(struct graph *graph, unsigned seed)
{
    memset(graph, 0, sizeof *graph);
    struct maker maker = {.graph = graph, .random = random_seeded(seed)};
    maker.groups = 1 + random_below(&maker.random, GRAPH_GROUPS);
    maker.failures = 3 * random_below(&maker.random, 4);
    maker.edges = 20 + random_below(&maker.random, 60);
    graph->races = chance(&maker, 50);
    graph->aims_at_the_port = chance(&maker, 30);
    maker.has_standoffs = maker.groups + graph->aims_at_the_port > GRAPH_UNSHARED + 1;
    graph->count = 1;
    add_children(&maker, graph->nodes, 1 + random_below(&maker.random, GRAPH_CHILDREN), 0);
}

static void print_edges(const struct graph *graph, const char *name, struct node *const *edges,
                        unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        fprintf(stderr, " %s=%td", name, edges[i] - graph->nodes);
}

void graph_print(const struct graph *graph)
{
    for (unsigned i = 1; i < graph->count; i++) {
        const struct node *node = &graph->nodes[i];
        fprintf(stderr, "%u: parent=%td group=%u scope=%u cancel=%u code=%d%s%s%s", i,
                node->parent - graph->nodes, node->group, node->scope, node->cancel, node->code,
                node->has_handle ? " handle" : "", node->detached ? " detached" : "",
                node->on_port ? " on_port" : "");
        print_edges(graph, "after", node->after, node->after_count);
        print_edges(graph, "awaits", node->awaits, node->await_count);
        if (node->loops)
            fprintf(stderr, " loop=%u", node->loop_group);
        fprintf(stderr, " | accepted=%d runs=%u cleanups=%u outcome=%d\n", node->accepted,
                node->runs, node->cleanups, node->observed ? (int)node->result.outcome : -1);
    }
}
