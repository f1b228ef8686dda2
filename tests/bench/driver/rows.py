"""The main table: each row's workloads, peers and targets."""

from cases import Case, Entry, Target, multiples, paddock, peer

# A required group needs a mask to verify, and one that every machine has.
REQUIRED = "group.strength=required group.cpus=+0"


def submit() -> list[Case]:
    batch = "paddock, batches"
    entries = [
        paddock(),
        paddock(batch, "form=batch"),
        peer("tbb", "joins=1", "poll=1"),
        peer("libgomp"),
        peer("libomp"),
        peer("rayon", "joins=1", "poll=1"),
        peer("libuv"),
        peer("mutex"),
    ]
    targets = [
        Target("beats", 2),
        # OpenMP runs most of these jobs on the caller, so the pools that queue them are shown too.
        Target("beats", 2, against=("oneTBB", "Rayon", "libuv", "mutex pool")),
        Target("beats", 4, against=("oneTBB",)),
        Target("beats", 10, batch, ("oneTBB",)),
    ]
    title = "a million empty jobs from one thread, a job"
    return [Case(title, "submit", ("ns", "on_caller"), entries, targets, chart="submit")]


def groups() -> list[Case]:
    spread = {"1 group": "", "8 groups": "groups=8", "64 groups": "groups=64"}
    producers = {"1 producer": "", "2 producers": "producers=2", "8 producers": "producers=8"}
    workers = {"a worker a CPU": "", "64 workers": "threads=64"}
    return [
        multiples("weighted groups, a job", "submit", "ns", spread, 2),
        multiples("several producers, a job", "submit", "ns", producers, 2),
        multiples("too many workers, a job", "submit", "ns", workers, 2),
    ]


def roundtrip(threads: int) -> list[Case]:
    entries = [paddock(), peer("tbb", "", "poll=1"), peer("rayon", "", "poll=1")]
    entries += [peer("libuv"), peer("mutex")]
    entries += [Entry("a cache line there and back", "serial")] if threads > 1 else []
    targets = [Target("beats", 1), Target("beats", 10, against=("libuv", "mutex pool"))]
    title = "one task to a worker and back"
    return [Case(title, "roundtrip", ("ns",), entries, targets, chart="roundtrip")]


def fork() -> list[Case]:
    children = "paddock, child tasks"
    entries = [paddock(), paddock(children, "children=1"), peer("rayon")]
    entries += [peer("tbb", "joins=1", "joins=1 invoke=1"), peer("libgomp"), peer("libomp")]
    targets = [Target("beats", 2, against=("Rayon",)), Target("beats", 3, children, ("oneTBB",))]
    return [Case("fib(30), forking at every call", "fork", ("ms",), entries, targets, chart="fork")]


def loop(threads: int) -> list[Case]:
    inside = "paddock, in a job"
    ours = [paddock(), paddock(inside, "inside=1")]
    splitting = ("rayon", "pthreadpool", "libgomp", "libomp")
    small = Case(
        "1000 trivial items, a loop",
        "loop items=trivial",
        ("ns",),
        [*ours, Entry("serial", "serial"), peer("tbb", "joins=1 static=1", "joins=1")]
        + [peer(program) for program in splitting],
        [Target("beats", 1, entry.name) for entry in ours]
        + [Target("within", 1.25, entry.name, ("serial",)) for entry in ours],
        chart="loop, small",
    )
    ideal = Entry("serial ÷ workers", "serial", scale=1 / threads)
    uneven = Case(
        "a million uneven items, a loop",
        "loop items=uneven",
        ("ns",),
        [*ours, ideal, peer("tbb", "joins=1")]
        + [peer(program, "split=256") for program in splitting],
        [Target("beats")] + [Target("within", 1.03, entry.name, (ideal.name,)) for entry in ours],
        chart="loop, uneven",
    )
    return [small, uneven]


def graph_case(shape: str, bound: float | None, chart: str = "") -> Case:
    entries = [paddock(), peer("tbb", "joins=1", "joins=1 lightweight=1")]
    entries += [peer("libgomp"), peer("libomp")]
    title = f"{shape} of empty tasks, building included, a task"
    targets = [Target("beats", bound)]
    return Case(title, f"graph shape={shape}", ("ns",), entries, targets, chart=chart)


def graph() -> list[Case]:
    return [graph_case(shape, 4, f"graph, {shape}") for shape in ("chain", "wavefront")]


def port() -> list[Case]:
    entries = [paddock(), peer("libuv"), peer("glib")]
    title = "a job and its completion on an event loop, 100,000 in flight"
    targets = [Target("beats", 3, against=("libuv",))]
    return [Case(title, "port", ("ns",), entries, targets, chart="port")]


def light() -> list[Case]:
    entries = [paddock(), peer("libuv"), peer("mutex"), peer("rayon"), peer("tbb")]
    entries += [peer("libgomp", "extra=1"), peer("libomp", "extra=1")]
    metrics = ("cpu", "p50_us")
    targets = [Target("beats", 1, against=("libuv",), metric=metric) for metric in metrics]
    title = "1000 jobs a second of 10 µs"
    return [
        Case(title, "light seconds=1", metrics, entries, targets, chart="light, CPU"),
        Case("an idle pool", "idle seconds=4", ("wakes",), [paddock()], [Target("at_most", 1)],
             once=True),
    ]  # fmt: skip


def two_lanes() -> list[Entry]:
    """The pools that can keep urgent jobs apart."""
    return [
        paddock(),
        peer("tbb", "", "extra=1"),
        Entry("two Rayon pools", "rayon", rival=True),
        Entry("two mutex pools", "mutex", rival=True),
    ]


