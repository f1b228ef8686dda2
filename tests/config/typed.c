/* Settings made in code: validating, writing, copying and changing them. */
#include "config/config.h"
#include "config/keys.h"
#include "config/settings.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static void assert_invalid(const paddock_settings *settings, const char *start)
{
    paddock_error error;
    assert_int_equal(paddock_settings_validate(settings, &error), -EINVAL);
    assert_int_equal(paddock_settings_write(settings, stdout), -EINVAL);
    error.message[strlen(start)] = '\0';
    assert_string_equal(error.message, start);
}

TEST(pool_settings_made_in_code_pass_the_same_rules)
{
    static const struct {
        paddock_settings settings;
        const char *message;
    } cases[] = {
        {{.workers = -3}, "[pool] workers: expected auto, cpus, none or 1 to 4096, got \"-3\""},
        {{.workers = 4097}, "[pool] workers: "},
        {{.spare = UINT_MAX}, "[pool] spare: "},
        {{.limit = UINT64_MAX}, "[pool] limit: "},
        {{.share = (enum paddock_share)2}, "[pool] share: "},
        {{.spin = -2}, "[pool] spin: "},
        {{.stack = 1}, "[pool] stack: "},
        {{.reserved[7] = 1}, "[pool] reserved: "},
        {{.group_count = 1}, "group_count is 1, but groups is NULL"},
        {{.group_count = 1025}, "expected up to 1024 groups"},
    };
    assert_int_equal(paddock_settings_validate(&(paddock_settings){0}, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_invalid(&cases[i].settings, cases[i].message);
}

TEST(group_settings_made_in_code_pass_the_same_rules)
{
    static const struct {
        paddock_group_settings group;
        const char *message;
    } cases[] = {
        {{"b", .weight = 1025}, "[group b] weight: expected 1 to 1024, got \"1025\""},
        {{"b", .priority = 8}, "[group b] priority: "},
        {{"b", .locality = (enum paddock_locality)5}, "[group b] locality: "},
        {{"b", .shared = PADDOCK_NO}, "[group b] shared: "},
        {{"b", .memory = PADDOCK_MEMORY_NODE}, "[group b] memory: "},
        {{"b", .node = 1}, "[group b] node: "},
        {{"b", .node = UINT_MAX, .has_node = true}, "[group b] node: "},
        {{"b", .cache_index = 1}, "[group b] cache: "},
        {{"b", .cpus_are_positions = true}, "[group b] cpus: "},
        {{"b", .dedicated = 1, .cgroup = "/a\n[pool]"}, "[group b] cgroup: "},
        {{"b", .reserved[0] = 1}, "[group b] reserved: "},
        {{"", .weight = 1}, "group name: "},
        {{"a", .weight = 1}, "[group a] is repeated"},
    };
    paddock_group_settings groups[2] = {{.name = "a"}};
    const paddock_settings settings = {.groups = groups, .group_count = 2};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        groups[1] = cases[i].group;
        assert_invalid(&settings, cases[i].message);
    }
    memset(groups[1].name, 'b', sizeof groups[1].name);
    assert_invalid(&settings, "group name: expected up to 31 characters");
}

TEST(written_settings_load_to_the_same_values)
{
    static const char text[] =
        "[pool]\nworkers = cpus\nspare = 1\nlimit = 7\nshare = time\nlocality = none\n"
        "pacing = on\nspin = 1500us\nstack = 65537\n\n[group default]\n\n"
        "[group web]\nweight = 2\npriority = 1\nconcurrency = 1\ndedicated = 3\nshared = no\n"
        "paced = yes\nlimit = 4\ncpus = +0-2,8191\ncache = l2:0\nnode = 0\nstrength = required\n"
        "locality = auto\ncost = heavy\nprefer_same_worker = no\nmemory = node\n"
        "cgroup = \"/it's # a\u00a0name \"\n";
    paddock_settings *settings = parse(text);
    char *again = written(settings);
    assert_string_equal(again, text);
    free(again);
    paddock_settings_free(settings);
}

TEST(a_failed_write_is_an_error)
{
    FILE *full = fopen("/dev/full", "we");
    if (!full)
        skip();
    assert_int_equal(paddock_settings_write(&(paddock_settings){0}, full), -EIO);
    (void)fclose(full);
}

TEST(a_copy_owns_its_paths_and_what_the_caller_points_at_stays_theirs)
{
    char path[] = "/a";
    paddock_group_settings mine = {.name = "default", .dedicated = 1, .cgroup = path};
    paddock_settings *loaded = parse("[group web]\ndedicated = 1\ncgroup = /b\n");
    loaded->groups[0].cgroup = path;
    loaded->groups = &mine;
    paddock_settings *copy = NULL;
    assert_int_equal(settings_copy(&copy, loaded), 0);
    paddock_settings_free(loaded);
    path[1] = 'z';
    assert_string_equal(paddock_settings_group(copy, NULL)->cgroup, "/a");
    paddock_settings_free(copy);
}

TEST(a_change_that_needs_a_restart_is_refused_by_name)
{
    /* The third is how the refusal starts, or NULL if the change is allowed. */
    static const char *const cases[][3] = {
        {"[pool]\nstack = 1M", "[pool]\nstack = 2M", "[pool] stack: "},
        {"[pool]\nworkers = none", "", "[pool] workers: "},
        {"", "[pool]\nworkers = none", "[pool] workers: "},
        {"dedicated = 1", "", "[group a] dedicated: "},
        {"dedicated = 1", "dedicated = 1\nshared = no", "[group a] shared: "},
        {"dedicated = 1\ncgroup = /a", "dedicated = 1\ncgroup = /b", "[group a] cgroup: "},
        {"dedicated = 1\nshared = no", "dedicated = 1\ncgroup = /b", "[group a] cgroup: "},
        {"concurrency = 1", "concurrency = 2", "[group a] concurrency: "},
        {"concurrency = 1", "", "[group a] concurrency: "},
        {"concurrency = 2", "concurrency = 1", NULL},
        {"[pool]\nworkers = 2", "weight = 3\ncpus = 1\nshared = yes\n[pool]\nspin = 0", NULL},
        {"dedicated = 1\ncgroup = /a", "dedicated = 1\ncgroup = a\nshared = no", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        paddock_settings *sides[2];
        for (size_t side = 0; side < 2; side++) {
            char text[100];
            (void)snprintf(text, sizeof text, "[group a]\n%s", cases[i][side]);
            sides[side] = parse(text);
        }
        paddock_error error;
        int status = settings_check_pool_change(sides[0], sides[1], &error);
        if (status == 0)
            status = settings_check_group_change(sides[0]->groups, sides[1]->groups, &error);
        assert_int_equal(status, cases[i][2] ? -EBUSY : 0);
        if (cases[i][2])
            assert_memory_equal(error.message, cases[i][2], strlen(cases[i][2]));
        paddock_settings_free(sides[0]);
        paddock_settings_free(sides[1]);
    }
}

static void assert_documented(const struct key *keys, const char *page)
{
    for (const struct key *key = keys; key->name; key++) {
        char entry[64];
        (void)snprintf(entry, sizeof entry, "\n- `%s` = ", key->name);
        if (!strstr(page, entry))
            fail_msg("docs/settings.md has no entry for %s", key->name);
    }
}

TEST(the_manual_has_an_entry_for_every_key)
{
    const char *top = getenv("top_srcdir");
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/docs/settings.md", top ? top : ".");
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    char *page = NULL;
    size_t size = 0;
    assert_true(getdelim(&page, &size, '\0', file) > 0);
    (void)fclose(file);
    assert_documented(keys_of_pool, page);
    assert_documented(keys_of_group, strstr(page, "## Group keys"));
    free(page);
}
