"""The records that Python fills in and the kernels read. Addresses count four-byte cells.

A layer's weights lie in panels of up to PANEL neurons, in the order that the tiles read them.
A panel's first row holds the biases: they are the weights of a constant input 1, which stands
just before each row of outputs. Then comes a row for each input, and zeros up to a whole vector.
"""

from typing import Any, TypeAlias

import numpy as np

from bouton.compute.gemm import PANEL
from bouton.compute.jit import inline
from bouton.compute.memory import round_up
from bouton.compute.processor import LANES

# In annotations: one record, or an array of them, inside a kernel.
Record: TypeAlias = Any


# A thread's scratch holds this many rows of a panel, which stay in the nearest cache, and a spare
# square. Room for one panel of stacked deltas follows.
SCRATCH_ROWS = 128
SCRATCH_CELLS = (SCRATCH_ROWS + PANEL) * PANEL


def _record(integers: list[str], reals: list[str]) -> np.dtype[np.void]:
    fields = [(name, np.int64) for name in integers] + [(name, np.float64) for name in reals]
    return np.dtype(fields, align=True)


# The first of a network's layers is its input.
LAYER = _record(
    integers=[
        "width",
        "activation",
        # Parameters. Without gains, that address is 0.
        "weights",
        "gains",
        # Sheets with a row for each row of the piece at hand, `stride` cells apart.
        "stride",
        "sums",  # in training, a hidden layer leaves its slopes here
        "outputs",
        "gain_slopes",
        "deltas",  # the loss's gradient at the outputs, and then at the sums
        # 1 if the products with this layer's weights are made in bfloat16, in the two forms that
        # compute/bfloat16.py describes. The outputs below are then paired, and have a stacked copy.
        "halves",
        "stacked_outputs",
        "paired_deltas",
    ],
    reals=["weight_pace", "bias_pace", "gain_pace", "gain_decay", "dropout"],
)

JOB = _record(
    integers=[
        # The block of rows. Without `order` they come as they lie; without weights each counts 1.
        "inputs",
        "input_width",
        "targets",
        "target_width",
        "by_class",  # a target is one class index, not a row of wanted outputs
        "row_weights",
        "order",
        "block_rows",
        "answers",  # where to write the outputs, or 0
        "answers_are_sums",
        # The embedding: the last `lookups` inputs are positions on curves.
        "lookups",
        "curve_starts",
        "curves",
        "curve_cells",
        # The job's stretch of the layers, where those of several networks lie end to end.
        "first_layer",
        "layer_count",
        # Working memory.
        "piece_rows",
        "wanted",
        "piece_weights",
        "scratch",
        "prefetches",  # 1 if the network is too large for the cache
        # A parameter's gradient lies this far from it, and its moments once and twice this far.
        "to_gradient",
        "to_moment",
        "moments",  # how many of those two places are used
        "squeezes",  # 1 if Adam keeps both its moments in the first
        # Which of how many threads reads this record, and where they meet.
        "thread",
        "threads",
        "meeting",
        # Settings.
        "loss",
        "optimizer",
        "schedule",
        "fades",
        "batch_size",
        "epoch_rows",
        "random_key",
        # Position. The kernel moves these on.
        "block_start",
        "row",
        "step",
        "coming",  # the next piece's rows that are still to be asked for
        "coming_end",
        "corrections",  # how often a step neuron was wrong
    ],
    reals=[
        "curve_pace",
        "learning_rate",
        "momentum",
        "variance_momentum",
        "weight_decay",
        "warmup",
        "tolerance",
        "progress",
        "progress_per_row",
        # momentum ** step and variance_momentum ** step, for Adam.
        "momentum_power",
        "variance_power",
        # Sums over the rows so far, each times its weight.
        "total_loss",
        "total_error",
        "total_right",
        "total_weight",
    ],
)


@inline
def panel_rows(inputs: int) -> int:
    return 1 + round_up(inputs, LANES)
