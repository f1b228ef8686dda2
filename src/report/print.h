/* Writes the text and the numbers of metrics and traces, whatever the host's locale. */
#ifndef PADDOCK_REPORT_PRINT_H
#define PADDOCK_REPORT_PRINT_H

#include <stdint.h>
#include <stdio.h>

enum print_syntax { PRINT_JSON, PRINT_PROMETHEUS };

/* Writes `text` in double quotes. Neither syntax can hold a byte that is not UTF-8, so one comes
 * out as the four characters \xNN. A replacement character would make different labels equal, and
 * Prometheus refuses a series that appears twice. */
void print_quoted(FILE *out, const char *text, enum print_syntax syntax);

/* Writes value / 10^places exactly, without trailing zeros. `places` is at most 19. */
void print_decimal(FILE *out, uint64_t value, int places);

/* Flushes, and returns 0, or -EIO if any write has failed. */
int print_finish(FILE *out);

#endif
