/* Living in someone else's process: its forks, signals, descriptors and exit. */
#include "support/all.h"

#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

struct busy {
    paddock_pool *pool;
    paddock_group *group;
    paddock_scope *scope;
    paddock_port *port;
    paddock_context *context;
    paddock_task task;
};

/* Keeps a worker, and the pool's locks, in use until the pool closes. */
static int churn(void *arg)
{
    struct busy *busy = arg;
    paddock_status statuses[2];
    paddock_pool_statuses(busy->pool, statuses, COUNT_OF(statuses));
    paddock_pool_refresh(busy->pool, NULL);
    paddock_submit(busy->group, churn, busy);
    return 0;
}

static void make_busy(struct busy *busy)
{
    busy->pool = pool_from("[pool]\nworkers = 2\n[group a]\ndedicated = 1\n");
    busy->group = group_named(busy->pool, "a");
    assert_ok(paddock_scope_new(&busy->scope, busy->pool, NULL));
    assert_ok(paddock_port_new(&busy->port, busy->pool));
    assert_ok(paddock_context_new(&busy->context, busy->pool, NULL, NULL));
    assert_ok(paddock_task_submit(&busy->task, busy->group, job_nothing, NULL, NULL));
    assert_ok(paddock_submit(busy->group, churn, busy));
}

static void end_busy(struct busy *busy)
{
    assert_int_equal(paddock_task_wait(busy->task, NULL), PADDOCK_OK);
    assert_ok(paddock_context_free(busy->context));
    assert_ok(paddock_port_free(busy->port));
    assert_ok(paddock_scope_free(busy->scope));
    assert_ok(paddock_pool_free(busy->pool));
}

static int cover(void *arg, size_t begin, size_t end)
{
    (void)arg;
    return begin < end;
}

#define assert_orphaned(call) assert_int_equal(call, -ECHILD)

static void try_the_pool_and_group(struct busy *busy)
{
    paddock_status status;
    paddock_summary summary;
    paddock_policy policy;
    paddock_capabilities capabilities;
    paddock_group *group;
    assert_orphaned(paddock_submit(busy->group, job_nothing, NULL));
    assert_orphaned(paddock_submit_batch(busy->group, &(paddock_job){job_nothing, NULL}, 1));
    assert_orphaned(paddock_group_wait(busy->group));
    assert_orphaned(paddock_group_status(busy->group, &status));
    assert_orphaned(paddock_group_policy(busy->group, &policy));
    assert_orphaned(paddock_group_on_failure(busy->group, NULL, NULL));
    assert_orphaned(paddock_group_close(busy->group));
    assert_orphaned(paddock_group_cancel(busy->group));
    assert_orphaned(paddock_group_free(busy->group));
    assert_orphaned(
        paddock_group_new(&group, busy->pool, &(paddock_group_settings){.name = "b"}, NULL));
    paddock_pool_group(busy->pool, "a");
    assert_orphaned(paddock_pool_wait(busy->pool));
    assert_orphaned(paddock_pool_pump(busy->pool, 1));
    assert_orphaned(paddock_pool_summary(busy->pool, &summary));
    assert_orphaned(paddock_pool_statuses(busy->pool, &status, 1));
    assert_orphaned(paddock_pool_capabilities(busy->pool, &capabilities));
    assert_orphaned(paddock_pool_write_metrics(busy->pool, stderr));
    assert_orphaned(paddock_profile_start(busy->pool, NULL));
    assert_orphaned(paddock_pool_apply(busy->pool, &(paddock_settings){0}, NULL));
    assert_orphaned(paddock_pool_refresh(busy->pool, NULL));
    assert_orphaned(paddock_pool_resize(busy->pool, 1, NULL));
    assert_orphaned(paddock_pool_close(busy->pool));
    assert_orphaned(paddock_pool_cancel(busy->pool));
    assert_orphaned(paddock_pool_join(busy->pool));
    assert_orphaned(paddock_pool_free(busy->pool));
}

static void try_everything(void *arg)
{
    struct busy *busy = arg;
    paddock_scope *scope;
    paddock_port *port;
    assert_orphaned(paddock_task_submit(NULL, busy->group, job_nothing, NULL, NULL));
    assert_orphaned(paddock_task_wait(busy->task, NULL));
    assert_orphaned(paddock_task_cancel(busy->task));
    assert_orphaned(paddock_task_release(busy->task));
    assert_orphaned(paddock_for(busy->group, 1, cover, NULL, NULL));
    assert_orphaned(paddock_scope_new(&scope, busy->pool, NULL));
    assert_orphaned(paddock_scope_wait(busy->scope));
    assert_orphaned(paddock_scope_cancel(busy->scope));
    assert_orphaned(paddock_scope_free(busy->scope));
    assert_orphaned(paddock_port_new(&port, busy->pool));
    assert_orphaned(paddock_port_dispatch(busy->port, 0));
    assert_orphaned(paddock_port_close(busy->port));
    assert_orphaned(paddock_port_free(busy->port));
    assert_orphaned(paddock_context_wait(busy->context));
    assert_orphaned(paddock_context_free(busy->context));
    try_the_pool_and_group(busy);
}

