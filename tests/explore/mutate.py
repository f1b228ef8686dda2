"""Copies the library's source, planting the faults of mutants.ini behind a switch."""

import configparser
import re
from dataclasses import dataclass
from pathlib import Path

# Arguments, with up to three levels of brackets inside them.
ARGUMENTS = r"[^();]*"
for _ in range(3):
    ARGUMENTS = rf"(?:[^();]|\({ARGUMENTS}\))*?"


@dataclass
class Mutant:
    number: int
    name: str
    file: str
    function: str
    real: str
    faulty: str
    scenario: str
    problem: str = ""  # why it could not be planted


def read_mutants(path: Path) -> list[Mutant]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(path.read_text())
    mutants = []
    for number, name in enumerate(parser.sections(), 1):
        keys = parser[name]
        file, function = keys["in"].split()
        mutants.append(
            Mutant(number, name, file, function, keys["real"], keys["faulty"], keys["scenario"])
        )
    return mutants


def pattern_for(expression: str) -> str:
    tokens = re.findall(r"\.\.\.|\w+|\S", expression)
    parts = [f"({ARGUMENTS})" if token == "..." else re.escape(token) for token in tokens]
    return r"(?<!\w)" + r"\s*".join(parts) + r"(?!\w)"


def plant(mutant: Mutant, source: str) -> str:
    """Every line keeps its number, so that reports point into the real source."""
    body = re.search(rf"^\w[^;{{}}\n]*\b{mutant.function}\([^;{{}}]*\n{{\n(.*?)^}}", source,
                     re.MULTILINE | re.DOTALL)
    if not body:
        mutant.problem = f"src/{mutant.file} has no function {mutant.function}()"
        return source

    def choice(real: re.Match[str]) -> str:
        faulty = mutant.faulty
        for arguments in real.groups():
            faulty = faulty.replace("...", " ".join(arguments.split()), 1)
        return f"MUTANT({mutant.number}, {faulty}, {real[0]})"

    planted, count = re.subn(pattern_for(mutant.real), choice, body[1])
    if not count:
        mutant.problem = f"{mutant.function}() in src/{mutant.file} has no {mutant.real}"
    return source[: body.start(1)] + planted + source[body.end(1) :]


def copy_with_mutants(source: Path, copy: Path, mutants: list[Mutant]) -> None:
    """Leaves a file that is up to date alone, so that make does too."""
    texts = {str(path.relative_to(source)): path.read_text() for path in source.rglob("*.[ch]")}
    for mutant in mutants:
        if mutant.file in texts:
            texts[mutant.file] = plant(mutant, texts[mutant.file])
        else:
            mutant.problem = f"there is no src/{mutant.file}"
    for path in list(copy.rglob("*.[ch]")):
        if texts.get(str(path.relative_to(copy))) != path.read_text():
            path.unlink()
    for name, text in texts.items():
        if not (copy / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_text(text)
