"""Activations, each with its slope beside it."""

from bouton.compute.elementary import exp, tanh
from bouton.compute.jit import inline, routine
from bouton.compute.memory import load, store
from bouton.compute.processor import LANES
from bouton.compute.vector import Vec, lane_max, lane_numbers, lane_sum, splat, where

ACTIVATIONS = ("linear", "relu", "silu", "sigmoid", "tanh", "step", "sign", "softmax")
LINEAR, RELU, SILU, SIGMOID, TANH, STEP, SIGN, SOFTMAX = range(len(ACTIVATIONS))


@inline
def activation(kind: int, x: Vec) -> tuple[Vec, Vec]:
    """A neuron's output for the sum x, and the output's slope there."""
    if kind == RELU:
        return max(x, 0.0), where(x > 0.0, 1.0, 0.0)
    if kind in (SILU, SIGMOID):
        gate = 1.0 / (1.0 + exp(0.0 - x))
        if kind == SIGMOID:
            return gate, gate * (1.0 - gate)
        y = x * gate
        return y, gate + y * (1.0 - gate)
    if kind == TANH:
        y = tanh(x)
        return y, 1.0 - y * y
    if kind in (STEP, SIGN):
        # A step has no slope. Taking it as 1 turns gradient descent into the perceptron rule.
        return where(x >= 0.0, 1.0, 0.0 if kind == STEP else -1.0), splat(1.0)
    return x, splat(1.0)


@routine
def softmax(outputs: int, sums: int, stride: int, rows: int, width: int) -> None:
    """Turn each row of sums into probabilities. Lanes past `width` become 0."""
    # A pass at a time over all rows: the processor overlaps short, independent chains.
    for row in range(0, rows * stride, stride):
        highest = splat(-3e38)
        for cell in range(0, width, LANES):
            real = lane_numbers() < width - cell
            highest = max(highest, where(real, load(sums + row + cell), -3e38))
        top = lane_max(highest)
        for cell in range(row, row + width, LANES):
            store(outputs + cell, load(sums + cell) - top)
    for row in range(outputs, outputs + rows * stride, stride):
        for cell in range(0, width, LANES):
            store(row + cell, where(lane_numbers() < width - cell, exp(load(row + cell)), 0.0))
    for row in range(outputs, outputs + rows * stride, stride):
        total = splat(0.0)
        for cell in range(row, row + width, LANES):
            total += load(cell)
        whole = lane_sum(total)
        for cell in range(row, row + width, LANES):
            store(cell, load(cell) / whole)
