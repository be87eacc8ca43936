"""The reports on a model: what it learned, and how it does on new rows."""

from itertools import islice

from bouton.core.errors import counted, listed
from bouton.core.wording import score_text
from bouton.display.page import Block, Page, PageTable, Section
from bouton.ensemble.folds import FOLDS
from bouton.evaluation.records import Predictions, Summary
from bouton.explain.members import member_of
from bouton.explain.regions import is_planar, model_regions
from bouton.model.model import Model
from bouton.preprocessing.table import Taken
from bouton.report import plots
from bouton.report.networks import (
    layer_table,
    learning_picture,
    region_picture,
    shape_of,
    weight_pictures,
    weight_tables,
)
from bouton.report.reasons import reason_section
from bouton.report.scores import detail_blocks, score_facts

_MOST_COLUMNS, _FEW_ROWS = 60, 30


def model_page(model: Model, *sections: Section) -> Page:
    """The page's head, with the warnings that were saved with the model, above these sections."""
    summary, networks = model.summary, model.ensemble.networks
    goal = {
        "classification": f"one of {counted(len(model.classes), 'class', 'classes')}",
        "multilabel": "labels that each hold or not",
        "regression": "a number" if len(summary.targets) == 1 else "numbers",
    }[model.task]
    parameters = sum(network.architecture.parameter_count for network in networks)
    lead = (
        f"It answers with {goal}, and learned from {counted(summary.rows, summary.unit)} of "
        f"{summary.source}. It has {counted(parameters, 'parameter')} in "
        f"{counted(len(networks), 'network')}."
    )
    return Page(f"A model of {listed(summary.targets, most=3)}", lead, sections, summary.warnings)


def training_page(model: Model) -> Page:
    return model_page(
        model,
        *held_out_sections(model),
        reason_section(model),
        inside_section(model),
        column_section(model),
    )


def evaluation_page(model: Model, answers: Predictions, source: str) -> Page:
    return model_page(model, data_section(model, answers, source))


def data_section(model: Model, answers: Predictions, source: str) -> Section:
    evaluation = model.score_answers(answers)
    return Section(
        f"On {counted(evaluation.rows, model.summary.unit)} of {source}",
        [score_facts(evaluation), *detail_blocks(model, answers, evaluation)],
    )


def held_out_sections(model: Model, in_full: bool = True) -> list[Section]:
    """The scores from training. Those of the latest rows lead where they are the worse."""
    summary, sections = model.summary, []
    if summary.held_out.rows:
        blocks: list[Block] = [score_facts(summary.held_out)]
        if measured := summary.held_out.measured:
            blocks.append(_on_allowance(summary.members, measured["rmse"]))
        if not summary.held_out.has_skill:
            blocks.append("That is not clearly better than guessing.")
        elif summary.held_out.rows < _FEW_ROWS:
            blocks.append("So few rows give an uncertain score, which tends to flatter.")
        if in_full:
            blocks += detail_blocks(model, model.answers, summary.held_out)
        rows = counted(summary.held_out.rows, summary.unit)
        sections.append(Section(f"On {rows} that the answering network did not train on", blocks))
    if summary.latest:
        rows = counted(summary.latest.rows, summary.unit)
        title = f"On the latest {rows}, learned from the earlier ones"
        blocks = [score_facts(summary.latest)]
        if summary.members > FOLDS and not summary.latest_is_worse:
            blocks.append("One network answered these alone, which costs it some accuracy.")
        sections.insert(not summary.latest_is_worse, Section(title, blocks))
    return sections


def _on_allowance(members: int, measured: float) -> str:
    return (
        f"These are estimated for all {members} networks together. The few that could answer each "
        f"row had an RMSE of {score_text('rmse', measured)}."
    )


def inside_section(model: Model, member: int = 1, taken: Taken | None = None) -> Section:
    """`taken` rows are marked in the decision regions, where the model has such a picture."""
    network, members = member_of(model, member), len(model.ensemble.networks)
    blocks: list[Block] = [_on_members(model, member)] if members > 1 else []
    if model.runs:
        blocks.append(learning_picture(model.runs))
    if is_planar(model):
        regions = region_picture(
            model, lambda ax: plots.regions(model_regions(model, taken), ax=ax)
        )
        blocks.append(regions)
    blocks += weight_pictures(model, member)
    blocks.append(layer_table(network, f"Layers of network {member}" if members > 1 else "Layers"))
    return Section("Inside", [*blocks, *weight_tables(network)])


def _on_members(model: Model, member: int) -> str:
    shapes = list(dict.fromkeys(map(shape_of, model.ensemble.networks)))
    return (
        f"The model averages {len(model.ensemble.networks)} networks of {', '.join(shapes)} "
        f"neurons. The weights here are those of network {member}."
    )


def column_section(model: Model) -> Section:
    return Section("What it reads", [_column_table(model.summary)])


def _column_table(summary: Summary) -> PageTable:
    rows = list(islice(summary.columns.items(), _MOST_COLUMNS))
    rest = len(summary.columns) - len(rows)
    header = "Column" if summary.unit == "row" else "Input", "Taken as"
    return PageTable(header, rows, caption=f"And {counted(rest, 'more column')}." if rest else "")
