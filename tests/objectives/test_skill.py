import numpy as np
import pytest

from bouton.evaluation.evaluation import Evaluation
from bouton.evaluation.report import verdict
from bouton.forecasting.backtest import BacktestResult
from bouton.objectives.head import Predictions
from bouton.objectives.regression import Regression
from bouton.objectives.target import Target


def evaluated(y, predicted):
    predictions = Predictions(y[:, None], predicted[:, None], np.ones(len(y)))
    return Evaluation.of(Target(Regression(), ("y",)), predictions, y.mean(keepdims=True))


@pytest.mark.parametrize(("rows", "tail"), [(15, 0.1), (60, 1.5), (1000, 3)])
def test_a_good_fit_has_skill(rows, tail):
    rng, found = np.random.default_rng(0), []
    for _ in range(100):
        signal = rng.normal(size=rows)
        y = np.exp(tail * (signal + rng.normal(0, 0.1, rows)))
        # No held-out prediction reaches the largest value, which its model never saw.
        found.append(evaluated(y, np.exp(tail * signal).clip(max=np.sort(y)[-2])).has_skill)
    assert np.mean(found) > 0.95


@pytest.mark.parametrize("rows", [10, 30, 300])
@pytest.mark.parametrize("tail", [0.1, 2])
def test_luck_on_noise_has_none(rows, tail):
    draws = np.exp(tail * np.random.default_rng(0).normal(size=(400, 2, rows)))
    found = [evaluated(y, 0.8 * y.mean() + 0.2 * other).has_skill for y, other in draws]
    assert np.mean(found) < 0.02


@pytest.mark.parametrize(
    ("ratio", "words"),
    [
        (0.25, "is 75% lower than the baseline's."),
        (0.996, "is 0.4% lower than the baseline's, which is a trifle."),
        (1.5, "is 50% higher than the baseline's, so it is no better."),
    ],
)
def test_a_verdict_gives_the_size_of_the_gap(ratio, words):
    y = np.linspace(-1, 1, 50)
    found = evaluated(y, y * (1 - ratio))
    assert verdict(found.scores, found.baseline, found.has_skill).endswith(words)


def test_so_does_that_on_a_forecast():
    result = BacktestResult("", "", 9, {}, {}, "same as now", "level", 0.3, {"80%": 0.8})
    assert result.gap == "its error is 30% lower, which may be chance"
