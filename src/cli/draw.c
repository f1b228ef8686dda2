/* Draws a machine for a person: a box for each package, and in it a row of cores for each run of
 * CPUs that have the same node, last-level cache and class. */
#include "base/cpuset.h"
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

enum { WIDEST = 76, LABEL_SIZE = 64, MOST_BOXES = 16, MOST_ROWS = 64 };

struct row {
    paddock_cpuset cpus;
    size_t box;
    char label[LABEL_SIZE];
};

struct drawing {
    const paddock_topology *topology;
    bool boxes;           /* false: too many packages for one each, so one box holds them all */
    unsigned cache_level; /* 0: caches do not divide the rows */
    struct row *rows;
    size_t row_count;
    int label_width, core_width, width;
    size_t cores_across;
};

static const struct frame {
    const char *left[3], *right[3], *across, *down;
} unicode_frame = {{"┌", "├", "└"}, {"┐", "┤", "┘"}, "─", "│"},
  ascii_frame = {{"+", "+", "+"}, {"+", "+", "+"}, "-", "|"};

enum rule { TOP, MIDDLE, BOTTOM };

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static bool holds_data(const paddock_cache *cache, unsigned level)
{
    return cache->level == level && cache->type != PADDOCK_CACHE_INSTRUCTION;
}

/* The last level of cache, if cores share it and there are few enough to have a row each. */
static unsigned level_to_show(const paddock_topology *topology)
{
    unsigned level = 0;
    size_t count = 0;
    for (size_t i = 0; i < topology->cache_count; i++)
        level = topology->caches[i].level > level ? topology->caches[i].level : level;
    for (size_t i = 0; i < topology->cache_count; i++)
        count += holds_data(&topology->caches[i], level);
    return count <= MOST_ROWS && count < topology->core_count ? level : 0;
}

/* Keeps the CPUs of a row that are on the same side of `set` as its first. True if inside. */
static bool split(struct row *row, const paddock_cpuset *set)
{
    bool inside = paddock_cpuset_has(set, (unsigned)cpuset_next(&row->cpus, 0));
    (inside ? cpuset_and : cpuset_minus)(&row->cpus, &row->cpus, set);
    return inside;
}

/* The number that `cache =` gives it: its rank in its level, by lowest CPU. */
static unsigned rank_of(const paddock_topology *topology, const paddock_cache *cache)
{
    unsigned rank = 0;
    for (size_t i = 0; i < topology->cache_count; i++)
        rank += holds_data(&topology->caches[i], cache->level) &&
                cpuset_next(&topology->caches[i].cpus, 0) < cpuset_next(&cache->cpus, 0);
    return rank;
}

/* Narrows a row to the CPUs that are like its first, and names what they share. */
static void shape_row(const struct drawing *drawing, struct row *row)
{
    const paddock_topology *topology = drawing->topology;
    char node[LABEL_SIZE / 4] = "";
    char cache[LABEL_SIZE / 4] = "";
    int digits = 1;
    if (topology->node_count > 0)
        digits = snprintf(NULL, 0, "%u", topology->nodes[topology->node_count - 1].id);
    for (size_t i = 0; i < topology->node_count; i++)
        if (split(row, &topology->nodes[i].cpus))
            (void)snprintf(node, sizeof node, "node %-*u  ", digits, topology->nodes[i].id);
    for (size_t i = 0; i < topology->cache_count; i++) {
        const paddock_cache *each = &topology->caches[i];
        if (holds_data(each, drawing->cache_level) && split(row, &each->cpus))
            (void)snprintf(cache, sizeof cache, "l%u:%u  ", each->level, rank_of(topology, each));
    }
    const char *class = split(row, &topology->performance)  ? "performance  "
                        : split(row, &topology->efficiency) ? "efficiency  "
                                                            : "";
    const char *isolated = split(row, &topology->isolated) ? "isolated  " : "";
    (void)snprintf(row->label, sizeof row->label, "%s%s%s%s", node, cache, class, isolated);
}

static void add_rows(struct drawing *drawing, size_t box, paddock_cpuset cpus)
{
    while (!cpuset_is_empty(&cpus)) {
        struct row *row = &drawing->rows[drawing->row_count++];
        *row = (struct row){.cpus = cpus, .box = box};
        shape_row(drawing, row);
        cpuset_minus(&cpus, &cpus, &row->cpus);
        drawing->label_width = larger(drawing->label_width, (int)strlen(row->label));
    }
}

/* Takes the first core out of `cpus` and writes it as "[0,8]"; a CPU in no core is just "0". */
static int take_core(const paddock_topology *topology, paddock_cpuset *cpus, char text[LABEL_SIZE])
{
    unsigned first = (unsigned)cpuset_next(cpus, 0);
    paddock_cpuset core = {0};
    (void)paddock_cpuset_add(&core, first);
    bool known = false;
    for (size_t i = 0; i < topology->core_count && !known; i++)
        if ((known = paddock_cpuset_has(&topology->cores[i], first)))
            cpuset_and(&core, &topology->cores[i], cpus);
    cpuset_minus(cpus, cpus, &core);
    return snprintf(text, LABEL_SIZE, known ? "[%.60s]" : "%.60s", cpuset_brief(&core).text);
}

