"""The buffers and tables of a network's convolutional part, for one micro-batch."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bouton.compute.memory import address, aligned_zeros, round_up
from bouton.compute.processor import CACHE_LINE, LANES
from bouton.core.arrays import Floats32, Ints
from bouton.core.checks import require_memory
from bouton.network.architecture import Architecture
from bouton.network.convolution.geometry import Patches, Reads, window_order
from bouton.network.convolution.kernels.records import Maps, Product, Stack, Stage, Sweep
from bouton.network.convolution.layers import Conv, MapShape, Pool, Pooling
from bouton.network.kernels.activations import ACTIVATIONS
from bouton.network.kernels.records import panel_rows

# Images go through a product several at a time, until their maps have this many values.
_CHUNK_SIZE = 2**16
# With fewer channels, one tap alone fills few tiles. Such maps get a border for all taps to read.
_WIDE = 32
# Buffers are cut from arrays of this many words, which NumPy puts on huge pages where it can.
_ARENA_SIZE = 2**22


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


def _through_chunk(stage: Stage, maps: Maps, pixels: Ints) -> Ints:
    """The same pixels in each image of a chunk."""
    return np.arange(stage.chunk)[:, None] * (maps.image_stride // maps.pixel_stride) + pixels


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
        require_memory(16 * rows * words, "Running this network", "Use smaller images or layers.")
        # The records hold bare addresses, so the arrays behind them are kept alive here.
        self._held: dict[int, NDArray[Any]] = {}
        self._free, self.scratch_size = aligned_zeros(0), 0
        readers = {plan.first - 1: plan.conv for plan in plans}
        self._maps: dict[int, Maps] = {}
        for number in *readers, len(shapes) - 1:
            shape, bf16 = shapes[number], number + 1 in bf16_layers
            stride = round_up(shape.channels, LANES) if number else shape.channels
            has_border = number in readers and shape.channels < _WIDE
            border = readers[number].border if has_border else (0, 0)
            self._maps[number] = maps = self._new_maps(shape, stride, bf16, *border)
            maps.deltas = self._zeros(rows, maps.image_stride) if number else 0
        self.stages = {plan.first: self._new_stage(plan) for plan in plans}
        self.stack = Stack(stages=list(self.stages.values()))

    def _hold(self, array: NDArray[Any]) -> int:
        self._held[address(array)] = array
        return address(array)

    def _zeros(self, *shape: int) -> int:
        size = round_up(math.prod(shape), CACHE_LINE)
        if size > len(self._free):
            self._free = aligned_zeros(max(size, _ARENA_SIZE))
        zeros, self._free = self._free[:size], self._free[size:]
        return self._hold(zeros)

    def _table(self, integers: ArrayLike) -> int:
        return self._hold(np.array(integers, np.int32).ravel())

    def _new_maps(
        self, shape: MapShape, stride: int, bf16: int, before: int = 0, after: int = 0
    ) -> Maps:
        height, width = shape.height + before + after, shape.width + before + after
        places = stride * np.arange(height * width).reshape(height, width)
        inside = places[before : height - after, before : width - after]
        maps = Maps(**shape._asdict(), bf16=bf16, places=self._table(inside))
        maps.pixel_stride, maps.image_stride = stride, stride * places.size
        maps.values = self._zeros(self._rows * maps.image_stride >> bf16)
        return maps

    def _new_stage(self, plan: _Plan) -> Stage:
        architecture, (first, last, conv, pool) = self._architecture, plan
        inputs, outputs = self._maps[first - 1], self._maps[last]
        shape = conv.shape_after(below := architecture.map_shapes[first - 1])
        order, padded = window_order(shape, window := pool.window(shape)), outputs.pixel_stride
        stage = Stage(inputs=inputs, outputs=outputs, window=math.prod(window), taps=conv.size**2)
        stage.sums = self._new_maps(shape, padded, inputs.bf16)
        stage.sums.places = self._table(padded * order)
        stage.moments, stage.gradients = (self._zeros(self._rows, 2, padded) for _ in range(2))
        if conv.residual:
            stage.residual = source = self._maps[first - conv.residual]
            stage.residual_places = self._table(self._held[source.places][order])
            source.is_residual = True
        # The dense part applies the output layer's activation.
        is_hidden = first < len(architecture.activations)
        name = architecture.activations[first - 1] if is_hidden else "linear"
        stage.activation = list(ACTIVATIONS).index(name)
        self._set_units(stage, pool.kind)
        self._set_parameters(stage, first)
        self._set_products(stage, conv, below)
        return stage

    def _set_units(self, stage: Stage, kind: str) -> None:
        out, span = stage.outputs, stage.window if kind == "max" else 1
        places = self._held[out.places].repeat(stage.window // span)
        stage.units, stage.unit_outputs = len(places), self._table(places)
        stage.unit_deltas = out.copy_with(values=out.deltas, bf16=0)
        if span > 1:
            stage.winners = self._zeros(self._rows, out.image_stride)
        elif stage.window > 1:  # Units that share an output cannot keep their deltas in its place.
            shape = MapShape(len(places), 1, out.channels)
            stage.unit_deltas = self._new_maps(shape, out.pixel_stride, bf16=0)

    def _set_parameters(self, stage: Stage, number: int) -> None:
        for name in "weights", "scales", "means", "variances":
            setattr(stage, name, self._addresses.get(f"{name}.{number}", 0))
        stage.learns, filters = bool(stage.weights), stage.outputs.channels
        if not stage.learns:
            identity = {"weights.1": np.eye(filters), "biases.1": np.zeros(filters)}
            stage.weights = self._hold(Architecture((filters,) * 2, ("linear",)).pack(identity)[0])

    def _set_products(self, stage: Stage, conv: Conv, below: MapShape) -> None:
        sizes = stage.inputs.image_stride, stage.sums.image_stride
        stage.chunk = min(self._rows, math.ceil(_CHUNK_SIZE / max(sizes)))
        # For a chunk's sums, or for its pairs of images and their deltas.
        self.scratch_size = max(self.scratch_size, stage.chunk * sum(sizes))
        reads = Reads.of(conv, below, has_border=below.channels < _WIDE)
        stage.forward = self._new_sweep(stage, reads, stage.inputs, stage.sums)
        stage.gradient = [self._gradient_product(stage, patches) for patches in reads.by_taps()]
        if stage.inputs.deltas:
            back = Reads.of(conv, below, has_border=False).transposed()
            stage.backward = self._new_sweep(stage, back, stage.sums, stage.inputs)

    def _steps(self, along: Ints, rows: Ints) -> int:
        return self._table(np.stack([along.ravel(), rows.ravel()], axis=1))

    def _new_sweep(self, stage: Stage, reads: Reads, source: Maps, out: Maps) -> Sweep:
        words = np.arange((source.channels + source.bf16) >> source.bf16)
        # In float32 the forward sweep reads the parameters themselves, past their row of biases.
        is_packed = source.bf16 or source is stage.sums
        height = stage.taps * len(words)
        sweep = Sweep(weights=stage.weights, panel_rows=panel_rows(height))
        if is_packed:
            sweep.panel_rows = height + LANES
            sweep.weights = self._zeros(sweep.panel_rows, out.pixel_stride)
        pixels, products = np.sort(self._held[out.places]) // out.pixel_stride, []
        for results, taps, corners, offsets in reads.by_pixels():
            product = Product(rows=len(results), depth=len(taps) * len(words))
            product.out = self._table(_through_chunk(stage, out, pixels[results]))
            product.left = self._table(_through_chunk(stage, source, corners))
            along = np.add.outer(offsets * source.pixel_stride >> source.bf16, words)
            rows = np.add.outer(taps * len(words), words)
            product.steps = self._steps(along, rows if is_packed else 1 + rows)
            products.append(product)
        sweep.products = products
        return sweep

    def _gradient_product(self, stage: Stage, patches: Patches) -> Product:
        inputs, channels = stage.inputs, np.arange(stage.inputs.channels)
        product = Product(rows=len(patches.taps) * len(channels), depth=len(patches.results))
        product.out = self._table(np.add.outer(patches.taps * len(channels), channels))
        product.left = self._table(np.add.outer(patches.offsets * inputs.pixel_stride, channels))
        along = _through_chunk(stage, inputs, patches.corners) * inputs.pixel_stride
        product.steps = self._steps(along, _through_chunk(stage, stage.sums, patches.results))
        return product

    def outputs(self, number: int) -> Floats32:
        """A layer's maps for the first image, where they are float32 and no pool is fused."""
        return self._read(self._maps[number])

    def sums(self, number: int) -> Floats32:
        """Likewise a convolution's sums, or after a step of training their deltas."""
        return self._read(self.stages[number].sums)

    def _read(self, maps: Maps) -> Floats32:
        places = np.add.outer(np.sort(self._held[maps.places]), np.arange(maps.channels))
        return np.reshape(self._held[maps.values][places], (maps.height, maps.width, -1))
