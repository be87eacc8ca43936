"""Activation buffers for one micro-batch, and the records that describe them to the kernels."""

from collections.abc import Collection, Hashable, Iterator
from itertools import accumulate

import numpy as np

from bouton.compute.bfloat16 import BF16_ONES
from bouton.compute.gemm import PANEL
from bouton.compute.memory import address, aligned_zeros, as_contiguous, round_up, row_stride
from bouton.compute.processor import CACHE_LINE, LANES
from bouton.compute.records import entry_point
from bouton.core.arrays import Floats32
from bouton.network.architecture import EMBEDDINGS, Architecture
from bouton.network.convolution.buffers import MapBuffers
from bouton.network.convolution.kernels.passes import forward_maps
from bouton.network.kernels.activations import ACTIVATIONS
from bouton.network.kernels.backward import backward_int16
from bouton.network.kernels.loops import infer
from bouton.network.kernels.quantized import affine_int16, quantize_inputs, quantized_size
from bouton.network.kernels.records import SCRATCH_SIZE, Job, JobList, Layer
from bouton.network.sources import Block

# Weights times rows in one call of a kernel: some tens of milliseconds at most.
_SLICE_WORK = 3 * 10**8
# Parameters. With AVX2 the L3 cache keeps up with the products, and prefetching from it costs 5%.
_AVX2_PREFETCH_FROM = 1_000_000


