/* Whom an idle worker steals from. */
#include "sched/group.h"
#include "sched/locality.h"
#include "sched/submit.h"
#include "sched/take.h"
#include "support/all.h"

static struct layout *layout_of(struct fake_machine machine, const char *cpus)
{
    struct fake *fake = fake_new(machine);
    paddock_topology topology = {0};
    fake_set_cpus(fake, cpus);
    assert_ok(fake_options(fake).provider->discover(fake, PADDOCK_NEED_ALL, &topology, NULL));
    struct layout *layout = locality_layout(&topology);
    assert_non_null(layout);
    paddock_topology_clear(&topology);
    fake_free(fake);
    return layout;
}

TEST(a_cluster_is_the_outermost_cache_that_only_some_cpus_share)
{
    struct layout *sockets = layout_of(FAKE_TWO_SOCKETS, "0-15");
    struct layout *one_socket = layout_of(FAKE_TWO_SOCKETS, "4-7,12-15");
    struct layout *flat = layout_of(FAKE_FLAT(8), "0-7");
    assert_true(sockets->clustered && one_socket->clustered);
    assert_false(flat->clustered);
    for (int cpu = 0; cpu < 16; cpu++) {
        assert_int_equal(sockets->cluster[cpu], cpu & 4);
        if (cpu & 4)
            assert_int_equal(one_socket->cluster[cpu], cpu % 8);
    }
    free(sockets);
    free(one_socket);
    free(flat);
}

TEST(a_thief_empties_the_lanes_of_its_own_cluster_before_any_other)
{
    enum { SEATS = 7 };
    struct rig rig = rig_new(FAKE_TWO_SOCKETS, "[pool]\nworkers = none\n[group a]\ncache = l3:0\n");
    paddock_group *group = group_named(rig.pool, NULL);
    struct seat *seats[SEATS];
    for (unsigned each = 0; each < SEATS; each++) {
        struct worker worker = {.sched = group->sched};
        struct seat *seat = seats[each] = group_seat(group, &worker);
        free(worker.seats);
        store_relaxed(&seat->cluster, each % 2 * 4);
        if (each > 0) {
            assert_true(queue_reserve(&seat->lane, &group->sched->segments, 1));
            submit_open_lane(group, seat);
            queue_push(&seat->lane, entry_for_job(job_nothing, seat));
        }
    }
    for (unsigned stolen = 0; stolen < SEATS - 1; stolen++) {
        struct entry entry;
        seats[0]->drained = false;
        assert_true(take_entry(group, seats[0], 1, 0, &entry));
        assert_int_equal(load_relaxed(&((struct seat *)entry.arg)->cluster),
                         stolen < SEATS / 2 ? 0 : 4);
    }
    rig_free(rig);
}

TEST(a_pool_of_many_workers_learns_the_clusters_and_says_where_each_lane_is)
{
    struct rig rig = rig_new(FAKE_TWO_SOCKETS, "[pool]\nworkers = 4\n[group a]\ncpus = 13\n");
    paddock_group *group = group_named(rig.pool, "a");
    AWAIT(load_relaxed(&group->sched->clustered));
    struct hold hold = {0};
    hold_workers(&hold, group, 4);
    hold_release(&hold);
    assert_ok(paddock_group_wait(group));
    hold = (struct hold){0};
    hold_workers(&hold, group, 4);
    GROUP_FOR_EACH_SEAT(seat, group)
        assert_true(seat->common || load_relaxed(&seat->cluster) == 4);
    hold_release(&hold);
    rig_free(rig);
}