/* QEMU ignores the advice by which a pool notices fork(), and can deadlock in a threaded one. */
static void skip_if_emulated(void)
{
    if (emulated())
        skip();
}

TEST(after_a_fork_of_a_busy_pool_every_call_says_so_and_the_parent_goes_on)
{
    struct busy busy;
    skip_if_emulated();
    make_busy(&busy);
    for (int round = 0; round < 10; round++) {
        uint64_t before = status_of(busy.group).succeeded;
        in_child(try_everything, &busy);
        AWAIT(status_of(busy.group).succeeded > before);
    }
    end_busy(&busy);
}

static void use_a_new_pool(void *arg)
{
    (void)arg;
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    assert_true(sight(group_named(pool, NULL), NULL).worker >= 0);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_child_can_make_a_pool_of_its_own)
{
    skip_if_emulated();
    if (THREAD_SANITIZER)
        skip();
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    int worker = sight(group_named(pool, NULL), NULL).thread;
    /* A sanitizer's own locks are not safe across a fork while another thread holds them. */
    AWAIT(thread_sleeps(worker));
    in_child(use_a_new_pool, NULL);
    assert_ok(paddock_pool_free(pool));
}

static int fork_and_submit(void *group)
{
    pid_t child = fork();
    if (child == 0)
        _exit(paddock_submit(group, job_nothing, NULL) != -ECHILD ||
              paddock_task_submit(NULL, group, job_nothing, NULL, NULL) != -ECHILD ||
              paddock_for(group, 1, cover, NULL, NULL) != -ECHILD);
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

TEST(a_job_may_fork_and_its_child_is_refused_too)
{
    skip_if_emulated();
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    paddock_group *group = group_named(pool, NULL);
    run_job(group, fork_and_submit, group);
    assert_ok(paddock_task_submit(NULL, group, fork_and_submit, group, NULL));
    assert_ok(paddock_pool_free(pool));
}

static atomic_uint signals_caught, signals_elsewhere;

static void note_signal(int number)
{
    (void)number;
    signals_caught++;
    signals_elsewhere += gettid() != getpid();
}

/* Without SA_RESTART, so that every blocking call is interrupted. */
static void catch_signal(int number)
{
    assert_ok(sigaction(number, &(struct sigaction){.sa_handler = note_signal}, NULL));
}

static int outlast_some_signals(void *done)
{
    for (unsigned enough = signals_caught + 5; signals_caught < enough; nap())
        continue;
    return count_job(done);
}

static void start_a_storm(void)
{
    /* ThreadSanitizer holds a handler back until the thread leaves a raw system call. */
    if (THREAD_SANITIZER)
        child_skip();
    timer_t timer;
    catch_signal(SIGUSR1);
    assert_ok(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGUSR1}, &timer));
    assert_ok(timer_settime(timer, 0, &(struct itimerspec){{0, 300000}, {0, 300000}}, NULL));
}

static void wait_in_a_storm_of_signals(void *arg)
{
    (void)arg;
    start_a_storm();
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n");
    paddock_group *group = group_named(pool, NULL);
    atomic_uint done = 0;
    paddock_task task;
    run_job(group, outlast_some_signals, &done);
    assert_int_equal(done, 1);
    assert_ok(paddock_task_submit(&task, group, outlast_some_signals, &done, NULL));
    assert_int_equal(paddock_task_wait(task, NULL), PADDOCK_OK);
    assert_ok(paddock_submit(group, outlast_some_signals, &done));
    assert_ok(paddock_pool_wait_for(pool, 1000000 * MILLISECOND));
    assert_int_equal(done, 3);

    uint64_t start = paddock_now();
    assert_int_equal(paddock_pool_join_for(pool, 5 * MILLISECOND), -ETIMEDOUT);
    assert_true(paddock_now() - start >= 5 * MILLISECOND);
    assert_ok(paddock_pool_resize(pool, 4, NULL));
    assert_ok(paddock_submit(group, outlast_some_signals, &done));
    assert_ok(paddock_pool_free(pool));
    assert_int_equal(done, 4);
    assert_int_equal(signals_elsewhere, 0);
}

