"""The parts of a page that show what is inside a network: layers, weights and one row's trace."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats32
from bouton.core.errors import counted
from bouton.display.page import Block, PageTable, Picture
from bouton.explain.members import image_shape, member_of
from bouton.explain.names import Part
from bouton.explain.regions import MOST_LINES
from bouton.explain.surface import Surface
from bouton.model.model import Model
from bouton.network.network import Network
from bouton.network.run import Run
from bouton.network.trace import LayerTrace, Trace
from bouton.report import plots

MOST_ROWS = 12


def shape_of(network: Network) -> str:
    return "-".join(map(str, network.architecture.widths))


def layer_table(network: Network, title: str = "Layers") -> PageTable:
    architecture = network.architecture
    rows: list[tuple[object, ...]] = [(0, "input", f"{architecture.widths[0]:,}", "", "")]
    for layer, weights in enumerate(network.weights, start=1):
        sizes = f"{weights.shape[1]:,}", f"{weights.size:,}", _figure(np.abs(weights).max())
        rows.append((layer, architecture.activations[layer - 1], *sizes))
    kinds = ["weights", "thresholds"]
    kinds += ["gains"] * architecture.learned_scales + ["embeddings"] * bool(
        architecture.embeddings
    )
    count = counted(architecture.parameter_count, "parameter")
    caption = f"{count}: {', '.join(kinds[:-1])} and {kinds[-1]}"
    header = "Layer", "Activation", "Neurons", "Weights", "Largest"
    return PageTable(header, rows, "llrrr", title, caption + ".")


def weight_tables(network: Network, most: int = MOST_ROWS) -> Iterator[PageTable]:
    """A line for each neuron, in those layers that are small enough to read so."""
    layers = zip(network.weights, network.thresholds, strict=True)
    for layer, (weights, thresholds) in enumerate(layers, start=1):
        if len(weights) <= 6 and len(thresholds) <= most:
            sources = [f"from {Part(layer - 1, source)}" for source in range(len(weights))]
            rows = [
                (Part(layer, neuron), *map(_figure, (*weights[:, neuron], threshold)))
                for neuron, threshold in enumerate(thresholds)
            ]
            header = "Neuron", *sources, "Threshold"
            yield PageTable(header, rows, "l".ljust(len(header), "r"), f"Weights of layer {layer}")


def weight_pictures(subject: Network | Model, member: int = 1) -> Iterator[Picture]:
    caption = "A line's width shows its weight's size, beside the largest in its layer."
    if member_of(subject, member).architecture.embeddings:
        caption += " Inputs marked # are the values that a column's learned embedding gives."
    if image_shape(subject):
        yield Picture(
            "What the first layer looks for",
            "Each tile is one neuron's weights, laid out as the pixels that they weigh: "
            + (
                "grey is indifference, and a colour is what excites it."
                if tuple(image_shape(subject) or ())[2:] == (3,)
                else "light on blue excites the neuron, and light on orange calms it."
            ),
            lambda ax: plots.first_layer(subject, ax=ax, member=member),
        )
    else:
        yield Picture("The network", caption, lambda ax: plots.network(subject, ax, member))


def region_picture(subject: Network | Model, draw: Callable[[Any], object]) -> Picture:
    lines = member_of(subject).architecture.widths[1] <= MOST_LINES
    caption = "The colour at each point is the answer to those two inputs"
    caption += "; a first-layer neuron's sum equals its threshold along its line" * lines
    return Picture("Decision regions", caption + ".", draw)


def learning_picture(runs: Sequence[Run]) -> Picture:
    caption = "The loss is the error that training lowers, one pass over the rows at a time"
    if any(epoch.validation_loss is not None for run in runs for epoch in run.history[:1]):
        caption += "; where it rises for the validation rows, the network has begun to memorise"
    several = f" of {len(runs)} networks" * (len(runs) > 1)
    return Picture(f"Learning curves{several}", caption + ".", lambda ax: plots.learning(runs, ax))


def surface_picture(subject: Surface) -> Picture:
    return Picture(
        "Error surface",
        "Training walks downhill, from dark to light; any other weights are held where it ended.",
        lambda ax: plots.surface(subject, ax),
    )


def trace_blocks(trace: Trace, most: int = MOST_ROWS) -> list[Block]:
    """Of a wide layer, the `most` largest outputs and changes."""
    names = getattr(trace, "input_names", [])
    shown = _largest(trace.inputs, most)
    rows = [(Part(0, n), *names[n : n + 1], _figure(trace.inputs[n])) for n in shown]
    header = ("Input", "Stands for", "Value") if names else ("Input", "Value")
    left_out = _left_out(shown, trace.inputs.size, "inputs")
    blocks: list[Block] = [PageTable(header, rows, "llr" if names else "lr", "Inputs", left_out)]
    for number, layer in enumerate(trace.layers, start=1):
        blocks.append(_neuron_table(number, layer, most))
    for number, layer in enumerate(trace.layers, start=1):
        if layer.weight_changes is not None:
            title = f"Changes to the weights of layer {number}, at rate {trace.learning_rate:g}"
            blocks.append(_change_table(number, layer.weight_changes, title, most))
    return blocks


def _neuron_table(number: int, layer: LayerTrace, most: int) -> PageTable:
    columns = {"Sum": layer.sums, "Threshold": layer.thresholds, "Output": layer.outputs}
    if layer.gradients is not None and layer.threshold_changes is not None:
        columns |= {"Gradient": layer.gradients, "Δ threshold": layer.threshold_changes}
    shown = _largest(layer.outputs, most)
    return PageTable(
        ("Neuron", *columns),
        [(Part(number, n), *(_figure(values[n]) for values in columns.values())) for n in shown],
        "l" + "r" * len(columns),
        f"Layer {number} ({layer.activation})",
        _left_out(shown, layer.outputs.size, "outputs"),
    )


def _change_table(number: int, changes: Floats32, title: str, most: int) -> PageTable:
    shown = _largest(changes, most)
    links = [divmod(link, changes.shape[1]) for link in shown]
    rows = [(Part(number, to, start), _figure(changes[start, to])) for start, to in links]
    return PageTable(
        ("Link", "Δ weight"), rows, "lr", title, _left_out(shown, changes.size, "changes")
    )


def _largest(values: NDArray[Any], most: int) -> list[int]:
    """Flat indices, in their own order."""
    sizes = -np.abs(values).ravel()
    return sorted(np.argpartition(sizes, min(most, sizes.size) - 1)[:most].tolist())


def _left_out(shown: Sequence[int], count: int, noun: str) -> str:
    return f"The {len(shown)} largest of {count:,} {noun}." if len(shown) < count else ""


def _figure(number: float) -> str:
    return f"{number:z.4g}"
