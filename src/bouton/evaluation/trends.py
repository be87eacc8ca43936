"""`Trends`: how predictions and intervals go on past the training range, where members are flat."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import gt, lt
from typing import NamedTuple, Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.ensemble.cross_validation import TimeSplit
from bouton.ensemble.ensemble import Ensemble
from bouton.evaluation.edges import Edge, EdgeEstimator
from bouton.export.graph import Value
from bouton.objectives.head import OutputHead, Predictions
from bouton.preprocessing.encoding import Encoding

_MOST_COLUMNS, _MOST_ROWS = 12, 20_000
# In training ranges: the intervals grow no further, and so stay finite.
_FARTHEST = 100.0
_COVERAGES = (0.5, 0.8, 0.9, 0.95)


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

    def outside(self, cells: Floats) -> list[int]:
        """The rows that pass an end."""
        lows, highs = self
        if cells.shape[1] == 1:
            row = cells.ravel().tolist()
            return [0] if any(map(lt, row, lows)) or any(map(gt, row, highs)) else []
        rows = cells[: len(lows)].T
        return [*np.flatnonzero(((rows < lows) | (rows > highs)).any(axis=1)).tolist()]


@dataclass(frozen=True)
class Trends(JsonRecord):
    edges: tuple[Edge, ...]
    seen: tuple[tuple[float, ...], ...]
    """The least of each target in training, and the most."""
    time_edge: int | None = None
    """Where later rows scored clearly worse: which of the edges is the last date."""
    time_factors: tuple[tuple[float, ...], ...] = ()
    """For each target, how many times larger their errors were, at each of some coverages."""
    log_units: tuple[float, ...] = ()
    """Under a log link, what a unit of each logit adds to the target's logarithm."""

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
        if not (rows := self._flat.outside(cells)):
            return logits
        excess, logits = np.minimum(self._excess(cells[:, rows]), 1), logits.astype(float)
        logits[..., rows, :] += self._damped(_total(excess, self._arrays[3]))
        return logits

    def extended_onnx(self, logits: Value, cells: Value) -> Value:
        if not self._flat.lows:
            return logits
        steps = self._excess_onnx(cells).apply("Min", 1) @ self._arrays[3]
        return logits + self._damped_onnx(steps)

    def _damped(self, steps: Floats) -> Floats:
        """Under a log link a rise goes on as a straight line, and a fall as its reciprocal.

        An exponential would make one mistyped cell a prediction that is a hundred times off.
        """
        if not self.log_units:
            return steps
        return np.asarray(
            np.sign(steps) * np.log1p(np.abs(steps) * self.log_units) / self.log_units
        )

    def _damped_onnx(self, steps: Value) -> Value:
        if not self.log_units:
            return steps
        sizes = (steps.apply("Abs") * self.log_units + 1).apply("Log") / self.log_units
        return steps.apply("Sign") * sizes

    def widened(
        self, ends: list[Floats], logits: Floats, cells: Floats, head: OutputHead, coverage: float
    ) -> list[Floats]:
        """The ends of the intervals around these extended logits."""
        if not self._known.outside(cells):
            return ends
        excess = self._excess(cells)
        *_, slopes, doubts = self._arrays
        margin = _total(excess, doubts * _normal_quantile(coverage))
        # The trend that is no longer followed may yet go on.
        further = np.maximum(excess - 1, 0)
        reach = [margin + _total(further, np.maximum(sign * slopes, 0)) for sign in (-1, 1)]
        if self.log_units:
            steps = _total(np.minimum(excess, 1), slopes)
            rest = steps - self._damped(steps)
            reach = [reach[0] - np.minimum(rest, 0), reach[1] + np.maximum(rest, 0)]
        stretch = np.zeros_like(margin)
        if self.time_edge is not None:
            stretch = (excess[self.time_edge] > 0) * self._time_stretch(coverage)
        low, high, centre = *ends, head.predict(logits)
        moved = head.objective.link.moved
        lower = moved(low - (centre - low) * stretch, -reach[0] * head.spread)
        higher = moved(high + (high - centre) * stretch, reach[1] * head.spread)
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
        if self.log_units:
            steps = excess.apply("Min", 1) @ slopes
            rest = steps - self._damped_onnx(steps)
            reach = [reach[0] - rest.apply("Min", 0), reach[1] + rest.apply("Max", 0)]
        lower, higher = low, high = ends
        if self.time_edge is not None:
            is_later, centre = excess.take([self.time_edge], axis=1) > 0, head.predict_onnx(logits)
            stretch = is_later.astype(np.float64) * self._time_stretch(coverage)
            lower, higher = lower - (centre - low) * stretch, higher + (high - centre) * stretch
        moved = head.objective.link.moved_onnx
        return [
            moved(lower, reach[0] * -head.spread).apply("Max", low.apply("Min", head.low)),
            moved(higher, reach[1] * head.spread).apply("Min", high.apply("Max", head.high)),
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
        head, objective = ensemble.head, ensemble.head.objective
        y, predicted, weights, *_ = out_of_fold.per_exposure(objective)
        rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS]
        # A generalised linear model's working residuals, which are in units of the logits.
        about = objective.link.of(predicted), head.spread
        residuals = objective.standardize(y, *about) - objective.standardize(predicted, *about)
        residuals = np.nan_to_num(residuals[rows])
        if objective.learns_ratios:
            weights = weights * predicted.mean(axis=1) ** objective.degree
        estimator = EdgeEstimator(encoding, ensemble, cells[:, rows], residuals, weights[rows])
        edges = [edge for column in columns[:_MOST_COLUMNS] for edge in estimator.edges(column)]
        seen = tuple(head.low.tolist()), tuple(head.high.tolist())
        units = () if objective.link.exponent else tuple(head.spread.tolist())
        if not worse_later or (column := encoding.time_column(len(y))) is None:
            return cls(tuple(edges), seen, log_units=units)
        dates, none = encoding.columns[column], [0.0] * head.outputs
        edges.append(Edge(column, dates.high, dates.high - dates.low, none, none))
        late, usual = (
            np.nanquantile(np.abs(own.y - own.predicted), _COVERAGES, axis=0)
            for own in (worse_later.latest, worse_later.shuffled)
        )
        factors = np.maximum(np.divide(late, usual, np.ones_like(late), where=usual > 0), 1)
        return cls(tuple(edges), seen, len(edges) - 1, tuple(map(tuple, factors.T.tolist())), units)


def _total(excess: Floats, rates: Floats) -> Floats:
    # In the edges' order, so that a row gets the same bits alone as among others.
    total = np.zeros((excess.shape[1], rates.shape[1]))
    for edge in np.flatnonzero(excess.any(axis=(1, 2))):
        total += excess[edge] * rates[edge]
    return total


def _normal_quantile(coverage: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf(0.5 + coverage / 2)
