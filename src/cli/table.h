/* A table for a person, whose columns are as wide as their contents. */
#ifndef PADDOCK_CLI_TABLE_H
#define PADDOCK_CLI_TABLE_H

#include <stddef.h>

struct table {
    const char *alignments; /* 'l' or 'r' for each column */
    char **cells;
    size_t count;
};

/* `rows` is the most that will be added, beside the headings, which are separated by '|'. */
struct table table_new(const char *headings, const char *alignments, size_t rows);

/* Adds the next cell, row by row. */
void table_add(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the table on standard output, and frees it. */
void table_print(struct table *table);

#endif
