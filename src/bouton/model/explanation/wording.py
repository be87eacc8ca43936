"""An explanation's amounts and names, as the tables and the pictures both write them."""

import math
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bouton.model.base import BaseModel
from bouton.model.explanation.explanation import Explanation
from bouton.objectives.target import label_text
from bouton.preprocessing.table import table_preprocessor

MOST_COLUMNS = 10


@dataclass(frozen=True)
class Units:
    """All amounts have the same decimals, so that they can be seen to add up."""

    subject: str
    """What is explained, such as "probability of paid = no"."""
    is_share: bool
    unit: str
    decimals: int

    @classmethod
    def of(cls, model: BaseModel, explanation: Explanation) -> Self:
        target, (first, *others) = model.target, dict.fromkeys(explanation.of)
        is_share, unit = True, ""
        if target.objective.numeric:
            schema = table_preprocessor(model.intake).schema[first]
            subject, is_share, unit = f"predicted {first}", schema.percent, schema.unit or ""
        elif others:
            subject = "probability of each row's predicted class"
        elif target.objective.exclusive:
            subject = f"probability of {target.names[0]} = {label_text(first)}"
        else:
            label = target.classes[target.names.index(first)][1]
            subject = f"probability of {first} = {label_text(label)}"
        largest = explanation.sizes().max() * (100 if is_share else 1) or 1
        # Three digits of the largest change, or two of percentage points.
        decimals = max(is_share, 2 - is_share - math.floor(math.log10(largest)))
        return cls(subject, is_share, unit, int(decimals))

    @property
    def scale(self) -> int:
        return 100 if self.is_share else 1

    @property
    def of_changes(self) -> str:
        """For a heading, such as " (percentage points)"."""
        return " (percentage points)" if self.is_share else self.unit and f" ({self.unit})"

    def level(self, amount: float) -> str:
        if len(self.unit) == 1 and unicodedata.category(self.unit) == "Sc":  # A currency's sign.
            return ("-" if amount < 0 else "") + self.unit + self.size(abs(amount))
        return self.size(amount) + ("%" if self.is_share else self.unit and f" {self.unit}")

    def size(self, amount: float, sign: str = "") -> str:
        scaled = amount * self.scale
        is_everyday = self.decimals <= 8 and abs(scaled) < 1e15
        return format(scaled, f"{sign}z,.{self.decimals}f" if is_everyday else f"{sign}z.3g")

    def change(self, amount: float) -> str:
        return self.size(amount, "+")


class Term(NamedTuple):
    """One line of a row's account."""

    name: str
    value: str
    contribution: float


def terms(explanation: Explanation) -> list[Term]:
    """Those of its first row, the largest first. Small ones are summed, and zeros left out."""
    names, amounts = explanation.written.columns, explanation.contributions[0]
    columns = [column for column in explanation.ranked()[0].tolist() if amounts[column]]
    rest = columns[MOST_COLUMNS - 1 :] if len(columns) > MOST_COLUMNS else []
    own = columns[: len(columns) - len(rest)]
    summed = [Term(f"{len(rest)} other columns", "", amounts[rest].sum())] * bool(rest)
    return [Term(names[n], explanation.value(0, n), amounts[n]) for n in own] + summed


def leading_columns(explanation: Explanation) -> list[int]:
    sizes = explanation.sizes()
    return [n for n in np.argsort(-sizes, kind="stable")[:MOST_COLUMNS].tolist() if sizes[n]]


def picture_size(lines: int, pitch: float = 0.3) -> tuple[float, float]:
    """In inches."""
    return 6.5, 0.9 + pitch * max(lines, 4)
