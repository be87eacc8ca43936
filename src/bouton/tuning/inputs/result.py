"""The result of `optimize`, and its report."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from bouton.core.checks import one_of
from bouton.core.errors import counted
from bouton.core.notices import Notice
from bouton.core.wording import plain_number
from bouton.display.page import Facts, Page, PageTable, Picture, Reportable, Section
from bouton.search.result import Found
from bouton.tuning.inputs.domains import value_text
from bouton.tuning.inputs.profiles import Profile

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Optimum(Reportable):
    """The inputs that best meet the goal, and how far the prediction there can be trusted."""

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
    """Each member's own prediction. Unlike the model's, it is not held to the target's bounds."""
    weights: list[float]
    """Each member's share of the ensemble. One that has none is in neither list."""
    disagreement: float
    """The weighted standard deviation of `members`."""
    usual_error: float | None
    """For a number: the model's root mean squared error on held-out rows."""
    allowed: dict[str, str]
    """The values that each column could take, in words."""
    at_limit: list[str]
    """The free columns that ended at a bound of their range."""
    notices: list[Notice]
    profiles: dict[str, Profile] = field(repr=False)
    """For the free columns that move the prediction most, in that order."""
    search: Found = field(repr=False, compare=False)

    @property
    def warnings(self) -> list[str]:
        """Why the result may mislead."""
        return list(map(str, self.notices))

    @property
    def table(self) -> pl.DataFrame:
        """The inputs as a table of one row."""
        return pl.DataFrame([self.inputs])

    def plot(self, ax: "Axes | None" = None, column: str | None = None) -> "Axes":
        """Draw a column's profile, with the members' range: by default, the leading column's."""
        from bouton.tuning.inputs.plots import plot_profile

        name = one_of("column", column or next(iter(self.profiles)), self.profiles)
        profile, best = self.profiles[name], (self.inputs[name], self.prediction)
        return plot_profile(profile, name, best, self.of, self.is_probability, self.wanted, ax)

    def page(self) -> Page:
        subject = f"probability of {self.of}" if self.is_probability else self.of
        if self.wanted is None:
            title = f"The {'highest' if self.goal == 'maximize' else 'lowest'} {subject}"
        else:
            title = f"The {subject} nearest to {_prediction_text(self, self.wanted)}"
        tried = counted(self.search.evaluations, "row")
        inputs = [
            (name, value_text(x), self.allowed[name] + " (at a bound)" * (name in self.at_limit))
            for name, x in self.inputs.items()
        ]
        caption = "Other inputs stay at their best. The band spans the members' own predictions."
        pictures = [
            Picture(name, caption * (place == 0), partial(self.plot, column=name))
            for place, name in enumerate(self.profiles)
        ]
        sections = [
            Section("Optimum", [_facts(self)]),
            Section("Inputs", [PageTable(("Column", "Value", "Allowed"), inputs, wide=True)]),
            Section("Profiles around the optimum", pictures),
        ]
        return Page(title, f"The best of {tried} that were evaluated.", sections, self.warnings)


def _facts(optimum: Optimum) -> Facts:
    text = partial(_prediction_text, optimum)
    facts = [("Prediction", text(optimum.prediction), "")]
    if len(members := optimum.members) > 1:
        span = f"{len(members)} members predict from {text(min(members))} to {text(max(members))}"
        facts.append(("Disagreement", f"± {text(optimum.disagreement)}", span))
    else:
        facts.append(("Disagreement", "unknown", "the model has one member"))
    if optimum.usual_error is not None:
        facts.append(
            (
                "Held-out RMSE",
                text(optimum.usual_error),
                "the usual error, on rows like those of training",
            )
        )
    return Facts(facts)


def _prediction_text(optimum: Optimum, value: float) -> str:
    return f"{value:.1%}" if optimum.is_probability else plain_number(value)
