"""Score a model on new rows, and measure their drift."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats
from bouton.core.notices import warn
from bouton.evaluation.binning import FeatureCells, features_of
from bouton.evaluation.breakdown import Breakdown, leading
from bouton.evaluation.evaluation import Evaluation
from bouton.evaluation.stability import DriftMeter
from bouton.files.table import Table, find_column
from bouton.model.base import BaseModel
from bouton.objectives.head import OutputHead, Predictions, exposed
from bouton.preprocessing.base import Transformed
from bouton.preprocessing.labelled_rows import concatenate, scored_rows, target_columns
from bouton.preprocessing.weights import sample_weights


def evaluate_rows(
    model: BaseModel, data: Any, **options: Any
) -> tuple[Evaluation, Predictions | None]:
    """As `Model.evaluate`, with the predictions that were scored."""
    rows, head = _EvaluationRows(model, data, options), model.ensemble.head
    drift = rows.meter.drift()
    if drift and not rows.has_targets:
        text = "There is no {target:list} in {name}, so there are no scores, only the drift."
        warn(text, target=model.target.names, name=rows.source)
        return Evaluation(drift=drift, mean_prediction=rows.mean(head)), None
    predictions, features = rows.labelled(head)
    breakdown = Breakdown.of(model.target, predictions, features, fewest=1)
    found = model.score_predictions(predictions)
    return replace(found, breakdown=breakdown, drift=drift), predictions


def predict_labelled(model: BaseModel, data: Any, **options: Any) -> Predictions:
    """Only for those rows that have a target."""
    return _EvaluationRows(model, data, options).labelled(model.ensemble.head)[0]


class _EvaluationRows:
    """The little that is kept of each batch, so that a large table can be scored."""

    def __init__(self, model: BaseModel, data: Any, options: dict[str, Any]) -> None:
        self._target, self._weights = model.target, options.pop("sample_weight", None)
        self._encoders, self._importance = model.intake.encoders, model.importance
        self.meter = DriftMeter(self._encoders, model.histograms, model.intake.missing_shares)
        self._tables: list[Table] = []
        self._logits: list[Floats] = []
        self._exposures: list[Floats] = []
        self._leading: list[list[FeatureCells]] = []
        for batch, logits in model.batch_logits(data, options, labelled=True):
            self._add(batch, logits, model.exposure(batch.cells))

    def _add(self, rows: Transformed, logits: Floats, exposure: Floats | None) -> None:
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
