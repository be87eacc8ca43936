"""A network's shape, and where each of its parameters lies in one flat buffer."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from bouton.compute.gemm import PANEL
from bouton.compute.memory import QUAD, aligned_zeros, round_up
from bouton.compute.processor import CACHE_LINE, LANES
from bouton.core.arrays import Floats32
from bouton.core.checks import one_of, require_memory, whole
from bouton.core.errors import InputError, counted
from bouton.core.json_record import JsonRecord
from bouton.network.kernels.activations import ACTIVATIONS
from bouton.network.kernels.records import panel_rows

# The length of each embedding vector.
EMBEDDING_DIM = QUAD
# Two parameters' names, which saved files fix.
INPUT_SCALE, EMBEDDINGS = "gains.0", "curves"


@dataclass(frozen=True)
class Architecture(JsonRecord):
    """Parameters have names: `weights.K` and `biases.K` feed layer K, counted from the input
    layer's 0; `gains.K` are layer K's learned scales; `curves` holds the embeddings' vectors.
    """

    sizes: tuple[int, ...]
    activations: tuple[str, ...]
    """One for each layer but the input."""
    embeddings: Annotated[tuple[int, ...], "curves"] = ()
    """The last inputs are positions in embedding tables, of this many vectors each."""
    learned_scales: Annotated[bool, "gains"] = False
    """Whether each input has a learned scale, and each hidden neuron a parametric activation."""

    def __post_init__(self) -> None:
        if len(self.sizes) < 2:
            raise InputError(
                f"A network needs a size for its input and for its output, as in [2, 1], not "
                f"{list(self.sizes)}."
            )
        object.__setattr__(self, "sizes", tuple(whole("A layer's size", n) for n in self.sizes))
        if len(self.activations) != len(self.sizes) - 1:
            raise InputError(
                f"The network has {counted(len(self.sizes) - 2, 'hidden layer')} but "
                f"{counted(len(self.activations) - 1, 'activation')}. Give one, or one each."
            )
        for name in self.activations:
            one_of("An activation", name, ACTIVATIONS)
        if "softmax" in self.activations[:-1]:
            raise InputError("softmax can only be the activation of the output layer.")
        if self.embeddings and not (self.learned_scales and len(self.embeddings) <= self.sizes[0]):
            raise InputError("Embeddings need learned scales, and an input each.")
        for length in self.embeddings:
            whole("An embedding's length", length)

    @property
    def output(self) -> str:
        return self.activations[-1]

    @property
    def has_threshold_units(self) -> bool:
        return any(ACTIVATIONS[name].is_threshold for name in self.activations)

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The layers' sizes, with the input's as it is after the embedding."""
        return self.sizes[0] + (EMBEDDING_DIM - 1) * len(self.embeddings), *self.sizes[1:]

    @cached_property
    def embedding_ends(self) -> Floats32:
        return np.array(self.embeddings, np.float32) - 1

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {}
        for layer, (inputs, neurons) in enumerate(pairwise(self.widths), start=1):
            shapes |= {f"weights.{layer}": (inputs, neurons), f"biases.{layer}": (neurons,)}
            if self.learned_scales:
                shapes[f"gains.{layer - 1}"] = (inputs,)
        if self.embeddings:
            shapes[EMBEDDINGS] = (sum(self.embeddings), EMBEDDING_DIM)
        return shapes

    @property
    def parameter_count(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes.values())

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each block's place in the buffer. Biases lie inside their weights' block."""
        spans, end = {}, 0
        for name, shape in self.shapes.items():
            if name.startswith("weights"):
                size = panel_rows(shape[0]) * round_up(shape[1], LANES)
            elif name.startswith("biases"):
                continue
            else:  # Interpolation reads one vector past the last table's end.
                size = math.prod(shape) + (EMBEDDING_DIM if name == EMBEDDINGS else 0)
            spans[name] = slice(end, end := end + round_up(size, CACHE_LINE))
        return spans

    @cached_property
    def buffer_size(self) -> int:
        return max(int(span.stop) for span in self.spans.values())

    @cached_property
    def overflows_cache(self) -> bool:
        """Whether the parameters, with their moments, are too many for a core's own cache."""
        return self.parameter_count > 100_000

    def check_memory(self, copies: int = 2) -> None:
        what = f"A network of {self.parameter_count:,} weights"
        require_memory(4 * self.buffer_size * copies, what, "Use smaller layers.")

    def _views(self, buffer: Floats32) -> Iterator[tuple[str, Any, Floats32]]:
        """Each parameter's name, an index into it, and the part of the buffer that holds that."""
        for name, span in self.spans.items():
            shape, block = self.shapes[name], buffer[span]
            if not name.startswith("weights"):
                yield name, ..., block[: math.prod(shape)].reshape(shape)
                continue
            (inputs, neurons), height = shape, panel_rows(shape[0])
            for first in range(0, neurons, PANEL):
                count = min(PANEL, neurons - first)
                size = height * round_up(count, LANES)
                panel = block[first * height :][:size].reshape(height, -1)
                index = np.s_[..., first : first + count]
                yield name.replace("weights", "biases"), index, panel[0, :count]
                yield name, index, panel[1 : 1 + inputs, :count]

    def unpack(self, buffer: Floats32) -> dict[str, Floats32]:
        """Plain arrays, which are the same on every processor."""
        arrays = {name: np.empty(shape, np.float32) for name, shape in self.shapes.items()}
        for name, index, view in self._views(buffer):
            arrays[name][index] = view
        return arrays

    def pack(self, *sets: Mapping[str, Any]) -> Floats32:
        """A state's three buffers, the first ones filled. Until written to, one takes no memory."""
        # A stride of a third of a page more keeps the three off each other's cache sets.
        stride = round_up(self.buffer_size, 1024) + 21 * CACHE_LINE
        buffers = aligned_zeros(3 * stride).reshape(3, stride)[:, : self.buffer_size]
        for buffer, arrays in zip(buffers, sets, strict=False):
            given = {name: np.shape(array) for name, array in arrays.items()}
            if given != self.shapes:
                raise InputError(
                    f"The network needs parameters of shapes {self.shapes}, not {given}."
                )
            for name, index, view in self._views(buffer):
                view[...] = arrays[name][index]
        if not all(np.isfinite(array).all() for array in sets[0].values()):
            raise InputError("A network's weights and thresholds must be finite numbers.")
        return buffers
