"""Backward feature elimination, on networks that are trained already."""

import numpy as np

from bouton.core.arrays import Bools, Floats, Floats32, Ints
from bouton.ensemble.cross_validation import CrossValidated
from bouton.ensemble.ensemble import Ensemble
from bouton.ensemble.permutation import affordable_rows, permuted_logits
from bouton.network.architecture import INPUT_SCALE
from bouton.network.network import Network
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoding import Encoding

_RANKING_ROWS, _VALIDATION_ROWS = 200, 2000
# Each step keeps this share of the columns.
_KEPT = 0.75
# Dropping columns must lower the error by this share, and by two standard errors.
_LEAST_GAIN = 0.01


def select_features(encoding: Encoding, dataset: Dataset, result: CrossValidated) -> list[Ints]:
    """The columns to keep, for each fold; or nothing, if all are to be kept.

    Each fold ranks the columns on its own training rows. The validation rows decide little more
    than how many to keep: if they chose among all the columns, their score would be optimistic.
    """
    rng, ensemble = np.random.default_rng(0), result.ensemble
    most_rows = affordable_rows(encoding, result.by_fold, _RANKING_ROWS)
    rankings = [
        _ranking(own, encoding, dataset.inputs[rng.permutation(split.train)[:most_rows]])
        for own, split in zip(result.by_fold, result.splits, strict=True)
    ]
    validation = [rng.permutation(split.validation)[:_VALIDATION_ROWS] for split in result.splits]
    rows = np.concatenate(validation)
    y, weights = dataset.y[rows], dataset.training_weights[rows]

    def errors_with(columns: list[Ints]) -> Floats:
        logits = [
            _masked(network, encoding.mask(kept)).forward(dataset.inputs[own], logits=True)
            for network, kept, own in zip(ensemble.networks, columns, validation, strict=True)
        ]
        return np.asarray(ensemble.head.errors(np.concatenate(logits), y) * weights)

    least = with_all = errors_with(rankings)
    # A column of many labels can be memorised, and then ranks high however useless it is.
    for column in sorted(
        {step.column for step in encoding.steps if step.is_embedded and step.kind != "curve"}
    ):
        others = [ranking[ranking != column] for ranking in rankings]
        if len(others[0]) and _is_significant(least, errors := errors_with(others)):
            rankings, least = others, errors
    best = subset = rankings
    while kept := int(len(subset[0]) * _KEPT):
        errors = errors_with(subset := [ranking[:kept] for ranking in subset])
        if errors.mean() < least.mean():
            best, least = subset, errors
        elif errors.mean() > (1 + 2 * _LEAST_GAIN) * least.mean():
            break
    return best if _is_significant(with_all, least) else []


def _is_significant(before: Floats, after: Floats) -> bool:
    gains = before - after
    return bool(
        gains.mean() > max(_LEAST_GAIN * before.mean(), 2 * gains.std() / len(gains) ** 0.5)
    )


def _ranking(ensemble: Ensemble, encoding: Encoding, inputs: Floats32) -> Ints:
    """First the column whose permutation moves the logits most."""
    intact = ensemble.logits(inputs)
    moves = [
        np.sum((logits - intact) ** 2) for logits in permuted_logits(ensemble, encoding, inputs)
    ]
    return np.argsort(moves, kind="stable")[::-1]


def _masked(network: Network, kept: Bools) -> Network:
    parameters = network.parameters
    parameters[INPUT_SCALE][~kept] = 0
    return Network.from_parameters(network.architecture, parameters, seed=0)
