"""The core of `Network`: weights, prediction and saving."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from copy import deepcopy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats32
from bouton.core.attributes import StrictAttributes
from bouton.core.checks import seeded
from bouton.core.errors import InputError
from bouton.files.model_file import Savable, Saved
from bouton.network.architecture import Architecture
from bouton.network.checks import checked_activation, checked_inputs, checked_layers, not_finite
from bouton.network.inference import BatchInference, RowInference
from bouton.network.initialization import initial_parameters
from bouton.network.state import TrainState


class BaseNetwork(StrictAttributes, Savable):
    """Weights, prediction and saving. `Network` adds the tools that are built on these."""

    state: TrainState

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Sequence[str] = "relu",
        output: str = "linear",
        seed: int | None = None,
        weight_range: float | None = None,
    ) -> None:
        architecture = _architecture(sizes, activation, output)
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
        self._row_shapes = () if state.architecture.embeddings else ((width,), (1, width))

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
    ) -> Self:
        """A network set by hand: `weights[layer][input][neuron]` and `thresholds[layer][neuron]`.

        A neuron's activation is applied to its weighted sum less its threshold, which is 0 by
        default. A step neuron so fires when its sum reaches its threshold.
        """
        sizes, parameters = checked_layers(weights, thresholds)
        return cls.from_parameters(_architecture(sizes, activation, output), parameters, seed)

    @property
    def architecture(self) -> Architecture:
        return self.state.architecture

    @property
    def parameters(self) -> dict[str, Floats32]:
        """A copy of every parameter, by the names that `Architecture` explains."""
        return self.architecture.unpack(self.state.parameters)

    @property
    def weights(self) -> list[Floats32]:
        """A copy of the weights: `weights[layer][input][neuron]`."""
        return [array for name, array in self.parameters.items() if name.startswith("weights")]

    @property
    def thresholds(self) -> list[Floats32]:
        """A copy of the thresholds, the biases with the other sign: `thresholds[layer][neuron]`."""
        return [0 - array for name, array in self.parameters.items() if name.startswith("biases")]

    def predict(self, x: ArrayLike, threads: int | None = None) -> Floats32:
        """The output layer's values: a row for each row of x, or one flat row for one."""
        # One row of floats, as a server sends them, takes the fast path.
        if type(x) is np.ndarray and x.shape in self._row_shapes and x.dtype.kind == "f":
            outputs = self._by_row.forward(x)
            if outputs is not None:
                return outputs if x.ndim == 2 else outputs[0]
        outputs = self.forward(x, threads=thread_count(threads))
        return outputs[0] if len(outputs) == 1 and np.ndim(x) < 2 else outputs

    def forward(self, inputs: ArrayLike, logits: bool = False, threads: int = 1) -> Floats32:
        """As `predict` for many rows; with `logits`, before the output activation."""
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
        *hidden, output = self.architecture.activations
        return f"Network({list(self.architecture.sizes)}, activation={hidden}, output={output!r})"


def _architecture(
    sizes: Sequence[int], activation: str | Sequence[str], output: str
) -> Architecture:
    if not isinstance(sizes, Sized):
        raise InputError(f"sizes must be a list, such as [2, 3, 1], not {sizes!r}.")
    is_one = isinstance(activation, str) or not isinstance(activation, Iterable)
    hidden = [activation] * (len(sizes) - 2) if is_one else activation
    names = (checked_activation("An activation", name) for name in (*hidden, output))
    return Architecture(tuple(sizes), tuple(names))
