"""The core of `Network`: weights, prediction and saving."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats32
from bouton.core.attributes import StrictAttributes
from bouton.core.checks import seeded
from bouton.files.model_file import Savable, Saved
from bouton.network.architecture import Architecture
from bouton.network.checks import (
    Sizes,
    checked_architecture,
    checked_inputs,
    checked_layers,
    checked_parameters,
    is_one_row,
    not_finite,
)
from bouton.network.convolution.folding import folded
from bouton.network.inference import BatchInference, RowInference
from bouton.network.initialization import initial_parameters
from bouton.network.state import TrainState


class BaseNetwork(StrictAttributes, Savable):
    """Weights, prediction and saving. `Network` adds the tools that are built on these."""

    state: TrainState

    def __init__(
        self,
        sizes: Sizes,
        activation: str | Sequence[str] = "relu",
        output: str = "linear",
        seed: int | None = None,
        weight_range: float | None = None,
    ) -> None:
        architecture = checked_architecture(sizes, activation, output)
        architecture.check_memory()
        rng = seeded(seed)
        self._initialize(architecture, initial_parameters(architecture, rng, weight_range), rng)

    def _initialize(
        self, architecture: Architecture, parameters: Mapping[str, Any], rng: np.random.Generator
    ) -> None:
        key = int(rng.integers(2**62))
        self._attach(TrainState(architecture, architecture.pack(parameters), key))

    def _attach(self, state: TrainState) -> None:
        self.state, width = state, state.architecture.sizes[0]
        self._by_batch, self._by_row = BatchInference(state), RowInference([state], logits=False)
        is_plain = not (state.architecture.embeddings or state.architecture.image)
        self._row_shapes = ((width,), (1, width)) if is_plain else ()

    @classmethod
    def from_parameters(
        cls, architecture: Architecture, parameters: Mapping[str, Any], seed: int | None = None
    ) -> Self:
        network = cls.__new__(cls)
        network._initialize(architecture, parameters, seeded(seed))
        return network

    @classmethod
    def from_weights(
        cls,
        weights: Sequence[ArrayLike],
        thresholds: Sequence[ArrayLike] | None = None,
        activation: str | Sequence[str] = "step",
        output: str = "step",
        seed: int | None = None,
        sizes: Sizes | None = None,
    ) -> Self:
        """A network set by hand: `weights[layer][input][neuron]` and `thresholds[layer][neuron]`.

        A neuron's activation is applied to its weighted sum less its threshold, which is 0 by
        default. A step neuron so fires when its sum reaches its threshold.

        A convolutional network also needs its `sizes`, as `Network` takes them. A `Conv` has
        `weights[layer][row][column][channel][filter]`, and a pool has no entry.
        """
        arrays = checked_layers(weights, thresholds, are_dense=sizes is None)
        if sizes is None:
            sizes = [*(len(matrix) for matrix, _ in arrays[:1]), *(len(own) for _, own in arrays)]
        architecture = checked_architecture(sizes, activation, output)
        return cls.from_parameters(architecture, checked_parameters(architecture, arrays), seed)

    @property
    def architecture(self) -> Architecture:
        return self.state.architecture

    @property
    def parameters(self) -> dict[str, Floats32]:
        """A copy of every parameter, by the names that `Architecture` explains."""
        return self.architecture.unpack(self.state.parameters)

    @property
    def weights(self) -> list[Floats32]:
        """A copy of the weights: `weights[layer][input][neuron]`, or as `from_weights` says."""
        return self._folded("weights")

    @property
    def thresholds(self) -> list[Floats32]:
        """A copy of the thresholds, the biases with the other sign: `thresholds[layer][neuron]`."""
        return [0 - array for array in self._folded("biases")]

    def _folded(self, kind: str) -> list[Floats32]:
        architecture, parameters = folded(self.architecture, self.parameters)
        return [parameters[f"{kind}.{layer}"] for layer in architecture.weighted_layers]

    def predict(self, x: ArrayLike, threads: int | None = None) -> Floats32:
        """The output layer's values: a row for each row of x, or one flat row for one."""
        # One row of floats, as a server sends them, takes the fast path.
        if type(x) is np.ndarray and x.shape in self._row_shapes and x.dtype.kind == "f":
            outputs = self._by_row.forward(x)
            if outputs is not None:
                return outputs if x.ndim == 2 else outputs[0]
        outputs = self.forward(x, threads=thread_count(threads))
        outputs = outputs.reshape(len(outputs), *self.architecture.output_shape)
        is_alone = len(outputs) == 1 and is_one_row(self.architecture, np.shape(x))
        return outputs[0] if is_alone else outputs

    def forward(self, inputs: ArrayLike, logits: bool = False, threads: int = 1) -> Floats32:
        """As `predict` for many rows, each flat; with `logits`, before the output activation."""
        inputs = checked_inputs(
            self.architecture, inputs, finite=bool(self.architecture.embeddings)
        )
        results = self._by_batch.forward(inputs, logits, threads)
        if results is None:
            raise not_finite("x", inputs)
        return results

    def to_saved(self) -> Saved:
        return Saved("network", self.architecture.to_json(), self.parameters)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        return cls.from_parameters(Architecture.from_json(saved.facts), saved.arrays, seed=0)

    def __copy__(self) -> Self:
        return deepcopy(self)

    def __getstate__(self) -> dict[str, Any]:
        return self.state.__getstate__()

    def __setstate__(self, saved: dict[str, Any]) -> None:
        state = TrainState.__new__(TrainState)
        state.__setstate__(saved)
        self._attach(state)

    def __repr__(self) -> str:
        architecture, last = self.architecture, len(self.architecture.activations)
        sizes: list[object] = [architecture.image or architecture.sizes[0], *architecture.maps]
        sizes += architecture.sizes[len(sizes) :]
        hidden = [architecture.activations[n - 1] for n in architecture.weighted_layers if n < last]
        return f"Network({sizes}, activation={hidden}, output={architecture.output!r})"
