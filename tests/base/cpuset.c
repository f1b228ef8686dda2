/* CPU sets: their arithmetic, lists and masks. */
#include "support/random.h"
#include "support/root.h"
#include "support/test.h"

#include <string.h>

TEST(a_list_reads_the_same_however_it_is_spaced_or_ordered)
{
    static const char *const cases[][2] = {
        {"", ""},
        {" \n", ""},
        {"0-3,8\n", "0-3,8"},
        {"4, 0-1 ,8", "0-1,4,8"},
        {"0 1\t4-5", "0-1,4-5"},
        {"2 - 4", "2-4"},
        {"1,2,", "1-2"},
        {"3-3,3,010", "3,10"},
        {"31-32,63-64,8191", "31-32,63-64,8191"},
        {"0-8191", "0-8191"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        paddock_cpuset set = root_cpus(cases[i][0]);
        assert_cpu_list(&set, cases[i][1]);
    }
}

TEST(a_bad_list_is_refused_by_its_item_and_leaves_the_set_alone)
{
    static const struct {
        const char *list, *quoted;
        int code;
    } cases[] = {
        {"0,5-2,7", "\"5-2\"", -EINVAL}, {"1,two", "\"two\"", -EINVAL},
        {"1x,2", "\"1x\"", -EINVAL},     {"1-", "\"1-\"", -EINVAL},
        {"1-\n2", "\"1-\"", -EINVAL},    {"-1", "\"-1\"", -EINVAL},
        {"1-2-3", "\"1-2-3\"", -EINVAL}, {"1,,2", "\",\"", -EINVAL},
        {"8192", "\"8192\"", -ERANGE},   {"0-4294967296", "\"0-4294967296\"", -ERANGE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        paddock_cpuset set = root_cpus("9");
        paddock_error error;
        assert_int_equal(paddock_cpuset_parse(&set, cases[i].list, &error), cases[i].code);
        assert_contains(error.message, cases[i].quoted);
        assert_cpu_list(&set, "9");
    }
}

TEST(a_mask_is_read_in_groups_of_32_from_the_highest)
{
    static const char *const cases[][2] = {
        {"0", ""},
        {"\n", ""},
        {"F\n", "0-3"},
        {"3,00000001", "0,32-33"},
        {"1,00000000,80000000", "31,64"},
        {"1,1", "0,32"},
    };
    paddock_cpuset set;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(cpuset_parse_mask(&set, cases[i][0]));
        assert_cpu_list(&set, cases[i][1]);
    }
    static const char *const bad[] = {",", "0x1", "1,,1", "1,", "123456789", "0-3", "1 2"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(cpuset_parse_mask(&set, bad[i]), -EINVAL);
}

TEST(a_mask_may_be_wider_than_a_set_only_in_zeros)
{
    enum { GROUPS = PADDOCK_MAX_CPUS / 32 };
    char mask[2 * GROUPS + 2] = "0";
    for (size_t i = 0; i < GROUPS; i++)
        memcpy(mask + 1 + 2 * i, i == 0 ? ",1" : ",0", sizeof ",0");
    paddock_cpuset set;
    assert_ok(cpuset_parse_mask(&set, mask));
    assert_cpu_list(&set, "8160");
    mask[0] = '1';
    assert_int_equal(cpuset_parse_mask(&set, mask), -ERANGE);
}

TEST(formatting_gives_the_whole_length_and_never_overruns)
{
    paddock_cpuset set = root_cpus("0-3,8,100");
    char text[8] = "#######";
    assert_int_equal(paddock_cpuset_format(&set, NULL, 0), 9);
    assert_int_equal(paddock_cpuset_format(&set, text, 5), 9);
    assert_memory_equal(text, "0-3,\0##", sizeof text);
}

TEST(the_longest_list_fits_its_buffer_and_is_cut_between_items_for_a_message)
{
    paddock_cpuset set = {0};
    for (unsigned cpu = 0; cpu < PADDOCK_MAX_CPUS; cpu++)
        if (cpu % 3 != 2)
            assert_ok(paddock_cpuset_add(&set, cpu));
    assert_true(paddock_cpuset_format(&set, NULL, 0) < CPUSET_TEXT_SIZE);

    struct cpuset_brief brief = cpuset_brief(&set);
    char *more = strrchr(brief.text, ',');
    assert_string_equal(more, ",...");
    *more = '\0';
    paddock_cpuset shown = root_cpus(brief.text);
    assert_true(cpuset_within(&shown, &set));
    assert_int_equal(paddock_cpuset_count(&shown) % 2, 0);
}

TEST(a_cpu_past_the_limit_or_a_missing_set_is_an_error)
{
    paddock_cpuset set = {0};
    assert_int_equal(paddock_cpuset_add(&set, PADDOCK_MAX_CPUS), -ERANGE);
    assert_false(paddock_cpuset_has(&set, PADDOCK_MAX_CPUS));
    assert_int_equal(paddock_cpuset_add(NULL, 0), -EINVAL);
    assert_int_equal(paddock_cpuset_parse(&set, NULL, NULL), -EINVAL);
    assert_int_equal(paddock_cpuset_count(NULL), 0);
}

static paddock_cpuset random_set(struct random *random, bool model[PADDOCK_MAX_CPUS])
{
    paddock_cpuset set = {0};
    memset(model, 0, PADDOCK_MAX_CPUS);
    for (unsigned ranges = random_below(random, 12); ranges > 0; ranges--) {
        unsigned first = random_below(random, PADDOCK_MAX_CPUS);
        unsigned last = first + random_below(random, 300) % (PADDOCK_MAX_CPUS - first);
        cpuset_add_range(&set, first, last);
        memset(model + first, true, last - first + 1);
    }
    return set;
}

TEST(sets_agree_with_an_array_of_flags_and_survive_their_text)
{
    static bool in_a[PADDOCK_MAX_CPUS];
    static bool in_b[PADDOCK_MAX_CPUS];
    struct random random = random_seeded(1);
    for (int round = 0; round < 40; round++) {
        paddock_cpuset a = random_set(&random, in_a);
        paddock_cpuset b = random_set(&random, in_b);
        paddock_cpuset both;
        paddock_cpuset either;
        paddock_cpuset only;
        cpuset_and(&both, &a, &b);
        cpuset_or(&either, &a, &b);
        cpuset_minus(&only, &a, &b);
        for (unsigned cpu = 0; cpu < PADDOCK_MAX_CPUS; cpu++)
            assert_true(paddock_cpuset_has(&both, cpu) == (in_a[cpu] && in_b[cpu]) &&
                        paddock_cpuset_has(&either, cpu) == (in_a[cpu] || in_b[cpu]) &&
                        paddock_cpuset_has(&only, cpu) == (in_a[cpu] && !in_b[cpu]));
        assert_int_equal(cpuset_overlaps(&a, &b), !cpuset_is_empty(&both));
        assert_int_equal(cpuset_within(&a, &b), cpuset_is_empty(&only));

        unsigned visited = 0;
        CPUSET_FOR_EACH(cpu, &a)
            visited += in_a[cpu];
        assert_int_equal(visited, paddock_cpuset_count(&a));

        char text[CPUSET_TEXT_SIZE];
        (void)paddock_cpuset_format(&either, text, sizeof text);
        paddock_cpuset again = root_cpus(text);
        assert_true(cpuset_equal(&again, &either));
    }
}
