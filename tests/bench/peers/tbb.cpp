/* oneTBB. By default an arena has `threads` workers and no slot for the caller; with `joins=1` the
 * caller takes the place of one of them. */
#include "bench/common/peer.h"

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <deque>
#include <optional>
#include <vector>

namespace
{

std::optional<tbb::task_scheduler_handle> scheduler;
std::optional<tbb::global_control> parallelism;
std::optional<tbb::task_arena> arena, urgent_arena;
bool caller_joins;

void start(unsigned threads, bool urgent)
{
    using priority = tbb::task_arena::priority;
    caller_joins = param_flag("joins");
    size_t workers = threads - (caller_joins ? 1 : 0) + param_size("extra", 0);

    /* The limit counts the caller, and by default leaves one worker fewer than there are CPUs. */
    scheduler.emplace(tbb::attach{});
    parallelism.emplace(tbb::global_control::max_allowed_parallelism, workers + 1);
    arena.emplace(static_cast<int>(threads), caller_joins ? 1U : 0U,
                  urgent ? priority::low : priority::normal);
    arena->initialize();
    if (urgent) {
        urgent_arena.emplace(1, 0U, priority::high);
        urgent_arena->initialize();
    }
}

void stop()
{
    urgent_arena.reset();
    arena.reset();
    tbb::finalize(*scheduler);
    parallelism.reset();
}

void post(job_fn *fn, void *arg, bool urgent)
{
    (urgent ? urgent_arena : arena)->enqueue([fn, arg] { fn(arg); });
}

void enqueue_and_wait(size_t begin, size_t end)
{
    tbb::task_group group;
    for (size_t i = begin; i < end; i++)
        arena->enqueue(group.defer([i] { tally_job(tally_arg(i)); }));
    group.wait();
}

void submit(size_t count)
{
    if (!caller_joins) {
        enqueue_and_wait(0, count);
        return;
    }
    arena->execute([count] {
        tbb::task_group group;
        for (size_t i = 0; i < count; i++)
            group.run([i] { tally_job(tally_arg(i)); });
        group.wait();
    });
}

void roundtrip(size_t count)
{
    for (size_t i = 0; i < count; i++)
        enqueue_and_wait(i, i + 1);
}

uint64_t fib_task(unsigned n)
{
    if (n < 2)
        return n;
    uint64_t left = 0;
    tbb::task_group group;
    group.run([&left, n] { left = fib_task(n - 1); });
    uint64_t right = fib_task(n - 2);
    group.wait();
    return left + right;
}

uint64_t fib_invoke(unsigned n)
{
    if (n < 2)
        return n;
    uint64_t left = 0, right = 0;
    tbb::parallel_invoke([&left, n] { left = fib_invoke(n - 1); },
                         [&right, n] { right = fib_invoke(n - 2); });
    return left + right;
}

uint64_t fib(unsigned n)
{
    bool invoke = param_flag("invoke");
    return arena->execute([n, invoke] { return invoke ? fib_invoke(n) : fib_task(n); });
}

template <typename Partitioner> void loops_with(size_t repeats, size_t count, range_fn *fn)
{
    using range = tbb::blocked_range<size_t>;
    arena->execute([=] {
        for (size_t i = 0; i < repeats; i++)
            tbb::parallel_for(
                range(0, count), [fn](const range &part) { fn(nullptr, part.begin(), part.end()); },
                Partitioner());
    });
}

void loops(size_t repeats, size_t count, range_fn *fn)
{
    if (param_flag("static"))
        loops_with<tbb::static_partitioner>(repeats, count, fn);
    else
        loops_with<tbb::auto_partitioner>(repeats, count, fn);
}

/* A lightweight node runs inside its predecessor's call. Every `stride`th is a full node, or a long
 * chain would overflow the stack. */
void run_flow(const struct graph &shape, size_t stride)
{
    using namespace tbb::flow;
    tbb::flow::graph flow;
    std::deque<continue_node<continue_msg>> full;
    std::deque<continue_node<continue_msg, lightweight>> light;
    std::vector<sender<continue_msg> *> senders(shape.count);
    std::vector<receiver<continue_msg> *> roots;

    auto add = [&](auto &nodes, size_t task) {
        auto &node = nodes.emplace_back(flow, [task](const continue_msg &) noexcept {
            graph_job(tally_arg(task));
            return continue_msg();
        });
        senders[task] = &node;
        for (size_t edge = shape.first[task]; edge < shape.first[task + 1]; edge++)
            make_edge(*senders[shape.needs[edge]], node);
        if (shape.first[task] == shape.first[task + 1])
            roots.push_back(&node);
    };
    for (size_t task = 0; task < shape.count; task++) {
        if (task % stride == 0)
            add(full, task);
        else
            add(light, task);
    }
    for (auto *root : roots)
        root->try_put(continue_msg());
    flow.wait_for_all();
}

void run_graph(const graph *shape)
{
    size_t stride = param_flag("lightweight") ? 61 : 1;
    arena->execute([shape, stride] { run_flow(*shape, stride); });
}

constexpr struct peer operations() noexcept
{
    struct peer all = {};
    all.start = start;
    all.stop = stop;
    all.post = post;
    all.submit = submit;
    all.roundtrip = roundtrip;
    all.fib = fib;
    all.loops = loops;
    all.graph = run_graph;
    return all;
}

} // namespace

const struct peer peer = operations();
