"""The part of a page that says why a model answers as it does."""

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from bouton.core.wording import plain_number
from bouton.display.page import Block, PageTable, Picture, Section
from bouton.evaluation.records import Effect
from bouton.model.model import Model
from bouton.report import plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 8


def reason_section(model: Model) -> Section:
    """Empty where the model has no skill to explain."""
    leading = {name: share for name, share in model.importance.items() if share >= 0.005}
    if not leading:
        return Section("", [])
    moves = {effect.column: _in_words(model, effect) for effect in model.effects}
    rows = [
        (n, f"{share:.0%}", moves.get(n, "")) for n, share in islice(leading.items(), _MOST_COLUMNS)
    ]

    def draw(effect: Effect, ax: "Axes") -> None:
        plots.effect(model, effect, ax)

    blocks: list[Block] = [
        PageTable(
            ("Column", "Importance", "Effect"),
            rows,
            "lrl",
            caption="What the model uses, which need not be the cause.",
        ),
        Picture(
            "Importance",
            "The longer a bar, the more the held-out error rises when that column is shuffled.",
            lambda ax: plots.importance(model, ax),
        ),
    ]
    for effect in model.effects:
        caption = "The mean answer if every row had this value, and kept its other cells."
        blocks.append(Picture(f"The effect of {effect.column}", caption, partial(draw, effect)))
    return Section("What it leans on", blocks)


def _in_words(model: Model, effect: Effect) -> str:
    """The lowest and the highest estimate, and where they are."""
    ends = int(np.argmin(effect.estimates)), int(np.argmax(effect.estimates))
    number = plain_number if model.task == "regression" else "{:.0%}".format
    first, last = (
        f"{number(effect.estimates[end])} at {effect.values[end][:24]}"
        for end in (sorted(ends) if effect.positions else ends)
    )
    is_plain = model.task == "regression" and len(model.target.names) == 1
    return f"{first}, {last}" if is_plain else f"{effect.of[:24]}: {first}, {last}"
