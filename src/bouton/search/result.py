"""What a search reports, while it runs and at its end."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.checks import one_of
from bouton.core.errors import InputError
from bouton.core.wording import plain_number
from bouton.display.animation import Animated, Recording
from bouton.display.page import Block, Facts, Picture, notebook_view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_CHARACTERS = 400


@dataclass(frozen=True)
class Found(Animated):
    """The best point of a search, and how the search went."""

    best: Any
    """The best point that was evaluated, in the form that the function got it."""
    cost: float
    violation: float
    """By how much `best` violates the constraints, summed over them."""
    evaluations: int
    stopped_by: str
    """docs/search.md lists the reasons."""
    method: str
    seconds: float
    history: np.recarray[Any, Any] = field(repr=False, compare=False)
    """Rows of evaluation, cost, best, current, temperature and acceptance."""
    recording: Recording | None = field(default=None, repr=False, compare=False)

    @property
    def feasible(self) -> bool:
        """Whether `best` meets every constraint."""
        return self.violation == 0

    def plot(self, ax: "Axes | None" = None, measure: str = "cost") -> "Axes":
        """Draw the current and best "cost", or annealing's "temperature" and acceptance rate."""
        from bouton.search.plots import plot_convergence, plot_cooling

        if one_of("measure", measure, ("cost", "temperature")) == "cost":
            return plot_convergence(self.history, ax)
        if not len(annealed := self.history[np.isfinite(self.history.temperature)]):
            raise InputError(f"This search ({self.method}) had no temperature: only annealing has.")
        return plot_cooling(annealed, ax)

    def _repr_html_(self) -> str:
        facts = [
            ("Cost", plain_number(self.cost), "" if self.feasible else "it violates constraints"),
            ("Evaluations", f"{self.evaluations:,}", f"stopped by {self.stopped_by}"),
            ("Method", self.method, f"in {self.seconds:,.3f} s"),
        ]
        best, hint = str(self.best), "Where the best cost still falls, more evaluations may help."
        blocks: list[Block] = [
            Facts(facts),
            f"Best: {best[:_MAX_CHARACTERS]}{'…' * (len(best) > _MAX_CHARACTERS)}",
            Picture("Convergence", hint, self.plot),
        ]
        if np.isfinite(self.history.temperature).any():
            hint = "As the temperature falls, ever fewer uphill moves are accepted."
            blocks.append(Picture("Cooling", hint, partial(self.plot, measure="temperature")))
        return notebook_view(*blocks)


@dataclass(frozen=True)
class EvaluatedBatch:
    """What a callback sees: the points that were just evaluated, and the best of all so far."""

    points: list[Any]
    costs: Floats
    best: Any
    cost: float
    evaluations: int


class SearchSnapshot(NamedTuple):
    """What a recorder keeps. Points are rows of genes."""

    evaluations: int
    points: Floats
    costs: Floats
    best: Floats
    cost: float
