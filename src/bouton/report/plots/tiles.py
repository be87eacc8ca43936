"""Small images side by side: a first layer's weights, or any others."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bouton.core.errors import InputError, counted
from bouton.display import style
from bouton.display.style import INK, SIGNED, SMALL, canvas, short
from bouton.explain.members import image_shape, member_of, output_names
from bouton.model.model import Model
from bouton.network.network import Network
from bouton.report.plots.diagram import strongest

_MOST_TILES = 40


def first_layer(
    subject: Network | Model,
    shape: Sequence[int] | None = None,
    ax: Axes | None = None,
    member: int = 1,
) -> Axes:
    """Each neuron's weights, laid out as the pixels that they weigh.

    `shape` is (height, width) or (height, width, 3). A model of images knows its own.
    """
    weights, shape = member_of(subject, member).weights, shape or image_shape(subject)
    inputs, neurons = weights[0].shape
    if shape is None or math.prod(shape) != inputs or tuple(shape[2:]) not in ((), (1,), (3,)):
        raise InputError(
            f"To draw the weights of {counted(inputs, 'input')} as images, give a shape (height, "
            f"width) or (height, width, 3) with that many cells, not {shape}."
        )
    shown = strongest(weights, 1, _MOST_TILES)
    names = output_names(subject) if len(weights) == 1 and neurons <= 12 else []
    ax = images(weights[0].T[shown].reshape(-1, *shape), names, ax)
    if len(shown) < neurons:
        style.note(ax, f"the {len(shown)} strongest of {neurons:,} neurons")
    return ax


def images(tiles: ArrayLike, titles: Sequence[str] = (), ax: Axes | None = None) -> Axes:
    """tiles[image][row][column]: blue above 0, orange below. With three channels, grey is 0.

    Each is scaled to its own largest value.
    """
    values = np.asarray(tiles, float)
    count, height, width = values.shape[:3]
    values = values.reshape(count, height, width, -1)
    largest = np.abs(values).max(axis=(1, 2, 3), keepdims=True)
    scaled = 0.5 + 0.5 * values / np.where(largest > 0, largest, 1)
    colors = scaled if scaled.shape[3] == 3 else SIGNED(scaled[..., 0])[..., :3]
    gap = 0.08 * max(height, width)
    step = np.array([width + gap, height + gap + (0.2 * height if len(titles) else 0)])
    # As many columns as make the tiles largest, in a frame that is half again as wide as high.
    columns = min(
        range(1, count + 1), key=lambda n: max(n * step[0] / 1.5, math.ceil(count / n) * step[1])
    )
    with canvas(ax) as ax:
        for number, tile in enumerate(colors):
            left, top = step * divmod(number, columns)[::-1]
            ax.imshow(tile, extent=(left, left + width, top + height, top), interpolation="nearest")
            frame = (
                left + width * np.array([0, 1, 1, 0, 0]),
                top + height * np.array([0, 0, 1, 1, 0]),
            )
            ax.plot(*frame, color="#c5ccd4", lw=0.6)
            if len(titles):
                title = short(titles[number], 60 // columns)
                ax.text(
                    left + width / 2,
                    top - gap / 3,
                    title,
                    ha="center",
                    va="bottom",
                    size=SMALL,
                    color=INK,
                )
        right, bottom = step * (columns - 1, (count - 1) // columns) + (width, height)
        ax.set(
            xlim=(-gap / 2, right + gap / 2), ylim=(bottom + gap / 2, height - step[1] + gap / 2)
        )
        ax.set_axis_off()
    return ax
