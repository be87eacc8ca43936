"""`PowerScale`: amounts on the scale of a power of them, as in Box and Cox (1964)."""

from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Floats
from bouton.export.graph import Value

# Exponents are held within this, so that products of a few exponentials stay finite and above 0.
_LARGEST_EXPONENT, _TINY = 300.0, 1e-300


class PowerScale(NamedTuple):
    """With an exponent of 1 it is the identity, and with 0 the logarithm.

    Only the identity takes amounts below 0.
    """

    exponent: float

    def of(self, amounts: Floats) -> Floats:
        if self.exponent == 1:
            return amounts
        return amounts**self.exponent if self.exponent else np.log(np.maximum(amounts, _TINY))

    def inverse(self, values: Floats) -> Floats:
        if self.exponent == 1:
            return values
        if self.exponent:
            return np.maximum(values, 0) ** (1 / self.exponent)
        return np.exp(np.minimum(np.maximum(values, -_LARGEST_EXPONENT), _LARGEST_EXPONENT))

    def inverse_onnx(self, values: Value) -> Value:
        if self.exponent == 1:
            return values
        if self.exponent:
            return values.apply("Max", 0).apply("Pow", 1 / self.exponent)
        return values.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT).apply("Exp")

    def moved(self, amounts: Floats, steps: Floats) -> Floats:
        """The amounts that lie these steps further along the scale."""
        if not self.exponent:  # As a product, which leaves 0 as it is.
            return amounts * self.inverse(steps)
        return self.inverse(self.of(amounts) + steps)

    def moved_onnx(self, amounts: Value, steps: Value) -> Value:
        if not self.exponent:
            return amounts * self.inverse_onnx(steps)
        return self.inverse_onnx(
            (amounts if self.exponent == 1 else amounts.apply("Pow", self.exponent)) + steps
        )


IDENTITY, LOG = PowerScale(1), PowerScale(0)
