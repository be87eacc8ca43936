"""A table's encoded rows on disk, in shards that are each a uniform sample of it."""

import math
import tempfile
from contextlib import ExitStack
from hashlib import sha256
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from bouton.compute.random import shuffle
from bouton.core.arrays import Bools, Ints32
from bouton.files.temporary import temporary_file_errors
from bouton.network.sources import Block

SHARD_BYTES = 2**23
# Each batch is written to every shard, so more of them would make ever smaller writes.
_MOST_SHARDS = 1024


class Shards:
    """Each row has a tag, by which a member takes or skips it.

    The files have no names, so they vanish however the process ends.
    """

    def __init__(self, most_rows: int, width: int, files: ExitStack) -> None:
        self.count = min(math.ceil(4 * most_rows * width / SHARD_BYTES), most_rows, _MOST_SHARDS)
        self.rows, self.digest = 0, sha256()
        self._capacity, self._stack = math.ceil(most_rows / self.count), files
        self._rng = np.random.default_rng(0)
        self._files: dict[str, tuple[IO[bytes], NDArray[Any]]] = {}

    def add(self, block: Block, tags: Ints32) -> None:
        """Deal the rows out like cards, so that each shard gets its share of every batch."""
        if not block.rows:
            return
        deal = self._rng.permutation(block.rows)
        arrays = {"inputs": block.inputs, "targets": block.targets, "weights": block.weights}
        # Plain writes, as a full disk under a memory map ends the process without a word.
        with temporary_file_errors("the encoded rows"):
            for name, array in (arrays | {"tags": tags}).items():
                if array is not None:
                    self._write(name, array, deal)
        self.rows += block.rows

    def _write(self, name: str, array: NDArray[Any], deal: NDArray[np.int64]) -> None:
        if name not in self._files:
            opened = self._stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            self._files[name] = opened, array[:1].copy()
        file, one_row = self._files[name]
        self.digest.update(array.data)
        for turn in range(min(self.count, len(deal))):
            place, shard = divmod(self.rows + turn, self.count)
            file.seek((shard * self._capacity + place) * one_row.nbytes)
            left = array.take(deal[turn :: self.count], axis=0).data.cast("B")
            while left:
                left = left[file.write(left) :]

    def read(self, name: str, shard: int) -> Any:
        """Mapped a shard at a time: members share its pages, and let go of them as they move on."""
        if name not in self._files:
            return None
        file, one_row = self._files[name]
        shape = len(range(shard, self.rows, self.count)), *one_row.shape[1:]
        if not shape[0]:
            return one_row[:0]
        offset = shard * self._capacity * one_row.nbytes
        return np.asarray(np.memmap(file, one_row.dtype, "c", offset, shape))


class ShardSource:
    """The rows whose tags are allowed. Each epoch has its own order of shards, and within each."""

    def __init__(self, shards: Shards, allowed: Bools) -> None:
        self._shards, self._allowed = shards, allowed
        self._sizes = np.array([len(self._allowed_rows(shard)) for shard in range(shards.count)])
        self.rows = int(self._sizes.sum())

    def _allowed_rows(self, shard: int) -> Ints32:
        return np.flatnonzero(self._allowed[self._shards.read("tags", shard)]).astype(np.int32)

    def block(self, key: int, row: int, progress: float = 0.0) -> Block:
        shard_order = np.arange(len(self._sizes), dtype=np.int32)
        shuffle(shard_order, key)
        ends = np.cumsum(self._sizes[shard_order])
        turn = int(np.searchsorted(ends, row, side="right"))
        order = self._allowed_rows(shard := int(shard_order[turn]))
        shuffle(order, (key + 2 + shard) % 2**62)
        inputs, targets, weights = (self._shards.read(name, shard) for name in Block._fields[:3])
        return Block(inputs, targets, weights, order, int(ends[turn]) - len(order))
