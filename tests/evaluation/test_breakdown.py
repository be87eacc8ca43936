"""Curves, segments and residuals against scikit-learn and Polars, and what they must not show."""

import json

import numpy as np
import polars as pl
import pytest
from examples import QUICK, houses, sales
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

import bouton
from bouton.evaluation.binning import FeatureCells, bin_of, pooled, round_cuts
from bouton.evaluation.breakdown import Breakdown
from bouton.evaluation.evaluation import Evaluation
from bouton.evaluation.segments import Comparison
from bouton.objectives.classification import Classification, Multilabel
from bouton.objectives.head import Predictions
from bouton.objectives.regression import Regression
from bouton.objectives.target import Target
from bouton.preprocessing.encoders.base import EncodingOptions, TrainingColumn
from bouton.preprocessing.encoders.categories import CategoryEncoder
from bouton.preprocessing.encoders.numbers import NumberEncoder

AMOUNT = Target(Regression(), ("y",))
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def classes(count, **more):
    return Target(Classification(), ("y",), (tuple("abcd"[:count]),), **more)


def drawn(shares, rows=3000):
    """Calibrated probabilities with ties, and uneven weights."""
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(4 * np.array(shares), rows).round(3) + 1e-3
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    y = (rng.random((rows, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    return Predictions(y * 1.0, probabilities, rng.uniform(0.2, 3, rows))


def numbers(values):
    return FeatureCells(
        *NumberEncoder.fit(TrainingColumn(pl.Series("x", values)), EncodingOptions())
    )


@pytest.mark.parametrize("positive", [0, 1])
def test_two_classes_are_ranked_as_scikit_learn_ranks_them(positive):
    target, found = classes(2, positive_index=positive), drawn([0.05, 0.95])
    y, p, weights = (
        found.y == positive,
        found.predicted[:, positive],
        {"sample_weight": found.weights},
    )
    scored = Evaluation.of(target, found, np.array([0.05, 0.95]))
    precision = metrics.average_precision_score(y, p, **weights)
    assert scored.scores["average_precision"] == pytest.approx(precision)
    constant = metrics.average_precision_score(y, 0 * p, **weights)
    assert scored.baseline["average_precision"] == pytest.approx(constant)

    (curve,) = Breakdown.of(target, found).curves
    exact = np.transpose(metrics.roc_curve(y, p, drop_intermediate=False, **weights)[:2])
    exact_precision = np.transpose(metrics.precision_recall_curve(y, p, **weights)[:2])
    for own, all_points in [
        (np.c_[curve.false_positive_rate, curve.recall], exact),
        (np.c_[curve.precision, curve.recall][1:], exact_precision),
    ]:
        assert np.abs(own[:, None] - all_points).max(axis=2).min(axis=1).max() < 1e-4
    area = metrics.auc(curve.false_positive_rate, curve.recall)
    assert area == pytest.approx(metrics.roc_auc_score(y, p, **weights), abs=0.003)


def test_more_classes_and_labels_are_ranked_one_against_the_rest():
    found = drawn([0.7, 0.25, 0.05])
    held, weights = np.eye(3)[found.y.astype(int)], {"sample_weight": found.weights}
    auc = metrics.roc_auc_score(held, found.predicted, **weights)
    precisions = metrics.average_precision_score(held, found.predicted, average=None, **weights)
    labels = Target(Multilabel(), tuple("abc"), ((0, 1),) * 3)
    for target, y, prefix in (classes(3), found.y, "macro_"), (labels, held, ""):
        scored = Evaluation.of(target, found._replace(y=y), held.mean(axis=0))
        assert list(scored.headline.items())[:2] == [
            (f"{prefix}auc", pytest.approx(auc)),
            (f"{prefix}average_precision", pytest.approx(precisions.mean())),
        ]
        each = [own["average_precision"] for own in scored.parts.values()]
        assert each == pytest.approx(precisions)


def test_the_confusion_matrix_counts_the_weights():
    found = drawn([0.5, 0.3, 0.2])
    weights = found.weights / found.weights.mean()
    exact = metrics.confusion_matrix(found.y, found.predicted.argmax(1), sample_weight=weights)
    assert Breakdown.of(classes(3), found).confusion.counts == exact.round().tolist()


def test_segments_are_weighted_means_with_rare_new_and_missing_labels():
    model, rng = bouton.train(houses(), "price", **QUICK), np.random.default_rng(0)
    labels = ["north"] * 200 + ["south"] * 150 + ["old town"] * 4 + ["harbour"] * 26 + [None] * 20
    rows = houses(seed=1).with_columns(district=pl.Series(labels), w=rng.uniform(1, 2, 400))
    found = model.evaluate(rows, sample_weight="w")
    rows = rows.with_columns(guess=model.predict(rows))
    error = metrics.root_mean_squared_error(rows["price"], rows["guess"], sample_weight=rows["w"])
    assert found.scores["rmse"] == pytest.approx(error)
    beside = model.evaluate(rows.drop("price"), labels=rows["price"], sample_weight=rows["w"])
    assert beside == found

    name = pl.col("district").replace(["old town", "harbour"], "(rare)").fill_null("(missing)")
    means = (pl.col("price", "guess") * pl.col("w")).sum() / pl.col("w").sum()
    (own,) = (own for own in found.breakdown.segments if own.column == "district")
    assert own.names == ["south", "north", "(rare)", "(missing)"]
    for label, *expected in rows.group_by(name).agg(pl.len(), means).rows():
        index = own.names.index(label)
        assert [own.rows[index], own.actual[index], own.predicted[index]] == pytest.approx(expected)


@pytest.mark.parametrize("loss", ["poisson", "log", "quantile"])
def test_each_loss_compares_what_it_predicts(loss):
    rows = houses(600).with_columns(years=np.random.default_rng(0).uniform(0.2, 2, 600))
    rows = rows.with_columns(pl.col("price") * pl.col("years"))
    options = {"quantile": 0.8} if loss == "quantile" else {}
    model = bouton.train(rows, "price", loss=loss, exposure="years", **options, **QUICK)
    found = model.evaluate(rows).breakdown
    rows, both = rows.with_columns(guess=model.predict(rows)), pl.col("price", "guess")
    means = {
        "poisson": [both.sum() / pl.col("years").sum()],
        "log": [(both / pl.col("years")).log().mean().exp()],
        "quantile": [(pl.col("price") < pl.col("guess")).mean(), pl.lit(0.8)],
    }[loss]
    (own,) = (own for own in found.segments if own.column == "district")
    for label, *expected in rows.group_by("district").agg(means).rows():
        index = own.names.index(label)
        assert [own.actual[index], own.predicted[index]] == pytest.approx(expected)
    if loss == "poisson":
        ranked = rows.sort(pl.col("guess") / pl.col("years"), descending=True)
        exact = [ranked[name].cum_sum() / ranked[name].sum() for name in ("years", "price")]
        (gain,) = found.gains
        assert gain.recall[1:] == pytest.approx(np.interp(gain.called[1:], *exact), abs=1e-5)


def test_a_new_cutoff_moves_the_confusion_matrix_of_a_loaded_model(tmp_path):
    model = bouton.train(sales(), "dear", **QUICK)
    model.save(tmp_path / "model.bouton")
    loaded = bouton.load(tmp_path / "model.bouton")
    loaded.cutoff = 0.02
    exact = metrics.confusion_matrix(model.answers.y, model.answers.predicted[:, 1] >= 0.02)
    found = loaded.summary.held_out
    assert (found.breakdown.confusion.counts, found.cutoff) == (exact.tolist(), 0.02)
    assert found.breakdown.segments == model.summary.held_out.breakdown.segments


def test_validation_rows_are_the_ones_broken_down():
    later = houses(150, seed=1)
    model = bouton.train(houses(), "price", validation=later, **QUICK)
    saved, exact = model.summary.held_out.breakdown, model.evaluate(later).breakdown
    assert (saved.calibration, saved.residuals) == (exact.calibration, exact.residuals)
    for rounded, own in zip(saved.segments, exact.segments, strict=True):
        assert (rounded.rows, rounded.predicted) == (own.rows, own.predicted)
        moved = np.abs(np.subtract(rounded.actual, own.actual))
        assert (moved <= np.subtract(own.high, own.low) / 10).all()


def test_two_segments_that_differ_by_one_row_do_not_give_its_target_away():
    rng, place, misses = np.random.default_rng(0), np.arange(400), []
    for seed in range(8):
        y = rng.normal(size=400)
        rows = {"a": place < 200, "b": place < 201, "y": y + (place < 200)}
        model = bouton.train(rows, "y", hidden=4, epochs=30, seed=seed)
        a, b = sorted(model.summary.held_out.breakdown.segments, key=lambda own: own.column)
        assert (a.rows[1], b.rows[1]) == (200, 201)
        misses.append(201 * b.actual[1] - 200 * a.actual[1] - y[200])
    assert np.mean(np.abs(misses)) > 0.4  # Half of what guessing 0 would miss by.


def test_a_share_has_wilsons_interval():
    found = drawn([0.9, 0.1])._replace(weights=np.ones(3000))
    (own,) = Breakdown.of(classes(2), found).calibration
    for rows, share, *ends in zip(own.rows, own.actual, own.low, own.high, strict=True):
        exact = binomtest(round(rows * share), rows).proportion_ci(method="wilson")
        assert ends == pytest.approx(exact, abs=1e-4)


@pytest.mark.parametrize("noise", ["normal", "claims", "classes"])
def test_a_right_model_is_seldom_called_off_and_its_intervals_hold(noise):
    rng, alarms, held = np.random.default_rng(0), 0, []
    for _ in range(100):
        x = rng.random(1500)
        mean = 0.05 + 0.2 * x
        y = {
            "normal": rng.normal(mean, x),
            "claims": rng.poisson(mean) * rng.gamma(2, 0.5, 1500),
            "classes": (rng.random(1500) < mean) * 1.0,
        }[noise]
        measure = "share" if noise == "classes" else "mean"
        compared = Comparison.between("y", measure, y, mean, rng.uniform(0.5, 2, 1500))
        own = compared.by_column(numbers(x))
        alarms += any(own.is_off)
        held += list(np.less_equal(own.low, own.predicted) & np.less_equal(own.predicted, own.high))
    assert alarms <= 2
    assert 0.93 < np.mean(held) < 0.98


def test_among_many_labels_a_rare_one_that_is_off_is_shown():
    rng = np.random.default_rng(0)
    labels = pl.Series("shop", [*map(str, rng.integers(100, size=8000)), *["odd"] * 15])
    y = rng.normal(size=len(labels)) + 3 * (labels == "odd").to_numpy()
    feature = FeatureCells(*CategoryEncoder.fit(TrainingColumn(labels), EncodingOptions()))
    own = Comparison.between("y", "mean", y, 0 * y, np.ones(len(y))).by_column(feature)
    assert np.array(own.names)[own.is_off].tolist() == ["odd"]
    assert sum(own.rows) == len(y)


def test_ranges_are_named_for_what_they_hold():
    x = np.r_[np.zeros(500), np.arange(1, 501), [np.nan] * 3]
    ones = np.ones(len(x))
    own = Comparison.between("y", "mean", ones.cumsum(), ones, ones).by_column(numbers(x))
    assert (own.names[0], own.rows[0]) == ("0", 500)
    assert own.names[-1].endswith("and over or (missing)")
    for name, rows in zip(own.names[1:-1], own.rows[1:-1], strict=True):
        low, high = map(int, name.split(" to "))
        assert rows == high - low + 1


@pytest.mark.parametrize("start", [np.datetime64("2024-03-01T08:00:00.000"), 1e9])
def test_ranges_that_lie_close_together_have_different_names(start):
    steps = np.arange(300)
    values = start + (steps * 1e-5 if isinstance(start, float) else steps * 20_000)
    model = bouton.train({"x": values, "y": steps * 0.5}, "y", hidden=4, epochs=2, members=1)
    (own,) = model.evaluate({"x": values, "y": steps * 0.5}).breakdown.segments
    assert len(set(own.names)) == len(own.names) > 5
    assert own.names[0].startswith(("before 2024-03-01 08:", "under 1000000000.000"))


def test_residuals_have_numpys_quantiles():
    rng = np.random.default_rng(0)
    predicted = np.sort(rng.uniform(1, 9, 5000))
    errors = rng.normal(0, predicted)
    found = Predictions((predicted + errors)[:, None], predicted[:, None], np.ones(5000))
    (own,) = Breakdown.of(AMOUNT, found).residuals
    exact = np.quantile(errors.reshape(10, -1), [0.1, 0.25, 0.5, 0.75, 0.9], axis=1).T
    spreads = np.array(own.predicted)[:, None]
    assert own.quantiles / spreads == pytest.approx(
        exact / spreads, abs=0.07
    )  # They have two digits.
    assert own.shares == pytest.approx(np.histogram(errors, own.edges)[0] / 5000)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 7), st.sampled_from([1, 1, 1, 2, 50])), max_size=150))
