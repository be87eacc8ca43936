"""Find out whether a table's networks would do better without their least useful columns."""

import numpy as np

from bouton.columns.encoding import Encoding
from bouton.models.fitting import Fitted, Lesson
from bouton.models.folds import Codes
from bouton.models.importance import affordable_rows, shuffled_sums
from bouton.models.target import Reals
from bouton.network.network import Network
from bouton.network.sources import Indices

_RANKING_ROWS, _JUDGING_ROWS = 200, 2000
# Each cut keeps this share of the columns.
_CUT = 0.75
# A cut must lower the squared error by this share, and by more than chance would.
_LEAST_GAIN = 0.01


def useful_columns(encoding: Encoding, lesson: Lesson, scouts: Fitted) -> list[Codes]:
    """The columns to keep, for each fold; or none, if all are to be kept.

    Each scout ranks the columns on its own training rows. The held-out rows decide only how many
    to keep: if they chose among the columns, they could no longer give a fair score.
    """
    rng, readout, count = np.random.default_rng(0), scouts.ensemble.readout, len(encoding.columns)
    networks, most_rows = scouts.ensemble.networks, affordable_rows(encoding, scouts, _RANKING_ROWS)
    rankings = [
        _ranking(network, encoding, lesson, rng.permutation(split.learned)[:most_rows])
        for network, split in zip(networks, scouts.splits, strict=True)
    ]
    judged = [rng.permutation(split.judged)[:_JUDGING_ROWS] for split in scouts.splits]
    rows = np.concatenate(judged)
    truth, weights = lesson.truth[rows], lesson.training_weights[rows]

    def errors_with(kept: int) -> Reals:
        sums = [
            _muted(network, encoding.unread(ranking[:kept])).answer(lesson.inputs[own], sums=True)
            for network, ranking, own in zip(networks, rankings, judged, strict=True)
        ]
        return np.asarray(readout.row_errors(np.concatenate(sums), truth) * weights)

    best, kept = count, count
    least = whole = errors_with(count)
    while kept := int(kept * _CUT):
        errors = errors_with(kept)
        if errors.mean() < least.mean():
            best, least = kept, errors
        elif errors.mean() > (1 + 2 * _LEAST_GAIN) * least.mean():
            break
    return [ranking[:best] for ranking in rankings] if _is_worth_it(whole, least) else []


def _is_worth_it(before: Reals, after: Reals) -> bool:
    gains = before - after
    chance = 2 * gains.std() / len(gains) ** 0.5
    return bool(gains.mean() > max(_LEAST_GAIN * before.mean(), chance))


def _ranking(network: Network, encoding: Encoding, lesson: Lesson, rows: Indices) -> Codes:
    """First the column whose shuffling moves the network's sums most."""
    inputs = lesson.inputs[rows]
    intact = network.answer(inputs, sums=True)
    moves = [np.sum((sums - intact) ** 2) for sums in shuffled_sums(network, encoding, inputs)]
    return np.argsort(moves, kind="stable")[::-1]


def _muted(network: Network, unread: np.ndarray) -> Network:
    parameters = network.parameters
    parameters["gains.0"][unread] = 0
    return Network.from_parameters(network.architecture, parameters, seed=0)
