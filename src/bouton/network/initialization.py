"""Uniform initialisation, by Glorot and Bengio (2010) or, for rectifiers, by He et al. (2015)."""

import math

import numpy as np

from bouton.core.arrays import Floats32
from bouton.core.checks import positive
from bouton.network.architecture import Architecture
from bouton.network.kernels.activations import ACTIVATIONS


def initial_parameters(
    architecture: Architecture, rng: np.random.Generator, weight_range: float | None
) -> dict[str, Floats32]:
    given = 0.0 if weight_range is None else positive("weight_range", weight_range)
    parameters = {}
    for layer, activation in enumerate(architecture.activations, start=1):
        inputs, neurons = architecture.shapes[f"weights.{layer}"]
        fan = inputs if ACTIVATIONS[activation].initialization == "he" else inputs + neurons
        limits = {f"weights.{layer}": given or math.sqrt(6 / fan), f"biases.{layer}": given}
        for name, limit in limits.items():
            uniform = rng.random(architecture.shapes[name], np.float32)
            parameters[name] = (uniform - 0.5) * np.float32(2 * limit)
    return parameters
