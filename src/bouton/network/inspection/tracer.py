"""Trace one row by running the real kernels and reading their buffers."""

import copy
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bouton.core.errors import InputError
from bouton.network.checks import checked_inputs, checked_rows
from bouton.network.inspection.trace import LayerTrace, Trace
from bouton.network.settings import Settings
from bouton.network.sources import Block, InMemorySource
from bouton.network.state import TrainState
from bouton.network.trainer import Trainer
from bouton.network.workspace import Workspace


def trace_row(
    state: TrainState, row: ArrayLike, target: ArrayLike | None, settings: Settings
) -> Trace:
    architecture = state.architecture
    inputs = checked_inputs(architecture, row)
    if len(inputs) != 1:
        raise InputError(f"A trace follows one row, not {len(inputs):,}.")
    workspace = Workspace(architecture, state.parameters, 1)
    workspace.bind(Block(inputs))
    workspace.forward(0, 1)
    parameters = architecture.unpack(state.parameters)
    outputs = [workspace.buffer("outputs", n)[0].copy() for n in range(len(architecture.sizes))]
    layers = []
    for number, activation in enumerate(architecture.activations, start=1):
        thresholds = 0 - parameters[f"biases.{number}"]
        sums = workspace.buffer("preactivations", number)[0] + thresholds
        layers.append(LayerTrace(activation, sums, thresholds, outputs[number]))
    if target is None:
        return Trace(outputs[0], layers)

    # A copy takes one training step, which leaves the deltas in its workspace.
    trained = copy.deepcopy(state)
    rows = InMemorySource(checked_rows(architecture, inputs, np.reshape(target, (1, -1))))
    trainer = Trainer(trained, rows, replace(settings, epochs=1))
    list(trainer.slices())
    rate = np.float32(trainer.settings.learning_rate)
    # The velocity is the last change with the other sign. Adam's moments are something else.
    last = state.buffers[1] if state.optimizer == "sgd" else np.zeros_like(state.parameters)
    velocity = architecture.unpack(np.float32(settings.momentum or 0) * last)
    for below, layer in enumerate(layers):
        gradients = 0 - trainer.workspace.buffer("deltas", below + 1)[0]
        layers[below] = replace(
            layer,
            gradients=gradients,
            weight_changes=rate * np.outer(outputs[below], gradients)
            - velocity[f"weights.{below + 1}"],
            threshold_changes=velocity[f"biases.{below + 1}"] - rate * gradients,
        )
    return Trace(outputs[0], layers, trainer.settings.learning_rate)
