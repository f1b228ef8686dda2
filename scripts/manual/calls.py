"""Sets a chapter of paddock.h as a page in section 3."""

import re
import textwrap

import roff
from header import Chapter, Entry

COLUMNS = 71  # what an 80-column terminal leaves beside the page's margins
THREAD_ERROR = re.compile(r"-E[A-Z]+ (from|on) ")


def refold(line: str, hang: str) -> list[str]:
    """Breaks a long declaration after its commas."""
    cut = line.rfind(", ", 0, COLUMNS)
    if len(line) <= COLUMNS or cut < len(hang):
        return [line]
    return [line[: cut + 1], *refold(hang + line[cut + 2 :], hang)]


def narrow(lines: list[str]) -> list[str]:
    """Fits the header's 100 columns to a terminal: long comments go above what they describe."""
    source = re.sub(r"(?<=,)\n {8,}", " ", "\n".join(lines))
    source = re.sub(r"\n +\* ", " ", source)
    result = []
    for line in source.splitlines():
        indent = line[: len(line) - len(line.lstrip())]
        statement, _, comment = line.partition("/*")
        if comment and len(line) > COLUMNS:
            result += textwrap.wrap(
                "/*" + comment.replace(" */", "\0*/"),
                COLUMNS,
                initial_indent=indent,
                subsequent_indent=indent + " * ",
            )
            line = statement.rstrip()
            if not line:
                continue
        result += refold(line, indent + " " * 8)
    return [line.replace("\0", " ") for line in result]


def about(entry: Entry, text: str) -> list[str]:
    """Gives `text` beneath the names of the entry's functions."""
    first, *others = (rf"\fB{name}\fR()" for name in entry.functions)
    more = [line for name in others for line in (".TQ", name)]
    return roff.tagged(first, more + roff.prose(text))


def synopsis(chapter: Chapter) -> list[list[str]]:
    return [
        roff.code(["#include <paddock.h>"]),
        *(roff.code(narrow(entry.code)) for entry in chapter.calls),
        roff.prose("Compile and link with `pkg-config --cflags --libs paddock`."),
    ]


def types(chapter: Chapter) -> list[list[str]]:
    return [
        part
        for entry in chapter.entries
        if not entry.functions
        for part in (roff.prose(entry.text), roff.code(narrow(entry.code)) if entry.code else [])
    ]


def errors(chapter: Chapter) -> list[list[str]]:
    common = "The errors that any call may return are in paddock(3)."
    own = [about(entry, entry.errors) for entry in chapter.calls if entry.errors]
    return [*own, roff.prose(common)]


def thread_rule(entry: Entry) -> str:
    """A comment states the rule outright, or through an error for calling from the wrong place."""
    clauses = filter(THREAD_ERROR.match, entry.errors.rstrip(".").split("; "))
    refusals = "; ".join(clauses)
    return entry.threads or (refusals and f"Returns {refusals}.")


def threads(chapter: Chapter) -> list[list[str]]:
    rules = [about(entry, rule) for entry in chapter.calls if (rule := thread_rule(entry))]
    if len(rules) == len(chapter.calls):
        return rules
    return [*rules, roff.prose(f"Any thread may make {'the other' if rules else 'these'} calls.")]


def see_also(chapter: Chapter, chapters: list[Chapter]) -> list[list[str]]:
    comments = " ".join(f"{entry.text} {entry.errors}" for entry in chapter.entries)
    mentioned = set(re.findall(r"\w+", comments))
    related = [
        f"{other.name}(3)"
        for other in chapters
        if other is not chapter and mentioned.intersection(other.functions)
    ]
    return [roff.prose(", ".join(["paddock(3)", *sorted(related), "paddock(7)"]))]


def page(chapter: Chapter, chapters: list[Chapter]) -> list[str]:
    names = dict.fromkeys([chapter.name, *chapter.functions])
    return [
        *roff.name_section(list(names), chapter.summary),
        *roff.section("SYNOPSIS", synopsis(chapter)),
        *roff.section("DESCRIPTION", [about(entry, entry.text) for entry in chapter.calls]),
        *roff.section("TYPES", types(chapter)),
        *roff.section("ERRORS", errors(chapter)),
        *roff.section("THREADS", threads(chapter)),
        *roff.section("SEE ALSO", see_also(chapter, chapters)),
    ]


def overview(opening: Chapter, chapters: list[Chapter]) -> list[str]:
    index = [roff.tagged(rf"\fB{each.name}\fR(3)", roff.prose(each.summary)) for each in chapters]
    return [
        *roff.name_section([opening.name], opening.summary),
        *roff.section("SYNOPSIS", synopsis(opening)),
        *roff.section("DESCRIPTION", types(opening)),
        *roff.section("PAGES", index),
        *roff.section("SEE ALSO", [roff.prose("paddock(1), paddock.ini(5), paddock(7)")]),
    ]
