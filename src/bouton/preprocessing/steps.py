"""An encoding as data: a list of steps, each of which makes one input from a column's cells."""

from collections.abc import Iterator, Sequence
from operator import lt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.preprocessing.kernels.encode import KINDS, STEP


class Step(NamedTuple):
    """For a cell x, which is a number, seconds since 1970, or the index of a level:

    | kind    | gives                                            | for a missing x  |
    |---------|--------------------------------------------------|------------------|
    | scale   | z / sqrt(1 + (z/3)^2), z = (x - center) / spread | 0                |
    | missing | -center                                          | 1 - center       |
    | equals  | (1 if x is `value`, else 0) - center             | 0                |
    | wave    | cos(2 pi (x - center) / spread)                  | 0                |
    | curve   | x's position among the knots, held to their ends | that of `center` |
    | level   | x + 1                                            | 0                |
    | code    | 1 + the nearest knot's index, or 0 if not near   | 0                |
    | lookup  | the knot at index x                              | 0                |

    With a period, x is first replaced by floor((x mod period) / unit): the day of the week, say.
    A scale step may have two knots, between which x is first held.
    """

    kind: str
    column: int
    value: float = 0.0
    """For "level", the number of levels. For "code", the distance that is still near."""
    center: float = 0.0
    spread: float = 1.0
    period: float = 0.0
    unit: float = 1.0
    knots: tuple[float, ...] = ()
    component: int = 0
    """If not 0, x is this one of a text's components, counted from 1, and not its own cell."""

    @property
    def is_embedded(self) -> bool:
        """Whether it gives a position in an embedding: piecewise-linear, or of a category."""
        return self.kind in ("curve", "level", "code")

    @property
    def points(self) -> int:
        """The length of that embedding."""
        if self.kind == "level":
            return int(self.value) + 1
        return len(self.knots) + (self.kind == "code")

    def is_one_hot(self, levels: Sequence[str | None]) -> bool:
        """Whether it stands for one of its column's levels: the one that `value` numbers."""
        return self.kind == "equals" and bool(levels) and not self.period

    def flags_missing(self, levels: Sequence[str | None]) -> bool:
        """Whether it is a missing-value indicator. Its `center` is then the share missing."""
        if self.is_one_hot(levels):
            return levels[int(self.value)] is None
        return self.kind == "missing"


def component_steps(column: int, components: Floats, first: int = 1) -> Iterator[Step]:
    """Those that standardise these training components, which are numbered from `first`."""
    for number, cells in enumerate(components, first):
        center, spread = float(cells.mean()), max(float(cells.std()), 1e-6)
        yield Step("scale", column, center=center, spread=spread, component=number)


def step_table(
    steps: Sequence[Step], levels: Sequence[int], cells: Sequence[Sequence[int]]
) -> tuple[NDArray[np.void], Floats]:
    """The steps and all their knots, for the kernel, given each column's levels and cells.

    Kernels check no bounds, and the steps may come from a file.
    """
    records, knots = [], list[float]()
    for step in steps:
        numbers = step.value, step.center, step.spread, step.period, step.unit
        if not (
            np.isfinite((*numbers, *step.knots)).all()
            and min(step.spread, step.unit) > 0
            and 0 <= step.column < len(levels)
            and 0 <= step.component < len(cells[step.column])
            and _has_its_knots(step, levels[step.column])
            and (step.kind != "level" or step.value == levels[step.column])
        ):
            raise InputError(f"The encoding has a faulty step: {step}.")
        cell = cells[step.column][step.component]
        records.append((KINDS.index(step.kind), cell, len(knots), len(step.knots), *numbers))
        knots += step.knots
    return np.array(records, STEP), np.array(knots, np.float64)


def _has_its_knots(step: Step, levels: int) -> bool:
    count = len(step.knots)
    if step.kind in ("curve", "code"):
        return count > 1 and all(map(lt, step.knots, step.knots[1:]))
    if step.kind == "lookup":
        return count == levels > 0
    return not count or (step.kind, count) == ("scale", 2)
