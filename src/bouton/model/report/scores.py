"""The sections on a model's scores: from validation during training, or on new data."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bouton.core.errors import counted, listed
from bouton.core.lazy import LazyModule
from bouton.core.wording import plain_number, score_name, score_text, share_text
from bouton.display.page import Block, Facts, PageTable, Picture, Section
from bouton.ensemble.options import FOLDS
from bouton.evaluation.breakdown_report import segment_section
from bouton.evaluation.evaluation import Evaluation
from bouton.evaluation.report import details, headline, score_table, verdict
from bouton.evaluation.stability import drifted
from bouton.evaluation.stability_report import drift_section, drift_verdict
from bouton.model.base import BaseModel
from bouton.model.summary import EntityScores
from bouton.network.run import learning_picture
from bouton.objectives.head import Predictions
from bouton.objectives.metrics import Scores

plots = LazyModule("bouton.model.report.plots")
_MOST_TARGETS, _FEW_ROWS = 4, 30


def evaluation_sections(
    model: BaseModel, found: Evaluation, predictions: Predictions | None, source: str
) -> list[Section]:
    """The scores on new rows, unless they have no target, and their drift from training."""
    drift, unit = drift_section(found.drift, model.importance), model.summary.unit
    if not found.rows:
        note = f"There is no {listed(model.target.names)} in {source}, so nothing is scored."
        return [replace(drift, blocks=[note, _mean_predictions(model, found), *drift.blocks])]
    blocks, lead = _against_baseline(model, found), next(iter(found.headline))
    if (usual := model.scores.get(lead)) is not None:
        text = (
            f"{score_name(lead)} was {score_text(lead, usual)} on the held-out {unit}s of training."
        )
        blocks[-1] = f"{blocks[-1]} {text}"
    if drifted(found.drift):
        blocks.append(drift_verdict(found.drift, model.importance))
    blocks += _details(model, found, predictions)
    scores = Section(f"Evaluated on {counted(found.rows, unit)} of {source}", blocks)
    return [scores, segment_section(found.breakdown.segments), drift]


def _mean_predictions(model: BaseModel, found: Evaluation) -> Facts:
    """Beside those of training. Of many outputs, the ones that moved most."""
    target, now = model.target, np.array(found.mean_prediction)
    usual = model.summary.usual_prediction()
    moved = np.argsort(-np.abs(now - usual) / model.ensemble.head.unit)[:_MOST_TARGETS]
    text: Callable[[float], str] = share_text
    what = "Mean probability of"
    if target.objective.numeric:
        text, what = plain_number, "Mean predicted"
    return Facts(
        [
            (f"{what} {target.output_names[n]!r}", text(now[n]), f"in training: {text(usual[n])}")
            for n in (sorted(moved) if target.positive is None else [target.positive_index])
        ]
    )


def validation_sections(model: BaseModel, detailed: bool = True) -> list[Section]:
    """The scores from training. Those of the latest rows come first if they are the worse."""
    summary = model.summary
    sections = [_held_out_section(model, detailed)] if summary.held_out.rows else []
    if latest := summary.latest:
        note = "These rows were predicted from the earlier ones alone."
        if summary.members > FOLDS and not summary.latest_is_worse:
            note += " A single network did so, which costs some accuracy."
        title = f"Time-based validation on the latest {counted(latest.rows, summary.unit)}"
        section = Section(title, [*_against_baseline(model, latest), note])
        sections.insert(0 if summary.latest_is_worse else 1, section)
    if summary.entities:
        sections.append(_entity_section(summary.entities, new_lead=summary.group is not None))
    return sections


def family_section(model: BaseModel) -> Section:
    """Each family's weight in the ensemble, and its score alone; and the learning curves."""
    families, numeric = model.summary.families, model.target.objective.numeric
    shared = next(iter(families.values())).scores if families else {}
    lead = [name for name in model.summary.held_out.headline if name in shared]
    metrics = dict.fromkeys(lead[:1] + ["log_loss"] * (not numeric))
    rows = [
        (name, f"{own.weight:.0%}", *(score_text(m, own.scores.get(m)) for m in metrics))
        for name, own in sorted(families.items(), key=lambda family: -family[1].weight)
    ]
    whole = model.summary.cross_validated()
    if rows:
        rows.append(("all together", "100%", *(score_text(m, whole.get(m)) for m in metrics)))
    header = "Family", "Weight", *map(score_name, metrics)
    caption = "Each score is the family's own, cross-validated."
    caption += "" if model.intake.image_shape else " --families chooses among them."
    table = PageTable(header, rows, "lr" + "r" * len(metrics), caption=caption)
    blocks: list[Block] = [table] if rows else []
    if model.runs:
        blocks.append(learning_picture(model.runs))
    return Section("Model families" if rows else "Training", blocks)


def _entity_section(found: EntityScores, new_lead: bool) -> Section:
    scores = {"known": found.known.headline, "new": found.new.headline}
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
    if (summary.members > 1 or summary.teacher) and found.rows > summary.rows / 2:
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
    if summary.teacher:
        note += _cost_of_distilling(model, summary.teacher)
    blocks = [*_against_baseline(model, found), note]
    if found.has_skill and found.rows < _FEW_ROWS:
        blocks.append("So few rows give an uncertain score, which tends to be optimistic.")
    if detailed:
        blocks += _details(model, found, model.answers)
    return Section(title, blocks)


def _cost_of_distilling(model: BaseModel, teacher: Scores) -> str:
    metric = model.target.objective.main_metric if model.target.objective.numeric else "log_loss"
    own = model.summary.cross_validated()
    ours, theirs = (score_text(metric, scores.get(metric)) for scores in (own, teacher))
    return (
        f" On the same folds, the compact network's {score_name(metric).lower()} is {ours}, and "
        f"that of the ensemble that it was distilled from is {theirs}."
    )


def _against_baseline(model: BaseModel, found: Evaluation) -> list[Block]:
    scores, baseline = found.scores, found.baseline
    return [*headline(found, model.summary.unit), verdict(scores, baseline, found.has_skill)]


def _details(
    model: BaseModel, found: Evaluation, predictions: Predictions | None
) -> Iterator[Block]:
    rule = ""
    if model.cutoff is not None:
        rule = (
            f"The positive class is {model.target.positive!r}, and its cut-off is "
            f"{model.cutoff:g}. --positive, --cutoff and --costs set these."
        )
    if costs := model.costs:
        rule += f" A miss costs {costs.miss:g}, and a false alarm {costs.false_alarm:g}."
    return details(found, [] if found.breakdown.gains else _scatters(model, predictions), rule)


def _scatters(model: BaseModel, predictions: Predictions | None) -> list[Picture]:
    """For amounts, while the rows are at hand."""
    if not (model.target.objective.numeric and predictions):
        return []

    def draw(target: str, ax: Any) -> None:
        plots.predicted(model, predictions, ax, target)

    caption = "Each dot is a row, and its height above or below the dashed line is its error."
    pairs = zip(model.target.names, predictions.y.T, strict=True)
    names = [name for name, y in pairs if np.isfinite(y).any()][:_MOST_TARGETS]
    return [Picture("Predicted against actual", caption, partial(draw, name)) for name in names]
