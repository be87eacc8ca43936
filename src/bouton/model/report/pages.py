"""A model's report page, and its sections on the features and the networks."""

import os
from itertools import islice
from typing import Any

from bouton.core.errors import counted, listed
from bouton.display.page import Block, Page, PageTable, Section
from bouton.evaluation.breakdown_report import segment_section
from bouton.evaluation.evaluation import Evaluation
from bouton.files.table import Table
from bouton.model.base import BaseModel
from bouton.model.evaluation import evaluate_rows
from bouton.model.inspection.members import named_member, networks_of
from bouton.model.inspection.regions import has_regions, model_regions
from bouton.model.report.importance import importance_section
from bouton.model.report.mistakes import evaluated_mistakes, mistake_section
from bouton.model.report.scores import evaluation_sections, family_section, validation_sections
from bouton.network.report import (
    layer_table,
    region_picture,
    shape_of,
    weight_picture,
    weight_tables,
)

_MOST_COLUMNS = 60


def model_page(model: BaseModel, *sections: Section) -> Page:
    """These sections, below a description of the model and the warnings saved with it."""
    summary = model.summary
    parameters = model.ensemble.parameter_count
    lead = (
        f"It predicts {describe_targets(model)}, and was trained on "
        f"{counted(summary.rows, summary.unit)} of {summary.source}. It has "
        f"{counted(parameters, 'parameter')} in {describe_members(model)}."
    )
    return Page(f"A model of {listed(summary.targets, most=3)}", lead, sections, summary.warnings)


def describe_members(model: BaseModel) -> str:
    members = model.ensemble.members
    if (families := len({member.family for member in members})) == 1:
        return counted(len(members), "network")
    return f"{len(members)} members of {families} families"


def describe_targets(model: BaseModel) -> str:
    names, classes, objective = model.target.names, model.classes, model.target.objective
    if objective.exclusive:
        kind = f"one of {counted(len(classes), 'class', 'classes')} ({listed(classes, most=5)})"
        if (positive := model.target.positive) is not None:
            kind += f" with {listed([positive])} as the positive one"
    elif objective.numeric:
        kind = "as a number" if len(names) == 1 else "as numbers"
        if objective.baseline_name != "mean":
            kind += f" (the {objective.baseline_name} of rows like it)"
    else:
        kind = "each a label that holds or not"
    return f"{listed(names)}, {kind}"


def training_page(model: BaseModel) -> Page:
    segments = segment_section(model.summary.held_out.breakdown.segments)
    mistakes = mistake_section(model, model.answers, model.mistaken)
    sections = *validation_sections(model), mistakes, segments, importance_section(model)
    return model_page(model, *sections, family_section(model), feature_section(model))


def evaluation_page(model: BaseModel, data: Any, **options: Any) -> tuple[Evaluation, Page]:
    source = os.fspath(data) if isinstance(data, str | os.PathLike) else "the data"
    found, predictions = evaluate_rows(model, data, **options)
    sections = evaluation_sections(model, found, predictions, source)
    return found, model_page(
        model, *sections, evaluated_mistakes(model, predictions, data, options)
    )


def network_section(model: BaseModel, member: int = 1, table: Table | None = None) -> Section:
    """The rows of `table` are marked in the decision regions, where the model has those."""
    named, networks = named_member(model, member), networks_of(model)
    blocks: list[Block] = []
    if len(networks) > 1:
        shapes = ", ".join(dict.fromkeys(map(shape_of, networks)))
        blocks.append(
            f"The ensemble has {len(networks)} networks of {shapes}. The weights here "
            f"are those of network {member}."
        )
    if has_regions(model):
        blocks.append(region_picture(networks[0], lambda: model_regions(model, table)))
    title = f"Layers of network {member}" if len(networks) > 1 else "Layers"
    blocks += [weight_picture(named), layer_table(named.network, title)]
    return Section("Architecture and weights", [*blocks, *weight_tables(named.network)])


def feature_section(model: BaseModel) -> Section:
    columns = model.summary.columns
    rows = list(islice(columns.items(), _MOST_COLUMNS))
    caption = f"And {counted(rest, 'more column')}." if (rest := len(columns) - len(rows)) else ""
    header = "Column" if model.summary.unit == "row" else "Input", "Used as"
    return Section("Features", [PageTable(header, rows, caption=caption)])
