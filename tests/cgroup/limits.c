/* The quota, the cpuset and the counters, in the layouts that containers really have. */
#include "cgroup/meter.h"
#include "support/root.h"
#include "support/test.h"

#include <limits.h>
#include <string.h>

#define V2(root, point) "9 1 0:9 " root " " point " rw - cgroup2 cgroup2 rw\n"
#define V1(root, point, options) "9 1 0:9 " root " " point " rw - cgroup cgroup rw," options "\n"

struct layout {
    const char *name, *membership, *mounts;
    const char *files; /* lines of PATH=TEXT */
    double quota;
    const char *cpus, *trouble;
};

static const struct layout layouts[] = {
    {"no limit", "0::/", V2("/", "/c"), "c/cpu.max=max 100000\nc/cpu.weight=1", 0, "", NULL},
    {"the tightest ratio of any ancestor", "0::/a/b/c", V2("/", "/c"),
     "c/a/b/c/cpu.max=30 10\nc/a/cpu.max=200 100\nc/cpu.max=50 10", 2, "", NULL},
    {"a leaf without controllers", "0::/a/b", V2("/", "/c"),
     "c/a/b/cgroup.procs=\nc/a/cpuset.cpus.effective=2-3\nc/cpuset.cpus.effective=0-7", 0, "2-3",
     NULL},
    {"the mount's root is the cgroup", "2:cpu,cpuacct:/d/x\n1:cpuset:/d/x",
     V1("/d/x", "/cpu", "cpu,cpuacct") V1("/d/x", "/set", "cpuset"),
     "cpu/cpu.cfs_quota_us=150\ncpu/cpu.cfs_period_us=100\nset/cpuset.cpus=0-7\n"
     "set/cpuset.effective_cpus=1",
     1.5, "1", NULL},
    {"nothing above the mount counts", "0::/d/x", V2("/d/x", "/c/in"),
     "c/in/cpu.max=3 1\nc/cpu.max=1 1", 3, "", NULL},
    {"an old cpuset without prefixes", "1:cpuset:/fg\n0::/",
     V1("/", "/set", "cpuset,noprefix") V2("/", "/u"), "set/fg/cpus=4\nu/cgroup.procs=", 0, "4",
     NULL},
    {"the quota on v1 and the cpuset on v2", "1:cpu:/a\n0::/b",
     V2("/", "/u") V1("/", "/cpu", "cpu"),
     "cpu/a/cpu.cfs_quota_us=-1\ncpu/cpu.cfs_quota_us=4\ncpu/cpu.cfs_period_us=1\n"
     "u/b/cpuset.cpus.effective=6",
     4, "6", NULL},
    {"the mount that shows most ancestors", "0::/a/b", V2("/a/b", "/own") V2("/", "/all"),
     "own/cpu.max=4 1\nall/a/b/cpu.max=4 1\nall/a/cpu.max=2 1", 2, "", NULL},
    {"a neighbour with a similar name", "0::/ab", V2("/a", "/n") V2("/", "/c"),
     "n/cpu.max=1 1\nc/ab/cpu.max=2 1", 2, "", NULL},
    {"a mount buried by another on its point", "0::/a", V2("/", "/c") V2("/a", "/c"),
     "c/cpu.max=3 1\nc/a/cpu.max=1 1", 3, "", NULL},
    {"a mount buried beneath a directory", "0::/a", V2("/", "/old/c") V2("/a", "/c"),
     "c/cpu.max=3 1", 3, "", NULL},
    {"escapes in mountinfo alone", "0::/a\\x2db c", V2("/a\\134x2db\\040c", "/c\\040d"),
     "c d/cpu.max=2 1", 2, "", NULL},
    {"the host's tree seen from a namespace", "0::/", V2("/../..", "/host") V2("/", "/c"),
     "host/cpu.max=1 1\nc/cpu.max=2 1", 2, "", NULL},
    {"moved out of the namespace", "0::/../x", V2("/", "/c"),
     "c/cpu.max=1 1\nc/cpuset.cpus.effective=0", 0, "", "no mounted cgroup"},
    {"a v1 controller that is not mounted", "1:cpu:/\n0::/", V2("/", "/c"), "c/cgroup.procs=", 0,
     "", "no mounted cgroup"},
    {"a bad leaf beneath a good ancestor", "0::/a", V2("/", "/c"), "c/a/cpu.max=1 0\nc/cpu.max=2 1",
     2, "", "/c/a cannot be read"},
    {"a v1 quota without its period", "1:cpu:/", V1("/", "/c", "cpu"), "c/cpu.cfs_quota_us=5", 0,
     "", "/c cannot be read"},
};

static void write_files(const char *root, const char *files)
{
    char copy[512];
    (void)snprintf(copy, sizeof copy, "%s", files);
    for (char *rest = copy, *text; (text = strsep(&rest, "\n"));) {
        const char *path = strsep(&text, "=");
        root_write(root, text, "%s", path);
    }
}

static char *root_with(const char *membership, const char *mounts, const char *files)
{
    char *root = root_new();
    root_write(root, membership, "proc/self/cgroup");
    root_write(root, mounts, "proc/self/mountinfo");
    write_files(root, files);
    return root;
}

