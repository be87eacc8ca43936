"""The facts, tables and pictures that show a network's layers and weights."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bouton.core.errors import counted
from bouton.core.lazy import LazyModule
from bouton.display.page import PageTable, Picture
from bouton.network.base import BaseNetwork
from bouton.network.convolution.layers import Conv
from bouton.network.inspection.names import NamedNetwork, NetworkPart
from bouton.network.inspection.regions import MOST_LINES, DecisionRegions
from bouton.network.inspection.trace import MOST_ROWS, figure

_weight_plots = LazyModule("bouton.network.plots.weights")
_region_plots = LazyModule("bouton.network.plots.regions")
_MOST_SOURCES = 6


def shape_of(network: BaseNetwork) -> str:
    """Such as "64-128-10 neurons", or "2 convolutional layers and 128-10 neurons"."""
    architecture = network.architecture
    convolutions = sum(isinstance(layer, Conv) for layer in architecture.maps)
    dense = "-".join(map(str, architecture.dense_widths[bool(convolutions) :]))
    front = f"{counted(convolutions, 'convolutional layer')} and " if convolutions else ""
    return f"{front}{dense} neurons"


def network_facts(network: BaseNetwork) -> dict[str, Any]:
    architecture = network.architecture
    maps = [layer.to_json() for layer in architecture.maps]
    return {
        **({"image": architecture.image, "maps": maps} if architecture.image else {}),
        "layers": architecture.widths,
        "activations": architecture.activations,
        "parameters": architecture.parameter_count,
    }


def layer_table(network: BaseNetwork, title: str = "Layers") -> PageTable:
    architecture = network.architecture
    by_layer = dict(zip(architecture.weighted_layers, network.weights, strict=True))
    shapes = architecture.map_shapes
    sizes = [*map(str, shapes), *(f"{width:,}" for width in architecture.widths[len(shapes) :])]
    rows: list[tuple[object, ...]] = []
    for layer, kind in enumerate(architecture.kinds):
        cells = ["", ""]
        if (weights := by_layer.get(layer)) is not None:
            cells = [f"{weights.size:,}", figure(np.abs(weights).max())]
        conv = architecture.convolutions.get(layer)
        rows.append((layer, f"{kind}, after {conv}" if conv else kind, sizes[layer], *cells))
    kinds = ["weights", "thresholds"]
    kinds += ["learned scales"] * any(
        name.startswith(("gains", "scales")) for name in architecture.shapes
    )
    kinds += ["embeddings"] * bool(architecture.embeddings)
    count = counted(architecture.parameter_count, "parameter")
    caption = f"{count}: {', '.join(kinds[:-1])} and {kinds[-1]}."
    header = "Layer", "Activation", "Neurons", "Weights", "Largest"
    return PageTable(header, rows, "llrrr", title, caption)


def weight_tables(network: BaseNetwork, most: int = MOST_ROWS) -> Iterator[PageTable]:
    """A line for each neuron of the layers that are small enough."""
    architecture = network.architecture
    layers = zip(architecture.weighted_layers, network.weights, network.thresholds, strict=True)
    for layer, weights, thresholds in layers:
        has_one_a_link = weights.shape == architecture.widths[layer - 1 : layer + 1]
        if has_one_a_link and len(weights) <= _MOST_SOURCES and len(thresholds) <= most:
            sources = [f"from {NetworkPart(layer - 1, source)}" for source in range(len(weights))]
            rows = [
                (NetworkPart(layer, neuron), *map(figure, (*weights[:, neuron], threshold)))
                for neuron, threshold in enumerate(thresholds)
            ]
            header = "Neuron", *sources, "Threshold"
            yield PageTable(header, rows, "l".ljust(len(header), "r"), f"Weights of layer {layer}")


def weight_picture(named: NamedNetwork) -> Picture:
    architecture = named.network.architecture
    if shape := architecture.image or named.image_shape:
        noun = "filter" if architecture.convolutions else "neuron"
        caption = f"Each tile is one {noun}'s weights, laid out as the pixels that they weigh: " + (
            "grey is 0, and a colour is what excites it."
            if tuple(shape[2:]) == (3,)
            else f"light on blue excites the {noun}, and light on orange inhibits it."
        )
        title = "First-layer filters" if architecture.convolutions else "First-layer weights"
        return Picture(title, caption, lambda ax: _weight_plots.tiles(named, ax))
    caption = "A line's width shows its weight's size, relative to the largest in its layer."
    if architecture.embeddings:
        caption += " Inputs marked # are the values of a column's learned embedding."
    return Picture("Network diagram", caption, lambda ax: _weight_plots.diagram(named, ax))


def region_picture(network: BaseNetwork, regions: Callable[[], DecisionRegions]) -> Picture:
    """`regions` is called only if the picture is drawn."""
    caption = "The colour at each point is the prediction for those two inputs"
    if network.architecture.widths[1] <= MOST_LINES:
        caption += "; a first-layer neuron's sum equals its threshold along its line"
    return Picture(
        "Decision regions", caption + ".", lambda ax: _region_plots.draw_regions(regions(), ax)
    )
