"""The records that Python fills in and the kernels read. Addresses count 32-bit words.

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

# A thread's scratch holds this many rows of a panel, which stay in the L1 cache, and a spare
# square. Room for one panel of deltas in VNNI layout follows.
SCRATCH_ROWS = 128
SCRATCH_SIZE = (SCRATCH_ROWS + PANEL) * PANEL


def _record(integers: list[str], reals: list[str]) -> np.dtype[np.void]:
    fields = [(name, np.int64) for name in integers] + [(name, np.float64) for name in reals]
    return np.dtype(fields, align=True)


# The first of a network's layers is its input.
LAYER = _record(
    integers=[
        "width",
        "activation",
        "is_threshold",
        # Parameters. Without learned scales, that address is 0.
        "weights",
        "scales",
        # Activation buffers, with a row for each of the micro-batch's, `stride` words apart.
        "stride",
        "preactivations",  # in training, a hidden layer leaves its derivatives here
        "outputs",
        "scale_slopes",
        "deltas",  # the loss's gradient at the outputs, and then at the pre-activations
        # 1 if the products with this layer's weights are made in bfloat16. The outputs below are
        # then bfloat16 too, and have a copy in VNNI layout.
        "bf16",
        "vnni_outputs",
        "bf16_deltas",
    ],
    # Each rate multiplies the learning rate.
    reals=["weight_rate", "bias_rate", "scale_rate", "dropout"],
)

JOB = _record(
    integers=[
        # The block of rows. Without `order` they come as they lie; without weights each counts 1.
        "inputs",
        "input_width",
        "targets",
        "target_width",
        "has_class_indices",  # in place of a target for each output
        "row_weights",
        "order",
        "block_rows",
        "results",  # where to write the outputs, or 0
        "wants_logits",
        # The last inputs are positions in the embeddings' tables.
        "embedded_columns",
        "embedding_starts",
        "embeddings",
        "embeddings_size",
        # The job's range of the layers, where those of several networks lie end to end.
        "first_layer",
        "layer_count",
        # Working memory.
        "micro_batch_rows",
        "batch_targets",
        "batch_weights",
        "scratch",
        "prefetches",  # 1 if the network is too large for the cache
        # A parameter's gradient lies this far from it, and its moments once and twice this far.
        "gradient_offset",
        "moment_offset",
        "moment_buffers",  # how many of those two places are used
        "packs_moments",  # 1 if Adam keeps both its moments in the first
        # Which of how many threads reads this record, and their barrier.
        "thread",
        "threads",
        "barrier",
        # Settings.
        "loss",
        "is_loss_fused",
        "optimizer",
        "schedule",
        "fade",
        "batch_size",
        "epoch_rows",
        "random_key",
        # Position. The kernel moves these on.
        "block_start",
        "row",
        "step",
        "prefetch_row",  # the next micro-batch's rows that are still to be prefetched
        "prefetch_end",
        "corrections",  # how often a threshold unit was wrong
    ],
    reals=[
        "embedding_rate",
        "learning_rate",
        "momentum",
        "variance_momentum",
        "weight_decay",
        "warmup",
        "tolerance",
        "progress",
        "progress_per_row",
        # momentum ** step and variance_momentum ** step, for Adam's bias correction.
        "momentum_power",
        "variance_power",
        # Sums over the rows so far, each times its weight.
        "total_loss",
        "total_error",
        "total_correct",
        "total_weight",
    ],
)


@inline
def panel_rows(inputs: int) -> int:
    return 1 + round_up(inputs, LANES)
