"""The records of a network's convolutional part. Addresses count 32-bit words.

A table is the address of 32-bit integers, which stand in for the arithmetic of strides and borders.
"""

from collections.abc import Sequence

from bouton.compute.gemm import PANEL
from bouton.compute.jit import inline
from bouton.compute.records import Record
from bouton.network.kernels.records import panel_rows


class Maps(Record):
    """A micro-batch of feature maps, channels last, and perhaps inside a border of zeros."""

    values: int
    bf16: int  # 1 if the values are bfloat16, and so are the products that read them
    height: int
    width: int
    channels: int
    pixel_stride: int  # these two count values
    image_stride: int
    places: int  # a table: where each pixel starts in its image
    deltas: int  # for a stage's outputs: float32, laid out as the values are
    is_residual: int  # 1 if a residual link reads them, so that their deltas are a sum


class Product(Record):
    """A part of one of a convolution's matrix products, as the tables of `indexed_matmul`.

    Of `rows` and `depth`, the one that counts pixels is for one image. Its tables cover a chunk.
    """

    rows: int
    depth: int
    out: int
    left: int
    steps: int


class Sweep(Record):
    """Filters that move over some maps: forward, or transposed and backward over the deltas."""

    out: Maps  # where the results go
    weights: int  # in panels of so many rows, and so many for each tap or Winograd's point
    panel_rows: int
    tap_rows: int
    products: Sequence[Product]
    # In Winograd's form it has tiles in place of products: so many in an image, with two tables of
    # places. Beyond a map's edge they name its image's last pixel, a spare one of zeros.
    tiles: int
    patches: int
    results: int


class Stage(Record):
    """A convolution with all that follows it pixel by pixel: norm, residual, activation and pool.

    Its pixels are taken one pooling window after another, and those in no window come last.
    """

    inputs: Maps
    sums: Maps  # whose places are in that order; backpropagation leaves their deltas there
    outputs: Maps
    chunk: int  # how many images one product takes
    forward: Sweep
    backward: Sweep
    gradient: Sequence[Product]  # in the order of the weights' rows
    # A partial gradient for each group of images: panels, with no row for the biases.
    groups: int
    partials: int
    partial_size: int
    # The weights are a dense layer's, with an input for each channel at each tap of the filter.
    weights: int
    taps: int
    learns: int  # 0 for the fixed filters before a pool that follows no convolution
    weight_rate: float
    bias_rate: float
    # Batch normalisation. Without it, `scales` is 0.
    scales: int
    means: int
    variances: int
    moments: int  # two rows for each image: its sums' mean and variance
    gradients: int  # two rows for each image: its terms of the biases' and scales' gradients
    residual: Maps
    residual_places: int  # a table, or 0 without a residual link
    activation: int
    window: int  # its number of pixels; 1 without a pool
    winners: int  # for a max pool, which pixel of its window each output came from; else 0
    # A unit has one activation that counts: it is a max pool's window, or else a pixel.
    units: int
    unit_outputs: int  # a table: the place of the output that each goes to
    unit_deltas: Maps  # at their pre-activations


class Stack(Record):
    stages: Sequence[Stage]


@inline
def weights_at(stage: Stage, channel: int) -> int:
    """A filter's bias. Its weights lie below that in the panel."""
    within, height = channel % PANEL, panel_rows(stage.taps * stage.inputs.channels)
    return stage.weights + (channel - within) * height + within


@inline
def image_at(maps: Maps, image: int) -> int:
    return maps.values + (image * maps.image_stride >> maps.bf16)
