"""Small images side by side."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from bouton.display.style import INK, SIGNED, SMALL, canvas, short

_ASPECT = 1.5


def images(tiles: ArrayLike, titles: Sequence[str] = (), ax: Axes | None = None) -> Axes:
    """tiles[image][row][column]: blue above 0, orange below. With three channels, grey is 0.

    Each is scaled to its own largest value.
    """
    return mosaic(_colors(tiles), titles, ax)


def mosaic(
    colors: NDArray[Any], titles: Sequence[str], ax: Axes | None, columns: int | None = None
) -> Axes:
    """colors[image, row, column, channel], from 0 to 1."""
    count, height, width = colors.shape[:3]
    gap = 0.08 * max(height, width)
    step = np.array([width + gap, height + gap + (0.2 * height if len(titles) else 0)])
    # As many columns as make the tiles largest in a frame of that aspect ratio.
    columns = columns or min(
        range(1, count + 1),
        key=lambda n: max(n * step[0] / _ASPECT, math.ceil(count / n) * step[1]),
    )
    outline = np.array([[0, width, width, 0, 0], [0, 0, height, height, 0]])
    font: dict[str, Any] = {"ha": "center", "va": "bottom", "size": SMALL, "color": INK}
    with canvas(ax) as ax:
        for number, tile in enumerate(colors):
            left, top = step * divmod(number, columns)[::-1]
            ax.imshow(tile, extent=(left, left + width, top + height, top), interpolation="nearest")
            ax.plot(left + outline[0], top + outline[1], color="#c5ccd4", lw=0.6)
            if len(titles):
                title = short(titles[number], 60 // columns)
                ax.text(left + width / 2, top - gap / 3, title, **font)
        right, bottom = step * (columns - 1, (count - 1) // columns) + (width, height)
        ax.set_xlim(-gap / 2, right + gap / 2)
        ax.set_ylim(bottom + gap / 2, height - step[1] + gap / 2)
        ax.set_axis_off()
    return ax


def repaint(ax: Axes, tiles: ArrayLike) -> None:
    """For an animation: other values in the tiles that `images` drew."""
    for image, tile in zip(ax.images, _colors(tiles), strict=True):
        image.set(data=tile, animated=True)
    for outline in ax.lines:
        outline.set_animated(True)


def _colors(tiles: ArrayLike) -> NDArray[Any]:
    values = np.asarray(tiles, float)
    values = values.reshape(*values.shape[:3], -1)
    largest = np.abs(values).max(axis=(1, 2, 3), keepdims=True)
    scaled = 0.5 + 0.5 * values / np.where(largest > 0, largest, 1)
    return np.asarray(scaled if scaled.shape[3] == 3 else SIGNED(scaled[..., 0])[..., :3])
