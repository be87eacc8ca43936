"""The summary that `bouton train` prints."""

from bouton.cli.pages import show_section
from bouton.core.errors import counted
from bouton.display.terminal import show
from bouton.evaluation.breakdown_report import segment_section
from bouton.model.model import Model
from bouton.model.report.importance import importance_section
from bouton.model.report.pages import describe_members, describe_targets, feature_section
from bouton.model.report.scores import family_section, validation_sections

_ENDINGS = {
    "seconds": ", cut short by the time limit",
    "interrupted": ", cut short by Ctrl-C",
    "error": ", when the error was low enough",
    "accuracy": ", when the accuracy was high enough",
    "patience": ", stopped early when the validation loss no longer improved",
}


def show_summary(model: Model) -> None:
    summary = model.summary
    rows = counted(summary.rows, summary.unit)
    show(f"Learned {describe_targets(model)}, from {rows} of {summary.source}.", "bold")
    if summary.unit == "row":
        show(f"The task is {model.task}; --task overrides that.")
    show(
        f"{describe_members(model)}, {counted(summary.parameters, 'parameter')}, "
        f"{counted(summary.epochs, 'epoch')} in {summary.seconds:.1f} s"
        f"{_ENDINGS.get(summary.stopped_by, '')}."
    )
    sections = feature_section(model), importance_section(model), family_section(model)
    segments = segment_section(summary.held_out.breakdown.segments)
    for section in *sections, *validation_sections(model), segments:
        show_section(section)
