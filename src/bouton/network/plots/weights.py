"""Draw a network's weights: as a diagram, or those of the first layer as images."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from bouton.core.arrays import Floats32
from bouton.core.errors import InputError, counted
from bouton.display.charts.tiles import images
from bouton.display.style import BLUE, INK, MUTED, ORANGE, SMALL, canvas, legend, note, short
from bouton.network.architecture import Architecture
from bouton.network.base import BaseNetwork
from bouton.network.inspection.names import NamedNetwork

_MOST_NEURONS, _MOST_NAMED_LAYERS, _MOST_TILES = 12, 6, 40


def tiles(named: NamedNetwork, ax: Axes | None = None, most: int = _MOST_TILES) -> Axes:
    """The first layer's weights as images."""
    network, pictures = named.network, tile_values(named)
    shown, count = strongest_tiles(network, most), len(pictures)
    titles = named.output_names if len(network.weights) == 1 and count <= _MOST_NEURONS else ()
    ax = images(pictures[shown], titles, ax)
    if len(shown) < count:
        noun = "filters" if network.architecture.convolutions else "neurons"
        note(ax, f"the {len(shown)} strongest of {count:,} {noun}")
    return ax


def tile_values(named: NamedNetwork) -> Floats32:
    """[neuron][row][column][channel]. Channels that are no colours lie side by side."""
    architecture, weights = named.network.architecture, named.network.weights[0]
    if weights.ndim == 2:
        known = architecture.map_shapes[-1] if architecture.image else None
        inputs, shape = len(weights), known or named.image_shape
        is_picture = known or (shape and tuple(shape[2:]) in ((), (1,), (3,)))
        if shape is None or math.prod(shape) != inputs or not is_picture:
            raise InputError(
                f"To draw the weights of {counted(inputs, 'input')} as images, give a shape "
                f"(height, width) or (height, width, 3) with that many cells, not {shape}."
            )
        weights = weights.reshape(*(*shape, 1, 1)[:3], -1)
    height, _, channels, neurons = weights.shape
    if channels == 3:
        return weights.transpose(3, 0, 1, 2)
    return weights.transpose(3, 0, 2, 1).reshape(neurons, height, -1, 1)


def strongest_tiles(network: BaseNetwork, most: int) -> NDArray[np.intp]:
    matrices = [own.reshape(-1, own.shape[-1]) for own in network.weights]
    return strongest(matrices[:1] if network.architecture.maps else matrices, 1, most)


def diagram(named: NamedNetwork, ax: Axes | None = None) -> Axes:
    """Neurons as circles, and weights as lines with a sign and a size; or the first filters."""
    if named.network.architecture.maps:
        return tiles(named, ax)
    with canvas(ax) as ax:
        diagram_layout(named, ax)(named.network)
    return ax


def diagram_layout(named: NamedNetwork, ax: Axes) -> Callable[[BaseNetwork], None]:
    """Draw the neurons. The result adds the links of any network of this shape, on this scale."""
    network = named.network
    weights, widths = network.weights, network.architecture.widths
    shown = [strongest(weights, layer, _MOST_NEURONS) for layer in range(len(widths))]
    tallest = max(map(len, shown))
    heights = [((len(kept) - 1) / 2 - np.arange(len(kept))) for kept in shown]
    # Short layers spread out, up to the height of the tallest.
    heights = [h * min(2.0, tallest / len(h)) if tallest > 4 else h for h in heights]
    boldness = min(1.0, 4 / len(weights))
    is_small = len(widths) <= 4 and max(matrix.size for matrix in weights) <= 9 and tallest <= 4
    diameter = 30 if is_small else min(16, 120 / tallest, 130 / len(widths))

    def draw_weights(other: BaseNetwork) -> None:
        for layer, matrix in enumerate(other.weights):
            part = np.ix_(shown[layer], shown[layer + 1])
            largest = max(np.abs(own[part]).max() for own in (matrix, weights[layer]))
            ends = heights[layer], heights[layer + 1]
            _draw_links(ax, layer, matrix[part], largest, *ends, boldness, is_small)
        for layer, thresholds in enumerate(other.thresholds if is_small else (), start=1):
            for y, threshold in zip(heights[layer], thresholds, strict=True):
                _write_number(ax, layer, y, threshold, color=INK)

    with canvas(ax):
        for layer, ys in enumerate(heights):
            face, marker = ("white", "o") if layer else ("#e9edf1", "s")
            area = (diameter * (1 if layer else 0.75)) ** 2
            ax.scatter([layer] * len(ys), ys, area, face, marker=marker, ec=INK, lw=0.9, zorder=3)
        names = named.input_names or [f"x{n + 1}" for n in range(widths[0])]
        _label_ends(ax, 0, heights[0], [names[n] for n in shown[0]], -diameter / 2 - 3)
        names = named.output_names or [f"y{n + 1}" for n in range(widths[-1])]
        _label_ends(ax, len(weights), heights[-1], [names[n] for n in shown[-1]], diameter / 2 + 3)
        _label_layers(ax, network.architecture)
        margin = len(weights) * (0.07 if is_small else 0.03)
        reach = max(tallest / 2 - (0.2 if is_small else 0), 0.8)
        ax.set(xlim=(-margin, len(weights) + margin), ylim=(-reach, reach), yticks=[])
        ax.spines[:].set_visible(False)
        signs = (BLUE, "positive weight"), (ORANGE, "negative")
        keys = [(Line2D([], [], color=color, lw=2.5), sign) for color, sign in signs]
        circle = Line2D([], [], ls="", marker="o", color="white", mec=INK, ms=9)
        legend(ax, keys + [(circle, "threshold")] * is_small)
    return draw_weights


