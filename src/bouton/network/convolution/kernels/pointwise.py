"""From a stage's sums to its outputs in one pass, and back: norm, residual, activation and pool.

Nothing in between is stored. To calculate it again costs less than to fetch it from memory.
Each pass prefetches the next chunk of images, as its own reads are too far apart to be foreseen.
"""

import math

from bouton.compute.bfloat16 import load_either, store_either
from bouton.compute.jit import inline, routine
from bouton.compute.memory import clear, load, prefetch_line, read_integer, store
from bouton.compute.processor import LANES
from bouton.compute.vector import Vec, lane_numbers, splat, where
from bouton.network.convolution.kernels.normalization import standardization, store_pair, sum_pairs
from bouton.network.convolution.kernels.records import Stage, image_at, weights_at
from bouton.network.kernels.activations import activate
from bouton.network.kernels.optimizers import Update, apply_gradients
from bouton.network.kernels.records import Job


@inline
def _residual_index(stage: Stage, image: int, pixel: int, channel: int) -> int:
    place: int = read_integer(stage.residual_places + pixel)
    return image * stage.residual.image_stride + place + channel


@inline
def _residual(stage: Stage, image: int, pixel: int, channel: int) -> Vec:
    index = _residual_index(stage, image, pixel, channel)
    return load_either(stage.residual.values, index, stage.residual.bf16)


@inline
def _winners(winners: int, index: int, to_next_chunk: int) -> Vec:
    """Which pixel of a unit counts, in each lane."""
    if not winners:
        return splat(0.0)
    prefetch_line(winners + index + to_next_chunk)
    return load(winners + index)


@routine
def activate_and_pool(stage: Stage, first: int, last: int, rows: int) -> None:
    """`rows` is the size of the micro-batch whose statistics to use, or 0 for the running ones."""
    out, window, winners, activation = stage.outputs, stage.window, stage.winners, stage.activation
    places, bf16, has_residual = stage.sums.places, stage.sums.bf16, stage.residual_places
    ahead, step = image_at(stage.sums, last), LANES >> bf16
    for channel in range(0, out.channels, LANES):
        mean, _, gain = standardization(stage, channel, rows)
        bias, share = load(weights_at(stage, channel)), splat(1.0 / window)
        for image in range(first, last):
            sums, start = image_at(stage.sums, image), image * out.image_stride + channel
            for cell in range(out.height * out.width):
                pooled, winner, turn = splat(-math.inf if winners else 0.0), splat(0.0), splat(0.0)
                for pixel in range(cell * window, (cell + 1) * window):
                    prefetch_line(ahead := ahead + step)
                    own = load_either(sums, read_integer(places + pixel) + channel, bf16)
                    x = (own - mean) * gain + bias
                    if has_residual:
                        x += _residual(stage, image, pixel, channel)
                    y = activate(activation, (x,))[0]
                    if winners:
                        winner, turn = where(y > pooled, turn, winner), turn + 1
                        pooled = max(y, pooled)
                    else:
                        pooled += y * share
                index = start + read_integer(out.places + cell)
                store_either(out.values, index, pooled, out.bf16)
                if winners:
                    store(winners + index, winner)


@routine
def activation_backward(stage: Stage, first: int, last: int, rows: int) -> None:
    """From the outputs' deltas to the units', and to each image's part of two gradients."""
    out, units = stage.outputs, stage.unit_deltas
    winners, activation = stage.winners, stage.activation
    places, bf16, has_residual = stage.sums.places, stage.sums.bf16, stage.residual_places
    span, to_next_chunk = stage.window if winners else 1, (last - first) * out.image_stride
    ahead, step = image_at(stage.sums, last), LANES >> bf16
    for channel in range(0, out.channels, LANES):
        mean, inverse, gain = standardization(stage, channel, rows)
        bias, share = load(weights_at(stage, channel)), splat(span / stage.window)
        is_real = lane_numbers() < out.channels - channel
        for image in range(first, last):
            sums, start = image_at(stage.sums, image), image * out.image_stride + channel
            deltas, total, moment = image_at(units, image) + channel, splat(0.0), splat(0.0)
            for unit in range(stage.units):
                index = start + read_integer(stage.unit_outputs + unit)
                prefetch_line(out.deltas + index + to_next_chunk)
                winner, turn = _winners(winners, index, to_next_chunk), splat(0.0)
                own, residual = splat(0.0), splat(0.0)
                for pixel in range(unit * span, (unit + 1) * span):
                    prefetch_line(ahead := ahead + step)
                    wins, turn = winner == turn, turn + 1
                    place = read_integer(places + pixel) + channel
                    own = where(wins, load_either(sums, place, bf16), own)
                    if has_residual:
                        residual = where(wins, _residual(stage, image, pixel, channel), residual)
                slope = activate(activation, ((own - mean) * gain + bias + residual,))[1]
                delta = where(is_real, load(out.deltas + index) * share * slope, 0.0)
                store(deltas + read_integer(units.places + unit), delta)
                total, moment = total + delta, moment + delta * (own - mean)
            store_pair(stage, stage.gradients + channel, image, total, moment * inverse)


@routine
def normalization_backward(stage: Stage, first: int, last: int, rows: int) -> None:
    """From the units' deltas to the sums', which replace the sums, and along a residual link."""
    units, winners, out = stage.unit_deltas, stage.winners, stage.sums
    span, pixels = stage.window if winners else 1, out.height * out.width
    places, bf16, has_residual = out.places, out.bf16, stage.residual_places
    ahead, to_next_chunk = image_at(stage.sums, last), (last - first) * units.image_stride
    for channel in range(0, out.channels, LANES):
        mean, inverse, gain = standardization(stage, channel, rows)
        # What each sum loses by moving the micro-batch's mean and variance.
        level, trend = sum_pairs(stage, stage.gradients + channel, rows if stage.scales else 0)
        level, trend = level / (rows * pixels), trend * inverse / (rows * pixels)
        for image in range(first, last):
            sums = image_at(out, image)
            for unit in range(stage.units + 1):  # The last holds the pixels that are in no window.
                own, winner, turn, end = splat(0.0), splat(0.0), splat(0.0), pixels
                if unit < stage.units:
                    index = image * units.image_stride + read_integer(units.places + unit) + channel
                    prefetch_line(units.values + index + to_next_chunk)
                    own, end = load(units.values + index), (unit + 1) * span
                    winner = _winners(winners, index, to_next_chunk)
                for pixel in range(unit * span, end):
                    prefetch_line(ahead := ahead + (LANES >> bf16))
                    delta, turn = where(winner == turn, own, 0.0), turn + 1
                    if has_residual:
                        at = stage.residual.deltas + _residual_index(stage, image, pixel, channel)
                        store(at, load(at) + delta)
                    place = read_integer(places + pixel) + channel
                    centered = load_either(sums, place, bf16) - mean
                    store_either(sums, place, gain * (delta - level - trend * centered), bf16)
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
