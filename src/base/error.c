/* Fills in the caller's paddock_error. */
#include "base/error.h"

#include <stdarg.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void compose(paddock_error *error, int code,
                                                          const char *format, va_list arguments,
                                                          const char *separator, const char *tail)
{
    paddock_error made = {.code = code};
    (void)vsnprintf(made.message, sizeof made.message, format, arguments);
    size_t used = strlen(made.message);
    (void)snprintf(made.message + used, sizeof made.message - used, "%s%s", separator, tail);
    *error = made;
}

int error_set(paddock_error *error, int code, const char *format, ...)
{
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        compose(error, code, format, arguments, "", "");
        va_end(arguments);
    }
    return code;
}

int error_system(paddock_error *error, int code, const char *format, ...)
{
    if (error) {
        char words[128];
        va_list arguments;
        va_start(arguments, format);
        compose(error, code, format, arguments, ": ", strerror_r(-code, words, sizeof words));
        va_end(arguments);
    }
    return code;
}

int error_prefix(paddock_error *error, int code, const char *format, ...)
{
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        compose(error, code, format, arguments, "", error->message);
        va_end(arguments);
    }
    return code;
}
