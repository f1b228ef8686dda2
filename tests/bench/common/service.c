/* Delay and CPU use: short jobs at a steady rate, alone or beside a flood, and an idle pool. */
#include "workloads.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

/* A point in the run, for taking differences. */
struct mark {
    uint64_t time, cpu;
    size_t background;
};

static struct service service;
static uint64_t interval, short_cost, flood_cost;
static size_t backlog, warm_ticks, most_ticks, ticks;
static bool from_due;

static uint64_t *delays; /* when each short job was posted or due, until it starts */
static size_t background_posted;
static atomic_size_t short_done, background_done;
static atomic_bool stopping;
static struct mark first, last;

static int short_job(void *arg)
{
    uint64_t *delay = arg;
    *delay = clock_now() - *delay;
    burn(short_cost);
    short_done++;
    return 0;
}

static int background_job(void *arg)
{
    if (!stopping)
        service.background(arg);
    background_done++;
    return 0;
}

static struct mark mark(void)
{
    struct timespec cpu;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    return (struct mark){clock_now(), (uint64_t)cpu.tv_sec * SECOND + (uint64_t)cpu.tv_nsec,
                         background_done};
}

static void top_up_background(void)
{
    size_t wanted = background_done + backlog;
    if (service.total && wanted > service.total)
        wanted = service.total;
    while (service.background && background_posted < wanted)
        peer.post(background_job, tally_arg(background_posted++), false);
}

static void drive(void)
{
    /* The default slack of 50 us would count as delay. The workers exist, so none inherits this. */
    prctl(PR_SET_TIMERSLACK, 1UL, 0UL, 0UL, 0UL);
    uint64_t due = clock_now();
    for (; ticks < most_ticks && (!service.total || background_done < service.total); ticks++) {
        if (ticks == warm_ticks)
            first = mark();
        delays[ticks] = from_due ? due : clock_now();
        peer.post(short_job, &delays[ticks], service.background != NULL);
        top_up_background();
        due += interval;
        sleep_until(due);
    }
    last = mark();
    stopping = true;
    while (short_done < ticks || background_done < background_posted)
        sleep_for(MILLISECOND);
}

double service_run(const struct service *wanted)
{
    service = *wanted;
    double rate = param_real("rate", 1000);
    require(rate > 0, "rate is above 0");
    interval = (uint64_t)(1e9 / rate);
    short_cost = param_size("short", 10 * MICROSECOND);
    backlog = param_size("backlog", (size_t)64 * workload_threads());
    from_due = param_flag("due");
    warm_ticks = service.total ? 0 : (size_t)(rate * param_real("warm", 0.05));
    most_ticks = warm_ticks + (size_t)(rate * (service.total ? 600 : param_real("seconds", 0.5)));
    delays = allocate(most_ticks, sizeof *delays);

    workload_start(peer.post, service.background != NULL);
    workload_host_posts(drive);
    peer.stop();
    require(short_done == ticks && background_done == background_posted, "each job ran once");

    double time = (double)(last.time - first.time);
    report("p50_us", percentile(delays + warm_ticks, ticks - warm_ticks, 0.5) / 1e3);
    report("p99_us", percentile(delays + warm_ticks, ticks - warm_ticks, 0.99) / 1e3);
    report("cpu", 100 * (double)(last.cpu - first.cpu) / time);
    free(delays);
    return (double)(last.background - first.background) * 1e9 / time;
}

void workload_light(void)
{
    service_run(&(struct service){0});
}

static int flood_job(void *arg)
{
    (void)arg;
    burn(flood_cost);
    return 0;
}

void workload_isolation(void)
{
    flood_cost = param_size("flood", 200 * MICROSECOND);
    report("flood_rate", service_run(&(struct service){.background = flood_job}));
}

/* A thread that wakes from its sleep and goes back to it makes one voluntary switch. */
static long sleeps_of_other_threads(void)
{
    struct rusage all, own;
    getrusage(RUSAGE_SELF, &all);
    getrusage(RUSAGE_THREAD, &own);
    return all.ru_nvcsw - own.ru_nvcsw;
}

void workload_idle(void)
{
    double seconds = param_real("seconds", 2);
    workload_start(peer.submit, false);
    peer.submit(1000);
    tally_check(1000);
    sleep_for((uint64_t)(param_real("warm", 0.25) * 1e9));

    long before = sleeps_of_other_threads();
    sleep_for((uint64_t)(seconds * 1e9));
    report("wakes", (double)(sleeps_of_other_threads() - before) / seconds);
    peer.stop();
}