def test_no_pool_is_of_fewer_than_ten_effective_rows(rows):
    bins, weights = np.array(rows, int).reshape(-1, 2).T
    pools = pooled(bins, weights * 1.0, 8)[bins]
    assert (pools >= 0).all() or (pools < 0).all()
    for pool in set(pools) - {-1}:
        own = weights[pools == pool]
        assert own.sum() ** 2 / (own**2).sum() > 9.999


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(-1e300, 1e300) | st.integers(-3, 3).map(float), min_size=1, max_size=80))
def test_any_numbers_get_cuts_that_divide_them(values):
    feature = numbers(values)
    cuts = round_cuts(feature, 10)
    assert cuts == sorted(set(cuts))
    assert (len(set(bin_of(cuts, feature.cells))) > 1) == (len(set(values)) > 1)


def test_a_saved_model_shows_no_single_row(tmp_path):
    table = houses(300)
    table[7, "district"], table[7, "price"], table[9, "area"] = "castle", 987.654, None
    bouton.train(table, "price", **QUICK).save(tmp_path / "model.bouton")
    model = bouton.load(tmp_path / "model.bouton")
    found = model.summary.held_out.breakdown
    assert len(found.segments) == 3
    for own in *found.segments, *found.calibration:
        # Were a row left out, the total would give it away.
        assert (min(own.rows) >= 10, sum(own.rows)) == (True, 300)
    assert "987.654" not in json.dumps(found.to_json())
    assert min(model.histograms["area"].counts[:-1]) >= 10
    (curve,) = bouton.train(sales(300), "dear", **QUICK).summary.held_out.breakdown.curves
    assert np.diff(curve.called).min() * 300 > 9.99


@pytest.mark.parametrize("rows", [1, 2, 12, 25])
@pytest.mark.parametrize(("table", "target"), [(houses, "price"), (sales, "dear")])
def test_a_few_rows_still_give_a_page(table, target, rows, tmp_path):
    model = bouton.train(table(30), target, hidden=4, epochs=2, members=1)
    model.report(tmp_path / "page.html", table(rows, seed=1))
    assert f"Evaluated on {rows} row" in (tmp_path / "page.html").read_text("utf-8")
