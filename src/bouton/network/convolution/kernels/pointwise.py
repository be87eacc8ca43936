"""From a stage's sums to its outputs in one pass, and back: norm, residual, activation and pool.

Nothing in between is stored. To calculate it again costs less than to fetch it from memory.
Each pass prefetches the next chunk of images, as its own reads are too far apart to be foreseen.
"""

from collections.abc import Callable
from typing import NamedTuple

from bouton.compute.bfloat16 import load_either, store_either
from bouton.compute.jit import inline, routine
from bouton.compute.memory import clear, load, prefetch_line, read_integer, store
from bouton.compute.processor import LANES
from bouton.compute.vector import Vec, lane_numbers, splat, where
from bouton.network.convolution.kernels.normalization import standardization, store_pair, sum_pairs
from bouton.network.convolution.kernels.records import Stage, image_at, weights_at
from bouton.network.kernels.activations import RELU, activate
from bouton.network.kernels.optimizers import Update, apply_gradients
from bouton.network.kernels.records import Job


class _Form(NamedTuple):
    """The fields of a stage that its innermost loops branch on."""

    activation: int
    window: int
    span: int  # the pixels in a unit
    has_residual: int


_Pass = Callable[[Stage, int, int, int], None]


def _specialized(function: Callable[[Stage, _Form, int, int, int], None]) -> _Pass:
    """Compile a pass for ReLU too, alone and with a 2 × 2 max pool, as constants speed it up."""
    body = inline(function)

    def run(stage: Stage, first: int, last: int, rows: int) -> None:
        window, span = stage.window, stage.window if stage.winners else 1
        is_plain = stage.activation == RELU and not stage.residual_places
        if is_plain and window == 1:
            body(stage, _Form(RELU, 1, 1, 0), first, last, rows)
        elif is_plain and span == 4:
            body(stage, _Form(RELU, 4, 4, 0), first, last, rows)
        else:
            form = _Form(stage.activation, window, span, stage.residual_places)
            body(stage, form, first, last, rows)

    run.__name__ = run.__qualname__ = function.__name__
    return routine(run)


@inline
def _residual_index(stage: Stage, image: int, pixel: int, channel: int) -> int:
    place: int = read_integer(stage.residual_places + pixel)
    return image * stage.residual.image_stride + place + channel


@inline
def _residual(stage: Stage, image: int, pixel: int, channel: int) -> Vec:
    index = _residual_index(stage, image, pixel, channel)
    return load_either(stage.residual.values, index, stage.residual.bf16)


@inline
def _winners(form: _Form, at: int, to_next_chunk: int) -> Vec:
    """Which pixel of a unit counts, in each lane."""
    if form.span == 1:
        return splat(0.0)
    prefetch_line(at + to_next_chunk)
    return load(at)


@_specialized
def activate_and_pool(stage: Stage, form: _Form, first: int, last: int, rows: int) -> None:
    """`rows` is the size of the micro-batch whose statistics to use, or 0 for the running ones."""
    (activation, window, span, has_residual), out = form, stage.outputs
    places, bf16, winners = stage.sums.places, stage.sums.bf16, stage.winners
    values, out_places, out_bf16 = out.values, out.places, out.bf16
    ahead, step = image_at(stage.sums, last), LANES >> bf16
    for channel in range(0, out.channels, LANES):
        mean, _, gain = standardization(stage, channel, rows)
        bias, share = load(weights_at(stage, channel)), splat(1.0 / window)
        for image in range(first, last):
            sums, start = image_at(stage.sums, image), image * out.image_stride + channel
            for cell in range(out.height * out.width):
                pooled, winner = splat(0.0), splat(0.0)
                for turn in range(window):
                    prefetch_line(ahead := ahead + step)
                    pixel = cell * window + turn
                    own = load_either(sums, read_integer(places + pixel) + channel, bf16)
                    x = (own - mean) * gain + bias
                    if has_residual:
                        x += _residual(stage, image, pixel, channel)
                    y = activate(activation, (x,))[0]
                    if span < window:
                        pooled += y * share
                    elif turn:
                        winner, pooled = where(y > pooled, splat(turn), winner), max(y, pooled)
                    else:
                        pooled = y
                index = start + read_integer(out_places + cell)
                store_either(values, index, pooled, out_bf16)
                if span > 1:
                    store(winners + index, winner)