TEST(each_layout_gives_its_quota_and_its_cpuset)
{
    for (const struct layout *each = layouts; each < layouts + COUNT_OF(layouts); each++) {
        char *root = root_with(each->membership, each->mounts, each->files);
        struct cgroup_view view = {.root = root};
        struct cgroup_limits limits;
        assert_ok(cgroup_limits_read(&view, &limits));
        cgroup_view_clear(&view);
        root_free(root);
        bool told =
            each->trouble ? strstr(limits.trouble, each->trouble) != NULL : !*limits.trouble;
        if (limits.quota != each->quota || !told ||
            strcmp(cpuset_brief(&limits.cpus).text, each->cpus) != 0)
            fail_msg("%s: quota %g, CPUs \"%s\", trouble \"%s\"", each->name, limits.quota,
                     cpuset_brief(&limits.cpus).text, limits.trouble);
    }
}

struct metered {
    char *root;
    struct cgroup_view view;
    struct cgroup_meter meter;
};

static void look(struct metered *metered)
{
    struct cgroup_limits limits;
    assert_ok(cgroup_limits_read(&metered->view, &limits));
    assert_ok(cgroup_meter_aim(&metered->meter, &metered->view, &limits));
}

static void start(struct metered *metered, char *root)
{
    *metered = (struct metered){.root = root, .view.root = root};
    cgroup_meter_init(&metered->meter);
    look(metered);
}

static void stop(struct metered *metered)
{
    cgroup_meter_destroy(&metered->meter);
    cgroup_view_clear(&metered->view);
    root_free(metered->root);
}

/* The meter keeps its files open, so they must change in place, as the kernel's do. */
static void set_counters(const char *root, const char *cgroup, int usage, int periods,
                         int throttled)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s/cpu.stat", root, cgroup);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    (void)fprintf(file, "usage_usec %d\nnr_periods %d\nnr_throttled %d\n", usage, periods,
                  throttled);
    assert_ok(fclose(file));
}

TEST(the_counters_are_those_of_the_cgroup_with_the_quota_and_add_up_across_a_move)
{
    char *root =
        root_with("0::/a/b", V2("/", "/c"), "c/a/b/cpu.max=2 1\nc/a/cpu.max=2 1\nc/z/cpu.max=1 1");
    set_counters(root, "c/a/b", 1, 1, 1);
    set_counters(root, "c/a", 50, 100, 10);
    set_counters(root, "c/z", 7, 1000, 1000);
    struct metered metered;
    start(&metered, root);
    uint64_t first;
    uint64_t source;
    assert_int_equal(cgroup_meter_usage(&metered.meter, &first), 50000);

    set_counters(root, "c/a", 60, 105, 12);
    look(&metered);
    assert_int_equal(cgroup_meter_usage(&metered.meter, &source), 60000);
    assert_int_equal(source, first);

    root_write(root, "0::/z", "proc/self/cgroup");
    look(&metered);
    set_counters(root, "c/z", 8, 1001, 1001);
    assert_int_equal(cgroup_meter_usage(&metered.meter, &source), 8000);
    assert_int_not_equal(source, first);
    struct cgroup_throttling counts = cgroup_meter_throttling(&metered.meter);
    assert_int_equal(counts.periods, 6);
    assert_int_equal(counts.throttled, 3);

    root_write(root, "max 1", "c/z/cpu.max");
    look(&metered);
    assert_true(cgroup_meter_usage(&metered.meter, &source) > 0);
    assert_int_equal(source, 0);
    assert_int_equal(cgroup_meter_throttling(&metered.meter).periods, 6);
    stop(&metered);
}

TEST(cpuacct_is_believed_only_where_it_holds_the_same_processes)
{
    static const struct {
        const char *membership, *files;
        bool believed;
    } cases[] = {
        {"2:cpu:/a\n1:cpuacct:/a", "t/a/cpuacct.usage=42", true},
        {"2:cpu:/a/b\n1:cpuacct:/a/c", "t/a/cpuacct.usage=42\nt/a/c/cpuacct.usage=1", true},
        {"2:cpu:/a\n1:cpuacct:/", "t/a/cpuacct.usage=42\nt/cpuacct.usage=42", false},
        {"2:cpu:/a\n1:cpuacct:/ab", "t/a/cpuacct.usage=42\nt/ab/cpuacct.usage=42", false},
        {"2:cpu:/\n1:cpuacct:/", "t/cpuacct.usage=42", true},
        {"2:cpu:/\n1:cpuacct:/", "t/cpuacct.usage=42\nt/release_agent=", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *root = root_with(cases[i].membership, V1("/", "/c", "cpu") V1("/", "/t", "cpuacct"),
                               "c/cpu.cfs_quota_us=9\nc/cpu.cfs_period_us=1\n"
                               "c/a/cpu.cfs_quota_us=1\nc/a/cpu.cfs_period_us=1");
        write_files(root, cases[i].files);
        struct metered metered;
        start(&metered, root);
        uint64_t source;
        uint64_t used = cgroup_meter_usage(&metered.meter, &source);
        assert_int_equal(source != 0, cases[i].believed);
        assert_int_equal(used == 42, cases[i].believed);
        stop(&metered);
    }
}
