/* A thread that keeps a few numbered jobs queued in each group. The jobs sleep instead of
 * computing, because one emulating thread runs all of the guest's CPUs. */
#include "guest/load.h"

#include "guest/guest.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_LANES = 8, TICKETS = 4, JOB_MICROSECONDS = 4000 };

struct ticket {
    struct lane *lane;
    unsigned epoch; /* when it was submitted */
    atomic_bool out;
};

/* One group's part of the load. */
struct lane {
    paddock_group *group;
    bool required;
    struct cpus_text cpus;
    struct ticket tickets[TICKETS];
    unsigned accepted, turned_away; /* the feeder's own */
    atomic_uint ran, refused;
    atomic_uint judged, misplaced;
    atomic_uint surprises; /* a second end, or an error or outcome that has no cause here */
};

struct load {
    paddock_pool *pool;
    struct lane lanes[MOST_LANES];
    size_t lane_count;
    pthread_t feeder;
    atomic_bool stopping;
};

static void hand_in(struct ticket *ticket, atomic_uint *count)
{
    atomic_fetch_add(count, 1);
    if (!atomic_exchange(&ticket->out, false))
        atomic_fetch_add(&ticket->lane->surprises, 1);
}

/* The kernel may change a mask just after the pool has verified it. So a job is judged only if no
 * change overlapped the time from its submission to its own look. */
static int run_ticket(void *arg)
{
    struct ticket *ticket = arg;
    struct lane *lane = ticket->lane;
    paddock_cpuset mask = observe_own_mask();
    if (lane->required && ticket->epoch % 2 == 0 && ticket->epoch == guest_epoch()) {
        atomic_fetch_add(&lane->judged, 1);
        atomic_fetch_add(&lane->misplaced, !observe_is(mask, lane->cpus.text));
    }
    usleep(JOB_MICROSECONDS);
    hand_in(ticket, &lane->ran);
    return 0;
}

static void note_failure(void *data, paddock_fn *fn, void *arg, paddock_result result)
{
    struct lane *lane = data;
    if (fn == run_ticket && lane->required && result.outcome == PADDOCK_REFUSED && !result.ran)
        hand_in(arg, &lane->refused);
    else
        atomic_fetch_add(&lane->surprises, 1);
}

static void refill(struct lane *lane)
{
    for (struct ticket *ticket = lane->tickets; ticket < lane->tickets + TICKETS; ticket++) {
        if (atomic_exchange(&ticket->out, true))
            continue;
        ticket->lane = lane;
        ticket->epoch = guest_epoch();
        int result = paddock_submit(lane->group, run_ticket, ticket);
        if (result == 0) {
            lane->accepted++;
            continue;
        }
        atomic_store(&ticket->out, false);
        lane->turned_away++;
        atomic_fetch_add(&lane->surprises, !lane->required || result != -ENODEV);
    }
}

static void *feed(void *arg)
{
    struct load *load = arg;
    while (!atomic_load(&load->stopping)) {
        for (size_t i = 0; i < load->lane_count; i++)
            refill(&load->lanes[i]);
        usleep(2 * JOB_MICROSECONDS);
    }
    return NULL;
}

struct load *load_start(paddock_pool *pool)
{
    struct load *load = calloc(1, sizeof *load);
    assert_non_null(load);
    paddock_status groups[MOST_LANES];
    int count = paddock_pool_statuses(pool, groups, MOST_LANES);
    assert_in_range(count, 1, MOST_LANES);
    load->pool = pool;
    load->lane_count = (size_t)count;
    for (size_t i = 0; i < load->lane_count; i++) {
        struct lane *lane = &load->lanes[i];
        lane->group = group_named(pool, groups[i].name);
        lane->required = policy_of(lane->group).strength == PADDOCK_REQUIRED;
        lane->cpus = cpus_text(policy_of(lane->group).cpus);
        assert_ok(paddock_group_on_failure(lane->group, note_failure, lane));
    }
    assert_ok(pthread_create(&load->feeder, NULL, feed, load));
    load_await_progress(load);
    return load;
}

void load_await_progress(struct load *load)
{
    unsigned before[MOST_LANES];
    for (size_t i = 0; i < load->lane_count; i++)
        before[i] = atomic_load(&load->lanes[i].ran);
    for (size_t i = 0; i < load->lane_count; i++) {
        struct lane *lane = &load->lanes[i];
        /* More than were out already, so that one was submitted after this call began. */
        EVENTUALLY(atomic_load(&lane->ran) > before[i] + TICKETS ||
                   observe_is(policy_of(lane->group).cpus, ""));
    }
}

static void settle(const struct lane *lane)
{
    paddock_status status = status_of(lane->group);
    print_message("%s: %u accepted, %u refused, %u turned away, %u masks judged\n", status.name,
                  lane->accepted, lane->refused, lane->turned_away, lane->judged);
    assert_int_equal(lane->surprises, 0);
    assert_int_equal(lane->misplaced, 0);
    assert_int_equal(lane->judged > 0, lane->required);
    assert_int_equal(lane->ran + lane->refused, lane->accepted);

    /* The test's own jobs are counted too, and they all succeed. */
    assert_int_equal(status.refused, lane->refused);
    assert_int_equal(status.submitted, status.succeeded + status.refused);
    assert_true(status.succeeded >= lane->ran);
    assert_true(status.rejected >= lane->turned_away);
    assert_int_equal(status.queued + status.running + status.failed + status.cancelled, 0);
}

void load_finish(struct load *load)
{
    atomic_store(&load->stopping, true);
    assert_ok(pthread_join(load->feeder, NULL));
    assert_ok(paddock_pool_wait(load->pool));
    for (size_t i = 0; i < load->lane_count; i++)
        settle(&load->lanes[i]);
    assert_ok(paddock_pool_free(load->pool));
    free(load);
}
