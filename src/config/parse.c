/* Makes typed settings from the sections and keys of INI text. */
#include "base/error.h"
#include "config/keys.h"
#include "config/rules.h"
#include "config/settings.h"
#include "config/syntax.h"
#include "config/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct parser {
    paddock_settings settings; /* its paths point into `text` */
    size_t group_capacity;
    struct rules_names names;
    unsigned line, pool_line, group_lines[PADDOCK_MAX_GROUPS];

    /* The section that is being read; `keys` is NULL before the first. */
    const struct key *keys;
    void *section;
    char title[sizeof "[group ]" + PADDOCK_NAME_SIZE];
    unsigned key_lines[KEYS_MOST];

    paddock_error *error;
    char text[];
};

static int end_section(struct parser *parser)
{
    const char *key = NULL;
    if (parser->keys != keys_of_group ||
        rules_check_keys(parser->section, &key, parser->error) == 0)
        return 0;
    parser->line = parser->key_lines[keys_find(keys_of_group, key) - keys_of_group];
    return -EINVAL;
}

static int refuse_repeat(const struct parser *parser, unsigned first_line)
{
    return error_set(parser->error, -EINVAL, "%s is repeated; it first appears on line %u",
                     parser->title, first_line);
}

static int begin_pool(struct parser *parser)
{
    parser->keys = keys_of_pool;
    parser->section = &parser->settings;
    (void)snprintf(parser->title, sizeof parser->title, "[pool]");
    if (parser->pool_line)
        return refuse_repeat(parser, parser->pool_line);
    parser->pool_line = parser->line;
    return 0;
}

static int make_room_for_group(struct parser *parser)
{
    if (parser->settings.group_count == PADDOCK_MAX_GROUPS)
        return error_set(parser->error, -EINVAL, "%s: a file may have up to %d groups",
                         parser->title, PADDOCK_MAX_GROUPS);
    if (parser->settings.group_count < parser->group_capacity)
        return 0;
    size_t capacity = parser->group_capacity ? 4 * parser->group_capacity : 4;
    paddock_group_settings *groups = realloc(parser->settings.groups, capacity * sizeof *groups);
    if (!groups)
        return error_system(parser->error, -ENOMEM, "%s", parser->title);
    parser->settings.groups = groups;
    parser->group_capacity = capacity;
    return 0;
}

static int begin_group(struct parser *parser, const char *name)
{
    if (rules_check_name(name, parser->error) < 0)
        return -EINVAL;
    (void)snprintf(parser->title, sizeof parser->title, "[group %s]", name);
    int status = make_room_for_group(parser);
    if (status < 0)
        return status;

    size_t index = parser->settings.group_count++;
    paddock_group_settings *group = &parser->settings.groups[index];
    memset(group, 0, sizeof *group);
    memcpy(group->name, name, strlen(name) + 1);
    parser->keys = keys_of_group;
    parser->section = group;
    parser->group_lines[index] = parser->line;
    size_t first = rules_note_name(&parser->names, parser->settings.groups, index);
    return first == index ? 0 : refuse_repeat(parser, parser->group_lines[first]);
}

static int visit_section(void *data, char *header)
{
    struct parser *parser = data;
    if (end_section(parser) < 0)
        return -EINVAL;
    memset(parser->key_lines, 0, sizeof parser->key_lines);
    if (text_is(header, "pool"))
        return begin_pool(parser);
    const char *rest = text_after(header, "group");
    if (rest && text_is_blank(*rest))
        return begin_group(parser, syntax_unquote(text_trim(header + strlen("group"))));
    return error_set(parser->error, -EINVAL, "expected [pool] or [group NAME], got \"[%s]\"",
                     text_excerpt(header).text);
}

static int refuse_unknown_key(const struct parser *parser, const char *name)
{
    bool in_pool = parser->keys == keys_of_pool;
    const struct key *meant = keys_suggest(parser->keys, name);
    char advice[256] = "";
    if (keys_find(in_pool ? keys_of_group : keys_of_pool, name)) {
        text_append(advice, sizeof advice, "it belongs in %s", in_pool ? "[group NAME]" : "[pool]");
    } else if (meant) {
        text_append(advice, sizeof advice, "did you mean \"%s\"?", meant->name);
    } else {
        for (const struct key *key = parser->keys; key->name; key++)
            text_append(advice, sizeof advice, "%s%s", *advice ? ", " : "expected one of ",
                        key->name);
    }
    return error_set(parser->error, -EINVAL, "%s %s: unknown key; %s", parser->title,
                     text_excerpt(name).text, advice);
}

static int visit_key(void *data, const char *name, const char *value)
{
    struct parser *parser = data;
    if (!parser->keys)
        return error_set(parser->error, -EINVAL,
                         "%s: expected [pool] or [group NAME] above the first key",
                         text_excerpt(name).text);
    const struct key *key = keys_find(parser->keys, name);
    if (!key)
        return refuse_unknown_key(parser, name);

    unsigned *line = &parser->key_lines[key - parser->keys];
    if (*line)
        return error_set(parser->error, -EINVAL, "%s %s: repeated; it first appears on line %u",
                         parser->title, key->name, *line);
    *line = parser->line;
    if (key->type->parse(key, parser->section, value, parser->error) < 0)
        return error_prefix(parser->error, -EINVAL, "%s %s: ", parser->title, key->name);
    return 0;
}

static int run_parser(struct parser *parser, size_t length, const char *name,
                      paddock_settings **settings)
{
    const struct syntax_visitor visitor = {visit_section, visit_key, parser};
    int status = syntax_read(parser->text, length, &visitor, &parser->line, parser->error);
    if (status == 0)
        status = end_section(parser);
    if (status < 0)
        return error_prefix(parser->error, status, "%s:%u: ", name, parser->line);
    status = settings_copy(settings, &parser->settings);
    return status < 0 ? error_system(parser->error, status, "%s", name) : 0;
}

int paddock_settings_parse(paddock_settings **settings, const char *text, size_t length,
                           const char *name, paddock_error *error)
{
    if (settings)
        *settings = NULL;
    if (!settings || (!text && length > 0))
        return error_set(error, -EINVAL, "the settings or their text are NULL");
    name = text_tail(name ? name : "settings");
    if (length > SETTINGS_MAX_BYTES)
        return error_set(error, -EFBIG, "%s: too large; a settings file may have up to 1 MiB",
                         name);

    struct parser *parser = calloc(1, sizeof *parser + length + 1);
    if (!parser)
        return error_system(error, -ENOMEM, "%s", name);
    if (length > 0)
        memcpy(parser->text, text, length);
    parser->error = error;
    int status = run_parser(parser, length, name, settings);
    free(parser->settings.groups);
    free(parser);
    return status;
}
