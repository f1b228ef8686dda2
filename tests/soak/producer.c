/* The soak's producers, and the tickets by which their work is accounted for. */
#include "soak/soak.h"

#include "support/test.h"
#include "task/expect.h"

#include <sched.h>

enum { FAILURE = 42, BRIEFLY = 200000 };

static bool chance(struct producer *producer, unsigned percent)
{
    return random_below(&producer->random, 100) < percent;
}

static struct ticket *new_ticket(struct producer *producer, paddock_group *group)
{
    struct ticket *ticket = &producer->tickets[producer->ticket_count++];
    *ticket = (struct ticket){.group = group, .code = chance(producer, 5) ? FAILURE : 0};
    ticket->yields = chance(producer, 10);
    return ticket;
}

static bool was_accepted(int result)
{
    if (result < 0 && result != -EAGAIN)
        EXPECT_EQUAL(result, -ESHUTDOWN);
    return result >= 0;
}

static void settle(void *ticket)
{
    ((struct ticket *)ticket)->settlements++;
}

void ticket_failed(void *data, paddock_fn *fn, void *ticket, paddock_result result)
{
    (void)data, (void)fn;
    EXPECT_EQUAL(result.ran, ((struct ticket *)ticket)->runs);
    settle(ticket);
}

static int count_leaves(void *depth)
{
    if (!depth)
        return 1;
    void *below = (void *)((uintptr_t)depth - 1);
    paddock_call call;
    paddock_fork(&call, count_leaves, below);
    int right = count_leaves(below);
    return paddock_join(&call) + right;
}

static int run_ticket(void *arg);

/* Only a cancel may refuse the child of accepted work. */
static void submit_child(struct ticket *child, bool waits)
{
    paddock_task task;
    int result = paddock_task_submit(waits ? &task : NULL, child->group, run_ticket, child,
                                     &(paddock_task_options){.cleanup = settle});
    child->accepted = result == 0;
    EXPECT(result == 0 || (result == -ESHUTDOWN && paddock_cancelled()));
    if (result == 0 && waits) {
        EXPECT(paddock_task_wait(task, NULL) >= 0);
        EXPECT_EQUAL(child->settlements, 1);
        EXPECT_OK(paddock_task_release(task));
    }
}

static int run_ticket(void *arg)
{
    struct ticket *ticket = arg;
    ticket->runs++;
    if (ticket->child)
        submit_child(ticket->child, ticket->child->yields || ticket->yields);
    if (ticket->yields) {
        sched_yield();
        EXPECT_EQUAL(count_leaves((void *)6), 64);
    }
    int code = ticket->code;
    if (!ticket->settled_by_cleanup && code == 0)
        settle(ticket);
    return code;
}

static void call_back(void *data, paddock_result result)
{
    struct ticket *ticket = data;
    EXPECT(ticket->settlements == 1 && ticket->disposals == 0);
    EXPECT_EQUAL(result.ran, ticket->runs);
    ticket->callbacks++;
}

static void dispose(void *ticket)
{
    ((struct ticket *)ticket)->disposals++;
}

static void submit_plain(struct producer *producer, paddock_group *group)
{
    struct ticket *ticket = new_ticket(producer, group);
    ticket->accepted = was_accepted(paddock_submit(group, run_ticket, ticket));
}

static void submit_batch(struct producer *producer, paddock_group *group)
{
    paddock_job jobs[SOAK_BATCH];
    size_t count = 1 + random_below(&producer->random, SOAK_BATCH);
    for (size_t i = 0; i < count; i++)
        jobs[i] = (paddock_job){run_ticket, new_ticket(producer, group)};
    bool accepted = was_accepted(paddock_submit_batch(group, jobs, count));
    for (size_t i = 0; i < count; i++)
        ((struct ticket *)jobs[i].arg)->accepted = accepted;
}

static struct ticket *submit_task_after(struct producer *producer, paddock_group *group,
                                        paddock_task *task, const paddock_task *after)
{
    struct ticket *ticket = new_ticket(producer, group);
    ticket->settled_by_cleanup = true;
    if (chance(producer, 30)) {
        ticket->child = new_ticket(producer, group);
        ticket->child->settled_by_cleanup = true;
    }
    paddock_task_options options = {.after = after, .after_count = !!after, .cleanup = settle};
    options.urgency = random_below(&producer->random, 3);
    if (chance(producer, 10))
        options.deadline = paddock_now() + BRIEFLY;
    if (chance(producer, 40))
        options.scope = producer->scope;
    if (producer->port && chance(producer, 30)) {
        ticket->calls_back = true;
        options.port = producer->port;
        options.run_on_port = !ticket->child && chance(producer, 30);
        options.done = call_back;
        options.done_data = ticket;
        options.dispose = dispose;
    }
    ticket->accepted = was_accepted(paddock_task_submit(task, group, run_ticket, ticket, &options));
    return ticket;
}

static void submit_task(struct producer *producer, paddock_group *group)
{
    submit_task_after(producer, group, NULL, NULL);
}

static void use_a_handle(struct producer *producer, paddock_group *group)
{
    paddock_task task;
    struct ticket *ticket = submit_task_after(producer, group, &task, NULL);
    if (!ticket->accepted)
        return;
    paddock_group *other = round_pick_group(producer->round, &producer->random);
    submit_task_after(producer, other, NULL, &task);
    /* The dependent's child is submitted to `other` by its own job, which keeps it alive. */
    paddock_group_unref(other);
    if (chance(producer, 30))
        EXPECT_OK(paddock_task_cancel(task));
    if (chance(producer, 50)) {
        paddock_result result;
        int outcome = (chance(producer, 50) ? paddock_task_help : paddock_task_wait_for)(
            task, PADDOCK_FOREVER, &result);
        EXPECT(outcome >= 0 && ticket->settlements == 1 && result.ran == ticket->runs);
    }
    EXPECT_OK(paddock_task_release(task));
}

