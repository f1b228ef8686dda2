/* A made-up machine for the real library to run on, where a seed decides everything: which thread
 * runs next, how fast time passes, and which of the values that C11 allows an atomic load gets.
 *
 * Threads are coroutines. The library is compiled with -fsanitize=thread and linked with these
 * files in place of the sanitizer's runtime, so every access to memory arrives here. */
#ifndef PADDOCK_TESTS_EXPLORE_WORLD_H
#define PADDOCK_TESTS_EXPLORE_WORLD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WORLD_THREADS = 12 };

/* The place in the code that called this function. */
#define CALLER ((uintptr_t)__builtin_return_address(0) - 1)

/* Begins a function that only the compiler calls, and so no header declares. */
#define HOOK(declaration)                                                                          \
    declaration;                                                                                   \
    declaration

/* world.c: threads and time. */

extern unsigned world_self;

/* Runs `scenario` as thread 0, until every thread has ended. */
void world_run(void (*scenario)(void), unsigned seed);

/* Reports a fault and ends the process. */
_Noreturn void world_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns a number from 0 to `bound` - 1. */
unsigned world_random(unsigned bound);

unsigned world_start(void *(*run)(void *), void *arg);
void world_join(unsigned thread);

/* Lets another thread run, or not. */
void world_step(uintptr_t site);

/* Lets all the others go first. */
void world_yield(void);

/* The same in a loop that waits for another thread, which may be stalled. */
void world_spin(void);

/* Sleeps until `key` is woken. A deadline far ahead never comes: the pool's watcher must not be
 * what keeps work moving. Neither call orders any memory. */
void world_sleep(const void *key, uint64_t deadline, uintptr_t site);
void world_wake(const void *key);

uint64_t world_read_clock(void);

/* order.c: what happens before what. */

/* For each thread, how much of its past is known to have happened. */
struct past {
    uint32_t of[WORLD_THREADS];
};

extern struct past order_pasts[WORLD_THREADS];

void order_reset(void);
void order_merge(struct past *into, const struct past *from);
void order_acquire(const struct past *released);
void order_release(struct past *released);

/* Fails on a data race. */
void order_access(const volatile void *address, size_t size, bool writes, bool atomic,
                  uintptr_t site);

/* atomics.c: the values that loads get. */

extern bool atomics_traced;

void atomics_reset(void);

/* system.c: what stands in for the C library and the kernel. */

void system_reset(void);

#endif
