/* The admission gate, and the parker on which its listeners sleep. */
#include "base/gate.h"
#include "support/all.h"

/* An inner gate within an outer one, and an owner that counts places as a group does. */
struct nest {
    struct gate inner, outer;
    struct lock lock;
    _Atomic uint64_t accepted, finished;
    atomic_uint overruns;
};

static uint64_t in_use(struct nest *nest)
{
    uint64_t finished = nest->finished;
    lock_pass(&nest->lock);
    return nest->accepted - finished;
}

static uint64_t count_inner(struct gate *gate)
{
    return in_use(CONTAINER_OF(gate, struct nest, inner));
}

static uint64_t count_outer(struct gate *gate)
{
    return in_use(CONTAINER_OF(gate, struct nest, outer));
}

static void nest_init(struct nest *nest, uint64_t inner_limit, uint64_t outer_limit)
{
    *nest = (struct nest){0};
    gate_init(&nest->outer, NULL, count_outer);
    gate_init(&nest->inner, &nest->outer, count_inner);
    gate_set_limit(&nest->inner, inner_limit);
    gate_set_limit(&nest->outer, outer_limit);
}

static int admit(struct nest *nest, const struct gate *passed, uint64_t count)
{
    lock_take(&nest->lock);
    int result = gate_admit(&nest->inner, passed, count, &nest->lock);
    if (result == 0)
        nest->accepted += count;
    lock_give(&nest->lock);
    return result;
}

TEST(a_gate_admits_exactly_what_fits_its_own_limit_and_the_outer_one)
{
    struct random random = random_seeded(9);
    struct nest nest;
    uint64_t limits[2] = {0};
    struct gate *gates[] = {&nest.inner, &nest.outer, NULL, NULL, NULL};
    nest_init(&nest, 0, 0);
    for (int step = 0; step < 20000; step++) {
        unsigned which = random_below(&random, 40);
        if (which < 2)
            gate_set_limit(gates[which], limits[which] = random_below(&random, 12));
        nest.finished += random_below(&random, (unsigned)in_use(&nest) + 1) / 2;

        unsigned passed = random_below(&random, COUNT_OF(gates));
        uint64_t count = 1 + random_below(&random, 4);
        bool fits = true;
        for (unsigned i = 0; i < 2 && i < passed; i++)
            fits &= !limits[i] || in_use(&nest) + count <= limits[i];
        assert_int_equal(admit(&nest, gates[passed], count), fits ? 0 : -EAGAIN);
    }
}

TEST(the_largest_limit_and_the_largest_batch_overflow_nothing)
{
    struct nest nest;
    nest_init(&nest, UINT64_MAX, 5);
    assert_ok(admit(&nest, NULL, 1));
    assert_int_equal(admit(&nest, NULL, UINT64_MAX), -EAGAIN);
    assert_ok(admit(&nest, NULL, 4));
}

enum { SMALL_LIMIT = 3 };

static void *admit_and_finish(void *arg)
{
    struct nest *nest = arg;
    for (int round = 0; round < 5000; round++) {
        if (admit(nest, NULL, 2) != 0)
            continue;
        uint64_t accepted = nest->accepted;
        nest->overruns += accepted > nest->finished + SMALL_LIMIT;
        if (round % 500 == 0)
            nap();
        nest->finished += 2;
    }
    return NULL;
}

TEST(racing_threads_never_overrun_a_limit)
{
    struct nest nest;
    pthread_t threads[4];
    nest_init(&nest, SMALL_LIMIT + 2, SMALL_LIMIT);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, admit_and_finish, &nest));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(pthread_join(threads[i], NULL));
    assert_int_equal(nest.overruns, 0);
    assert_ok(admit(&nest, NULL, SMALL_LIMIT));
}

