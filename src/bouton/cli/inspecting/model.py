"""Inspect a model of a table or of images."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from bouton.cli.inspecting.diagnostics import Diagnostics
from bouton.cli.inspecting.request import Findings, Request, cells
from bouton.core.errors import InputError
from bouton.core.wording import plain_number
from bouton.display.page import Facts
from bouton.evaluation.breakdown import Breakdown
from bouton.model.inspection.members import networks_of
from bouton.model.inspection.scoring import (
    encode_rows,
    labelled_inputs,
    model_scorer,
    predict_inputs,
)
from bouton.model.inspection.trace import ModelTrace, parse_target, trace_inputs
from bouton.model.model import Model
from bouton.model.report.importance import importance_section
from bouton.model.report.pages import feature_section, model_page, network_section
from bouton.model.report.scores import evaluation_sections, validation_sections
from bouton.network.report import network_facts
from bouton.preprocessing.base import Transformed, take_rows

_MOST_OUTPUTS = 4


def examine(intact: Model, request: Request) -> Findings:
    names, results = request.damage.knock_out, Diagnostics(request)
    intact.threads = request.threads
    model = intact.knock_out(*names, member=request.member) if names else intact
    # Data that only supplies the row to trace needs no targets.
    is_scored = request.damage.damage or request.trace.row is None
    rows = encode_rows(intact, request.data, is_scored, **request.reading) if request.data else None
    if rows and is_scored:
        inputs, y = labelled_inputs(intact, rows)
        if names:
            results.add_knock_out(model_scorer(intact, inputs, y), model_scorer(model, inputs, y))
        else:
            predictions = predict_inputs(model, inputs, y)
            found = model.score_predictions(predictions)
            found = replace(found, breakdown=Breakdown.of(model.target, predictions, fewest=1))
            results.sections += evaluation_sections(model, found, predictions, rows.table.name)
            results.facts["scores"] = found.scores
        if request.damage.damage:
            results.add_damage(model_scorer(model, inputs, y))
    if request.trace.row is not None:
        trace = _trace(model, request, rows)
        results.add_trace(trace, trace.input_names, _prediction(model, trace))

    sections = (
        *validation_sections(intact, detailed=False),
        importance_section(intact),
        feature_section(intact),
        network_section(model, request.member, rows.table if rows else None),
    )
    facts = {
        "kind": intact.intake.model_kind,
        **asdict(intact.summary),
        "classes": intact.classes,
        "networks": [network_facts(network) for network in networks_of(intact)],
    }
    return Findings(model_page(intact, *sections, *results.sections), facts | results.facts)


def _trace(model: Model, request: Request, rows: Transformed | None) -> ModelTrace:
    flags, names = request.trace, model.target.names
    index = request.row_index(len(rows.inputs)) if rows else 0
    rows = rows or encode_rows(model, _typed_row(model, str(flags.row)))
    table, encoded, y = rows.table, take_rows(rows.encoded, slice(index, index + 1)), None
    if flags.target is not None:
        y = parse_target(model, cells(flags.target) if len(names) > 1 else flags.target)
    elif set(names) <= set(table.frame.columns):
        own = model.target.encode(table.frame.slice(index, 1))
        is_known = np.isfinite(own) & ((own >= 0) | model.target.objective.numeric)
        y = own if is_known.all() else None
    return trace_inputs(model, *encoded, y, request.member, flags.learning_rate)


def _typed_row(model: Model, line: str) -> Any:
    if model.intake.unit == "image":
        raise InputError("To trace an image, give it as DATA, and --row 1.")
    values = cells(line)
    if not values or not all("=" in value for value in values):
        return [values]
    pairs = (value.split("=", 1) for value in values)
    return {name.strip(): [value.strip()] for name, value in pairs}


def _prediction(model: Model, trace: ModelTrace) -> Facts:
    """The whole model's. Of many classes, the likeliest."""
    estimates = list(trace.estimates.items())
    if model.target.objective.numeric:
        facts = [(name, plain_number(value), "predicted") for name, value in estimates]
    else:
        estimates.sort(key=lambda pair: -pair[1])
        facts = [(name, f"{value:.1%}", "probability") for name, value in estimates]
    return Facts(facts[:_MOST_OUTPUTS])
