/* How each type of value is parsed, checked and written. */
#include "base/cpuset.h"
#include "base/error.h"
#include "cgroup/parse.h"
#include "config/keys.h"
#include "config/text.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

static int refuse(const char *expected, const char *text, paddock_error *error)
{
    return error_set(error, -EINVAL, "expected %s, got \"%s\"", expected, text_excerpt(text).text);
}

/* == A keyword, or a number in a range == */

/* Every such field has 32 or 64 bits, and no valid value needs the sign bit for its size. */
static int64_t scalar_get(const struct key *key, const void *section)
{
    const char *field = (const char *)section + key->offset;
    if (key->size == sizeof(int32_t)) {
        int32_t narrow;
        memcpy(&narrow, field, sizeof narrow);
        return narrow;
    }
    int64_t wide = 0;
    memcpy(&wide, field, key->size);
    return wide;
}

static void scalar_set(const struct key *key, void *section, int64_t value)
{
    int32_t narrow = (int32_t)value;
    const void *source = key->size == sizeof narrow ? (const void *)&narrow : (const void *)&value;
    memcpy((char *)section + key->offset, source, key->size);
}

static bool scalar_in_range(const struct key *key, int64_t value)
{
    return key->most > 0 && value >= key->least && value <= key->most;
}

static const struct key_word *word_for_text(const struct key *key, const char *text)
{
    for (const struct key_word *word = key->words; word && word->text; word++)
        if (text_is(text, word->text))
            return word;
    return NULL;
}

static void describe_range(const struct key *key, char *text, size_t size)
{
    if (key->least == 1 && key->most >= INT_MAX && !key->units) {
        text_append(text, size, "a positive count up to ");
    } else if (key->least != key->most) {
        text_append(text, size, "%s to ", quantity_format(key->least, key->units).text);
    }
    text_append(text, size, "%s", quantity_format(key->most, key->units).text);
    if (key->units == quantity_times)
        text_append(text, size, " with a unit (ns, us, ms, s)");
}

/* Lists what the key takes, as in "auto, cpus, none or 1 to 4096". */
static int scalar_refuse(const struct key *key, const char *text, paddock_error *error)
{
    char expected[128] = "";
    for (const struct key_word *word = key->words; word && word->text && !word->alias; word++) {
        bool last = key->most == 0 && (!word[1].text || word[1].alias);
        const char *separator = last ? " or " : ", ";
        text_append(expected, sizeof expected, "%s%s", *expected ? separator : "", word->text);
    }
    if (key->most > 0) {
        text_append(expected, sizeof expected, "%s", *expected ? " or " : "");
        describe_range(key, expected, sizeof expected);
    }
    return refuse(expected, text, error);
}

static int scalar_parse(const struct key *key, void *section, const char *text,
                        paddock_error *error)
{
    int64_t value = 0;
    bool number = quantity_parse(text, key->units, &value);
    /* Where "0" is a keyword, so are "00" and "0us". */
    const struct key_word *word = word_for_text(key, number && value == 0 ? "0" : text);
    if (!word && !(number && scalar_in_range(key, value)))
        return scalar_refuse(key, text, error);
    scalar_set(key, section, word ? word->value : value);
    return 0;
}

static int scalar_check(const struct key *key, const void *section, paddock_error *error)
{
    int64_t value = scalar_get(key, section);
    if (value == 0 || keys_word(key, value) || scalar_in_range(key, value))
        return 0;
    return scalar_refuse(key, quantity_format(value, key->units).text, error);
}

static void scalar_write(const struct key *key, const void *section, FILE *out)
{
    int64_t value = scalar_get(key, section);
    if (value == 0)
        return;
    const char *word = keys_word(key, value);
    struct quantity_text number = quantity_format(value, key->units);
    (void)fprintf(out, "%s = %s\n", key->name, word ? word : number.text);
}

const struct key_type key_scalar = {scalar_parse, scalar_check, scalar_write};

/* == cpus == */

static int cpus_parse(const struct key *key, void *section, const char *text, paddock_error *error)
{
    (void)key;
    paddock_group_settings *group = section;
    if (text_is(text, "all"))
        return 0;
    group->cpus_are_positions = *text == '+';
    if (paddock_cpuset_parse(&group->cpus, text + group->cpus_are_positions, error) < 0)
        return -EINVAL;
    if (cpuset_is_empty(&group->cpus))
        return refuse("all, a list such as 0-3,8, or positions such as +0-1", text, error);
    return 0;
}

