/* The sequential model of a program of tasks. Where a cancel races with a task, it accepts either
 * winner, and goes on from the one that was observed. */
#include "task/expect.h"
#include "task/graph.h"

enum {
    MAY_SUCCEED = 1 << PADDOCK_OK,
    MAY_FAIL = 1 << PADDOCK_FAILED,
    MAY_BE_CANCELLED = 1 << PADDOCK_CANCELLED
};

static bool can_start(const struct node *node)
{
    for (unsigned i = 0; i < node->after_count; i++)
        if (node->after[i]->accepted && node->after[i]->outcomes != MAY_SUCCEED)
            return false;
    return node->cancel != GRAPH_EXPIRED;
}

static bool is_in_a_race(const struct node *node)
{
    if (node->cancel == GRAPH_BY_ITS_PARENT || node->scope == GRAPH_DOOMED_SCOPE)
        return true;
    return node_is_a_child(node) &&
           (node->parent->cancel == GRAPH_BY_ITSELF || is_in_a_race(node->parent));
}

static bool can_fail_its_parent(const struct node *node)
{
    return node_is_a_child(node) && !node->has_handle && (node->outcomes & MAY_FAIL);
}

static unsigned outcomes_after_running(const struct node *node)
{
    if (node->cancel == GRAPH_BY_ITSELF || node->told)
        return MAY_BE_CANCELLED;
    unsigned outcomes = node->code ? MAY_FAIL : MAY_SUCCEED;
    for (unsigned i = 0; i < node->child_count; i++) {
        const struct node *child = node->children[i];
        if (can_fail_its_parent(child))
            outcomes = child->outcomes == MAY_FAIL ? MAY_FAIL : outcomes | MAY_FAIL;
    }
    return is_in_a_race(node) ? outcomes | MAY_BE_CANCELLED : outcomes;
}

static bool can_end_with(const struct node *node, int code)
{
    if (node->code)
        return code == node->code;
    for (unsigned i = 0; i < node->child_count; i++)
        if (can_fail_its_parent(node->children[i]) && can_end_with(node->children[i], code))
            return true;
    return false;
}

static void check_result(struct node *node)
{
    paddock_result result = node->result;
    EXPECT(node->outcomes & (1U << result.outcome));
    EXPECT_EQUAL(result.ran, node->runs);
    if (result.outcome == PADDOCK_FAILED)
        EXPECT(can_end_with(node, result.code));
    else
        EXPECT_EQUAL(result.code, node->runs ? node->code : 0);
    node->outcomes = 1U << result.outcome;
}

static void check_node(struct node *node)
{
    bool submitted = !node->parent->parent || node->parent->runs;
    EXPECT(node->accepted == submitted || (submitted && node->scope == GRAPH_DOOMED_SCOPE));
    EXPECT_EQUAL(node->cleanups, node->accepted);
    EXPECT_EQUAL(node->callbacks, node->accepted && node->calls_back);
    EXPECT_EQUAL(node->disposals, node->callbacks);
    bool starts = node->accepted && can_start(node);
    if (node->runs > 0 || !is_in_a_race(node))
        EXPECT_EQUAL(node->runs, starts);
    EXPECT(!node->told || node->cancel == GRAPH_BY_ITSELF || is_in_a_race(node));

    for (unsigned i = 0; i < node->child_count; i++)
        check_node(node->children[i]);
    for (unsigned i = 0; i < node->await_count && node->runs; i++)
        if (node->awaits[i]->accepted)
            EXPECT_EQUAL(node->awaited[i], node->awaits[i]->result.outcome);

    node->outcomes = node->runs ? outcomes_after_running(node) : MAY_BE_CANCELLED;
    if (node->observed)
        check_result(node);
}

void graph_check(struct graph *graph)
{
    const struct node *root = graph->nodes;
    for (unsigned i = 0; i < root->child_count && !expect_missed(); i++)
        check_node(root->children[i]);
}
