"""The trace of one row's forward and backward pass, and its forms as text and as tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bouton.core.arrays import Floats32
from bouton.display.page import PageTable, notebook_view
from bouton.network.inspection.names import NetworkPart

MOST_ROWS = 12


@dataclass(frozen=True)
class LayerTrace:
    """A value for each neuron. The last three need a target, and weights.

    In a layer of maps, the sums, outputs and gradients are [row][column][filter], and the weights'
    changes have the filters' shape.
    """

    activation: str
    sums: Floats32
    """The weighted sums of the inputs, before the thresholds are subtracted."""
    thresholds: Floats32
    outputs: Floats32
    gradients: Floats32 | None = None
    """The error gradients (deltas): how fast the loss falls as each sum rises."""
    weight_changes: Floats32 | None = None
    """[input][neuron]: the learning rate × the input × the error gradient, and momentum's part."""
    threshold_changes: Floats32 | None = None
    """The same for the constant input -1."""


@dataclass(frozen=True)
class Trace:
    inputs: Floats32
    """What the first layer received."""
    layers: list[LayerTrace]
    learning_rate: float | None = None

    @property
    def outputs(self) -> Floats32:
        return self.layers[-1].outputs

    def _repr_html_(self) -> str:
        return notebook_view(*trace_tables(self))

    def __str__(self) -> str:
        is_image = self.inputs.ndim > 1
        inputs = map(str, self.inputs.shape) if is_image else map(figure, self.inputs)
        lines = ["Inputs: " + (" × " if is_image else ", ").join(inputs)]
        for number, layer in enumerate(self.layers, start=1):
            columns = _neuron_columns(layer)
            if layer.weight_changes is not None and not is_image:
                columns |= {f"Δw{n}": row for n, row in enumerate(layer.weight_changes, start=1)}
            neurons = enumerate(zip(*columns.values(), strict=True), start=1)
            rows = [("neuron", *columns), *((n, *map(figure, cells)) for n, cells in neurons)]
            lines.append(f"Layer {number} ({layer.activation})")
            lines += ["".join(f"{cell:>11}" for cell in row) for row in rows]
        return "\n".join(lines)


def trace_tables(
    trace: Trace, input_names: Sequence[str] = (), most: int = MOST_ROWS
) -> Iterator[PageTable]:
    """Of a wide layer, the `most` largest outputs and changes."""
    shown, caption = _largest(trace.inputs, most, "inputs")
    header = ("Input", "Feature", "Value") if input_names else ("Input", "Value")
    rows = [
        (_place(0, trace.inputs.shape, n), *input_names[n : n + 1], figure(trace.inputs.flat[n]))
        for n in shown
    ]
    yield PageTable(header, rows, "r".rjust(len(header), "l"), "Inputs", caption)
    for number, layer in enumerate(trace.layers, start=1):
        columns = _neuron_columns(layer)
        shown, caption = _largest(columns["output"], most, "outputs")
        caption += " Each map is shown where its output is highest." * (layer.outputs.ndim > 1)
        yield PageTable(
            ("Neuron", *(name.capitalize() for name in columns)),
            [
                (NetworkPart(number, n), *(figure(values[n]) for values in columns.values()))
                for n in shown
            ],
            "l" + "r" * len(columns),
            f"Layer {number} ({layer.activation})",
            caption.strip(),
            wide=layer.gradients is not None,
        )
    below = [trace.inputs, *(layer.outputs for layer in trace.layers)]
    for number, layer in enumerate(trace.layers, start=1):
        if (changes := layer.weight_changes) is not None:
            shown, caption = _largest(changes, most, "changes")
            shape = changes.shape[:-1] if changes.ndim > 2 else below[number - 1].shape
            links = [divmod(link, changes.shape[-1]) for link in shown]
            rows = [
                (_place(number, shape, start, to), figure(changes.flat[link]))
                for link, (start, to) in zip(shown, links, strict=True)
            ]
            title = f"Weight updates of layer {number}, at learning rate {trace.learning_rate:g}"
            yield PageTable(("Link", "Δweight"), rows, "lr", title, caption)


def figure(number: float | np.floating) -> str:
    return f"{number:z.4g}"


def _place(layer: int, shape: tuple[int, ...], index: int, to: int | None = None) -> object:
    """The name of a value, or of its link `to` a neuron. In a map or a filter it has a place."""
    *pixel, source = map(int, np.unravel_index(index, shape))
    part = NetworkPart(layer, source) if to is None else NetworkPart(layer, to, source)
    return f"{part} at {pixel[0] + 1}, {pixel[1] + 1}" if pixel else part


def _neuron_columns(layer: LayerTrace) -> dict[str, Floats32]:
    """A value for each neuron, or for each map that of its highest pixel."""
    columns = {"sum": layer.sums, "threshold": layer.thresholds, "output": layer.outputs}
    if layer.activation.endswith("pool"):
        columns = {"output": layer.outputs}
    if layer.gradients is not None and layer.threshold_changes is not None:
        columns |= {"gradient": layer.gradients, "Δthreshold": layer.threshold_changes}
    if layer.outputs.ndim == 1:
        return columns
    _, width, maps = layer.outputs.shape
    row, column = np.divmod(layer.outputs.reshape(-1, maps).argmax(axis=0), width)
    peaks = {k: v[row, column, range(maps)] if v.ndim > 1 else v for k, v in columns.items()}
    return {"row": row + 1, "column": column + 1, **peaks}


def _largest(values: Floats32, most: int, noun: str) -> tuple[list[int], str]:
    """Ascending flat indices of the largest magnitudes, and a caption if any are left out."""
    if values.size <= most:
        return list(range(values.size)), ""
    shown = np.argpartition(-np.abs(values).ravel(), most - 1)[:most]
    return sorted(shown.tolist()), f"The {most} largest of {values.size:,} {noun}."
