"""Data sources: where the training loop gets its rows, a block at a time."""

from typing import NamedTuple, Protocol

import numpy as np

from bouton.compute.random import shuffle
from bouton.core.arrays import Floats32, Ints32


class Block(NamedTuple):
    """A part of an epoch, in contiguous arrays that fit the network."""

    inputs: Floats32
    targets: Floats32 | None = None
    """A class index a row or, in two dimensions, a target for each output."""
    weights: Floats32 | None = None
    order: Ints32 | None = None
    """The indices of the rows to take. None takes them all, in their order."""
    start: int = 0
    """The position of the block's first row in the epoch."""

    @property
    def rows(self) -> int:
        return len(self.inputs if self.order is None else self.order)


class DataSource(Protocol):
    @property
    def rows(self) -> int:
        """The length of an epoch."""

    def block(self, key: int, row: int, progress: float = 0.0) -> Block:
        """The block that holds this position of an epoch, valid until the next call.

        All its randomness comes from `key`. `progress` is the schedule's, from 0 to 1.
        """


class InMemorySource:
    """Rows that are all in memory: one block an epoch."""

    def __init__(self, block: Block, shuffled: bool = True) -> None:
        self._block, self._shuffled = block, shuffled
        self.rows = block.rows

    def block(self, key: int, row: int, progress: float = 0.0) -> Block:
        if not self._shuffled:
            return self._block
        inputs, targets, weights, indices, start = self._block
        order = np.arange(self.rows, dtype=np.int32) if indices is None else indices.copy()
        shuffle(order, key)
        return Block(inputs, targets, weights, order, start)
