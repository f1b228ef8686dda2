/* Each of paddock's ways to run a parallel loop. */
#include "subject.h"

#include <stdlib.h>

static range_fn *body;
static paddock_loop loop;
static paddock_map map; /* its items are the loop's indices */

static int run_part(void *arg, size_t begin, size_t end, unsigned participant)
{
    (void)participant;
    return body(arg, begin, end);
}

static int run_item(void *arg, const void *item, void *result)
{
    size_t index = *(const size_t *)item;
    if (result)
        *(size_t *)result = index + 1;
    return body(arg, index, index + 1);
}

static void call_for(void)
{
    MUST(paddock_for(groups[0], loop.count, body, NULL, NULL));
}

static void call_loop_run(void)
{
    MUST(paddock_loop_run(groups[0], &loop, NULL));
}

static void call_loop_submit(void)
{
    paddock_task task;
    MUST(paddock_loop_submit(&task, groups[0], &loop, NULL));
    MUST(paddock_task_wait(task, NULL));
    MUST(paddock_task_release(task));
}

static void call_for_each(void)
{
    MUST(paddock_for_each(groups[0], map.items, map.count, map.item_size, run_item, NULL, NULL));
}

static void call_map_run(void)
{
    MUST(paddock_map_run(groups[0], &map, NULL));
}

static void call_map_submit(void)
{
    paddock_task task;
    MUST(paddock_map_submit(&task, groups[0], &map, NULL));
    MUST(paddock_task_wait(task, NULL));
    MUST(paddock_task_release(task));
}

enum { FIRST_WITH_ITEMS = 3, FIRST_WITH_RESULTS = 4 };
static const char *const names[] = {"for",     "loop_run",   "loop_submit", "for_each",
                                    "map_run", "map_submit", NULL};
static void (*const calls[])(void) = {call_for,      call_loop_run, call_loop_submit,
                                      call_for_each, call_map_run,  call_map_submit};
static unsigned chosen;

static int repeat(void *arg)
{
    void (*call)(void) = calls[chosen];
    for (size_t left = *(size_t *)arg; left > 0; left--)
        call();
    return 0;
}

static void prepare_map(size_t count)
{
    size_t *indices = allocate(count, sizeof *indices);
    for (size_t i = 0; i < count; i++)
        indices[i] = i;
    map = (paddock_map){.fn = run_item,
                        .items = indices,
                        .count = count,
                        .item_size = sizeof(size_t),
                        .results = allocate(count, sizeof(size_t)),
                        .result_size = sizeof(size_t)};
}

void loops_run(size_t repeats, size_t count, range_fn *fn)
{
    chosen = param_choice("call", names);
    body = fn;
    loop = (paddock_loop){.fn = run_part, .count = count, .grain = param_size("grain", 0)};
    bool warming_up = chosen >= FIRST_WITH_ITEMS && !map.items;
    if (warming_up)
        prepare_map(count);

    if (param_flag("inside"))
        subject_run(repeat, &repeats);
    else
        repeat(&repeats);

    for (size_t i = 0; warming_up && chosen >= FIRST_WITH_RESULTS && i < count; i++)
        require(((size_t *)map.results)[i] == i + 1, "a map's results are in input order");
}
