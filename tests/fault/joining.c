/* Faults while a dedicated worker joins a real cgroup, made beneath this process's own. */
#include "base/file.h"
#include "cgroup/limits.h"
#include "cgroup/temporary.h"
#include "fault/fault.h"
#include "fault/ledger.h"
#include "support/all.h"

static bool is_in(const char *thread, const char *path)
{
    char *membership = NULL;
    expect(file_load(&membership, CGROUP_MEMBERSHIP_LIMIT, "", "/proc/%s/cgroup", thread) == 0);
    bool inside = membership && strstr(membership, path);
    free(membership);
    return inside;
}

static int expect_inside(void *path)
{
    expect(is_in("thread-self", path));
    return 0;
}

struct target {
    const char *path;
    int usual; /* the result of joining it without a fault */
};

static void join(void *arg)
{
    const struct target *target = arg;
    const char *path = target->path;
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n");
    paddock_group_settings settings = {.name = "own", .dedicated = 1, .cgroup = path};
    paddock_group *group = NULL;
    paddock_error error = {0};
    fault_arm();
    int code = paddock_group_new(&group, pool, &settings, &error);
    fault_disarm();
    expect(code || !target->usual);
    if (code && code == target->usual)
        assert_contains(error.message, path);
    else if (worked(code, &error))
        run_job(group, expect_inside, (void *)path);
    expect(!is_in("self", path));
    ledger_end_pool(pool);
}

TEST(no_fault_starts_a_worker_whose_cgroup_is_absent)
{
    fault_sweep(join, &(struct target){"/paddock-test-absent", -ENOENT});
}

/* The process finds the cgroup's path by visiting it. */
static void sweep_joins(void *cgroup)
{
    char type[32] = "";
    struct cgroup_view view = {.root = ""};
    assert_ok(temporary_cgroup_enter(cgroup, NULL));
    assert_ok(cgroup_view_update(&view));
    assert_ok(temporary_cgroup_leave(cgroup, NULL));
    const struct cgroup_place *place =
        &view.places[view.places[HIERARCHY_CPU].path ? HIERARCHY_CPU : HIERARCHY_UNIFIED];
    /* A child of the v2 root is a domain, which no single thread can join. */
    (void)file_read(type, sizeof type, "", PLACE_FORMAT "/cgroup.type",
                    PLACE_AT(place, place->length));
    fault_sweep(join, &(struct target){place->path, strcmp(type, "domain") == 0 ? -EOPNOTSUPP : 0});
    cgroup_view_clear(&view);
}

TEST(a_worker_joins_its_cgroup_alone_or_its_group_is_refused)
{
    struct temporary_cgroup *cgroup = NULL;
    int code = temporary_cgroup_new(&cgroup, &(struct temporary_limits){0}, NULL);
    if (code == -EACCES)
        skip();
    assert_ok(code);
    int status = child_run(sweep_joins, cgroup);
    assert_ok(temporary_cgroup_free(cgroup, NULL));
    child_judge(status);
}
