"""Draws results as SVG: paddock's ratio to the best peer, and the delays under a quota."""

import math
from dataclasses import dataclass
from html import escape

from results import Row, advantage, best, number

WIDTH, LEFT, RIGHT, TOP = 900, 200, 640, 78
BLUE, ORANGE, INK, FAINT, GRID = "#1f6fb5", "#d9822b", "#222", "#666", "#e3e3e3"
PEER_COLOURS = (ORANGE, "#8a8f98", "#7a5aa6")


@dataclass(frozen=True)
class Axis:
    """Logarithmic, from the first tick to the last."""

    ticks: list[float]

    def x(self, value: float) -> float:
        low, high = self.ticks[0], self.ticks[-1]
        part = math.log(min(max(value, low), high) / low) / math.log(high / low)
        return LEFT + part * (RIGHT - LEFT)


def axis_over(values: list[float], base: int) -> Axis:
    powers = [math.log(value, base) for value in values if 0 < value < math.inf]
    low, high = math.floor(min(powers)), math.ceil(max(powers))
    return Axis([float(base) ** power for power in range(low, max(high, low + 1) + 1)])


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = INK) -> str:
    place = f'x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words)}</text>'


def box(left: float, right: float, y: float, height: float, colour: str) -> str:
    size = f'width="{max(abs(right - left), 1):.1f}" height="{height:.1f}"'
    return f'<rect x="{min(left, right):.1f}" y="{y - height / 2:.1f}" {size} fill="{colour}"/>'


def grid(axis: Axis, labels: list[str], bottom: float) -> list[str]:
    return [
        box(axis.x(tick), axis.x(tick), (TOP - 14 + bottom) / 2, bottom - TOP + 14, GRID)
        + text(axis.x(tick), bottom + 12, label, "middle", FAINT)
        for tick, label in zip(axis.ticks, labels)
    ]


def document(title: str, subtitle: str, bottom: float, shapes: list[str]) -> str:
    height = bottom + 34
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height:.0f}" '
        f'viewBox="0 0 {WIDTH} {height:.0f}" font-family="sans-serif" font-size="13">',
        f"<title>{escape(title)}</title>",
        box(0, WIDTH, height / 2, height, "#fff"),
        f'<g font-size="17" font-weight="bold">{text(16, 22, title)}</g>',
        text(16, 44, subtitle, colour=FAINT),
    ]
    return "\n".join([*head, *shapes, "</svg>"]) + "\n"


def ratios_to_best_peer(rows: list[Row]) -> list[tuple[str, float, str]]:
    found = []
    for row in rows:
        for outcome in row.outcomes:
            metric, figures = outcome.metrics[0], outcome.shown()
            ours = best([figure for figure in figures if figure.name == "paddock"], metric)
            rival = best([figure for figure in figures if figure.rival], metric)
            is_variant = row.name == "quota" and "," in outcome.chart
            if outcome.chart and ours and rival and not is_variant:
                label = f"quota, {outcome.chart}, p99" if row.name == "quota" else outcome.chart
                ratio = advantage(metric, ours.value(metric), rival.value(metric))
                found.append((label, ratio, rival.name))
    return found


def ratio_chart(rows: list[Row]) -> str | None:
    ratios = ratios_to_best_peer(rows)
    if not ratios:
        return None
    axis = axis_over([1, *(ratio for _, ratio, _ in ratios)], 10)
    bottom = TOP + 25 * len(ratios) - 10
    labels = [f"{tick:g}×" if tick >= 1 else f"1/{1 / tick:g}" for tick in axis.ticks]
    shapes = grid(axis, labels, bottom)
    for index, (label, ratio, rival) in enumerate(ratios):
        y = TOP + 25 * index
        shapes.append(text(LEFT - 12, y, label, "end"))
        shapes.append(box(axis.x(1), axis.x(ratio), y, 16, BLUE if ratio >= 1 else ORANGE))
        shapes.append(text(axis.x(max(ratio, 1)) + 7, y, f"{number(ratio)}× {rival}"))
    shapes.append(box(axis.x(1), axis.x(1), (TOP - 14 + bottom) / 2, bottom - TOP + 14, INK))
    subtitle = (
        "How many times better paddock is, on a logarithmic scale. Left of 1×, the peer wins. "
        "No peer is resized for a quota."
    )
    return document("paddock against the best peer of each row", subtitle, bottom, shapes)


def quota_chart(rows: list[Row]) -> str | None:
    cases = [
        (outcome.chart, figures)
        for row in rows
        if row.name == "quota"
        for outcome in row.outcomes
        if (figures := [figure for figure in outcome.shown() if figure.has("p99_us")])
    ]
    if not cases:
        return None
    delays = [figure.value("p99_us") for _, figures in cases for figure in figures]
    axis = axis_over([min(delays) / 1.5, *delays], 10)
    shapes, y = [], float(TOP)
    for label, figures in cases:
        shapes.append(text(LEFT - 12, y + 8 * (len(figures) - 1), label, "end"))
        for figure, colour in zip(figures, (BLUE, *PEER_COLOURS)):
            delay = figure.value("p99_us")
            flood = number(figure.value("flood_rate"))
            words = f"{number(delay / 1000)} ms: {figure.name} ({flood})"
            shapes.append(box(LEFT, axis.x(delay), y, 13, colour))
            shapes.append(text(axis.x(delay) + 7, y, words))
            y += 16
        y += 12
    shapes = grid(axis, [f"{tick / 1000:g} ms" for tick in axis.ticks], y - 14) + shapes
    subtitle = (
        "99th percentile from when each job was due, on a logarithmic scale. "
        "In brackets, flood jobs finished a second."
    )
    title = "Delay of urgent jobs beside a flood, under a CPU quota"
    return document(title, subtitle, y - 14, shapes)
