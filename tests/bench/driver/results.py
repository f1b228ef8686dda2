"""Measured figures, the verdicts drawn from them, and their JSON files."""

import json
import math
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

from cases import METRICS, Target


@dataclass
class Figure:
    """The runs of one form of one entry."""

    name: str
    form: str
    rival: bool
    command: str
    samples: dict[str, list[float]] = field(default_factory=dict)
    error: str = ""
    skipped: bool = False

    def has(self, metric: str) -> bool:
        return metric in self.samples and not self.error

    def value(self, metric: str) -> float:
        samples = self.samples[metric]
        return statistics.fmean(samples) if METRICS[metric].averaged else statistics.median(samples)

    def spread(self, metric: str) -> float:
        """Half the distance between the quartiles, as a part of the value."""
        if len(self.samples[metric]) < 2 or not self.value(metric):
            return 0
        low, _, high = statistics.quantiles(self.samples[metric], method="inclusive")
        return (high - low) / 2 / abs(self.value(metric))


@dataclass
class Verdict:
    subject: str
    metric: str
    value: float
    reference: str  # empty for a target that is not a ratio
    reference_value: float
    ratio: str
    target: str
    met: bool | None


@dataclass
class Outcome:
    """What came of one case."""

    title: str
    chart: str
    metrics: list[str]
    figures: list[Figure]
    verdicts: list[Verdict]

    def shown(self) -> list[Figure]:
        """Each entry's best form; a form that failed takes its place, so that it is noticed."""
        by_name: dict[str, list[Figure]] = {}
        for figure in self.figures:
            by_name.setdefault(figure.name, []).append(figure)
        return [
            next((form for form in forms if form.error), best(forms, self.metrics[0]) or forms[0])
            for forms in by_name.values()
        ]


@dataclass
class Row:
    name: str
    conditions: str
    outcomes: list[Outcome]


def best(figures: list[Figure], metric: str) -> Figure | None:
    sign = -1 if METRICS[metric].higher_is_better else 1
    measured = [figure for figure in figures if figure.has(metric)]
    return min(measured, key=lambda figure: sign * figure.value(metric)) if measured else None


def advantage(metric: str, value: float, reference: float) -> float:
    """How many times better `value` is than `reference`."""
    over, under = (value, reference) if METRICS[metric].higher_is_better else (reference, value)
    return over / under if under else math.inf


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def judge(outcome: Outcome, target: Target) -> Verdict | None:
    """Returns None if a figure that the target needs was not measured."""
    metric, bound, figures = target.metric or outcome.metrics[0], target.bound, outcome.shown()
    subject = best([figure for figure in figures if figure.name == target.subject], metric)
    if not subject:
        return None
    value = subject.value(metric)
    if target.kind == "at_most":
        assert bound is not None
        return Verdict(subject.name, metric, value, "", 0, "", f"≤ {bound:g}", value <= bound)

    rivals = [f for f in figures if (f.name in target.against if target.against else f.rival)]
    reference = best(rivals, metric)
    if not reference:
        return None
    other = reference.value(metric)
    verdict = Verdict(subject.name, metric, value, reference.name, other, "", "", None)
    beats = target.kind == "beats"
    ratio = advantage(metric, value, other) if beats else advantage(metric, other, value)
    verdict.ratio = f"{number(ratio)}× {'as good as' if beats else 'the cost of'}"
    if bound is not None:
        verdict.target = f"{'≥' if beats else '≤'} {bound:g}×"
        verdict.met = ratio >= bound if beats else ratio <= bound
    return verdict


def save(row: Row, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    text = json.dumps(asdict(row), indent=1, ensure_ascii=False)
    (directory / f"{row.name}.json").write_text(text + "\n", encoding="utf-8")


def load(path: Path) -> Row:
    data = json.loads(path.read_text(encoding="utf-8"))
    for outcome in data["outcomes"]:
        outcome["figures"] = [Figure(**figure) for figure in outcome["figures"]]
        outcome["verdicts"] = [Verdict(**verdict) for verdict in outcome["verdicts"]]
    return Row(data["name"], data["conditions"], [Outcome(**each) for each in data["outcomes"]])