@_specialized
def activation_backward(stage: Stage, form: _Form, first: int, last: int, rows: int) -> None:
    """From the outputs' deltas to the units', and to each image's part of two gradients."""
    (activation, window, span, has_residual), out, units = form, stage.outputs, stage.unit_deltas
    places, bf16, winners = stage.sums.places, stage.sums.bf16, stage.winners
    out_deltas, unit_outputs, unit_places = out.deltas, stage.unit_outputs, units.places
    ahead, step = image_at(stage.sums, last), LANES >> bf16
    to_next_chunk = (last - first) * out.image_stride
    for channel in range(0, out.channels, LANES):
        mean, inverse, gain = standardization(stage, channel, rows)
        bias, share = load(weights_at(stage, channel)), splat(span / window)
        is_real = lane_numbers() < out.channels - channel
        for image in range(first, last):
            sums, start = image_at(stage.sums, image), image * out.image_stride + channel
            deltas, total, moment = image_at(units, image) + channel, splat(0.0), splat(0.0)
            for unit in range(stage.units):
                index = start + read_integer(unit_outputs + unit)
                prefetch_line(out_deltas + index + to_next_chunk)
                winner = _winners(form, winners + index, to_next_chunk)
                own, residual = splat(0.0), splat(0.0)
                for turn in range(span):
                    prefetch_line(ahead := ahead + step)
                    pixel, wins = unit * span + turn, winner == turn
                    place = read_integer(places + pixel) + channel
                    own = where(wins, load_either(sums, place, bf16), own)
                    if has_residual:
                        residual = where(wins, _residual(stage, image, pixel, channel), residual)
                slope = activate(activation, ((own - mean) * gain + bias + residual,))[1]
                delta = where(is_real, load(out_deltas + index) * share * slope, 0.0)
                store(deltas + read_integer(unit_places + unit), delta)
                total, moment = total + delta, moment + delta * (own - mean)
            store_pair(stage, stage.gradients + channel, image, total, moment * inverse)


@inline
def _replace_sum(sums: int, place: int, bf16: int, delta: Vec, mean: Vec, trend: Vec) -> None:
    store_either(sums, place, delta - trend * (load_either(sums, place, bf16) - mean), bf16)


@_specialized
def normalization_backward(stage: Stage, form: _Form, first: int, last: int, rows: int) -> None:
    """From the units' deltas to the sums', which replace the sums, and along a residual link."""
    units, winners, out, span = stage.unit_deltas, stage.winners, stage.sums, form.span
    places, bf16, pixels = out.places, out.bf16, out.height * out.width
    unit_deltas, unit_places = units.values, units.places
    ahead, to_next_chunk = image_at(stage.sums, last), (last - first) * units.image_stride
    for channel in range(0, out.channels, LANES):
        mean, inverse, gain = standardization(stage, channel, rows)
        # What each sum loses by moving the micro-batch's mean and variance.
        level, trend = sum_pairs(stage, stage.gradients + channel, rows if stage.scales else 0)
        level, trend = level * gain / (rows * pixels), trend * inverse * gain / (rows * pixels)
        for image in range(first, last):
            sums, start = image_at(out, image), image * units.image_stride + channel
            for unit in range(stage.units):
                index = start + read_integer(unit_places + unit)
                prefetch_line(unit_deltas + index + to_next_chunk)
                own = load(unit_deltas + index)
                winner = _winners(form, winners + index, to_next_chunk)
                for turn in range(span):
                    prefetch_line(ahead := ahead + (LANES >> bf16))
                    pixel, delta = unit * span + turn, where(winner == turn, own, 0.0)
                    if form.has_residual:
                        at = stage.residual.deltas + _residual_index(stage, image, pixel, channel)
                        store(at, load(at) + delta)
                    place = read_integer(places + pixel) + channel
                    _replace_sum(sums, place, bf16, gain * delta - level, mean, trend)
            for pixel in range(stage.units * span, pixels):  # These are in no window.
                place = read_integer(places + pixel) + channel
                _replace_sum(sums, place, bf16, 0.0 - level, mean, trend)
    if stage.outputs.is_residual:
        size = stage.outputs.image_stride
        clear(stage.outputs.deltas + first * size, (last - first) * size)


@inline
def _learn(job: Job, update: Update, at: int, gradient: Vec, rate: float) -> None:
    total = at + job.gradient_offset
    store(total, gradient if update.is_first else load(total) + gradient)
    if update.is_last:
        apply_gradients(job, update, at, total, LANES, rate, False)


@routine
def update_biases_and_scales(job: Job, update: Update, stage: Stage, rows: int) -> None:
    for channel in range(0, stage.outputs.channels, LANES):
        by_bias, by_scale = sum_pairs(stage, stage.gradients + channel, rows)
        _learn(job, update, weights_at(stage, channel), by_bias, stage.bias_rate)
        if stage.scales:
            _learn(job, update, stage.scales + channel, by_scale, stage.bias_rate)
