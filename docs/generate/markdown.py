"""Docstrings as Markdown."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1]


def page_link(found):
    """By the page's title, up to any colon."""
    title = re.search(r"# ([^:\n]*)", (DOCS / found[1]).read_text(encoding="utf-8"))[1]
    return f"[{title}]({found[1]})"


def prose(text):
    """One line, in which flags and subscripts are code, and a page's name is a link."""
    pieces = " ".join(text.split()).split("`")
    for place in range(0, len(pieces), 2):
        piece = re.sub(r"--\w[\w-]*|\w+(?:\[[\w, ]+\])+", r"`\g<0>`", pieces[place])
        pieces[place] = re.sub(r"docs/([\w-]+\.md)", page_link, piece)
    return "`".join(pieces)


def table(header, rows):
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in (header, *rows))
    top, *body = (f"| {line} |" for line in lines)
    return "\n".join([top, "|---" * len(header) + "|", *body])


def link(heading, text=None):
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{text or heading}](#{anchor})"
