"""What `Network.train` promises about starting, stopping and going on."""

import copy
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracles import RESTORE, pickled_names

import bouton
from bouton import InputError, Network
from bouton.core.notices import BoutonWarning
from bouton.network.checks import checked_rows
from bouton.network.settings import Settings
from bouton.network.sources import InMemorySource
from bouton.network.trainer import Trainer

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 4))
CLASSES = (X[:, 0] * X[:, 1] > 0).astype(int)


def classifier(seed=0):
    return Network([4, 33, 2], output="softmax", seed=seed)


def assert_same_bits(one, other):
    np.testing.assert_equal(one.parameters, other.parameters)


def test_by_default_it_runs_all_its_epochs():
    run = classifier().train(X, CLASSES, epochs=7)
    assert (run.stopped_by, run.epochs, run.kept_epoch, run.steps) == ("epochs", 7, 7, 7 * 7)
    assert run.history[-1].loss < run.history[0].loss


def test_it_stops_in_the_first_epoch_that_reaches_the_error():
    network, y = Network([2, 3, 1], "sigmoid", "sigmoid", seed=0), np.array([0, 1, 1, 0])
    run = network.train(
        CORNERS, y, learning_rate=0.7, momentum=0.9, batch_size=1, epochs=5000, stop_error=0.01
    )
    assert run.stopped_by == "error"
    assert np.mean((network.predict(CORNERS)[:, 0] - y) ** 2) == pytest.approx(
        run.history[-1].error
    )
    assert run.history[-1].error <= 0.01 < run.history[-2].error


def test_it_stops_on_accuracy():
    network = classifier()
    run = network.train(X, CLASSES, optimizer="adam", learning_rate=0.01, stop_accuracy=0.9)
    assert run.stopped_by == "accuracy"
    assert np.mean(network.predict(X).argmax(axis=1) == CLASSES) >= 0.9 > run.history[-2].accuracy


def test_patience_goes_back_to_the_best_epoch():
    network, noisy = classifier(), np.where(RNG.random(200) < 0.2, 1 - CLASSES, CLASSES)
    run = network.train(
        X[:80],
        noisy[:80],
        optimizer="adam",
        learning_rate=0.02,
        epochs=500,
        validation=(X[80:], noisy[80:]),
        patience=9,
    )
    losses = [epoch.validation_loss for epoch in run.history]
    assert (run.stopped_by, run.kept_epoch, run.epochs) == (
        "patience",
        np.argmin(losses) + 1,
        run.kept_epoch + 9,
    )
    given = network.predict(X[80:])[np.arange(120), noisy[80:]]
    assert -np.log(given).mean() == pytest.approx(min(losses), rel=1e-5)


def test_it_stops_on_seconds():
    assert classifier().train(X, CLASSES, epochs=10**9, seconds=0.05).stopped_by == "seconds"


def test_a_distant_time_limit_changes_nothing():
    limited, free = classifier(), classifier()
    limited.train(X, CLASSES, schedule="cosine", epochs=5, seconds=3600)
    free.train(X, CLASSES, schedule="cosine", epochs=5)
    assert_same_bits(limited, free)


@pytest.mark.parametrize(
    "options", [{"optimizer": "adam", "dropout": 0.2}, {"momentum": 0.9, "calming": 0.9}]
)
def test_a_second_run_goes_on_from_the_first_even_through_a_pickle(options):
    whole, resumed = classifier(), classifier()
    whole.train(X, CLASSES, epochs=6, **options)
    resumed.train(X, CLASSES, epochs=2, **options)
    resumed = pickle.loads(pickle.dumps(resumed))
    resumed.train(X, CLASSES, epochs=4, **options)
    assert_same_bits(whole, resumed)


def test_a_pickle_names_no_module_that_could_move():
    network = classifier()
    network.train(X, CLASSES, optimizer="adam", epochs=1)
    network.predict(X[0])
    assert pickled_names(network) == RESTORE


