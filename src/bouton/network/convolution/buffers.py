"""The buffers and tables of a network's convolutional part, for one micro-batch."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bouton.compute.gemm import PANEL
from bouton.compute.memory import address, aligned_zeros, as_contiguous, round_up
from bouton.compute.processor import LANES
from bouton.core.arrays import Floats32, Ints
from bouton.core.checks import require_memory
from bouton.network.architecture import Architecture
from bouton.network.convolution.kernels.records import Maps, Stack, Stage
from bouton.network.convolution.layers import Conv, MapShape, Pool, Pooling
from bouton.network.kernels.activations import ACTIVATIONS

# Small maps go through a product several at a time, until they have this many pixels.
_CHUNK_PIXELS = 192


class _Plan(NamedTuple):
    """The layers that one stage runs. A pool on its own follows filters that change nothing."""

    first: int
    last: int
    conv: Conv
    pool: Pooling


def _plans(architecture: Architecture, fuses: bool) -> Iterator[_Plan]:
    layers, first = architecture.maps, 1
    while first <= len(layers):
        layer, following = layers[first - 1], layers[first : first + fuses]
        if isinstance(layer, Pooling):
            plan = _Plan(first, first, Conv(architecture.widths[first], size=1), layer)
        else:
            assert isinstance(layer, Conv)
            pools = [pool for pool in following if isinstance(pool, Pooling)]
            plan = _Plan(first, first + len(pools), layer, pools[0] if pools else Pool(1))
        yield plan
        first = plan.last + 1


def _window_order(shape: MapShape, window: tuple[int, int]) -> NDArray[np.intp]:
    """A map's pixels, one pooling window after another, and then those that are in none."""
    row, column = np.indices(shape[:2]) // np.reshape(window, (2, 1, 1))
    down, across = np.floor_divide(shape[:2], window)
    cells = np.where((row < down) & (column < across), row * across + column, down * across)
    return np.argsort(cells, axis=None, kind="stable")


