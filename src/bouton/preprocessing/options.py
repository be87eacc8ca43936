"""What a user can say of a training table. The command line has a flag for each."""

from collections.abc import Mapping
from dataclasses import dataclass

from bouton.core.checks import between, names_given, one_of
from bouton.core.errors import InputError
from bouton.objectives.base import Objective
from bouton.objectives.decisions import Costs
from bouton.objectives.registry import TASKS, find_objective
from bouton.objectives.regression import Regression


@dataclass(frozen=True)
class DataOptions:
    """Which role each column and row plays."""

    task: str | None = None
    """classification, multilabel or regression. By default the target's values decide."""
    loss: str | None = None
    """For amounts, what to minimise: squared (the default), absolute, log (relative error),
    poisson (counts), gamma (costs), tweedie (costs with many zeros) or quantile."""
    quantile: float | None = None
    """For the quantile loss, the share of targets to lie below the prediction. By default 0.5."""
    power: float | None = None
    """For the tweedie loss: between 1 (poisson) and 2 (gamma). The default is 1.5."""
    exposure: str | None = None
    """A column, such as the years insured, to which the target is in proportion."""
    ignore: tuple[str, ...] = ()
    """A column to leave out. May be repeated."""
    keep: tuple[str, ...] = ()
    """A column to use though it looks like an identifier or leaks the target. May be repeated."""
    text: str = "auto"
    """Whether to learn from the wording of columns of text: auto, where cross-validation shows that
    it helps (the default), always or never."""
    as_image: tuple[str, ...] = ()
    """A column that names image files, though it does not look so, as identifiers without .jpg do.
    May be repeated."""
    group: str | None = None
    """A column, such as the patient, whose rows are never split between folds."""
    validation: str | None = None
    """Other labelled data, which then gives the scores, the calibration and the ranges."""
    time: str | None = None
    """A column of dates or numbers. The latest fifth is then predicted from the earlier rows, for
    the scores, the calibration and the ranges. The final model learns from all rows."""
    sample_weight: str | None = None
    """A column that says how much each row counts; in Python, also an array."""
    class_weight: str | None = None
    """'balanced', to count rare classes as much as common ones, or weights such as yes=5,no=1."""

    positive: str | None = None
    """Of two classes, the one to be found. By default 'yes', 'true', 1, or a rare one."""
    cutoff: float | None = None
    """Predict the positive class from this probability up. The default is 0.5."""
    costs: str | None = None
    """What each error costs, such as miss=10,false_alarm=1. They choose the cut-off."""
    compact: bool = False
    """Distil the ensemble into one small, fast network, which has its own scores and ranges."""

    def __post_init__(self) -> None:
        if self.cutoff is not None:
            between("cutoff", self.cutoff, 0, 1)
        if self.costs is not None:
            Costs.of(self.costs)
        if self.validation is not None and self.time is not None:
            raise InputError("--validation and --time each choose the rows to score. Give one.")
        if self.task is not None:
            one_of("task", self.task, TASKS)
        one_of("text", self.text, ("auto", "always", "never"))
        for option in "ignore", "keep", "as_image":
            object.__setattr__(self, option, names_given(getattr(self, option)))
        if not isinstance(self.class_weight, str | Mapping | None):
            raise InputError(f"class_weight is 'balanced' or a dict, not {self.class_weight!r}.")
        if not isinstance(self.exposure, str | None):
            raise InputError("exposure is a column's name, since every prediction needs it too.")
        if self.objective and self.task not in (None, Regression.task):
            raise InputError(f"--loss and --exposure are for amounts, and the task is {self.task}.")

    @property
    def objective(self) -> Objective | None:
        """That of amounts, if any option asks for one."""
        parameters = {"quantile": self.quantile, "power": self.power}
        given = {name: value for name, value in parameters.items() if value is not None}
        if self.loss is None and self.exposure is None and not given:
            return None
        return find_objective(Regression.task, self.loss, **given)
