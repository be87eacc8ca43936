"""Compare the outputs with the targets: the loss, its gradient, and whether a row is right."""

from bouton.compute.elementary import exp, log
from bouton.compute.jit import inline, routine
from bouton.compute.memory import load, read, store
from bouton.compute.processor import LANES
from bouton.compute.vector import Vec, lane_numbers, lane_sum, magnitude, splat, where
from bouton.network.kernels.activations import SIGN, SOFTMAX, STEP, activation
from bouton.network.kernels.records import Record

LOSSES = ("squared", "cross_entropy")
SQUARED, CROSS_ENTROPY = range(len(LOSSES))


@inline
def _loss(loss: int, kind: int, x: Vec, y: Vec, target: Vec) -> tuple[Vec, Vec]:
    """For sum x and output y: the loss, and its gradient at the sum."""
    miss = y - target
    if loss == SQUARED:
        return 0.5 * miss * miss, miss * activation(kind, x)[1]
    if kind == SOFTMAX:
        return 0.0 - target * log(max(y, 1e-37)), miss
    # -t log y - (1 - t) log(1 - y), in a form that keeps its digits where the sigmoid is flat.
    return max(x, 0.0) - target * x + log(1.0 + exp(0.0 - magnitude(x))), miss


@routine
def compare(job: Record, layer: Record, rows: int) -> None:
    """Set the output layer's deltas, and add these rows to the job's totals."""
    width, stride, kind, loss = layer.width, layer.stride, layer.activation, job.loss
    sums, outputs, deltas, wanted = layer.sums, layer.outputs, layer.deltas, job.wanted
    losses, errors, weights = splat(0.0), splat(0.0), 0.0
    for row in range(rows):
        weight, start = read(job.piece_weights + row), row * stride
        weights += weight
        for cell in range(start, start + width, LANES):
            real = lane_numbers() < start + width - cell
            y, target = load(outputs + cell), load(wanted + cell)
            value, gradient = _loss(loss, kind, load(sums + cell), y, target)
            store(deltas + cell, where(real, gradient * weight, 0.0))
            losses += where(real, value * weight, 0.0)
            errors += where(real, (y - target) * (y - target) * weight, 0.0)
            if kind in (STEP, SIGN):
                job.corrections += int(
                    lane_sum(where(magnitude(load(deltas + cell)) > 0.0, 1.0, 0.0))
                )
        if kind == SOFTMAX and loss == SQUARED:
            # Each sum moves every output of a softmax.
            shared = splat(0.0)
            for cell in range(start, start + width, LANES):
                shared += load(deltas + cell) * load(outputs + cell)
            pull = lane_sum(shared)
            for cell in range(start, start + width, LANES):
                store(deltas + cell, load(outputs + cell) * (load(deltas + cell) - pull))
    job.total_loss += lane_sum(losses)
    job.total_error += lane_sum(errors) / width
    job.total_weight += weights


@routine
def count_right(job: Record, layer: Record, rows: int) -> None:
    """A row is right if each output is within the tolerance; with none, if the highest is."""
    for row in range(rows):
        outputs, wanted = layer.outputs + row * layer.stride, job.wanted + row * layer.stride
        chosen, true, worst = 0, 0, 0.0
        for neuron in range(layer.width):
            if read(outputs + neuron) > read(outputs + chosen):
                chosen = neuron
            if read(wanted + neuron) > read(wanted + true):
                true = neuron
            worst = max(worst, abs(read(outputs + neuron) - read(wanted + neuron)))
        if worst < job.tolerance if job.tolerance else chosen == true:
            job.total_right += read(job.piece_weights + row)
