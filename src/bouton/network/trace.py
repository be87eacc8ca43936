"""One row's way through a network, neuron by neuron, as the kernels calculated it."""

from dataclasses import dataclass

import numpy as np

from bouton.core.arrays import Floats32


@dataclass(frozen=True)
class LayerTrace:
    """A value for each neuron. The last three need a target."""

    activation: str
    sums: Floats32
    """The weighted sums of the inputs, before the thresholds are taken off."""
    thresholds: Floats32
    outputs: Floats32
    gradients: Floats32 | None = None
    """The error gradients: how fast the loss falls as each sum rises."""
    weight_changes: Floats32 | None = None
    """[input][neuron]: the learning rate × the input × the error gradient."""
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
        from bouton.report import notebook

        return notebook.trace(self)

    def __str__(self) -> str:
        def line(*cells: object) -> str:
            texts = (f"{cell:z.4g}" if isinstance(cell, np.floating) else cell for cell in cells)
            return "".join(f"{text:>11}" for text in texts)

        lines = ["Inputs: " + ", ".join(f"{value:z.4g}" for value in self.inputs)]
        for number, layer in enumerate(self.layers, start=1):
            titles, columns = (
                ["sum", "threshold", "output"],
                [layer.sums, layer.thresholds, layer.outputs],
            )
            if layer.gradients is not None and layer.weight_changes is not None:
                titles += [
                    "gradient",
                    "Δthreshold",
                    *(f"Δw{n + 1}" for n in range(len(layer.weight_changes))),
                ]
                columns += [
                    layer.gradients,
                    np.asarray(layer.threshold_changes),
                    *layer.weight_changes,
                ]
            lines += [f"Layer {number} ({layer.activation})", line("neuron", *titles)]
            lines += [
                line(n, *cells) for n, cells in enumerate(zip(*columns, strict=True), start=1)
            ]
        return "\n".join(lines)
