"""Interventional Shapley values (Lundberg and Lee, 2017), with columns as the players.

A row and one background row make a game: a coalition's value is the prediction for the row's cells
in those columns and the background row's in the others. Each game relabels its players in its own
way, so that the games' sampling errors cancel in their mean.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Bools, Floats, Floats32, Ints
from bouton.evaluation.coalitions import design

# Rows that are mixed and predicted at once: they should stay in a core's own cache.
_MOST_ROWS, _MOST_INPUTS = 4096, 250_000


class MixableRows(NamedTuple):
    inputs: Floats32
    cells: Floats

    def take(self, rows: Ints | slice) -> "MixableRows":
        return MixableRows(self.inputs[rows], self.cells[:, rows])


@dataclass(frozen=True)
class ShapleyEstimator:
    """Of one function. A row's values depend on nothing but these fields and that row."""

    predict: Callable[[Floats32, Floats], Floats]
    """From inputs and cells to outputs[row, output]."""
    reads: Bools
    """For each column, whether the function depends on it."""
    sources: tuple[Ints, Ints]
    """The column that each input comes from, and each row of the cells."""
    background: MixableRows
    walks: int | None
    """What each game may cost, in walks through its players and back. None is exact."""
    seed: int

    @cached_property
    def _orders(self) -> Floats:
        shape = len(self.background.inputs), len(self.reads)
        return np.random.default_rng(self.seed).random(shape)

    @cached_property
    def _empty(self) -> Floats:
        return self.predict(*self.background)

    @property
    def coalitions(self) -> int:
        """About how many a row has, if its cells differ from the background's."""
        players = len(self.reads) if self.walks else int(self.reads.sum())
        return len(self._orders) * (2 * self.walks * players if self.walks else 2**players)

    def add(self, rows: MixableRows, outputs: Ints, totals: Floats) -> Iterator[None]:
        """Add each row's games to totals[row, column], for one output a row, in short slices."""
        plays = self._players(rows)
        counts, shares = plays.sum(axis=2), np.zeros(plays.shape)
        # A column that does not play takes the first player's place, where it changes nothing.
        places = np.where(plays, self._orders, 2).argsort(axis=2).argsort(axis=2) * plays
        full = self.predict(*rows)[np.arange(len(outputs)), outputs]
        length = max(1, min(_MOST_ROWS, _MOST_INPUTS // rows.inputs.shape[1]))
        for count in np.unique(counts[counts > 0]).tolist():
            members, shares_of = design(count, self.walks)
            games, step = np.argwhere(counts == count), max(1, length // max(len(members), 1))
            for start in range(0, len(games), step):
                own, other = games[start : start + step].T
                pair, place = (rows.take(own), self.background.take(other)), places[own, other]
                values = np.empty((len(own), len(members)))
                for first in range(0, len(members), length):
                    predicted = self._values(*pair, members[first : first + length], place)
                    values[:, first : first + length] = predicted[
                        :, np.arange(len(own)), outputs[own]
                    ].T
                    yield
                found = shares_of(values, full[own] - self._empty[other, outputs[own]])
                shares[own, other] = np.take_along_axis(found, place, axis=1)
        for game in (shares * plays).swapaxes(0, 1):  # In order, for the same bits in any batch.
            totals += game

    def _players(self, rows: MixableRows) -> Bools:
        """plays[row, background row, column]: where the two have equal cells, nothing changes."""
        own, other = rows.cells[:, :, None], self.background.cells[:, None]
        differs = (own != other) & ~(np.isnan(own) & np.isnan(other))
        plays = np.zeros((len(self.reads), *differs.shape[1:]), bool)
        for column, cells in zip(self.sources[1], differs, strict=True):
            plays[column] |= cells
        return np.asarray(np.moveaxis(plays, 0, 2) & self.reads)

    def _values(self, own: MixableRows, other: MixableRows, members: Bools, places: Ints) -> Floats:
        """outputs[coalition, game, output]. Encoded rows are mixed, so none is encoded again."""
        of_inputs, of_cells = (members.take(places[:, columns], axis=1) for columns in self.sources)
        inputs = np.where(of_inputs, own.inputs, other.inputs).reshape(-1, own.inputs.shape[1])
        cells = np.where(of_cells, own.cells.T, other.cells.T).reshape(len(inputs), -1).T
        return self.predict(inputs, cells).reshape(len(members), len(places), -1)
