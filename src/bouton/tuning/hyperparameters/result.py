"""The result of `tune`, and its report."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bouton.core.errors import counted, listed
from bouton.core.notices import Notice
from bouton.core.wording import score_name, score_text
from bouton.display.page import Block, Page, PageTable, Picture, Reportable, Section
from bouton.evaluation.evaluation import Evaluation
from bouton.model.model import Model
from bouton.objectives.metrics import Scores
from bouton.tuning.hyperparameters.command import as_flags, python_call
from bouton.tuning.hyperparameters.study import Trial

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_TRIALS_SHOWN = 15
_HEADINGS = {
    "hidden": "Hidden",
    "activation": "Activation",
    "epochs": "Epochs",
    "learning_rate": "Rate",
    "dropout": "Dropout",
    "weight_decay": "Decay",
}


@dataclass(frozen=True)
class Tuned(Reportable):
    """The model that a hyperparameter search chose, and the trials that led to it."""

    model: Model
    options: dict[str, Any]
    """`bouton.train(data, target, **options)` repeats the model."""
    default: Evaluation
    """How the default hyperparameters do on the rows that `scores` come from."""
    trials: list[Trial] = field(repr=False)
    seconds: float
    stopped_by: str
    """"seconds", "trials" or "interrupted"."""
    command: str | None = None
    """The `train` command that repeats the model, where the data was a file."""
    notices: list[Notice] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        """Why the result may mislead."""
        return list(map(str, self.notices))

    @property
    def scores(self) -> Scores:
        """On a test set: rows that took no part in the search."""
        return self.model.scores

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each trial's error beside the default's."""
        from bouton.tuning.hyperparameters.plots import plot_trials

        return plot_trials(self.trials, ax)

    def page(self) -> Page:
        summary, trials = self.model.summary, self.trials
        searched = bool(trials) and self.stopped_by != "interrupted"
        changes = next((trial.changes for trial in trials if trial.status == "chosen"), {})
        verdict = "None was clearly better than the default." if searched else "The default stands."
        if changes:
            verdict = f"The best was {' '.join(as_flags(changes))}."
        lead = (
            f"{counted(len(trials), 'trial')} in {self.seconds:,.1f} s. {verdict} "
            f"The model has {counted(summary.members, 'member')}."
        )
        pruning = "A trial is dropped as soon as it looks no better than the best finished one."
        picture = Picture("", pruning, self.plot)
        repeat = self.command or python_call(summary.targets, self.options)
        sections = [  # `bouton tune` prints the last in its own way.
            Section("Trials", [_trial_table(trials), picture] if trials else []),
            _score_section(summary.held_out, self.default, searched),
            Section("To train it again", [repeat]),
        ]
        title = f"Tuning a model of {listed(summary.targets, most=3)}"
        return Page(title, lead, sections, [*summary.warnings, *self.warnings])


def _trial_table(trials: list[Trial]) -> PageTable:
    def rank(trial: Trial) -> tuple[bool, bool, int, float]:
        return trial.status != "chosen", trial.number > 1, -trial.folds, trial.error or 9e9

    shown = sorted(sorted(trials, key=rank)[:_MAX_TRIALS_SHOWN], key=lambda trial: trial.number)
    options = [name for name in _HEADINGS if any(name in trial.changes for trial in shown)]
    rows = [
        (
            f"{trial.number}{'*' if trial.status == 'chosen' else ' '}",
            *(_option_text(name, trial.changes.get(name)) for name in options),
            trial.folds,
            "failed" if trial.error is None else f"{trial.error - 1:+z.1%}",
        )
        for trial in shown
    ]
    caption = "* marks the choice and – a default. Errors are cross-validated, relative to trial 1."
    if rest := len(trials) - len(shown):
        caption += f" Not shown: {counted(rest, 'more trial')}."
    header = "Trial", *(_HEADINGS[name] for name in options), "Folds", "Error"
    return PageTable(header, rows, "r" * len(header), caption=caption)


def _option_text(name: str, value: object) -> str:
    if name == "hidden" and value:
        sizes = str(value).split(",")
        return f"{len(sizes)}×{sizes[0]}"
    return "–" if value is None else str(value)


def _score_section(own: Evaluation, default: Evaluation, searched: bool) -> Section:
    columns = {"Tuned": own.scores} if own.scores != default.scores else {}
    columns |= {"Default": default.scores, "Baseline": own.baseline}
    rows = [
        (score_name(name), *(score_text(name, scores.get(name)) for scores in columns.values()))
        for name in own.scores
    ]
    align = "l" + "r" * len(columns)
    blocks: list[Block] = [PageTable(("", *columns), rows, align)] if rows else []
    if not searched:
        return Section(f"On {counted(own.rows, 'held-out row')}", blocks)
    note = (
        "These rows took no part in the search. The scores are of the same model, trained "
        "without them. The saved model was trained on all the rows."
    )
    return Section(f"On a test set of {counted(own.rows, 'row')}", [*blocks, note])
