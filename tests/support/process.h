/* The test's own process: its threads, its descriptors and its children. */
#ifndef PADDOCK_TESTS_PROCESS_H
#define PADDOCK_TESTS_PROCESS_H

#include <stdbool.h>

/* Counts the threads that have been given a name, as a pool's are and a sanitizer's are not. One
 * that was just joined may linger, so AWAIT() a count that should fall. */
unsigned named_threads(void);

/* Tells whether this thread of the process is asleep in the kernel. */
bool thread_sleeps(int thread);

/* Counts the open descriptors, or only those that would survive exec(). */
unsigned open_descriptors(bool only_inherited);

/* Runs `body` in a child process, where assertions work. The test fails or is skipped with it. */
void in_child(void (*body)(void *arg), void *arg);

/* Its two halves, for a test that must tidy up in between. */
int child_run(void (*body)(void *arg), void *arg);
void child_judge(int status);

/* Use it instead of skip() in a child. */
_Noreturn void child_skip(void);

/* Tells whether the program runs under QEMU's user-mode emulation. */
bool emulated(void);

#if defined(__SANITIZE_THREAD__)
#define THREAD_SANITIZER true
#elif defined(__has_feature)
#define THREAD_SANITIZER __has_feature(thread_sanitizer)
#else
#define THREAD_SANITIZER false
#endif

#if defined(__SANITIZE_ADDRESS__)
#define ADDRESS_SANITIZER true
#elif defined(__has_feature)
#define ADDRESS_SANITIZER __has_feature(address_sanitizer)
#else
#define ADDRESS_SANITIZER false
#endif

#endif