static int cpus_check(const struct key *key, const void *section, paddock_error *error)
{
    (void)key;
    const paddock_group_settings *group = section;
    if (group->cpus_are_positions && cpuset_is_empty(&group->cpus))
        return error_set(error, -EINVAL, "cpus_are_positions is set, but the set is empty");
    return 0;
}

static void cpus_write(const struct key *key, const void *section, FILE *out)
{
    const paddock_group_settings *group = section;
    char list[CPUSET_TEXT_SIZE];
    if (paddock_cpuset_format(&group->cpus, list, sizeof list) > 0)
        (void)fprintf(out, "%s = %s%s\n", key->name, group->cpus_are_positions ? "+" : "", list);
}

const struct key_type key_cpus = {cpus_parse, cpus_check, cpus_write};

/* == cache == */

static int cache_parse(const struct key *key, void *section, const char *text, paddock_error *error)
{
    (void)key;
    paddock_group_settings *group = section;
    if (text_is(text, "none"))
        return 0;
    int64_t level = 0;
    int64_t index = 0;
    const char *rest = text_after(text, "l");
    rest = rest ? quantity_digits(rest, &level) : NULL;
    rest = rest ? text_after(text_skip_blanks(rest), ":") : NULL;
    if (!rest || !quantity_parse(text_skip_blanks(rest), NULL, &index) || level < 1 ||
        level > UINT_MAX || index > UINT_MAX)
        return refuse("none, or a level and a position such as l3:0", text, error);
    group->cache_level = (unsigned)level;
    group->cache_index = (unsigned)index;
    return 0;
}

static int cache_check(const struct key *key, const void *section, paddock_error *error)
{
    (void)key;
    const paddock_group_settings *group = section;
    if (group->cache_index > 0 && group->cache_level == 0)
        return error_set(error, -EINVAL, "cache_index is set, but cache_level is not");
    return 0;
}

static void cache_write(const struct key *key, const void *section, FILE *out)
{
    const paddock_group_settings *group = section;
    if (group->cache_level > 0)
        (void)fprintf(out, "%s = l%u:%u\n", key->name, group->cache_level, group->cache_index);
}

const struct key_type key_cache = {cache_parse, cache_check, cache_write};

/* == node == */

static const char node_values[] = "none or a node number";

static int node_parse(const struct key *key, void *section, const char *text, paddock_error *error)
{
    (void)key;
    paddock_group_settings *group = section;
    if (text_is(text, "none"))
        return 0;
    int64_t node = 0;
    if (!quantity_parse(text, NULL, &node) || node > INT_MAX)
        return refuse(node_values, text, error);
    group->has_node = true;
    group->node = (unsigned)node;
    return 0;
}

static int node_check(const struct key *key, const void *section, paddock_error *error)
{
    (void)key;
    const paddock_group_settings *group = section;
    if (group->node > INT_MAX)
        return refuse(node_values, quantity_format(group->node, NULL).text, error);
    if (group->node > 0 && !group->has_node)
        return error_set(error, -EINVAL, "node is set, but has_node is not");
    return 0;
}

static void node_write(const struct key *key, const void *section, FILE *out)
{
    const paddock_group_settings *group = section;
    if (group->has_node)
        (void)fprintf(out, "%s = %u\n", key->name, group->node);
}

const struct key_type key_node = {node_parse, node_check, node_write};

/* == cgroup == */

static int path_check(const struct key *key, const void *section, paddock_error *error)
{
    (void)key;
    const char *path = ((const paddock_group_settings *)section)->cgroup;
    if (!path)
        return 0;
    if (!*path || text_is(path, "none"))
        return refuse("a path from the hierarchy's root, such as /service/batch", path, error);
    if (strlen(path) >= PATH_MAX)
        return refuse("a shorter path", path, error);
    if (cgroup_span_has((struct cgroup_span){path, strlen(path)}, '/', ".."))
        return refuse("a path without \"..\"", path, error);
    for (const char *c = path; *c; c++)
        if (text_is_control(*c) || *c == '"')
            return refuse("a path without double quotes or control characters", path, error);
    return 0;
}

static int path_parse(const struct key *key, void *section, const char *text, paddock_error *error)
{
    ((paddock_group_settings *)section)->cgroup = text_is(text, "none") ? NULL : text;
    return path_check(key, section, error);
}

static void path_write(const struct key *key, const void *section, FILE *out)
{
    const paddock_group_settings *group = section;
    if (group->cgroup)
        (void)fprintf(out, "%s = \"%s\"\n", key->name, group->cgroup);
}

const struct key_type key_cgroup = {path_parse, path_check, path_write};
