/* How outcomes reach a port's callbacks and handlers. */
#include "task/owner.h"

#include <fcntl.h>
#include <sys/epoll.h>

static struct handled errors, cancels, idles, finals;

TEST_ON(ANY_POOL, a_callback_gets_the_outcome_on_the_owner_and_its_data_is_then_disposed)
{
    first.code = FAILURE;
    first.without_handle = true;
    EXPECT(!port_is_readable());
    START(&first, CALLING_BACK(&first));
    port_await();
    EXPECT_EQUAL(latch_count(&first.callbacks), 0);
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    EXPECT_EQUAL(first.callback_thread, bed.thread);
    EXPECT(first.delivered.outcome == PADDOCK_FAILED && first.delivered.ran);
    EXPECT_EQUAL(first.delivered.code, FAILURE);
    EXPECT(first.cleaned < first.called_back && first.called_back < first.disposed);
    port_drain();
}

TEST_ON(ANY_POOL, a_task_may_have_both_a_handle_and_a_callback)
{
    START(&first, CALLING_BACK(&first));
    START(&second, CALLING_BACK(&second));
    EXPECT_SUCCEEDS(&second);
    EXPECT_OK(paddock_task_release(second.task));
    port_drain();
    EXPECT(first.called_back && second.called_back);
    EXPECT_SUCCEEDS(&first);
}

TEST_ON(SOME_WORKERS, edge_triggered_epoll_misses_no_outcome)
{
    int descriptor = paddock_port_fd(bed.port);
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    EXPECT_EQUAL(fcntl(descriptor, F_GETFD), FD_CLOEXEC);
    assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &event));
    for (unsigned sent = 0; sent < 500;) {
        for (unsigned burst = sent % 7 + 1; burst > 0; burst--, sent++)
            EXPECT_OK(paddock_task_submit(NULL, bed.group, job_nothing, NULL,
                                          &(paddock_task_options){CALLING_BACK(&first)}));
        while (latch_count(&first.callbacks) < sent)
            if (epoll_wait(epoll, &event, 1, -1) == 1)
                EXPECT_OK(paddock_port_dispatch(bed.port, 2));
    }
    close(epoll);
}

static void submit_with_callbacks(unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        EXPECT_OK(paddock_task_submit(NULL, bed.group, job_nothing, NULL,
                                      &(paddock_task_options){CALLING_BACK(&first)}));
}

TEST_ON(ANY_POOL, outcomes_pile_up_without_loss_and_are_dispatched_in_bounded_batches)
{
    enum { COUNT = 5000 };
    submit_with_callbacks(COUNT);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_OK(paddock_port_dispatch(bed.port, 3));
    EXPECT_EQUAL(latch_count(&first.callbacks), 3);
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    EXPECT_EQUAL(latch_count(&first.callbacks), 3 + 1024);
    port_drain();
    EXPECT_EQUAL(latch_count(&first.callbacks), COUNT);
    EXPECT_EQUAL(latch_count(&first.disposals), COUNT);
}

TEST_ON(SOME_WORKERS, dispatch_never_waits)
{
    START_HELD(&first, CALLING_BACK(&first));
    EXPECT(!port_is_readable());
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    EXPECT_EQUAL(latch_count(&first.callbacks), 0);
}

TEST_ON(ANY_POOL, a_wait_runs_no_callbacks)
{
    START(&first, CALLING_BACK(&first), .scope = bed.scope);
    START(&second, AFTER(&first), CALLING_BACK(&second), .run_on_port = true);
    EXPECT_SUCCEEDS(&second);
    EXPECT_OK(paddock_scope_wait(bed.scope));
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT(!first.called_back && !second.called_back);
    port_drain();
    EXPECT(first.called_back && second.called_back);
}

static int no_part(void *arg, size_t begin, size_t end, unsigned participant)
{
    (void)arg, (void)begin, (void)end, (void)participant;
    return FAILURE;
}

TEST_ON(ANY_POOL, a_callback_never_runs_inside_the_call_that_submitted_it)
{
    EXPECT_OK(paddock_loop_submit(NULL, bed.group, &(paddock_loop){.fn = no_part},
                                  &(paddock_task_options){CALLING_BACK(&first)}));
    START(&second, .deadline = 1, CALLING_BACK(&second));
    EXPECT(!first.called_back && !second.called_back);
    port_drain();
    EXPECT(first.called_back && first.delivered.outcome == PADDOCK_OK);
    EXPECT(second.delivered.outcome == PADDOCK_CANCELLED && !second.delivered.ran);
}

