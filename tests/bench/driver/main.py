"""Runs rows of the benchmark, prints and saves their results. scripts/bench is its front."""

import argparse
import os
import platform
import re
import signal
import sys
import time
from pathlib import Path

import charts
import results
import rows
import tables
import wide
from cases import PEERS, Case
from runner import Options, run_case

BUILD = Path(__file__).resolve().parents[3] / "build" / "bench"


def positive(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f'expected a positive count, got "{word}"')
    return int(word)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/bench", usage="see scripts/bench --help", allow_abbrev=False
    )
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--only", action="append", default=[], choices=["paddock", *PEERS])
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--case", default="")
    parser.add_argument("--runs", type=positive, default=5)
    parser.add_argument("--threads", type=positive, default=len(os.sched_getaffinity(0)))
    for flag in ("--commands", "--report", "--no-build"):
        parser.add_argument(flag, action="store_true")
    return parser


def conditions(options: Options) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs, "
        f"Linux {platform.release()}; {options.threads} threads; medians of {options.runs} "
        "interleaved runs, ± half the interquartile range."
    )


def write_report(names: list[str]) -> None:
    paths = [BUILD / "results" / f"{name}.json" for name in names]
    saved = [results.load(path) for path in paths if path.exists()]
    if not saved:
        sys.exit("bench: there are no saved results yet; run some rows first")
    files = {
        "results.md": tables.as_markdown(saved),
        "ratios.svg": charts.ratio_chart(saved),
        "quota.svg": charts.quota_chart(saved),
    }
    for name, content in files.items():
        if content:
            (BUILD / name).write_text(content, encoding="utf-8")
            print(f"Wrote {os.path.relpath(BUILD / name)}")


def run_rows(table: dict[str, list[Case]], options: Options, saved: str, commands: bool) -> bool:
    """Returns whether every program ran and passed its checks."""
    print(conditions(options), end="\n\n", flush=True)
    start = time.monotonic()
    outcomes: list[results.Outcome] = []
    for name, cases in table.items():
        row = results.Row(name, conditions(options), [])
        for case in cases:
            outcome = run_case(case, options)
            if outcome.figures:
                row.outcomes.append(outcome)
                print(tables.as_text(name, outcome, commands), flush=True)
        results.save(row, BUILD / saved)
        outcomes += row.outcomes

    met = [v.met for outcome in outcomes for v in outcome.verdicts if v.met is not None]
    failed = sum(bool(f.error) and not f.skipped for outcome in outcomes for f in outcome.figures)
    print(
        f"{sum(met)} of {len(met)} targets met, {failed} programs failed, "
        f"in {time.monotonic() - start:.0f} s. Saved in {os.path.relpath(BUILD / saved)}/"
    )
    return not failed


def main() -> int:
    parser = make_parser()
    args = parser.parse_intermixed_args()
    main_table, wide_table = rows.table(args.threads), wide.table()
    known = main_table | wide_table
    if args.report:
        write_report(list(known))
        return 0

    chosen: dict[str, list[Case]] = {}
    for word in args.rows or main_table:
        if word not in known and word != "wide":
            parser.error(f'no row is called "{word}"; there are: {" ".join(known)} wide')
        for name in wide_table if word == "wide" else [word]:
            if cases := [case for case in known[name] if args.case in case.title]:
                chosen[name] = cases
    if not chosen:
        parser.error(f'no title in those rows contains "{args.case}"')

    # Only a whole row, as the table defines it, may replace the results that get published.
    is_trial = args.only or args.set or args.case or args.runs < 5
    options = Options(BUILD / "bin", args.threads, args.runs, args.only, args.set)
    passed = run_rows(chosen, options, "trial" if is_trial else "results", args.commands)
    if not is_trial:
        write_report(list(known))
    return 0 if passed else 1


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
