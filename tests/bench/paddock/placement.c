/* What placing jobs costs in system calls and moves, and what reusing a CPU's cache gains. */
#include "subject.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* The shared library's calls for masks resolve to these two, which count them and pass them on. A
 * tracer would slow each call so much that it changed the scheduling being counted. */
static atomic_size_t mask_reads, mask_writes;
static int (*real_get)(pid_t, size_t, cpu_set_t *);
static int (*real_set)(pid_t, size_t, const cpu_set_t *);

__attribute__((constructor)) static void find_real_calls(void)
{
    real_get = (int (*)(pid_t, size_t, cpu_set_t *))dlsym(RTLD_NEXT, "sched_getaffinity");
    real_set = (int (*)(pid_t, size_t, const cpu_set_t *))dlsym(RTLD_NEXT, "sched_setaffinity");
}

int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
    mask_reads++;
    return real_get(pid, cpusetsize, cpuset);
}

int sched_setaffinity(pid_t pid, size_t cpusetsize, const cpu_set_t *cpuset)
{
    mask_writes++;
    return real_set(pid, cpusetsize, cpuset);
}

static size_t count, jobs_run;

static uint64_t placed_round(void)
{
    uint64_t start = clock_now();
    submit_all(count);
    uint64_t time = clock_now() - start;
    tally_check(count);
    jobs_run += count;
    return time;
}

void workload_placed(void)
{
    count = param_size("count", 100000);
    require(count > 0, "count is at least 1");
    subject_start(workload_threads(), false);
    mask_reads = mask_writes = 0;
    report("ns", measure(placed_round) / (double)count);
    require(mask_reads > 0, "the pool's calls for masks are seen");
    report("calls", (double)(mask_reads + mask_writes) / (double)jobs_run);
    report("moves", 100 * (double)mask_writes / (double)jobs_run);
    subject_stop();
}

/* Each cache line holds the index of the next to read, in a random cycle that defeats prefetch. */
#define LINE_WORDS (64 / sizeof(size_t))
static size_t *cycles[2], lines, burst;
static unsigned seed = 1;

static size_t *new_cycle(void)
{
    size_t *cycle = allocate(lines, 64);
    for (size_t i = 1; i < lines; i++) {
        size_t earlier = (size_t)rand_r(&seed) % i * LINE_WORDS;
        cycle[i * LINE_WORDS] = cycle[earlier];
        cycle[earlier] = i * LINE_WORDS;
    }
    return cycle;
}

static int reread(void *arg)
{
    const size_t *cycle = arg;
    size_t steps = 1;
    for (size_t at = cycle[0]; at != 0; at = cycle[at])
        steps++;
    return steps == lines ? 0 : 1;
}

/* Either group may come first in a burst, and the workers fall asleep between bursts. */
static uint64_t locality_round(void)
{
    uint64_t time = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = (size_t)rand_r(&seed) % 2;
        uint64_t start = clock_now();
        for (size_t job = first; job < first + 2 * burst; job++)
            MUST(paddock_submit(groups[job % 2], reread, cycles[job % 2]));
        MUST(paddock_pool_wait(pool));
        time += clock_now() - start;
        sleep_for(300 * MICROSECOND);
    }
    return time;
}

void workload_locality(void)
{
    long cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
    lines = param_size("bytes", (cache > 0 ? (size_t)cache : 512 * 1024) * 3 / 4) / 64;
    count = param_size("count", 100);
    burst = param_size("burst", 2);
    require(lines && count && burst, "there is something to read");
    cycles[0] = new_cycle();
    cycles[1] = new_cycle();

    subject_start(workload_threads(), false);
    require(group_count == 2, "groups is 2");
    report("us", measure(locality_round) / (double)count / 1e3);
    subject_stop();
}
