"""The section on permutation feature importance and partial dependence."""

from functools import partial
from typing import Any

import numpy as np

from bouton.core.lazy import LazyModule
from bouton.core.wording import plain_number
from bouton.display.page import Block, PageTable, Picture, Section
from bouton.evaluation.partial_dependence import Effect
from bouton.model.base import BaseModel

plots = LazyModule("bouton.model.report.plots")
# Any smaller share would be printed as 0%.
_MOST_COLUMNS, _LEAST_SHARE = 8, 0.005


def importance_section(model: BaseModel) -> Section:
    """Empty where no column matters."""
    ranges = {effect.column: _range_in_words(model, effect) for effect in model.effects}
    rows = [
        (name, f"{share:.0%}", ranges.get(name, ""))
        for name, share in model.importance.items()
        if share >= _LEAST_SHARE
    ]
    if not rows:
        return Section("", [])

    def draw(effect: Effect, ax: Any) -> None:
        plots.effect(model, effect, ax)

    header = "Column", "Importance", "Partial dependence"
    caption = (
        "How much the model relies on each column, and how its mean prediction moves with it. "
        "Neither proves a cause."
    )
    blocks: list[Block] = [PageTable(header, rows[:_MOST_COLUMNS], "lrl", caption=caption)]
    if len(model.importance) > 1:
        caption = "The longer a bar, the more the held-out error rises if that column is shuffled."
        blocks.append(
            Picture("Permutation importance", caption, lambda ax: plots.importance(model, ax))
        )
    for effect in model.effects:
        caption = "The mean prediction if every row had this value, and kept its other cells."
        title = f"Partial dependence on {effect.column}"
        blocks.append(Picture(title, caption, partial(draw, effect)))
    return Section("Feature importance", blocks)


def _range_in_words(model: BaseModel, effect: Effect) -> str:
    """The lowest and the highest mean prediction, and where they occur."""
    ends = int(np.argmin(effect.estimates)), int(np.argmax(effect.estimates))
    number = plain_number if model.target.objective.numeric else "{:.0%}".format
    text = ", ".join(
        f"{number(effect.estimates[end])} at {effect.values[end][:24]}"
        for end in (sorted(ends) if effect.positions else ends)
    )
    has_one_output = model.target.objective.numeric and len(model.target.names) == 1
    return text if has_one_output else f"{effect.of[:24]}: {text}"
