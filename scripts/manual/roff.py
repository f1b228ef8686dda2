"""Writes the pieces of a man(7) page."""

import re
import textwrap

NAMES = re.compile(
    r"`(?P<argument>[^`]+)`|(?P<name>\b(?:paddock|PADDOCK)_\w+|-E[A-Z]+\b|\b[a-z_.]+(?=\(\d?\)))"
)


def escape(text: str) -> str:
    return text.replace("\\", r"\e")


def literal(text: str) -> str:
    """Keeps the characters of code as they are typed; groff would make them typographic."""
    return text.replace("-", r"\-").replace("'", r"\(aq").replace("`", r"\(ga")


def guard(line: str) -> str:
    """Keeps a line of text from being read as a request."""
    return r"\&" + line if line.startswith((".", "'")) else line


def ascii_only(text: str) -> str:
    return re.sub(r"[^\0-\x7f]", lambda match: rf"\[u{ord(match[0]):04X}]", text)


def wrap(text: str) -> list[str]:
    lines = textwrap.wrap(text, 76, break_long_words=False, break_on_hyphens=False)
    return [guard(line) for line in lines]


def prose(text: str) -> list[str]:
    """Sets a comment's text, with names in bold and `arguments` in italics."""

    def font(match: re.Match[str]) -> str:
        if match["name"]:
            return rf"\%\fB{literal(match['name'])}\fR"
        return rf"\fI{literal(match['argument'])}\fR"

    return wrap(ascii_only(NAMES.sub(font, escape(" ".join(text.split())))))


def code(lines: list[str]) -> list[str]:
    return [".EX", *(guard(ascii_only(literal(escape(line)))) for line in lines), ".EE"]


def paragraphs(parts: list[list[str]]) -> list[str]:
    """Puts a break between the parts, where one does not begin with its own."""
    lines: list[str] = []
    for part in filter(None, parts):
        lines += [".PP", *part] if lines and not part[0].startswith((".TP", ".SS")) else part
    return lines


def section(title: str, parts: list[list[str]]) -> list[str]:
    body = paragraphs(parts)
    return [f".SH {title}", *body] if body else []


def tagged(tag: str, body: list[str]) -> list[str]:
    return [".TP", tag, *body]


def name_section(names: list[str], summary: str) -> list[str]:
    return section("NAME", [wrap(rf"{', '.join(names)} \- {ascii_only(escape(summary))}")])
