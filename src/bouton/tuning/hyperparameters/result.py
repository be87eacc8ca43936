"""What `tune` found."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bouton.evaluation.records import Evaluation
from bouton.files.atomic import PathLike
from bouton.model.model import Model
from bouton.objectives.metrics import Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Trial:
    number: int
    """From 1, which is the default."""
    changes: dict[str, Any]
    """The options of `train` that set it apart from the default."""
    folds: int
    error: float | None
    """Its error over the default's on the same folds; None if it failed. The choice flatters it."""
    seconds: float
    status: str
    """"chosen", "finished", "dropped" or "failed"."""


@dataclass(frozen=True)
class Tuned:
    """The model that a search of settings chose, and the trials that led to it."""

    model: Model
    options: dict[str, Any]
    """`bouton.train(data, target, **options)` repeats the model."""
    default: Evaluation
    """How the default settings do on the rows that `scores` come from."""
    trials: list[Trial] = field(repr=False)
    seconds: float
    stopped_by: str
    """"seconds", "trials" or "interrupted"."""
    command: str | None = None
    """The `train` command that repeats the model, where the data was a file."""
    warnings: list[str] = field(default_factory=list)

    @property
    def scores(self) -> Scores:
        """From rows that took no part in the choosing."""
        return self.model.scores

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each trial's error beside the default's."""
        from bouton.tuning.plots import trials

        return trials(self, ax)

    def report(self, path: PathLike) -> None:
        from bouton.tuning.hyperparameters.report import tuning_page

        tuning_page(self).write(path)

    def _repr_html_(self) -> str:
        from bouton.tuning.hyperparameters.report import tuning_page

        return tuning_page(self).fragment()


def train_command(data: Any, targets: Sequence[str], options: Mapping[str, Any]) -> str | None:
    """None where the data or an option is an object that only Python can pass."""
    is_plain = (isinstance(value, str | int | float | tuple) for value in options.values())
    if not (isinstance(data, str | os.PathLike) and all(is_plain)) or "labels" in options:
        return None
    flags = as_flags({"target": tuple(targets), **options})
    return shlex.join(["bouton", "train", str(data), *flags])


def as_flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, given in options.items():
        flag = name.replace("_", "-")
        if isinstance(given, bool):
            yield f"--{'no-' * (not given)}{flag}"
            continue
        for value in map(str, given if isinstance(given, tuple) else [given]):
            yield from [f"--{flag}={value}"] if value.startswith("-") else [f"--{flag}", value]
