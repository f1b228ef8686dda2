/* Loads the shared library as a plug-in host does, from a program that is not linked with it. */
#include "paddock.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define CALL(library, function) ((__typeof__(function) *)find(library, #function))

static void *load(void)
{
    char path[PATH_MAX];
    const char *directory = getenv("top_builddir");
    snprintf(path, sizeof path, "%s/.libs/libpaddock.so", directory ? directory : ".");
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        fail_msg("%s", dlerror());
    return library;
}

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    assert_non_null(function);
    return function;
}

struct sighting {
    int (*worker_index)(void);
    int index;
};

static int note_worker(void *arg)
{
    struct sighting *sighting = arg;
    sighting->index = sighting->worker_index();
    return 0;
}

static void use(void *library)
{
    paddock_settings settings = {.workers = 1};
    paddock_pool_options options = {.settings = &settings};
    struct sighting sighting = {CALL(library, paddock_worker_index), -1};
    paddock_pool *pool;
    assert_int_equal(CALL(library, paddock_pool_new)(&pool, &options, NULL), 0);
    paddock_group *group = CALL(library, paddock_pool_group)(pool, NULL);
    assert_int_equal(CALL(library, paddock_submit)(group, note_worker, &sighting), 0);
    assert_int_equal(CALL(library, paddock_pool_free)(pool), 0);
    assert_int_equal(sighting.index, 0);
    assert_true(sighting.worker_index() < 0);
}

static void the_library_works_however_often_it_is_loaded_and_closed(void **state)
{
    (void)state;
    for (int round = 0; round < 100; round++) {
        void *library = load();
        use(library);
        assert_int_equal(dlclose(library), 0);
    }
}

static void *use_and_close(void *library)
{
    use(library);
    return dlclose(library) == 0 ? library : NULL;
}

/* A thread's destructors run as it ends, when their code must still be there. */
static void a_thread_that_used_the_library_can_end_after_closing_it(void **state)
{
    (void)state;
    pthread_t thread;
    void *closed;
    assert_int_equal(pthread_create(&thread, NULL, use_and_close, load()), 0);
    assert_int_equal(pthread_join(thread, &closed), 0);
    assert_non_null(closed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_library_works_however_often_it_is_loaded_and_closed),
        cmocka_unit_test(a_thread_that_used_the_library_can_end_after_closing_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
