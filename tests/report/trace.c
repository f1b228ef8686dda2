/* Traces, read back with a JSON parser. */
#include "report/reports.h"

#include <jansson.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static json_t *parsed(char *text)
{
    json_error_t error;
    json_t *trace = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    if (!trace)
        fail_msg("line %d: %s", error.line, error.text);
    free(text);
    return trace;
}

static json_t *trace_of(paddock_pool *pool)
{
    return parsed(report_text(paddock_profile_write_trace, pool));
}

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static json_int_t integer_at(const json_t *object, const char *key)
{
    assert_true(json_is_integer(json_object_get(object, key)));
    return json_integer_value(json_object_get(object, key));
}

/* In nanoseconds. */
static long long time_at(const json_t *record, const char *key)
{
    assert_true(json_is_number(json_object_get(record, key)));
    return llround(json_number_value(json_object_get(record, key)) * 1000);
}

static json_t *args_of(const json_t *record)
{
    return json_object_get(record, "args");
}

/* Returns the next record of this phase from *index on, or NULL. A NULL name matches any. */
static json_t *next(const json_t *trace, size_t *index, const char *phase, const char *name)
{
    json_t *record;
    while ((record = json_array_get(json_object_get(trace, "traceEvents"), (*index)++))) {
        if (strcmp(text_at(record, "ph"), phase) == 0 &&
            (!name || strcmp(text_at(record, "name"), name) == 0))
            break;
    }
    return record;
}

static json_t *only(const json_t *trace, const char *phase, const char *name)
{
    size_t index = 0;
    json_t *record = next(trace, &index, phase, name);
    assert_non_null(record);
    assert_null(next(trace, &index, phase, name));
    return record;
}

static const char *name_of_thread(const json_t *trace, json_int_t thread)
{
    size_t index = 0;
    for (json_t *record; (record = next(trace, &index, "M", "thread_name"));) {
        if (integer_at(record, "tid") == thread)
            return text_at(args_of(record), "name");
    }
    return "";
}

static paddock_pool *pool_with_a_run(const char *label)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n[group g]\n");
    assert_ok(paddock_profile_start(pool, NULL));
    assert_ok(paddock_profile_frame(pool, 1234567));
    run_labelled(group_named(pool, "g"), label_of(pool, label));
    return pool;
}

static int note_name(void *name)
{
    return pthread_getname_np(pthread_self(), name, 16);
}

TEST(a_trace_names_its_worker_threads_and_groups)
{
    static const char *const groups[] = {"default", "files"};
    paddock_pool *pool =
        pool_from("[pool]\nworkers = 1\n[group files]\ndedicated = 1\nshared = no\n");
    assert_ok(paddock_profile_start(pool, NULL));
    char names[2][16];
    for (size_t i = 0; i < 2; i++)
        run_job(group_named(pool, groups[i]), note_name, names[i]);
    json_t *trace = trace_of(pool);
    for (size_t i = 0; i < 2; i++) {
        json_t *run = only(trace, "X", groups[i]);
        assert_int_equal(integer_at(run, "pid"), getpid());
        assert_string_equal(text_at(args_of(run), "group"), groups[i]);
        assert_string_equal(name_of_thread(trace, integer_at(run, "tid")), names[i]);
    }
    assert_string_not_equal(names[0], names[1]);
    json_decref(trace);
    assert_ok(paddock_pool_free(pool));
}

TEST(an_awkward_label_comes_out_intact_in_a_trace_with_its_group_and_frame)
{
    paddock_pool *pool = pool_with_a_run(AWKWARD_LABEL);
    json_t *trace = trace_of(pool);
    json_t *records[] = {only(trace, "X", AWKWARD_LABEL), only(trace, "b", "queued in g")};
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        assert_string_equal(text_at(args_of(records[i]), "label"), AWKWARD_LABEL);
        assert_string_equal(text_at(args_of(records[i]), "group"), "g");
        assert_int_equal(integer_at(args_of(records[i]), "frame"), 1234567);
    }
    json_decref(trace);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_label_that_is_not_utf8_still_makes_valid_json)
{
    paddock_pool *pool = pool_with_a_run("caf\xE9\"");
    json_t *trace = trace_of(pool);
    only(trace, "X", "caf\\xe9\"");
    json_decref(trace);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_trace_says_which_context_a_group_is_of)
{
    paddock_pool *pool = pool_with_a_run("host");
    paddock_context *context;
    paddock_group *group;
    assert_ok(paddock_context_new(&context, pool, NULL, NULL));
    assert_ok(
        paddock_context_group_new(&group, context, &(paddock_group_settings){.name = "g"}, NULL));
    run_labelled(group, label_of(pool, "guest"));
    unsigned number = status_of(group).context;
    assert_ok(paddock_context_free(context));

    json_t *trace = trace_of(pool), *guest = args_of(only(trace, "X", "guest"));
    assert_int_equal(integer_at(guest, "context"), number);
    assert_string_equal(text_at(guest, "group"), "g");
    assert_null(json_object_get(args_of(only(trace, "X", "host")), "context"));
    only(trace, "b", "queued in g");
    json_decref(trace);
    assert_ok(paddock_pool_free(pool));
}

static int note_time(void *time)
{
    *(uint64_t *)time = paddock_now();
    return 0;
}

