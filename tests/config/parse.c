/* INI text: what it means, how it may be spelt, and what its mistakes say. */
#include "config/config.h"
#include "support/root.h"

#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

static void assert_same_meaning(const char *text, const char *clean)
{
    paddock_settings *settings = parse(text);
    paddock_settings *expected = parse(clean);
    char *got = written(settings);
    char *wanted = written(expected);
    assert_string_equal(got, wanted);
    free(got);
    free(wanted);
    paddock_settings_free(settings);
    paddock_settings_free(expected);
}

static paddock_error refusal(const char *text, size_t length)
{
    paddock_settings unset;
    paddock_settings *settings = &unset;
    paddock_error error = {0};
    if (paddock_settings_parse(&settings, text, length, "x.ini", &error) != -EINVAL)
        fail_msg("not refused: %.200s", text);
    assert_null(settings);
    assert_int_equal(error.code, -EINVAL);
    assert_null(strpbrk(error.message, "\r\n\033"));
    return error;
}

TEST(an_empty_file_is_all_defaults)
{
    static const paddock_settings zero;
    paddock_settings *settings = NULL;
    assert_int_equal(paddock_settings_parse(&settings, NULL, 0, NULL, NULL), 0);
    assert_memory_equal(settings, &zero, sizeof zero);
    paddock_settings_free(settings);
}

TEST(every_pool_key_reaches_its_field)
{
    paddock_settings *settings =
        parse("[pool]\nversion = 1\nworkers = 12\nspare = 2\nlimit = 5000000000\nshare = time\n"
              "locality = spread\npacing = off\nspin = 50us\nstack = 512K\n");
    assert_int_equal(settings->workers, 12);
    assert_int_equal(settings->spare, 2);
    assert_int_equal(settings->limit, 5000000000);
    assert_int_equal(settings->share, PADDOCK_SHARE_TIME);
    assert_int_equal(settings->locality, PADDOCK_LOCALITY_SPREAD);
    assert_int_equal(settings->pacing, PADDOCK_PACING_OFF);
    assert_int_equal(settings->spin, 50000);
    assert_int_equal(settings->stack, 512 * 1024);
    paddock_settings_free(settings);

    settings = parse("[pool]\nworkers = none\nspin = 0\n");
    assert_int_equal(settings->workers, PADDOCK_WORKERS_NONE);
    assert_int_equal(settings->spin, PADDOCK_SPIN_NEVER);
    paddock_settings_free(settings);
}

TEST(every_group_key_reaches_its_field)
{
    paddock_settings *settings =
        parse("[group empty]\n[group web]\nweight = 1024\npriority = 7\nconcurrency = 3\n"
              "dedicated = 2\nshared = no\npaced = yes\nlimit = 9\ncpus = +0-1,4\ncache = l3:1\n"
              "node = 0\nstrength = required\nlocality = reuse\ncost = light\n"
              "prefer_same_worker = no\nmemory = node\ncgroup = /a/b#1\n");
    assert_int_equal(settings->group_count, 2);
    assert_ptr_equal(paddock_settings_group(settings, "empty"), &settings->groups[0]);
    assert_null(paddock_settings_group(settings, "other"));
    const paddock_group_settings *web = paddock_settings_group(settings, "web");
    paddock_cpuset cpus = root_cpus("0-1,4");
    assert_int_equal(web->weight, 1024);
    assert_int_equal(web->priority, 7);
    assert_int_equal(web->concurrency, 3);
    assert_int_equal(web->dedicated, 2);
    assert_int_equal(web->shared, PADDOCK_NO);
    assert_int_equal(web->paced, PADDOCK_YES);
    assert_int_equal(web->limit, 9);
    assert_memory_equal(&web->cpus, &cpus, sizeof cpus);
    assert_true(web->cpus_are_positions);
    assert_int_equal(web->cache_level, 3);
    assert_int_equal(web->cache_index, 1);
    assert_true(web->has_node);
    assert_int_equal(web->node, 0);
    assert_int_equal(web->strength, PADDOCK_REQUIRED);
    assert_int_equal(web->locality, PADDOCK_LOCALITY_REUSE);
    assert_int_equal(web->cost, PADDOCK_COST_LIGHT);
    assert_int_equal(web->prefer_same_worker, PADDOCK_NO);
    assert_int_equal(web->memory, PADDOCK_MEMORY_NODE);
    assert_string_equal(web->cgroup, "/a/b#1");
    paddock_settings_free(settings);
}