TEST(closed_comes_before_lost_and_lost_before_full_and_a_passed_gate_refuses_nothing)
{
    struct nest nest;
    nest_init(&nest, 0, 1);
    assert_int_equal(admit(&nest, NULL, 2), -EAGAIN);
    gate_set_lost(&nest.inner, true);
    assert_int_equal(admit(&nest, NULL, 2), -ENODEV);
    gate_close(&nest.outer);
    assert_int_equal(admit(&nest, NULL, 2), -ESHUTDOWN);
    assert_int_equal(admit(&nest, &nest.outer, 2), -ENODEV);
    gate_set_lost(&nest.inner, false);
    assert_ok(admit(&nest, &nest.outer, 2));
    gate_cancel(&nest.inner);
    assert_ok(admit(&nest, &nest.inner, 2));
    assert_int_equal(gate_state(gate_flags(&nest.inner)), PADDOCK_STATE_CANCELLED);
    assert_int_equal(gate_state(gate_flags(&nest.outer)), PADDOCK_STATE_CLOSED);
}

TEST(of_several_gates_failures_the_earliest_is_taken_once)
{
    struct nest nest;
    nest_init(&nest, 0, 0);
    gate_keep_failure(&nest.outer, 1);
    nap();
    gate_keep_failure(&nest.inner, 2);
    gate_keep_failure(&nest.outer, 3);
    for (int expected = 1; expected >= 0; expected--) {
        int code = 0;
        uint64_t earliest = NEVER;
        gate_take_failure(&nest.inner, &code, &earliest);
        gate_take_failure(&nest.outer, &code, &earliest);
        assert_int_equal(code, expected);
    }
}

TEST(a_signal_reaches_those_who_listen_for_it_on_the_gate_and_around_it)
{
    struct nest nest;
    struct parker near = {0};
    struct parker far = {0};
    struct gate_listener inner = gate_listener_for(&near);
    struct gate_listener outer = gate_listener_for(&far);
    nest_init(&nest, 0, 0);
    gate_listen(&nest.inner, &inner, GATE_QUIET | GATE_WORK);
    gate_listen(&nest.outer, &outer, GATE_QUIET);
    gate_signal(&nest.inner, GATE_QUIET);
    assert_true(parker_park(&near, 0) && parker_park(&far, 0));
    gate_signal(&nest.inner, GATE_WORK);
    assert_true(parker_park(&near, 0) && !parker_park(&far, 0));
    gate_signal(&nest.outer, GATE_QUIET);
    assert_true(!parker_park(&near, 0) && parker_park(&far, 0));
    gate_listen(&nest.inner, &inner, 0);
    gate_listen(&nest.outer, &outer, 0);
    assert_int_equal(gate_flags(&nest.inner), 0);
}

TEST(a_wake_up_that_comes_first_is_kept_but_only_one)
{
    struct parker parker = {0};
    parker_wake(&parker);
    parker_wake(&parker);
    assert_true(parker_park(&parker, NEVER));
    uint64_t deadline = clock_now() + MILLISECOND;
    assert_false(parker_park(&parker, deadline));
    assert_true(clock_now() >= deadline);
    assert_false(parker_spin(&parker, clock_now() + MICROSECOND));
    parker_wake(&parker);
    assert_true(parker_spin(&parker, NEVER));
}

enum { VOLLEYS = 500 };

struct table {
    struct parker sides[2];
    unsigned ball; /* plain memory: the parkers order it */
};

static void *return_volleys(void *arg)
{
    struct table *table = arg;
    for (int i = 0; i < VOLLEYS; i++) {
        table->ball += parker_park(&table->sides[1], NEVER);
        parker_wake(&table->sides[0]);
    }
    return NULL;
}

TEST(two_threads_that_wake_each_other_lose_no_wake_up_and_see_each_others_writes)
{
    struct table table = {0};
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, return_volleys, &table));
    for (unsigned i = 1; i <= VOLLEYS; i++) {
        parker_wake(&table.sides[1]);
        assert_true(parker_park(&table.sides[0], NEVER));
        assert_int_equal(table.ball, i);
    }
    assert_ok(pthread_join(thread, NULL));
}
