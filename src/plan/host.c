/* The default provider: the affinity mask, sysfs and cgroups, taken together. */
#include "plan/host.h"

#include "base/cpuset.h"
#include "base/error.h"
#include "base/file.h"
#include "plan/capabilities.h"
#include "sysfs/sysfs.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { STATUS_LIMIT = 1 << 20 };

int host_init(struct host *host, const char *sysroot, paddock_error *error)
{
    cgroup_meter_init(&host->meter);
    host->view.root = "";
    if (!sysroot)
        return 0;
    /* Resolved now, because the program may change its directory later. */
    host->sysroot = realpath(sysroot, NULL);
    int result = host->sysroot ? file_exists(host->sysroot, "/.") : -errno;
    if (result < 0)
        return error_system(error, result, "cannot use %s as a sysroot", sysroot);
    host->view.root = host->sysroot;
    return 0;
}

void host_destroy(struct host *host)
{
    cgroup_meter_destroy(&host->meter);
    cgroup_view_clear(&host->view);
    free(host->sysroot);
}

/* A paddock_cpuset has the kernel's layout and is as large as any kernel's mask. */
int host_get_mask(int thread, paddock_cpuset *mask)
{
    return sched_getaffinity(thread, sizeof *mask, (cpu_set_t *)mask) < 0 ? -errno : 0;
}

int host_set_mask(int thread, const paddock_cpuset *mask)
{
    return sched_setaffinity(thread, sizeof *mask, (const cpu_set_t *)mask) < 0 ? -errno : 0;
}

static int read_allowed(const char *root, paddock_cpuset *allowed)
{
    char *status = NULL;
    int result = file_load(&status, STATUS_LIMIT, root, "/proc/self/status");
    const char *list = status ? file_find_value(status, "Cpus_allowed_list:") : NULL;
    if (list) {
        status[strchrnul(list, '\n') - status] = '\0';
        (void)paddock_cpuset_parse(allowed, list, NULL);
    }
    free(status);
    return file_only_shortage(result);
}

static int look_at_files(struct host *host)
{
    paddock_cpuset online;
    paddock_cpuset allowed = {0};
    int result = sysfs_read_online(host->view.root, &online);
    if (result == 0)
        result = read_allowed(host->view.root, &allowed);
    if (result == 0)
        eligible_from_files(&host->eligible, &online, &host->limits.cpus, &allowed);
    return result;
}

/* A cpuset that changes between the reading of the mask and its own would pass for a taskset, and
 * leave a ceiling for ever. So they are read again until the mask has held still across both. */
static int first_look(struct host *host)
{
    enum { ATTEMPTS = 4 };
    paddock_cpuset mask = {0};
    host->mask_error = host->sysroot ? -ENOTSUP : host_get_mask(0, &mask);
    if (file_is_shortage(host->mask_error))
        return host->mask_error;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int result = cgroup_limits_read(&host->view, &host->limits);
        if (result < 0)
            return result;
        paddock_cpuset before = mask;
        if (host->mask_error || host_get_mask(0, &mask) < 0 || cpuset_equal(&mask, &before))
            break;
    }
    if (host->mask_error)
        return look_at_files(host);

    paddock_cpuset online = {0};
    int result = cpuset_is_empty(&host->limits.cpus) ? sysfs_read_online("", &online) : 0;
    eligible_start(&host->eligible, &mask, &host->limits.cpus, &online);
    return result;
}

static int later_look(struct host *host)
{
    int result = cgroup_limits_read(&host->view, &host->limits);
    if (result < 0)
        return result;
    if (host->mask_error)
        return look_at_files(host);

    paddock_cpuset mask;
    int witness = atomic_load_explicit(&host->witness, memory_order_relaxed);
    if (witness == 0 || host_get_mask(witness, &mask) < 0)
        mask = (paddock_cpuset){0};
    eligible_follow(&host->eligible, &host->limits.cpus, &mask);
    return 0;
}

int host_look(struct host *host)
{
    int result = host->looked ? later_look(host) : first_look(host);
    if (result < 0)
        return result;
    host->looked = true;
    return cgroup_meter_aim(&host->meter, &host->view, &host->limits);
}

int host_discover(struct host *host, unsigned needs, paddock_topology *topology)
{
    int result = host_look(host);
    if (result < 0)
        return result;
    topology->cpus = host->eligible.cpus;
    topology->quota = host->limits.quota;
    topology->period = host->limits.period;
    return sysfs_read(host->view.root, needs, topology);
}

void host_describe(const struct host *host, paddock_capabilities *capabilities)
{
    const struct eligible *eligible = &host->eligible;
    capabilities->limits = !*host->limits.trouble;
    if (!capabilities->limits)
        capabilities_note(capabilities, "A CPU quota may be missed: %s.", host->limits.trouble);
    if (eligible->pinned)
        capabilities_note(capabilities,
                          "The starting thread's own mask (%s) leaves CPUs out, as taskset does.",
                          cpuset_brief(&eligible->cpus).text);
}
