/* A frame loop. Each system says what it reads and writes, and runs after the earlier ones that it
 * conflicts with. Those that only read the same data overlap, and drawing stays on the main thread.
 *
 *     cc -D_GNU_SOURCE frames.c $(pkg-config --cflags --libs paddock) && ./a.out */
#include <paddock.h>
#include <unistd.h>

enum { VELOCITY = 1, POSITION = 2, VISIBLE = 4, VOLUME = 8 };
static int velocity, position, visible, volume;

static int accelerate(void *arg)
{
    (void)arg;
    velocity += 2;
    return 0;
}

static int move(void *arg)
{
    (void)arg;
    position += velocity;
    return 0;
}

static int cull(void *arg)
{
    (void)arg;
    visible = position < 10;
    return 0;
}

static int mix(void *arg)
{
    (void)arg;
    volume = 60 / position;
    return 0;
}

static int draw(void *frame)
{
    printf("frame %d: position %d, %s, volume %d, drawn on %s\n", *(int *)frame, position,
           visible ? "visible" : "hidden", volume,
           gettid() == getpid() ? "the main thread" : "a worker");
    return 0;
}

static const struct system {
    const char *name;
    paddock_fn *run;
    unsigned reads, writes;
    bool on_main_thread;
} systems[] = {
    {"accelerate", accelerate, 0, VELOCITY, false},
    {"move", move, VELOCITY, POSITION, false},
    {"cull", cull, POSITION, VISIBLE, false},
    {"mix", mix, POSITION, VOLUME, false},
    {"draw", draw, POSITION | VISIBLE | VOLUME, 0, true},
};
enum { SYSTEMS = sizeof systems / sizeof *systems };

static bool conflict(const struct system *a, const struct system *b)
{
    return (a->writes & (b->reads | b->writes)) || (a->reads & b->writes);
}

static int run_frame(paddock_group *group, paddock_scope *scope, paddock_port *port, int frame)
{
    paddock_task tasks[SYSTEMS], after[SYSTEMS];
    int code = 0;
    for (size_t i = 0; i < SYSTEMS && code == 0; i++) {
        paddock_task_options options = {.scope = scope, .after = after};
        options.run_on_port = systems[i].on_main_thread;
        options.port = options.run_on_port ? port : NULL;
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (!conflict(&systems[earlier], &systems[i]))
                continue;
            after[options.after_count++] = tasks[earlier];
            if (frame == 1)
                printf("%s runs after %s\n", systems[i].name, systems[earlier].name);
        }
        code = paddock_task_submit(&tasks[i], group, systems[i].run, &frame, &options);
    }
    int waited = paddock_scope_wait(scope); /* runs draw(), since this thread owns the port */
    paddock_scope_release(scope);
    int dispatched = paddock_port_dispatch(port, 0); /* reports a draw() that failed */
    return code || waited || dispatched;
}

int main(void)
{
    paddock_pool *pool = NULL;
    paddock_scope *scope = NULL;
    paddock_port *port = NULL;
    int failed = paddock_pool_new(&pool, NULL, NULL) || paddock_scope_new(&scope, pool, NULL) ||
                 paddock_port_new(&port, pool);
    for (int frame = 1; frame <= 3 && !failed; frame++)
        failed = run_frame(paddock_pool_group(pool, NULL), scope, port, frame);
    if (failed)
        fputs("cannot run the frames\n", stderr);
    paddock_port_free(port);
    paddock_scope_free(scope);
    paddock_pool_free(pool);
    return failed;
}
