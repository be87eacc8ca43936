"""A report's page: written to its file, or printed without its pictures."""

import textwrap

from bouton.core.notices import notify
from bouton.display.page import Block, Facts, Page, PageTable, Picture, Section
from bouton.display.terminal import notices, show, show_paragraph, show_table


def write_report(page: Page, path: str, quiet: bool) -> None:
    with notices(quiet):
        page.write(path)
        notify("Wrote the report {path}.", path=path)


def show_page(page: Page) -> None:
    show(page.title, "bold")
    if page.lead:
        show(page.lead)
    for warning in page.warnings:
        show(f"Warning: {warning}", "yellow")
    for section in page.sections:
        show_section(section)


def show_section(section: Section) -> None:
    blocks = [block for block in section.blocks if not isinstance(block, Picture) or block.text]
    if blocks and section.title:
        show()
        show(f"{section.title}:", "bold")
    for place, block in enumerate(blocks):
        if place:
            show()
        _show_block(block)


def _show_block(block: Block) -> None:
    if isinstance(block, Facts):
        show_table(("", "", ""), block.items, align="lrl")
    elif isinstance(block, PageTable):
        if block.title:
            show(f"  {block.title}", "italic")
        show_table(block.header, [[str(cell) for cell in row] for row in block.rows], block.align)
        if block.caption:
            show_paragraph(block.caption, "dim")
    elif isinstance(block, Picture):
        show(textwrap.indent(block.text, "  "))
    else:
        show_paragraph(block)
