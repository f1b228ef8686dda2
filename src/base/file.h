/* Reads the kernel's small text files beneath a root, so that any machine can be replayed.
 *
 * `root` is "" for this machine. The format and its arguments give a path that starts with "/".
 * Each call returns a negative errno on failure. */
#ifndef PADDOCK_BASE_FILE_H
#define PADDOCK_BASE_FILE_H

#include "paddock.h"

#define FILE_PATH_FORMAT(at) __attribute__((format(printf, at, (at) + 1)))

/* Returns a close-on-exec descriptor for reading. */
int file_open(const char *root, const char *format, ...) FILE_PATH_FORMAT(2);

/* Returns 0 if the file or directory is there. */
int file_exists(const char *root, const char *format, ...) FILE_PATH_FORMAT(2);

/* Reads an open file afresh with one system call, keeping as much of its start as fits. Any number
 * of threads may share the descriptor. */
int file_reread(int descriptor, char *text, size_t size);

/* Reads a one-line file, without its newline. -EFBIG if it fills `text`. */
int file_read(char *text, size_t size, const char *root, const char *format, ...)
    FILE_PATH_FORMAT(4);

/* Reads a file of any number of lines into memory from malloc(). -EFBIG past `limit` bytes. */
int file_load(char **text, size_t limit, const char *root, const char *format, ...)
    FILE_PATH_FORMAT(4);

/* Each reads a file that holds one value. -EINVAL or -ERANGE if it holds something else. */
int file_read_number(uint64_t *number, const char *root, const char *format, ...)
    FILE_PATH_FORMAT(3);
int file_read_list(paddock_cpuset *set, const char *root, const char *format, ...)
    FILE_PATH_FORMAT(3);
int file_read_mask(paddock_cpuset *set, const char *root, const char *format, ...)
    FILE_PATH_FORMAT(3);

/* Collects the N of each entry `<prefix>N` of a directory, such as "cpu12" or "node3". */
int file_list_numbered(paddock_cpuset *numbers, const char *prefix, const char *root,
                       const char *format, ...) FILE_PATH_FORMAT(4);

/* Reads the decimal digits at `*text` and moves past them. False for none, or too many. */
bool file_take_number(const char **text, uint64_t *number);

/* Finds the line that starts with `key` and then a space or a tab, and returns what follows the
 * blanks; NULL if there is no such line. */
const char *file_find_value(const char *text, const char *key);

/* Tells a passing lack of memory or descriptors from a file that is absent or odd. The first is an
 * error; taking it for the second would shrink or grow a pool for no reason. */
bool file_is_shortage(int result);

/* Returns `result` if it is a shortage, and 0 for anything else. */
int file_only_shortage(int result);

#endif
