"""What `optimize` found."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import polars as pl

from bouton.files.atomic import PathLike
from bouton.search.result import Found

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Profile:
    """The prediction as one column moves through its values, and the others stay at the best."""

    values: list[Any]
    predictions: list[float]
    lowest: list[float]
    """The lowest of the members' answers, at each value."""
    highest: list[float]


@dataclass(frozen=True)
class Optimum:
    """The inputs that best meet the goal, and how far the model's answer there can be trusted."""

    inputs: dict[str, Any]
    """A row that `model.predict` takes."""
    prediction: float
    of: str
    """The numeric target, or the class or label whose probability `prediction` is."""
    is_probability: bool
    goal: str
    """"maximize", "minimize" or "wanted"."""
    wanted: float | None
    members: list[float]
    """Each network's own answer. Unlike the model's, it may leave the range of training."""
    disagreement: float
    """The standard deviation of `members`."""
    usual_error: float | None
    """For a number: the model's root mean squared error on held-out rows."""
    allowed: dict[str, str]
    """The values that each column could take, in words."""
    at_limit: list[str]
    """The free columns that ended at an end of their range."""
    warnings: list[str]
    profiles: dict[str, Profile] = field(repr=False)
    """For the free columns that move the prediction most, in that order."""
    search: Found = field(repr=False, compare=False)

    @property
    def table(self) -> pl.DataFrame:
        """The inputs as a table of one row."""
        return pl.DataFrame([self.inputs])

    def plot(self, ax: "Axes | None" = None, column: str | None = None) -> "Axes":
        """Draw a column's profile, with the members' range: by default, the leading column's."""
        from bouton.tuning.plots import profile

        return profile(self, ax, column)

    def report(self, path: PathLike) -> None:
        from bouton.tuning.inputs.report import optimum_page

        optimum_page(self).write(path)

    def _repr_html_(self) -> str:
        from bouton.tuning.inputs.report import optimum_page

        return optimum_page(self).fragment()


def value_text(value: Any) -> str:
    """An input in full, so that typing it gives the same prediction."""
    if isinstance(value, float):
        return f"{value:z.15g}"
    if isinstance(value, bool):
        return str(value).lower()
    return "(missing)" if value is None else str(value)
