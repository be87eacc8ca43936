"""A route's report page."""

from collections.abc import Callable, Sequence
from typing import Any

from bouton.core.errors import counted
from bouton.display.page import Block, Facts, Page, PageTable, Picture, Section

STOP_HEADER = "Stop", "Place", "From the last", "So far"
MAX_LISTED_STOPS = 500


def route_page(
    source: str,
    description: str,
    facts: Sequence[tuple[str, str, str]],
    caveat: str | None,
    stops: tuple[Sequence[Sequence[str]], int],
    draw_route: Callable[[Any], object] | None,
    draw_progress: Callable[[Any], object],
) -> Page:
    """`stops` holds the rows to list, and the number of those left out."""
    blocks: list[Block] = [Facts(facts), *filter(None, [caveat])]
    if draw_route:
        blocks.append(Picture("The route", "Each line joins a place to the next.", draw_route))
    caption = "The shortest possible route lies between the two lines."
    blocks.append(Picture("The search", caption, draw_progress))
    rows, rest = stops
    caption = f"And {counted(rest, 'more stop')}, which a saved table holds." if rest else ""
    table = PageTable(STOP_HEADER, rows, "rlrr", caption=caption)
    sections = [Section("", blocks), Section("Stops", [table])]
    return Page(f"A route through {source}", f"{description}.", sections)
