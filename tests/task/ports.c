/* A port's owner, the tasks aimed at it, and its end. */
#include "task/owner.h"

#include <fcntl.h>

static struct handled handled;

static void be_refused_as_a_stranger(void)
{
    EXPECT_EQUAL(paddock_port_dispatch(bed.port, 0), -EPERM);
    EXPECT_EQUAL(paddock_port_on(bed.port, PADDOCK_PORT_IDLE, NULL, NULL, NULL), -EPERM);
}

TEST_ON(ANY_POOL, only_the_owner_dispatches_and_sets_handlers)
{
    handle_event(PADDOCK_PORT_IDLE, &handled);
    START(&first, CALLING_BACK(&first));
    port_await();
    on_another_thread(be_refused_as_a_stranger);
    EXPECT(!first.called_back);
    port_drain();
    EXPECT(first.called_back && handled.calls == 1);
}

static void be_refused_inside_a_dispatch(void)
{
    EXPECT_EQUAL(paddock_port_dispatch(bed.port, 0), -EBUSY);
    EXPECT_EQUAL(paddock_port_free(bed.port), -EBUSY);
}

TEST_ON(ANY_POOL, a_callback_can_neither_dispatch_nor_free_its_port)
{
    first.in_callback = be_refused_inside_a_dispatch;
    START(&first, CALLING_BACK(&first));
    START(&second, AFTER(&first), CALLING_BACK(&second));
    port_drain();
    EXPECT(first.called_back && second.called_back);
}

static void help_in_vain(void)
{
    EXPECT_EQUAL(paddock_task_help(handle_of(&first), A_MOMENT, NULL), -ETIMEDOUT);
    EXPECT_EQUAL(paddock_pool_pump(bed.pool, 10), 0);
}

TEST_ON(ANY_POOL, a_task_aimed_at_a_port_runs_in_dispatch_and_nowhere_else)
{
    START(&first, ON_THE_PORT);
    EXPECT(port_is_readable());
    on_another_thread(help_in_vain);
    EXPECT(!has_run(&first));
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    EXPECT_EQUAL(first.thread, bed.thread);
    EXPECT_SUCCEEDS(&first);
}

TEST_ON(ANY_POOL, a_task_aimed_at_a_port_has_prerequisites_children_and_dependents)
{
    parent.body = start_child;
    START(&first);
    START(&parent, AFTER(&first), ON_THE_PORT);
    START(&second, AFTER(&parent), CALLING_BACK(&second));
    while (!second.called_back && !expect_missed()) {
        port_await();
        EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    }
    EXPECT_EQUAL(parent.thread, bed.thread);
    EXPECT(first.cleaned < parent.began && child.cleaned < second.began);
    EXPECT(bed.workers == 0 || (child.thread != bed.thread && second.thread != bed.thread));
}

static int aim_another(void *runs)
{
    latch_raise(runs);
    paddock_task_submit(NULL, bed.group, aim_another, runs,
                        &(paddock_task_options){ON_THE_PORT, .detached = true});
    return 0;
}

TEST_ON(ANY_POOL, tasks_that_keep_aiming_more_do_not_hold_the_event_loop)
{
    aim_another(&first.runs);
    EXPECT_OK(paddock_port_dispatch(bed.port, 10));
    EXPECT(latch_count(&first.runs) > 1 && latch_count(&first.runs) <= 11);
    EXPECT(port_is_readable());
}

TEST_ON(ANY_POOL, a_wait_on_the_owner_runs_the_aimed_tasks_that_it_needs_and_no_others)
{
    START(&bystander, ON_THE_PORT);
    START(&first, ON_THE_PORT);
    START(&second, AFTER(&first));
    START(&third, AFTER(&second), ON_THE_PORT, .scope = bed.scope);
    EXPECT_SUCCEEDS(&second);
    EXPECT_OK(paddock_scope_wait(bed.scope));
    EXPECT(first.thread == bed.thread && third.thread == bed.thread);
    EXPECT(bed.workers == 0 || second.thread != bed.thread);
    EXPECT(!has_run(&bystander));
}

