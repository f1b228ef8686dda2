/* Contexts: a library's groups, behind a gate of their own, in a borrowed pool or their own. */
#include "base/error.h"
#include "config/settings.h"
#include "pool/groups.h"
#include "task/finish.h"
#include "task/wait.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct paddock_context {
    _Atomic(struct tenancy *) tenancy; /* NULL until it has a pool */
    bool owns_pool;

    pthread_mutex_t lock;    /* held to make the pool, and to close */
    atomic_uint early_flags; /* stand in for the gate's until there is a pool */

    /* Copies of what its own pool will be made from. */
    paddock_pool_options options;
    paddock_settings *settings;
    paddock_provider provider;
    pid_t process;
};

static struct tenancy *take_tenancy(paddock_pool *pool)
{
    pthread_mutex_lock(&pool->change_lock);
    struct tenancy *tenancy = pool->tenancies;
    while (tenancy && tenancy->number)
        tenancy = tenancy->older;
    if (!tenancy && (tenancy = aligned_alloc(CACHE_LINE, sizeof *tenancy))) {
        *tenancy = (struct tenancy){.sched = pool_sched(pool), .older = pool->tenancies};
        gate_init(&tenancy->gate, &pool_sched(pool)->gate, NULL);
        pool->tenancies = tenancy;
    }
    if (tenancy) {
        tenancy->number = ++pool->contexts ? pool->contexts : ++pool->contexts;
        gate_reopen(&tenancy->gate, &pool_sched(pool)->gate);
        sched_ref(pool_sched(pool));
    }
    pthread_mutex_unlock(&pool->change_lock);
    return tenancy;
}

static void give_tenancy(struct tenancy *tenancy)
{
    paddock_pool *pool = pool_of(tenancy->sched);
    groups_remove_within(pool, &tenancy->gate);
    pthread_mutex_lock(&pool->change_lock);
    tenancy->number = 0;
    pthread_mutex_unlock(&pool->change_lock);
    sched_unref(pool_sched(pool));
}

static void destroy(paddock_context *context)
{
    machine_release_provider(&context->provider);
    paddock_settings_free(context->settings);
    free((void *)context->options.sysroot);
    free(context);
}

static int keep_options(paddock_context *context, const paddock_pool_options *options,
                        paddock_error *error)
{
    static const paddock_settings one_worker = {.workers = 1};
    const paddock_settings *settings =
        options && options->settings ? options->settings : &one_worker;
    if (options)
        context->options = *options;
    if (context->options.provider)
        context->provider = *context->options.provider;
    const char *sysroot = context->options.sysroot;
    context->options.sysroot = sysroot ? strdup(sysroot) : NULL;
    int code = paddock_settings_validate(settings, error);
    if (!code &&
        ((sysroot && !context->options.sysroot) || settings_copy(&context->settings, settings)))
        code = error_system(error, -ENOMEM, "cannot make a context");
    context->options.settings = context->settings;
    return code;
}

static int borrow(paddock_context *context, paddock_pool *pool, paddock_error *error)
{
    int code = pool_check_aloud(pool, error);
    if (code)
        return code;
    if (paddock_pool_state(pool) != PADDOCK_STATE_OPEN)
        return error_set(error, -ESHUTDOWN, "the pool is closed");
    code = pool_refuse_hook(pool, error);
    if (code)
        return code;
    struct tenancy *tenancy = take_tenancy(pool);
    atomic_store(&context->tenancy, tenancy);
    return tenancy ? 0 : error_system(error, -ENOMEM, "cannot make a context");
}

int paddock_context_new(paddock_context **context, paddock_pool *pool,
                        const paddock_pool_options *options, paddock_error *error)
{
    paddock_context *made = context ? malloc(sizeof *made) : NULL;
    if (!made && !pool && options)
        machine_release_provider(options->provider);
    if (!context)
        return error_set(error, -EINVAL, "there is nowhere to put the context");
    *context = NULL;
    if (!made)
        return error_system(error, -ENOMEM, "cannot make a context");
    *made = (paddock_context){
        .owns_pool = !pool, .lock = PTHREAD_MUTEX_INITIALIZER, .process = getpid()};
    int code = pool ? borrow(made, pool, error) : keep_options(made, options, error);
    if (code)
        destroy(made);
    else
        *context = made;
    return code;
}

static int check(const paddock_context *context)
{
    if (!context)
        return -EINVAL;
    const struct tenancy *tenancy = atomic_load(&context->tenancy);
    if (tenancy)
        return pool_check(pool_of(tenancy->sched));
    return context->process == getpid() ? 0 : -ECHILD;
}

