/* Reads a settings file, which may be a pipe or a device with no end. */
#include "base/clock.h"
#include "base/error.h"
#include "config/settings.h"
#include "config/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* How long a named pipe may go without a writer before it is taken for a mistake. */
#define WRITER_PATIENCE SECOND

struct contents {
    char *text;
    size_t length, capacity;
};

/* Stops just past the limit, which is enough for the parser to refuse the file. */
static int read_contents(int fd, struct contents *contents)
{
    while (contents->length <= SETTINGS_MAX_BYTES) {
        if (contents->length == contents->capacity) {
            contents->capacity = contents->capacity ? SETTINGS_MAX_BYTES + 1 : 16384;
            char *text = realloc(contents->text, contents->capacity);
            if (!text)
                return -ENOMEM;
            contents->text = text;
        }
        ssize_t count =
            read(fd, contents->text + contents->length, contents->capacity - contents->length);
        if (count == 0)
            break;
        if (count > 0)
            contents->length += (size_t)count;
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}

/* As poll(). Signals neither end the wait nor start it afresh. */
static int await_input(int fd, uint64_t patience)
{
    struct pollfd watch = {.fd = fd, .events = POLLIN};
    for (uint64_t until = clock_now() + patience;;) {
        int ready = poll(&watch, 1, (int)(patience / MILLISECOND));
        if (ready >= 0 || errno != EINTR)
            return ready;
        uint64_t now = clock_now();
        patience = now < until ? until - now : 0;
    }
}

/* The file was opened without blocking, since open() would wait forever on a named pipe that
 * nobody writes to. Such a pipe reads as empty, and must not pass for an empty file. */
static int read_file(int fd, struct contents *contents)
{
    if (await_input(fd, WRITER_PATIENCE) < 0 || fcntl(fd, F_SETFL, 0) < 0)
        return -errno;
    int status = read_contents(fd, contents);
    if (status < 0 || contents->length > 0)
        return status;
    int ready = await_input(fd, 0);
    if (ready < 0)
        return -errno;
    return ready ? 0 : -ENXIO;
}

int paddock_settings_load(paddock_settings **settings, const char *ini_path, paddock_error *error)
{
    if (settings)
        *settings = NULL;
    if (!settings || !ini_path)
        return error_set(error, -EINVAL, "the settings or their path are NULL");
    const char *name = text_tail(ini_path);
    int fd = open(ini_path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return error_system(error, -errno, "%s", name);

    struct contents contents = {0};
    int status = read_file(fd, &contents);
    (void)close(fd);
    if (status == -ENXIO)
        (void)error_set(error, status, "%s: a pipe that nothing writes to", name);
    else if (status < 0)
        (void)error_system(error, status, "%s", name);
    else
        status = paddock_settings_parse(settings, contents.text, contents.length, name, error);
    free(contents.text);
    return status;
}
