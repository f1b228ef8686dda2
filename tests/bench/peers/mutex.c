/* The pool that a program writes for itself: a growing ring under one mutex, and two conditions.
 * Urgent jobs get a second pool of one thread, or with `fifo=1` join the same queue. */
#include "bench/common/peer.h"

#include <pthread.h>
#include <stdlib.h>

struct job {
    job_fn *fn;
    void *arg;
};

struct pool {
    pthread_mutex_t lock; /* guards everything below but the threads */
    pthread_cond_t has_work, is_idle;
    struct job *ring;
    size_t capacity, head, tail, unfinished;
    bool stopping;
    pthread_t *threads;
    unsigned thread_count;
};

static struct pool *main_pool, *urgent_pool;

static void *work(void *arg)
{
    struct pool *pool = arg;
    pthread_mutex_lock(&pool->lock);
    while (pool->head != pool->tail || !pool->stopping) {
        if (pool->head == pool->tail) {
            pthread_cond_wait(&pool->has_work, &pool->lock);
            continue;
        }
        struct job job = pool->ring[pool->head++ & (pool->capacity - 1)];
        pthread_mutex_unlock(&pool->lock);
        job.fn(job.arg);
        pthread_mutex_lock(&pool->lock);
        if (--pool->unfinished == 0)
            pthread_cond_signal(&pool->is_idle);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static struct pool *pool_new(unsigned threads)
{
    struct pool *pool = allocate(1, sizeof *pool);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->is_idle, NULL);
    pool->capacity = 256;
    pool->ring = allocate(pool->capacity, sizeof *pool->ring);
    pool->threads = allocate(threads, sizeof *pool->threads);
    pool->thread_count = threads;
    for (unsigned i = 0; i < threads; i++)
        require(pthread_create(&pool->threads[i], NULL, work, pool) == 0, "a thread starts");
    return pool;
}

static void pool_free(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->has_work);
    for (unsigned i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    free(pool->threads);
    free(pool->ring);
    free(pool);
}

static void grow(struct pool *pool)
{
    size_t capacity = 2 * pool->capacity;
    struct job *ring = allocate(capacity, sizeof *ring);
    for (size_t i = pool->head; i != pool->tail; i++)
        ring[i & (capacity - 1)] = pool->ring[i & (pool->capacity - 1)];
    free(pool->ring);
    pool->ring = ring;
    pool->capacity = capacity;
}

static void post(job_fn *fn, void *arg, bool urgent)
{
    struct pool *pool = urgent && urgent_pool ? urgent_pool : main_pool;
    pthread_mutex_lock(&pool->lock);
    if (pool->tail - pool->head == pool->capacity)
        grow(pool);
    pool->ring[pool->tail++ & (pool->capacity - 1)] = (struct job){fn, arg};
    pool->unfinished++;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->has_work);
}

static void wait_until_idle(void)
{
    pthread_mutex_lock(&main_pool->lock);
    while (main_pool->unfinished > 0)
        pthread_cond_wait(&main_pool->is_idle, &main_pool->lock);
    pthread_mutex_unlock(&main_pool->lock);
}

static void start(unsigned threads, bool urgent)
{
    main_pool = pool_new(threads);
    urgent_pool = urgent && !param_flag("fifo") ? pool_new(1) : NULL;
}

static void stop(void)
{
    pool_free(main_pool);
    if (urgent_pool)
        pool_free(urgent_pool);
}

static void submit(size_t count)
{
    for (size_t i = 0; i < count; i++)
        post(tally_job, tally_arg(i), false);
    wait_until_idle();
}

static void roundtrip(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        post(tally_job, tally_arg(i), false);
        wait_until_idle();
    }
}

const struct peer peer = {
    .start = start, .stop = stop, .post = post, .submit = submit, .roundtrip = roundtrip};
