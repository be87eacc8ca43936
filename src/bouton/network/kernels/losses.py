"""The table of losses, and the output layer's deltas and metrics.

A new loss is one row of `LOSSES`, and the tests of that table then cover it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from bouton.compute.elementary import exp, log
from bouton.compute.jit import inline, jump_table, routine
from bouton.compute.memory import load, read, store
from bouton.compute.processor import LANES
from bouton.compute.vector import Vec, lane_numbers, lane_sum, magnitude, splat, where
from bouton.network.kernels.activations import SOFTMAX, activate
from bouton.network.kernels.records import Job, Layer


class Loss(NamedTuple):
    kernel: Callable[[Vec, Vec, Vec, int, Vec], tuple[Vec, Vec]]
    """From an output, its target, its logit, the activation's index and the loss's parameter: the
    loss, and its derivative by the output.
    """
    fused_with: tuple[str, ...] = ()
    """If given, the only output activations that it takes. The derivative is then by the logit."""
    parameter: str | None = None
    """The setting that holds its parameter."""
    least_target: float = -math.inf


# Keeps a logarithm finite.
_TINY = 1e-37


@inline
def _squared(y: Vec, target: Vec, _logit: Vec, _activation: int, _: Vec) -> tuple[Vec, Vec]:
    error = y - target
    return 0.5 * error * error, error


@inline
def _cross_entropy(y: Vec, target: Vec, logit: Vec, activation: int, _: Vec) -> tuple[Vec, Vec]:
    if activation == SOFTMAX:
        return 0.0 - target * log(max(y, _TINY)), y - target
    # -t log y - (1 - t) log(1 - y), in a form that keeps its digits where the sigmoid saturates.
    return max(logit, 0.0) - target * logit + log(1.0 + exp(0.0 - magnitude(logit))), y - target


@inline
def _absolute(y: Vec, target: Vec, _logit: Vec, _activation: int, _: Vec) -> tuple[Vec, Vec]:
    return magnitude(y - target), where(y > target, 1.0, where(y < target, -1.0, 0.0))


@inline
def _pinball(y: Vec, target: Vec, _logit: Vec, _activation: int, level: Vec) -> tuple[Vec, Vec]:
    slope = where(y > target, 1.0 - level, where(y < target, 0.0 - level, 0.0))
    return slope * (y - target), slope


# These three are half the deviance, with a log link: the output is the logarithm of the mean.
@inline
def _poisson(y: Vec, target: Vec, _logit: Vec, _activation: int, _: Vec) -> tuple[Vec, Vec]:
    excess = exp(y) - target
    return excess + target * (log(max(target, _TINY)) - y), excess


@inline
def _gamma(y: Vec, target: Vec, _logit: Vec, _activation: int, _: Vec) -> tuple[Vec, Vec]:
    log_ratio = log(max(target, _TINY)) - y
    ratio = exp(log_ratio)
    return ratio - 1.0 - log_ratio, 1.0 - ratio


@inline
def _tweedie(y: Vec, target: Vec, _logit: Vec, _activation: int, power: Vec) -> tuple[Vec, Vec]:
    one, two = 1.0 - power, 2.0 - power
    fitted, crossed = exp(two * y), target * exp(one * y)
    saturated = where(target > 0.0, exp(two * log(max(target, _TINY))), 0.0)
    return (saturated / two - crossed) / one + fitted / two, fitted - crossed


LOSSES = {
    "squared": Loss(_squared),
    "cross_entropy": Loss(_cross_entropy, fused_with=("sigmoid", "softmax")),
    "absolute": Loss(_absolute),
    "quantile": Loss(_pinball, parameter="quantile"),
    "poisson": Loss(_poisson, fused_with=("linear",), least_target=0.0),
    "gamma": Loss(_gamma, fused_with=("linear",), least_target=_TINY),
    "tweedie": Loss(_tweedie, fused_with=("linear",), parameter="power", least_target=0.0),
}
_loss = jump_table([row.kernel for row in LOSSES.values()])


@routine
def compute_loss(job: Job, layer: Layer, rows: int) -> None:
    """Set the output layer's deltas, and add these rows to the job's totals.

    A target of NaN is missing, and adds to neither.
    """
    width, stride, activation = layer.width, layer.stride, layer.activation
    logits, outputs, deltas = layer.preactivations, layer.outputs, layer.deltas
    loss, is_fused, targets = job.loss, job.is_loss_fused, job.batch_targets
    parameters = job.loss_parameters
    losses, errors, weights, is_threshold = splat(0.0), splat(0.0), 0.0, layer.is_threshold
    for row in range(rows):
        weight, start = read(job.batch_weights + row), row * stride
        weights += weight
        for at in range(start, start + width, LANES):
            logit, y, target = load(logits + at), load(outputs + at), load(targets + at)
            is_real = (lane_numbers() < start + width - at) & (target == target)
            parameter = load(parameters + at - start)
            value, gradient = _loss(loss, (y, target, logit, activation, parameter))
            if not is_fused:
                gradient *= activate(activation, (logit,))[1]
            delta = where(is_real, gradient * weight, 0.0)
            store(deltas + at, delta)
            losses += where(is_real, value * weight, 0.0)
            errors += where(is_real, (y - target) * (y - target) * weight, 0.0)
            if is_threshold:
                job.corrections += int(lane_sum(where(magnitude(delta) > 0.0, 1.0, 0.0)))
        if activation == SOFTMAX and not is_fused:
            _apply_softmax_jacobian(deltas + start, outputs + start, width)
    job.total_loss += lane_sum(losses)
    job.total_error += lane_sum(errors) / width
    job.total_weight += weights


@inline
def _apply_softmax_jacobian(deltas: int, outputs: int, width: int) -> None:
    products = splat(0.0)
    for at in range(0, width, LANES):
        products += load(deltas + at) * load(outputs + at)
    mean = lane_sum(products)
    for at in range(0, width, LANES):
        store(deltas + at, load(outputs + at) * (load(deltas + at) - mean))


@routine
def count_correct(job: Job, layer: Layer, rows: int) -> None:
    """A row is correct if each output is within the tolerance; with none, if the argmax is."""
    for row in range(rows):
        outputs = layer.outputs + row * layer.stride
        targets = job.batch_targets + row * layer.stride
        predicted, true, worst = 0, 0, 0.0
        for neuron in range(layer.width):
            if read(outputs + neuron) > read(outputs + predicted):
                predicted = neuron
            if read(targets + neuron) > read(targets + true):
                true = neuron
            error = abs(read(outputs + neuron) - read(targets + neuron))
            if read(targets + neuron) == read(targets + neuron):
                worst = max(worst, error)
        if worst < job.tolerance if job.tolerance else predicted == true:
            job.total_correct += read(job.batch_weights + row)
