"""The pages of `bouton explain`, for a reader who has never heard of Shapley."""

import numpy as np

from bouton.core.errors import counted
from bouton.core.lazy import LazyModule
from bouton.display.page import Block, Page, PageTable, Picture, Section
from bouton.model.base import BaseModel
from bouton.model.explanation.explanation import Explanation
from bouton.model.explanation.wording import Units, leading_columns, picture_size, terms
from bouton.objectives.target import label_text

plots = LazyModule("bouton.model.explanation.plots")
_NO_CAUSE = "This is how the model reasons, and no proof of a cause."


def row_page(model: BaseModel, explanation: Explanation, row: int) -> Page:
    units, lines, base = Units.of(model, explanation), terms(explanation), explanation.base[0]
    usual, own = units.level(base), units.level(base + explanation.contributions.sum())
    table = [
        ("Average prediction", "", usual),
        *((name, value, units.change(amount)) for name, value, amount in lines),
        ("This row", "", own),
    ]
    caption = f"Each line says how far the row's value moves the prediction{units.of_changes}. "
    blocks: list[Block] = [
        PageTable(("Column", "Value", "Contribution"), table, "llr", caption=caption + _NO_CAUSE),
        Picture(
            "From the average prediction to this one",
            "Read it from the top. A blue bar raises the prediction, and an orange one lowers it.",
            lambda ax: plots.draw_waterfall(model, explanation, ax),
            picture_size(len(table)),
        ),
    ]
    lead = f"The {units.subject} is {own} for this row, and {usual} on average."
    if (cutoff := model.cutoff) and (positive := model.target.positive) is not None:
        chosen = f"{model.target.names[0]} = {label_text(positive)}"
        lead += f" The model predicts {chosen} once its probability reaches {100 * cutoff:g}%."
    return Page(f"Why row {row:,} gets its prediction", lead, [Section("", blocks)])


def sample_page(model: BaseModel, explanation: Explanation, rows: int) -> Page:
    """The explanation is of a sample of so many rows."""
    units, columns = Units.of(model, explanation), leading_columns(explanation)
    names, amounts = explanation.written.columns, explanation.contributions
    sizes = explanation.sizes()

    def extreme(column: int, row: np.intp) -> str:
        return f"{units.change(amounts[row, column])} at {explanation.value(int(row), column)}"

    table = [
        (
            names[column],
            units.size(sizes[column]),
            extreme(column, amounts[:, column].argmin()),
            extreme(column, amounts[:, column].argmax()),
        )
        for column in columns
    ]
    caption = (
        f"How far each column moves a row's prediction from the average{units.of_changes}, up or "
        f"down, and the values at which it did so most. {_NO_CAUSE}"
    )
    blocks: list[Block] = [
        PageTable(("Column", "On average", "Lowest", "Highest"), table, "lrll", caption=caption),
        Picture(
            "Each row's contributions",
            "A dot is a row. To the right of the line, its value in that column raises the "
            "prediction. Grey dots are labels, or missing values.",
            lambda ax: plots.draw_beeswarm(model, explanation, ax),
            picture_size(len(columns), 0.42),
        ),
    ]
    shown = counted(rows, "row")
    if len(amounts) < rows:
        shown = f"a sample of {len(amounts)} of the {shown}"
    lead = f"The columns with the most effect on the {units.subject}, in {shown}."
    return Page("What drives the predictions", lead, [Section("", blocks)])