static int check_live(const paddock_context *context)
{
    int code = check(context);
    const struct tenancy *tenancy = code ? NULL : atomic_load(&context->tenancy);
    return tenancy && tasks_are_freed(tasks_of(tenancy->sched)) ? -ESHUTDOWN : code;
}

/* Under the lock. The context releases the provider itself, so that a failure can be retried. */
static int make_pool(paddock_context *context, paddock_error *error)
{
    if (atomic_load(&context->early_flags) & GATE_CLOSED)
        return error_set(error, -ESHUTDOWN, "the context is closed");
    paddock_provider provider = context->provider;
    provider.release = NULL;
    paddock_pool_options options = context->options;
    options.provider = options.provider ? &provider : NULL;
    paddock_pool *pool = NULL;
    int code = paddock_pool_new(&pool, &options, error);
    if (!code && (code = borrow(context, pool, error)))
        (void)paddock_pool_free(pool);
    return code;
}

int paddock_context_group_new(paddock_group **group, paddock_context *context,
                              const paddock_group_settings *settings, paddock_error *error)
{
    if (group)
        *group = NULL;
    int code = check(context);
    if (code)
        return error_system(error, code, "cannot use the context");
    pthread_mutex_lock(&context->lock);
    if (!atomic_load(&context->tenancy))
        code = make_pool(context, error);
    pthread_mutex_unlock(&context->lock);
    struct tenancy *tenancy = atomic_load(&context->tenancy);
    return code ? code : groups_add(group, pool_of(tenancy->sched), tenancy, settings, error);
}

paddock_pool *paddock_context_pool(paddock_context *context)
{
    const struct tenancy *tenancy = check_live(context) ? NULL : atomic_load(&context->tenancy);
    return tenancy ? pool_of(tenancy->sched) : NULL;
}

paddock_group *paddock_context_group(paddock_context *context, const char *name)
{
    paddock_pool *pool = paddock_context_pool(context);
    return pool && name ? groups_find(pool, atomic_load(&context->tenancy), name) : NULL;
}

static int shut(paddock_context *context, bool cancel)
{
    int code = check_live(context);
    if (code)
        return code;
    pthread_mutex_lock(&context->lock);
    atomic_fetch_or(&context->early_flags, cancel ? GATE_CLOSED | GATE_CANCELLED : GATE_CLOSED);
    struct tenancy *tenancy = atomic_load(&context->tenancy);
    pthread_mutex_unlock(&context->lock);
    if (tenancy)
        (cancel ? gate_cancel : gate_close)(&tenancy->gate);
    if (tenancy && cancel)
        finish_cancel_within(tenancy->sched, &tenancy->gate);
    return 0;
}

int paddock_context_close(paddock_context *context)
{
    return shut(context, false);
}

int paddock_context_cancel(paddock_context *context)
{
    return shut(context, true);
}

int paddock_context_state(const paddock_context *context)
{
    int code = check(context);
    if (code)
        return code;
    const struct tenancy *tenancy = atomic_load(&context->tenancy);
    return (int)gate_state(tenancy ? gate_flags(&tenancy->gate)
                                   : atomic_load(&context->early_flags));
}

static int check_waitable(const paddock_context *context)
{
    int code = check(context);
    const struct tenancy *tenancy = code ? NULL : atomic_load(&context->tenancy);
    return tenancy && frame_is_within(&tenancy->gate) ? -EDEADLK : code;
}

static int await(paddock_context *context, int64_t timeout, bool *done)
{
    struct tenancy *tenancy = atomic_load(&context->tenancy);
    *done = true;
    return tenancy ? wait_for_gate(tasks_of(tenancy->sched), &tenancy->gate, timeout, done) : 0;
}

int paddock_context_wait_for(paddock_context *context, int64_t timeout)
{
    int code = check_waitable(context);
    if (!code)
        code = check_live(context);
    return code ? code : await(context, timeout, &(bool){false});
}

int paddock_context_wait(paddock_context *context)
{
    return paddock_context_wait_for(context, PADDOCK_FOREVER);
}

int paddock_context_free(paddock_context *context)
{
    int code = check_waitable(context);
    if (code)
        return code;
    paddock_pool *own = context->owns_pool ? paddock_context_pool(context) : NULL;
    if (own && frame_belongs_to(pool_sched(own)))
        return -EDEADLK;
    (void)paddock_context_close(context);
    /* Its own pool's ports must close first, or this might wait for an event loop. */
    int pools = own ? paddock_pool_free(own) : 0;
    bool done = false;
    code = await(context, PADDOCK_FOREVER, &done);
    if (!done)
        return code;
    if (atomic_load(&context->tenancy))
        give_tenancy(atomic_load(&context->tenancy));
    destroy(context);
    return code ? code : pools;
}