TEST(a_trace_counts_microseconds_from_its_origin_in_any_locale)
{
    paddock_pool *pool = pool_with_a_run("earlier");
    uint64_t time;
    run_job(group_named(pool, NULL), note_time, &time);
    json_t *trace = parsed(report_text_with_commas(paddock_profile_write_trace, pool));
    json_t *run = only(trace, "X", "default");
    long long start =
        integer_at(json_object_get(trace, "otherData"), "origin_ns") + time_at(run, "ts");
    assert_in_range(time, start, start + time_at(run, "dur"));
    assert_true((uint64_t)(start + time_at(run, "dur")) <= paddock_now());
    json_decref(trace);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_trace_drains_the_buffer_and_gives_the_epoch_and_the_dropped_count)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = none\n");
    start_with_capacity(pool, 1);
    start_with_capacity(pool, 4);
    submit_many(group_named(pool, NULL), job_nothing, NULL, 7);
    assert_int_equal(paddock_pool_pump(pool, 7), 7);
    json_t *trace = trace_of(pool), *about = json_object_get(trace, "otherData");
    assert_int_equal(integer_at(about, "epoch"), profile_of(pool).epoch);
    assert_int_equal(integer_at(about, "dropped"), 10);
    assert_string_equal(name_of_thread(trace, gettid()), "caller");
    assert_int_equal(profile_of(pool).held, 0);
    json_decref(trace);
    assert_ok(paddock_pool_free(pool));
}

TEST(a_pool_that_is_not_profiled_writes_a_valid_empty_trace)
{
    paddock_pool *pool = pool_from("[pool]\nworkers = 1\n");
    run_job(group_named(pool, NULL), job_nothing, NULL);
    json_t *trace = trace_of(pool);
    only(trace, "M", "process_name");
    assert_int_equal(json_array_size(json_object_get(trace, "traceEvents")), 1);
    json_decref(trace);
    assert_ok(paddock_pool_free(pool));
}

static int do_no_range(void *arg, size_t begin, size_t end)
{
    (void)arg, (void)begin, (void)end;
    return 0;
}

static int wait_for_a_child(void *group)
{
    paddock_task child;
    return paddock_task_submit(&child, group, job_nothing, NULL, NULL) ||
           paddock_task_wait(child, NULL) || paddock_task_release(child) ||
           paddock_for(group, 100, do_no_range, NULL, NULL);
}

/* Returns how deep the slices go. They must come in order, thread by thread. */
static size_t assert_slices_nest(const json_t *trace)
{
    long long ends[16], last_start = 0;
    size_t depth = 0, deepest = 0, index = 0;
    json_int_t thread = 0;
    for (json_t *slice; (slice = next(trace, &index, "X", NULL));) {
        long long start = time_at(slice, "ts"), end = start + time_at(slice, "dur");
        if (integer_at(slice, "tid") != thread)
            thread = integer_at(slice, "tid"), depth = 0, last_start = 0;
        assert_true(start >= last_start);
        while (depth > 0 && ends[depth - 1] <= start)
            depth--;
        assert_true(depth < COUNT_OF(ends) && (depth == 0 || end <= ends[depth - 1]));
        ends[depth++] = end;
        last_start = start;
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

/* Returns how many there are. */
static size_t assert_delays_pair_up(const json_t *trace)
{
    json_t *seen = json_object();
    size_t index = 0;
    for (json_t *begin; (begin = next(trace, &index, "b", NULL));) {
        json_t *end = next(trace, &index, "e", text_at(begin, "name"));
        const char *id = text_at(json_object_get(begin, "id2"), "local");
        assert_string_equal(text_at(json_object_get(end, "id2"), "local"), id);
        assert_true(time_at(begin, "ts") <= time_at(end, "ts"));
        assert_null(json_object_get(seen, id));
        json_object_set_new(seen, id, json_true());
    }
    size_t count = json_object_size(seen);
    json_decref(seen);
    return count;
}

TEST(the_slices_of_a_thread_nest_however_queue_delays_overlap_them)
{
    static const char *const workers[] = {"none", "1", "3"};
    enum { PARENTS = 50 };
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        paddock_pool *pool = pool_from("[pool]\nworkers = %s\n", workers[i]);
        paddock_group *group = group_named(pool, NULL);
        start_with_capacity(pool, 20000);
        for (int parent = 0; parent < PARENTS; parent++) {
            assert_ok(paddock_task_submit(NULL, group, wait_for_a_child, group, NULL));
            assert_ok(paddock_submit(group, job_nothing, NULL));
        }
        assert_ok(paddock_pool_wait(pool));
        json_t *trace = trace_of(pool);
        size_t depth = assert_slices_nest(trace);
        if (i < 2) /* one thread runs the parent, its wait and its child */
            assert_true(depth >= 3);
        assert_true(assert_delays_pair_up(trace) >= 3 * PARENTS);
        json_decref(trace);
        assert_ok(paddock_pool_free(pool));
    }
}

TEST(a_trace_that_cannot_be_written_is_an_error)
{
    paddock_pool *pool = pool_with_a_run("lost");
    assert_int_equal(paddock_profile_write_trace(pool, NULL), -EINVAL);
    assert_true(profile_of(pool).held > 0);
    assert_int_equal(report_to_full_device(paddock_profile_write_trace, NULL), -EINVAL);
    assert_int_equal(report_to_full_device(paddock_profile_write_trace, pool), -EIO);
    assert_ok(paddock_pool_free(pool));
}