class MapBuffers:
    def __init__(
        self,
        architecture: Architecture,
        addresses: Mapping[str, int],
        rows: int,
        bf16_layers: Collection[int],
        fuses: bool,
    ) -> None:
        """`addresses` are the parameters'. Unless it `fuses` pools, every layer keeps its maps."""
        self._architecture, self._addresses, self._rows = architecture, addresses, rows
        shapes, plans = architecture.map_shapes, list(_plans(architecture, fuses))
        words = sum(h * w * round_up(channels, LANES) for h, w, channels in shapes)
        require_memory(12 * rows * words, "Running this network", "Use smaller images or layers.")
        # The records hold bare addresses, so the arrays behind them are kept alive here.
        self._held: dict[int, NDArray[Any]] = {}
        self._orders: dict[int, NDArray[np.intp]] = {}
        self.scratch_size = 0
        readers = {plan.first - 1: plan.conv for plan in plans} | {len(shapes) - 1: Conv(1, size=1)}
        self._maps = {
            number: self._new_maps(number, reader, number + 1 in bf16_layers)
            for number, reader in readers.items()
        }
        self.stages = {plan.first: self._new_stage(plan) for plan in plans}
        self.stack = Stack(stages=list(self.stages.values()))

    def _hold(self, array: NDArray[Any]) -> int:
        self._held[address(array)] = array
        return address(array)

    def _zeros(self, *shape: int) -> int:
        return self._hold(aligned_zeros(math.prod(shape)))

    def _table(self, integers: ArrayLike) -> int:
        return self._hold(as_contiguous(integers, np.int32).ravel())

    def _new_maps(self, number: int, reader: Conv, bf16: bool) -> Maps:
        height, width, channels = self._architecture.map_shapes[number]
        before, border = reader.border[0], sum(reader.border)
        stride = round_up(channels, LANES) if number else channels
        places = stride * np.arange((height + border) * (width + border))
        inside = places.reshape(height + border, -1)[before:, before:][:height, :width]
        size = stride * len(places)
        maps = Maps(height=height, width=width, channels=channels, places=self._table(inside))
        maps.pixel_stride, maps.image_stride, maps.bf16 = stride, size, bf16
        maps.values = self._zeros(self._rows * size >> bf16)
        maps.deltas = self._zeros(self._rows, size) if number else 0
        return maps

    def _new_stage(self, plan: _Plan) -> Stage:
        architecture, rows, (first, last, conv, pool) = self._architecture, self._rows, plan
        inputs, outputs = self._maps[first - 1], self._maps[last]
        shape = conv.shape_after(architecture.map_shapes[first - 1])
        window, padded = pool.window(shape), outputs.pixel_stride
        order = self._orders[first] = _window_order(shape, window)
        stage = Stage(inputs=inputs, outputs=outputs, pixels=len(order), taps=conv.size**2)
        stage.chunk = min(rows, math.ceil(_CHUNK_PIXELS / stage.pixels))
        stage.sums_stride, stage.window = min(PANEL, padded), math.prod(window)
        stage.plane = rows * stage.pixels * stage.sums_stride
        stage.sums = self._zeros(math.ceil(padded / PANEL), stage.plane)
        stage.moments, stage.gradients = (self._zeros(rows, 2, padded) for _ in range(2))
        if pool.kind == "max" and stage.window > 1:
            stage.winners = self._zeros(rows, outputs.image_stride)
        if conv.residual:
            stage.residual = source = self._maps[first - conv.residual]
            stage.residual_places = self._table(self._held[source.places][order])
        # The dense part applies the output layer's activation.
        is_hidden = first < len(architecture.activations)
        name = architecture.activations[first - 1] if is_hidden else "linear"
        stage.activation = list(ACTIVATIONS).index(name)
        self._set_parameters(stage, first)
        self._set_tables(stage, conv, np.divmod(order, shape.width))
        if inputs.bf16:  # A chunk of pairs of images, and a panel of their deltas.
            size = stage.chunk * (inputs.image_stride + stage.pixels * stage.sums_stride)
            self.scratch_size = max(self.scratch_size, size)
        return stage

    def _set_parameters(self, stage: Stage, number: int) -> None:
        for name in "weights", "scales", "means", "variances":
            setattr(stage, name, self._addresses.get(f"{name}.{number}", 0))
        stage.learns, filters = bool(stage.weights), stage.outputs.channels
        if not stage.learns:
            identity = {"weights.1": np.eye(filters), "biases.1": np.zeros(filters)}
            stage.weights = self._hold(Architecture((filters,) * 2, ("linear",)).pack(identity)[0])
        size = stage.taps * stage.inputs.pixel_stride * round_up(filters, 2 * LANES)
        stage.vnni_weights, stage.transposed_weights = self._zeros(size), self._zeros(size)

    def _set_tables(self, stage: Stage, conv: Conv, pixels: tuple[NDArray[Any], ...]) -> None:
        inputs, bf16, (row, column) = stage.inputs, stage.inputs.bf16, pixels
        pitch = inputs.width + sum(conv.border)
        images = np.arange(stage.chunk) * (inputs.image_stride // inputs.pixel_stride)
        stage.corners = self._table(np.add.outer(images, conv.stride * (row * pitch + column)))
        down, across, channel = np.indices((conv.size, conv.size, inputs.channels)).reshape(3, -1)
        places = (down * pitch + across) * inputs.pixel_stride + channel
        stage.patch_values = self._table(places)
        stage.patch_words = self._table(places[:: 1 + bf16] >> bf16)
        panel, within = np.divmod(np.arange(0, conv.filters, 1 + bf16), PANEL)
        stage.delta_words = self._table(panel * stage.plane + (within >> bf16))
        stage.counting = self._table(np.arange(max(len(places), stage.chunk * stage.pixels)))

    def outputs(self, number: int) -> Floats32:
        """A layer's maps for the first image, where they are float32 and no pool is fused."""
        maps = self._maps[number]
        places: Ints = np.add.outer(self._held[maps.places], np.arange(maps.channels))
        return self._held[maps.values].take(places).reshape(self._architecture.map_shapes[number])

    def sums(self, number: int) -> Floats32:
        """Likewise a convolution's sums, or after a step of training their deltas."""
        stage, shape = self.stages[number], self._architecture.map_shapes[number]
        pixels = np.argsort(self._orders[number]) * stage.sums_stride
        places: Ints = np.add.outer(pixels, self._held[stage.delta_words])
        return self._held[stage.sums].take(places).reshape(shape)
