/* Forced into each of the library's files: sends the calls that matter to system.c. */
#ifndef PADDOCK_TESTS_EXPLORE_SYSTEM_H
#define PADDOCK_TESTS_EXPLORE_SYSTEM_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

int system_create(pthread_t *handle, void *(*run)(void *), void *arg);
int system_join(pthread_t handle);
pthread_t system_self(void);
int system_lock(void *lock);
int system_unlock(void *lock);
int system_clock(clockid_t clock, struct timespec *time);
void system_free(void *block);
void *system_reallocarray(void *block, size_t count, size_t size);
void *system_memcpy(void *to, const void *from, size_t size);
int system_signal(int fd, eventfd_t amount);

/* Sleeps until an event descriptor is readable. */
void system_await(int fd);

#ifdef SYSTEM_REDIRECT
#define pthread_create(handle, attributes, run, arg) system_create(handle, run, arg)
#define pthread_join(handle, result) system_join(handle)
#define pthread_self() system_self()
#define gettid() ((int)system_self())
#define pthread_setname_np(handle, name) 0
#define pthread_getattr_np(handle, attributes) 1
#define pthread_mutex_lock(lock) system_lock(lock)
#define pthread_mutex_unlock(lock) system_unlock(lock)
#define pthread_rwlock_rdlock(lock) system_lock(lock)
#define pthread_rwlock_wrlock(lock) system_lock(lock)
#define pthread_rwlock_unlock(lock) system_unlock(lock)
#define clock_gettime(clock, time) system_clock(clock, time)
#define eventfd_write(fd, amount) system_signal(fd, amount)
#define free(block) system_free(block)
#define reallocarray(block, count, size) system_reallocarray(block, count, size)
#define memcpy(to, from, size) system_memcpy(to, from, size)
#endif

#endif
