/* Stand-ins, put in by the linker's --wrap, for each call of the library's that can fail. Those
 * that cannot with a valid argument, such as close() and clock_gettime(), are left alone. */
#include "base/futex.h"
#include "fault/fault.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <libcgroup.h>
#include <numa.h>
#include <numaif.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* The C library renames the calls that take an offset. */
#if defined(_FILE_OFFSET_BITS) && _FILE_OFFSET_BITS == 64
#define LARGE(name) name##64
#else
#define LARGE(name) name
#endif

#define PASTE(prefix, name) prefix##name
#define QUOTE(name) #name
#define REAL(name) PASTE(__real_, name)
#define WRAP(name) PASTE(__wrap_, name)

/* NOLINTBEGIN(bugprone-macro-parentheses): these take types and parameter lists */
#define STAND_IN(type, name, parameters)                                                           \
    type REAL(name) parameters;                                                                    \
    type WRAP(name) parameters;                                                                    \
    type WRAP(name) parameters

#define FAILS(type, name, parameters, arguments, code, failure)                                    \
    STAND_IN(type, name, parameters)                                                               \
    {                                                                                              \
        return fault_strikes(QUOTE(name), code) ? (failure) : REAL(name) arguments;                \
    }

#define ALLOCATES(name, parameters, arguments)                                                     \
    STAND_IN(void *, name, parameters)                                                             \
    {                                                                                              \
        return fault_strikes(#name, ENOMEM) ? NULL : kept(REAL(name) arguments);                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

static void *kept(void *memory)
{
    fault_hold(memory);
    return memory;
}

/* clang-format off */
ALLOCATES(malloc, (size_t size), (size))
ALLOCATES(calloc, (size_t count, size_t size), (count, size))
ALLOCATES(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
ALLOCATES(strdup, (const char *text), (text))
ALLOCATES(strndup, (const char *text, size_t most), (text, most))

FAILS(void *, tsearch, (const void *key, void **tree, comparison_fn_t compare),
      (key, tree, compare), ENOMEM, NULL)
FAILS(int, madvise, (void *start, size_t size, int advice), (start, size, advice), EAGAIN, -1)

FAILS(ssize_t, read, (int fd, void *into, size_t size), (fd, into, size), ENOMEM, -1)
FAILS(ssize_t, LARGE(pread), (int fd, void *into, size_t size, off_t at), (fd, into, size, at),
      ENOMEM, -1)
FAILS(int, poll, (struct pollfd *fds, nfds_t count, int timeout), (fds, count, timeout), ENOMEM, -1)
FAILS(int, access, (const char *path, int mode), (path, mode), ENOMEM, -1)
FAILS(DIR *, fdopendir, (int fd), (fd), ENOMEM, NULL)
FAILS(struct dirent *, LARGE(readdir), (DIR *directory), (directory), ENOMEM, NULL)

FAILS(int, pthread_setname_np, (pthread_t thread, const char *name), (thread, name), EPERM, EPERM)
FAILS(int, getrusage, (int who, struct rusage *usage), (who, usage), EPERM, -1)

FAILS(int, sched_getaffinity, (pid_t thread, size_t size, cpu_set_t *mask), (thread, size, mask),
      ENOMEM, -1)
FAILS(int, sched_setaffinity, (pid_t thread, size_t size, const cpu_set_t *mask),
      (thread, size, mask), ENOMEM, -1)
FAILS(int, sched_getcpu, (void), (), ENOSYS, -1)
FAILS(long, get_mempolicy,
      (int *mode, unsigned long *nodes, unsigned long bits, void *address, unsigned flags),
      (mode, nodes, bits, address, flags), ENOMEM, -1)
FAILS(long, set_mempolicy, (int mode, const unsigned long *nodes, unsigned long bits),
      (mode, nodes, bits), ENOMEM, -1)

FAILS(int, numa_distance, (int from, int to), (from, to), ENOMEM, 0)
FAILS(int, ini_parse_stream, (ini_reader reader, void *stream, ini_handler handler, void *data),
      (reader, stream, handler, data), ENOMEM, -2)
FAILS(int, cgroup_get_subsys_mount_point, (const char *controller, char **mount),
      (controller, mount), ENOMEM, ECGFAIL)
FAILS(int, cgroup_init, (void), (), ENOMEM, ECGFAIL)
FAILS(struct cgroup *, cgroup_new_cgroup, (const char *name), (name), ENOMEM, NULL)
FAILS(struct cgroup_controller *, cgroup_add_controller, (struct cgroup *cgroup, const char *name),
      (cgroup, name), ENOMEM, NULL)
FAILS(int, cgroup_attach_task, (struct cgroup *cgroup), (cgroup), ENOMEM, ECGFAIL)
/* clang-format on */

STAND_IN(void, free, (void *memory))
{
    fault_drop(memory);
    REAL(free)(memory);
}

STAND_IN(void *, realloc, (void *memory, size_t size))
{
    if (fault_strikes("realloc", ENOMEM))
        return NULL;
    fault_drop(memory);
    return kept(REAL(realloc)(memory, size));
}

STAND_IN(void *, reallocarray, (void *memory, size_t count, size_t size))
{
    return WRAP(realloc)(memory, count * size);
}

STAND_IN(char *, realpath, (const char *path, char *into))
{
    char *resolved = fault_strikes("realpath", ENOMEM) ? NULL : REAL(realpath)(path, into);
    return into ? resolved : kept(resolved);
}

__attribute__((format(printf, 2, 3))) int WRAP(asprintf)(char **text, const char *format, ...);
int WRAP(asprintf)(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = fault_strikes("asprintf", ENOMEM) ? -1 : vasprintf(text, format, arguments);
    va_end(arguments);
    if (length >= 0)
        fault_hold(*text);
    return length;
}

STAND_IN(void *, LARGE(mmap), (void *hint, size_t size, int access, int flags, int fd, off_t at))
{
    if (fault_strikes("mmap", ENOMEM))
        return MAP_FAILED;
    void *mapping = REAL(LARGE(mmap))(hint, size, access, flags, fd, at);
    return mapping == MAP_FAILED ? mapping : kept(mapping);
}

STAND_IN(int, munmap, (void *mapping, size_t size))
{
    fault_drop(mapping);
    return REAL(munmap)(mapping, size);
}

/* The host may exec() at any moment, so even a descriptor that is closed at once needs the flag. */
STAND_IN(int, eventfd, (unsigned count, int flags))
{
    expect(flags & EFD_CLOEXEC);
    return fault_strikes("eventfd", EMFILE) ? -1 : REAL(eventfd)(count, flags);
}

STAND_IN(int, LARGE(open), (const char *path, int flags, ...))
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    expect(flags & O_CLOEXEC);
    return fault_strikes("open", EMFILE) ? -1 : REAL(LARGE(open))(path, flags, mode);
}

/* The library only sets a descriptor's flags, and the tests only read them. */
STAND_IN(int, LARGE(fcntl), (int fd, int command, ...))
{
    va_list arguments;
    va_start(arguments, command);
    int flags = command == F_SETFL ? va_arg(arguments, int) : 0;
    va_end(arguments);
    return fault_strikes("fcntl", EIO) ? -1 : REAL(LARGE(fcntl))(fd, command, flags);
}

STAND_IN(int, pthread_create,
         (pthread_t * thread, const pthread_attr_t *attributes, void *(*start)(void *), void *arg))
{
    int code = fault_strikes("pthread_create", EAGAIN)
                   ? EAGAIN
                   : REAL(pthread_create)(thread, attributes, start, arg);
    fault_count_thread(code == 0);
    return code;
}

/* A sanitizer that is linked in asks too, before each new thread has started. */
STAND_IN(int, pthread_getattr_np, (pthread_t thread, pthread_attr_t *made))
{
    bool started = gettid() == getpid() || paddock_worker_index() >= 0;
    return started && fault_strikes("pthread_getattr_np", ENOMEM)
               ? ENOMEM
               : REAL(pthread_getattr_np)(thread, made);
}

STAND_IN(int, pthread_join, (pthread_t thread, void **result))
{
    int code = REAL(pthread_join)(thread, result);
    fault_count_thread(-(code == 0));
    return code;
}

/* How often threads sleep is a matter of timing, so sleeps are not counted. Once a fault has
 * struck, every other one is interrupted. */
STAND_IN(void, futex_wait, (atomic_uint * word, unsigned expected, uint64_t deadline))
{
    static _Thread_local unsigned sleeps;
    if (sleeps++ % 2 || !fault_struck())
        REAL(futex_wait)(word, expected, deadline);
}
