"""How a search shows itself in a notebook."""

from functools import partial

import numpy as np

from bouton.core.wording import plain_number
from bouton.display.page import Block, Facts, Page, Picture, Section
from bouton.search.result import Found

_MOST_LETTERS = 400


def search_page(found: Found) -> Page:
    facts = [
        ("Cost", plain_number(found.cost), "" if found.feasible else "it breaks the constraints"),
        ("Evaluations", f"{found.evaluations:,}", f"stopped by {found.stopped_by}"),
        ("Method", found.method, f"in {found.seconds:,.3f} s"),
    ]
    best = str(found.best)
    blocks: list[Block] = [
        Facts(facts),
        f"Best: {best[:_MOST_LETTERS]}{'…' * (len(best) > _MOST_LETTERS)}",
        Picture("Cost", "Where the best cost still falls, more evaluations may help.", found.plot),
    ]
    if np.isfinite(found.history.temperature).any():
        caption = "As the temperature falls, ever fewer moves uphill are taken."
        blocks.append(Picture("Cooling", caption, partial(found.plot, measure="temperature")))
    return Page("", sections=[Section("", blocks)])
