/* Which CPUs are eligible as the cpuset changes, with and without a ceiling. */
#include "plan/eligible.h"
#include "support/root.h"
#include "support/test.h"

#define EVERY_CPU "0-8191"

static struct eligible started(const char *mask, const char *cpuset, const char *online)
{
    struct eligible eligible;
    paddock_cpuset sets[] = {root_cpus(mask), root_cpus(cpuset), root_cpus(online)};
    eligible_start(&eligible, &sets[0], &sets[1], &sets[2]);
    assert_cpu_list(&eligible.cpus, *mask ? mask : cpuset);
    return eligible;
}

static void assert_follows(struct eligible *eligible, const char *cpuset, const char *witness,
                           const char *cpus, const char *unbound)
{
    paddock_cpuset sets[] = {root_cpus(cpuset), root_cpus(witness)};
    eligible_follow(eligible, &sets[0], &sets[1]);
    assert_cpu_list(&eligible->cpus, cpus);
    assert_cpu_list(&eligible->unbound, unbound);
}

TEST(without_a_ceiling_the_cpuset_is_followed_whatever_a_thread_remembers)
{
    struct eligible eligible = started("0-3", "0-3", "");
    assert_false(eligible.pinned);
    assert_follows(&eligible, "0-7", "0-3", "0-7", EVERY_CPU);
    assert_follows(&eligible, "6", "6", "6", EVERY_CPU);
}

TEST(a_ceiling_holds_while_it_overlaps_the_cpuset_even_if_the_kernel_forgets_it)
{
    struct eligible eligible = started("1-2", "0-3", "");
    assert_true(eligible.pinned);
    assert_follows(&eligible, "2-7", "2-7", "2", "1-2");
    assert_follows(&eligible, "4-7", "4-7", "4-7", EVERY_CPU);
    assert_false(eligible.pinned);
    assert_follows(&eligible, "0-7", "0-7", "1-2", "1-2");
}

TEST(without_a_cpuset_the_witness_is_believed_and_never_exceeded)
{
    struct eligible eligible = started("0-1", "", "0-7");
    assert_true(eligible.pinned);
    assert_follows(&eligible, "", "", "0-1", "0-1");
    assert_follows(&eligible, "", "0-3", "0-3", "0-3");
}

TEST(an_invented_online_file_changes_nothing)
{
    struct eligible eligible = started("4-5", "", "0-1");
    assert_false(eligible.pinned);
    assert_follows(&eligible, "", "4-6", "4-6", "4-6");
}

TEST(a_cpuset_that_the_creator_runs_outside_is_not_believed)
{
    struct eligible eligible = started("0-3", "0-1", "");
    assert_follows(&eligible, "0-1", "0-3", "0-3", "0-3");
}

TEST(a_cpuset_that_becomes_readable_takes_over_from_the_witness)
{
    struct eligible eligible = started("0-3", "", "0-3");
    assert_follows(&eligible, "2-5", "2-3", "2-5", EVERY_CPU);
}

TEST(an_empty_mask_leaves_the_cpuset_to_decide)
{
    struct eligible eligible = started("", "0-3", "");
    assert_false(eligible.pinned);
    assert_follows(&eligible, "0-5", "", "0-5", EVERY_CPU);
}

TEST(from_files_the_online_cpus_are_narrowed_by_whatever_else_is_known)
{
    static const struct {
        const char *online, *cpuset, *allowed, *cpus;
    } cases[] = {
        {"0-7", "", "", "0-7"},       {"0-7", "2-9", "", "2-7"},    {"0-7", "0-3", "3-5", "3"},
        {"0-7", "0-3", "6", "0-3"},   {"", "", "1,1500", "1,1500"}, {"", "4", "", "4"},
        {"0-1", "4-5", "4-5", "4-5"}, {"0-1", "", "4-5", "4-5"},    {"", "", "", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        paddock_cpuset sets[] = {root_cpus(cases[i].online), root_cpus(cases[i].cpuset),
                                 root_cpus(cases[i].allowed)};
        struct eligible eligible;
        eligible_from_files(&eligible, &sets[0], &sets[1], &sets[2]);
        assert_cpu_list(&eligible.cpus, cases[i].cpus);
    }
}
