"""The finishing step that readies a model of a table for rows unlike those of training."""

from dataclasses import replace

import numpy as np

from bouton.core.arrays import Floats
from bouton.ensemble.cross_validation import CrossValidated
from bouton.evaluation.covariate_shift import Marginal
from bouton.evaluation.sensitivity import columns_that_matter
from bouton.evaluation.trends import Trends
from bouton.model.model import Model
from bouton.objectives.bounds import evident_bounds
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.table import table_preprocessor


def prepare_for_new_rows(
    cells: Floats, dataset: Dataset, model: Model, result: CrossValidated
) -> None:
    """Hold the members to the training range, and add trends, bounds and the limits to warn at."""
    preprocessor, ensemble, rows = table_preprocessor(model.intake), model.ensemble, result.rows
    encoding, head, answers = preprocessor.encoding.clamped(), ensemble.head, result.out_of_fold
    if not len(rows):  # Too few to hold out.
        rows, logits = np.arange(len(dataset.y), dtype=np.int32), ensemble.logits(dataset.inputs)
        answers = dataset.predictions(head, logits, rows)
    held_out, trends = cells[:, rows], None
    columns = columns_that_matter(encoding, ensemble, held_out, answers)
    if head.objective.numeric:
        worse_later = result.time_split if model.summary.latest_is_worse else None
        trends = Trends.fit(encoding, ensemble, held_out, answers, columns, worse_later)
        low, high = evident_bounds(model.target, dataset.y)
        # A large table's other rows may break a bound that its sample shows.
        low, high = np.where(low > head.low, -np.inf, low), np.where(high < head.high, np.inf, high)
        ensemble = replace(ensemble, head=replace(head, low=low, high=high))
    encoders = [
        encoder.with_limits(own, matters=index in columns)
        for index, (encoder, own) in enumerate(zip(encoding.columns, cells, strict=False))
    ]
    columns += range(encoding.features, len(encoders))  # Any exposure.
    marginals = [Marginal.of(index, encoders[index], cells[index]) for index in columns]
    model.intake = replace(preprocessor, encoding=Encoding(encoders, encoding.steps))
    model.ensemble, model.trends, model.marginals = ensemble, trends, [*filter(None, marginals)]
