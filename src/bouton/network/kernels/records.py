"""The records that Python fills in and the kernels read. Addresses count 32-bit words.

A layer's weights lie in panels of up to PANEL neurons, in the order that the tiles read them.
A panel's first row holds the biases: they are the weights of a constant input 1, which stands
just before each row of outputs. Then comes a row for each input, and zeros up to a whole vector.
"""

from collections.abc import Sequence

from bouton.compute.gemm import PANEL
from bouton.compute.jit import inline
from bouton.compute.memory import round_up
from bouton.compute.processor import LANES
from bouton.compute.records import Record

# A thread's scratch holds this many rows of a panel, which stay in the L1 cache, and a spare
# square. Room for one panel in VNNI layout follows.
SCRATCH_ROWS = 128 if PANEL > 16 else 256
SCRATCH_SIZE = (SCRATCH_ROWS + PANEL) * PANEL


class Layer(Record):
    width: int
    activation: int
    is_threshold: int
    # Parameters. Without learned scales, that address is 0.
    weights: int
    scales: int
    # Activation buffers, with a row for each of the micro-batch's, `stride` words apart.
    stride: int
    preactivations: int  # in training, a hidden layer leaves its derivatives here
    outputs: int
    scale_slopes: int
    deltas: int  # the loss's gradient at the outputs, and then at the pre-activations
    # 1 if the products with this layer's weights are made in bfloat16. The outputs below are
    # then bfloat16 too, and have a copy in VNNI layout.
    bf16: int
    vnni_outputs: int
    bf16_deltas: int
    # 1 if they may be made in int16, on copies of the operands; and if this micro-batch's are.
    int16: int
    is_quantized: int
    # Each rate multiplies the learning rate.
    weight_rate: float
    bias_rate: float
    scale_rate: float
    dropout: float


class Job(Record):
    layers: Sequence[Layer]  # the first is the input, or the last feature maps as a flat row
    # The record of any convolutions, and their kernels. As addresses, these compile apart.
    stack: int
    forward_maps: int
    backward_maps: int
    # The kernels of any layers in int16, likewise.
    quantize_inputs: int
    affine_int16: int
    backward_int16: int
    # The block of rows. Without `order` they come as they lie; without weights each counts 1.
    inputs: int
    input_width: int
    targets: int
    target_width: int
    has_class_indices: int  # in place of a target for each output
    row_weights: int
    order: int
    block_rows: int
    results: int  # where to write the outputs, or 0
    wants_logits: int
    # The last inputs are positions in the embeddings' tables.
    embedded_columns: int
    embedding_starts: int
    embeddings: int
    embeddings_size: int
    # Working memory.
    micro_batch_rows: int
    batch_targets: int
    batch_weights: int
    scratch: int
    prefetches: int  # 1 if the network is too large for the cache
    # A parameter's gradient lies this far from it, and its moments once and twice this far.
    gradient_offset: int
    moment_offset: int
    moment_buffers: int  # how many of those two places are used
    packs_moments: int  # 1 if Adam keeps both its moments in the first
    # Which of how many threads reads this record, and their barrier.
    thread: int
    threads: int
    barrier: int
    # Settings.
    loss: int
    is_loss_fused: int
    loss_parameters: int  # the address of one for each output
    optimizer: int
    schedule: int
    fade: int
    batch_size: int
    least_divisor: int  # of a batch's sum of gradients, however few its rows
    epoch_rows: int
    random_key: int
    # Position. The kernel moves these on.
    block_start: int
    row: int
    step: int
    prefetch_row: int  # the next micro-batch's rows that are still to be prefetched
    prefetch_end: int
    corrections: int  # how often a threshold unit was wrong
    embedding_rate: float
    learning_rate: float
    momentum: float
    variance_momentum: float
    weight_decay: float
    warmup: float
    tolerance: float
    progress: float
    progress_per_row: float
    # momentum ** step and variance_momentum ** step, for Adam's bias correction.
    momentum_power: float
    variance_power: float
    # Sums over the rows so far, each times its weight.
    total_loss: float
    total_error: float
    total_correct: float
    total_weight: float


class JobList(Record):
    """Several networks, to run in one call."""

    jobs: Sequence[Job]


@inline
def panel_rows(inputs: int) -> int:
    return 1 + round_up(inputs, LANES)
