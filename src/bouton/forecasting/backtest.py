"""Forecast the last fifth of a log from the rest, beside the forecasts that need no model."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import InputError, counted
from bouton.evaluation.conformal import FEWEST_ERRORS
from bouton.forecasting.evidence import standard_error, time_blocks
from bouton.forecasting.log import Log, numbers_at
from bouton.forecasting.predictor import COVERAGES, lessons
from bouton.forecasting.question import Cases, Question
from bouton.forecasting.rates import Rates
from bouton.objectives.metrics import Scores, score

_MOST_CASES = 200_000
# A smaller gain than this is no gain, however sure.
_LEAST_GAIN = 0.01


class Trial(NamedTuple):
    past: Log
    """All that may be learned from. It ends before the first forecast is made."""
    cases: Cases
    outcomes: Floats


def plan_trial(log: Log, question: Question) -> Trial:
    steps = np.sort(log.steps[log.observed])
    cut, nearest = int(steps[max(len(steps) * 4 // 5 - 1, 0)]), int(question.horizons[0])
    past = log.until(cut - nearest + 1)
    cases, outcomes = cases_from(log, question, cut - nearest + 1)
    taught = lessons(past, question)[0].ahead if len(past.observed) else np.zeros(0)
    if len(taught) < FEWEST_ERRORS or taught.max() < question.horizon or not len(outcomes):
        needed = math.ceil((question.horizon + nearest - 1 + FEWEST_ERRORS) / 0.8)
        raise InputError(
            f"{log.name} is too short, or has too many gaps: it has {log.target!r} for "
            f"{counted(log.length, 'step')} of {log.clock.step}. To learn and then test a forecast "
            f"{counted(question.horizon, 'step')} ahead takes {needed:,} in a row. Give a longer "
            "log or a shorter --ahead."
        )
    return Trial(past, cases, outcomes)


def cases_from(log: Log, question: Question, step: int) -> tuple[Cases, Floats]:
    """The forecasts made from this step on that the log can score, and their outcomes."""
    return question.settled(log, log.observed[log.steps[log.observed] >= step], _MOST_CASES)


def simple_forecasts(log: Log, past: Log, cases: Cases, question: Question) -> dict[str, Floats]:
    """Each baseline's estimates[case, output]. What is usual is taken from the `past` alone."""
    states, (rows, ahead) = question.states(log), cases
    now = states[rows]
    guesses = {"same as now": now}
    for label, season in log.clock.seasons().items():
        if past.length > season and not question.within:
            earlier = numbers_at(states, log.shifted(rows, -(-ahead % season)))
            guesses[f"same as a {label} before"] = np.where(np.isnan(earlier), now, earlier)
    if question.is_number:
        values = question.states(past)[past.observed]
        usual = _means(values[:, None], past.series[past.observed], len(log.labels))
        columns = {name: guess[:, None] for name, guess in guesses.items()}
        return columns | {"usual value": usual[log.series[rows]]}
    classes = np.arange(question.answer.outputs)
    taught, outcomes = lessons(past, question)
    came, rates = outcomes[:, None] == classes, Rates.learn(past, question, taught, outcomes)
    return {name: (guess[:, None] == classes) * 1.0 for name, guess in guesses.items()} | {
        "usual rate": _means(came, past.series[taught.rows], len(log.labels))[log.series[rows]],
        "usual rate, given now": rates(log, question, cases),
    }


def _means(values: np.ndarray, groups: Ints, count: int) -> Floats:
    """means[group, column]. An empty group has the mean of all."""
    sizes = np.bincount(groups, minlength=count)[:, None]
    totals = np.column_stack([np.bincount(groups, column, count) for column in values.T])
    return np.where(sizes > 0, totals / np.maximum(sizes, 1), values.mean(axis=0))


def squared_errors(question: Question, outcomes: Floats, estimates: Floats) -> Floats:
    if question.is_number:
        return np.asarray((estimates[:, 0] - outcomes) ** 2)
    came = outcomes[:, None] == np.arange(estimates.shape[1])
    return np.asarray(np.sum((estimates - came) ** 2, axis=1))


def best_in_the_past(past: Log, question: Question) -> str:
    """The baseline that one would have chosen beforehand."""
    cases, outcomes = lessons(past, question)
    rivals = simple_forecasts(past, past, cases, question)
    return min(rivals, key=lambda name: squared_errors(question, outcomes, rivals[name]).mean())


@dataclass(frozen=True)
class Verdict:
    """How the backtest went."""

    start: str
    end: str
    forecasts: int
    scores: Scores
    baselines: dict[str, Scores]
    rival: str
    """The baseline that did best."""
    result: Literal["better", "level", "worse"]
    """Against the rival. A difference that chance could make is level."""
    skill: float
    """The share of the rival's error that is gone: of its RMSE, or its Brier score."""
    coverage: dict[str, float]
    """The share of the values that fell inside each range."""


def judge(
    log: Log, trial: Trial, question: Question, forecasts: Floats, rivals: dict[str, Floats]
) -> Verdict:
    _, cases, outcomes = trial
    estimates, coverage = forecasts, {}
    if question.is_number:
        estimates, ends = forecasts[:, :1], forecasts[:, 1:].T.reshape(len(COVERAGES), 2, -1)
        for claimed, (low, high) in zip(COVERAGES, ends, strict=True):
            coverage[f"{claimed:.0%}"] = float(np.mean((low <= outcomes) & (outcomes <= high)))

    def scores(estimates: Floats) -> Scores:
        found = score(question.answer, outcomes[:, None] if coverage else outcomes, estimates)
        return {name: found[name] for name in ("rmse", "mae", "brier", "accuracy") if name in found}

    losses = {name: squared_errors(question, outcomes, rival) for name, rival in rivals.items()}
    rival = min(losses, key=lambda name: losses[name].mean())
    ours, theirs = squared_errors(question, outcomes, estimates), losses[rival]
    steps = log.steps[cases.rows] + cases.ahead
    gain = float(np.mean(theirs - ours))
    chance = 2 * standard_error(theirs - ours, time_blocks(steps, question.horizon))
    is_clear = abs(gain) > max(chance, _LEAST_GAIN * theirs.mean(), 1e-24 * np.mean(outcomes**2))
    ratio = ours.mean() / theirs.mean() if theirs.any() else 1.0
    return Verdict(
        start=log.clock.time_text(steps.min()),
        end=log.clock.time_text(steps.max()),
        forecasts=len(outcomes),
        scores=scores(estimates),
        baselines={name: scores(own) for name, own in rivals.items()},
        rival=rival,
        result=("better" if gain > 0 else "worse") if is_clear else "level",
        skill=float(1 - ratio ** (0.5 if question.is_number else 1)),
        coverage=coverage,
    )
