"""A new model's summary, for a person to read."""

from bouton.cli.pages import show_section
from bouton.core.errors import counted, listed
from bouton.display.terminal import show
from bouton.evaluation.records import Summary
from bouton.model.model import Model
from bouton.objectives.target import Target
from bouton.report.models import column_section, held_out_sections
from bouton.report.reasons import reason_section


def show_summary(model: Model) -> None:
    _show_task(model.summary, model.target)
    for section in column_section(model), reason_section(model), *held_out_sections(model):
        show_section(section)


def _show_task(summary: Summary, target: Target) -> None:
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
        "patience": ", when the held-out rows had stopped improving",
    }
    show(
        f"{counted(summary.members, 'network')}, {counted(summary.parameters, 'parameter')}, "
        f"{counted(summary.epochs, 'epoch')} in {summary.seconds:.1f} s"
        f"{cut.get(summary.stopped_by, '')}."
    )
