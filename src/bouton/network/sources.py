"""Where the training loop gets its rows."""

from typing import NamedTuple, Protocol

import numpy as np

from bouton.compute.random import shuffle
from bouton.core.arrays import Floats32, Ints32


class Block(NamedTuple):
    """A stretch of an epoch, in contiguous arrays that fit the network."""

    inputs: Floats32
    targets: Floats32 | None = None
    """A class index a row or, in two dimensions, a wanted value for each output."""
    weights: Floats32 | None = None
    order: Ints32 | None = None
    """The rows to take, in turn. None takes them all, as they lie."""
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
        """The block that holds this position of an epoch, good until the next is asked for.

        All its chance comes from `key`. `progress` is how far the schedule has come, from 0 to 1.
        """


class InMemorySource:
    """Rows that are all in memory: one block an epoch."""

    def __init__(self, block: Block, shuffled: bool = True) -> None:
        self._block, self._shuffled = block, shuffled
        self.rows = block.rows

    def block(self, key: int, row: int, progress: float = 0.0) -> Block:
        if not self._shuffled:
            return self._block
        chosen = self._block.order
        order = np.arange(self.rows, dtype=np.int32) if chosen is None else chosen.copy()
        shuffle(order, key)
        return self._block._replace(order=order)
