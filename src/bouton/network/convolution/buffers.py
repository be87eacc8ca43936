"""The buffers and records of a network's convolutional part, for one micro-batch."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from bouton.compute.memory import round_up
from bouton.compute.processor import LANES
from bouton.core.arrays import Floats32
from bouton.core.checks import require_memory
from bouton.network.architecture import Architecture
from bouton.network.convolution.arena import Arena
from bouton.network.convolution.geometry import window_order
from bouton.network.convolution.kernels.records import Maps, Stack, Stage
from bouton.network.convolution.layers import Conv, MapShape, Pool, Pooling
from bouton.network.convolution.products import (
    MAX_GROUPS,
    needs_border,
    set_products,
    suits_winograd,
)
from bouton.network.kernels.activations import ACTIVATIONS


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
        # A map has up to four buffers. Weights have two packed forms, and partial gradients.
        words = 4 * rows * sum(h * w * round_up(channels, LANES) for h, w, channels in shapes)
        weights = sum(
            architecture.fan_in(n) * c.filters for n, c in architecture.convolutions.items()
        )
        words += 2 * (2 + MAX_GROUPS) * weights
        require_memory(4 * words, "Running this network", "Use smaller images or layers.")
        self._arena, self.scratch_size = Arena(), 0
        readers = {plan.first - 1: plan.conv for plan in plans}
        # The maps that are read in Winograd's tiles. Not the images: they are not in whole vectors.
        self._tiled = {n for n, conv in readers.items() if n and suits_winograd(conv, shapes[n])}
        linked = {plan.first - plan.conv.residual for plan in plans if plan.conv.residual}
        self._maps: dict[int, Maps] = {}
        for number in *readers, len(shapes) - 1:
            shape, bf16 = shapes[number], number + 1 in bf16_layers
            stride = round_up(shape.channels, LANES) if number else shape.channels
            border = readers[number].border if number in readers and needs_border(shape) else (0, 0)
            maps = self._maps[number] = self._new_maps(
                shape, stride, bf16, number in self._tiled, *border
            )
            maps.deltas = self._arena.zeros(rows, maps.image_stride) if number else 0
            maps.is_residual = number in linked
        self.stages = {plan.first: self._new_stage(plan) for plan in plans}
        self.stack = Stack(stages=list(self.stages.values()))

    def _new_maps(
        self,
        shape: MapShape,
        stride: int,
        bf16: int,
        spare: int = 0,
        before: int = 0,
        after: int = 0,
    ) -> Maps:
        """An image has a border, `before` and `after` pixels wide, and then `spare` pixels."""
        height, width = shape.height + before + after, shape.width + before + after
        places = stride * np.arange(height * width).reshape(height, width)
        inside = places[before : height - after, before : width - after]
        maps = Maps(**shape._asdict(), bf16=bf16, places=self._arena.table(inside))
        maps.pixel_stride, maps.image_stride = stride, stride * (places.size + spare)
        maps.values = self._arena.zeros(self._rows * maps.image_stride >> bf16)
        return maps

    def _new_stage(self, plan: _Plan) -> Stage:
        architecture, (first, last, conv, pool) = self._architecture, plan
        inputs, outputs, is_tiled = (
            self._maps[first - 1],
            self._maps[last],
            first - 1 in self._tiled,
        )
        shape = conv.shape_after(architecture.map_shapes[first - 1])
        order, padded = window_order(shape, window := pool.window(shape)), outputs.pixel_stride
        stage = Stage(inputs=inputs, outputs=outputs, window=math.prod(window), taps=conv.size**2)
        stage.sums = self._new_maps(shape, padded, inputs.bf16, spare=is_tiled)
        stage.sums.places = self._arena.table(padded * order)
        stage.moments, stage.gradients = (
            self._arena.zeros(self._rows, 2, padded) for _ in range(2)
        )
        if conv.residual:
            stage.residual = source = self._maps[first - conv.residual]
            stage.residual_places = self._arena.table(self._arena[source.places][order])
        # The dense part applies the output layer's activation.
        is_hidden = first < len(architecture.activations)
        name = architecture.activations[first - 1] if is_hidden else "linear"
        stage.activation = list(ACTIVATIONS).index(name)
        self._set_units(stage, pool.kind)
        self._set_parameters(stage, first)
        scratch_size = set_products(self._arena, stage, conv, self._rows, is_tiled)
        self.scratch_size = max(self.scratch_size, scratch_size)
        return stage

    def _set_units(self, stage: Stage, kind: str) -> None:
        out, span = stage.outputs, stage.window if kind == "max" else 1
        places = self._arena[out.places].repeat(stage.window // span)
        stage.units, stage.unit_outputs = len(places), self._arena.table(places)
        stage.unit_deltas = out.copy_with(values=out.deltas, bf16=0)
        if span > 1:
            stage.winners = self._arena.zeros(self._rows, out.image_stride)
        elif stage.window > 1:  # Units that share an output cannot keep their deltas in its place.
            shape = MapShape(len(places), 1, out.channels)
            stage.unit_deltas = self._new_maps(shape, out.pixel_stride, bf16=0)

    def _set_parameters(self, stage: Stage, number: int) -> None:
        for name in "weights", "scales", "means", "variances":
            setattr(stage, name, self._addresses.get(f"{name}.{number}", 0))
        stage.learns, filters = bool(stage.weights), stage.outputs.channels
        if not stage.learns:
            identity = {"weights.1": np.eye(filters), "biases.1": np.zeros(filters)}
            packed = Architecture((filters,) * 2, ("linear",)).pack(identity)
            stage.weights = self._arena.hold(packed[0])

    def outputs(self, number: int) -> Floats32:
        """A layer's maps for the first image, where they are float32 and no pool is fused."""
        return self._read(self._maps[number])

    def sums(self, number: int) -> Floats32:
        """Likewise a convolution's sums, or after a step of training their deltas."""
        return self._read(self.stages[number].sums)

    def _read(self, maps: Maps) -> Floats32:
        places = np.add.outer(np.sort(self._arena[maps.places]), np.arange(maps.channels))
        return np.reshape(self._arena[maps.values][places], (maps.height, maps.width, -1))
