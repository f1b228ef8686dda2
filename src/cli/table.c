/* A table for a person, whose columns are as wide as their contents. */
#include "cli/table.h"

#include "cli/cli.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct table table_new(const char *headings, const char *alignments, size_t rows)
{
    size_t columns = strlen(alignments);
    struct table table = {alignments, cli_allocate((rows + 1) * columns, sizeof(char *)), 0};
    for (size_t column = 0; column < columns; column++) {
        size_t length = strcspn(headings, "|");
        table_add(&table, "%.*s", (int)length, headings);
        headings += length + 1;
    }
    return table;
}

void table_add(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&table->cells[table->count++], format, arguments);
    va_end(arguments);
    if (length < 0)
        cli_out_of_memory();
}

/* Every character that the command puts in a table takes one column. */
static int width(const char *cell)
{
    int characters = 0;
    for (; *cell; cell++)
        characters += ((unsigned char)*cell & 0xC0) != 0x80;
    return characters;
}

void table_print(struct table *table)
{
    size_t columns = strlen(table->alignments);
    int *widths = cli_allocate(columns, sizeof *widths);
    for (size_t i = 0; i < table->count; i++)
        if (width(table->cells[i]) > widths[i % columns])
            widths[i % columns] = width(table->cells[i]);

    for (size_t i = 0; i < table->count; i++) {
        size_t column = i % columns;
        bool last = column == columns - 1;
        int padding = widths[column] - width(table->cells[i]);
        if (table->alignments[column] == 'r')
            printf("%*s%s", padding, "", table->cells[i]);
        else
            printf("%s%*s", table->cells[i], last ? 0 : padding, "");
        (void)fputs(last ? "\n" : "  ", stdout);
        free(table->cells[i]);
    }
    free(widths);
    free((void *)table->cells);
}
