"""`Dataset`: encoded rows with their targets, and how a training loop loads them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Bools, Floats, Floats32, Ints, Ints32
from bouton.network.sources import Block, DataSource, InMemorySource
from bouton.objectives.head import OutputHead, Predictions, exposed
from bouton.objectives.target import Target
from bouton.preprocessing.base import Inputs

Loader = Callable[["TrainingData", Ints32, bool], DataSource]
"""Makes a source of these rows, given whether they are for training or for validation."""
Refit = Callable[[Ints32], Floats32]
"""All rows' inputs, where those that are learned from the target know only these rows'."""


def load_from_memory(data: "TrainingData", rows: Ints32, training: bool) -> DataSource:
    return InMemorySource(Block(data.inputs[:], data.targets, data.weights, rows), training)


class TrainingData(NamedTuple):
    """All rows, as members train on them: standardised targets, and weights with a mean of 1.

    Of several targets, those that a row lacks are NaN.
    """

    inputs: Inputs
    targets: Floats32
    weights: Floats32 | None = None
    loader: Loader = load_from_memory
    digest: bytes = b""
    """A hash of any further rows that the loader gives."""
    refit: Refit | None = None
    time_share: float = 1.0

    def for_rows(self, train: Ints32) -> Self:
        """As a member that trains on these rows may see them."""
        return self._replace(inputs=self.refit(train), refit=None) if self.refit else self

    def load(self, rows: Ints32, training: bool) -> DataSource:
        return self.loader(self, rows, training)


class FullTable(NamedTuple):
    """The whole of a table that is too large for memory."""

    rows: int
    low: Floats
    high: Floats
    """The range of each output."""
    class_counts: Ints
    digest: bytes
    mean: Floats
    """Of amounts: each target's total, over that of the exposure or of the rows."""


class Dataset(NamedTuple):
    inputs: Inputs
    target: Target
    y: Floats
    weights: Floats
    """The sample weights, which count in the scores too."""
    class_weights: Floats | float = 1.0
    """A further factor on each row's weight, for training alone."""
    groups: Ints | None = None
    """Rows of one group stay in one fold."""
    time_order: Ints | None = None
    """The rows from earliest to latest, if they have such an order."""
    loader: Loader = load_from_memory
    full_table: FullTable | None = None
    """Where these rows are a sample, and the loader gives the others too."""
    groups_are_duplicates: bool = False
    scored: Bools | None = None
    """Where some rows have a duplicate in another fold: the others, which alone are scored."""
    trend_inputs: Sequence[int] = ()
    """Those that rise with the rows' date."""
    exposure: Floats | None = None
    """Where there is one, `y` and `weights` are those of `as_rates`."""
    refit: Refit | None = None
    """Where some inputs are learned from the target. In `inputs` they are out of fold."""
    time_share: float = 1.0
    """The part of a time limit that the refits have left to the members."""

    def inputs_for(self, train: Ints32) -> Inputs:
        return self.refit(train) if self.refit else self.inputs

    def inputs_after(self, later: Ints32, earlier: Ints32) -> Floats32:
        """The later rows', with the trend held at the last earlier row, as a model holds it."""
        inputs, trend = self.inputs_for(earlier)[later], list(self.trend_inputs)
        inputs[:, trend] = self.inputs[earlier[-1:]][:, trend]
        return inputs

    @property
    def training_weights(self) -> Floats:
        return self.weights * self.class_weights

    @property
    def class_counts(self) -> Ints:
        if self.full_table:
            return self.full_table.class_counts
        return np.bincount(self.y.astype(np.intp), minlength=self.target.outputs)

    def subset(self, rows: Bools) -> Self:
        """Some rows of a table in memory, in no order of time."""
        fields: dict[str, Any] = self._asdict() | {"time_order": None}
        fields |= {name: x[rows] for name, x in fields.items() if isinstance(x, np.ndarray)}
        if refit := self.refit:
            kept = as_contiguous(np.flatnonzero(rows), np.int32)
            fields |= {"inputs": refit(kept)[rows], "refit": lambda own: refit(kept[own])[rows]}
        return type(self)(**fields)

    def with_inputs(self, kept: Bools) -> Self:
        """With only these inputs, of the rows that are in memory."""
        refit = self.refit

        def narrow(inputs: Inputs) -> Floats32:
            return inputs[:].compress(kept, axis=1)

        return self._replace(
            inputs=narrow(self.inputs),
            refit=refit and (lambda rows: narrow(refit(rows))),
            loader=load_from_memory,
            trend_inputs=(),
        )

    def exposure_of(self, rows: slice | Ints | Ints32) -> Floats | None:
        return None if self.exposure is None else self.exposure[rows]

    def predictions(
        self, head: OutputHead, logits: Floats, rows: slice | Ints | Ints32
    ) -> Predictions:
        """Of these rows, in the target's own units."""
        y, weights = self.y[rows], self.weights[rows]
        if (exposure := self.exposure_of(rows)) is not None:
            weights = weights / exposure**head.objective.degree
        return head.predictions(logits, exposed(y, exposure), weights, exposure)

    def fit_head(self, rows: slice | Ints | Ints32 = slice(None)) -> OutputHead:
        return OutputHead.fit(self.target, self.y[rows], self.training_weights[rows])

    def training_data(self, head: OutputHead) -> TrainingData:
        weights = self.training_weights
        scaled = None if weights.min() == weights.max() else as_contiguous(weights / weights.mean())
        digest = self.full_table.digest if self.full_table else b""
        targets = head.training_targets(self.y)
        return TrainingData(
            self.inputs, targets, scaled, self.loader, digest, self.refit, self.time_share
        )
