/* Reading and quoting what people type. Nothing here depends on the host program's locale. */
#ifndef PADDOCK_CONFIG_TEXT_H
#define PADDOCK_CONFIG_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#define TEXT_BLANKS " \t\f\v"

bool text_is_blank(char c);
bool text_is_digit(char c);
bool text_is_control(char c);

/* Each ignores letter case. text_after() returns what
 * follows `word` at the start of `text`, or NULL. */
bool text_is(const char *text, const char *word);
const char *text_after(const char *text, const char *word);

const char *text_skip_blanks(const char *text);

/* Cuts the blanks off both ends, in place. */
char *text_trim(char *text);

/* Counts the letters to add, drop, change or swap to make `word`; SIZE_MAX if either is long. */
size_t text_slips(const char *text, const char *word);

/* Text made fit for a one-line message: shortened, with bytes that cannot be shown spelt out. */
struct text_excerpt {
    char text[96];
};
struct text_excerpt text_excerpt(const char *text);

/* As much of a path's end as leaves room in a message for the cause. */
const char *text_tail(const char *path);

/* Adds to the string in `text`, as far as it fits. */
void text_append(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
