"""Inspect a bare network, whose rows are plain numbers."""

import numpy as np
import polars as pl

from bouton.cli.inspecting.diagnostics import Diagnostics
from bouton.cli.inspecting.request import Findings, Request, cells
from bouton.core.arrays import Floats
from bouton.core.errors import InputError, counted
from bouton.display.page import Block, Page, Section
from bouton.evaluation.report import score_facts
from bouton.files.table import read_table
from bouton.model.inspection.members import member_of
from bouton.network.inspection.names import NamedNetwork
from bouton.network.inspection.regions import network_regions
from bouton.network.inspection.scoring import network_scorer
from bouton.network.inspection.trace import Trace
from bouton.network.network import Network
from bouton.network.report import (
    layer_table,
    network_facts,
    region_picture,
    shape_of,
    weight_picture,
    weight_tables,
)


def examine(intact: Network, request: Request) -> Findings:
    names, results = request.damage.knock_out, Diagnostics(request)
    network = member_of(intact, request.member).knock_out(*names)
    x, y = _read(intact, request) if request.data else (None, None)
    if x is not None and y is not None:
        scorer = network_scorer(network, x, y)
        if names:
            results.add_knock_out(network_scorer(intact, x, y), scorer)
        else:
            results.facts["scores"] = scores = {scorer.metric: scorer.intact_score()}
            facts = score_facts(scores, {scorer.metric: scorer.baseline(scorer.inputs, scorer.y)})
            title = f"Evaluated on {counted(len(x), 'row')} of {request.data}"
            results.sections.append(Section(title, [facts]))
        if request.damage.damage:
            results.add_damage(scorer)
    if request.trace.row is not None:
        results.add_trace(_trace(network, request, x, y))

    blocks: list[Block] = [weight_picture(NamedNetwork(network))]
    if network.architecture.sizes[0] == 2:
        blocks.append(region_picture(network, lambda: network_regions(network, x, y)))
    blocks += [layer_table(network), *weight_tables(network, request.trace.most)]
    sections = [Section("Architecture and weights", blocks), *results.sections]
    page = Page(f"A network of {shape_of(intact)}", f"From {request.name}.", sections)
    return Findings(page, {"kind": "network", **network_facts(intact), **results.facts})


def _trace(network: Network, request: Request, x: Floats | None, y: Floats | None) -> Trace:
    flags, architecture = request.trace, network.architecture
    target = None if flags.target is None else _numbers("--target", flags.target)
    if x is None:
        row = _numbers("--row", str(flags.row))
        if len(row) != architecture.sizes[0]:
            inputs = counted(architecture.sizes[0], "input")
            raise InputError(f"The network has {inputs}, but --row has {len(row)}.")
    else:
        row = x[index := request.row_index(len(x))]
        if target is None and y is not None and architecture.has_gradients:
            target = y[index]
    return network.trace(row, target, learning_rate=flags.learning_rate)


def _read(network: Network, request: Request) -> tuple[Floats, Floats | None]:
    frame, architecture = read_table(request.data, **request.reading), network.architecture
    inputs, outputs = architecture.sizes[0], architecture.sizes[-1]
    fitting = {inputs + outputs, inputs + 1 if architecture.output == "softmax" else None}
    if not request.damage.damage:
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