TEST_ON(ANY_POOL, a_wait_for_a_group_or_the_pool_on_the_owner_runs_aimed_tasks_too)
{
    second.group = bed.other;
    START(&first, ON_THE_PORT);
    START(&second, AFTER(&first));
    EXPECT_OK(paddock_group_wait(bed.other));
    START(&third, ON_THE_PORT);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT(first.thread == bed.thread && third.thread == bed.thread);
}

static void hop_to_the_owner_and_back(void)
{
    bed_settle();
    START(&child, ON_THE_PORT, .detached = true);
    EXPECT_SUCCEEDS(&child);
}

TEST_ON(ANY_POOL, the_owner_runs_an_aimed_task_that_the_job_it_waits_for_is_waiting_for)
{
    in_a_task(hop_to_the_owner_and_back);
    EXPECT_EQUAL(child.thread, bed.thread);
}

static void start_and_wait_for_an_aimed_child(void)
{
    START(&child, ON_THE_PORT);
    START(&grandchild, AFTER(&child));
    EXPECT_SUCCEEDS(&grandchild);
}

TEST_ON(ANY_POOL, an_aimed_task_or_a_callback_can_wait_for_another_aimed_task)
{
    first.body = start_and_wait_for_an_aimed_child;
    START(&first, ON_THE_PORT);
    EXPECT_OK(paddock_port_dispatch(bed.port, 0));
    EXPECT_SUCCEEDS(&first);

    child = grandchild = (struct probe){0};
    second.in_callback = start_and_wait_for_an_aimed_child;
    START(&second, CALLING_BACK(&second));
    port_drain();
    EXPECT_EQUAL(child.thread, bed.thread);
}

static void close_the_port(void)
{
    EXPECT_OK(paddock_port_close(bed.port));
}

TEST_ON(ANY_POOL, a_closed_port_refuses_new_work)
{
    on_another_thread(close_the_port);
    close_the_port();
    EXPECT_EQUAL(TRY_START(&first, CALLING_BACK(&first)), -ESHUTDOWN);
    EXPECT_EQUAL(TRY_START(&second, ON_THE_PORT), -ESHUTDOWN);
    EXPECT_EQUAL(paddock_port_dispatch(bed.port, 0), -ESHUTDOWN);
    EXPECT_EQUAL(paddock_port_on(bed.port, PADDOCK_PORT_IDLE, NULL, NULL, NULL), -ESHUTDOWN);
    START(&bystander);
    EXPECT_SUCCEEDS(&bystander);
}

TEST_ON(ANY_POOL, closing_a_port_drops_undelivered_outcomes_and_frees_their_places)
{
    bed_remake("limit = 1");
    START(&first, CALLING_BACK(&first));
    EXPECT_SUCCEEDS(&first);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    close_the_port();
    START(&second);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT_EQUAL(paddock_port_dispatch(bed.port, 0), -ESHUTDOWN);
    EXPECT(!port_is_readable());
    EXPECT(!first.called_back && first.disposed);
}

TEST_ON(ANY_POOL, a_task_outlives_its_port_and_its_outcome_is_dropped)
{
    first.asks = true;
    bed_pause();
    START(&first, CALLING_BACK(&first));
    EXPECT_OK(paddock_port_free(bed.port));
    bed.port = NULL;
    bed_resume();
    EXPECT_SUCCEEDS(&first);
    EXPECT_OK(paddock_pool_wait(bed.pool));
    EXPECT(!first.told && !first.called_back && first.disposed);
}

TEST_ON(ANY_POOL, closing_a_port_cancels_the_tasks_aimed_at_it_ready_or_not)
{
    bed_pause();
    START(&first, ON_THE_PORT);
    START(&bystander);
    START(&second, AFTER(&bystander), ON_THE_PORT);
    START(&third, AFTER(&first));
    on_another_thread(close_the_port);
    bed_resume();
    EXPECT_SKIPPED(&third);
    EXPECT_SKIPPED(&second);
    EXPECT_SKIPPED(&first);
    EXPECT_SUCCEEDS(&bystander);
}

