"""Find out whether a table's networks would do better without their least useful columns."""

import numpy as np

from bouton.core.arrays import Floats, Ints, Ints32
from bouton.ensemble.cross_validation import Dataset, Fitted
from bouton.evaluation.importance import affordable_rows, shuffled_sums
from bouton.network.network import Network
from bouton.preprocessing.encoding import Encoding

_RANKING_ROWS, _JUDGING_ROWS = 200, 2000
# Each cut keeps this share of the columns.
_CUT = 0.75
# A cut must lower the squared error by this share, and by more than chance would.
_LEAST_GAIN = 0.01


def useful_columns(encoding: Encoding, dataset: Dataset, scouts: Fitted) -> list[Ints]:
    """The columns to keep, for each fold; or none, if all are to be kept.

    Each scout ranks the columns on its own training rows. The held-out rows decide little more than
    how many to keep: if they chose among all the columns, they could no longer give a fair score.
    """
    rng, readout = np.random.default_rng(0), scouts.ensemble.readout
    networks, most_rows = scouts.ensemble.networks, affordable_rows(encoding, scouts, _RANKING_ROWS)
    rankings = [
        _ranking(network, encoding, dataset, rng.permutation(split.learned)[:most_rows])
        for network, split in zip(networks, scouts.splits, strict=True)
    ]
    judged = [rng.permutation(split.judged)[:_JUDGING_ROWS] for split in scouts.splits]
    rows = np.concatenate(judged)
    truth, weights = dataset.truth[rows], dataset.training_weights[rows]

    def errors_with(columns: list[Ints]) -> Floats:
        sums = [
            _muted(network, encoding.unread(read)).forward(dataset.inputs[own], logits=True)
            for network, read, own in zip(networks, columns, judged, strict=True)
        ]
        return np.asarray(readout.row_errors(np.concatenate(sums), truth) * weights)

    least = whole = errors_with(rankings)
    # A column of many labels can be learned by heart, and then ranks high however useless it is.
    for column in sorted({step.column for step in encoding.steps if step.kind == "level"}):
        others = [ranking[ranking != column] for ranking in rankings]
        if len(others[0]) and _is_worth_it(least, errors := errors_with(others)):
            rankings, least = others, errors
    best = cut = rankings
    while kept := int(len(cut[0]) * _CUT):
        errors = errors_with(cut := [ranking[:kept] for ranking in cut])
        if errors.mean() < least.mean():
            best, least = cut, errors
        elif errors.mean() > (1 + 2 * _LEAST_GAIN) * least.mean():
            break
    return best if _is_worth_it(whole, least) else []


def _is_worth_it(before: Floats, after: Floats) -> bool:
    gains = before - after
    chance = 2 * gains.std() / len(gains) ** 0.5
    return bool(gains.mean() > max(_LEAST_GAIN * before.mean(), chance))


def _ranking(network: Network, encoding: Encoding, dataset: Dataset, rows: Ints32) -> Ints:
    """First the column whose shuffling moves the network's sums most."""
    inputs = dataset.inputs[rows]
    intact = network.forward(inputs, logits=True)
    moves = [np.sum((sums - intact) ** 2) for sums in shuffled_sums(network, encoding, inputs)]
    return np.argsort(moves, kind="stable")[::-1]


def _muted(network: Network, unread: np.ndarray) -> Network:
    parameters = network.parameters
    parameters["gains.0"][unread] = 0
    return Network.from_parameters(network.architecture, parameters, seed=0)
