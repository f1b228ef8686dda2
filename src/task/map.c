/* Map and for-each: a loop over a copy of an array, whose results are handed over all or none. */
#include "task/loop.h"

#include <stdlib.h>
#include <string.h>

/* Its three arrays follow it in the same allocation. */
struct map {
    struct loop loop;
    paddock_map request;
    char *items, *results;
    bool *made; /* for each result, if there is a `discard` function */
};

static int map_range(void *arg, size_t begin, size_t end)
{
    const struct map *map = arg;
    const paddock_map request = map->request;
    for (size_t index = begin; index < end; index++) {
        int code =
            request.fn(request.arg, map->items + index * request.item_size,
                       request.result_size ? map->results + index * request.result_size : NULL);
        if (code)
            return code;
        if (map->made)
            map->made[index] = true;
    }
    return 0;
}

static void dispose_map(struct loop *loop, bool succeeded)
{
    struct map *map = CONTAINER_OF(loop, struct map, loop);
    const paddock_map *request = &map->request;
    if (succeeded && request->result_size && request->count)
        memcpy(request->results, map->results, request->count * request->result_size);
    for (size_t index = 0; !succeeded && map->made && index < request->count; index++)
        if (map->made[index])
            request->discard(map->results + index * request->result_size);
    free(map);
}

/* Adds an array to the end of a layout, on a cache line. Returns false if it cannot fit in memory.
 */
static bool lay_out(size_t *end, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 4)
        return false;
    *end = (*end + bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    return true;
}

static int new_map(struct map **made, const paddock_map *request)
{
    if (!request || !request->fn || !ARE_ZERO(request->reserved) ||
        (request->count &&
         (!request->items || !request->item_size || (request->result_size && !request->results))))
        return -EINVAL;
    size_t flags = request->discard && request->result_size ? request->count : 0;
    size_t items_at = 0;
    (void)lay_out(&items_at, 1, sizeof(struct map));
    size_t results_at = items_at;
    bool fits = lay_out(&results_at, request->count, request->item_size);
    size_t made_at = results_at;
    fits = fits && lay_out(&made_at, request->count, request->result_size);
    size_t size = made_at;
    char *memory = fits && lay_out(&size, flags, 1) ? aligned_alloc(CACHE_LINE, size) : NULL;
    if (!memory)
        return -ENOMEM;
    struct map *map = (struct map *)(void *)memory;
    *map = (struct map){.request = *request,
                        .items = memory + items_at,
                        .results = memory + results_at,
                        .made = flags ? memset(memory + made_at, 0, flags) : NULL};
    loop_init(&map->loop, map_range, map, request->count);
    map->loop.key = (uintptr_t)request->fn;
    map->loop.dispose = dispose_map;
    if (request->count)
        memcpy(map->items, request->items, request->count * request->item_size);
    *made = map;
    return 0;
}

int paddock_map_run(paddock_group *group, const paddock_map *map, int *code)
{
    struct map *own = NULL;
    int outcome = group ? new_map(&own, map) : -EINVAL;
    if (outcome)
        return outcome;
    outcome = loop_run(group, &own->loop, code);
    dispose_map(&own->loop, outcome == PADDOCK_OK);
    return outcome;
}

int paddock_for_each(paddock_group *group, const void *items, size_t count, size_t item_size,
                     paddock_item_fn *fn, void *arg, int *code)
{
    return paddock_map_run(
        group,
        &(paddock_map){
            .fn = fn, .arg = arg, .items = items, .count = count, .item_size = item_size},
        code);
}

int paddock_map_submit(paddock_task *task, paddock_group *group, const paddock_map *map,
                       const paddock_task_options *options)
{
    struct map *own = NULL;
    int code = group ? new_map(&own, map) : -EINVAL;
    if (code)
        return code;
    code = loop_submit(task, group, &own->loop, map->arg, options);
    if (code)
        free(own);
    return code;
}
