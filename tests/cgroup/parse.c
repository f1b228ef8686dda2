/* The parsers of /proc/self/cgroup, mountinfo and cgroup files. */
#include "cgroup/parse.h"

#include "support/test.h"

#include <string.h>

static void assert_span(struct cgroup_span span, const char *text)
{
    char copy[128];
    (void)snprintf(copy, sizeof copy, "%.*s", (int)span.length, span.text);
    assert_string_equal(copy, text);
}

TEST(a_membership_is_found_by_its_whole_controller_name)
{
    static const struct {
        const char *text, *controller, *path;
    } cases[] = {
        {"0::/a\n", NULL, "/a"},
        {"0::/pod:cri:1 2", NULL, "/pod:cri:1 2"},
        {"0::/a\\x2db\\040", NULL, "/a\\x2db\\040"},
        {"3:cpuset:/s\n2:cpuacct,cpu:/c\n0::/u", "cpu", "/c"},
        {"3:cpuset:/s\n2:cpuacct:/c\n1:name=cpu:/n", "cpu", NULL},
        {"1:name=systemd:/a\n10::/b", NULL, NULL},
        {"garbage\n\n0:\n0::relative\n0::/", NULL, "/"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cgroup_span path;
        assert_int_equal(cgroup_parse_membership(cases[i].text, cases[i].controller, &path),
                         cases[i].path != NULL);
        if (cases[i].path)
            assert_span(path, cases[i].path);
    }
}

TEST(a_mount_is_read_past_any_tags_an_empty_source_and_broken_lines)
{
    static const char *const lines[] = {
        "1 2 0:3 /r /m rw - cgroup cgroup rw,cpu",
        "1 2 0:3 /r /m rw shared:1 master:2 - cgroup none rw,cpu\n",
        "1 2 0:3 /r /m rw - cgroup  rw,cpu",
        "1 2 0:3 /r /m rw - cgroup - rw,cpu",
        "\nshort\n1 2 0:3 / /x rw cgroup2\n1 2 0:3 /r /m rw - cgroup a\\040b rw,cpu",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const char *at = lines[i];
        struct cgroup_mount mount;
        assert_true(cgroup_parse_mount(&at, &mount));
        assert_span(mount.root, "/r");
        assert_span(mount.point, "/m");
        assert_true(cgroup_mount_serves(&mount, "cpu"));
        assert_false(cgroup_mount_serves(&mount, "cpuset") || cgroup_mount_serves(&mount, NULL));
        assert_false(cgroup_parse_mount(&at, &mount));
    }
}

TEST(only_three_octal_digits_make_an_escape)
{
    static const char *const cases[][2] = {
        {"/a\\040b\\011", "/a b\t"},
        {"/a\\134x2db", "/a\\x2db"},
        {"\\000\\777\\08\\04", "\\000\\777\\08\\04"},
    };
    char path[32];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cgroup_span span = {cases[i][0], strlen(cases[i][0])};
        assert_true(cgroup_parse_escaped(span, path, sizeof path));
        assert_string_equal(path, cases[i][1]);
        assert_false(cgroup_parse_escaped(span, path, strlen(cases[i][1])));
    }
}

TEST(a_path_is_within_another_by_whole_names_and_never_through_dots)
{
    assert_true(cgroup_path_within("", ""));
    assert_true(cgroup_path_within("/a/b", "/a"));
    assert_true(cgroup_path_within("/a/..b", ""));
    assert_true(cgroup_path_within("/../a", "/.."));
    assert_false(cgroup_path_within("/ab", "/a"));
    assert_false(cgroup_path_within("", "/.."));
    assert_false(cgroup_path_within("/../a", ""));
    assert_false(cgroup_path_within("/../..", "/.."));
}

TEST(a_quota_is_two_positive_numbers_or_no_limit)
{
    double cpus = 0;
    uint64_t period = 0;
    assert_true(cgroup_parse_quota("125000 50000", &cpus, &period));
    assert_true(cpus == 2.5 && period == 50000000);
    assert_true(cgroup_parse_quota("max 100000", &cpus, &period));
    assert_true(cpus == 0 && period == 0);
    static const char *const bad[] = {
        "", "5", "5 0", "0 5", "-2 5", "5 5 5", "1e3 5", "maximum 5", "5 18446744073709551615"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(cgroup_parse_quota(bad[i], &cpus, &period));
}
