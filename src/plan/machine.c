/* A pool's view of its machine: the caller's provider, or sysfs and cgroups together. */
#include "plan/machine.h"

#include "base/cpuset.h"
#include "base/error.h"
#include "plan/capabilities.h"
#include "plan/host.h"
#include "sysfs/snapshot.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

/* The kernel's default, for a provider that gives a quota without its period. */
enum { USUAL_PERIOD = 100000000 };

struct machine {
    paddock_provider provider; /* zeroed unless it is the caller's */
    struct host host;          /* with the caller's provider, only its meter is used, unaimed */
    atomic_int forbidden;      /* the error with which the kernel last forbade a set, or 0 */
};

static bool is_provided(const struct machine *machine)
{
    return machine->provider.discover != NULL;
}

static bool is_live(const struct machine *machine)
{
    return !is_provided(machine) && !machine->host.sysroot;
}

void machine_release_provider(const paddock_provider *provider)
{
    if (provider && provider->release)
        provider->release(provider->data);
}

int machine_open(struct machine **machine, const paddock_provider *provider, const char *sysroot,
                 paddock_error *error)
{
    *machine = NULL;
    if (provider && !provider->discover) {
        machine_release_provider(provider);
        return error_set(error, -EINVAL, "the provider has no discover function");
    }
    struct machine *made = calloc(1, sizeof *made);
    if (!made) {
        machine_release_provider(provider);
        return error_system(error, -ENOMEM, "cannot read the machine");
    }
    if (provider)
        made->provider = *provider;
    int result = host_init(&made->host, provider ? NULL : sysroot, error);
    if (result < 0)
        machine_close(made);
    else
        *machine = made;
    return result;
}

void machine_close(struct machine *machine)
{
    if (!machine)
        return;
    machine_release_provider(&machine->provider);
    host_destroy(&machine->host);
    free(machine);
}

static int ask_provider(const paddock_provider *provider, unsigned needs,
                        paddock_topology *topology, paddock_error *error)
{
    paddock_error said = {0};
    int result = provider->discover(provider->data, needs, topology, &said);
    if (result > 0)
        return error_set(error, -EINVAL, "the provider returned %d; expected 0 or a negative errno",
                         result);
    if (result < 0 && !*said.message)
        return error_system(error, result, "the provider cannot read the machine");
    if (result < 0)
        return error_set(error, result, "%.*s", (int)sizeof said.message - 1, said.message);
    if (topology->quota > 0 && topology->period == 0)
        topology->period = USUAL_PERIOD;
    return snapshot_check(topology, error);
}

static int ask_host(struct host *host, unsigned needs, paddock_topology *topology,
                    paddock_error *error)
{
    int result = host_discover(host, needs, topology);
    return result < 0 ? error_system(error, result, "cannot read the machine") : 0;
}

static bool is_forbidden(const struct machine *machine)
{
    return atomic_load_explicit(&machine->forbidden, memory_order_relaxed) != 0;
}

bool machine_can_bind(const struct machine *machine)
{
    if (is_forbidden(machine))
        return false;
    if (is_provided(machine))
        return machine->provider.get_mask && machine->provider.set_mask;
    return is_live(machine) && machine->host.mask_error == 0;
}

static void note_no_binding(const struct machine *machine, paddock_capabilities *capabilities)
{
    paddock_error why;
    if (is_provided(machine))
        (void)error_set(&why, 0,
                        is_forbidden(machine) ? "the provider forbade it"
                                              : "the provider has no functions for masks");
    else if (!is_live(machine))
        (void)error_set(&why, 0, "the machine is read from a sysroot");
    else if (machine->host.mask_error)
        (void)error_system(&why, machine->host.mask_error, "sched_getaffinity failed");
    else
        (void)error_set(&why, 0, "sched_setaffinity is forbidden, as by a seccomp filter");
    capabilities_note(capabilities, "Threads cannot be bound to CPUs: %s.", why.message);
}

