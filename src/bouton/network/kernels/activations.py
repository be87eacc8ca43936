"""The table of activations. Kernels, checks, initialisation and ONNX export all read it.

A new activation is one row of `ACTIVATIONS`, and the tests of that table then cover it.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from bouton.compute.elementary import exp, tanh
from bouton.compute.jit import inline, jump_table, routine
from bouton.compute.memory import load, store
from bouton.compute.processor import LANES
from bouton.compute.vector import Vec, lane_max, lane_numbers, lane_sum, splat, where

# A threshold unit's pre-activation counts as 0 within this share of the sum of its terms' sizes.
TIE_TOLERANCE = 2.0**-22


class Activation(NamedTuple):
    kernel: Callable[[Vec], tuple[Vec, Vec]]
    """The output for a pre-activation, and the derivative there."""
    onnx: Callable[[Any], Any]
    """The output again, on a `Value` of an ONNX graph."""
    bounds: tuple[int, int] | None = None
    """The lowest and highest output, if it has both."""
    initialization: Literal["glorot", "he"] = "glorot"
    is_threshold: bool = False
    """Whether it gives only its two bounds. Its derivative is then taken as 1, which turns
    gradient descent into the perceptron rule (Rosenblatt, 1958).
    """


@inline
def _identity(x: Vec) -> tuple[Vec, Vec]:
    return x, splat(1.0)


@inline
def _relu(x: Vec) -> tuple[Vec, Vec]:
    return max(x, 0.0), where(x > 0.0, 1.0, 0.0)


@inline
def _silu(x: Vec) -> tuple[Vec, Vec]:
    gate = _sigmoid(x)[0]
    y = x * gate
    return y, gate + y * (1.0 - gate)


@inline
def _sigmoid(x: Vec) -> tuple[Vec, Vec]:
    y = 1.0 / (1.0 + exp(0.0 - x))
    return y, y * (1.0 - y)


@inline
def _tanh(x: Vec) -> tuple[Vec, Vec]:
    y = tanh(x)
    return y, 1.0 - y * y


@inline
def _step(x: Vec) -> tuple[Vec, Vec]:
    return where(x >= 0.0, 1.0, 0.0), splat(1.0)


@inline
def _sign(x: Vec) -> tuple[Vec, Vec]:
    return where(x >= 0.0, 1.0, -1.0), splat(1.0)


ACTIVATIONS = {
    "linear": Activation(_identity, lambda x: x),
    "relu": Activation(_relu, lambda x: x.apply("Relu"), initialization="he"),
    "silu": Activation(_silu, lambda x: x * x.apply("Sigmoid"), initialization="he"),
    "sigmoid": Activation(_sigmoid, lambda x: x.apply("Sigmoid"), (0, 1)),
    "tanh": Activation(_tanh, lambda x: x.apply("Tanh"), (-1, 1)),
    "step": Activation(_step, lambda x: (x >= 0).astype("f4"), (0, 1), is_threshold=True),
    "sign": Activation(_sign, lambda x: (x >= 0).astype("f4") * 2 - 1, (-1, 1), is_threshold=True),
    # Not elementwise: `softmax` below gives its outputs, and the loss applies its Jacobian.
    "softmax": Activation(_identity, lambda x: x.apply("Softmax", axis=1), (0, 1)),
}
LINEAR, RELU, SILU, SOFTMAX = map(list(ACTIVATIONS).index, ("linear", "relu", "silu", "softmax"))
# Those that a hidden layer can have, and be trained by gradient descent.
HIDDEN_ACTIVATIONS = tuple(
    name for name, row in ACTIVATIONS.items() if not row.is_threshold and name != "softmax"
)
activate = jump_table([row.kernel for row in ACTIVATIONS.values()])


@routine
def softmax(outputs: int, logits: int, stride: int, rows: int, width: int) -> None:
    """Turn each row of logits into probabilities. Lanes past `width` become 0."""
    # A pass at a time over all rows: the processor overlaps short, independent chains.
    for row in range(0, rows * stride, stride):
        highest = splat(-3e38)
        for column in range(0, width, LANES):
            is_real = lane_numbers() < width - column
            highest = max(highest, where(is_real, load(logits + row + column), -3e38))
        top = lane_max(highest)
        for at in range(row, row + width, LANES):
            store(outputs + at, load(logits + at) - top)
    for row in range(outputs, outputs + rows * stride, stride):
        for at in range(row, row + width, LANES):
            store(at, where(lane_numbers() < row + width - at, exp(load(at)), 0.0))
    for row in range(outputs, outputs + rows * stride, stride):
        partial = splat(0.0)
        for at in range(row, row + width, LANES):
            partial += load(at)
        total = lane_sum(partial)
        for at in range(row, row + width, LANES):
            store(at, load(at) / total)