TEST_ON(ANY_POOL, a_callback_that_closes_its_port_is_the_last)
{
    first.in_callback = second.in_callback = close_the_port;
    START(&first, CALLING_BACK(&first));
    START(&second, CALLING_BACK(&second));
    EXPECT_OK(paddock_pool_wait(bed.pool));
    paddock_port_dispatch(bed.port, 0);
    EXPECT_EQUAL(latch_count(&first.callbacks) + latch_count(&second.callbacks), 1);
    EXPECT(first.disposed && second.disposed);
}

TEST_ON(ANY_POOL, freeing_a_port_closes_its_descriptor_and_disposes_of_its_handlers)
{
    int descriptor = paddock_port_fd(bed.port);
    handle_event(PADDOCK_PORT_FINAL, &handled);
    EXPECT_OK(paddock_port_free(bed.port));
    bed.port = NULL;
    EXPECT_EQUAL(fcntl(descriptor, F_GETFD), -1);
    EXPECT(handled.calls == 0 && handled.disposals == 1);
}

static void free_the_pool(void)
{
    EXPECT_OK(paddock_pool_free(bed.pool));
    bed.pool = NULL;
}

static void leave_work_for_the_event_loop(void)
{
    handle_event(PADDOCK_PORT_FINAL, &handled);
    START(&first, CALLING_BACK(&first));
    EXPECT_SUCCEEDS(&first);
    START(&second, CALLING_BACK(&second), .run_on_port = true);
    START(&third, AFTER(&second));
}

static void expect_that_work_was_dropped(void)
{
    EXPECT(!first.called_back && !second.called_back && handled.calls == 0);
    EXPECT(first.disposed && second.disposed);
    EXPECT(!has_run(&second) && !has_run(&third));
    EXPECT_EQUAL(paddock_port_dispatch(bed.port, 0), -ESHUTDOWN);
}

TEST_ON(ANY_POOL, freeing_a_pool_on_the_owner_runs_no_callbacks)
{
    leave_work_for_the_event_loop();
    free_the_pool();
    expect_that_work_was_dropped();
}

TEST_ON(ANY_POOL, freeing_a_pool_elsewhere_never_waits_for_the_event_loop)
{
    leave_work_for_the_event_loop();
    on_another_thread(free_the_pool);
    expect_that_work_was_dropped();
}

static void run_a_second_event_loop(void)
{
    paddock_port *port;
    if (!EXPECT_OK(paddock_port_new(&port, bed.pool)))
        return;
    START(&second, .port = port, .run_on_port = true, .done = probe_done, .done_data = &second);
    EXPECT_SUCCEEDS(&second);
    AWAIT(paddock_port_dispatch(port, 0) != 0 || second.called_back);
    EXPECT(second.thread == gettid() && second.callback_thread == gettid());
    EXPECT_OK(paddock_port_free(port));
}

TEST_ON(ANY_POOL, each_of_several_ports_has_its_own_owner_and_work)
{
    START(&first, CALLING_BACK(&first), .run_on_port = true);
    on_another_thread(run_a_second_event_loop);
    EXPECT(!has_run(&first));
    port_drain();
    EXPECT_EQUAL(first.callback_thread, bed.thread);
}

TEST_ON(ONE_WORKER, a_port_needs_an_open_pool_and_valid_arguments)
{
    paddock_port *port;
    EXPECT_EQUAL(paddock_port_new(&port, NULL), -EINVAL);
    EXPECT_EQUAL(paddock_port_new(NULL, bed.pool), -EINVAL);
    EXPECT_EQUAL(paddock_port_on(bed.port, (enum paddock_port_event)4, NULL, NULL, NULL), -EINVAL);
    EXPECT_EQUAL(paddock_port_fd(NULL), -EINVAL);
    EXPECT_EQUAL(paddock_port_dispatch(NULL, 0), -EINVAL);
    EXPECT_EQUAL(paddock_port_close(NULL), -EINVAL);
    EXPECT_EQUAL(paddock_port_free(NULL), -EINVAL);
    EXPECT_OK(paddock_pool_close(bed.pool));
    EXPECT_EQUAL(paddock_port_new(&port, bed.pool), -ESHUTDOWN);
}
