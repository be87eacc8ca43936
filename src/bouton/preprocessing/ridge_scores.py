"""Add the ridge scores of texts and images to an encoding, and refit them for each split."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Floats32, Ints32
from bouton.preprocessing.dataset import Dataset, Refit
from bouton.preprocessing.encoders.projected import ProjectedEncoder
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.steps import component_steps
from bouton.preprocessing.text.ridge import CrossFittedRidge, RidgeData


class _Scorer(NamedTuple):
    column: int
    ridge: CrossFittedRidge
    penalty: float
    factor: float
    """By which the column's cells exceed the ridge's predictions."""


def with_ridge_scores(
    encoding: Encoding,
    cells: Floats,
    dataset: Dataset,
    features: pl.DataFrame,
    penalties: Mapping[str, float],
    is_sample: bool = False,
) -> tuple[Encoding, Floats, Dataset]:
    """The scores become each such column's last components. These rows' own are out of fold.

    If the rows are a sample, all folds share one encoding of the whole table. So the ridge is
    fitted to half of them, and the model is scored on the other half alone.
    """
    columns, steps = list(encoding.columns), list(encoding.steps)
    others = [
        n for n, s in enumerate(steps) if not (s.is_embedded or s.column in encoding.projected)
    ]
    covariates = dataset.inputs[:][:, others]
    data = RidgeData.of(dataset.y, dataset.training_weights, covariates, dataset.groups)
    is_fitted = data.groups <= data.groups.max() // (2 if is_sample else 1)
    rows = np.flatnonzero(is_fitted)
    targets, scorers, parts = data.centred(rows), [], [cells[: len(columns)]]
    for index in encoding.projected:
        encoder = cast(ProjectedEncoder, columns[index])
        values, penalty = features[encoder.name], penalties.get(encoder.name)
        if penalty is None:
            trial, left = data.for_trial()
            penalty = encoder.ridge(values, trial).best_penalty(left)[0]
        ridge = encoder.ridge(values, data)
        coefficients, predicted = ridge.cross_fit(rows, targets, penalty)
        scored, factor = encoder.with_directions(coefficients)
        scores = predicted.T.astype(float) * factor
        parts.append(components := np.vstack([cells[encoding.cells_of[index][1:]], scores]))
        of_targets = scores[: data.targets.shape[1]]
        columns[index] = scored.with_centroids(components, of_targets)
        steps += component_steps(index, scores, first=encoder.component_count + 1)
        scorers.append(_Scorer(index, ridge, penalty, factor))
    encoding, cells = Encoding(columns, steps), np.vstack(parts)
    inputs = encoding.inputs(cells)
    if is_sample:
        return encoding, cells, dataset._replace(inputs=inputs, scored=~is_fitted)
    refit = _refit(encoding, cells, inputs, data, scorers)
    return encoding, cells, dataset._replace(inputs=inputs, refit=refit)


def _refit(
    encoding: Encoding, cells: Floats, inputs: Floats32, data: RidgeData, scorers: list[_Scorer]
) -> Refit:
    """Every round asks for the same splits, so it caches their scores, though not all inputs."""
    score_cells = [encoding.cells_of[scorer.column][-data.outputs :] for scorer in scorers]
    changed = np.flatnonzero(np.isin(encoding.step_cells, score_cells))
    scores_alone = Encoding(encoding.columns, [encoding.steps[number] for number in changed])

    @cache
    def score_inputs(key: bytes) -> Floats32:
        rows, own = np.frombuffer(key, np.int32), cells.copy()
        targets = data.centred(rows)
        for places, (_, ridge, penalty, factor) in zip(score_cells, scorers, strict=True):
            own[places] = ridge.cross_fit(rows, targets, penalty)[1].T * factor
        return scores_alone.inputs(own)

    def refit(rows: Ints32) -> Floats32:
        own = inputs.copy()
        own[:, changed] = score_inputs(rows.tobytes())
        return own

    return refit
