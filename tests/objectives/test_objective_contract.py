"""What every `Objective` must do. A registered one joins these tests by itself."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from oracles import run_onnx

import bouton
from bouton.core.wording import score_name, score_text
from bouton.export.graph import Graph
from bouton.objectives.head import OutputHead
from bouton.objectives.metrics import one_hot
from bouton.objectives.registry import OBJECTIVES, find_objective
from bouton.objectives.regression import Quantile
from bouton.objectives.target import Target
from bouton.objectives.task_detection import infer_target

ROWS = 300
X = np.random.default_rng(0).random((ROWS, 2))


@pytest.fixture(params=OBJECTIVES)
def labels(request):
    """A frame of targets that follow from X, and its `Target`."""
    objective = request.param()
    if objective.numeric:
        frame = pl.DataFrame({"a": 1 + 9 * X[:, 0], "b": 500 * (1 + X[:, 1])})
    elif objective.exclusive:
        frame = pl.DataFrame({"a": np.array(["low", "mid", "top"])[(3 * X[:, 0] ** 2).astype(int)]})
    else:
        frame = pl.DataFrame({"a": X[:, 0] > 0.7, "b": np.where(X[:, 1] > 0.4, "yes", "no")})
    return frame, replace(infer_target(frame, objective.task), objective=objective)


def test_the_prior_is_the_best_constant(labels):
    frame, target = labels
    y, weights = target.encode(frame), X[:, 1]
    head = OutputHead.fit(target, y, weights)
    assert head.predict(head.prior) == pytest.approx(target.mean(y, weights))
    if target.objective.fits_mean:
        expected = np.average(head.ideal(y), axis=0, weights=weights)
        assert head.ideal(head.predict(head.prior[None]))[0] == pytest.approx(expected)
    logits, steps = np.tile(head.prior, (ROWS, 1)), 0.01 * np.eye(target.outputs)
    least = head.mean_error(logits, y, weights)
    assert all(head.mean_error(logits + step, y, weights) > least for step in (*steps, *-steps))


def test_the_slopes_of_the_loss_agree_with_finite_differences(labels):
    frame, target = labels
    ideal = OutputHead.fit(target, y := target.encode(frame), None).ideal(y)
    logits, direction = np.random.default_rng(0).normal(size=(2, *ideal.shape))
    up, down = (
        target.objective.summed_loss(logits + step * direction, ideal, X[:, 1])
        for step in (1e-7, -1e-7)
    )
    assert (up[0] - down[0]) / 2e-7 == pytest.approx(np.sum(up[1] * direction), rel=1e-4)


def test_perfect_predictions_decode_to_the_targets(labels):
    frame, target = labels
    perfect = one_hot(target.encode(frame), target.outputs).astype(float)
    decoded = target.decode(perfect).reshape(ROWS, -1)
    assert list(map(tuple, decoded.tolist())) == frame.rows()


def test_a_weight_counts_as_repeated_rows_in_every_score(labels):
    frame, target = labels
    y, rng = target.encode(frame), np.random.default_rng(1)
    head, weights = OutputHead.fit(target, y, None), rng.integers(1, 4, ROWS)
    predicted = head.predict(rng.normal(size=(ROWS, target.outputs)))
    scores = target.scores(y, predicted, weights.astype(float))
    assert scores == pytest.approx(
        target.scores(y.repeat(weights, 0), predicted.repeat(weights, 0))
    )
    assert target.objective.main_metric in scores
    assert len(target.objective.output_scores(y, predicted, np.ones(ROWS))) == target.outputs


def test_every_metric_has_a_name_and_a_format(labels):
    frame, target = labels
    y = target.encode(frame)
    predicted = OutputHead.fit(target, y, None).predict(np.zeros((ROWS, target.outputs)))
    parts = target.objective.output_scores(y, predicted, np.ones(ROWS))
    for scores in target.scores(y, predicted), *parts:
        assert all(score_name(name) and score_text(name, value) for name, value in scores.items())


def test_onnx_agrees_even_on_extreme_logits(labels):
    frame, target = labels
    head = OutputHead.fit(target, target.encode(frame), None)
    logits = np.random.default_rng(2).normal(size=(3, 3, target.outputs)) * [[1], [30], [600]]
    logits, graph = logits.reshape(9, -1), Graph(["logits"])
    predicted = head.predict_onnx(graph.input("logits", logits, logits.shape[1:], meaning=""))
    assert run_onnx(graph, predicted) == pytest.approx(head.predict(logits))
    decided = run_onnx(graph, target.objective.decide_onnx(predicted))
    assert decided == pytest.approx(target.objective.decide(head.predict(logits)))


def test_the_head_survives_json(labels):
    frame, target = labels
    head = OutputHead.fit(target, target.encode(frame), None)
    loaded = OutputHead.from_json(json.loads(json.dumps(head.to_json())))
    np.testing.assert_equal(vars(loaded), vars(head))


def test_its_loss_trains_a_model_that_beats_the_baseline(labels):
    frame, target = labels
    objective = target.objective
    loss = {"loss": objective.loss} if objective.numeric else {}
    model = bouton.train(X, labels=frame, task=target.task, effort="low", hidden=16, **loss)
    assert model.target.objective == objective
    error = objective.main_metric if objective.numeric else "brier"
    assert model.scores[error] < 0.3 * model.baseline[error]


def test_only_an_objective_that_is_not_the_default_saves_its_loss():
    assert "loss" not in Target(find_objective("regression"), ("a",)).to_json()
    target = Target(find_objective("regression", "quantile", quantile=0.9), ("a",))
    assert target.task == "regression"
    for record in target, OutputHead.fit(target, X[:, :1], None):
        loaded = type(record).from_json(json.loads(json.dumps(record.to_json())))
        assert loaded.objective == Quantile(0.9)
    with pytest.raises(bouton.InputError, match="cross_entropy"):
        find_objective("classification", "quantile")
