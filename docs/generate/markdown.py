"""Docstrings as Markdown."""

import re


def prose(text):
    """One line, in which flags and subscripts are code, and a page's name is a link."""
    pieces = " ".join(text.split()).split("`")
    for place in range(0, len(pieces), 2):
        piece = re.sub(r"--\w[\w-]*|\w+(?:\[[\w, ]+\])+", r"`\g<0>`", pieces[place])
        pieces[place] = re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", piece)
    return "`".join(pieces)


def table(header, rows):
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in (header, *rows))
    top, *body = (f"| {line} |" for line in lines)
    return "\n".join([top, "|---" * len(header) + "|", *body])


def link(heading, text=None):
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{text or heading}](#{anchor})"
