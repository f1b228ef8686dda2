/* Parses the kernel's descriptions of cgroups. Pure functions, linear in their input. */
#include "cgroup/parse.h"

#include "base/file.h"

#include <string.h>

static bool span_is(struct cgroup_span span, const char *word)
{
    return span.length == strlen(word) && memcmp(span.text, word, span.length) == 0;
}

/* Takes what comes before the next separator, which may be nothing, and moves past both. */
static struct cgroup_span take_field(struct cgroup_span *rest, char separator)
{
    const char *end = memchr(rest->text, separator, rest->length);
    struct cgroup_span field = {rest->text, end ? (size_t)(end - rest->text) : rest->length};
    size_t used = field.length + (end != NULL);
    rest->text += used;
    rest->length -= used;
    return field;
}

static struct cgroup_span take_line(const char **text)
{
    const char *end = strchrnul(*text, '\n');
    struct cgroup_span line = {*text, (size_t)(end - *text)};
    *text = *end ? end + 1 : end;
    return line;
}

bool cgroup_span_has(struct cgroup_span list, char separator, const char *word)
{
    while (list.length > 0)
        if (span_is(take_field(&list, separator), word))
            return true;
    return false;
}

bool cgroup_parse_membership(const char *text, const char *controller, struct cgroup_span *path)
{
    while (*text) {
        /* ID:CONTROLLERS:PATH, where the path may hold colons of its own. */
        struct cgroup_span line = take_line(&text);
        struct cgroup_span id = take_field(&line, ':');
        struct cgroup_span controllers = take_field(&line, ':');
        bool wanted = controller ? cgroup_span_has(controllers, ',', controller)
                                 : span_is(id, "0") && controllers.length == 0;
        if (wanted && line.length > 0 && line.text[0] == '/') {
            *path = line;
            return true;
        }
    }
    return false;
}

bool cgroup_parse_mount(const char **text, struct cgroup_mount *mount)
{
    enum { FIELDS_BEFORE_ROOT = 3 };
    while (**text) {
        /* ID PARENT DEVICE ROOT POINT OPTIONS [TAG]... - TYPE SOURCE OPTIONS. The source may be
         * empty, so every single space ends a field. */
        struct cgroup_span line = take_line(text);
        for (int i = 0; i < FIELDS_BEFORE_ROOT; i++)
            (void)take_field(&line, ' ');
        mount->root = take_field(&line, ' ');
        mount->point = take_field(&line, ' ');
        while (line.length > 0 && !span_is(take_field(&line, ' '), "-"))
            continue;
        mount->type = take_field(&line, ' ');
        (void)take_field(&line, ' ');
        mount->options = take_field(&line, ' ');
        if (mount->type.length > 0 && mount->root.length > 0 && mount->point.length > 0)
            return true;
    }
    return false;
}

bool cgroup_mount_serves(const struct cgroup_mount *mount, const char *controller)
{
    if (!controller)
        return span_is(mount->type, "cgroup2");
    return (span_is(mount->type, "cgroup") || span_is(mount->type, "cpuset")) &&
           cgroup_span_has(mount->options, ',', controller);
}

/* Returns the byte that an escape such as \040 stands for, or 0 if `text` starts with none. */
static unsigned escaped_byte(const char *text, size_t length)
{
    if (length < 4 || text[0] != '\\')
        return 0;
    unsigned byte = 0;
    for (int i = 1; i < 4; i++) {
        if (text[i] < '0' || text[i] > '7')
            return 0;
        byte = byte * 8 + (unsigned)(text[i] - '0');
    }
    return byte <= UINT8_MAX ? byte : 0;
}

bool cgroup_parse_escaped(struct cgroup_span escaped, char *path, size_t size)
{
    size_t used = 0;
    for (size_t i = 0; i < escaped.length; used++) {
        if (used + 1 >= size)
            return false;
        unsigned byte = escaped_byte(escaped.text + i, escaped.length - i);
        path[used] = (char)(byte ? byte : (unsigned char)escaped.text[i]);
        i += byte ? 4 : 1;
    }
    path[used] = '\0';
    return true;
}

bool cgroup_path_within(const char *path, const char *top)
{
    size_t length = strlen(top);
    if (strncmp(path, top, length) != 0 || (path[length] != '/' && path[length] != '\0'))
        return false;
    /* A process that was moved out of its cgroup namespace is at "/../other". */
    struct cgroup_span rest = {path + length, strlen(path + length)};
    return !cgroup_span_has(rest, '/', "..");
}

bool cgroup_parse_quota(const char *text, double *cpus, uint64_t *period_ns)
{
    struct cgroup_span rest = {text, strlen(text)};
    struct cgroup_span first = take_field(&rest, ' ');
    if (span_is(first, "max") || span_is(first, "-1")) {
        *cpus = 0;
        *period_ns = 0;
        return true;
    }
    uint64_t quota = 0;
    uint64_t period = 0;
    if (!file_take_number(&text, &quota) || *text != ' ')
        return false;
    text += strspn(text, " ");
    if (!file_take_number(&text, &period) || text[strspn(text, " \n")] != '\0')
        return false;
    if (quota == 0 || period == 0 || period > UINT64_MAX / 1000)
        return false;
    *cpus = (double)quota / (double)period;
    *period_ns = period * 1000;
    return true;
}

bool cgroup_parse_counter(const char *text, const char *key, uint64_t *value)
{
    const char *at = file_find_value(text, key);
    return at && file_take_number(&at, value);
}
