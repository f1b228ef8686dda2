/* Tells UTF-8 from other bytes. */
#ifndef PADDOCK_BASE_UTF8_H
#define PADDOCK_BASE_UTF8_H

#include <stddef.h>

/* Returns the bytes in the first character of a string, or 0 if it is not well formed. */
size_t utf8_length(const char *text);

#endif
