"""Outside training, batch normalisation is a factor and a shift, which fold into the filters."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bouton.core.arrays import Floats32
from bouton.network.architecture import Architecture
from bouton.network.convolution.kernels.normalization import EPSILON
from bouton.network.convolution.layers import Conv


def neutral_normalization(architecture: Architecture) -> dict[str, Floats32]:
    """The scales and running statistics that change nothing."""
    return {
        f"{name}.{layer}": np.full(conv.filters, value, np.float32)
        for layer, conv in architecture.convolutions.items()
        for name, value in {"scales": 1, "means": 0, "variances": 1 - EPSILON}.items()
        if conv.batch_norm
    }


def folded(
    architecture: Architecture, parameters: Mapping[str, Floats32]
) -> tuple[Architecture, dict[str, Floats32]]:
    """A network without batch normalisation that predicts the same."""
    own: dict[str, Any] = dict(parameters)
    for layer, conv in architecture.convolutions.items():
        if conv.batch_norm:
            deviations = np.sqrt(np.maximum(own.pop(f"variances.{layer}"), 0) + EPSILON)
            gains = own.pop(f"scales.{layer}") / deviations
            own[f"weights.{layer}"] = own[f"weights.{layer}"] * gains
            own[f"biases.{layer}"] = own[f"biases.{layer}"] - own.pop(f"means.{layer}") * gains
    maps = (replace(m, batch_norm=False) if isinstance(m, Conv) else m for m in architecture.maps)
    return replace(architecture, maps=tuple(maps)), own
