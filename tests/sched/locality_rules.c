/* The choice of a CPU on its own, on machines larger than any test host. */
#include "base/cpuset.h"
#include "sched/locality.h"
#include "support/all.h"

/* 256 CPUs: core n has CPUs n and n + 128. */
static const struct root_machine large = {.packages = 2, .cores = 64, .threads = 2};

struct board {
    struct layout *layout;
    paddock_cpuset cpus, busy;
    struct locality_request request;
};

static void lay_out(struct board *board, struct fake_machine machine,
                    enum paddock_locality locality)
{
    struct fake *fake = fake_new(machine);
    paddock_topology topology = {0};
    assert_ok(fake_options(fake).provider->discover(fake, PADDOCK_NEED_ALL, &topology, NULL));
    *board =
        (struct board){.layout = locality_layout(&topology),
                       .cpus = topology.cpus,
                       .request = {&board->cpus, &board->busy, locality, .here = -1, .last = -1}};
    assert_non_null(board->layout);
    paddock_topology_clear(&topology);
    fake_free(fake);
}

static int choose(const struct board *board)
{
    return locality_choose(board->layout, &board->request);
}

/* Another worker starts a job of the group, and stays. */
static unsigned occupy(struct board *board)
{
    int cpu = board->request.last = choose(board);
    assert_true(paddock_cpuset_has(&board->cpus, (unsigned)cpu));
    assert_false(paddock_cpuset_has(&board->busy, (unsigned)cpu));
    paddock_cpuset_add(&board->busy, (unsigned)cpu);
    return (unsigned)cpu;
}

TEST(spread_fills_all_128_cores_before_any_sibling_wherever_the_workers_wake)
{
    struct random random = random_seeded(7);
    struct board board;
    paddock_cpuset cores = {0};
    lay_out(&board, (struct fake_machine){.shape = large}, PADDOCK_LOCALITY_SPREAD);
    for (unsigned workers = 1; workers <= 256; workers++) {
        board.request.here = (int)random_below(&random, 256);
        paddock_cpuset_add(&cores, occupy(&board) % 128);
        assert_int_equal(paddock_cpuset_count(&cores), workers < 128 ? workers : 128);
    }
    assert_in_range(choose(&board), 0, 255);
    free(board.layout);
}

TEST(spread_stays_where_it_is_if_that_is_as_good_and_otherwise_goes_round)
{
    struct board board;
    lay_out(&board, (struct fake_machine){.shape = large}, PADDOCK_LOCALITY_SPREAD);
    board.cpus = root_cpus("10,70,200");
    board.request.here = 70;
    assert_int_equal(choose(&board), 70);
    board.request.here = 71;
    static const int round[] = {200, 10, 70, 200};
    for (size_t i = 0; i < COUNT_OF(round); i++)
        assert_int_equal(board.request.last = choose(&board), round[i]);
    free(board.layout);
}

TEST(reuse_prefers_the_last_cpu_then_its_sibling_then_an_idle_core)
{
    struct board board;
    lay_out(&board, (struct fake_machine){.shape = large}, PADDOCK_LOCALITY_REUSE);
    board.request.here = 5;
    board.request.last = 200;
    assert_int_equal(choose(&board), 200);
    board.busy = root_cpus("200");
    assert_int_equal(choose(&board), 72);
    board.busy = root_cpus("72,200");
    assert_int_equal(choose(&board), 5);
    board.busy = root_cpus("0-98,100-127,200");
    assert_int_equal(choose(&board) % 128, 99);
    free(board.layout);
}

TEST(the_first_choice_is_wherever_the_worker_is_so_that_containers_do_not_crowd_one_cpu)
{
    static const enum paddock_locality localities[] = {PADDOCK_LOCALITY_REUSE,
                                                       PADDOCK_LOCALITY_SPREAD};
    for (size_t i = 0; i < COUNT_OF(localities); i++) {
        struct board board;
        lay_out(&board, (struct fake_machine){.shape = large}, localities[i]);
        for (board.request.here = 0; board.request.here < 256; board.request.here++)
            assert_int_equal(choose(&board), board.request.here);
        free(board.layout);
    }
}

TEST(a_cost_fills_its_own_class_before_it_spills)
{
    const struct fake_machine hybrid = {
        .shape = {.cores = 64, .threads = 2, .efficiency_cores = 128}};
    for (enum paddock_cost cost = PADDOCK_COST_HEAVY; cost <= PADDOCK_COST_LIGHT; cost++) {
        struct board board;
        lay_out(&board, hybrid, PADDOCK_LOCALITY_NONE);
        board.request.cost = cost;
        for (unsigned worker = 0; worker < 256; worker++) {
            bool performance = (worker < 128) == (cost == PADDOCK_COST_HEAVY);
            paddock_cpuset mask;
            locality_mask(board.layout, &board.request, (int)occupy(&board), &mask);
            assert_cpus(mask, performance ? "0-127" : "128-255");
        }
        free(board.layout);
    }
}

TEST(whatever_the_state_the_choice_is_the_groups_and_idle_if_any_is)
{
    struct random random = random_seeded(8);
    for (int unknown = 0; unknown < 2; unknown++) {
        struct board board;
        lay_out(&board, (struct fake_machine){.shape = {2, 48, 2, 64}, .cores_unknown = unknown},
                PADDOCK_LOCALITY_NONE);
        for (int round = 0; round < 500; round++) {
            board.cpus = board.busy = (paddock_cpuset){0};
            for (unsigned count = 1 + random_below(&random, 6); count > 0; count--)
                paddock_cpuset_add(&board.cpus, random_below(&random, 256));
            /* Other workers, and the last choice, may be on CPUs that are no longer eligible. */
            for (unsigned count = random_below(&random, 600); count > 0; count--)
                paddock_cpuset_add(&board.busy, random_below(&random, 300));
            board.request.locality = PADDOCK_LOCALITY_REUSE + random_below(&random, 2);
            board.request.cost = random_below(&random, 3);
            board.request.here = (int)random_below(&random, 300) - 1;
            board.request.last = (int)random_below(&random, 300) - 1;
            unsigned cpu = (unsigned)choose(&board);
            assert_true(paddock_cpuset_has(&board.cpus, cpu));
            assert_int_equal(paddock_cpuset_has(&board.busy, cpu),
                             cpuset_within(&board.cpus, &board.busy));
        }
        free(board.layout);
    }
}