TEST_ON(ANY_POOL, without_a_callback_the_error_or_cancelled_handler_gets_the_outcome)
{
    handle_event(PADDOCK_PORT_ERROR, &errors);
    handle_event(PADDOCK_PORT_CANCELLED, &cancels);
    first.code = third.code = FAILURE;
    first.without_handle = true;
    START(&first, .port = bed.port);
    START(&second, .port = bed.port, .deadline = 1);
    START(&third, CALLING_BACK(&third));
    START(&child, AFTER(&third), CALLING_BACK(&child));
    START(&bystander, .port = bed.port, .done_data = &bystander, .dispose = probe_dispose);
    port_drain();
    EXPECT(errors.calls == 1 && errors.arg == &first);
    EXPECT(errors.result.outcome == PADDOCK_FAILED && errors.result.code == FAILURE);
    EXPECT(cancels.calls == 1 && cancels.arg == &second);
    EXPECT_EQUAL(cancels.result.outcome, PADDOCK_CANCELLED);
    EXPECT(third.called_back && child.called_back && bystander.disposed);
}

TEST_ON(ANY_POOL, a_failure_that_nobody_takes_is_returned_by_dispatch_and_ends_the_batch)
{
    first.code = FAILURE;
    first.without_handle = true;
    START(&third, .port = bed.port, .deadline = 1);
    START(&first, .port = bed.port);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    START(&second, CALLING_BACK(&second));
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_EQUAL(paddock_port_dispatch(bed.port, 0), FAILURE);
    EXPECT(!second.called_back);
    port_drain();
    EXPECT(second.called_back);
}

TEST_ON(ANY_POOL, a_refusal_goes_the_way_of_a_failure)
{
    bed_remake_on(FAKE_FLAT(4), "[group pinned]\ncpus = 1\nstrength = required");
    fake_set_fault(bed.fake, FAKE_UNREADABLE);
    first.group = second.group = group_named(bed.pool, "pinned");
    first.without_handle = second.without_handle = true;
    START(&first, .port = bed.port);
    port_await();
    EXPECT_EQUAL(paddock_port_dispatch(bed.port, 0), -ENODEV);
    handle_event(PADDOCK_PORT_ERROR, &errors);
    START(&second, .port = bed.port);
    port_drain();
    EXPECT(errors.calls == 1 && errors.result.outcome == PADDOCK_REFUSED);
}

static void expect_both_delivered(void)
{
    EXPECT(first.called_back && second.called_back);
}

TEST_ON(NO_WORKERS | SEVERAL_WORKERS, idle_comes_once_when_all_is_delivered)
{
    handle_event(PADDOCK_PORT_IDLE, &idles);
    idles.then = expect_both_delivered;
    second.held = true;
    START(&first, CALLING_BACK(&first));
    START(&second, CALLING_BACK(&second));
    EXPECT_SUCCEEDS(&first);
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    EXPECT_EQUAL(idles.calls, 0);
    probe_let_go(&second);
    port_drain();
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    EXPECT(idles.calls == 1 && idles.arg == NULL);

    START(&third, .port = bed.port);
    port_drain();
    EXPECT_EQUAL(idles.calls, 2);
}

static void start_second_calling_back(void)
{
    START(&second, CALLING_BACK(&second));
}

TEST_ON(ANY_POOL, idle_is_put_off_by_what_a_callback_submits)
{
    handle_event(PADDOCK_PORT_IDLE, &idles);
    idles.then = expect_both_delivered;
    first.in_callback = start_second_calling_back;
    START(&first, CALLING_BACK(&first));
    port_drain();
    port_drain();
    EXPECT_EQUAL(idles.calls, 1);
}

static void expect_idle_came_first(void)
{
    EXPECT(first.called_back && was_cleaned(&bystander));
    EXPECT_EQUAL(idles.calls, 1);
}

TEST_ON(ANY_POOL, final_comes_last_and_once_when_the_pool_has_closed_and_finished)
{
    handle_event(PADDOCK_PORT_IDLE, &idles);
    handle_event(PADDOCK_PORT_FINAL, &finals);
    finals.then = expect_idle_came_first;
    bed_pause();
    START(&first, CALLING_BACK(&first));
    START(&bystander, AFTER(&first));
    EXPECT_OK(paddock_pool_close(bed.pool));
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    bed_resume();
    while (finals.calls == 0 && !expect_missed()) {
        port_await();
        EXPECT_OK(paddock_port_dispatch(bed.port, 1));
    }
    EXPECT_OK(paddock_pool_join(bed.pool));
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    EXPECT(!port_is_readable());
    EXPECT_EQUAL(finals.calls, 1);
}

static void free_the_pool(void)
{
    EXPECT_OK(paddock_pool_free(bed.pool));
    bed.pool = NULL;
}