static int describe(const struct machine *machine, unsigned needs, const paddock_topology *topology,
                    paddock_capabilities *capabilities, paddock_error *error)
{
    *capabilities = (paddock_capabilities){.binding = machine_can_bind(machine)};
    if (!capabilities->binding)
        note_no_binding(machine, capabilities);
    int result = capabilities_of_shape(capabilities, topology, needs,
                                       is_provided(machine) ? NULL : machine->host.view.root);
    if (is_provided(machine))
        capabilities->limits = topology->quota > 0;
    else
        host_describe(&machine->host, capabilities);
    return result < 0 ? error_system(error, result, "cannot read the machine") : 0;
}

int machine_read(struct machine *machine, unsigned needs, paddock_topology *topology,
                 paddock_capabilities *capabilities, paddock_error *error)
{
    int result = is_provided(machine) ? ask_provider(&machine->provider, needs, topology, error)
                                      : ask_host(&machine->host, needs, topology, error);
    if (result == 0 && capabilities)
        result = describe(machine, needs, topology, capabilities, error);
    if (result < 0)
        paddock_topology_clear(topology);
    return result;
}

static bool differs(const paddock_topology *known, const paddock_cpuset *cpus, double quota,
                    uint64_t period)
{
    return !cpuset_equal(cpus, &known->cpus) || quota != known->quota || period != known->period;
}

/* A look that fails is no change: the next one tries again. */
bool machine_changed(struct machine *machine, const paddock_topology *known)
{
    struct host *host = &machine->host;
    if (!is_provided(machine))
        return host_look(host) == 0 &&
               differs(known, &host->eligible.cpus, host->limits.quota, host->limits.period);

    paddock_topology now = {0};
    bool changed = ask_provider(&machine->provider, 0, &now, NULL) == 0 &&
                   differs(known, &now.cpus, now.quota, now.period);
    paddock_topology_clear(&now);
    return changed;
}

void machine_set_witness(struct machine *machine, int thread)
{
    atomic_store_explicit(&machine->host.witness, thread, memory_order_relaxed);
}

void machine_unbound_mask(const struct machine *machine, paddock_cpuset *mask)
{
    *mask = machine->host.eligible.unbound;
    if (cpuset_is_empty(mask))
        cpuset_add_range(mask, 0, PADDOCK_MAX_CPUS - 1);
}

int machine_get_mask(const struct machine *machine, int thread, paddock_cpuset *mask)
{
    if (is_live(machine))
        return host_get_mask(thread, mask);
    const paddock_provider *provider = &machine->provider;
    return provider->get_mask ? provider->get_mask(provider->data, thread, mask) : -ENOTSUP;
}

int machine_set_mask(struct machine *machine, int thread, const paddock_cpuset *mask)
{
    const paddock_provider *provider = &machine->provider;
    if (!is_live(machine) && !provider->set_mask)
        return -ENOTSUP;

    int result = is_live(machine) ? host_set_mask(thread, mask)
                                  : provider->set_mask(provider->data, thread, mask);
    bool forbidden = result == -EPERM || result == -EACCES || result == -ENOSYS;
    /* Written only on a change, since every worker comes through here. */
    if ((forbidden || result == 0) &&
        atomic_load_explicit(&machine->forbidden, memory_order_relaxed) != result)
        atomic_store_explicit(&machine->forbidden, result, memory_order_relaxed);
    return result;
}

int machine_current_cpu(const struct machine *machine)
{
    return is_live(machine) ? sched_getcpu() : -1;
}

struct machine_usage machine_usage(struct machine *machine)
{
    struct machine_usage usage;
    usage.used = cgroup_meter_usage(&machine->host.meter, &usage.source);
    return usage;
}

struct machine_throttling machine_throttling(struct machine *machine)
{
    struct cgroup_throttling counts = cgroup_meter_throttling(&machine->host.meter);
    return (struct machine_throttling){counts.periods, counts.throttled};
}

int paddock_topology_read(paddock_topology *topology, paddock_capabilities *capabilities,
                          const char *sysroot, paddock_error *error)
{
    if (!topology)
        return error_set(error, -EINVAL, "there is no snapshot to fill");
    *topology = (paddock_topology){0};
    struct machine *machine;
    int result = machine_open(&machine, NULL, sysroot, error);
    if (machine)
        result = machine_read(machine, PADDOCK_NEED_ALL, topology, capabilities, error);
    machine_close(machine);
    return result;
}
