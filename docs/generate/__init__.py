"""Make the reference pages from the code. `./dev docs` writes them."""

from generate import commands, python
from generate.markdown import DOCS

NOTE = "<!-- Made from the code by `./dev docs`. Do not edit. -->"


def pages():
    sections = {"commands.md": commands.sections(), "python.md": python.sections()}
    return {DOCS / name: "\n\n".join([NOTE, *parts]) + "\n" for name, parts in sections.items()}
