"""One row's way through a network, neuron by neuron, as the kernels calculated it."""

import copy
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bouton.core.errors import InputError
from bouton.network.arrays import checked_inputs, checked_rows
from bouton.network.kernels.passes import answer
from bouton.network.settings import Settings
from bouton.network.sources import Block, Memory
from bouton.network.state import State
from bouton.network.trace import LayerTrace, Trace
from bouton.network.training import Training
from bouton.network.workspace import Workspace


def trace_row(state: State, row: ArrayLike, target: ArrayLike | None, settings: Settings) -> Trace:
    architecture = state.architecture
    inputs = checked_inputs(architecture, row)
    if len(inputs) != 1:
        raise InputError(f"A trace follows one row, not {len(inputs):,}.")
    workspace = Workspace(architecture, state.parameters, 1)
    workspace.point_at(Block(inputs))
    answer(workspace.jobs, workspace.layers, 0, 1)
    parameters = architecture.unpack(state.parameters)
    outputs = [workspace.sheet("outputs", n)[0].copy() for n in range(len(architecture.sizes))]
    layers = []
    for number, activation in enumerate(architecture.activations, start=1):
        thresholds = 0 - parameters[f"biases.{number}"]
        sums = workspace.sheet("sums", number)[0] + thresholds
        layers.append(LayerTrace(activation, sums, thresholds, outputs[number]))
    if target is None:
        return Trace(outputs[0], layers)

    # A copy of the network takes the step, and its deltas are read off afterwards.
    pupil = copy.deepcopy(state)
    rows = Memory(checked_rows(architecture, inputs, np.reshape(target, (1, -1))))
    training = Training(pupil, rows, replace(settings, epochs=1))
    list(training.slices())
    rate = np.float32(training.settings.learning_rate)
    for below, layer in enumerate(layers):
        gradients = 0 - training.learner.sheet("deltas", below + 1)[0]
        layers[below] = replace(
            layer,
            gradients=gradients,
            weight_changes=rate * np.outer(outputs[below], gradients),
            threshold_changes=0 - rate * gradients,
        )
    return Trace(outputs[0], layers, training.settings.learning_rate)
