"""`Trends`: how predictions and intervals go on beyond the training range, where members are flat.

A slope comes from the partial residuals (Larsen and McCleary, 1972) of a column's outer rows:
the model's partial dependence there, plus what it missed out of fold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import gt, lt
from typing import NamedTuple, Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.ensemble.cross_validation import TimeSplit
from bouton.ensemble.ensemble import Ensemble
from bouton.export.graph import Value
from bouton.objectives.head import OutputHead, Predictions
from bouton.preprocessing.encoders.dates import DateEncoder
from bouton.preprocessing.encoders.numbers import NumberEncoder
from bouton.preprocessing.encoding import Encoding

_MOST_COLUMNS, _MOST_ROWS = 12, 20_000
# The outer shares of the rows that a slope is measured on, and the fewest rows in one.
_WINDOWS, _FEWEST_ROWS = (0.5, 0.2, 0.05), 8
_GRID, _BACKGROUND = 6, 8
# A slope must be this many standard errors from 0.
_SIGNIFICANT = 3.0
# The deviation of the truth, one range out, as a share of the column's effect over a range.
_DOUBT = 0.25
# In training ranges: the intervals grow no further, and so stay finite.
_FARTHEST = 100.0
_COVERAGES = (0.5, 0.8, 0.9, 0.95)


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


class _Box(NamedTuple):
    """Each column's ends, up to the last that has one. Lists test one row faster than arrays."""

    lows: list[float]
    highs: list[float]

    @classmethod
    def within(cls, edges: Sequence[Edge]) -> "_Box":
        columns = max((edge.column + 1 for edge in edges), default=0)
        box = cls([-np.inf] * columns, [np.inf] * columns)
        for edge in edges:
            box[edge.span > 0][edge.column] = edge.end
        return box

    def holds(self, cells: Floats) -> bool:
        lows, highs = self
        if cells.shape[1] == 1:
            row = cells.ravel().tolist()
            return not (any(map(lt, row, lows)) or any(map(gt, row, highs)))
        rows = cells[: len(lows)].T
        return not ((rows < lows).any() or (rows > highs).any())


