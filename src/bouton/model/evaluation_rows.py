"""`EvaluationRows`: what `evaluate` keeps of each batch, so that a large table can be scored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats
from bouton.evaluation.binning import FeatureCells, features_of
from bouton.evaluation.breakdown import leading
from bouton.evaluation.stability import DriftMeter
from bouton.files.table import Table
from bouton.objectives.head import OutputHead, Predictions, exposed
from bouton.objectives.target import Target
from bouton.preprocessing.base import Transformed
from bouton.preprocessing.encoders.base import ColumnEncoder
from bouton.preprocessing.labelled_rows import concatenate, scored_rows, target_columns
from bouton.preprocessing.labelled_table import find_column
from bouton.preprocessing.weights import sample_weights


class EvaluationRows:
    def __init__(
        self,
        target: Target,
        encoders: Sequence[ColumnEncoder],
        importance: Mapping[str, float],
        sample_weight: Any,
        meter: DriftMeter,
    ) -> None:
        self.meter, self._target, self._weights = meter, target, sample_weight
        self._encoders, self._importance = encoders, importance
        self._tables: list[Table] = []
        self._logits: list[Floats] = []
        self._exposures: list[Floats] = []
        self._leading: list[list[FeatureCells]] = []

    def add(self, rows: Transformed, logits: Floats, exposure: Floats | None) -> None:
        kept = list(self._target.names)
        if isinstance(self._weights, str):
            self._weights = find_column(rows.table, self._weights, "--sample-weight")
            kept.append(self._weights)
        self._tables.append(target_columns(rows.table, kept))
        self._logits.append(logits)
        if exposure is not None:
            self._exposures.append(exposure.copy())
        if rows.cells is not None:
            features = list(features_of(self._encoders, rows.cells, rows.table.frame))
            self.meter.add(features)
            chosen = leading(features, self._importance)
            self._leading.append([FeatureCells(encoder, cells.copy()) for encoder, cells in chosen])

    @property
    def source(self) -> str:
        return self._tables[0].name

    @property
    def has_targets(self) -> bool:
        frames, names = (table.frame for table in self._tables), self._target.names
        return any(own.count() for frame in frames for own in frame if own.name in names)

    def mean(self, head: OutputHead) -> list[float]:
        """Of each output's predictions, in all the rows."""
        predicted = exposed(head.predict(np.concatenate(self._logits)), self._exposure(slice(None)))
        table = concatenate(self._tables)
        if not table.frame.width:  # A frame without columns has no rows.
            table = replace(table, frame=pl.DataFrame({"row": np.arange(len(predicted))}))
        weights = self._sample_weights(table)
        means: list[float] = np.average(predicted, 0, weights).tolist()
        return means

    def _sample_weights(self, table: Table) -> Floats:
        given = self._weights
        return sample_weights(table, table.frame[given] if isinstance(given, str) else given)

    def _exposure(self, rows: Bools | slice) -> Floats | None:
        return np.concatenate(self._exposures)[rows] if self._exposures else None

    def labelled(self, head: OutputHead) -> tuple[Predictions, list[FeatureCells]]:
        """The predictions and the leading features of the rows that have a target and a weight."""
        table = concatenate(self._tables)
        kept, y, weights = scored_rows(self._target, table, self._sample_weights(table))
        features = [
            FeatureCells(parts[0].encoder, np.concatenate([own.cells for own in parts])[kept])
            for parts in zip(*self._leading, strict=True)
        ]
        logits = np.concatenate(self._logits)[kept]
        return head.predictions(logits, y, weights, self._exposure(kept)), features
