"""Reads paddock.h into chapters of commented declarations."""

import re
from dataclasses import dataclass, field

CHAPTER = re.compile(r"/\* == (\w+): (.+) == \*/")
FUNCTION = re.compile(r"(?!typedef)\w[\w ]*[ *](paddock_\w+)\(")
LABEL = re.compile(r"\b(Errors|Threads):\s")


@dataclass
class Entry:
    """A comment and the declarations beneath it."""

    code: list[str]
    text: str = ""
    errors: str = ""
    threads: str = ""

    @property
    def functions(self) -> list[str]:
        return [match[1] for match in map(FUNCTION.match, self.code) if match]


@dataclass
class Chapter:
    name: str
    summary: str
    entries: list[Entry] = field(default_factory=list)

    @property
    def calls(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.functions]

    @property
    def functions(self) -> list[str]:
        return [name for entry in self.entries for name in entry.functions]


def uncomment(comment: str) -> str:
    return re.sub(r"^(/\*| \*)( |$)", "", comment, flags=re.MULTILINE).strip()


def read_entry(block: str) -> Entry:
    comment, _, code = block.partition("*/") if block.startswith("/*") else ("", "", block)
    text, *labelled = LABEL.split(uncomment(comment))
    fields = {label: " ".join(body.split()) for label, body in zip(labelled[::2], labelled[1::2])}
    return Entry(
        code.strip("\n").splitlines(),
        text.strip(),
        fields.get("Errors", ""),
        fields.get("Threads", ""),
    )


def read(source: str) -> list[Chapter]:
    """The first chapter is what precedes the first heading: the conventions and shared types."""
    opening = uncomment(source.partition("*/")[0]).split("\n\n")
    # Its first two paragraphs describe the file, and its last is the licence.
    conventions = [Entry([], paragraph) for paragraph in opening[2:-1]]
    chapters = [Chapter("paddock", "conventions and types shared by all calls", conventions)]
    body = source.split("#pragma GCC visibility")[1].partition("\n")[2]
    # A blank line ends a block, unless it is within braces, where the next line is indented.
    for block in re.split(r"\n\n+(?=\S)", body.strip()):
        if heading := CHAPTER.fullmatch(block):
            chapters.append(Chapter(heading[1], heading[2]))
        else:
            chapters[-1].entries.append(read_entry(block))
    return chapters