TEST_ON(ANY_POOL, the_final_handler_can_free_the_pool)
{
    handle_event(PADDOCK_PORT_FINAL, &finals);
    finals.then = free_the_pool;
    START(&first, CALLING_BACK(&first));
    EXPECT_OK(paddock_pool_close(bed.pool));
    while (bed.pool && !expect_missed()) {
        port_await();
        EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    }
    EXPECT(first.called_back);
    EXPECT_EQUAL(paddock_port_dispatch(bed.port, 0), -ESHUTDOWN);
}

static void close_the_pool(void)
{
    EXPECT_OK(paddock_pool_close(bed.pool));
}

TEST_ON(ANY_POOL, closing_a_quiet_pool_wakes_the_loop_for_final)
{
    handle_event(PADDOCK_PORT_FINAL, &finals);
    START(&first, .port = bed.port);
    port_drain();
    EXPECT_EQUAL(finals.calls, 0);
    on_another_thread(close_the_pool);
    port_await();
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    EXPECT_EQUAL(finals.calls, 1);
}

TEST_ON(ANY_POOL, a_handler_replaces_the_last_one_and_null_clears_it)
{
    static struct handled replaced;
    handle_event(PADDOCK_PORT_ERROR, &replaced);
    first.code = second.code = FAILURE;
    first.without_handle = second.without_handle = true;
    START(&first, .port = bed.port);
    handle_event(PADDOCK_PORT_ERROR, &errors);
    EXPECT_EQUAL(replaced.disposals, 1);
    port_drain();
    EXPECT_OK(paddock_port_on(bed.port, PADDOCK_PORT_ERROR, NULL, NULL, NULL));
    START(&second, .port = bed.port);
    port_await();
    EXPECT_EQUAL(paddock_port_dispatch(bed.port, 0), FAILURE);
    EXPECT(replaced.calls == 0 && errors.calls == 1 && errors.disposals == 1);
}

TEST_ON(ANY_POOL, a_new_handler_is_told_nothing_of_the_past)
{
    START(&first, .port = bed.port, .deadline = 1);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    handle_event(PADDOCK_PORT_CANCELLED, &cancels);
    handle_event(PADDOCK_PORT_IDLE, &idles);
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    EXPECT_EQUAL(cancels.calls + idles.calls, 0);
}

static void clear_the_idle_handler(void)
{
    EXPECT_OK(paddock_port_on(bed.port, PADDOCK_PORT_IDLE, NULL, NULL, NULL));
    EXPECT_EQUAL(idles.disposals, 0); /* its caller may still use the data */
}

TEST_ON(ANY_POOL, a_handler_that_replaces_itself_keeps_its_data_until_it_returns)
{
    handle_event(PADDOCK_PORT_IDLE, &idles);
    idles.then = clear_the_idle_handler;
    START(&first, .port = bed.port);
    port_drain();
    EXPECT(idles.calls == 1 && idles.disposals == 1);
}

static void expect_an_undelivered_outcome_holds_the_place(void)
{
    first.in_callback = start_second_calling_back;
    START(&first, CALLING_BACK(&first));
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_EQUAL(TRY_START(&third), -EAGAIN);
    port_drain();
    EXPECT(second.accepted);
}

TEST_ON(ANY_POOL, an_outcome_holds_its_place_in_the_groups_limit_until_just_before_its_callback)
{
    bed_remake("[group default]\nlimit = 1");
    expect_an_undelivered_outcome_holds_the_place();
}

TEST_ON(ANY_POOL, an_outcome_holds_its_place_in_the_pools_limit_until_just_before_its_callback)
{
    bed_remake("limit = 1");
    expect_an_undelivered_outcome_holds_the_place();
}

TEST_ON(ANY_POOL, an_outcome_is_delivered_after_its_group_and_scope_were_freed)
{
    first.group = group_made(bed.pool, (paddock_group_settings){"brief", .limit = 1});
    START(&first, .scope = bed.scope, CALLING_BACK(&first));
    EXPECT_OK(paddock_group_free(first.group));
    EXPECT_OK(paddock_scope_free(bed.scope));
    bed.scope = NULL;
    port_drain();
    EXPECT(first.called_back && first.disposed);
}

/* The program is linked so that these stand in for the real ones. */
static _Thread_local unsigned allocations;
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size), *__wrap_realloc(void *old, size_t size);

void *__wrap_malloc(size_t size)
{
    allocations++;
    return __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    allocations++;
    return __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
    allocations++;
    return __real_realloc(old, size);
}

TEST_ON(NO_WORKERS, delivery_allocates_nothing)
{
    run_job(bed.group, job_nothing, NULL); /* a thread may allocate when it first runs a job */
    submit_with_callbacks(5000);
    EXPECT(allocations > 0);
    allocations = 0;
    port_drain();
    EXPECT_EQUAL(latch_count(&first.callbacks), 5000);
    EXPECT_EQUAL(allocations, 0);
}