@dataclass(frozen=True)
class Trends(JsonRecord):
    edges: tuple[Edge, ...]
    seen: tuple[tuple[float, ...], ...]
    """The least of each target in training, and the most."""
    time_edge: int | None = None
    """Where later rows scored clearly worse: which of the edges is the last date."""
    time_factors: tuple[tuple[float, ...], ...] = ()
    """For each target, how many times larger their errors were, at each of some coverages."""

    @cached_property
    def _arrays(self) -> tuple[Ints, Floats, Floats, Floats, Floats]:
        columns, ends, spans, slopes, doubts = map(np.array, zip(*self.edges, strict=True))
        return columns, ends, spans, slopes, doubts

    @cached_property
    def _flat(self) -> _Box:
        return _Box.within([edge for edge in self.edges if any(edge.slope)])

    @cached_property
    def _known(self) -> _Box:
        return _Box.within(self.edges)

    def _excess(self, cells: Floats) -> Floats:
        """excess[edge, row, 1], which is 0 for a missing cell."""
        columns, ends, spans, *_ = self._arrays
        with np.errstate(over="ignore"):
            excess = (cells[columns] - ends[:, None]) / spans[:, None]
        return np.asarray(np.minimum(np.fmax(excess, 0), _FARTHEST)[..., None])

    def _excess_onnx(self, cells: Value) -> Value:
        """excess[row, edge]."""
        columns, ends, spans, *_ = self._arrays
        excess = (cells.take(columns, axis=1) - ends) / spans
        return excess.replace_where(excess.compare("IsNaN"), 0).clip(0, _FARTHEST)

    def extended(self, logits: Floats, cells: Floats) -> Floats:
        """The members' logits[..., row, output], carried on along the slopes."""
        if self._flat.holds(cells):
            return logits
        return logits + _total(np.minimum(self._excess(cells), 1), self._arrays[3])

    def extended_onnx(self, logits: Value, cells: Value) -> Value:
        if not self._flat.lows:
            return logits
        return logits + self._excess_onnx(cells).apply("Min", 1) @ self._arrays[3]

    def widened(
        self, ends: list[Floats], logits: Floats, cells: Floats, head: OutputHead, coverage: float
    ) -> list[Floats]:
        """The ends of the intervals around these extended logits."""
        if self._known.holds(cells):
            return ends
        excess = self._excess(cells)
        *_, slopes, doubts = self._arrays
        margin = _total(excess, doubts * _normal_quantile(coverage))
        # The trend that is no longer followed may yet go on.
        further = np.maximum(excess - 1, 0)
        reach = [margin + _total(further, np.maximum(sign * slopes, 0)) for sign in (-1, 1)]
        stretch = np.zeros_like(margin)
        if self.time_edge is not None:
            stretch = (excess[self.time_edge] > 0) * self._time_stretch(coverage)
        low, high, centre = *ends, head.predict(logits)
        lower = low - (centre - low) * stretch - reach[0] * head.spread
        higher = high + (high - centre) * stretch + reach[1] * head.spread
        return [
            np.maximum(lower, np.minimum(low, head.low)),
            np.minimum(higher, np.maximum(high, head.high)),
        ]

    def widened_onnx(
        self, ends: list[Value], logits: Value, cells: Value, head: OutputHead, coverage: float
    ) -> list[Value]:
        if not self.edges:
            return ends
        excess, (*_, slopes, doubts) = self._excess_onnx(cells), self._arrays
        margin, further = (
            excess @ (doubts * _normal_quantile(coverage)),
            (excess - 1).apply("Max", 0),
        )
        reach = [margin + further @ np.maximum(sign * slopes, 0) for sign in (-1, 1)]
        low, high = ends
        lower, higher = low - reach[0] * head.spread, high + reach[1] * head.spread
        if self.time_edge is not None:
            is_later, centre = excess.take([self.time_edge], axis=1) > 0, head.predict_onnx(logits)
            stretch = is_later.astype(np.float64) * self._time_stretch(coverage)
            lower, higher = lower - (centre - low) * stretch, higher + (high - centre) * stretch
        return [
            lower.apply("Max", low.apply("Min", head.low)),
            higher.apply("Min", high.apply("Max", head.high)),
        ]

    def _time_stretch(self, coverage: float) -> Floats:
        return np.array([np.interp(coverage, _COVERAGES, own) - 1 for own in self.time_factors])

    @classmethod
    def fit(
        cls,
        encoding: Encoding,
        ensemble: Ensemble,
        cells: Floats,
        out_of_fold: Predictions,
        columns: Sequence[int],
        worse_later: TimeSplit | None,
    ) -> Self:
        """For the `columns` that matter, from the held-out rows."""
        head, (y, predicted, weights, _) = ensemble.head, out_of_fold
        rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS]
        residuals = np.nan_to_num((y - predicted)[rows] / head.spread)
        probe = _Probe(encoding, ensemble, cells[:, rows], residuals, weights[rows])
        edges = [edge for column in columns[:_MOST_COLUMNS] for edge in probe.edges(column)]
        seen = tuple(head.low.tolist()), tuple(head.high.tolist())
        if not worse_later or (column := encoding.time_column(len(y))) is None:
            return cls(tuple(edges), seen)
        dates, none = encoding.columns[column], [0.0] * head.outputs
        edges.append(Edge(column, dates.high, dates.high - dates.low, none, none))
        late, usual = (
            np.nanquantile(np.abs(own.y - own.predicted), _COVERAGES, axis=0)
            for own in (worse_later.latest, worse_later.shuffled)
        )
        factors = np.maximum(np.divide(late, usual, np.ones_like(late), where=usual > 0), 1)
        return cls(tuple(edges), seen, len(edges) - 1, tuple(map(tuple, factors.T.tolist())))


def _total(excess: Floats, rates: Floats) -> Floats:
    # In the edges' order, so that a row gets the same bits alone as among others.
    total = np.zeros((excess.shape[1], rates.shape[1]))
    for edge in np.flatnonzero(excess.any(axis=(1, 2))):
        total += excess[edge] * rates[edge]
    return total


def _normal_quantile(coverage: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf(0.5 + coverage / 2)


@dataclass(frozen=True)
class _Probe:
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
