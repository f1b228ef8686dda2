"""Sizes, shapes and options outside the main table, each as a multiple of its base case."""

from cases import Case, Target, multiples, paddock
from rows import REQUIRED, graph_case, sizes

SUBMIT = "submit count=200000"


def named(key: str, values: str) -> dict[str, str]:
    return {value: f"{key}={value}" for value in values.split()}


def jobs() -> list[Case]:
    counts = sizes(1_000_000, 1, 10, 100, 1000, 10_000, 100_000, 10_000_000)
    lengths = {
        f"{work:,} ns": f"work={work} count={20_000_000 // work}"
        for work in (1_000_000, 100_000, 10_000, 1000, 100)
    }
    return [
        multiples("plain jobs by number, a job", "submit", "ns", counts),
        multiples("tasks by number, a task", "submit form=tasks", "ns", counts),
        multiples("batches by size, a job", f"{SUBMIT} form=batch", "ns",
                  sizes(256, 1, 4, 16, 4096, 200_000, key="batch")),
        multiples("groups, a job", SUBMIT, "ns", sizes(1, 2, 8, 64, 256, 1024, key="groups")),
        multiples("producers, a job", SUBMIT, "ns", sizes(1, 2, 8, 64, key="producers")),
        multiples("20 ms of work in all, by the length of a job", "submit", "ms", lengths),
    ]  # fmt: skip


def options() -> list[Case]:
    of_groups = {
        "defaults": "",
        "pool limit": "pool.limit=1000000000",
        "group limit": "group.limit=1000000000",
        "concurrency 1": "group.concurrency=1",
        "concurrency 2 of 4 workers": "group.concurrency=2 threads=4",
        "a dedicated worker": "group.dedicated=1",
        "dedicated only": "group.dedicated=1 group.shared=no",
        "time shares": "pool.share=time",
        "time shares, 8 groups": "pool.share=time groups=8",
        "locality reuse": "group.locality=reuse",
        "locality spread": "group.locality=spread",
        "cost heavy": "group.cost=heavy",
        "preferred CPUs": "group.cpus=+0",
        "required CPUs": REQUIRED,
        "pacing on": "pool.pacing=on",
        "no spinning": "pool.spin=0",
        "no workers": "pool.workers=none",
        "64 workers": "threads=64",
        "from inside a job": "inside=1",
        "status read 1000 times a second": "observe=1",
        "profiling, buffer full": "profile=4096",
        "profiling, drained": "profile=65536 observe=1",
    }
    of_tasks = {
        "handles": "form=handles",
        "deadline": "deadline=1",
        "scope": "scope=1",
        "cleanup": "cleanup=1",
        "mixed urgency": "urgency=1",
        "cost of its own": "heavy=1",
        "label": "label=1",
        "8 producers": "producers=8",
        "64 groups": "groups=64",
    }
    return [
        multiples("plain jobs by option, a job", SUBMIT, "ns", of_groups),
        multiples("tasks by option, a task", f"{SUBMIT} form=tasks", "ns", of_groups | of_tasks),
    ]


def tasks() -> list[Case]:
    pools = {"defaults": "", "1 worker": "threads=1", "64 workers": "threads=64"}
    pools |= {"1024 groups": "groups=1024", "concurrency 1": "group.concurrency=1"}
    flights = sizes(100_000, 1, 16, 1000, key="flight")
    flights["flight 1"] += " count=2000"
    cancels = named("kind", "cancel cancel-each")
    return [
        multiples("round trips", "roundtrip", "ns", pools),
        multiples("fib(30) with forks", "fork", "ms", pools),
        multiples("fib(25) with child tasks", "fork children=1 n=25", "ms", pools),
        multiples("ports by jobs in flight, a job", "port", "ns", flights),
        multiples("cancel 100,000 by scope or handle", "cliff count=100000", "us", cancels),
    ]


def loops() -> list[Case]:
    calls = named("call", "for loop_run loop_submit for_each map_run map_submit")
    grains = {f"grain {grain}": f"call=loop_run grain={grain}" for grain in (1, 16, 1024)}
    pools = {"64 workers": "threads=64", "concurrency 1": "group.concurrency=1"}
    return [
        multiples(f"{count:,} {items} items, a loop", f"loop items={items} count={count}", "ns",
                  calls | grains | pools)
        for items, count in (("trivial", 10), ("trivial", 100_000), ("uneven", 1000))
    ]  # fmt: skip


def graphs() -> list[Case]:
    shapes = "fan-out fan-in tree reduction layers random"
    variants = named("shape", f"chain wavefront {shapes}") | {
        "random, 8 edges a task": "shape=random degree=8",
        "layers of 4": "shape=layers width=4",
        "chain of 100": "count=100",
        "chain of a million": "count=1000000",
        "wavefront in a scope": "shape=wavefront scope=1",
        "wavefront built in a task": "shape=wavefront inside=1",
        "wavefront, 64 workers": "shape=wavefront threads=64",
    }
    return [multiples("graphs by shape, a task", "graph", "ns", variants)] + [
        graph_case(shape, None) for shape in shapes.split()
    ]


def calls() -> list[Case]:
    cheap = "status now wait help lookup ref scope port cpuset policy summary label profile"
    dear = "pool load write reload apply refresh resize group context statuses metrics"
    pump = {"pump": "call=pump pool.workers=none"}
    by_groups = sizes(1, 32, 1024, key="groups")
    return [
        multiples("calls on a quiet pool", "call", "ns", named("call", cheap) | pump),
        multiples("calls that read or write files", "call", "ns", named("call", "topology trace")),
    ] + [
        multiples(f"{call}, by number of groups", f"call call={call} seconds=0.02", "ns", by_groups)
        for call in f"{dear} wait lookup".split()
    ]


def flat() -> list[Case]:
    title = "100 million tasks, half of them cancelled: memory after them over memory after 1%"
    return [Case(title, "flat", ("growth", "ns"), [paddock()], [Target("at_most", 1.1)], once=True)]


def table() -> dict[str, list[Case]]:
    rows = (jobs, options, tasks, loops, graphs, calls, flat)
    return {f"wide-{row.__name__}": row() for row in rows}
