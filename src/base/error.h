/* Fills in the caller's paddock_error. */
#ifndef PADDOCK_BASE_ERROR_H
#define PADDOCK_BASE_ERROR_H

#include "paddock.h"

/* Each returns `code`, a negative errno, and does nothing else if `error` is NULL. */

int error_set(paddock_error *error, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* As error_set(), followed by ": " and the system's words for `code`. */
int error_system(paddock_error *error, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts text in front of the message that is already there. */
int error_prefix(paddock_error *error, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
