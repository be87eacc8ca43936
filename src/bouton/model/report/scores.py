"""The sections on a model's scores: from validation during training, or on new data."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from bouton.core.errors import counted
from bouton.core.lazy import LazyModule
from bouton.core.wording import score_name, score_text
from bouton.display.page import Block, PageTable, Picture, Section
from bouton.ensemble.options import FOLDS
from bouton.evaluation.evaluation import Evaluation
from bouton.evaluation.report import part_tables, score_facts, score_table, verdict
from bouton.model.base import BaseModel
from bouton.model.summary import EntityScores
from bouton.objectives.head import Predictions

plots = LazyModule("bouton.model.report.plots")
_MOST_TARGETS, _FEW_ROWS = 4, 30


def evaluation_section(model: BaseModel, predictions: Predictions, source: str) -> Section:
    found = model.score_predictions(predictions)
    blocks = [*_against_baseline(found), *_details(model, predictions, found)]
    return Section(f"Evaluated on {counted(found.rows, model.summary.unit)} of {source}", blocks)


def validation_sections(model: BaseModel, detailed: bool = True) -> list[Section]:
    """The scores from training. Those of the latest rows come first if they are the worse."""
    summary = model.summary
    sections = [_held_out_section(model, detailed)] if summary.held_out.rows else []
    if latest := summary.latest:
        note = "These rows were predicted from the earlier ones alone."
        if summary.members > FOLDS and not summary.latest_is_worse:
            note += " A single network did so, which costs some accuracy."
        title = f"Time-based validation on the latest {counted(latest.rows, summary.unit)}"
        section = Section(title, [*_against_baseline(latest), note])
        sections.insert(0 if summary.latest_is_worse else 1, section)
    if summary.entities:
        sections.append(_entity_section(summary.entities, new_lead=summary.group is not None))
    return sections


def family_section(model: BaseModel) -> Section:
    """Each family's weight in the ensemble, and the score that it has alone."""
    families, numeric = model.summary.families, model.target.objective.numeric
    metrics = dict.fromkeys([model.target.objective.main_metric, *["log_loss"] * (not numeric)])
    rows = [
        (name, f"{own.weight:.0%}", *(score_text(m, own.scores.get(m)) for m in metrics))
        for name, own in sorted(families.items(), key=lambda family: -family[1].weight)
    ]
    header = "Family", "Weight", *map(score_name, metrics)
    caption = "Each score is the family's own, cross-validated. --families chooses among them."
    table = PageTable(header, rows, "lr" + "r" * len(metrics), caption=caption)
    return Section("Model families", [table] if rows else [])


def _entity_section(found: EntityScores, new_lead: bool) -> Section:
    scores = {"known": found.known.scores, "new": found.new.scores}
    note = (
        "Both are of the first round of networks alone. A known one has other rows in training, "
        "and a new one has none."
    )
    if not new_lead:
        note += " The model's scores are for known ones; --group makes it a model for new ones."
    table = score_table(found.column, dict(sorted(scores.items(), reverse=new_lead)), "")
    return Section(f"Known and new values of {found.column!r}", [table, note])


def _held_out_section(model: BaseModel, detailed: bool) -> Section:
    summary, found, unit = model.summary, model.summary.held_out, model.summary.unit
    # A large table or a small ensemble holds out only a fold or two, which is no cross-validation.
    if summary.members > 1 and found.rows > summary.rows / 2:
        title = f"Cross-validated on {counted(found.rows, unit)}"
    else:
        title = f"Validated on {counted(found.rows, f'held-out {unit}')}"
    usual = model.target.baseline_name
    note = (
        f"No {unit} was predicted by a member that trained on it. The baseline always predicts "
        f"the {usual}."
    )
    if own := summary.validation:
        title = own.title(found.rows, unit)
        note = f"{own.note(unit)} The baseline always predicts the training {usual}."
    if summary.group is not None:
        note += f" The scores are for new values of {summary.group!r}."
    if found.measured not in ({}, found.scores):
        note += (
            f" The scores are estimated for all {summary.members} networks together; the few that "
            f"held out each row had an RMSE of {score_text('rmse', found.measured['rmse'])}."
        )
    blocks = [*_against_baseline(found), note]
    if found.has_skill and found.rows < _FEW_ROWS:
        blocks.append("So few rows give an uncertain score, which tends to be optimistic.")
    if detailed:
        blocks += _details(model, model.answers, found)
    return Section(title, blocks)


def _against_baseline(found: Evaluation) -> list[Block]:
    scores, baseline = found.scores, found.baseline
    return [score_facts(scores, baseline), verdict(scores, baseline, found.has_skill)]


def _details(
    model: BaseModel, predictions: Predictions | None, evaluation: Evaluation
) -> Iterator[Block]:
    if predictions is not None and len(predictions.y):
        yield from _pictures(model, predictions)
    yield from part_tables(evaluation.parts)
    if evaluation.cutoffs:
        title = f"The positive class is {model.target.positive!r}"
        caption = f"The model's cut-off is {model.cutoff:g}; --cutoff and --positive set these."
        if costs := model.costs:
            caption += f" A miss costs {costs.miss:g}, and a false alarm {costs.false_alarm:g}."
        yield score_table("Cut-off", evaluation.cutoffs, title, caption)


def _pictures(model: BaseModel, predictions: Predictions) -> Iterator[Picture]:
    def predicted(target: str, ax: Any) -> None:
        plots.predicted(model, predictions, ax, target)

    if model.target.objective.numeric:
        caption = "Each dot is a row, and its height above or below the dashed line is its error."
        pairs = zip(model.target.names, predictions.y.T, strict=True)
        for name in [name for name, y in pairs if np.isfinite(y).any()][:_MOST_TARGETS]:
            yield Picture("Predicted against actual", caption, partial(predicted, name))
        return
    if model.target.objective.exclusive:
        yield Picture(
            "Confusion matrix",
            "Correct predictions lie on the diagonal; other cells count a class taken for another.",
            lambda ax: plots.confusion(model, predictions, ax),
        )
    yield Picture(
        "Calibration",
        "Where the dots follow the dashed line, outcomes occur as often as they were predicted to.",
        lambda ax: plots.calibration(model, predictions, ax),
    )
