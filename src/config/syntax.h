/* Splits INI text into section headers and keys, through inih. */
#ifndef PADDOCK_CONFIG_SYNTAX_H
#define PADDOCK_CONFIG_SYNTAX_H

#include "paddock.h"

/* Each function returns 0, or a negative errno that ends the reading. Headers and values are
 * trimmed and lie within the text that is being read. */
struct syntax_visitor {
    int (*section)(void *data, char *header);
    int (*key)(void *data, const char *name, const char *value);
    void *data;
};

/* Cuts up `text`, which is `length` bytes and a NUL. `line` is kept at the number of the line that
 * is being visited, and stays there on failure. */
int syntax_read(char *text, size_t length, const struct syntax_visitor *visitor, unsigned *line,
                paddock_error *error);

/* Returns what a pair of quotes around `text` holds, in place, or else `text`. */
char *syntax_unquote(char *text);

#endif
