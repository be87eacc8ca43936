"""The table model inside the hybrid. No other forecasting code reaches into `Model`."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Floats32, Ints
from bouton.files.schema import ColumnSchema
from bouton.forecasting.task import TrainingOptions
from bouton.model.finishing import Extras
from bouton.model.model import Model
from bouton.model.table_plan import plan_table
from bouton.objectives.target import Target
from bouton.preprocessing.labelled_table import LabelledTable
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.table import table_preprocessor


class FeatureTable(NamedTuple):
    source: str
    frame: pl.DataFrame
    cased: Collection[str]
    """The columns whose labels differ by case."""


def fit(
    features: FeatureTable, target: Target, y: Floats, groups: Ints, options: TrainingOptions
) -> tuple[Model, Floats]:
    """A model cross-validated by group, and its out-of-fold predictions[row, output]."""
    varying = [v.name for v in features.frame if v.ne_missing(v.first()).any()]
    frame = features.frame[varying or features.frame.columns[:1]]
    schema = {
        name: ColumnSchema(
            "text" if dtype == pl.String else "number", keep_case=name in features.cased
        )
        for name, dtype in frame.schema.items()
    }
    table = LabelledTable(
        source=features.source,
        features=frame,
        target=target,
        y=y,
        weights=np.ones(len(y)),
        schema=schema,
        positions=tuple(frame.columns),
        groups=groups,
    )
    # The statistical baseline follows the trends, so the correction to it must not.
    plan = plan_table(table, DataOptions(), options.network, options.seed, Extras.NONE)
    model = plan.train(options.threads, options.progress)
    assert model.answers is not None
    return model, model.answers.predicted


def predict(
    model: Model, features: FeatureTable, threads: int | None
) -> tuple[Floats, Floats | None]:
    """The predictions[row, output] and, in regression, the scale of each row's intervals."""
    inputs = _transform(model, features)
    logits = model.ensemble.logits(inputs, threads)
    scales = model.ranges.scales(inputs, logits) if model.ranges else None
    return model.ensemble.head.predict(logits), scales


def interval_quantiles(model: Model, coverages: Sequence[float]) -> Floats:
    """The lower and upper end of each interval, in units of a row's scale."""
    assert model.ranges is not None
    return np.ravel([model.ranges.offsets(coverage) for coverage in coverages])


def _transform(model: Model, features: FeatureTable) -> Floats32:
    encoding = table_preprocessor(model.intake).encoding
    return encoding.inputs(encoding.cells(features.frame, features.source))
