"""Uniform initialisation, by Glorot and Bengio (2010) or, for rectifiers, by He et al. (2015)."""

import math

import numpy as np

from bouton.core.arrays import Floats32
from bouton.core.checks import positive
from bouton.network.architecture import Architecture
from bouton.network.convolution.folding import neutral_normalization
from bouton.network.kernels.activations import ACTIVATIONS


def initial_parameters(
    architecture: Architecture, rng: np.random.Generator, weight_range: float | None
) -> dict[str, Floats32]:
    given = 0.0 if weight_range is None else positive("weight_range", weight_range)
    parameters = {}
    for layer in architecture.weighted_layers:
        *taps, inputs, neurons = architecture.shapes[f"weights.{layer}"]
        is_he = ACTIVATIONS[architecture.activations[layer - 1]].initialization == "he"
        fan = math.prod(taps) * (inputs if is_he else inputs + neurons)
        limits = {f"weights.{layer}": given or math.sqrt(6 / fan), f"biases.{layer}": given}
        for name, limit in limits.items():
            uniform = rng.random(architecture.shapes[name], np.float32)
            parameters[name] = (uniform - 0.5) * np.float32(2 * limit)
    return parameters | neutral_normalization(architecture)
