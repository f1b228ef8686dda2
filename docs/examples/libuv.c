/* A libuv loop hands work to a pool, and gets each result back on its own thread through a port.
 *
 *     cc libuv.c $(pkg-config --cflags --libs paddock libuv) && ./a.out */
#include <paddock.h>
#include <uv.h>

struct request {
    unsigned below, primes;
};

static struct request requests[] = {{.below = 100000}, {.below = 1000}, {.below = 10}};
static paddock_pool *pool;
static paddock_port *port;

/* On a worker. */
static int count_primes(void *arg)
{
    struct request *request = arg;
    for (unsigned number = 2; number < request->below && !paddock_cancelled(); number++) {
        unsigned factor = 2;
        while (factor * factor <= number && number % factor != 0)
            factor++;
        request->primes += factor * factor > number;
    }
    return 0;
}

/* The rest runs on the loop's thread, so it needs no locks. */
static void on_done(void *data, paddock_result result)
{
    const struct request *request = data;
    if (result.outcome == PADDOCK_OK)
        printf("%u primes below %u\n", request->primes, request->below);
}

/* Stands in for a socket: one request arrives on each tick. */
static void on_tick(uv_timer_t *timer)
{
    static size_t arrived;
    struct request *request = &requests[arrived++];
    paddock_task_options options = {.port = port, .done = on_done, .done_data = request};
    if (paddock_task_submit(NULL, paddock_pool_group(pool, NULL), count_primes, request, &options))
        printf("no room for the primes below %u\n", request->below);
    if (arrived == sizeof requests / sizeof *requests) {
        uv_close((uv_handle_t *)timer, NULL);
        paddock_pool_close(pool); /* accepted work still finishes, and then comes on_final() */
    }
}

static void on_readable(uv_poll_t *watcher, int status, int events)
{
    (void)watcher, (void)status, (void)events;
    paddock_port_dispatch(port, 0);
}

static void on_final(void *watcher, void *arg, paddock_result result)
{
    (void)arg, (void)result;
    puts("all delivered");
    uv_close(watcher, NULL);
}

int main(void)
{
    uv_loop_t *loop = uv_default_loop();
    uv_poll_t watcher;
    uv_timer_t timer;
    if (paddock_pool_new(&pool, NULL, NULL) < 0 || paddock_port_new(&port, pool) < 0 ||
        uv_poll_init(loop, &watcher, paddock_port_fd(port)) < 0) {
        fputs("cannot make the pool and watch its port\n", stderr);
        return 1;
    }
    paddock_port_on(port, PADDOCK_PORT_FINAL, on_final, &watcher, NULL);
    uv_poll_start(&watcher, UV_READABLE, on_readable);
    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, on_tick, 0, 1);

    uv_run(loop, UV_RUN_DEFAULT);
    paddock_port_free(port);
    return paddock_pool_free(pool) != 0 || uv_loop_close(loop) != 0;
}
