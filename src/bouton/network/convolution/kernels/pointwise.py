"""From a stage's sums to its outputs in one pass, and back: norm, residual, activation and pool.

Nothing in between is stored. To calculate it again costs less than to fetch it from memory.
"""

import math

from bouton.compute.bfloat16 import load_either, store_either
from bouton.compute.gemm import PANEL
from bouton.compute.jit import inline, routine
from bouton.compute.memory import clear, load, read_integer, store
from bouton.compute.processor import LANES
from bouton.compute.vector import Vec, lane_numbers, splat, where
from bouton.network.convolution.kernels.normalization import standardization, store_pair, sum_pairs
from bouton.network.convolution.kernels.records import Stage, sums_at, weights_at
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


@routine
def activate_and_pool(stage: Stage, first: int, last: int, rows: int) -> None:
    """`rows` is the size of the micro-batch whose statistics to use, or 0 for the running ones."""
    out, stride, window, winners = stage.outputs, stage.sums_stride, stage.window, stage.winners
    values, places, bf16, cells = out.values, out.places, out.bf16, out.height * out.width
    activation, has_residual, share = stage.activation, stage.residual_places, splat(1.0 / window)
    for channel in range(0, out.channels, LANES):
        mean, _, gain = standardization(stage, channel, rows)
        bias = load(weights_at(stage, channel))
        for image in range(first, last):
            sums, start = sums_at(stage, image, channel), image * out.image_stride + channel
            for cell in range(cells):
                pooled, winner, turn = splat(-math.inf if winners else 0.0), splat(0.0), splat(0.0)
                for pixel in range(cell * window, (cell + 1) * window):
                    x = (load(sums + pixel * stride) - mean) * gain + bias
                    if has_residual:
                        x += _residual(stage, image, pixel, channel)
                    y = activate(activation, (x,))[0]
                    if winners:
                        winner, pooled, turn = (
                            where(y > pooled, turn, winner),
                            max(y, pooled),
                            turn + 1,
                        )
                    else:
                        pooled += y * share
                index = start + read_integer(places + cell)
                store_either(values, index, pooled, bf16)
                if winners:
                    store(winners + index, winner)


@routine
def unpool(stage: Stage, first: int, last: int, rows: int, is_final: bool) -> None:
    """Take the outputs' deltas back to the sums, which they replace if this pass `is_final`.

    Batch normalisation needs a pass before that one, to find the micro-batch's gradients.
    """
    out, stride, window, winners = stage.outputs, stage.sums_stride, stage.window, stage.winners
    cells, pixels, bf16 = out.height * out.width, stage.pixels, stage.inputs.bf16
    activation, has_residual = stage.activation, stage.residual_places
    share, knows_gradients = splat(1.0 if winners else 1.0 / window), is_final and stage.scales > 0
    for channel in range(0, out.channels, LANES):
        mean, inverse, gain = standardization(stage, channel, rows)
        bias, within = load(weights_at(stage, channel)), channel % PANEL
        # What a sum loses by moving the mean and the variance.
        level, trend = sum_pairs(stage, stage.gradients + channel, rows * knows_gradients)
        level, trend = level / (rows * pixels), trend * inverse / (rows * pixels)
        for image in range(first, last):
            sums, start = sums_at(stage, image, channel), image * out.image_stride + channel
            total, moment = splat(0.0), splat(0.0)
            for cell in range(cells + 1):  # The last holds the pixels that are in no window.
                from_above, winner, turn, end = splat(0.0), splat(0.0), splat(0.0), pixels
                if cell < cells:
                    index, end = start + read_integer(out.places + cell), (cell + 1) * window
                    is_real = lane_numbers() < out.channels - channel
                    from_above = where(is_real, load(out.deltas + index) * share, 0.0)
                    if winners:
                        winner = load(winners + index)
                for pixel in range(cell * window, end):
                    centered = load(sums + pixel * stride) - mean
                    x = centered * gain + bias
                    if has_residual:
                        x += _residual(stage, image, pixel, channel)
                    delta = from_above * activate(activation, (x,))[1]
                    if winners:
                        delta, turn = where(winner == turn, delta, 0.0), turn + 1
                    total, moment = total + delta, moment + delta * centered
                    if not is_final:
                        continue
                    if has_residual:
                        at = stage.residual.deltas + _residual_index(stage, image, pixel, channel)
                        store(at, load(at) + delta)
                    delta = gain * (delta - level - trend * centered)
                    store_either(sums - within + pixel * stride, within, delta, bf16)
            if not knows_gradients:
                store_pair(stage, stage.gradients + channel, image, total, moment * inverse)
    if is_final:  # Others add to these.
        clear(out.deltas + first * out.image_stride, (last - first) * out.image_stride)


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
