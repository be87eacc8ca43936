"""What a search reports, while it runs and at its end."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.checks import one_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Found:
    """The best point of a search, and how the search went."""

    best: Any
    """The best point that was evaluated, in the form that the function got it."""
    cost: float
    violation: float
    """By how much `best` breaks the constraints, summed over them."""
    evaluations: int
    stopped_by: str
    """docs/search.md lists the reasons."""
    method: str
    seconds: float
    history: np.recarray[Any, Any] = field(repr=False, compare=False)
    """Rows of evaluation, cost, best, current, temperature and acceptance."""

    @property
    def feasible(self) -> bool:
        """Whether `best` keeps every constraint."""
        return self.violation == 0

    def plot(self, ax: "Axes | None" = None, measure: str = "cost") -> "Axes":
        """Draw the current and best "cost", or annealing's "temperature" and acceptance rate."""
        from bouton.report import plots

        is_cost = one_of("measure", measure, ("cost", "temperature")) == "cost"
        return (plots.search if is_cost else plots.cooling)(self, ax)

    def _repr_html_(self) -> str:
        from bouton.search.report import search_page

        return search_page(self).fragment()


@dataclass(frozen=True)
class Step:
    """What a callback sees: the points that were just evaluated, and the best of all so far."""

    points: list[Any]
    costs: Floats
    best: Any
    cost: float
    evaluations: int
