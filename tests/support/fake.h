/* A provider for a made-up machine, whose kernel keeps a mask for each thread and can misbehave.
 * Any thread may use it at any time. No real mask is ever touched. */
#ifndef PADDOCK_TESTS_FAKE_H
#define PADDOCK_TESTS_FAKE_H

#include "support/root.h"

struct fake;

struct fake_machine {
    struct root_machine shape;
    const char *isolated; /* a list, or NULL */
    bool cores_unknown;
    bool without_masks; /* the provider has no mask functions */
    bool forgets_pins;  /* on every change of CPUs, as Linux 6.1 does */
    /* Has the last word on each snapshot. */
    void (*edit)(paddock_topology *topology);
};

/* `count` cores, with one thread each. */
#define FAKE_FLAT(count) ((struct fake_machine){.shape = {.cores = (count)}})
/* Cores 0,4 1,5 2,6 and 3,7. */
#define FAKE_SMT ((struct fake_machine){.shape = {.cores = 4, .threads = 2}})
/* Cores n,n+8. Node 0 and l3:0 are 0-3,8-11; node 1 and l3:1 are 4-7,12-15. */
#define FAKE_TWO_SOCKETS ((struct fake_machine){.shape = {.packages = 2, .cores = 4, .threads = 2}})
/* Performance cores 0,2 and 1,3; efficiency cores 4 to 7. */
#define FAKE_HYBRID                                                                                \
    ((struct fake_machine){.shape = {.cores = 2, .threads = 2, .efficiency_cores = 4}})

enum fake_fault {
    FAKE_WORKS,
    FAKE_TRIMS,         /* setting succeeds, but a mask that pins loses its lowest CPU */
    FAKE_IGNORES,       /* setting succeeds and does nothing */
    FAKE_REFUSES,       /* setting a mask that pins is -EINVAL */
    FAKE_FORBIDS,       /* setting any mask is -EPERM */
    FAKE_UNREADABLE,    /* reading a mask is -EIO */
    FAKE_READS_EMPTY,   /* reading a mask succeeds and gives no CPUs */
    FAKE_UNDISCOVERABLE /* discovery is -EIO */
};

struct fake_calls {
    unsigned discover, get_mask, set_mask, release;
    unsigned needs; /* all that discovery was asked for */
};

/* Free it after the pools that use it. */
struct fake *fake_new(struct fake_machine machine);
void fake_free(struct fake *fake);

/* As in pool_with(fake_options(fake), "[pool]\nworkers = 2\n"). */
paddock_pool_options fake_options(struct fake *fake);

/* A pool on a machine of its own. rig_free() expects paddock_pool_free() to return 0. */
struct rig {
    struct fake *fake;
    paddock_pool *pool;
};
struct rig rig_new(struct fake_machine machine, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void rig_free(struct rig rig);

/* Changes the eligible CPUs, and has the pool follow at once. */
void rig_move(struct rig rig, const char *list);

void fake_set_cpus(struct fake *fake, const char *list);
void fake_set_quota(struct fake *fake, double cpus); /* in periods of 100 ms; 0 for none */
void fake_set_fault(struct fake *fake, enum fake_fault fault);

/* Read and change a thread's mask behind the pool's back: no fault applies and no call is counted.
 * `thread` is a kernel id, or 0 for the caller. */
paddock_cpuset fake_mask(struct fake *fake, int thread);
void fake_pin(struct fake *fake, int thread, const char *list);

struct fake_calls fake_calls(struct fake *fake);

/* How often the pool has tried to set this thread's mask. */
unsigned fake_sets_of(struct fake *fake, int thread);

/* Compares a set with a kernel list in its shortest form. */
#define assert_cpus(set, list) assert_string_equal(cpus_text(set).text, list)

struct cpus_text {
    char text[200];
};
struct cpus_text cpus_text(paddock_cpuset set);

#endif
