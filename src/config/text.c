/* Reading and quoting what people type. */
#include "config/text.h"

#include "base/utf8.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

bool text_is_blank(char c)
{
    return c && strchr(TEXT_BLANKS, c);
}

bool text_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool text_is_control(char c)
{
    return (unsigned char)c < ' ' || c == '\x7f';
}

/* Not tolower(): in a Turkish locale, that does not take "LIMIT" to "limit". */
static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool same_letter(char a, char b)
{
    return lower(a) == lower(b);
}

const char *text_after(const char *text, const char *word)
{
    for (; *word; text++, word++)
        if (!same_letter(*text, *word))
            return NULL;
    return text;
}

bool text_is(const char *text, const char *word)
{
    const char *rest = text_after(text, word);
    return rest && !*rest;
}

const char *text_skip_blanks(const char *text)
{
    return text + strspn(text, TEXT_BLANKS);
}

char *text_trim(char *text)
{
    text += strspn(text, TEXT_BLANKS);
    size_t length = strlen(text);
    while (length > 0 && text_is_blank(text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

size_t text_slips(const char *text, const char *word)
{
    enum { LONGEST = 23 };
    size_t rows = strlen(text);
    size_t columns = strlen(word);
    if (rows > LONGEST || columns > LONGEST)
        return SIZE_MAX;

    /* slips[i][j] takes the first i letters of `text` to the first j of `word`. */
    size_t slips[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= LONGEST; i++)
        slips[i][0] = slips[0][i] = i;
    for (size_t i = 1; i <= rows; i++) {
        for (size_t j = 1; j <= columns; j++) {
            size_t best = slips[i - 1][j - 1] + !same_letter(text[i - 1], word[j - 1]);
            best = smaller(best, smaller(slips[i - 1][j], slips[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(text[i - 1], word[j - 2]) &&
                same_letter(text[i - 2], word[j - 1]))
                best = smaller(best, slips[i - 2][j - 2] + 1);
            slips[i][j] = best;
        }
    }
    return slips[rows][columns];
}

struct text_excerpt text_excerpt(const char *text)
{
    enum { SHOWN = 72 };
    struct text_excerpt excerpt = {{0}};
    while (*text && strlen(excerpt.text) < SHOWN) {
        size_t length = text_is_control(*text) ? 0 : utf8_length(text);
        if (length > 0)
            text_append(excerpt.text, sizeof excerpt.text, "%.*s", (int)length, text);
        else
            text_append(excerpt.text, sizeof excerpt.text, "\\x%02x", (unsigned char)*text);
        text += length > 0 ? length : 1;
    }
    if (*text)
        text_append(excerpt.text, sizeof excerpt.text, "...");
    return excerpt;
}

const char *text_tail(const char *path)
{
    enum { SHOWN = 512 };
    size_t length = strlen(path);
    return length > SHOWN ? path + length - SHOWN : path;
}

void text_append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}
