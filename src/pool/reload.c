/* The public calls that change a running pool. */
#include "base/error.h"
#include "pool/watcher.h"

int paddock_pool_apply(paddock_pool *pool, const paddock_settings *settings, paddock_error *error)
{
    int code = pool_check_aloud(pool, error);
    if (!code)
        code = paddock_settings_validate(settings, error);
    return code ? code
                : watcher_change(pool, &(struct change){.settings = settings, .look = true}, error);
}

int paddock_pool_reload(paddock_pool *pool, const char *ini_path, paddock_error *error)
{
    paddock_settings *settings = NULL;
    int code = pool_check_aloud(pool, error);
    if (!code)
        code = paddock_settings_load(&settings, ini_path, error);
    if (code)
        return code;
    code = paddock_pool_apply(pool, settings, error);
    paddock_settings_free(settings);
    return code ? error_prefix(error, code, "%s: ", ini_path) : 0;
}

int paddock_pool_refresh(paddock_pool *pool, paddock_error *error)
{
    int code = pool_check_aloud(pool, error);
    if (!code && paddock_pool_state(pool) != PADDOCK_STATE_OPEN)
        code = error_set(error, -ESHUTDOWN, "the pool is closed");
    return code ? code : watcher_change(pool, &(struct change){.look = true}, error);
}

int paddock_pool_resize(paddock_pool *pool, int workers, paddock_error *error)
{
    int code = pool_check_aloud(pool, error);
    return code ? code : watcher_change(pool, &(struct change){.workers = &workers}, error);
}
