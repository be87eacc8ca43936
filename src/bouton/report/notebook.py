"""How results show themselves in a notebook: each function is one class's `_repr_html_`."""

from bouton.core.errors import counted
from bouton.core.wording import plain_number
from bouton.display.page import Block, Facts, Page, Section
from bouton.evaluation.records import Evaluation
from bouton.explain.damage import Damage
from bouton.explain.surface import Surface
from bouton.model.model import Model
from bouton.network.network import Network
from bouton.network.run import Run
from bouton.network.trace import Trace
from bouton.report.models import held_out_sections, model_page
from bouton.report.networks import (
    layer_table,
    learning_picture,
    surface_picture,
    trace_blocks,
    weight_pictures,
)
from bouton.report.scores import damage_blocks, part_tables, score_facts


def _view(*blocks: Block) -> str:
    return Page("", sections=[Section("", blocks)]).fragment()


def model(subject: Model) -> str:
    return model_page(subject, *held_out_sections(subject)).fragment()


def evaluation(subject: Evaluation) -> str:
    scored = f"Scores on {counted(subject.rows, 'example')}."
    return _view(scored, score_facts(subject), *part_tables(subject))


def network(subject: Network) -> str:
    return _view(*weight_pictures(subject), layer_table(subject))


def run(subject: Run) -> str:
    facts = [
        ("Epochs", f"{subject.epochs:,}", f"stopped by {subject.stopped_by}"),
        ("Steps", f"{subject.steps:,}", f"in {subject.seconds:,.3f} s"),
    ]
    if 0 < subject.kept_epoch <= subject.epochs:
        error = plain_number(subject.history[subject.kept_epoch - 1].error)
        facts.append(("Mean squared error", error, f"in epoch {subject.kept_epoch:,}"))
    return _view(Facts(facts), learning_picture([subject]))


def trace(subject: Trace) -> str:
    return _view(*trace_blocks(subject))


def damage(subject: Damage) -> str:
    return _view(*damage_blocks(subject))


def surface(subject: Surface) -> str:
    return _view(surface_picture(subject))
