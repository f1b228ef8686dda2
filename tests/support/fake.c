/* A made-up machine and its kernel's affinity calls. */
#include "support/fake.h"

#include "base/cpuset.h"
#include "support/pools.h"
#include "support/test.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { PERIOD = 100 * 1000 * 1000 };

struct thread {
    struct thread *next;
    int id;
    unsigned sets;
    paddock_cpuset requested; /* empty until it is pinned */
};

struct fake {
    struct fake_machine machine;
    paddock_provider provider;
    paddock_cpuset isolated;
    pthread_mutex_t lock; /* guards the rest */
    paddock_cpuset cpus;
    double quota;
    enum fake_fault fault;
    struct fake_calls calls;
    struct thread *threads;
};

/* These calls come from the pool's threads too, where a test cannot be failed. */
static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        abort();
    return memory;
}

static unsigned big_cores(const struct root_machine *shape)
{
    return shape->packages * shape->cores;
}

static unsigned big_cpus(const struct root_machine *shape)
{
    return big_cores(shape) * shape->threads;
}

/* Sorts the eligible CPUs into all the machine's cores and packages, some of which stay empty. */
static void sort_cpus(const struct root_machine *shape, paddock_topology *topology)
{
    topology->core_count = big_cores(shape) + shape->efficiency_cores;
    topology->cores = allocate(topology->core_count, sizeof *topology->cores);
    topology->package_count = shape->packages;
    topology->packages = allocate(shape->packages, sizeof *topology->packages);
    CPUSET_FOR_EACH(next, &topology->cpus) {
        unsigned cpu = (unsigned)next;
        bool big = cpu < big_cpus(shape);
        unsigned core = big ? cpu % big_cores(shape) : cpu - big_cpus(shape) + big_cores(shape);
        paddock_cpuset_add(&topology->cores[core], cpu);
        paddock_cpuset_add(&topology->packages[big ? core / shape->cores : shape->packages - 1],
                           cpu);
        paddock_cpuset_add(big ? &topology->performance : &topology->efficiency, cpu);
    }
    if (cpuset_is_empty(&topology->performance) || cpuset_is_empty(&topology->efficiency))
        topology->performance = topology->efficiency = (paddock_cpuset){0};
}

static void drop_empty(paddock_cpuset *sets, size_t *count)
{
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (!cpuset_is_empty(&sets[i]))
            sets[kept++] = sets[i];
    *count = kept;
}

static void add_caches(paddock_topology *topology, unsigned level, const paddock_cpuset *sets,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        topology->caches[topology->cache_count++] =
            (paddock_cache){.level = level, .cpus = sets[i]};
}

static void describe(const struct fake *fake, paddock_topology *topology)
{
    topology->cpus = fake->cpus;
    topology->quota = fake->quota;
    topology->period = fake->quota > 0 ? PERIOD : 0;
    cpuset_and(&topology->isolated, &fake->isolated, &fake->cpus);
    sort_cpus(&fake->machine.shape, topology);

    topology->nodes = allocate(topology->package_count, sizeof *topology->nodes);
    for (unsigned id = 0; id < topology->package_count; id++)
        if (!cpuset_is_empty(&topology->packages[id]))
            topology->nodes[topology->node_count++] = (paddock_node){id, topology->packages[id]};

    topology->caches =
        allocate(topology->core_count + topology->package_count, sizeof *topology->caches);
    drop_empty(topology->cores, &topology->core_count);
    drop_empty(topology->packages, &topology->package_count);
    add_caches(topology, 2, topology->cores, topology->core_count);
    add_caches(topology, 3, topology->packages, topology->package_count);

    if (fake->machine.cores_unknown)
        topology->core_count = 0;
    if (fake->machine.edit)
        fake->machine.edit(topology);
}

static int discover(void *data, unsigned needs, paddock_topology *topology, paddock_error *error)
{
    struct fake *fake = data;
    pthread_mutex_lock(&fake->lock);
    fake->calls.discover++;
    fake->calls.needs |= needs;
    int result = fake->fault == FAKE_UNDISCOVERABLE ? -EIO : 0;
    if (result == 0)
        describe(fake, topology);
    else if (error)
        *error = (paddock_error){result, "the made-up machine cannot be read"};
    pthread_mutex_unlock(&fake->lock);
    return result;
}

/* Takes the lock, which the caller releases. */
static struct thread *lock_thread(struct fake *fake, int id)
{
    id = id ? id : gettid();
    pthread_mutex_lock(&fake->lock);
    for (struct thread *thread = fake->threads; thread; thread = thread->next)
        if (thread->id == id)
            return thread;
    struct thread *thread = allocate(1, sizeof *thread);
    *thread = (struct thread){.next = fake->threads, .id = id};
    return fake->threads = thread;
}

/* As Linux does, keeps what it can of the request, and gives the whole cpuset if that is nothing.
 */
static paddock_cpuset effective_mask(const struct fake *fake, const struct thread *thread)
{
    paddock_cpuset mask;
    cpuset_and(&mask, &thread->requested, &fake->cpus);
    return cpuset_is_empty(&mask) ? fake->cpus : mask;
}

