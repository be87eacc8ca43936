"""Which pixel each tap of a filter reads, gathered into blocks that one matrix product can take.

The pixels of a block meet the same taps. So no product is spent on the zeros around a map, nor on
those between the pixels that a stride leaves out.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from bouton.core.arrays import Ints
from bouton.network.convolution.layers import Conv, MapShape

_NOTHING = -1


class Patches(NamedTuple):
    """Tap `taps[t]` of the pixel `results[p]` reads the pixel `corners[p] + offsets[t]`."""

    results: Ints
    taps: Ints
    corners: Ints
    offsets: Ints


class Reads(NamedTuple):
    """For each axis, [result][tap]: the row or column that is read, if any."""

    down: Ints
    across: Ints
    source: tuple[int, int]
    """The height and width of what is read."""

    @classmethod
    def of(cls, conv: Conv, below: MapShape, has_border: bool) -> Self:
        before, added = (0, sum(conv.border)) if has_border else (conv.border[0], 0)
        source, axes = (below.height + added, below.width + added), []
        for results, length in zip(conv.shape_after(below), source, strict=False):
            places = np.add.outer(conv.stride * np.arange(results), np.arange(conv.size)) - before
            axes.append(np.where((places >= 0) & (places < length), places, _NOTHING))
        return cls(axes[0], axes[1], source)

    def transposed(self) -> "Reads":
        """For each pixel that is read, the result that each tap gives it to."""
        axes = [np.full((length, self.down.shape[1]), _NOTHING) for length in self.source]
        for back, reads in zip(axes, (self.down, self.across), strict=True):
            results, taps = np.nonzero(reads != _NOTHING)
            back[reads[results, taps], taps] = results
        return Reads(axes[0], axes[1], (len(self.down), len(self.across)))

    def by_pixels(self) -> Iterator[Patches]:
        """Each result is in one block, with all the taps that it meets."""

        def groups(reads: Ints) -> Iterator[tuple[Ints, Ints]]:
            found: dict[bytes, list[int]] = {}
            for result, meets in enumerate(reads != _NOTHING):
                found.setdefault(meets.tobytes(), []).append(result)
            for results in sorted(found.values(), key=len, reverse=True):
                if len(taps := np.flatnonzero(reads[results[0]] != _NOTHING)):
                    yield np.array(results), taps

        return (self._patches(*a, *b) for a, b in product(groups(self.down), groups(self.across)))

    def by_taps(self) -> Iterator[Patches]:
        """A block for each tap, with all the results that meet it; or one, if all meet all."""
        if min(self.down.min(), self.across.min()) > _NOTHING:
            return self.by_pixels()
        down, across = (
            [(np.flatnonzero(own != _NOTHING), np.array([tap])) for tap, own in enumerate(reads.T)]
            for reads in (self.down, self.across)
        )
        return (self._patches(*a, *b) for a, b in product(down, across))

    def _patches(self, rows: Ints, row_taps: Ints, columns: Ints, column_taps: Ints) -> Patches:
        def numbered(down: Ints, across: Ints, width: int) -> Ints:
            return np.ravel(down[:, None] * width + across)

        down, across = self.down[rows][:, row_taps], self.across[columns][:, column_taps]
        # All of a block's patches are alike, so the first stands for them.
        below, beside = (
            own[0] - own[0, 0] if len(own) else np.zeros(1, int) for own in (down, across)
        )
        return Patches(
            numbered(rows, columns, len(self.across)),
            numbered(row_taps, column_taps, self.down.shape[1]),
            numbered(down[:, 0], across[:, 0], self.source[1]),
            numbered(below, beside, self.source[1]),
        )


def tile_patches(shape: tuple[int, int], side: int, before: int, source: tuple[int, int]) -> Ints:
    """[tile][pixel]: for each 2 × 2 tile of a map, a square of the source's pixels.

    It starts `before` pixels up and left of the tile. A pixel outside the source is -1.
    """
    down, across = (np.add.outer(np.arange(0, n, 2), np.arange(side)) - before for n in shape)
    row, column = down[:, None, :, None], across[None, :, None, :]
    is_inside = (row >= 0) & (row < source[0]) & (column >= 0) & (column < source[1])
    return np.where(is_inside, row * source[1] + column, _NOTHING).reshape(-1, side * side)


def window_order(shape: MapShape, window: tuple[int, int]) -> Ints:
    """A map's pixels, one pooling window after another, and then those that are in none."""
    row, column = np.indices(shape[:2]) // np.reshape(window, (2, 1, 1))
    down, across = np.floor_divide(shape[:2], window)
    cells = np.where((row < down) & (column < across), row * across + column, down * across)
    return np.argsort(cells, axis=None, kind="stable")
