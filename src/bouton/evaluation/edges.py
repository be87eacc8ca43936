"""The slope of a model at each end of a column's training range, and how sure it is.

A slope comes from the partial residuals (Larsen and McCleary, 1972) of a column's outer rows:
the model's partial dependence there, plus what it missed out of fold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.ensemble.ensemble import Ensemble
from bouton.preprocessing.encoders.dates import DateEncoder
from bouton.preprocessing.encoders.numbers import NumberEncoder
from bouton.preprocessing.encoding import Encoding

# The outer shares of the rows that a slope is measured on, and the fewest rows in one.
_WINDOWS, _FEWEST_ROWS = (0.5, 0.2, 0.05), 8
_GRID, _BACKGROUND = 6, 8
# A slope must be this many standard errors from 0.
_SIGNIFICANT = 3.0
# The deviation of the truth, one range out, as a share of the column's effect over a range.
_DOUBT = 0.25


class Edge(NamedTuple):
    """One end of a column's range. A row's excess is its distance beyond, in training ranges."""

    column: int
    end: float
    span: float
    """The range's length; negative at the low end."""
    slope: Sequence[float]
    """For each target, what the logit gains with the excess, up to an excess of 1."""
    doubt: Sequence[float]
    """The standard deviation that the logit gains with it."""


@dataclass(frozen=True)
class EdgeEstimator:
    """A model, and held-out rows in a random order with their standardised residuals."""

    encoding: Encoding
    ensemble: Ensemble
    cells: Floats
    residuals: Floats
    weights: Floats

    def edges(self, column: int) -> Iterator[Edge]:
        encoder = self.encoding.columns[column]
        span = encoder.high - encoder.low
        if not (isinstance(encoder, NumberEncoder | DateEncoder) and 0 < span < np.inf):
            return
        effect = self._effect(column)
        for end, outward in (encoder.low, -span), (encoder.high, span):
            slope, steepest = np.zeros_like(effect), effect  # A date's trend is never followed.
            if isinstance(encoder, NumberEncoder):
                slope, steepest = self._slope(column, end, outward)
            # A slope that is seen but not followed may be true, and the intervals must allow that.
            doubt = _DOUBT * np.maximum(effect, np.abs(slope)) + np.abs(steepest - slope) / 2
            yield Edge(column, end, outward, slope.tolist(), doubt.tolist())

    def _effect(self, column: int) -> Floats:
        """How far the mean logits move over the column's range, leaving any season aside."""
        encoder, rows = self.encoding.columns[column], self.cells[:, : 2 * _BACKGROUND]
        moved = np.tile(rows, _GRID)
        moved[column] = np.linspace(encoder.low, encoder.high, _GRID).repeat(rows.shape[1])
        inputs, seasonal = self.encoding.inputs(moved), [s.period > 0 for s in self.encoding.steps]
        inputs[:, seasonal] = np.tile(self.encoding.inputs(rows)[:, seasonal], (_GRID, 1))
        logits = self.ensemble.logits(inputs).reshape(_GRID, rows.shape[1], -1)
        return np.asarray(np.ptp(logits.mean(axis=1), axis=0))

    def _slope(self, column: int, end: float, span: float) -> tuple[Floats, Floats]:
        """The slope to follow, and the one that was measured.

        A narrower window overrules a wider one where they clearly differ, as in Lepski's method.
        """
        x = (self.cells[column] - end) / span
        known = np.sort(x[~np.isnan(x)])[::-1]
        if len(distinct := np.unique(known)) < 3 or len(known) < _FEWEST_ROWS:
            return np.zeros(self.residuals.shape[1]), np.zeros(self.residuals.shape[1])
        counts = [max(int(share * len(known)), _FEWEST_ROWS) for share in _WINDOWS]
        latest = distinct[-np.clip(len(distinct) // 3, 3, _GRID)]
        starts = sorted({min(known[count - 1], latest) for count in counts})
        fits = [self._fit(column, end, span, np.flatnonzero(x >= start)) for start in starts]
        wide, wide_error = slope, error = fits[0]
        for narrow, own_error in fits[1:]:
            differs = np.abs(narrow - slope) > 2 * own_error
            slope, error = np.where(differs, narrow, slope), np.where(differs, own_error, error)
        # A slope that fades towards the edge is taken to fade on, and one that turns is not kept.
        with np.errstate(divide="ignore", invalid="ignore"):
            shrinkage = np.maximum(1 - (_SIGNIFICANT * error / slope) ** 2, 0)
            kept = np.nan_to_num(np.clip(slope / wide, 0, 1) * shrinkage)
        return slope * kept * (np.abs(wide) > 2 * wide_error), slope

    def _fit(self, column: int, end: float, span: float, rows: Ints) -> tuple[Floats, Floats]:
        """The least-squares slope of these rows' partial residuals, and its standard error."""
        values, background = self.cells[column, rows], self.cells[:, rows[:_BACKGROUND]]
        distinct = np.unique(values)
        grid = distinct[np.unique(np.linspace(0, len(distinct) - 1, _GRID).round().astype(int))]
        moved = np.tile(background, len(grid))
        moved[column] = grid.repeat(background.shape[1])
        logits = self.ensemble.logits(self.encoding.inputs(moved))
        curve = logits.reshape(len(grid), background.shape[1], -1).mean(axis=1)
        partial = np.column_stack([np.interp(values, grid, own) for own in curve.T])
        x, weights = (values - end) / span, self.weights[rows]
        slope, noise = _line(x, partial + self.residuals[rows], weights)
        # However many rows there are, a jagged curve, as of codes, is no trend.
        _, lack_of_fit = _line((grid - end) / span, curve, np.ones(len(grid)))
        return slope, np.hypot(noise, lack_of_fit)


def _line(x: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each column of y, the slope and its heteroscedasticity-consistent error (HC2)."""
    shares = weights / weights.sum()
    x, y = x - shares @ x, y - shares @ y
    influence = shares * x / max(shares @ x**2, 1e-300)
    slope, leverage = influence @ y, np.minimum(shares + influence * x, 0.99)
    return slope, np.sqrt(influence**2 / (1 - leverage) @ (y - x[:, None] * slope) ** 2)
