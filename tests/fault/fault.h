/* Makes the calls that the library relies on fail, one after another.
 *
 * A scenario sets its scene, calls fault_arm(), uses the library, calls fault_disarm(), checks what
 * came of it and frees everything. Calls are counted across all threads. */
#ifndef PADDOCK_TESTS_FAULT_H
#define PADDOCK_TESTS_FAULT_H

#include "paddock.h"

/* Runs the scenario with its first call failing, then its second, and so on until it has no more:
 * that call alone, and then with the next few too. No run may leak memory, a mapping, a thread or
 * a descriptor. */
void fault_sweep(void (*scenario)(void *arg), void *arg);

/* The same, with the path of a file that holds `text`. */
void fault_sweep_file(void (*scenario)(void *path), const char *text);

/* Runs it once, with every call failing for as long as it is armed. */
void fault_starve(void (*scenario)(void *arg), void *arg);

/* Runs it once, with every call of that name failing with `code` for as long as it is armed. */
void fault_refuse(const char *call, int code, void (*scenario)(void *arg), void *arg);

void fault_arm(void);
void fault_disarm(void);

/* Tells whether a call has been failed in this run. */
bool fault_struck(void);

/* These two may be used on any thread; the test fails at the end of the run. */
#define expect(condition) fault_expect(condition, #condition, __FILE__, __LINE__)

/* True for 0. Anything else must be a shortage that a fault explains, and `error`, unless it is
 * NULL, must say the same in words. */
#define worked(code, error) fault_worked(code, error, __FILE__, __LINE__)

void fault_expect(bool holds, const char *what, const char *file, int line);
bool fault_worked(int code, const paddock_error *error, const char *file, int line);

/* Makes a pool with faults armed. Returns NULL if that failed, and worked() allows it. */
paddock_pool *fault_pool(paddock_pool_options options);

/* A stream that throws its text away, and whose writes are among the calls that fail. `written`
 * counts its bytes. */
FILE *fault_stream(size_t *written);

/* For the stand-ins. The first tells whether this call must fail, and then sets errno. */
bool fault_strikes(const char *call, int code);
void fault_hold(const void *memory);
void fault_drop(const void *memory);
void fault_count_thread(int change);

#endif