TEST(a_file_as_people_save_it_means_the_same_as_a_clean_one)
{
    static const char *const spellings[] = {
        "\ufeff[group web]\r\nweight = 3\r\ncpus = 0-1,4\r\n",
        "[group web]\rweight = 3\rcpus = 0-1,4\r",
        "[group web]\nweight=3\ncpus=0-1,4",
        "  [ Group \t web ]  ; front\n\n\tWEIGHT\t=\t3 \n    Cpus: 4 0 1 # some\n",
        "# caf\xe9\n; [pool]\n[group \"web\"]# x\nweight = \"3\" ; it's\ncpus = '0-1, 4'\n",
        "[group\u00a0web]\nweight\u00a0=\u00a0003\n\ufeffcpus = 0 - 1 , 4,\n",
        ("[pool]\nworkers = AUTO\nlimit = None\nspin = auto\nstack = auto\nspare = 0\n"
         "[group web]\nweight = 3\ncpus = 0-1,4\ncache = none\nnode = none\ncgroup = none\n"),
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_same_meaning(spellings[i], "[group web]\nweight = 3\ncpus = 0-1,4\n");
}

TEST(each_value_has_its_usual_spellings)
{
    static const char *const pairs[][2] = {
        {"[group a]\npaced = TRUE", "[group a]\npaced = yes"},
        {"[group a]\npaced = on", "[group a]\npaced = yes"},
        {"[group a]\npaced = 1", "[group a]\npaced = yes"},
        {"[group a]\npaced = false", "[group a]\npaced = no"},
        {"[group a]\npaced = Off", "[group a]\npaced = no"},
        {"[group a]\npaced = 0", "[group a]\npaced = no"},
        {"[group a]\ncpus = ALL", "[group a]"},
        {"[group a]\ncache: L2 : 01", "[group a]\ncache = l2:1"},
        {"[pool]\npacing = no", "[pool]\npacing = off"},
        {"[pool]\nspin = 1.5 MS", "[pool]\nspin = 1500us"},
        {"[pool]\nspin = 50\u00b5s", "[pool]\nspin = 50000ns"},
        {"[pool]\nspin = 0us", "[pool]\nspin = 0"},
        {"[pool]\nstack = .5 MiB", "[pool]\nstack = 524288"},
        {"[pool]\nstack = 8mb", "[pool]\nstack = 8192K"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_same_meaning(pairs[i][0], pairs[i][1]);
}

TEST(a_line_may_be_of_any_length)
{
    /* Each pads one place in a file, so that the text after it lies far past inih's buffer. */
    static const char *const halves[][2] = {
        {"[group web]\nweight = 3\n#", "weight = 9"},
        {"[group web]\nweight =", "3"},
        {"[group web]\nweight", "= 3"},
        {"[group web]\n", "weight = 3"},
        {"[group", "web]\nweight = 3"},
    };
    for (size_t i = 0; i < COUNT_OF(halves); i++) {
        char *text = NULL;
        assert_true(asprintf(&text, "%s%100000s%s", halves[i][0], "", halves[i][1]) > 0);
        assert_same_meaning(text, "[group web]\nweight = 3\n");
        free(text);
    }
}

TEST(a_mistake_names_its_file_line_and_cause)
{
    static const char *const cases[][2] = {
        {"[group x]\nweight = 0", "x.ini:2: [group x] weight: expected 1 to 1024, got \"0\""},
        {"[pool]\r\n\r\nworkers = 0",
         "x.ini:3: [pool] workers: expected auto, cpus, none or 1 to 4096, got \"0\""},
        {"[pool]\nshare = fair", "x.ini:2: [pool] share: expected jobs or time, got \"fair\""},
        {"[pool]\nversion = 2", "x.ini:2: [pool] version: expected 1, got \"2\""},
        {"[pool]\nstack = 8", "x.ini:2: [pool] stack: expected auto or 64K to 1G, got \"8\""},
        {"[pool]\nspin = 50", "x.ini:2: [pool] spin: expected auto, 0 or 1ns to 60s with a unit"},
        {"[group x]\npaced = y", "x.ini:2: [group x] paced: expected yes or no, got \"y\""},
        {"[group x]\ncpus = 5-2", "x.ini:2: [group x] cpus: expected a rising range"},
        {"[group x]\ncost = \033[1m", "x.ini:2: [group x] cost: expected any, heavy or light, "
                                      "got \"\\x1b[1m\""},
        {"[group x]\nWieght = 3",
         "x.ini:2: [group x] Wieght: unknown key; did you mean \"weight\"?"},
        {"[group x]\nprefer-same-worker = no", "x.ini:2: [group x] prefer-same-worker: unknown "
                                               "key; did you mean \"prefer_same_worker\"?"},
        {"[group x]\nworkers = 3", "x.ini:2: [group x] workers: unknown key; it belongs in [pool]"},
        {"[pool]\nthreads = 3", "x.ini:2: [pool] threads: unknown key; expected one of version, "},
        {"[group x]\nweight = 2\nWeight = 2",
         "x.ini:3: [group x] weight: repeated; it first appears on line 2"},
        {"[group x]\n[pool]\n[group x]",
         "x.ini:3: [group x] is repeated; it first appears on line 1"},
        {"[pool]\n[POOL]", "x.ini:2: [pool] is repeated; it first appears on line 1"},
        {"[pool]\n[groups x]", "x.ini:2: expected [pool] or [group NAME], got \"[groups x]\""},
        {"[group]", "x.ini:1: expected [pool] or [group NAME]"},
        {"[group Web]", "x.ini:1: group name: expected a letter a-z"},
        {"[group a2345678901234567890123456789012]", "x.ini:1: group name: expected up to 31"},
        {"[group x\nweight = 1", "x.ini:1: expected \"]\""},
        {"[group x] weight = 2", "x.ini:1: expected nothing after \"]\""},
        {"workers = 2", "x.ini:1: workers: expected [pool] or [group NAME] above"},
        {"[pool]\nworkers 2 # a = b", "x.ini:2: expected \"key = value\""},
        {"[pool]\n= 2", "x.ini:2: expected \"key = value\""},
        {"[group x]\nmemory = node\nweight = 2\n[group y]", "x.ini:2: [group x] memory: "},
        {"[group x]\n\nshared = no\n\n", "x.ini:3: [group x] shared: \"no\" needs dedicated"},
        {"[group x]\ncgroup = /a\n", "x.ini:2: [group x] cgroup: needs dedicated"},
        {"[group x]\nshared = yes\ncgroup = /a\ndedicated = 1", "x.ini:2: [group x] shared: "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        paddock_error error = refusal(cases[i][0], strlen(cases[i][0]));
        error.message[strlen(cases[i][1])] = '\0';
        assert_string_equal(error.message, cases[i][1]);
    }
}

TEST(a_value_that_could_be_misread_is_refused)
{
    /* clang-format off */
    static const char *const lines[] = {
        "weight =", "weight = # 3", "weight = -1", "weight = 1025", "weight = 1,5", "weight = 1.5",
        "weight = 0x10", "weight = 1 2", "weight = 4294967297", "weight = 18446744073709551617",
        "weight = \"3", "weight = \"3\" 4", "priority = 8", "concurrency = 0", "limit = 0",
        "limit = 10k", "dedicated = 4097", "cpus =", "cpus = +", "cpus = 0;1", "cpus = 8192",
        "cache = l3", "cache = l0:0", "cache = 3:0", "cache = l3:-1", "cache = l3:4294967296",
        "node = 0-1", "node = 4294967296", "cgroup =", "cgroup = /a/../b",
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        char text[100];
        char start[100];
        (void)snprintf(text, sizeof text, "[group x]\n%s\n", lines[i]);
        (void)snprintf(start, sizeof start, "x.ini:2: [group x] %.*s: expected ",
                       (int)strcspn(lines[i], " "), lines[i]);
        assert_memory_equal(refusal(text, strlen(text)).message, start, strlen(start));
    }
}

TEST(a_nul_byte_is_refused_as_not_utf8)
{
    static const char late[] = "[pool]\n\n\0workers = 2\n";
    static const char utf16[] = "\xff\xfe[\0p\0o\0o\0l\0]\0";
    assert_contains(refusal(late, sizeof late - 1).message, "x.ini:3: not UTF-8");
    assert_contains(refusal(utf16, sizeof utf16 - 1).message, "x.ini:1: not UTF-8");
}

TEST(a_file_may_have_1024_groups_and_no_more)
{
    char text[20000];
    size_t length = 0;
    for (int i = 0; i < PADDOCK_MAX_GROUPS; i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "[group g%d]\n", i);
    paddock_settings *settings = parse(text);
    assert_int_equal(settings->group_count, PADDOCK_MAX_GROUPS);
    assert_int_equal(paddock_settings_validate(settings, NULL), 0);
    paddock_settings_free(settings);

    length += (size_t)snprintf(text + length, sizeof text - length, "[group last]\n");
    assert_string_equal(refusal(text, length).message,
                        "x.ini:1025: [group last]: a file may have up to 1024 groups");
}

static int note_value(void *data, const char *section, const char *name, const char *value)
{
    (void)section;
    (void)name;
    (void)snprintf(data, 32, "%s", value);
    return 1;
}

TEST(a_host_that_uses_inih_sees_no_change_in_it)
{
    static const char hosts[] = "key = a\n  b # c\n";
    char before[32] = "";
    char after[32] = "";
    assert_int_equal(ini_parse_string(hosts, note_value, before), 0);
    paddock_settings_free(parse("[pool]\n  spare = 1 # one\n"));
    assert_int_equal(ini_parse_string(hosts, note_value, after), 0);
    assert_string_equal(before, after);
}

TEST(damaged_text_is_refused_or_valid_and_never_crashes)
{
    static const char sound[] = "[pool]\nspin = 1.5ms\nstack = 8M\n[group a]\ncpus = +0-3,8\n"
                                "cache = l3:1 # c\ndedicated = 1\ncgroup = \"/a b\"\n[group b]\n";
    static const char damage[] = "\n\r []=:#;\"'+-.,09ax\xc2\xa0\xff";
    unsigned seed = 1;
    int accepted = 0;
    for (int round = 0; round < 3000; round++) {
        char text[sizeof sound];
        memcpy(text, sound, sizeof text);
        for (int i = 0; i <= round % 3; i++)
            text[(size_t)rand_r(&seed) % sizeof text] =
                damage[(size_t)rand_r(&seed) % sizeof damage];
        paddock_settings *settings = NULL;
        int status = paddock_settings_parse(&settings, text, sizeof text - 1, "x", NULL);
        assert_int_equal(status == 0 ? paddock_settings_validate(settings, NULL) : -EINVAL, status);
        accepted += status == 0;
        paddock_settings_free(settings);
    }
    assert_in_range(accepted, 1, 2999);
}
