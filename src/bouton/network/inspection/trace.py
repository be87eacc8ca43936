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
    """A value for each neuron. The last three need a target."""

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
        lines = ["Inputs: " + ", ".join(map(figure, self.inputs))]
        for number, layer in enumerate(self.layers, start=1):
            columns = _neuron_columns(layer)
            if layer.weight_changes is not None:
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
    rows = [(NetworkPart(0, n), *input_names[n : n + 1], figure(trace.inputs[n])) for n in shown]
    yield PageTable(header, rows, "r".rjust(len(header), "l"), "Inputs", caption)
    for number, layer in enumerate(trace.layers, start=1):
        columns = _neuron_columns(layer)
        shown, caption = _largest(layer.outputs, most, "outputs")
        yield PageTable(
            ("Neuron", *(name.capitalize() for name in columns)),
            [
                (NetworkPart(number, n), *(figure(values[n]) for values in columns.values()))
                for n in shown
            ],
            "l" + "r" * len(columns),
            f"Layer {number} ({layer.activation})",
            caption,
            wide=layer.gradients is not None,
        )
    for number, layer in enumerate(trace.layers, start=1):
        if (changes := layer.weight_changes) is not None:
            shown, caption = _largest(changes, most, "changes")
            links = [divmod(link, changes.shape[1]) for link in shown]
            rows = [
                (NetworkPart(number, to, start), figure(changes[start, to])) for start, to in links
            ]
            title = f"Weight updates of layer {number}, at learning rate {trace.learning_rate:g}"
            yield PageTable(("Link", "Δweight"), rows, "lr", title, caption)


def figure(number: float) -> str:
    return f"{number:z.4g}"


def _neuron_columns(layer: LayerTrace) -> dict[str, Floats32]:
    columns = {"sum": layer.sums, "threshold": layer.thresholds, "output": layer.outputs}
    if layer.gradients is not None and layer.threshold_changes is not None:
        columns |= {"gradient": layer.gradients, "Δthreshold": layer.threshold_changes}
    return columns


def _largest(values: Floats32, most: int, noun: str) -> tuple[list[int], str]:
    """Ascending flat indices of the largest magnitudes, and a caption if any are left out."""
    if values.size <= most:
        return list(range(values.size)), ""
    shown = np.argpartition(-np.abs(values).ravel(), most - 1)[:most]
    return sorted(shown.tolist()), f"The {most} largest of {values.size:,} {noun}."
