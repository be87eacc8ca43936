"""The records of a network's convolutional part. Addresses count 32-bit words.

A table is the address of 32-bit integers, which stand in for the arithmetic of strides and borders.
"""

from collections.abc import Sequence

from bouton.compute.gemm import PANEL
from bouton.compute.jit import inline
from bouton.compute.records import Record
from bouton.network.kernels.records import panel_rows


class Maps(Record):
    """A micro-batch of feature maps, channels last, inside the zeros that their reader needs."""

    values: int
    bf16: int  # 1 if the values are bfloat16, and so are the products of the stage that reads them
    deltas: int  # float32, laid out as the values are; 0 for the images
    height: int
    width: int
    channels: int
    pixel_stride: int  # these two count values
    image_stride: int
    places: int  # a table: where each pixel starts in its image


class Stage(Record):
    """A convolution with all that follows it pixel by pixel: norm, residual, activation and pool.

    Its pixels are numbered one pooling window after another, and those in no window come last.
    """

    inputs: Maps
    outputs: Maps
    pixels: int
    chunk: int  # how many images one product takes
    # The weights are a dense layer's, with an input for each channel at each tap of the filter.
    taps: int
    weights: int
    learns: int
    vnni_weights: int
    transposed_weights: int
    weight_rate: float
    bias_rate: float
    # The filters' sums, and then their deltas: a plane for each panel, with a row for each pixel.
    sums: int
    sums_stride: int
    plane: int
    # Tables.
    counting: int  # 0, 1, 2 and so on
    corners: int  # the input pixel at which each patch of a chunk begins
    patch_values: int  # where each value of a patch lies, from its corner
    patch_words: int  # the same for each word
    delta_words: int  # where each word of a pixel's deltas lies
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


class Stack(Record):
    stages: Sequence[Stage]


@inline
def weights_at(stage: Stage, channel: int) -> int:
    """A filter's bias. Its weights lie below that in the panel."""
    within, height = channel % PANEL, panel_rows(stage.taps * stage.inputs.channels)
    return stage.weights + (channel - within) * height + within


@inline
def sums_at(stage: Stage, image: int, channel: int) -> int:
    first_pixel = image * stage.pixels * stage.sums_stride
    return stage.sums + channel // PANEL * stage.plane + first_pixel + channel % PANEL