def strongest(weights: Sequence[Floats32], layer: int, most: int) -> NDArray[np.intp]:
    """The neurons of a layer whose weights, in and out, are the largest. In ascending order."""
    incoming = np.linalg.norm(weights[layer - 1], axis=0) if layer else 1
    outgoing = np.linalg.norm(weights[layer], axis=1) if layer < len(weights) else 1
    return np.sort(np.argsort(-np.multiply(incoming, outgoing), kind="stable")[:most])


def _draw_links(
    ax: Axes,
    layer: int,
    weights: Floats32,
    largest: float,
    starts: Floats32,
    ends: Floats32,
    boldness: float,
    is_small: bool,
) -> None:
    sizes = np.abs(weights) / (largest or 1)
    # The largest are drawn last, and a weight of 0 is no link at all.
    links = sorted(zip(*np.nonzero(weights), strict=True), key=lambda link: sizes[link])
    size = np.array([sizes[link] for link in links])
    colors = to_rgba_array([BLUE if weights[link] > 0 else ORANGE for link in links])
    colors[:, 3] = 0.9 if is_small else 0.08 + 0.8 * size**1.5
    segments = [[(layer, starts[a]), (layer + 1, ends[b])] for a, b in links]
    thickness = boldness * (0.3 + size * (3.5 if weights.size < 30 else 1.8))
    ax.add_collection(LineCollection(segments, colors=colors, linewidths=thickness))
    along = _label_position(starts, ends) if is_small else 0
    plate = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none"}
    for a, b in links if is_small else ():
        y, color = starts[a] + along * (ends[b] - starts[a]), BLUE if weights[a, b] > 0 else ORANGE
        _write_number(ax, layer + along, y, weights[a, b], color=color, bbox=plate)


def _label_position(starts: Floats32, ends: Floats32) -> float:
    """How far along the links to write their weights, so that the labels are furthest apart."""

    def closest(along: float) -> float:
        heights = np.sort(np.add.outer((1 - along) * starts, along * ends), axis=None)
        return float(np.diff(heights).min(initial=0.5))

    return max((0.5, 0.27, 0.3, 0.33, 0.36, 0.64, 0.67, 0.7, 0.73), key=closest)


def _write_number(ax: Axes, x: float, y: float, number: float, **style: Any) -> None:
    text = f"{number:z.2f}".rstrip("0").rstrip(".") if abs(number) < 1 else f"{number:.3g}"
    ax.text(x, y, text.replace("-", "−"), ha="center", va="center_baseline", size=8, **style)


def _label_ends(ax: Axes, layer: int, ys: Floats32, names: Sequence[str], shift: float) -> None:
    side = {"ha": "right" if shift < 0 else "left", "va": "center_baseline"}
    style: dict[str, Any] = {"textcoords": "offset points", "size": SMALL, "color": INK, **side}
    for y, name in zip(ys, names, strict=True):
        ax.annotate(short(name, 20 if shift < 0 else 14), (layer, y), (shift, 0), **style)


def _label_layers(ax: Axes, architecture: Architecture) -> None:
    widths, kinds = architecture.widths, architecture.kinds
    stride = math.ceil(len(widths) / _MOST_NAMED_LAYERS)
    places = [*range(0, len(widths), stride), len(widths) - 1]
    places = [a for a, b in pairwise(places) if b - a >= stride] + places[-1:]
    labels = [
        f"{kinds[n]}\n" + f"{_MOST_NEURONS} of\n" * (widths[n] > _MOST_NEURONS) + f"{widths[n]:,}"
        for n in places
    ]
    ax.set_xticks(places, labels)
    ax.tick_params(length=0, labelcolor=MUTED)
