"""The random weights that a plain network starts from."""

import math

import numpy as np

from bouton.core.arrays import Floats32
from bouton.core.checks import positive
from bouton.network.architecture import Architecture


def initial_parameters(
    architecture: Architecture, rng: np.random.Generator, weight_range: float | None
) -> dict[str, Floats32]:
    def within(reach: float, name: str) -> Floats32:
        return (rng.random(architecture.shapes[name], np.float32) - 0.5) * np.float32(2 * reach)

    parameters = {}
    for layer, kind in enumerate(architecture.activations, start=1):
        inputs, neurons = architecture.shapes[f"weights.{layer}"]
        # He's range for the rectifiers and Glorot's for the rest keep the signal's size steady.
        fan = inputs if kind in ("relu", "silu") else inputs + neurons
        reach = (
            math.sqrt(6 / fan) if weight_range is None else positive("weight_range", weight_range)
        )
        parameters[f"weights.{layer}"] = within(reach, f"weights.{layer}")
        parameters[f"biases.{layer}"] = within(weight_range or 0.0, f"biases.{layer}")
    return parameters
