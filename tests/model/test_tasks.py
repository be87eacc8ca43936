"""`bouton.train` on each kind of task and with each kind of option."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from examples import QUICK, houses, sales
from sklearn import metrics

import bouton
from bouton import InputError
from bouton.core.notices import BoutonWarning

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_the_defaults_learn_a_number_down_to_its_noise():
    model, new = bouton.train(houses(), target="price"), houses(seed=1)
    error = metrics.root_mean_squared_error(new["price"], model.predict(new))
    assert error < 7.5
    assert model.scores["rmse"] == pytest.approx(error, rel=0.3)
    assert model.baseline["rmse"] == pytest.approx(houses()["price"].std(ddof=0))


@pytest.mark.parametrize("classes", [("no", "yes"), (False, True), (3, 7), ("Elm", "Oak", "ash")])
def test_classes_keep_their_spelling_and_type(classes):
    table = houses().with_columns(
        y=pl.Series(classes).gather((houses()["area"] / 201 * len(classes)).cast(int))
    )
    with pytest.warns(BoutonWarning, match="gives 'y' away"):
        model = bouton.train(table.drop("price"), target="y", **QUICK)
    assert model.classes == list(classes)
    predicted = model.predict(table).tolist()
    assert {type(label) for label in predicted} == {type(classes[0])}
    assert np.mean(np.array(predicted) == table["y"].to_numpy()) > 0.95
    np.testing.assert_allclose(model.predict_proba(table).sum(axis=1), 1)


@pytest.mark.parametrize("classes", [2, 3])
def test_class_scores_are_scikit_learns(classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 2)).round(0)
    y, weights = (
        (x + rng.normal(size=x.shape)).sum(axis=1).clip(0, classes - 1).astype(int),
        rng.random(300),
    )
    model = bouton.train(x, labels=y, sample_weight=weights, **QUICK)
    p, weighted = model.answers.predicted, {"sample_weight": weights}
    expected = {
        "accuracy": metrics.accuracy_score(y, p.argmax(axis=1), **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, p.argmax(axis=1), **weighted),
        "brier": metrics.brier_score_loss(y, p, **weighted),
        "log_loss": metrics.log_loss(y, p, **weighted),
    }
    if classes == 2:
        expected["auc"] = metrics.roc_auc_score(y, p[:, 1], **weighted)
    if p.shape[1] == 2:
        index = model.target.positive_index
        precision = metrics.average_precision_score(
            model.answers.y == index, p[:, index], **weighted
        )
        expected["average_precision"] = precision
    else:
        held = np.eye(3)[model.answers.y.astype(int)]
        expected["macro_auc"] = metrics.roc_auc_score(held, p, **weighted)
        expected["macro_average_precision"] = metrics.average_precision_score(held, p, **weighted)
    assert model.scores == pytest.approx(expected)
    recalls = [part["recall"] for part in model.summary.held_out.parts.values()]
    assert recalls == pytest.approx(
        metrics.recall_score(y, p.argmax(axis=1), average=None, **weighted)
    )


def test_several_numbers_are_scored_as_scikit_learn_does():
    table = houses().with_columns(tax=pl.col("area").sqrt() * 1e-3)
    model = bouton.train(table, target=["price", "tax"], keep="area", **QUICK)
    truth, predicted = table["price", "tax"].to_numpy(), model.predict(table)
    measures = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    scores = model.evaluate(table).scores
    assert list(scores.values()) == pytest.approx(
        [measure(truth, predicted) for measure in measures]
    )
    assert scores["r2"] > 0.98


def test_several_labels_are_answered_one_by_one():
    table = sales().with_columns(roomy=(pl.col("area") > 100 + 40 * pl.col("garden")).cast(int))
    model = bouton.train(table, target=["dear", "roomy"], **QUICK)
    assert (model.task, model.classes) == ("multilabel", ["dear", "roomy"])
    assert np.mean(model.predict(table) == np.array(table["dear", "roomy"].rows(), object)) > 0.95
    assert model.predict_table(table)["predicted_roomy"].dtype == pl.Int64


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("y", np.arange(200) % 10, "classification"),
        ("y", np.random.default_rng(0).binomial(6, 0.5, 200) + 3, "regression"),
        ("y", np.random.default_rng(0).poisson(2, 200), "regression"),
        ("cover_type", np.random.default_rng(0).poisson(2, 200), "classification"),
        ("classes_attended", np.random.default_rng(1).poisson(5, 200), "regression"),
        ("y", np.arange(200) % 4 / 2, "regression"),
    ],
)
def test_the_task_follows_from_the_target_and_can_be_overridden(name, values, task):
    table, brief = houses(200).with_columns(pl.Series(name, values)), QUICK | {"epochs": 1}
    (other,) = {"classification", "regression"} - {task}
    assert bouton.train(table, name, **brief).task == task
    assert bouton.train(table, name, task=other, **brief).task == other


@pytest.mark.parametrize("target", ["price", "dear"])
def test_on_shuffled_labels_the_score_is_the_baselines(target):
    table = houses(1500) if target == "price" else sales(1500)
    model = bouton.train(table.with_columns(table[target].shuffle(seed=0)), target=target)
    for name in {"rmse", "mae", "brier", "log_loss"} & set(model.scores):
        assert model.scores[name] == pytest.approx(model.baseline[name], rel=0.01)


def test_a_seed_gives_the_same_bits_on_any_threads_and_from_any_source(tmp_path):
    table = houses()
    table.write_csv(tmp_path / "houses.csv")
    table.write_parquet(tmp_path / "houses.parquet")
    sources = (
        tmp_path / "houses.csv",
        tmp_path / "houses.parquet",
        pd.DataFrame(table.to_dict(as_series=False)),
    )
    expected = bouton.train(table.cast({"garden": str}), "price", **QUICK).predict(table)
    typed = bouton.train(table, "price", **QUICK).predict(table)
    for threads, source in enumerate(sources, start=2):
        model = bouton.train(source, "price", **QUICK | {"threads": threads})
        np.testing.assert_array_equal(model.predict(table), expected if threads == 2 else typed)
    assert not np.array_equal(bouton.train(table, "price", seed=1, **QUICK).predict(table), typed)


def test_thousands_of_levels_are_learned():
    rng = np.random.default_rng(0)
    worth, shop = rng.normal(size=2000), rng.integers(2000, size=20_000)
    table = {"shop": [f"shop {n}" for n in shop], "y": worth[shop] + rng.normal(0, 0.1, len(shop))}
    model = bouton.train(table, "y", keep="shop", members=1, **QUICK)
    assert model.scores["r2"] > 0.9


def test_a_missing_cell_can_itself_tell():
    table = houses().with_columns(
        area=pl.when(pl.col("garden")).then("area"),
        y=pl.col("garden") * 10.0 + pl.col("price") / 500,
    )
    assert bouton.train(table["area", "y"], "y", **QUICK).scores["r2"] > 0.99


def test_weights_steer_training_and_scoring():
    table = houses().with_columns(junk=pl.int_range(400) % 2 == 0)
    table = table.with_columns(
        price=pl.when("junk").then(-5000).otherwise("price"), w=1 - pl.col("junk") * (1 - 1e-12)
    )
    model = bouton.train(table.drop("junk"), "price", sample_weight="w", **QUICK | {"epochs": 100})
    assert model.scores["rmse"] < 15
    assert (
        metrics.root_mean_squared_error(houses(seed=1)["price"], model.predict(houses(seed=1))) < 15
    )


@pytest.mark.parametrize("weight", ["balanced", "1=30", {1: 30}])
def test_class_weights_raise_a_rare_classs_recall(weight):
    rng = np.random.default_rng(0)
    y = (np.arange(2000) < 60).astype(int)
    x = rng.normal(size=(2000, 2)) + y[:, None]
    plain, weighted = (bouton.train(x, labels=y, class_weight=w, **QUICK) for w in (None, weight))
    assert plain.summary.held_out.parts["1"]["recall"] < 0.3
    assert weighted.summary.held_out.parts["1"]["recall"] > 0.55
    assert weighted.baseline["accuracy"] == pytest.approx(0.97)


@pytest.mark.parametrize(
    "options",
    [
        {"hidden": "none"},
        {"hidden": "20,10", "activation": "tanh"},
        {"optimizer": "sgd"},
        {"members": 1},
        {"members": 7},
        {"batch_size": "all", "epochs": 300},
    ],
)
def test_other_networks_learn_too(options):
    model = bouton.train(houses(), "price", **QUICK | options)
    assert model.scores["r2"] > 0.95
    assert len(model.ensemble.networks) == options.get("members", 15)


def test_an_array_is_scored_on_labels_beside_it():
    x, y = houses()["area", "garden"].to_numpy().astype(float), houses()["price"].to_numpy()
    model = bouton.train(x, labels=y, batch_size=np.int64(32), **QUICK)
    assert model.runs[0].steps >= 10 * model.runs[0].epochs
    error = metrics.root_mean_squared_error(y, model.predict(x))
    assert model.evaluate(x, labels=y).scores["rmse"] == pytest.approx(error)


def test_a_time_limit_ends_with_a_usable_model():
    model = bouton.train(houses(), "price", hidden=16, epochs=10**7, seconds=0.5)
    assert model.summary.stopped_by == "seconds"
    assert model.scores["r2"] > 0.5


def test_ctrl_c_hands_over_the_best_model_so_far():
    def press_ctrl_c(_done):
        raise KeyboardInterrupt

    with pytest.raises(bouton.Interrupted) as caught:
        bouton.train(houses(), "price", epochs=10**7, progress=press_ctrl_c)
    assert caught.value.result.summary.stopped_by == "interrupted"
    assert np.isfinite(caught.value.result.predict(houses())).all()


def test_the_classic_network_counts_undecided_rows_as_wrong():
    table = sales()
    model = bouton.train(table, "dear", hidden=4, calming=0.99, epochs=8, split="50,25,25")
    (network,) = model.ensemble.networks
    assert network.architecture.activations == ("sigmoid", "sigmoid")
    assert not network.architecture.embeddings
    assert model.summary.held_out.rows == 100
    outputs = network.predict(model.intake.encoding.inputs(model.intake.encoding.cells(table)))
    wanted = np.column_stack([table["dear"] == "no", table["dear"] == "yes"])
    scores = model.evaluate(table).scores
    assert scores["accuracy"] == pytest.approx(
        np.mean((np.abs(outputs - wanted) < 0.1).all(axis=1))
    )
    assert scores["accuracy"] < scores["best_guess_accuracy"]
    assert model.predict_table(table)["undecided"].mean() == pytest.approx(scores["undecided"])


@pytest.mark.parametrize("rule", [{"stop_error": 0.01}, {"stop_accuracy": 1.0}])
def test_the_classic_network_learns_xor_from_a_table(rule):
    table = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "xor": [0, 1, 1, 0]}
    with pytest.warns(BoutonWarning, match="no score"):
        model = bouton.train(table, "xor", hidden=4, learning_rate=0.7, weight_range=1, **rule)
    assert f"stop_{model.summary.stopped_by}" in rule
    assert model.predict(table).tolist() == table["xor"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "prize"}, "Did you mean 'price'"),
        ({"target": []}, "Say what to predict"),
        ({"target": np.ones(400)}, "as labels="),
        ({"target": "price", "group": "price"}, "is the target"),
        ({"target": "price", "ignore": "are"}, "which --ignore names"),
        ({"target": "price", "members": 10**9}, "at most 1,000"),
        ({"target": "price", "classic": True, "members": 3}, "one network"),
        ({"target": "district", "class_weight": 3}, "or a dict"),
        ({}, "Say what to predict"),
        ({"target": "price", "epoch": 3}, "Did you mean 'epochs'"),
        ({"target": "price", "task": "classification"}, "too many"),
        ({"target": "district", "task": "regression"}, "holds labels"),
        ({"target": "price", "hidden": "12,x"}, "whole number"),
        ({"target": "price", "class_weight": "balanced"}, "for classification"),
        ({"target": "district", "class_weight": "nord=2"}, "Did you mean 'north'"),
        ({"target": "price", "ignore": ["area", "garden", "district"]}, "no column to learn"),
        ({"labels": [1, 2, 3]}, "400 rows but 3 labels"),
        ({"target": "price", "optimizer": "sgd", "learning_rate": 1e3}, "diverged"),
        ({"target": "price", "split": "50,50"}, "three percentages"),
    ],
)
def test_a_mistake_is_named(options, words):
    with pytest.raises(InputError, match=words):
        bouton.train(houses(), **options)
