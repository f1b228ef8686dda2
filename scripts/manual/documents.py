"""Sets a Markdown document as a page, through lowdown.

A document opens with a title and a paragraph that sums it up. Its "##" headings become sections.
"""

import re
import subprocess

import roff

PAGES = {"command.md": "paddock.1", "settings.md": "paddock.ini.5", "guide.md": "paddock.7"}
# Left to itself, lowdown reads the underscores in a name as emphasis, and ^ as a superscript.
LOWDOWN = [
    "lowdown",
    "-Tman",
    "--out-no-smarty",
    "--parse-no-intraemph",
    "--parse-no-metadata",
    "--parse-no-super",
]


def reference(page: str) -> str:
    name, _, number = page.rpartition(".")
    return f"{name}({number})"


def unlink(match: re.Match[str]) -> str:
    """A link to another document means nothing in a terminal, unless that is a page too."""
    text, target = match[1], match[2].partition("#")[0]
    if target not in PAGES:
        return text
    page = reference(PAGES[target])
    return f"**{page}**" if text.strip("`") in (page, target) else f"{text} in **{page}**"


def prepare(markdown: str) -> str:
    markdown = re.sub(r"\[([^][]+)\]\((?!https?:)([^)]+)\)", unlink, markdown)
    markdown = re.sub(r"^## (.*)", lambda match: "# " + match[1].upper(), markdown, flags=re.M)
    return re.sub(r"^### ", "## ", markdown, flags=re.M)


def tidy(output: str) -> list[str]:
    """Brings lowdown's output into the form that both groff and mandoc take without a warning."""
    output = re.sub(r"^(\.S[HS])\n(.*\n)(\.[LP]P\n)?", r"\1 \2", output, flags=re.M)
    output = re.sub(
        r"\\f(?:C|\(C[BI]|\[C\w*\])(.*?)(?=\\f)",
        lambda match: r"\fB" + roff.literal(match[1]),
        output,
        flags=re.S,
    )
    lines, in_code = [], False
    for line in roff.ascii_only(output).splitlines():
        if line.startswith("."):
            in_code = line == ".EX" or (in_code and line != ".EE")
            lines.append(line)
        elif in_code:
            lines.append(roff.literal(line))
        else:
            lines += roff.wrap(line) if len(line) > 78 else [line]
    return lines


def page(name: str, markdown: str) -> list[str]:
    _, summary, body = markdown.split("\n\n", 2)
    summary = " ".join(summary.split()).rstrip(".")
    output = subprocess.check_output(LOWDOWN, input=prepare(body), encoding="utf-8")
    return roff.name_section([name], summary[0].lower() + summary[1:]) + tidy(output)