TEST(signals_neither_cut_a_wait_short_nor_stretch_a_timeout)
{
    in_child(wait_in_a_storm_of_signals, NULL);
}

static void load_in_a_storm_of_signals(void *root)
{
    char path[PATH_MAX];
    paddock_settings *settings;
    snprintf(path, sizeof path, "%s/fifo", (char *)root);
    assert_ok(mkfifo(path, 0600));
    start_a_storm();
    assert_int_equal(paddock_settings_load(&settings, path, NULL), -ENXIO);
}

TEST(signals_do_not_keep_a_load_waiting_for_a_pipes_writer)
{
    char *root = root_new();
    int status = child_run(load_in_a_storm_of_signals, root);
    root_free(root);
    child_judge(status);
}

/* The host blocks SIGTERM only after making the pool. A thread that had it open would die of it. */
static void take_a_signal_with_sigwait(void *arg)
{
    (void)arg;
    paddock_pool *pool = pool_from("[pool]\nworkers = 2\n[group a]\ndedicated = 1\n");
    assert_ok(paddock_pool_resize(pool, 3, NULL));
    sigset_t set;
    int number;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    assert_ok(pthread_sigmask(SIG_BLOCK, &set, NULL));
    assert_ok(kill(getpid(), SIGTERM));
    run_job(group_named(pool, "a"), job_nothing, NULL);
    assert_ok(sigwait(&set, &number));
    assert_ok(paddock_pool_free(pool));
}

TEST(no_thread_of_a_pool_takes_the_hosts_signals)
{
    in_child(take_a_signal_with_sigwait, NULL);
}

TEST(every_descriptor_is_close_on_exec_and_is_closed_with_its_pool)
{
    unsigned all = open_descriptors(false);
    unsigned inherited = open_descriptors(true);
    struct busy busy;
    make_busy(&busy);
    assert_true(open_descriptors(false) > all);
    for (int look = 0; look < 20; look++)
        assert_int_equal(open_descriptors(true), inherited);
    end_busy(&busy);
    assert_int_equal(open_descriptors(false), all);
}

static int call_exit(void *arg)
{
    (void)arg;
    exit(0);
}

static void exit_with_a_live_pool(void *from_a_job)
{
    static struct busy busy;
    static struct hold hold;
    make_busy(&busy);
    hold_workers(&hold, group_named(busy.pool, NULL), 1);
    if (!from_a_job)
        exit(0);
    assert_ok(paddock_submit(group_named(busy.pool, NULL), call_exit, NULL));
    paddock_pool_wait(busy.pool);
    fail();
}

TEST(a_process_can_exit_with_a_live_pool_even_from_a_job)
{
    /* ThreadSanitizer waits a second at each exit for races to show. */
    if (THREAD_SANITIZER)
        skip();
    in_child(exit_with_a_live_pool, NULL);
    in_child(exit_with_a_live_pool, JOB_CODE(true));
}

static paddock_capabilities capabilities_here(void)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    paddock_capabilities capabilities;
    assert_ok(paddock_pool_capabilities(pool, &capabilities));
    assert_ok(paddock_pool_free(pool));
    return capabilities;
}

static void *outlive_the_main_thread(void *before)
{
    AWAIT(access("/proc/self/cwd", F_OK) != 0);
    assert_string_equal(capabilities_here().notes, ((paddock_capabilities *)before)->notes);
    _exit(0);
}

static void end_the_main_thread(void *before)
{
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, outlive_the_main_thread, before));
    pthread_exit(NULL);
}

TEST(a_pool_sees_its_limits_after_the_main_thread_has_ended)
{
    static paddock_capabilities before;
    skip_if_emulated();
    before = capabilities_here();
    in_child(end_the_main_thread, &before);
}

static void do_what_goes_wrong(void *descriptor)
{
    int output = *(int *)descriptor;
    assert_true(dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0);
    paddock_pool *pool = pool_from("[group a]\ncpus = 8000\nnode = 999\nmemory = node\n");
    assert_ok(paddock_submit(group_named(pool, "a"), job_return, JOB_CODE(1)));
    assert_true(paddock_pool_reload(pool, "/", NULL) < 0);
    assert_true(
        pool_reconfigure(pool, "[group b]\ndedicated = 1\ncgroup = /paddock-test-absent\n").code <
        0);
    assert_int_equal(paddock_pool_free(pool), 1);
    fflush(NULL);
}

TEST(the_library_never_prints)
{
    char said[256] = "";
    int output = memfd_create("output", MFD_CLOEXEC);
    in_child(do_what_goes_wrong, &output);
    assert_true(pread(output, said, sizeof said - 1, 0) >= 0);
    close(output);
    assert_string_equal(said, "");
}
