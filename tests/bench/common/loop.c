/* Parallel loops. Every pool calls the same compiled body, a range at a time. */
#include "workloads.h"

#include <stdlib.h>

static uint64_t *values;
static size_t count, repeats, loops_run;
static range_fn *body;

static int trivial(void *arg, size_t begin, size_t end)
{
    (void)arg;
    uint64_t *restrict out = values;
    for (size_t i = begin; i < end; i++)
        out[i] += i;
    return 0;
}

/* Items cost from 1 to about 130 steps, and the dear ones are towards the end, so that equal
 * shares of the items are far from equal shares of the work. */
static int uneven(void *arg, size_t begin, size_t end)
{
    (void)arg;
    double scale = 1 / (double)count;
    for (size_t i = begin; i < end; i++) {
        double place = (double)i * scale;
        uint64_t value = i + 1;
        for (unsigned steps = 1 + (unsigned)(128 * place * place * place); steps > 0; steps--)
            value = (value ^ (value >> 29)) * UINT64_C(0x9e3779b97f4a7c15);
        values[i] += value;
    }
    return 0;
}

static uint64_t loop_round(void)
{
    uint64_t start = clock_now();
    peer.loops(repeats, count, body);
    loops_run += repeats;
    return clock_now() - start;
}

static uint64_t *new_values(void)
{
    uint64_t *array = aligned_alloc(128, (count / 16 + 1) * 128);
    require(array, "the items fit in memory");
    for (size_t i = 0; i < count; i++)
        array[i] = 0;
    return array;
}

void workload_loop(void)
{
    static const char *const bodies[] = {"trivial", "uneven", NULL};
    bool is_uneven = param_choice("items", bodies) == 1;
    body = is_uneven ? uneven : trivial;
    count = param_size("count", is_uneven ? 1000000 : 1000);
    require(count > 0, "count is at least 1");
    repeats = 1 + (is_uneven ? 100000 : 5000000) / (count + 100);
    values = new_values();

    workload_start(peer.loops, false);
    report("ns", measure(loop_round) / (double)repeats);
    peer.stop();

    uint64_t *results = values;
    values = new_values();
    body(NULL, 0, count);
    for (size_t i = 0; i < count; i++)
        require(results[i] == values[i] * loops_run, "every loop covered every item once");
    free(results);
    free(values);
}
