/* Random programs of tasks, what happened when one ran, and a sequential model of what may.
 *
 * A program is a tree. Each node's function submits the nodes directly beneath it, and the root is
 * the test's own thread. A node needs only what lies beneath it and the elder siblings of itself
 * and its ancestors. Run one at a time, depth first, all those finish before it does: so there is
 * no cycle, and the model can take the nodes in that order. */
#ifndef PADDOCK_TESTS_GRAPH_H
#define PADDOCK_TESTS_GRAPH_H

#include "paddock.h"

#include <stdatomic.h>

enum { GRAPH_NODES = 96, GRAPH_EDGES = 3, GRAPH_CHILDREN = 24 };

enum graph_group {
    GRAPH_FREE,
    GRAPH_CAP_1,
    GRAPH_CAP_2,
    GRAPH_UNSHARED,
    GRAPH_UNSHARED_CAP_1,
    GRAPH_GROUPS
};

enum graph_scope {
    GRAPH_NO_SCOPE,
    GRAPH_PARENTS_SCOPE, /* which the parent waits for */
    GRAPH_SHARED_SCOPE,
    GRAPH_DOOMED_SCOPE /* which is cancelled while the program runs */
};

enum graph_cancel { GRAPH_NEVER, GRAPH_EXPIRED, GRAPH_BY_ITSELF, GRAPH_BY_ITS_PARENT };

struct node {
    /* The program. */
    struct node *parent, *children[GRAPH_CHILDREN];
    struct node *after[GRAPH_EDGES], *awaits[GRAPH_EDGES];
    unsigned child_count, after_count, await_count;
    enum graph_group group, loop_group;
    enum graph_scope scope;
    enum graph_cancel cancel;
    enum paddock_urgency urgency;
    int code; /* 0, or one that no other node has */
    bool has_handle, detached, calls_back, on_port, loops, yields;

    /* What happened. */
    paddock_task task;
    paddock_scope *own_scope;
    bool accepted, told, observed;
    paddock_result result;    /* if observed, through its handle or its callback */
    int awaited[GRAPH_EDGES]; /* what its waits returned */
    unsigned runs, cleanups, callbacks, disposals;
    atomic_bool has_its_handle;

    /* What the model allows: a bit for each outcome. */
    unsigned outcomes;
};

struct graph {
    struct node nodes[GRAPH_NODES]; /* the root is the first */
    unsigned count;
    bool aims_at_the_port;
    bool races; /* it has cancels that may come before or after a task starts or ends */
};

void graph_generate(struct graph *graph, unsigned seed);

/* Compares what happened with the model. Without races, that allows only one outcome a node. */
void graph_check(struct graph *graph);

void graph_print(const struct graph *graph);

static inline bool node_is_a_child(const struct node *node)
{
    return !node->detached && node->parent->parent;
}

#endif
