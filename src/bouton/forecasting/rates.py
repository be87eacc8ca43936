"""How often each class has followed each: the simple forecast that the networks must improve."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bouton.core.arrays import Floats
from bouton.forecasting.log import Log
from bouton.forecasting.question import Cases, Question, band_of


@dataclass(frozen=True)
class Rates:
    shares: Floats
    """shares[band of horizons, class now, class then]. The last class now is an unknown one."""

    @classmethod
    def learn(cls, log: Log, question: Question, cases: Cases, outcomes: Floats) -> Self:
        classes, bands = question.answer.outputs, band_of(question.horizons)
        counts = np.zeros((bands[-1] - bands[0] + 1, classes + 1, classes))
        np.add.at(counts, (*_places(log, question, cases), outcomes.astype(int)), 1)
        # One case's worth of the overall rates stands in for what was never seen.
        counts += counts.sum(axis=(0, 1)) / len(outcomes)
        return cls(counts / counts.sum(axis=2, keepdims=True))

    def __call__(self, log: Log, question: Question, cases: Cases) -> Floats:
        return np.asarray(self.shares[_places(log, question, cases)])


def _places(log: Log, question: Question, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    now = np.nan_to_num(question.states(log)[cases.rows], nan=-1).astype(int)
    return band_of(cases.ahead) - band_of(question.horizons)[0], now