class Workspace:
    """It serves one caller at a time."""

    def __init__(
        self,
        architecture: Architecture,
        parameters: Floats32,
        micro_batch_rows: int,
        bf16_layers: Collection[int] = (),
        int16_layers: Collection[int] = (),
        fuses_pools: bool = True,
        in_place: bool = False,
    ) -> None:
        """`in_place` overwrites the pre-activations of scaled layers, and so spares the cache."""
        self._in_place = in_place
        self.job = job = Job()
        self._alone = JobList(jobs=[job])
        self.layers = [Layer() for _ in architecture.dense_widths]
        self.micro_batch_rows = micro_batch_rows
        # A step's update costs about as much as 16 more rows, and its overhead as 2,000 weights.
        self.micro_batch_work = (architecture.buffer_size + 2000) * (micro_batch_rows + 16)
        self.micro_batch_work += architecture.map_work * micro_batch_rows
        self.slice_rows = micro_batch_rows * max(1, _SLICE_WORK // self.micro_batch_work)
        # Here the layers count from the dense part's input.
        first = len(architecture.maps)
        self._bf16_layers = [number - first for number in bf16_layers if number > first]
        self._buffers: dict[Hashable, Floats32] = {}
        # These records hold bare addresses, so the arrays behind them are kept alive here.
        self._held: list[object] = [parameters]
        self._bound: object = None

        addresses = {name: address(parameters[span]) for name, span in architecture.spans.items()}
        self.maps: MapBuffers | None = None
        if architecture.maps:
            in_bf16 = [number for number in bf16_layers if number <= first]
            self.maps = MapBuffers(architecture, addresses, micro_batch_rows, in_bf16, fuses_pools)
            job.stack, job.forward_maps = (
                self.maps.stack.buffer_info()[0],
                entry_point(forward_maps),
            )
        if int16_layers:
            kernels = quantize_inputs, affine_int16, backward_int16
            job.quantize_inputs, job.affine_int16, job.backward_int16 = map(entry_point, kernels)
        # Maps that are the output layer get their activation here.
        names = ("linear", *architecture.activations[first:])[:-1]
        for number, name in enumerate((*names, architecture.output)):
            layer, width = self.layers[number], architecture.dense_widths[number]
            layer.width, layer.bf16 = width, number in self._bf16_layers
            layer.int16 = first + number in int16_layers
            layer.activation = list(ACTIVATIONS).index(name)
            layer.is_threshold = ACTIVATIONS[name].is_threshold and number > 0
            layer.weights = addresses[f"weights.{first + number}"] if number else 0
            layer.scales = addresses.get(f"gains.{number}", 0)
            # The stride leaves a word for the constant 1 before the next row.
            layer.stride = row_stride(round_up(width, LANES) + 1)

        job.micro_batch_rows, job.input_width = micro_batch_rows, architecture.sizes[0]
        cache_keeps_up = LANES == 8 and architecture.parameter_count <= _AVX2_PREFETCH_FROM
        job.threads, job.prefetches = 1, architecture.overflows_cache and not cache_keeps_up
        job.batch_targets = self._hold(self._new_buffer("targets", len(self.layers) - 1))
        job.batch_weights = self._hold(aligned_zeros(micro_batch_rows))
        self.loss_parameters = aligned_zeros(self.layers[-1].stride)[: self.layers[-1].width]
        job.loss_parameters = address(self.loss_parameters)
        job.scratch, self.layers = self.thread_buffers(0)
        job.layers = self.layers
        if lengths := architecture.embeddings:
            starts = as_contiguous([0, *accumulate(lengths)], np.int32)
            job.embedded_columns, job.embedding_starts = len(lengths), self._hold(starts)
            job.embeddings = addresses[EMBEDDINGS]
            job.embeddings_size = len(parameters[architecture.spans[EMBEDDINGS]])

    def thread_buffers(self, thread: int) -> tuple[int, list[Layer]]:
        """A thread's scratch, and the layers' records with its buffers."""
        layers = [layer.copy_with() for layer in self.layers]
        for number, layer in enumerate(layers):
            in_place = self._in_place and layer.scales
            names = ["preactivations"] * (not in_place) + ["outputs", "deltas"]
            names += ["scale_slopes"] * bool(layer.scales)
            names += ["bf16_deltas"] * (number in self._bf16_layers)
            names += ["vnni_outputs"] * (number + 1 in self._bf16_layers)
            for name in names:
                if (key := self._key(name, number, thread)) not in self._buffers:
                    self._buffers[key] = self._new_buffer(name, number)
                setattr(layer, name, address(self._buffers[key]))
            if in_place:
                layer.preactivations = layer.outputs
        rows, widest = self.micro_batch_rows, max(layer.width for layer in layers)
        quantizes = any(layer.int16 for layer in layers)
        size = SCRATCH_SIZE + (quantized_size(rows, widest) if quantizes else rows * PANEL)
        return self._hold(
            aligned_zeros(max(size, self.maps.scratch_size if self.maps else 0))
        ), layers

    def _key(self, name: str, number: int, thread: int) -> Hashable:
        """Buffers with one key are one buffer. Threads share only those that they must, as a cache
        line that another core has read is slow to write again.
        """
        layer = self.layers[number]
        if name == "vnni_outputs" or (name == "deltas" and layer.bf16):
            # Each is dead when its stage ends, so layers of one width can reuse it.
            return name, "of width", layer.width, thread
        # To gather the rows again costs less than to take them from another core's cache.
        is_input = number == 0 and name != "deltas"
        # Derivatives are read by the thread that wrote them, unless a scale sums over all rows.
        is_slopes = name == "preactivations" and number + 1 < len(self.layers)
        # Only in short rows do the threads' parts lie near enough to disturb each other.
        is_private = is_input or (is_slopes and not layer.scales and layer.width <= 1024)
        return name, number, thread if is_private else 0

    def _hold(self, array: Floats32) -> int:
        self._held.append(array)
        return address(array)

    def _new_buffer(self, name: str, number: int) -> Floats32:
        stride, rows = self.layers[number].stride, self.micro_batch_rows
        rows = (rows + 1) // 2 if name == "vnni_outputs" else rows
        words = aligned_zeros(CACHE_LINE + rows * stride)
        if name.endswith("outputs") and number + 1 in self._bf16_layers:
            words.view(np.int32)[CACHE_LINE - 1 :: stride] = BF16_ONES
        elif name == "outputs":
            words[CACHE_LINE - 1 :: stride] = 1
        return words[CACHE_LINE:].reshape(rows, stride)

    def buffer(self, name: str, number: int) -> Floats32:
        """What the last micro-batch left in a layer's "preactivations", "outputs" or "deltas"."""
        return self._buffers[self._key(name, number, 0)][:, : self.layers[number].width]

    def bind(self, block: Block, results: Floats32 | None = None, logits: bool = False) -> None:
        """Set the rows that the kernels read, and any array to take their outputs or logits."""
        self._bound, job = (block, results), self.job
        job.inputs, job.order = address(block.inputs), address(block.order)
        job.block_start, job.block_rows = block.start, block.rows
        job.targets, job.row_weights = address(block.targets), address(block.weights)
        job.results, job.wants_logits = address(results), logits
        if block.targets is not None:
            job.has_class_indices = block.targets.ndim == 1
            job.target_width = 1 if block.targets.ndim == 1 else block.targets.shape[1]

    def release(self) -> None:
        self._bound = None

    def forward(self, start: int, end: int) -> bool:
        """Run these rows of the bound block forward. Returns whether their inputs were finite."""
        return infer(self._alone, start, end)

    def forward_slices(self, start: int, end: int) -> Iterator[bool]:
        for first in range(start, end, self.slice_rows):
            yield self.forward(first, min(first + self.slice_rows, end))

    def clear_totals(self) -> None:
        job = self.job
        job.total_loss = job.total_error = job.total_correct = job.total_weight = 0.0
        job.corrections = 0
