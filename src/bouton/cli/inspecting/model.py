"""Inspect a model of a table or of images."""

from dataclasses import asdict
from typing import Any

import numpy as np

from bouton.cli.inspecting.probes import Probes, network_facts
from bouton.cli.inspecting.request import Findings, Request, cells
from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.core.wording import plain_number
from bouton.display.page import Facts
from bouton.explain.exams import answers_to, known_rows, model_exam, take_rows
from bouton.explain.members import image_shape
from bouton.explain.tracing import ModelTrace, trace_inputs, truth_from
from bouton.model.model import Model
from bouton.preprocessing.table import Taken
from bouton.report.models import (
    column_section,
    data_section,
    held_out_sections,
    inside_section,
    model_page,
)
from bouton.report.reasons import reason_section


def examine(whole: Model, request: Request) -> Findings:
    tracing, damaging, probes = request.tracing, request.damaging, Probes(request)
    whole.threads = request.threads
    model = (
        whole.knock_out(*damaging.knock_out, member=request.member) if damaging.knock_out else whole
    )
    # Data that is there only to give up a row needs no targets.
    is_scored = request.data is not None and (damaging.damage or tracing.row is None)
    taken = take_rows(whole, request.data, is_scored, **request.reading) if request.data else None
    if taken and is_scored:
        rows = known_rows(whole, taken)
        if damaging.knock_out:
            probes.knock_out(model_exam(whole, *rows), model_exam(model, *rows))
        else:
            answers = answers_to(model, *rows)
            probes.sections.append(data_section(model, answers, taken.table.name))
            probes.facts["scores"] = model.score_answers(answers).scores
        if damaging.damage:
            probes.damage(model_exam(model, *rows))
    if tracing.row is not None:
        trace = _trace(model, request, taken)
        probes.trace(trace, _answer(model, trace))

    inside = inside_section(model, request.member, taken)
    sections = (
        *held_out_sections(whole, in_full=False),
        reason_section(whole),
        column_section(whole),
        inside,
    )
    facts = {
        "kind": "image model" if image_shape(whole) else "table model",
        **asdict(whole.summary),
        "classes": whole.classes,
        "networks": [network_facts(network) for network in whole.ensemble.networks],
    }
    return Findings(model_page(whole, *sections, *probes.sections), facts | probes.facts)


def _trace(model: Model, request: Request, taken: Taken | None) -> ModelTrace:
    tracing = request.tracing
    index = request.row_index(len(taken.inputs)) if taken else 0
    table, inputs = taken or take_rows(model, _typed_row(model, str(tracing.row)))
    truth: Floats | None = None
    if tracing.target is not None:
        several = len(model.target.names) > 1
        truth = truth_from(model, cells(tracing.target) if several else tracing.target)
    elif set(model.target.names) <= set(table.frame.columns):
        own = model.target.truth(table.frame.slice(index, 1))
        is_known = np.isfinite(own) & ((own >= 0) | (model.task == "regression"))
        truth = own if is_known.all() else None
    row = inputs[index : index + 1]
    return trace_inputs(model, row, truth, request.member, tracing.learning_rate)


def _typed_row(model: Model, line: str) -> Any:
    if image_shape(model):
        raise InputError("To follow an image, give it as DATA, and --row 1.")
    values = cells(line)
    if not values or not all("=" in value for value in values):
        return [values]
    pairs = (value.split("=", 1) for value in values)
    return {name.strip(): [value.strip()] for name, value in pairs}


def _answer(model: Model, trace: ModelTrace) -> Facts:
    """The whole model's, or of many classes the likeliest."""
    estimates = list(trace.estimates.items())
    if model.task == "regression":
        return Facts([(name, plain_number(value), "predicted") for name, value in estimates[:4]])
    likeliest = sorted(estimates, key=lambda pair: -pair[1])[:4]
    return Facts([(name, f"{value:.1%}", "probability") for name, value in likeliest])