static int get_mask(void *data, int id, paddock_cpuset *mask)
{
    struct fake *fake = data;
    struct thread *thread = lock_thread(fake, id);
    fake->calls.get_mask++;
    int result = fake->fault == FAKE_UNREADABLE ? -EIO : 0;
    if (result == 0)
        *mask =
            fake->fault == FAKE_READS_EMPTY ? (paddock_cpuset){0} : effective_mask(fake, thread);
    pthread_mutex_unlock(&fake->lock);
    return result;
}

static int request_mask(const struct fake *fake, struct thread *thread, const paddock_cpuset *mask)
{
    bool pins = !cpuset_within(&fake->cpus, mask);
    if (fake->fault == FAKE_FORBIDS)
        return -EPERM;
    if (!cpuset_overlaps(mask, &fake->cpus) || (fake->fault == FAKE_REFUSES && pins))
        return -EINVAL;
    if (fake->fault != FAKE_IGNORES)
        thread->requested = *mask;
    if (fake->fault == FAKE_TRIMS && pins) {
        paddock_cpuset lowest = {0};
        paddock_cpuset_add(&lowest, (unsigned)cpuset_next(mask, 0));
        cpuset_minus(&thread->requested, mask, &lowest);
    }
    return 0;
}

static int set_mask(void *data, int id, const paddock_cpuset *mask)
{
    struct fake *fake = data;
    struct thread *thread = lock_thread(fake, id);
    fake->calls.set_mask++;
    thread->sets++;
    int result = request_mask(fake, thread, mask);
    pthread_mutex_unlock(&fake->lock);
    return result;
}

static void release(void *data)
{
    struct fake *fake = data;
    pthread_mutex_lock(&fake->lock);
    fake->calls.release++;
    pthread_mutex_unlock(&fake->lock);
}

struct fake *fake_new(struct fake_machine machine)
{
    struct root_machine *shape = &machine.shape;
    shape->packages += shape->packages == 0;
    shape->cores += shape->cores == 0;
    shape->threads += shape->threads == 0;

    struct fake *fake = allocate(1, sizeof *fake);
    *fake = (struct fake){.machine = machine,
                          .provider = {.discover = discover, .release = release, .data = fake},
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!machine.without_masks) {
        fake->provider.get_mask = get_mask;
        fake->provider.set_mask = set_mask;
    }
    if (machine.isolated)
        fake->isolated = root_cpus(machine.isolated);
    cpuset_add_range(&fake->cpus, 0, big_cpus(shape) + shape->efficiency_cores - 1);
    return fake;
}

void fake_free(struct fake *fake)
{
    while (fake->threads) {
        struct thread *thread = fake->threads;
        fake->threads = thread->next;
        free(thread);
    }
    free(fake);
}

paddock_pool_options fake_options(struct fake *fake)
{
    return (paddock_pool_options){.provider = &fake->provider};
}

struct rig rig_new(struct fake_machine machine, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    assert_in_range(length, 0, sizeof text - 1);
    struct fake *fake = fake_new(machine);
    return (struct rig){fake, pool_with(fake_options(fake), "%s", text)};
}

void rig_free(struct rig rig)
{
    assert_ok(paddock_pool_free(rig.pool));
    fake_free(rig.fake);
}

void rig_move(struct rig rig, const char *list)
{
    fake_set_cpus(rig.fake, list);
    assert_ok(paddock_pool_refresh(rig.pool, NULL));
}

void fake_set_cpus(struct fake *fake, const char *list)
{
    paddock_cpuset cpus = root_cpus(list);
    pthread_mutex_lock(&fake->lock);
    fake->cpus = cpus;
    if (fake->machine.forgets_pins)
        for (struct thread *thread = fake->threads; thread; thread = thread->next)
            thread->requested = (paddock_cpuset){0};
    pthread_mutex_unlock(&fake->lock);
}

void fake_set_quota(struct fake *fake, double cpus)
{
    pthread_mutex_lock(&fake->lock);
    fake->quota = cpus;
    pthread_mutex_unlock(&fake->lock);
}

void fake_set_fault(struct fake *fake, enum fake_fault fault)
{
    pthread_mutex_lock(&fake->lock);
    fake->fault = fault;
    pthread_mutex_unlock(&fake->lock);
}

paddock_cpuset fake_mask(struct fake *fake, int thread)
{
    paddock_cpuset mask = effective_mask(fake, lock_thread(fake, thread));
    pthread_mutex_unlock(&fake->lock);
    return mask;
}

void fake_pin(struct fake *fake, int thread, const char *list)
{
    paddock_cpuset mask = root_cpus(list);
    lock_thread(fake, thread)->requested = mask;
    pthread_mutex_unlock(&fake->lock);
}

struct fake_calls fake_calls(struct fake *fake)
{
    pthread_mutex_lock(&fake->lock);
    struct fake_calls calls = fake->calls;
    pthread_mutex_unlock(&fake->lock);
    return calls;
}

unsigned fake_sets_of(struct fake *fake, int thread)
{
    unsigned sets = lock_thread(fake, thread)->sets;
    pthread_mutex_unlock(&fake->lock);
    return sets;
}

struct cpus_text cpus_text(paddock_cpuset set)
{
    struct cpus_text list;
    paddock_cpuset_format(&set, list.text, sizeof list.text);
    return list;
}
