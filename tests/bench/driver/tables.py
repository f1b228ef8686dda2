"""Writes results as text for a terminal, and as Markdown."""

from cases import METRICS
from results import Figure, Outcome, Row, Verdict, number

RESULTS = {True: "met", False: "MISSED", None: ""}
LARGER_UNITS = {"ns": "µs", "µs": "ms"}


def quantity(metric: str, value: float) -> str:
    unit, _, rest = METRICS[metric].unit.partition(" ")
    while value >= 10_000 and unit in LARGER_UNITS:
        value, unit = value / 1000, LARGER_UNITS[unit]
    return f"{number(value)}{'' if unit in '%×' else ' '}{unit} {rest}".rstrip()


def cell(figure: Figure, metric: str) -> str:
    if not figure.has(metric):
        return ""
    spread = f" ±{figure.spread(metric):.0%}" if len(figure.samples[metric]) > 1 else ""
    return quantity(metric, figure.value(metric)) + spread


def comparison(verdict: Verdict) -> str:
    return f"{verdict.ratio} {verdict.reference}".strip()


def columns(lines: list[list[str]], indent: str) -> list[str]:
    widths = [max(len(line[i]) for line in lines) for i in range(len(lines[0]))] if lines else []
    return [
        (indent + "  ".join(text.ljust(width) for text, width in zip(line, widths) if width))
        .rstrip()
        for line in lines
    ]  # fmt: skip


def as_text(row: str, outcome: Outcome, commands: bool) -> str:
    """A bare ratio goes on its figure's line, and each target on a line of its own."""
    figures = outcome.figures if commands else outcome.shown()
    bare = [verdict for verdict in outcome.verdicts if verdict.met is None]
    measured = [
        [figure.name, *(cell(figure, metric) for metric in outcome.metrics)]
        + ["; ".join(comparison(verdict) for verdict in bare if verdict.subject == figure.name)]
        + [figure.command if commands else figure.form if figure.rival else ""]
        for figure in figures
        if not figure.error
    ]
    judged = [
        [RESULTS[verdict.met], verdict.subject, quantity(verdict.metric, verdict.value)]
        + [comparison(verdict), f"target {verdict.target}"]
        for verdict in outcome.verdicts
        if verdict.met is not None
    ]
    failures = [
        f"  {'skipped' if figure.skipped else 'FAILED'} {figure.command}\n    {figure.error}"
        for figure in figures
        if figure.error
    ]
    lines = [f"{row}: {outcome.title}", *columns(measured, "    "), *columns(judged, "  ")]
    return "\n".join(lines + failures) + "\n"


def markdown_table(header: list[str], lines: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *lines])


def summary_lines(row: Row) -> list[list[str]]:
    return [
        [
            f"`{row.name}`",
            "" if index else outcome.title,
            quantity(verdict.metric, verdict.value)
            + ("" if verdict.subject == "paddock" else f" ({verdict.subject})"),
            verdict.reference and quantity(verdict.metric, verdict.reference_value),
            comparison(verdict),
            verdict.target,
            RESULTS[verdict.met].lower(),
        ]
        for outcome in row.outcomes
        for index, verdict in enumerate(outcome.verdicts)
    ]


def details(row: Row, outcome: Outcome) -> str:
    lines = [
        [figure.name, figure.form and f"`{figure.form}`"]
        + [cell(figure, metric) if not figure.error else "failed" for metric in outcome.metrics]
        for figure in outcome.shown()
    ]
    header = ["", "form", *(["median"] * len(outcome.metrics))]
    return f"### {row.name}: {outcome.title}\n\n{markdown_table(header, lines)}"


def as_markdown(rows: list[Row]) -> str:
    header = ["row", "workload", "paddock", "compared with", "ratio", "target", "result"]
    parts = ["# Benchmark results\n", *sorted({f"{row.conditions}\n" for row in rows})]
    parts.append(markdown_table(header, [line for row in rows for line in summary_lines(row)]))
    parts.append("## Every figure\n")
    parts += [details(row, outcome) for row in rows for outcome in row.outcomes]
    return "\n".join(parts)
