"""Synthetic rows near real ones, for distillation. Each cell is one that some real row has."""

from collections.abc import Iterator

import numpy as np

from bouton.core.arrays import Floats, Floats32, Ints
from bouton.preprocessing.encoders.ordered import OrderedEncoder
from bouton.preprocessing.encoding import Encoding

# The most that a row is perturbed: the share of its labels that are swapped, and the standard
# deviation of its numbers' moves, as a share of their ranks.
_SWAPPED, _MOVED = 0.3, 0.09


def perturbed_rows(
    encoding: Encoding, cells: Floats, inputs: Floats32, size: int, rng: np.random.Generator
) -> Iterator[Floats32]:
    """Endless blocks of inputs. A number moves to a nearby rank, and a label may be swapped."""
    count, sources = len(inputs), encoding.sources
    by_input = np.ascontiguousarray(inputs.T)
    orders = {
        column: np.lexsort((rng.random(count), cells[column])).astype(np.int32)
        for column, encoder in enumerate(encoding.columns)
        if isinstance(encoder, OrderedEncoder)
    }
    ranks = {column: np.argsort(order).astype(np.int32) for column, order in orders.items()}

    def donors(column: int, rows: Ints, strengths: Floats) -> Ints:
        if column not in orders:
            is_swapped = rng.random(size) < _SWAPPED * strengths
            return np.where(is_swapped, rng.integers(count, size=size), rows)
        moved = ranks[column][rows] + 0.5 + count * _MOVED * strengths * rng.standard_normal(size)
        reflected = count - np.abs(count - moved % (2 * count))
        return np.asarray(orders[column].take(reflected.astype(np.intp), mode="clip"))

    while True:
        rows, strengths = rng.integers(count, size=size), rng.random(size)
        block = np.empty((len(sources), size), np.float32)
        for column in np.unique(sources).tolist():
            own = np.flatnonzero(sources == column)
            block[own] = by_input[own[:, None], donors(column, rows, strengths)]
        yield np.ascontiguousarray(block.T)
