"""A model's summary and scores, for a person to read."""

from itertools import islice

from bouton.cli.terminal import show, show_table
from bouton.core.errors import counted, listed
from bouton.core.wording import score_name, score_text
from bouton.models.records import Evaluation, Summary
from bouton.models.target import Target

_MOST_COLUMNS, _MOST_PARTS = 40, 12


def show_task(summary: Summary, target: Target) -> None:
    names = listed(summary.targets)
    if target.task == "classification":
        classes = target.classes[0]
        goal = f"{names}, one of {len(classes):,} classes ({listed(classes, most=5)})"
    elif target.task == "multilabel":
        goal = f"{names}, each a label that holds or not"
    else:
        goal = f"{names}, as {'a number' if len(summary.targets) == 1 else 'numbers'}"
    show(f"Learned {goal}, from {counted(summary.rows, summary.unit)} of {summary.source}.", "bold")
    if summary.unit == "row":
        show(f"The task is {target.task}; --task overrides that.")
    cut = {
        "seconds": ", cut short by the time limit",
        "interrupted": ", cut short by Ctrl-C",
        "error": ", when the error was low enough",
        "accuracy": ", when the accuracy was high enough",
        "patience": ", when the validation rows had stopped improving",
    }
    show(
        f"{counted(summary.members, 'network')} of {'-'.join(map(str, summary.layers))} neurons, "
        f"{counted(summary.epochs, 'epoch')} in {summary.seconds:.1f} s"
        f"{cut.get(summary.stopped_by, '')}."
    )


def show_columns(summary: Summary) -> None:
    rows = list(islice(summary.columns.items(), _MOST_COLUMNS))
    if rest := len(summary.columns) - len(rows):
        rows.append((f"and {rest:,} more", "--json lists them all"))
    show()
    show_table(("Column" if summary.unit == "row" else "Input", "Taken as"), rows)


def show_scores(summary: Summary, target: Target) -> None:
    held_out = counted(summary.held_out.rows, summary.unit)
    shuffled = f"On {held_out} that the answering network did not train on"
    sections = [(shuffled, summary.held_out)]
    if summary.latest:
        latest = (
            f"On the latest {counted(summary.latest.rows, 'row')}, learned from the earlier ones"
        )
        sections.insert(0 if summary.latest_is_worse else 1, (latest, summary.latest))
    for place, (title, evaluation) in enumerate(sections):
        if evaluation.rows:
            show()
            show_evaluation(title, evaluation, target, with_parts=place == 0)


def show_evaluation(
    title: str, evaluation: Evaluation, target: Target, with_parts: bool = True
) -> None:
    show(f"{title}:", "bold")
    usual = "Guessing the mean" if target.task == "regression" else "Guessing the usual"
    rows = [
        (score_name(name), score_text(name, value), score_text(name, evaluation.baseline.get(name)))
        for name, value in evaluation.scores.items()
    ]
    show_table(("", "Model", usual), rows, align="lrr")
    parts = evaluation.parts
    if with_parts and len(parts) > 1:
        names = list(dict.fromkeys(name for scores in parts.values() for name in scores))
        kind = "Class" if target.task == "classification" else "Target"
        shown = list(parts)
        if len(parts) > _MOST_PARTS and kind == "Class":
            shown = sorted(parts, key=lambda part: parts[part].get("recall", 1))[:5]
            kind = "Hardest classes"
        show()
        show_table(
            (kind, *map(score_name, names)),
            ((part, *(score_text(n, parts[part].get(n)) for n in names)) for part in shown),
            align="l" + "r" * len(names),
        )