static int cover_range(void *covered, size_t begin, size_t end)
{
    sched_yield();
    *(atomic_size_t *)covered += end - begin;
    return 0;
}

static void run_loop(struct producer *producer, paddock_group *group)
{
    atomic_size_t covered = 0;
    size_t count = random_below(&producer->random, 40);
    int outcome = paddock_for(group, count, cover_range, &covered, NULL);
    if (!was_accepted(outcome))
        EXPECT_EQUAL(covered, 0);
    else
        EXPECT(outcome == PADDOCK_OK ? covered == count : outcome == PADDOCK_CANCELLED);
}

static int double_item(void *ticket, const void *item, void *result)
{
    (void)ticket;
    *(int *)result = 2 * *(const int *)item;
    return 0;
}

static int visit_item(void *ticket, const void *item, void *result)
{
    (void)result;
    EXPECT_EQUAL(((struct ticket *)ticket)->settlements, 0);
    return *(const int *)item == 3 ? ((struct ticket *)ticket)->code : 0;
}

static void use_a_map(struct producer *producer, paddock_group *group)
{
    int items[] = {1, 2, 3, 4}, results[COUNT_OF(items)] = {0};
    paddock_map map = {.items = items, .count = COUNT_OF(items), .item_size = sizeof *items};
    if (chance(producer, 50)) {
        struct ticket *ticket = map.arg = new_ticket(producer, group);
        map.fn = visit_item;
        ticket->settled_by_cleanup = true;
        ticket->accepted = was_accepted(
            paddock_map_submit(NULL, group, &map, &(paddock_task_options){.cleanup = settle}));
        return;
    }
    map.fn = double_item;
    map.results = results;
    map.result_size = sizeof *results;
    int outcome = paddock_map_run(group, &map, NULL);
    bool succeeded = was_accepted(outcome) && outcome == PADDOCK_OK;
    for (size_t i = 0; i < COUNT_OF(items); i++)
        EXPECT_EQUAL(results[i], succeeded ? 2 * items[i] : 0);
}

static void expect_a_code_or_shutdown(int result)
{
    if (result != 0 && result != FAILURE && result != -ETIMEDOUT)
        EXPECT_EQUAL(result, -ESHUTDOWN);
}

static void tend(struct producer *producer, paddock_group *group)
{
    if (producer->port)
        expect_a_code_or_shutdown(paddock_port_dispatch(producer->port, 0));
    if (producer->scope && chance(producer, 20))
        expect_a_code_or_shutdown(paddock_scope_help(producer->scope, BRIEFLY));
    if (chance(producer, 10))
        expect_a_code_or_shutdown(paddock_group_wait_for(group, BRIEFLY));
    paddock_status status;
    expect_a_code_or_shutdown(paddock_group_status(group, &status));
}

/* The port goes first: nobody dispatches it while this thread is waiting for the scope. */
static void drop_port_and_scope(struct producer *producer)
{
    if (producer->port)
        EXPECT_OK(paddock_port_free(producer->port));
    if (producer->scope && chance(producer, 50))
        expect_a_code_or_shutdown(paddock_scope_cancel(producer->scope));
    if (producer->scope)
        expect_a_code_or_shutdown(paddock_scope_free(producer->scope));
    producer->port = NULL;
    producer->scope = NULL;
}

static void renew_port_and_scope(struct producer *producer, paddock_group *group)
{
    (void)group;
    drop_port_and_scope(producer);
    was_accepted(paddock_port_new(&producer->port, producer->round->pool));
    was_accepted(
        paddock_scope_new(&producer->scope, producer->round->pool,
                          &(paddock_scope_options){.limit = chance(producer, 20) ? 4 : 0}));
}

static const struct step {
    void (*take)(struct producer *producer, paddock_group *group);
    unsigned percent;
    bool needs_the_pool;
} steps[] = {
    {renew_port_and_scope, 3, true}, {use_a_handle, 15, true}, {submit_plain, 20, false},
    {submit_batch, 12, false},       {submit_task, 25, false}, {run_loop, 5, false},
    {use_a_map, 5, false},           {tend, 15, false},
};

static void take_step(struct producer *producer, const struct step *step)
{
    struct round *round = producer->round;
    paddock_group *group = round_pick_group(round, &producer->random);
    if (!step->needs_the_pool) {
        step->take(producer, group);
    } else if (pthread_rwlock_tryrdlock(&round->alive) == 0) {
        if (round->pool)
            step->take(producer, group);
        pthread_rwlock_unlock(&round->alive);
    }
    paddock_group_unref(group);
    round->steps++;
}

void *producer_run(void *producer)
{
    struct producer *self = producer;
    self->ticket_count = 0;
    take_step(self, steps);
    for (int i = 1; i < SOAK_STEPS; i++) {
        const struct step *step = steps;
        for (unsigned draw = random_below(&self->random, 100); draw >= step->percent; step++)
            draw -= step->percent;
        take_step(self, step);
    }
    drop_port_and_scope(self);
    return NULL;
}

unsigned producer_audit(const struct producer *producer)
{
    unsigned accepted = 0;
    for (size_t i = 0; i < producer->ticket_count; i++) {
        const struct ticket *ticket = &producer->tickets[i];
        EXPECT_EQUAL(ticket->settlements, ticket->accepted);
        EXPECT_EQUAL(ticket->disposals, ticket->accepted && ticket->calls_back);
        EXPECT(ticket->runs <= ticket->accepted && ticket->callbacks <= ticket->disposals);
        accepted += ticket->accepted;
    }
    return accepted;
}
