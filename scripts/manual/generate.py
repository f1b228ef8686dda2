"""Writes every manual page, from src/paddock.h and the documents under docs/.

usage: generate.py VERSION SOURCE-TREE OUTPUT-DIRECTORY

It also writes `links`, whose lines name a function and the page that describes it.
"""

import os
import sys
import time
from pathlib import Path

import calls
import documents
import header


def write(path: Path, body: list[str], source: Path, version: str) -> None:
    changed = float(os.environ.get("SOURCE_DATE_EPOCH", source.stat().st_mtime))
    date = time.strftime("%Y-%m-%d", time.gmtime(changed))
    opening = [
        "'\\\" t" if ".TS" in body else '.\\"',
        f'.\\" Generated from {source.name}; change that instead.',
        f'.TH {path.stem.upper()} {path.suffix[1:]} {date} "paddock {version}" "paddock manual"',
        ".nr HY 0",  # or groff starts to hyphenate names again after each example
        ".nh",
        ".ad l",
    ]
    path.write_text("\n".join(opening + body) + "\n", encoding="ascii")


def generate(version: str, tree: Path, output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    for document, name in documents.PAGES.items():
        source = tree / "docs" / document
        path = output / name
        write(path, documents.page(path.stem, source.read_text("utf-8")), source, version)

    source = tree / "src" / "paddock.h"
    opening, *chapters = header.read(source.read_text("utf-8"))
    write(output / "paddock.3", calls.overview(opening, chapters), source, version)
    links = []
    for chapter in chapters:
        write(output / f"{chapter.name}.3", calls.page(chapter, chapters), source, version)
        links += [f"{name} {chapter.name}\n" for name in chapter.functions if name != chapter.name]
    (output / "links").write_text("".join(links), encoding="ascii")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    generate(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
