"""Working memory for a piece of rows, and the records that show it to the kernels."""

from collections.abc import Collection, Hashable
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from bouton.compute.bfloat16 import TWO_ONES
from bouton.compute.gemm import PANEL
from bouton.compute.memory import address, aligned_zeros, as_contiguous, round_up, row_stride
from bouton.compute.processor import LANES, LINE
from bouton.core.arrays import Floats32
from bouton.network.architecture import Architecture
from bouton.network.kernels.activations import ACTIVATIONS
from bouton.network.kernels.passes import answer
from bouton.network.kernels.records import JOB, LAYER, SCRATCH_CELLS
from bouton.network.sources import Block

# Enough rows to pay for fetching a weight, few enough for their outputs to stay in the cache.
PIECE_ROWS = 256
# Weights times rows in one call of a kernel: some tens of milliseconds at most.
_SLICE_WORK = 3 * 10**8


class Workspace:
    """It serves one caller at a time."""

    def __init__(
        self,
        architecture: Architecture,
        parameters: Floats32,
        piece_rows: int,
        halved: Collection[int] = (),
    ) -> None:
        self.jobs = np.zeros(1, JOB)
        self.job = self.jobs[0]
        self.layers = np.zeros(len(architecture.widths), LAYER)
        self.piece_rows = piece_rows
        # A step's update costs about as much as 16 more rows do.
        self.piece_work = (architecture.buffer_size + 2000) * (piece_rows + 16)
        self.slice_rows = piece_rows * max(1, _SLICE_WORK // self.piece_work)
        self._architecture, self._halved = architecture, halved
        self._sheets: dict[Hashable, Floats32] = {}
        self._held: list[object] = [parameters]
        self._block: Block | None = None

        def place(name: str) -> int:
            span = architecture.spans.get(name)
            return address(parameters[span]) if span else 0

        for number, kind in enumerate(("linear", *architecture.activations)):
            layer, width = self.layers[number], architecture.widths[number]
            layer["width"], layer["activation"] = width, ACTIVATIONS.index(kind)
            layer["weights"], layer["gains"] = place(f"weights.{number}"), place(f"gains.{number}")
            # The stride leaves a cell for the constant 1 before the next row.
            layer["stride"] = row_stride(round_up(width, LANES) + 1)
            layer["halves"] = number in halved

        job = self.job
        job["piece_rows"], job["input_width"] = piece_rows, architecture.sizes[0]
        job["threads"], job["prefetches"] = 1, architecture.overflows_cache
        job["layer_count"] = len(self.layers)
        job["wanted"] = self._hold(self._new_sheet("wanted", len(self.layers) - 1))
        job["piece_weights"] = self._hold(aligned_zeros(piece_rows))
        job["scratch"], self.layers = self.seat(0)
        if architecture.embeddings:
            starts = as_contiguous([0, *accumulate(architecture.embeddings)], np.int32)
            job["lookups"], job["curve_starts"] = len(architecture.embeddings), self._hold(starts)
            job["curves"] = place("curves")
            job["curve_cells"] = len(parameters[architecture.spans["curves"]])

    def seat(self, thread: int) -> tuple[int, NDArray[np.void]]:
        """A thread's scratch, and the layers with its sheets."""
        layers = self.layers.copy()
        for number, layer in enumerate(layers):
            names = ["sums", "outputs", "deltas", *["gain_slopes"] * bool(layer["gains"])]
            names += ["paired_deltas"] * (number in self._halved)
            for name in names + ["stacked_outputs"] * (number + 1 in self._halved):
                if (key := self._key(name, number, thread)) not in self._sheets:
                    self._sheets[key] = self._new_sheet(name, number)
                layer[name] = address(self._sheets[key])
        return self._hold(aligned_zeros(SCRATCH_CELLS + self.piece_rows * PANEL)), layers

    def _key(self, name: str, number: int, thread: int) -> Hashable:
        """Sheets with one key are one sheet. Threads share only those that they must, as memory
        that another core has seen is slow to write again.
        """
        layer = self.layers[number]
        if name == "stacked_outputs" or (name == "deltas" and layer["halves"]):
            # Each is done with when its stage ends, so layers of one width can use it in turn.
            return name, "of width", int(layer["width"]), thread
        # To fetch the rows again costs less than to take them from another core's cache.
        is_input = number == 0 and name != "deltas"
        # Slopes are read by the thread that wrote them, unless a gain sums over all the rows.
        is_slopes = name == "sums" and number + 1 < len(self.layers) and not layer["gains"]
        # Only in short rows do the threads' parts lie near enough to disturb each other.
        is_slopes = is_slopes and layer["width"] <= 1024
        return name, number, thread if is_input or is_slopes else 0

    def _hold(self, array: Floats32) -> int:
        self._held.append(array)
        return address(array)

    def _new_sheet(self, name: str, number: int) -> Floats32:
        stride = int(self.layers[number]["stride"])
        rows = (self.piece_rows + 1) // 2 if name == "stacked_outputs" else self.piece_rows
        cells = aligned_zeros(LINE + rows * stride)
        if name.endswith("outputs") and number + 1 in self._halved:
            cells.view(np.int32)[LINE - 1 :: stride] = TWO_ONES
        elif name == "outputs":
            cells[LINE - 1 :: stride] = 1
        return cells[LINE:].reshape(rows, stride)

    def buffer(self, name: str, number: int) -> Floats32:
        """What the last piece left in a layer's "sums", "outputs" or "deltas"."""
        return self._sheets[self._key(name, number, 0)][:, : self._architecture.widths[number]]

    def bind(self, block: Block | None) -> None:
        """Make `block` the rows that the kernels read; None lets go of the last one."""
        self._block, job = block, self.job
        if block is None:
            return
        job["inputs"], job["order"] = address(block.inputs), address(block.order)
        job["block_start"], job["block_rows"] = block.start, block.rows
        job["targets"], job["row_weights"] = address(block.targets), address(block.weights)
        if block.targets is not None:
            job["by_class"] = block.targets.ndim == 1
            job["target_width"] = 1 if block.targets.ndim == 1 else block.targets.shape[1]

    def forward(self, start: int, end: int) -> bool:
        """Run these rows of the bound block forward. Returns whether their inputs were finite."""
        return answer(self.jobs, self.layers, start, end)

    def clear_totals(self) -> None:
        job = self.job
        job["total_loss"] = job["total_error"] = job["total_right"] = job["total_weight"] = 0
        job["corrections"] = 0