def test_ctrl_c_within_an_epoch_keeps_the_position():
    x, y = np.tile(X, (400, 1)), np.tile(CLASSES, 400)
    whole, broken = classifier(), classifier()
    whole.train(x, y, epochs=1, batch_size=1, learning_rate=0.01)

    def press_ctrl_c(_done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        broken.train(x, y, epochs=1, batch_size=1, learning_rate=0.01, progress=press_ctrl_c)
    assert 0 < broken.state.row < len(x)
    broken.train(x, y, epochs=1, batch_size=1, learning_rate=0.01)
    assert_same_bits(whole, broken)


def test_a_source_may_cut_an_epoch_into_blocks_anywhere():
    whole, blocked = classifier(), classifier()
    rows = checked_rows(whole.architecture, X, CLASSES)

    class Blocks:
        rows = len(X)

        def block(self, key, row, progress=0):
            part = slice(start := row // 45 * 45, start + 45)
            return rows._replace(inputs=rows.inputs[part], targets=rows.targets[part], start=start)

    for network, source in (whole, InMemorySource(rows, shuffled=False)), (blocked, Blocks()):
        trainer = Trainer(network.state, source, Settings(epochs=3, momentum=0.5))
        list(trainer.slices())
        assert trainer.finish().steps == 21
    assert_same_bits(whole, blocked)


def test_nothing_stale_leaks_into_a_run_with_other_rows_or_rates():
    network = classifier()
    network.train(np.tile(X, (400, 1)), np.tile(CLASSES, 400), batch_size=1, seconds=1e-9)
    assert network.state.row > 0
    assert (
        network.train(
            np.tile(X, (300, 1)), np.tile(CLASSES, 300), epochs=1, batch_size=np.int64(100)
        ).steps
        == 600
    )
    network.train(X, CLASSES, calming=0.5, epochs=60)
    before = copy.copy(network)
    network.train(X, CLASSES, calming=0.99, epochs=1)
    assert np.abs(network.weights[0] - before.weights[0]).max() > 1e-4


def test_seeds_repeat_and_differ():
    networks = [classifier(seed) for seed in (1, 1, 2)]
    for network in networks:
        network.train(X, CLASSES, epochs=2, dropout=0.1)
    assert_same_bits(*networks[:2])
    assert not np.array_equal(networks[0].weights[0], networks[2].weights[0])


def test_divergence_is_reported_and_finite_weights_are_kept():
    network = Network([4, 8, 1], "linear", seed=0)
    with pytest.warns(BoutonWarning, match="diverged.*learning rate"):
        run = network.train(X, X[:, 0], learning_rate=1e3)
    assert run.stopped_by == "diverged"
    assert_same_bits(network, Network([4, 8, 1], "linear", seed=0))
    assert network.train(X, X[:, 0], learning_rate=0.05).history[-1].error < 1e-6


@pytest.mark.parametrize("rate", [1, 3, 30])
def test_the_weights_kept_after_a_divergence_can_be_trained_further(rate):
    network, y = Network([4, 30, 20, 1], seed=0), 3 * X[:, :1]
    before = np.mean((network.predict(X) - y) ** 2)
    with pytest.warns(BoutonWarning, match="diverged"):
        network.train(X, y, learning_rate=rate, batch_size="all", epochs=200)
    assert np.mean((network.predict(X) - y) ** 2) <= before
    assert network.train(X, y, learning_rate=0.003).history[-1].error < before / 10


def test_an_overflow_of_adams_variance_is_a_divergence():
    network = Network([4, 8, 1], seed=0)
    with pytest.warns(BoutonWarning, match="diverged"):
        network.train(1e11 * X, 1e11 * X[:, 0], optimizer="adam", epochs=3)
    run = network.train(X, X[:, 0], optimizer="adam", learning_rate=0.01)
    assert run.history[-1].error < 0.01


def test_ctrl_c_just_after_an_epochs_last_slice_still_ends_that_epoch():
    def press(_):
        raise KeyboardInterrupt

    whole, cut = classifier(), classifier()
    whole.train(X, CLASSES, epochs=3, calming=0.5, dropout=0.1)
    with pytest.raises(KeyboardInterrupt):
        cut.train(X, CLASSES, epochs=3, calming=0.5, dropout=0.1, progress=press)
    cut.train(X, CLASSES, epochs=2, calming=0.5, dropout=0.1)
    assert_same_bits(whole, cut)


def test_a_huge_network_goes_back_to_rounded_weights_but_keeps_its_best_exactly(monkeypatch):
    monkeypatch.setattr("bouton.network.settings._BF16_COPY_FROM", 0)
    network = Network([4, 8, 1], "linear", seed=0)
    start = network.weights[0]
    with pytest.warns(BoutonWarning, match="diverged"):
        network.train(X, X[:, 0], learning_rate=1e3)
    assert 0 < np.abs(network.weights[0] / start - 1).max() < 2**-7
    networks = classifier(), classifier()
    for network, precision in zip(networks, ("auto", "float32"), strict=True):
        network.train(X, CLASSES, validation=(X, CLASSES), patience=2, precision=precision)
    assert_same_bits(*networks)


@pytest.mark.parametrize(("output", "low"), [("step", 0), ("sign", -1)])
def test_a_lone_step_layer_follows_the_perceptron_rule(output, low):
    wanted = np.where(X[:, :2] - X[:, 2:] > 0.3, 1, low)
    network = Network([4, 2], output=output, seed=0)
    weights, thresholds, corrections = network.weights[0].astype(float), np.zeros(2), 0
    for row, target in zip(X, wanted, strict=True):
        error = target - np.where(row @ weights >= thresholds, 1, low)
        weights += 0.1 * np.outer(row, error)
        thresholds -= 0.1 * error
        corrections += np.count_nonzero(error)
    assert network.train(X, wanted, epochs=1, shuffle=False).steps == corrections
    np.testing.assert_allclose(network.weights[0], weights, atol=1e-5)
    np.testing.assert_allclose(network.thresholds[0], thresholds, atol=1e-5)
    assert network.train(X, wanted, epochs=2000).stopped_by == "converged"
    np.testing.assert_array_equal(network.predict(X), wanted)


def test_predict_takes_one_row_or_many_on_many_threads():
    network = classifier()
    assert [network.predict(x).shape for x in (X[0], X[:1], X[:0], X)] == [
        (2,),
        (1, 2),
        (0, 2),
        (200, 2),
    ]
    tables = [np.tile(X * scale, (50, 1)) for scale in range(8)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(
            list(pool.map(network.predict, tables)), list(map(network.predict, tables))
        )


def test_threaded_training_is_safe_beside_itself_and_after_a_fork():
    x = np.tile(X, 100)

    def trained(_=None):
        network = Network([400, 200, 2], output="softmax", seed=0)
        network.train(x, CLASSES, learning_rate=0.001, batch_size=64, epochs=3, threads=2)
        return network.parameters

    expected = trained()
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_equal(list(pool.map(trained, range(3))), [expected] * 3)
    if hasattr(os, "fork"):
        if not (child := os.fork()):
            os._exit(not np.array_equal(trained()["weights.1"], expected["weights.1"]))
        assert os.waitpid(child, 0)[1] == 0


def test_a_saved_network_predicts_with_the_same_bits(tmp_path):
    network = Network(np.array([4, 70, 3]), "tanh", seed=0)
    network.save(tmp_path / "net.bouton")
    np.testing.assert_array_equal(
        bouton.load(tmp_path / "net.bouton").predict(X), network.predict(X)
    )


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: Network([3]), "input and for its output"),
        (lambda: Network(3), "must be a list"),
        (lambda: Network.from_weights([[[1]]], 1.5), "Give lists"),
        (lambda: classifier().forward(X[:, :3]), r"\(rows, 4\)"),
        (lambda: classifier().train(X, CLASSES, validation=0.2), r"must be \(x, y\)"),
        (lambda: Network([3, 0]), "whole number"),
        (lambda: Network([3, 4, 1], "rellu"), "Did you mean 'relu'"),
        (lambda: Network([3, 4, 1], "softmax"), "output layer"),
        (lambda: Network([3, 4, 1], ["relu", "tanh"]), "1 hidden layer but 2 activations"),
        (lambda: Network([10**6, 10**6, 1]), "GB of memory"),
        (lambda: classifier().predict(X[:, :3]), r"\(rows, 4\)"),
        (lambda: classifier().predict([1, 2, np.nan, 4]), r"x\[0, 2\] is nan"),
        (lambda: classifier().predict(np.array([1, 2, np.inf, 4])), r"x\[0, 2\] is inf"),
        (lambda: classifier().predict([["a"] * 4]), "must be numbers"),
        (lambda: classifier().train(X, CLASSES + 1), "indices from 0 to 1"),
        (lambda: classifier().train(X, CLASSES[:9]), "200 rows"),
        (lambda: classifier().train(X, CLASSES, epoch=3), "Did you mean 'epochs'"),
        (lambda: classifier().train(X, CLASSES, valdation=1), "Did you mean 'validation'"),
        (lambda: classifier().train(X, CLASSES, dropout=1), "below 1"),
        (lambda: classifier().train(X, CLASSES, patience=3), "validation"),
        (lambda: classifier().train(X, CLASSES, sample_weight=-CLASSES), "negative"),
        (lambda: Network([4, 1]).train(X, CLASSES, loss="cross_entropy"), "sigmoid or softmax"),
        (lambda: Network([4, 1], output="sigmoid").train(X, X[:, 0]), "between 0 and 1"),
        (lambda: Network([4, 2, 1], "step").train(X, CLASSES), "no slope"),
    ],
)
def test_a_mistake_is_named(mistake, words):
    with pytest.raises(InputError, match=words):
        mistake()
