#!/usr/bin/env python3
"""Explores the library's interleavings: no scenario may fail, and every mutant must.

EXPLORE_SEEDS sets how many seeds each scenario gets, and EXPLORE_SEED the first of them.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from mutate import Mutant, copy_with_mutants, read_mutants

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent / "src"
FIRST_SEED = int(os.environ.get("EXPLORE_SEED", "1"))
SEEDS = int(os.environ.get("EXPLORE_SEEDS", "300"))
# Far more than any mutant needs, since each edit of the library deals the seeds afresh.
MUTANT_SEEDS = 50000


def build(directory: Path, mutants: list[Mutant]) -> Path:
    copy_with_mutants(SOURCE, directory / "src", mutants)
    jobs = len(os.sched_getaffinity(0))
    subprocess.run(["make", "-s", f"-j{jobs}", "-C", directory, "-f", HERE / "explore.mk"],
                   env={**os.environ, "MAKEFLAGS": ""}, check=True)
    return directory / "explore"


def explore(program: Path, *arguments: object) -> tuple[bool, str]:
    """Returns whether it ran without a fault, and what it printed."""
    result = subprocess.run([program, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    return result.returncode == 0, result.stdout


def with_source_lines(program: Path, report: str) -> str:
    """Replaces each address with its function and line, and those that it was inlined into."""
    addresses = set(re.findall(r"\b0x[0-9a-f]+", report))
    listing = subprocess.run(["addr2line", "-aifps", "-e", program], input="\n".join(addresses),
                             stdout=subprocess.PIPE, text=True, check=True).stdout
    places = {}
    for line in listing.replace("\n (inlined by)", ",").splitlines():
        address, place = line.split(": ", 1)
        places[int(address, 16)] = re.sub(r" \(discriminator \d+\)", "", place).replace(" at ", " ")
    return re.sub(r"\b0x[0-9a-f]+", lambda address: places[int(address[0], 16)], report)


def check_scenario(program: Path, scenario: str, trace: bool) -> tuple[bool, str]:
    if trace:
        return explore(program, scenario, FIRST_SEED, 1, 0, "trace")
    return explore(program, scenario, FIRST_SEED, SEEDS, 0)


def check_mutant(program: Path, mutant: Mutant) -> tuple[bool, str]:
    if mutant.problem:
        return False, f"{mutant.problem}: bring tests/explore/mutants.ini up to date"
    survived, report = explore(program, mutant.scenario, FIRST_SEED, MUTANT_SEEDS, mutant.number)
    if survived:
        return False, f"{mutant.scenario} passes {MUTANT_SEEDS} seeds in spite of it"
    fault = re.match(r"seed (\d+): (stuck|race|check|crash)", report)
    if not fault:
        return False, report
    if not explore(program, mutant.scenario, fault[1], 1, 0)[0]:
        return False, f"{mutant.scenario} fails without it too\n{report}"
    return True, fault[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the cases to run")
    parser.add_argument("--build", type=Path, default=SOURCE.parent / "build/explore")
    parser.add_argument("--trace", action="store_true",
                        help="run only the first seed, and print each atomic operation")
    options = parser.parse_args()
    mutants = read_mutants(HERE / "mutants.ini")
    program = build(options.build.resolve(), mutants)
    results = []

    def tell(name: str, passed: bool, report: str) -> None:
        results.append(passed)
        found = f" ({report})" if passed and report and not options.trace else ""
        print("ok" if passed else "not ok", "-", name + found, flush=True)
        if report and not found:
            print("  " + with_source_lines(program, report).strip(), flush=True)

    for scenario in explore(program)[1].split():
        if re.search(options.pattern, scenario):
            tell(scenario, *check_scenario(program, scenario, options.trace))
    for mutant in mutants:
        name = f"mutant is caught: {mutant.name}"
        if re.search(options.pattern, name) and not options.trace:
            tell(name, *check_mutant(program, mutant))
    if not results:
        parser.error(f'no case matches "{options.pattern}"')
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
