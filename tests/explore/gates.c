/* Scenarios for admission, closing and waiting. */
#include "explore/scenario.h"

enum { PRODUCERS = 2, JOBS = 4 };

struct traffic {
    paddock_group *groups[2];
    int limit;
    struct counter accepted, ran;
};

static void *produce(void *arg)
{
    struct traffic *traffic = arg;
    for (int job = 0; job < JOBS; job++) {
        int code = paddock_submit(traffic->groups[world_random(2)], job_count, &traffic->ran);
        CHECK(!code || code == (traffic->limit ? -EAGAIN : -ESHUTDOWN));
        /* This never counts more as unfinished than there are. */
        int accepted = counter_add(&traffic->accepted, !code);
        CHECK(!traffic->limit || accepted - traffic->ran.value <= traffic->limit);
        scenario_dawdle();
    }
    return NULL;
}

static void start_producers(unsigned threads[PRODUCERS], struct traffic *traffic)
{
    for (int each = 0; each < PRODUCERS; each++)
        threads[each] = world_start(produce, traffic);
}

static void join_producers(const unsigned threads[PRODUCERS])
{
    for (int each = 0; each < PRODUCERS; each++)
        world_join(threads[each]);
}

SCENARIO(wait_after_close_covers_every_accepted_job)
{
    paddock_pool *pool = scenario_pool("workers = %u\n", 1 + world_random(2));
    paddock_group *group = paddock_pool_group(pool, NULL);
    struct traffic traffic = {.groups = {group, group}};
    unsigned producers[PRODUCERS];
    start_producers(producers, &traffic);
    counter_await(&traffic.accepted, (int)world_random(JOBS));
    if (world_random(2)) {
        CHECK(!paddock_group_close(group) && !paddock_group_wait(group));
    } else {
        CHECK(!paddock_pool_close(pool));
        CHECK(!(world_random(2) ? paddock_pool_wait(pool) : paddock_pool_join(pool)));
    }
    int ran = traffic.ran.value;
    join_producers(producers);
    CHECK(ran == traffic.accepted.value);
    CHECK(!paddock_pool_free(pool));
}

SCENARIO(limit_is_never_exceeded_and_its_places_come_back)
{
    struct traffic traffic = {.limit = 1 + (int)world_random(3)};
    bool of_group = !world_random(3);
    paddock_pool *pool =
        scenario_pool("workers = %s\n%slimit = %d\n[group a]\n", world_random(2) ? "1" : "none",
                      of_group ? "[group default]\n" : "", traffic.limit);
    traffic.groups[0] = paddock_pool_group(pool, NULL);
    traffic.groups[1] = paddock_pool_group(pool, of_group ? NULL : "a");
    unsigned producers[PRODUCERS];
    start_producers(producers, &traffic);
    join_producers(producers);
    CHECK(!paddock_pool_wait(pool));
    for (int job = 0; job < traffic.limit; job++)
        CHECK(!paddock_submit(traffic.groups[0], job_count, &traffic.ran));
    CHECK(!paddock_pool_free(pool));
    CHECK(traffic.ran.value == traffic.accepted.value + traffic.limit);
}

struct relay {
    paddock_pool *pool;
    int legs; /* plain, so a wait that returns early races */
};

static int run_leg(void *arg)
{
    struct relay *relay = arg;
    if (--relay->legs)
        CHECK(!paddock_submit(paddock_pool_group(relay->pool, world_random(2) ? "a" : NULL),
                              run_leg, relay));
    return 0;
}

static void *run_relay(void *pool)
{
    struct relay relay = {pool, 1 + (int)world_random(4)};
    CHECK(!paddock_submit(paddock_pool_group(pool, NULL), run_leg, &relay));
    CHECK(!paddock_pool_wait(pool));
    CHECK(!relay.legs);
    return NULL;
}

SCENARIO(wait_follows_work_from_group_to_group)
{
    paddock_pool *pool = scenario_pool("workers = %s\n[group a]\n", world_random(4) ? "2" : "none");
    unsigned other = world_start(run_relay, pool);
    (void)run_relay(pool);
    world_join(other);
    CHECK(!paddock_pool_free(pool));
}

struct household {
    paddock_group *group;
    struct counter born, dismissed;
};

static int have_child(void *arg)
{
    struct household *household = arg;
    CHECK(!paddock_task_submit(NULL, household->group, job_await, &household->dismissed, NULL));
    (void)counter_add(&household->born, 1);
    return job_await(&household->dismissed);
}

/* A batch that is too big makes the gate count while the child is being admitted. */
SCENARIO(child_takes_a_place_in_the_limit)
{
    paddock_pool *pool = scenario_pool("workers = 1\nlimit = 2\n");
    struct household household = {.group = paddock_pool_group(pool, NULL)};
    paddock_job jobs[] = {{job_nothing, NULL}, {job_nothing, NULL}};
    CHECK(!paddock_task_submit(NULL, household.group, have_child, &household, NULL));
    for (; !counter_add(&household.born, 0); world_spin())
        CHECK(paddock_submit_batch(household.group, jobs, 2) == -EAGAIN);
    CHECK(paddock_submit(household.group, job_nothing, NULL) == -EAGAIN);
    (void)counter_add(&household.dismissed, 1);
    CHECK(!paddock_pool_free(pool));
}

struct intake {
    paddock_group *group;
    paddock_scope *scope;
    struct counter accepted, cleaned;
};

static void note_cleanup(void *intake)
{
    (void)counter_add(&((struct intake *)intake)->cleaned, 1);
}

static void *produce_tasks(void *arg)
{
    struct intake *intake = arg;
    paddock_task task = {0};
    for (int each = 0; each < JOBS; each++) {
        paddock_task_options options = {.after = &task,
                                        .after_count = task.node && world_random(2),
                                        .scope = intake->scope,
                                        .cleanup = note_cleanup};
        int code = paddock_task_submit(&task, intake->group, job_nothing, intake, &options);
        CHECK(!code || code == -ESHUTDOWN || code == -EAGAIN);
        (void)counter_add(&intake->accepted, !code);
    }
    return NULL;
}

SCENARIO(wait_after_cancel_covers_every_accepted_task)
{
    paddock_pool *pool = scenario_any_pool();
    struct intake intake = {.group = scenario_any_group(pool)};
    CHECK(!paddock_scope_new(&intake.scope, pool,
                             &(paddock_scope_options){.limit = world_random(3)}));
    unsigned producer = world_start(produce_tasks, &intake);
    counter_await(&intake.accepted, (int)world_random(2));
    if (world_random(2))
        CHECK(!paddock_scope_cancel(intake.scope) && !paddock_scope_wait(intake.scope));
    else
        CHECK(!paddock_group_cancel(intake.group) && !paddock_group_wait(intake.group));
    int cleaned = intake.cleaned.value;
    world_join(producer);
    CHECK(cleaned == intake.accepted.value);
    CHECK(!paddock_scope_free(intake.scope) && !paddock_pool_free(pool));
}

SCENARIO(handle_of_a_group_outlives_a_pool_that_is_being_freed)
{
    paddock_pool *pool = scenario_any_pool();
    paddock_group *group = paddock_group_ref(scenario_any_group(pool));
    struct traffic traffic = {.groups = {group, group}};
    unsigned producer = world_start(produce, &traffic);
    counter_await(&traffic.accepted, (int)world_random(JOBS));
    CHECK(!paddock_pool_free(pool));
    int ran = traffic.ran.value;
    world_join(producer);
    CHECK(ran == traffic.accepted.value);
    paddock_group_unref(group);
}
