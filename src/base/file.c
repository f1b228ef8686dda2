/* Reads the kernel's small text files beneath a root, so that any machine can be replayed. */
#include "base/file.h"

#include "base/cpuset.h"
#include "base/hint.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 4096, NUMBER_SIZE = 32, USUAL_SET_SIZE = 512 };

/* A path that is too long is cut at PATH_MAX characters, which the kernel then refuses. */
struct path {
    char text[PATH_MAX + 1];
};

__attribute__((format(printf, 3, 0))) static void join(struct path *path, const char *root,
                                                       const char *format, va_list arguments)
{
    size_t used = strnlen(root, PATH_MAX);
    memcpy(path->text, root, used);
    (void)vsnprintf(path->text + used, sizeof path->text - used, format, arguments);
}

/* Declares `path`, from the root and the variable arguments that follow `format`. */
#define DECLARE_PATH(path, root, format)                                                           \
    struct path path;                                                                              \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    join(&(path), root, format, arguments);                                                        \
    va_end(arguments)

static int open_path(const struct path *path)
{
    /* O_NONBLOCK, so that a FIFO in someone's capture cannot hang the reader. */
    int descriptor = open(path->text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return descriptor < 0 ? -errno : descriptor;
}

int file_open(const char *root, const char *format, ...)
{
    DECLARE_PATH(path, root, format);
    return open_path(&path);
}

int file_exists(const char *root, const char *format, ...)
{
    DECLARE_PATH(path, root, format);
    return access(path.text, F_OK) < 0 ? -errno : 0;
}

int file_reread(int descriptor, char *text, size_t size)
{
    ssize_t length = TEMP_FAILURE_RETRY(pread(descriptor, text, size - 1, 0));
    if (length < 0)
        return -errno;
    text[length] = '\0';
    return (int)length;
}

static int read_line(const struct path *path, char *text, size_t size)
{
    int descriptor = open_path(path);
    if (descriptor < 0)
        return descriptor;
    int length = file_reread(descriptor, text, size);
    (void)close(descriptor);
    if (length < 0)
        return length;
    if ((size_t)length == size - 1)
        return -EFBIG;
    text[strcspn(text, "\r\n")] = '\0';
    return 0;
}

static int read_all(const struct path *path, size_t limit, char **out)
{
    int descriptor = open_path(path);
    if (descriptor < 0)
        return descriptor;
    char *text = NULL;
    size_t used = 0;
    size_t capacity = 0;
    int result = 0;
    for (ssize_t got = 1; got > 0 && result == 0;) {
        if (used == capacity) {
            capacity = (size_t)smaller(capacity ? capacity * 2 : FIRST_CAPACITY, limit + 1);
            char *larger = realloc(text, capacity + 1);
            if (!larger) {
                result = -ENOMEM;
                break;
            }
            text = larger;
        }
        got = TEMP_FAILURE_RETRY(read(descriptor, text + used, capacity - used));
        used += got > 0 ? (size_t)got : 0;
        text[used] = '\0';
        if (got < 0)
            result = -errno;
        else if (used > limit)
            result = -EFBIG;
    }
    (void)close(descriptor);
    if (result < 0)
        free(text);
    else
        *out = text;
    return result;
}

int file_read(char *text, size_t size, const char *root, const char *format, ...)
{
    DECLARE_PATH(path, root, format);
    return read_line(&path, text, size);
}

int file_load(char **text, size_t limit, const char *root, const char *format, ...)
{
    DECLARE_PATH(path, root, format);
    return read_all(&path, limit, text);
}

int file_read_number(uint64_t *number, const char *root, const char *format, ...)
{
    DECLARE_PATH(path, root, format);
    char text[NUMBER_SIZE];
    int result = read_line(&path, text, sizeof text);
    const char *at = text;
    if (result == 0 && (!file_take_number(&at, number) || *at))
        return -EINVAL;
    return result;
}

static int parse_list(paddock_cpuset *set, const char *text)
{
    return paddock_cpuset_parse(set, text, NULL);
}

static int read_set(const struct path *path, paddock_cpuset *set,
                    int (*parse)(paddock_cpuset *set, const char *text))
{
    char line[USUAL_SET_SIZE];
    int result = read_line(path, line, sizeof line);
    if (result != -EFBIG)
        return result < 0 ? result : parse(set, line);

    char *text = NULL;
    result = read_all(path, CPUSET_TEXT_SIZE, &text);
    if (text)
        result = parse(set, text);
    free(text);
    return result;
}

int file_read_list(paddock_cpuset *set, const char *root, const char *format, ...)
{
    DECLARE_PATH(path, root, format);
    return read_set(&path, set, parse_list);
}

int file_read_mask(paddock_cpuset *set, const char *root, const char *format, ...)
{
    DECLARE_PATH(path, root, format);
    return read_set(&path, set, cpuset_parse_mask);
}

int file_list_numbered(paddock_cpuset *numbers, const char *prefix, const char *root,
                       const char *format, ...)
{
    DECLARE_PATH(path, root, format);
    int descriptor = open_path(&path);
    if (descriptor < 0)
        return descriptor;
    DIR *directory = fdopendir(descriptor);
    if (!directory) {
        int result = -errno;
        (void)close(descriptor);
        return result;
    }
    *numbers = (paddock_cpuset){0};
    size_t skip = strlen(prefix);
    for (const struct dirent *entry; errno = 0, (entry = readdir(directory));) {
        if (strncmp(entry->d_name, prefix, skip) != 0)
            continue;
        const char *at = entry->d_name + skip;
        uint64_t number;
        if (file_take_number(&at, &number) && !*at && number < PADDOCK_MAX_CPUS)
            (void)paddock_cpuset_add(numbers, (unsigned)number);
    }
    int result = -errno;
    (void)closedir(directory);
    if (result < 0)
        *numbers = (paddock_cpuset){0};
    return result;
}

bool file_take_number(const char **text, uint64_t *number)
{
    const char *at = *text;
    uint64_t value = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, (uint64_t)(*at - '0'), &value))
            return false;
    if (at == *text)
        return false;
    *text = at;
    *number = value;
    return true;
}

const char *file_find_value(const char *text, const char *key)
{
    size_t length = strlen(key);
    while (*text) {
        if (strncmp(text, key, length) == 0 && (text[length] == ' ' || text[length] == '\t'))
            return text + length + strspn(text + length, " \t");
        text = strchrnul(text, '\n');
        text += *text == '\n';
    }
    return NULL;
}

bool file_is_shortage(int result)
{
    return result == -ENOMEM || result == -EMFILE || result == -ENFILE;
}

int file_only_shortage(int result)
{
    return file_is_shortage(result) ? result : 0;
}
