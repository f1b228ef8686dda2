/* Reads the caches of the eligible CPUs. */
#include "sysfs/sysfs.h"

#include "base/cpuset.h"
#include "base/file.h"
#include "sysfs/snapshot.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LEVELS = 7, TYPES = PADDOCK_CACHE_INSTRUCTION + 1, WORD_SIZE = 32 };

#define INDEX SYSFS_CPU "/cpu%d/cache/index%d"

struct reader {
    const char *root;
    paddock_topology *topology;
    /* The CPUs whose cache of each kind is found. An index number would not do: it means different
     * levels on different CPUs. */
    paddock_cpuset found[LEVELS][TYPES];
};

static int read_kind(const char *root, int cpu, int index, paddock_cache *cache)
{
    uint64_t level = 0;
    int result = file_read_number(&level, root, INDEX "/level", cpu, index);
    if (result < 0)
        return result;
    if (level < 1 || level > LEVELS)
        return -ERANGE;
    cache->level = (unsigned)level;

    char type[WORD_SIZE] = "";
    result = file_read(type, sizeof type, root, INDEX "/type", cpu, index);
    if (strcmp(type, "Data") == 0)
        cache->type = PADDOCK_CACHE_DATA;
    else if (strcmp(type, "Instruction") == 0)
        cache->type = PADDOCK_CACHE_INSTRUCTION;
    return file_only_shortage(result);
}

static int read_members(const char *root, int cpu, int index, paddock_cpuset *cpus)
{
    /* The mask first: on some AMD parts the list is wrong. */
    int result = file_read_mask(cpus, root, INDEX "/shared_cpu_map", cpu, index);
    if (result < 0 && !file_is_shortage(result))
        result = file_read_list(cpus, root, INDEX "/shared_cpu_list", cpu, index);
    if (result < 0)
        return result;
    /* Itanium leaves the mask empty for a cache that is private to a core. */
    if (cpuset_is_empty(cpus))
        result = file_only_shortage(sysfs_read_core(root, cpu, cpus));
    (void)paddock_cpuset_add(cpus, (unsigned)cpu);
    return result;
}

/* Reads a size such as "32K". Anything else is 0, for unknown. */
static uint64_t parse_size(const char *text)
{
    static const char units[] = "KMG";
    uint64_t size = 0;
    if (!file_take_number(&text, &size) || size > UINT32_MAX)
        return 0;
    if (!*text)
        return size;
    const char *unit = strchr(units, *text);
    return unit ? size << (10 * (unit - units + 1)) : 0;
}

static int read_sizes(const char *root, int cpu, int index, paddock_cache *cache)
{
    char size[WORD_SIZE] = "";
    int result = file_read(size, sizeof size, root, INDEX "/size", cpu, index);
    if (file_is_shortage(result))
        return result;
    cache->size = parse_size(size);

    uint64_t line = 0;
    result = file_read_number(&line, root, INDEX "/coherency_line_size", cpu, index);
    cache->line = result == 0 && line <= UINT_MAX ? (unsigned)line : 0;
    return file_only_shortage(result);
}

static int read_cache(struct reader *reader, int cpu, int index)
{
    paddock_topology *topology = reader->topology;
    paddock_cache cache = {0};
    int result = read_kind(reader->root, cpu, index, &cache);
    if (result < 0)
        return result;
    paddock_cpuset *found = &reader->found[cache.level - 1][cache.type];
    if (paddock_cpuset_has(found, (unsigned)cpu))
        return 0;

    result = read_members(reader->root, cpu, index, &cache.cpus);
    if (result == 0)
        result = read_sizes(reader->root, cpu, index, &cache);
    if (result < 0)
        return result;
    cpuset_and(&cache.cpus, &cache.cpus, &topology->cpus);
    cpuset_minus(&cache.cpus, &cache.cpus, found);
    cpuset_or(found, found, &cache.cpus);

    paddock_cache *grown = snapshot_grow(topology->caches, topology->cache_count, sizeof cache);
    if (!grown)
        return -ENOMEM;
    topology->caches = grown;
    grown[topology->cache_count++] = cache;
    return 0;
}

static int read_caches_of(struct reader *reader, int cpu)
{
    paddock_cpuset indexes = {0};
    int result = file_list_numbered(&indexes, "index", reader->root, SYSFS_CPU "/cpu%d/cache", cpu);
    CPUSET_FOR_EACH(index, &indexes) {
        result = read_cache(reader, cpu, index);
        if (file_is_shortage(result))
            break;
    }
    return file_only_shortage(result);
}

static int by_kind_then_cpu(const void *first, const void *second)
{
    const paddock_cache *a = first;
    const paddock_cache *b = second;
    if (a->level != b->level)
        return (int)a->level - (int)b->level;
    if (a->type != b->type)
        return (int)a->type - (int)b->type;
    return cpuset_next(&a->cpus, 0) - cpuset_next(&b->cpus, 0);
}

int sysfs_read_caches(const char *root, paddock_topology *topology)
{
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return -ENOMEM;
    reader->root = root;
    reader->topology = topology;
    int result = 0;
    CPUSET_FOR_EACH(cpu, &topology->cpus) {
        result = read_caches_of(reader, cpu);
        if (result < 0)
            break;
    }
    free(reader);
    if (topology->cache_count > 1)
        qsort(topology->caches, topology->cache_count, sizeof(paddock_cache), by_kind_then_cpu);
    return result;
}
