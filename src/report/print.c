/* Writes the text and the numbers of metrics and traces, whatever the host's locale. */
#include "report/print.h"

#include "base/utf8.h"

#include <errno.h>
#include <inttypes.h>

void print_quoted(FILE *out, const char *text, enum print_syntax syntax)
{
    fputc('"', out);
    while (*text) {
        unsigned char byte = (unsigned char)*text;
        size_t length = utf8_length(text);
        if (length == 0)
            fprintf(out, "\\\\x%02x", byte);
        else if (byte == '"' || byte == '\\')
            fprintf(out, "\\%c", byte);
        else if (byte == '\n')
            fputs("\\n", out);
        else if (byte < ' ' && syntax == PRINT_JSON)
            fprintf(out, "\\u%04x", byte);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
    fputc('"', out);
}

void print_decimal(FILE *out, uint64_t value, int places)
{
    for (; places > 0 && value % 10 == 0; places--)
        value /= 10;
    uint64_t unit = 1;
    for (int place = 0; place < places; place++)
        unit *= 10;
    fprintf(out, "%" PRIu64, value / unit);
    if (places > 0)
        fprintf(out, ".%0*" PRIu64, places, value % unit);
}

int print_finish(FILE *out)
{
    return fflush(out) != 0 || ferror(out) ? -EIO : 0;
}