def isolation() -> list[Case]:
    entries = [*two_lanes(), Entry("one FIFO", "mutex", ("fifo=1",), rival=True)]
    title = "1000 short jobs a second beside a flood of 200 µs jobs"
    metrics = ("p99_us", "p50_us", "flood_rate")
    targets = [Target("beats", 4, against=("oneTBB",))]
    return [Case(title, "isolation", metrics, entries, targets, chart="isolation, p99")]


def quota_case(cpus: float, variant: str, params: str = "", limits: str = "") -> Case:
    """paddock sizes itself by the quota. The others do not, so one oneTBB is also sized by hand."""
    entries = [paddock(params="pool.workers=auto"), peer("tbb")]
    if not variant:
        entries.append(Entry("two mutex pools", "mutex", rival=True))
        entries.append(Entry("oneTBB, sized by hand", "tbb", (f"threads={max(1, int(cpus))}",)))
    targets = [
        Target("beats", 20, against=("oneTBB",)),
        Target("beats", 0.9, against=("oneTBB",), metric="flood_rate"),
        Target("at_most", 1, metric="throttled"),
    ]
    label = f"{cpus:g} CPU{'s' if cpus > 1 else ''}{variant}"
    return Case(
        f"short jobs beside a flood, from when each was due: a quota of {label}",
        f"isolation due=1 warm=0.2 seconds=1.8 {params}",
        ("p99_us", "flood_rate", "throttled"),
        entries,
        targets,
        limits=f"quota={cpus:g} warm=0.2 {limits}",
        chart=label,
    )


def quota() -> list[Case]:
    quotas = (0.5, 1, 1.5)
    return (
        [quota_case(cpus, "") for cpus in quotas]
        + [quota_case(cpus, ", busy neighbour", limits=f"neighbour={cpus / 3:.2f}")
           for cpus in quotas]
        + [quota_case(cpus, ", 5 ms jobs", "flood=5e6 backlog=16") for cpus in quotas]
    )  # fmt: skip


def placed(threads: int) -> list[Case]:
    metrics = ("calls", "moves", "ns")
    # The few calls that first bind each worker come on top of the one for each job.
    calls, moves = Target("at_most", 1.005), Target("at_most", 1, metric="moves")
    cases = [Case("a required group", f"placed {REQUIRED}", metrics, [paddock()], [calls, moves])]
    for strength in ("required", "preferred") if threads > 1 else ():
        title = f"two {strength} groups with disjoint CPUs, alternating"
        command = f"placed groups=2 apart=1 group.strength={strength}"
        cases.append(Case(title, command, metrics, [paddock()], [calls, moves]))
    return cases


def locality() -> list[Case]:
    entries = [paddock(name, f"group.locality={name}") for name in ("none", "reuse")]
    title = "two serial groups, each rereading data that fits L2, a burst"
    command = "locality groups=2 group.concurrency=1"
    return [Case(title, command, ("us",), entries, [Target("beats", 1, "reuse", ("none",))])]


def memory() -> list[Case]:
    tasks = "paddock, tasks"
    ours = [paddock(params="linger=3"), paddock(tasks, "form=tasks linger=3")]
    queued = Case(
        "a queued job",
        "memory count=500000",
        ("bytes", "kept"),
        ours + [peer(program) for program in ("mutex", "rayon", "libuv", "tbb")],
        [Target("at_most", 24), Target("at_most", 128, tasks)]
        + [Target("at_most", 10, entry.name, metric="kept") for entry in ours],
    )
    metrics = ("us", "first_us")
    startup = Case(
        "make a pool, run one job, free it",
        "startup",
        metrics,
        [paddock(), peer("tbb"), peer("rayon"), peer("mutex")],
        [Target("beats", 4, against=("oneTBB",), metric=metric) for metric in metrics],
        chart="start and stop",
    )
    return [queued, startup]


def cliffs() -> list[Case]:
    # Inside a job, one worker leaves the waiter nobody to do its work for it.
    kinds = (
        ("wait for tasks behind 32 times as many unrelated", "kind=behind threads=1", 512),
        ("a scope over a chain", "kind=chain threads=1", 2048),
        ("tasks with 16 outside waiters", "kind=waiters", 4096),
        ("cancel queued tasks", "kind=cancel", 100_000),
    )
    return [
        multiples(title, f"cliff {params}", "us", sizes(size, 10 * size), 12)
        for title, params, size in kinds
    ]


def sizes(*counts: int, key: str = "count") -> dict[str, str]:
    return {f"{key} {count:,}": f"{key}={count}" for count in counts}


def compress() -> list[Case]:
    entries = [*two_lanes(), peer("libuv")]
    title = "compress real files with zlib beside 1000 short jobs a second"
    targets = [Target("beats"), Target("beats", metric="mb_rate")]
    return [Case(title, "compress", ("p99_us", "mb_rate"), entries, targets, chart="compress, p99")]


def table(threads: int) -> dict[str, list[Case]]:
    return {
        "submit": submit(),
        "groups": groups(),
        "roundtrip": roundtrip(threads),
        "fork": fork(),
        "loop": loop(threads),
        "graph": graph(),
        "port": port(),
        "light": light(),
        "isolation": isolation(),
        "quota": quota(),
        "placed": placed(threads),
        "locality": locality(),
        "memory": memory(),
        "cliffs": cliffs(),
        "compress": compress(),
    }
