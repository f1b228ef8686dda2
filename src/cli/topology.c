/* `paddock topology`: shows the machine as a pool sees it. */
#include "cli/cli.h"
#include "plan/plan.h"

#include <stdlib.h>
#include <string.h>

static json_t *json_sets(const paddock_cpuset *sets, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, cli_json_cpus(&sets[i]));
    return array;
}

static json_t *json_numbers(const unsigned *numbers, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_integer(numbers[i]));
    return array;
}

static json_t *json_nodes(const paddock_topology *topology)
{
    json_t *array = json_array();
    for (size_t i = 0; i < topology->node_count; i++)
        json_array_append_new(array, json_pack("{si so}", "id", (int)topology->nodes[i].id, "cpus",
                                               cli_json_cpus(&topology->nodes[i].cpus)));
    return array;
}

static json_t *json_distances(const paddock_topology *topology)
{
    if (!topology->distances)
        return json_null();
    json_t *rows = json_array();
    size_t count = topology->node_count;
    for (size_t i = 0; i < count; i++)
        json_array_append_new(rows, json_numbers(topology->distances + i * count, count));
    return rows;
}

static json_t *json_caches(const paddock_topology *topology)
{
    static const char *const types[] = {[PADDOCK_CACHE_UNIFIED] = "unified",
                                        [PADDOCK_CACHE_DATA] = "data",
                                        [PADDOCK_CACHE_INSTRUCTION] = "instruction"};
    json_t *array = json_array();
    for (size_t i = 0; i < topology->cache_count; i++) {
        const paddock_cache *cache = &topology->caches[i];
        json_t *entry = json_pack("{si ss so}", "level", (int)cache->level, "type",
                                  types[cache->type], "cpus", cli_json_cpus(&cache->cpus));
        if (cache->size)
            json_object_set_new(entry, "size", json_integer((json_int_t)cache->size));
        if (cache->line)
            json_object_set_new(entry, "line", json_integer(cache->line));
        json_array_append_new(array, entry);
    }
    return array;
}

static json_t *json_capabilities(const paddock_capabilities *capabilities)
{
    json_t *notes = json_array();
    paddock_capabilities copy = *capabilities;
    for (char *rest = copy.notes, *line; (line = strsep(&rest, "\n")) && *line;)
        json_array_append_new(notes, cli_json_text(line));
    /* clang-format off */
    return json_pack("{sb sb sb sb sb so}",
        "binding", capabilities->binding,
        "cores", capabilities->cores,
        "caches", capabilities->caches,
        "nodes", capabilities->nodes,
        "limits", capabilities->limits,
        "notes", notes);
    /* clang-format on */
}

static enum cli_status print_json(const paddock_topology *topology,
                                  const paddock_capabilities *capabilities, unsigned workers)
{
    json_t *capacities = topology->capacities ? json_numbers(topology->capacities,
                                                             paddock_cpuset_count(&topology->cpus))
                                              : json_null();
    /* clang-format off */
    return cli_json_print(json_pack("{so so so so so so so so so so so so si so}",
        "cpus", cli_json_cpus(&topology->cpus),
        "cores", json_sets(topology->cores, topology->core_count),
        "packages", json_sets(topology->packages, topology->package_count),
        "nodes", json_nodes(topology),
        "distances", json_distances(topology),
        "caches", json_caches(topology),
        "performance", cli_json_cpus(&topology->performance),
        "efficiency", cli_json_cpus(&topology->efficiency),
        "capacities", capacities,
        "isolated", cli_json_cpus(&topology->isolated),
        "quota", cli_json_quota(topology->quota),
        "period_us", topology->period ? json_integer((json_int_t)(topology->period / 1000))
                                      : json_null(),
        "workers", (int)workers,
        "capabilities", json_capabilities(capabilities)));
    /* clang-format on */
}

static enum cli_status print_text(const paddock_topology *topology,
                                  const paddock_capabilities *capabilities, unsigned workers)
{
    cli_draw_topology(topology);
    char *cpus = cli_cpu_list(&topology->cpus);
    printf("\nCPUs     %s\n", *cpus ? cpus : "unknown");
    free(cpus);
    if (topology->quota > 0)
        printf("Quota    %g CPU%s, measured over %g ms\n", topology->quota,
               topology->quota == 1 ? "" : "s", (double)topology->period / 1e6);
    else
        puts("Quota    none");
    printf("Workers  %u, with workers = auto\n", workers);
    if (*capabilities->notes)
        printf("\n%s", capabilities->notes);
    return CLI_OK;
}

enum cli_status cli_topology(const struct cli_request *request)
{
    paddock_topology topology;
    paddock_capabilities capabilities;
    paddock_error error;
    if (paddock_topology_read(&topology, &capabilities, request->sysroot, &error) < 0)
        return cli_fail("%s", error.message);
    unsigned workers = plan_workers(&(paddock_settings){0}, &topology);
    enum cli_status status =
        (request->json ? print_json : print_text)(&topology, &capabilities, workers);
    paddock_topology_clear(&topology);
    return status;
}
