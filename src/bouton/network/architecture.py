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
from bouton.network.convolution.layers import Conv, MapLayer, MapShape, Pooling, map_shapes
from bouton.network.kernels.activations import ACTIVATIONS
from bouton.network.kernels.records import panel_rows

# The length of each embedding vector.
EMBEDDING_DIM = QUAD
# Two parameters' names, which saved files fix.
INPUT_SCALE, EMBEDDINGS = "gains.0", "curves"
# Multiplications in one micro-batch of images, so that a step takes some tens of milliseconds.
_MICRO_BATCH_WORK = 2 * 10**9
# Fewer images than the first give poor statistics, and more than the second leave the cache.
_MIN_IMAGES, _MAX_IMAGES = 4, 16


@dataclass(frozen=True)
class Architecture(JsonRecord):
    """Parameters have names: `weights.K` and `biases.K` feed layer K, counted from the input
    layer's 0; `gains.K` are layer K's learned scales; `curves` holds the embeddings' vectors.
    Batch normalisation has `scales.K`, and the running statistics `means.K` and `variances.K`.
    """

    sizes: tuple[int, ...]
    """The number of values in each layer, with every pixel of an image or a map counted."""
    activations: tuple[str, ...]
    """One for each layer but the input."""
    embeddings: Annotated[tuple[int, ...], "curves"] = ()
    """The last inputs are positions in embedding tables, of this many vectors each."""
    learned_scales: Annotated[bool, "gains"] = False
    """Whether each input has a learned scale, and each hidden neuron a parametric activation."""
    image: tuple[int, ...] = ()
    """The height, width and channels of the inputs, if they are an image."""
    maps: tuple[MapLayer, ...] = ()
    """The first layers after an image: convolutions and pools."""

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
        if self.image or self.maps:
            self._check_maps()

    def _check_maps(self) -> None:
        sizes = tuple(shape.size for shape in map_shapes(self.image, self.maps))
        if sizes != self.sizes[: len(sizes)] or (self.maps and self.learned_scales):
            raise InputError(f"Layers of maps need the sizes {sizes}, and no learned scales.")
        if not self.weighted_layers:
            raise InputError(
                "A network needs a layer with weights: a Conv, or a number of neurons."
            )
        if self.output == "softmax" and len(self.output_shape) > 1:
            raise InputError(
                f"A softmax cannot be taken over maps of {self.map_shapes[-1]}. End the network "
                "with the number of classes, or with GlobalPool()."
            )

    @cached_property
    def map_shapes(self) -> tuple[MapShape, ...]:
        """Of the image, if there is one, and of each layer of maps."""
        return map_shapes(self.image, self.maps) if self.image else ()

    @cached_property
    def convolutions(self) -> dict[int, Conv]:
        return {n: layer for n, layer in enumerate(self.maps, 1) if isinstance(layer, Conv)}

    @property
    def weighted_layers(self) -> list[int]:
        """The numbers of all layers but the input and the pools."""
        return [*self.convolutions, *range(len(self.maps) + 1, len(self.sizes))]

    @cached_property
    def output_shape(self) -> tuple[int, ...]:
        ends_in_maps = len(self.map_shapes) == len(self.sizes) and self.sizes[-1] > self.widths[-1]
        return tuple(self.map_shapes[-1]) if ends_in_maps else self.sizes[-1:]

    @property
    def output(self) -> str:
        return self.activations[-1]

    @property
    def kinds(self) -> list[str]:
        """A word or two for each layer: "input", its activation, or its kind of pool."""
        pools = {n: f"{m.kind} pool" for n, m in enumerate(self.maps, 1) if isinstance(m, Pooling)}
        return [pools.get(n, name) for n, name in enumerate(("input", *self.activations))]

    @property
    def has_threshold_units(self) -> bool:
        return any(ACTIVATIONS[name].is_threshold for name in self.activations)

    @property
    def has_gradients(self) -> bool:
        """Of networks with threshold units, only the perceptron has a rule to learn by."""
        return not self.has_threshold_units or (len(self.sizes) == 2 and not self.maps)

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """Each layer's neurons, where a whole map counts as one."""
        channels = (shape.channels for shape in self.map_shapes)
        return (*channels, *self.dense_widths[1:]) if self.maps else self.dense_widths

    @cached_property
    def dense_widths(self) -> tuple[int, ...]:
        """The inputs of the dense part, after any maps or embedding, and its layers' sizes."""
        inputs, *others = self.sizes[len(self.maps) :]
        return inputs + (EMBEDDING_DIM - 1) * len(self.embeddings), *others

    @cached_property
    def embedding_ends(self) -> Floats32:
        return np.array(self.embeddings, np.float32) - 1

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {}
        for layer, conv in self.convolutions.items():
            shapes[f"weights.{layer}"] = conv.size, conv.size, *self.widths[layer - 1 : layer + 1]
            for name in ("biases", *("scales", "means", "variances") * conv.batch_norm):
                shapes[f"{name}.{layer}"] = (conv.filters,)
        for layer, (inputs, neurons) in enumerate(pairwise(self.dense_widths), len(self.maps) + 1):
            shapes |= {f"weights.{layer}": (inputs, neurons), f"biases.{layer}": (neurons,)}
            if self.learned_scales:
                shapes[f"gains.{layer - 1}"] = (inputs,)
        if self.embeddings:
            shapes[EMBEDDINGS] = (sum(self.embeddings), EMBEDDING_DIM)
        return shapes

    @property
    def learned(self) -> list[str]:
        """The parameters' names, without the running statistics."""
        return [name for name in self.shapes if not name.startswith(("means", "variances"))]

    @property
    def parameter_count(self) -> int:
        return sum(math.prod(self.shapes[name]) for name in self.learned)

    def fan_in(self, layer: int) -> int:
        return math.prod(self.shapes[f"weights.{layer}"][:-1])

    @cached_property
    def map_work(self) -> int:
        """The multiplications that the maps of one image take. A value costs as much as 50 more."""
        fan_ins = {layer: self.fan_in(layer) for layer in self.convolutions}
        layers = enumerate(self.map_shapes[1:], start=1)
        return sum(h * w * round_up(c, 16) * (fan_ins.get(n, 0) + 50) for n, (h, w, c) in layers)

    @property
    def has_batch_norm(self) -> bool:
        return any(conv.batch_norm for conv in self.convolutions.values())

    def micro_batch_rows(self, most: int) -> int:
        """How many rows to take at a time. For images it is the same on every processor."""
        if not self.maps:
            return most
        images = 2 ** int(math.log2(max(_MICRO_BATCH_WORK / self.map_work, _MIN_IMAGES)))
        return int(min(most, images, _MAX_IMAGES))

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each block's place in the buffer. Biases lie inside their weights' block."""
        spans, end = {}, 0
        for name, shape in self.shapes.items():
            if name.startswith("weights"):
                size = panel_rows(math.prod(shape[:-1])) * round_up(shape[-1], LANES)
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
            inputs, neurons = math.prod(shape[:-1]), shape[-1]
            height = panel_rows(inputs)
            for first in range(0, neurons, PANEL):
                count = min(PANEL, neurons - first)
                size = height * round_up(count, LANES)
                panel = block[first * height :][:size].reshape(height, -1)
                index = np.s_[..., first : first + count]
                yield name.replace("weights", "biases"), index, panel[0, :count]
                yield name, index, panel[1 : 1 + inputs].reshape(*shape[:-1], -1)[..., :count]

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
