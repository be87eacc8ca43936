"""The report on a run of `tune`."""

from bouton.core.errors import counted, listed
from bouton.core.wording import score_name, score_text
from bouton.display.page import Block, Page, PageTable, Picture, Section
from bouton.tuning.hyperparameters.result import Trial, Tuned, as_flags

_MOST_TRIALS = 15
_HEADINGS = {
    "hidden": "Hidden",
    "activation": "Activation",
    "epochs": "Epochs",
    "learning_rate": "Rate",
    "dropout": "Dropout",
    "weight_decay": "Decay",
}


def tuning_page(tuned: Tuned) -> Page:
    """The last section says how to repeat the model."""
    summary = tuned.model.summary
    keywords = "".join(f", {name}={_brief(value)}" for name, value in tuned.options.items())
    targets = summary.targets[0] if len(summary.targets) == 1 else summary.targets
    target = f", {targets!r}" * ("labels" not in tuned.options)
    sections = [
        Section("The trials", _trial_blocks(tuned) if tuned.trials else []),
        _score_section(tuned),
        Section("To train it again", [tuned.command or f"bouton.train(data{target}{keywords})"]),
    ]
    title = f"Tuning a model of {listed(summary.targets, most=3)}"
    return Page(title, _lead(tuned), sections, [*summary.warnings, *tuned.warnings])


def _brief(value: object) -> str:
    return repr(value) if isinstance(value, str | int | float | tuple | dict) else "..."


def _changes(tuned: Tuned) -> str:
    chosen = (trial.changes for trial in tuned.trials if trial.status == "chosen")
    return " ".join(as_flags(next(chosen, {})))


def _lead(tuned: Tuned) -> str:
    verdict = "None was clearly better than the default."
    if changes := _changes(tuned):
        verdict = f"The best was {changes}."
    elif tuned.stopped_by == "interrupted" or not tuned.trials:
        verdict = "The default stands."
    return (
        f"{counted(len(tuned.trials), 'trial')} in {tuned.seconds:,.1f} s. {verdict} "
        f"The model has {counted(tuned.model.summary.members, 'network')}."
    )


def _trial_blocks(tuned: Tuned) -> list[Block]:
    def rank(trial: Trial) -> tuple[bool, bool, int, float]:
        return trial.status != "chosen", trial.number > 1, -trial.folds, trial.error or 9e9

    shown = sorted(sorted(tuned.trials, key=rank)[:_MOST_TRIALS], key=lambda trial: trial.number)
    options = [name for name in _HEADINGS if any(name in trial.changes for trial in shown)]
    rows = [
        (
            f"{trial.number}{'*' if trial.status == 'chosen' else ' '}",
            *(_setting(name, trial.changes.get(name)) for name in options),
            trial.folds,
            "failed" if trial.error is None else f"{trial.error - 1:+z.1%}",
        )
        for trial in shown
    ]
    caption = "* marks the choice and – a default. Errors are against the default's, trial 1."
    if rest := len(tuned.trials) - len(shown):
        caption += f" Not shown: {counted(rest, 'more trial')}."
    header = "Trial", *(_HEADINGS[name] for name in options), "Folds", "Error"
    how = "A trial is dropped as soon as it looks no better than the best finished one."
    return [
        PageTable(header, rows, "r" * len(header), caption=caption),
        Picture("", how, tuned.plot),
    ]


def _setting(name: str, value: object) -> str:
    if name == "hidden" and value:
        sizes = str(value).split(",")
        return f"{len(sizes)}×{sizes[0]}"
    return "–" if value is None else str(value)


def _score_section(tuned: Tuned) -> Section:
    held_out = tuned.model.summary.held_out
    columns = {"Tuned": held_out.scores} if _changes(tuned) else {}
    columns |= {"Default": tuned.default.scores, "Guessing": held_out.baseline}
    rows = [
        (score_name(name), *(score_text(name, scores.get(name)) for scores in columns.values()))
        for name in held_out.scores
    ]
    blocks: list[Block] = (
        [PageTable(("", *columns), rows, "l" + "r" * len(columns))] if rows else []
    )
    if tuned.trials and tuned.stopped_by != "interrupted":
        blocks.append(
            "These are the scores of the trial's own networks. The saved model was trained anew, "
            "on all the rows."
        )
    return Section(f"On {counted(held_out.rows, 'row')} that took no part in the choosing", blocks)
