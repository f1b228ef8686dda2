/* Splits INI text into section headers and keys, through inih.
 *
 * inih's options are process-wide and belong to the host program, and as shipped it splits long
 * lines, cuts section names short, joins an indented key to the one above and never reports an
 * empty section. So the line reader here keeps each whole line and deals with headers and
 * comments; inih is given only "key=", and its handler takes the value from the reader. */
#include "config/syntax.h"

#include "base/error.h"
#include "config/text.h"

#include <errno.h>
#include <ini.h>
#include <string.h>

struct reader {
    char *next, *end;        /* the text that is still to be read */
    const char *key, *value; /* `key` is NULL unless inih has yet to report it */
    const struct syntax_visitor *visitor;
    unsigned *line;
    int status;
    paddock_error *error;
};

static bool starts_comment(char c)
{
    return c == '#' || c == ';';
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* A comment starts the text or follows a blank, so "0;1" is a mistake and not quietly "0". */
static void cut_comment(char *text, size_t from)
{
    for (char *c = text + from; *c; c++) {
        if (starts_comment(*c) && (c == text + from || text_is_blank(c[-1]))) {
            *c = '\0';
            return;
        }
    }
}

char *syntax_unquote(char *text)
{
    char *close = is_quote(*text) ? strchr(text + 1, *text) : NULL;
    if (!close || close[1])
        return text;
    *close = '\0';
    return text + 1;
}

static char *clean_value(char *value)
{
    value = text_trim(value);
    const char *close = is_quote(*value) ? strchr(value + 1, *value) : NULL;
    cut_comment(value, close ? (size_t)(close + 1 - value) : 0);
    return syntax_unquote(text_trim(value));
}

/* Text pasted from a web page brings no-break spaces, and each file that was joined into this one
 * may bring a byte order mark. Neither can be seen, so both count as blanks, except in quotes. */
static void blank_invisibles(char *line)
{
    static const char *const invisibles[] = {"\u00a0", "\ufeff"};
    bool quoted = false;
    for (char *c = line; *c; c++) {
        quoted ^= *c == '"';
        if (quoted || (unsigned char)*c < 0x80)
            continue;
        for (size_t i = 0; i < sizeof invisibles / sizeof *invisibles; i++)
            if (text_after(c, invisibles[i]))
                memset(c, ' ', strlen(invisibles[i]));
    }
}

/* Lines end with LF, CR LF or CR. */
static char *take_line(struct reader *reader)
{
    char *line = reader->next;
    char *end = line + strcspn(line, "\r\n");
    reader->next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
    *end = '\0';
    ++*reader->line;
    blank_invisibles(line);
    return text_trim(line);
}

static int read_header(struct reader *reader, char *line)
{
    char *close = strchr(line, ']');
    const char *rest = close ? text_skip_blanks(close + 1) : "";
    if (!close)
        return error_set(reader->error, -EINVAL, "expected \"]\" at the end of \"%s\"",
                         text_excerpt(line).text);
    if (*rest && !starts_comment(*rest))
        return error_set(reader->error, -EINVAL, "expected nothing after \"]\", got \"%s\"",
                         text_excerpt(rest).text);
    *close = '\0';
    return reader->visitor->section(reader->visitor->data, text_trim(line + 1));
}

static int read_key(struct reader *reader, char *line, char *buffer, size_t size)
{
    char *separator = line + strcspn(line, "=:#;");
    if (separator == line || (*separator != '=' && *separator != ':'))
        return error_set(reader->error, -EINVAL,
                         "expected \"key = value\" or a [section], got \"%s\"",
                         text_excerpt(line).text);
    *separator = '\0';
    reader->value = clean_value(separator + 1);
    /* A key that does not fit is unknown whether or not it is cut. */
    reader->key = text_trim(line);
    (void)snprintf(buffer, size, "%.*s=", (int)size - (int)sizeof "=\r\n", reader->key);
    return 0;
}

static void visit_key(struct reader *reader, const char *name)
{
    reader->key = NULL;
    reader->status = reader->visitor->key(reader->visitor->data, name, reader->value);
}

static char *feed_inih(char *buffer, int size, void *data)
{
    struct reader *reader = data;
    if (reader->key) /* the host's options made inih take it for a comment */
        visit_key(reader, reader->key);
    while (reader->status == 0 && reader->next < reader->end) {
        char *line = take_line(reader);
        if (*line == '[') {
            reader->status = read_header(reader, line);
        } else if (*line && !starts_comment(*line)) {
            reader->status = read_key(reader, line, buffer, (size_t)size);
            return reader->status == 0 ? buffer : NULL;
        }
    }
    return NULL;
}

static int take_from_inih(void *data, const char *section, const char *name, const char *value)
{
    (void)section;
    (void)value;
    struct reader *reader = data;
    visit_key(reader, name);
    return reader->status == 0;
}

int syntax_read(char *text, size_t length, const struct syntax_visitor *visitor, unsigned *line,
                paddock_error *error)
{
    struct reader reader = {
        .next = text, .end = text + strlen(text), .visitor = visitor, .line = line, .error = error};
    *line = 0;
    if (reader.end != text + length) {
        while (reader.next <= reader.end)
            (void)take_line(&reader);
        return error_set(error, -EINVAL, "not UTF-8: it holds a NUL byte, as UTF-16 does");
    }
    int verdict = ini_parse_stream(feed_inih, &reader, take_from_inih, &reader);
    if (reader.status == 0 && verdict != 0)
        return error_set(error, verdict < 0 ? -ENOMEM : -EINVAL, "inih could not read the text");
    return reader.status;
}
