"""The terms in which the table of benchmarks is written."""

from dataclasses import dataclass, field
from typing import Literal

PEERS = {
    "tbb": "oneTBB",
    "libgomp": "libgomp",
    "libomp": "libomp",
    "rayon": "Rayon",
    "libuv": "libuv",
    "glib": "GLib",
    "pthreadpool": "pthreadpool",
    "mutex": "mutex pool",
    "serial": "serial",
}


@dataclass(frozen=True)
class Metric:
    unit: str
    higher_is_better: bool = False
    # A count of rare events, whose median would hide those that only some runs have.
    averaged: bool = False


METRICS = {
    "ns": Metric("ns"),
    "us": Metric("µs"),
    "ms": Metric("ms"),
    "first_us": Metric("µs the first time"),
    "p50_us": Metric("µs p50"),
    "p99_us": Metric("µs p99"),
    "cpu": Metric("% of a CPU"),
    "on_caller": Metric("% run by the caller"),
    "wakes": Metric("wakes/s"),
    "flood_rate": Metric("flood jobs/s", higher_is_better=True),
    "mb_rate": Metric("MB/s", higher_is_better=True),
    "throttled": Metric("% throttled", averaged=True),
    "calls": Metric("mask calls a job"),
    "moves": Metric("moves in 100 jobs"),
    "bytes": Metric("bytes"),
    "kept": Metric("% kept"),
    "growth": Metric("× memory"),
}


@dataclass(frozen=True)
class Entry:
    """One line of a case. Each form is a string of parameters, and the best form counts."""

    name: str
    program: str
    forms: tuple[str, ...] = ("",)
    rival: bool = False  # a candidate for "the best peer"
    scale: float = 1.0


@dataclass(frozen=True)
class Target:
    """What is asked of the entry `subject`, compared with the best of `against` (or of the rivals).

    beats: at least `bound` times better. within: at most `bound` times worse. at_most: a value of
    at most `bound`. With no bound, the ratio is shown and not judged.
    """

    kind: Literal["beats", "within", "at_most"]
    bound: float | None = None
    subject: str = "paddock"
    against: tuple[str, ...] = ()
    metric: str = ""  # the case's first by default


@dataclass(frozen=True)
class Case:
    title: str
    command: str  # the workload, then the parameters of every entry
    metrics: tuple[str, ...]
    entries: list[Entry]
    targets: list[Target] = field(default_factory=list)
    limits: str = ""  # the parameters of `limit`, to run under a quota
    chart: str = ""  # its label in a chart
    once: bool = False  # long, and not a timing: one run is enough


def peer(program: str, *forms: str) -> Entry:
    return Entry(PEERS[program], program, forms or ("",), rival=True)


def paddock(name: str = "paddock", params: str = "") -> Entry:
    return Entry(name, "paddock", (params,))


def multiples(
    title: str, command: str, metric: str, variants: dict[str, str], bound: float | None = None
) -> Case:
    """Compares variants of one of paddock's workloads with the first of them."""
    base, *others = variants
    return Case(
        title,
        command,
        (metric,),
        [paddock(name, params) for name, params in variants.items()],
        [Target("within", bound, name, (base,)) for name in others],
    )
