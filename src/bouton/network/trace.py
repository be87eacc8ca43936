"""One row's way through a network, neuron by neuron, as the kernels calculated it."""

import copy
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bouton.compute.memory import Floats
from bouton.core.errors import InputError
from bouton.network.arrays import checked_inputs, checked_rows
from bouton.network.kernels.passes import answer
from bouton.network.settings import Settings
from bouton.network.sources import Block, Memory
from bouton.network.state import State
from bouton.network.training import Training
from bouton.network.workspace import Workspace


@dataclass(frozen=True)
class LayerTrace:
    """A value for each neuron. The last three need a target."""

    activation: str
    sums: Floats
    """The weighted sums of the inputs, before the thresholds are taken off."""
    thresholds: Floats
    outputs: Floats
    gradients: Floats | None = None
    """The error gradients: how fast the loss falls as each sum rises."""
    weight_changes: Floats | None = None
    """[input][neuron]: the learning rate × the input × the error gradient."""
    threshold_changes: Floats | None = None
    """The same for the constant input -1."""


@dataclass(frozen=True)
class Trace:
    inputs: Floats
    """What the first layer received."""
    layers: list[LayerTrace]
    learning_rate: float | None = None

    @property
    def outputs(self) -> Floats:
        return self.layers[-1].outputs

    def _repr_html_(self) -> str:
        from bouton.report import notebook

        return notebook.trace(self)

    def __str__(self) -> str:
        def line(*cells: object) -> str:
            texts = (f"{cell:z.4g}" if isinstance(cell, np.floating) else cell for cell in cells)
            return "".join(f"{text:>11}" for text in texts)

        lines = ["Inputs: " + ", ".join(f"{value:z.4g}" for value in self.inputs)]
        for number, layer in enumerate(self.layers, start=1):
            titles, columns = (
                ["sum", "threshold", "output"],
                [layer.sums, layer.thresholds, layer.outputs],
            )
            if layer.gradients is not None and layer.weight_changes is not None:
                titles += [
                    "gradient",
                    "Δthreshold",
                    *(f"Δw{n + 1}" for n in range(len(layer.weight_changes))),
                ]
                columns += [
                    layer.gradients,
                    np.asarray(layer.threshold_changes),
                    *layer.weight_changes,
                ]
            lines += [f"Layer {number} ({layer.activation})", line("neuron", *titles)]
            lines += [
                line(n, *cells) for n, cells in enumerate(zip(*columns, strict=True), start=1)
            ]
        return "\n".join(lines)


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