static void measure(struct drawing *drawing)
{
    int most_cores = 0;
    for (size_t i = 0; i < drawing->row_count; i++) {
        int cores = 0;
        char text[LABEL_SIZE];
        for (paddock_cpuset rest = drawing->rows[i].cpus; !cpuset_is_empty(&rest); cores++)
            drawing->core_width =
                larger(drawing->core_width, take_core(drawing->topology, &rest, text) + 1);
        most_cores = larger(most_cores, cores);
    }
    /* As few lines as fit, evenly filled. */
    int fit = larger(1, (WIDEST - drawing->label_width) / larger(1, drawing->core_width));
    int lines = larger(1, (most_cores + fit - 1) / fit);
    int across = (most_cores + lines - 1) / lines;
    drawing->cores_across = (size_t)across;
    drawing->width = larger((int)sizeof "- 8192 packages -",
                            drawing->label_width + across * drawing->core_width);
}

static void print_rule(const struct drawing *drawing, const struct frame *frame, enum rule rule,
                       const char *title)
{
    printf("%s%s%s", frame->left[rule], frame->across, title);
    for (int column = (int)strlen(title); column < drawing->width; column++)
        (void)fputs(frame->across, stdout);
    puts(frame->right[rule]);
}

static void print_heading(const struct drawing *drawing, const struct frame *frame, size_t row)
{
    char title[LABEL_SIZE] = "";
    size_t packages = drawing->topology->package_count;
    if (!drawing->boxes)
        (void)snprintf(title, sizeof title, " %zu packages ", packages);
    else if (drawing->rows[row].box < packages)
        (void)snprintf(title, sizeof title, " package %zu ", drawing->rows[row].box);
    print_rule(drawing, frame, row == 0 ? TOP : MIDDLE, title);
}

static void print_row(const struct drawing *drawing, const struct frame *frame,
                      const struct row *row)
{
    const char *label = row->label;
    for (paddock_cpuset rest = row->cpus; !cpuset_is_empty(&rest); label = "") {
        printf("%s ", frame->down);
        int used = printf("%-*s", drawing->label_width, label);
        for (size_t i = 0; i < drawing->cores_across && !cpuset_is_empty(&rest); i++) {
            char core[LABEL_SIZE];
            (void)take_core(drawing->topology, &rest, core);
            used += printf("%-*s", drawing->core_width, core);
        }
        printf("%*s%s\n", drawing->width - used, "", frame->down);
    }
}

static void print_boxes(const paddock_topology *topology)
{
    struct drawing drawing = {
        .topology = topology,
        .boxes = topology->package_count <= MOST_BOXES,
        .cache_level = level_to_show(topology),
        .rows = cli_allocate(paddock_cpuset_count(&topology->cpus), sizeof(struct row)),
    };
    paddock_cpuset rest = topology->cpus;
    for (size_t i = 0; drawing.boxes && i < topology->package_count; i++) {
        add_rows(&drawing, i, topology->packages[i]);
        cpuset_minus(&rest, &rest, &topology->packages[i]);
    }
    add_rows(&drawing, topology->package_count, rest);
    measure(&drawing);

    const struct frame *frame = cli_unicode() ? &unicode_frame : &ascii_frame;
    for (size_t i = 0; i < drawing.row_count; i++) {
        if (i == 0 || drawing.rows[i].box != drawing.rows[i - 1].box)
            print_heading(&drawing, frame, i);
        print_row(&drawing, frame, &drawing.rows[i]);
    }
    print_rule(&drawing, frame, BOTTOM, "");
    free(drawing.rows);
}

static void print_size(uint64_t size)
{
    enum { KIB = 1024, MIB = KIB * KIB };
    if (size >= MIB)
        printf("%.4g MiB", (double)size / MIB);
    else if (size > 0)
        printf("%g KiB", (double)size / KIB);
    else
        printf("unknown size");
}

static bool same_kind(const paddock_cache *a, const paddock_cache *b)
{
    return a->level == b->level && a->type == b->type;
}

/* Prints one line for a run of caches of one kind, such as "L2   6 x 1.25 MiB + 2 x 2 MiB". */
static void print_cache_kind(const paddock_cache *caches, size_t count)
{
    static const char *const suffixes[] = {[PADDOCK_CACHE_UNIFIED] = " ",
                                           [PADDOCK_CACHE_DATA] = "d",
                                           [PADDOCK_CACHE_INSTRUCTION] = "i"};
    printf("L%u%s      ", caches->level, suffixes[caches->type]);
    for (size_t i = 0; i < count; i++) {
        size_t alike = 0;
        bool printed = false;
        for (size_t other = 0; other < count && !printed; other++) {
            alike += caches[other].size == caches[i].size;
            printed = alike > 0 && other < i;
        }
        if (printed)
            continue;
        printf("%s%zu %s ", i > 0 ? " + " : "", alike, cli_unicode() ? "×" : "x");
        print_size(caches[i].size);
    }
    (void)putchar('\n');
}

static void print_count(const char *before, size_t count, const char *noun)
{
    if (count > 0)
        printf("%s%zu %s%s", before, count, noun, count == 1 ? "" : "s");
}

void cli_draw_topology(const paddock_topology *topology)
{
    if (cpuset_is_empty(&topology->cpus)) {
        puts("Nothing is known about this machine's CPUs.");
        return;
    }
    print_count("", paddock_cpuset_count(&topology->cpus), "CPU");
    print_count(", ", topology->core_count, "core");
    print_count(", ", topology->package_count, "package");
    print_count(", ", topology->node_count, "NUMA node");
    puts(topology->core_count > 0 ? "; each [ ] is a core" : "");
    print_boxes(topology);

    for (size_t first = 0, end = 0; first < topology->cache_count; first = end) {
        while (end < topology->cache_count &&
               same_kind(&topology->caches[end], &topology->caches[first]))
            end++;
        print_cache_kind(&topology->caches[first], end - first);
    }
}
