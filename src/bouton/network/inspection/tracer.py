"""Trace one row by running the real kernels and reading their buffers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bouton.core.arrays import Floats32
from bouton.core.errors import InputError
from bouton.network.checks import checked_inputs, checked_rows
from bouton.network.convolution.folding import folded
from bouton.network.inspection.trace import LayerTrace, Trace
from bouton.network.settings import Settings
from bouton.network.sources import Block, InMemorySource
from bouton.network.state import TrainState
from bouton.network.trainer import Trainer
from bouton.network.workspace import Workspace


def trace_row(
    state: TrainState, row: ArrayLike, target: ArrayLike | None, settings: Settings
) -> Trace:
    architecture, parameters = folded(
        state.architecture, state.architecture.unpack(state.parameters)
    )
    inputs = checked_inputs(architecture, row)
    if len(inputs) != 1:
        raise InputError(f"A trace follows one row, not {len(inputs):,}.")
    if settings.momentum and architecture != state.architecture:
        raise InputError(
            "A trace folds batch normalisation into the filters, so it has no momentum."
        )
    copy = TrainState(architecture, architecture.pack(parameters), state.key)
    received, *layers = _forward(copy, parameters, inputs)
    if target is None:
        return Trace(received.outputs, layers)

    # The copy takes one training step, which leaves the deltas in its workspace.
    rows = InMemorySource(checked_rows(architecture, inputs, np.reshape(target, (1, -1))))
    trainer = Trainer(copy, rows, replace(settings, epochs=1, precision="float32"))
    list(trainer.slices())
    rate, workspace = np.float32(trainer.settings.learning_rate), trainer.workspace
    # The velocity is the last change with the other sign. Adam's moments are something else.
    last = state.buffers[1] if state.optimizer == "sgd" else np.zeros_like(state.parameters)
    velocity = state.architecture.unpack(np.float32(settings.momentum or 0) * last)
    stored = architecture.unpack(trainer.gradient)
    for number in architecture.weighted_layers:
        weights, biases = f"weights.{number}", f"biases.{number}"
        if workspace.maps and number in architecture.convolutions:
            deltas = workspace.maps.sums(number)
            by_weight, by_bias = stored[weights], stored[biases]
        else:
            by_bias = deltas = workspace.buffer("deltas", number - len(architecture.maps))[0]
            by_weight = np.outer([received, *layers][number - 1].outputs, deltas)
        layers[number - 1] = replace(
            layers[number - 1],
            gradients=0 - deltas,
            weight_changes=0 - rate * by_weight - velocity[weights],
            threshold_changes=velocity[biases] + rate * by_bias,
        )
    return Trace(received.outputs, layers, trainer.settings.learning_rate)


def _forward(
    state: TrainState, parameters: dict[str, Floats32], inputs: Floats32
) -> Iterator[LayerTrace]:
    """Every layer, from the input on. One without weights has its outputs for sums."""
    architecture, first = state.architecture, len(state.architecture.maps)
    workspace = Workspace(architecture, state.parameters, 1, fuses_pools=False)
    workspace.bind(Block(inputs))
    workspace.forward(0, 1)
    for number, kind in enumerate(architecture.kinds):
        if workspace.maps and number < first:
            outputs = workspace.maps.outputs(number)
        else:
            outputs = workspace.buffer("outputs", number - first)[0].copy()
            if workspace.maps and number == first:
                outputs = outputs.reshape(architecture.map_shapes[number])
        thresholds = 0 - parameters.get(f"biases.{number}", np.zeros(outputs.shape[-1], "f4"))
        if number > first:
            sums = workspace.buffer("preactivations", number - first)[0] + thresholds
        elif workspace.maps and number in architecture.convolutions:
            sums = workspace.maps.sums(number)
        else:
            sums = outputs
        yield LayerTrace(kind, sums, thresholds, outputs)
