"""Runs a case's programs in turn and collects what they print."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from cases import METRICS, Case, Entry
from results import Figure, Outcome, advantage, best, judge

SKIPPED = 77
TIMEOUT_SECONDS = 120
LIMIT_KEYS = ("quota=", "neighbour=")

# After two runs, a form that is this many times behind another of the same peer is dropped.
HOPELESS = 1.5


@dataclass(frozen=True)
class Options:
    programs: Path
    threads: int
    runs: int
    only: list[str]
    overrides: list[str]


def command_of(case: Case, entry: Entry, form: str, options: Options) -> list[str]:
    workload, *params = case.command.split()
    for_limit = [word for word in options.overrides if case.limits and word.startswith(LIMIT_KEYS)]
    command = [os.path.relpath(options.programs / entry.program), workload]
    command += [f"threads={options.threads}", *params, *form.split()]
    command += [word for word in options.overrides if word not in for_limit]
    if not case.limits:
        return command
    limit = os.path.relpath(options.programs / "limit")
    return [limit, *case.limits.split(), *for_limit, "--", *command]


def run_once(figure: Figure, scale: float) -> None:
    command, pipe = shlex.split(figure.command), subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as child:
        try:
            output, errors = child.communicate(timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            figure.error = f"no result after {TIMEOUT_SECONDS} s"
            return
        finally:
            child.terminate()  # not SIGKILL: `limit` has a cgroup to remove
            child.wait()
    if child.returncode:
        figure.error = errors.strip() or f"ended with status {child.returncode}"
        figure.skipped = child.returncode == SKIPPED
        return
    for line in output.splitlines():
        for metric, value in json.loads(line).items():
            figure.samples.setdefault(metric, []).append(value * scale)


def is_hopeless(figure: Figure, figures: list[Figure], metric: str) -> bool:
    leader = best([form for form in figures if form.name == figure.name], metric)
    if not leader or not figure.has(metric):
        return False
    pick = max if METRICS[metric].higher_is_better else min
    return advantage(metric, leader.value(metric), pick(figure.samples[metric])) > HOPELESS


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def run_case(case: Case, options: Options) -> Outcome:
    forms = [
        (Figure(entry.name, form, entry.rival, shlex.join(command_of(case, entry, form, options))),
         entry.scale)
        for entry in case.entries
        if not options.only or entry.program in options.only
        for form in entry.forms
    ]  # fmt: skip
    figures = [figure for figure, _ in forms]
    runs = 1 if case.once else options.runs
    for run in range(runs):
        if run == 2:
            forms = [each for each in forms if not is_hopeless(each[0], figures, case.metrics[0])]
        # Interleaved, and in alternate directions, so that drift favours nobody.
        for figure, scale in reversed(forms) if run % 2 else forms:
            if not figure.error:
                show_progress(f"run {run + 1} of {runs}: {figure.name}")
                run_once(figure, scale)
    show_progress("")

    outcome = Outcome(case.title, case.chart, list(case.metrics), figures, [])
    outcome.verdicts = [verdict for target in case.targets if (verdict := judge(outcome, target))]
    return outcome
