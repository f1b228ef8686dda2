/* The command line of every benchmark program: PROGRAM WORKLOAD [KEY=VALUE]... */
#include "workloads.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

static const struct workload common[] = {
    {"submit", workload_submit},
    {"roundtrip", workload_roundtrip},
    {"port", workload_port},
    {"fork", workload_fork},
    {"loop", workload_loop},
    {"graph", workload_graph},
    {"light", workload_light},
    {"isolation", workload_isolation},
    {"idle", workload_idle},
    {"compress", workload_compress},
    {"memory", workload_memory},
    {"startup", workload_startup},
    {NULL, NULL},
};

static unsigned threads;

unsigned workload_threads(void)
{
    return threads;
}

void workload_start(bool supported, bool urgent)
{
    if (!supported)
        fail("this pool has no form of that workload");
    peer.start(threads, urgent);
}

void workload_host_posts(void (*body)(void))
{
    if (peer.host_posts)
        peer.host_posts(body);
    else
        body();
}

static const struct workload *find(const struct workload *list, const char *name)
{
    for (; list && list->name; list++)
        if (strcmp(list->name, name) == 0)
            return list;
    return NULL;
}

static void print_names(const struct workload *list)
{
    for (; list && list->name; list++)
        fprintf(stderr, " %s", list->name);
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    const struct workload *workload = find(peer.workloads, name);
    if (!workload)
        workload = find(common, name);
    if (!workload) {
        fprintf(stderr, "usage: %s WORKLOAD [KEY=VALUE]...\nworkloads:", program_invocation_name);
        print_names(common);
        print_names(peer.workloads);
        fputc('\n', stderr);
        return 2;
    }

    param_init(argc - 2, argv + 2);
    cpu_set_t cpus;
    require(sched_getaffinity(0, sizeof cpus, &cpus) == 0, "the CPU mask can be read");
    threads = (unsigned)param_size("threads", (size_t)CPU_COUNT(&cpus));
    require(threads > 0, "threads is at least 1");
    tally_init();

    workload->run();
    param_require_all_read();
    report_print();
    return 0;
}
