"""Inspect a bare network, whose rows are plain numbers."""

import numpy as np
import polars as pl

from bouton.cli.inspecting.probes import Probes, network_facts
from bouton.cli.inspecting.request import Findings, Request, cells
from bouton.core.arrays import Floats
from bouton.core.errors import InputError, counted
from bouton.core.wording import score_name, score_text
from bouton.display.page import Block, Facts, Page, Section
from bouton.explain.exams import network_exam
from bouton.explain.members import member_of
from bouton.files.table import read_table
from bouton.network.network import Network
from bouton.report import plots
from bouton.report.networks import (
    layer_table,
    region_picture,
    shape_of,
    weight_pictures,
    weight_tables,
)


def examine(whole: Network, request: Request) -> Findings:
    tracing, damaging, probes = request.tracing, request.damaging, Probes(request)
    network = member_of(whole, request.member).knock_out(*damaging.knock_out)
    x, y = _read(whole, request) if request.data else (None, None)
    if x is not None and y is not None:
        exam = network_exam(network, x, y)
        if damaging.knock_out:
            probes.knock_out(network_exam(whole, x, y), exam)
        else:
            name, score = exam.score, exam.grade(exam.networks, exam.inputs, exam.truth)
            guessing = f"guessing: {score_text(name, exam.baseline(exam.truth))}"
            facts = Facts([(score_name(name), score_text(name, score), guessing)])
            probes.sections.append(
                Section(f"On {counted(len(x), 'row')} of {request.data}", [facts])
            )
            probes.facts["scores"] = {name: score}
        if damaging.damage:
            probes.damage(exam)
    if tracing.row is not None:
        target = None if tracing.target is None else _numbers("--target", tracing.target)
        if x is None:
            row = _numbers("--row", tracing.row)
            if len(row) != whole.architecture.sizes[0]:
                inputs = counted(whole.architecture.sizes[0], "input")
                raise InputError(f"The network has {inputs}, but --row has {len(row)}.")
        else:
            row = x[index := request.row_index(len(x))]
            if target is None and y is not None and _can_learn(network):
                target = y[index]
        probes.trace(network.trace(row, target, learning_rate=tracing.learning_rate))

    blocks: list[Block] = list(weight_pictures(network))
    if whole.architecture.sizes[0] == 2:
        blocks.append(region_picture(network, lambda ax: plots.regions(network, x, y, ax)))
    blocks += [layer_table(network), *weight_tables(network, tracing.most)]
    sections = [Section("Inside", blocks), *probes.sections]
    page = Page(f"A network of {shape_of(whole)} neurons", f"From {request.name}.", sections)
    return Findings(page, {"kind": "network", **network_facts(whole), **probes.facts})


def _can_learn(network: Network) -> bool:
    activations = network.architecture.activations
    return len(activations) == 1 or not network.architecture.has_threshold_units


def _read(network: Network, request: Request) -> tuple[Floats, Floats | None]:
    frame, architecture = read_table(request.data, **request.reading), network.architecture
    inputs, outputs = architecture.sizes[0], architecture.sizes[-1]
    fitting = {inputs + outputs, inputs + 1 if architecture.output == "softmax" else None}
    if not request.damaging.damage:
        fitting.add(inputs)
    if frame.width not in fitting:
        raise InputError(
            f"{request.data} has {counted(frame.width, 'column')}, but this network needs "
            f"{counted(inputs, 'input')} and then {counted(outputs, 'target')}."
        )
    for column in frame:
        if column.has_nulls() or not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            raise InputError(
                f"A bare network needs a number in every cell, unlike column {column.name!r} of "
                f"{request.data}. For text or missing cells, use bouton train."
            )
    numbers = frame.cast(pl.Float64).to_numpy()
    return numbers[:, :inputs], numbers[:, inputs:] if frame.width > inputs else None


def _numbers(option: str, text: str) -> Floats:
    try:
        return np.array([float(cell) for cell in cells(text)])
    except ValueError:
        raise InputError(f"{option} needs numbers, as in 0.8,0.1,0.3, not {text!r}.") from None
