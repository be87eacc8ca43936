"""Each setting of the default recipes, alone and all together, against the naive network."""

import inspect
from dataclasses import replace

import naive_network as naive
import numpy as np
import pytest

import bouton
from bouton.core.options import as_keywords
from bouton.network.architecture import Architecture
from bouton.network.settings import RateMultipliers
from bouton.network.trainer import Trainer

EMBEDDINGS = (5, 1, 9)
PLAIN = {"epochs": 4, "batch_size": 16, "learning_rate": 0.02, "momentum": 0.9}
ALONE = {
    "variance_momentum": {"variance_momentum": 0.8},
    "linear": {"schedule": "linear"},
    "cosine": {"schedule": "cosine"},
    "warmup": {"warmup": 0.5},
    "calming": {"calming": 0.5},
    "dropout": {"dropout": 0.3},
    "input_dropout": {"input_dropout": 0.2},
    "weight_decay": {"weight_decay": 0.5},
    "dropout_schedule": {"dropout": 0.3, "fade": True},
    "input_dropout_schedule": {"input_dropout": 0.2, "fade": True},
    "weight_decay_schedule": {"weight_decay": 0.5, "fade": True},
    "by_fan_in": {"rate_multipliers": RateMultipliers(by_fan_in=True)},
    "bias_rate": {"rate_multipliers": RateMultipliers(biases=0.1)},
    "input_scale_rate": {"rate_multipliers": RateMultipliers(input_scale=3)},
    "activation_rate": {"rate_multipliers": RateMultipliers(parametric_activation=0.1)},
    "embedding_rate": {"rate_multipliers": RateMultipliers(embeddings=0.1)},
}


def examples(rng, rows, smoothing=0.0):
    """Two plain inputs and three embedded ones, three classes, and row weights."""
    positions = rng.uniform(0, 4, rows), np.zeros(rows), rng.integers(9, size=rows)
    x = np.column_stack([rng.normal(size=(rows, 2)), *positions])
    classes = np.digitize(x[:, 0] + rng.normal(size=rows), [-0.5, 0.5])
    weights = rng.uniform(0.2, 2, rows)
    return x, np.eye(3)[classes] * (1 - smoothing) + smoothing / 3, weights / weights.mean()


def assert_trains_as_naive(loss="cross_entropy", smoothing=0.0, **settings):
    rng = np.random.default_rng(0)
    activations = "silu", "silu", "linear" if loss == "squared" else "softmax"
    architecture = Architecture((5, 21, 70, 3), activations, EMBEDDINGS, learned_scales=True)
    start = {
        name: rng.normal(name.startswith("gains"), 0.2, shape).astype(np.float32)
        for name, shape in architecture.shapes.items()
    }
    network = bouton.Network.from_parameters(architecture, start, seed=0)
    (x, y, weights), validation = examples(rng, 60, smoothing), examples(rng, 40)
    rows, key = (x, y, weights), network.state.key
    expected = naive.train(
        start, activations, *rows, EMBEDDINGS, key, validation, loss=loss, **settings
    )
    run = network.train(
        x, y, sample_weight=weights, validation=validation, shuffle=False, loss=loss, **settings
    )
    for name, values in network.parameters.items():
        np.testing.assert_allclose(values, expected[name], atol=1e-4, err_msg=name)
    return run


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("name", ALONE)
def test_a_setting_alone(name, optimizer):
    assert_trains_as_naive(optimizer=optimizer, **PLAIN, **ALONE[name])


def test_smoothed_labels():
    assert_trains_as_naive(smoothing=0.1, optimizer="adam", **PLAIN)


def test_early_stopping_keeps_the_best_epoch_by_the_measure_asked_for():
    settings = PLAIN | {"epochs": 40, "learning_rate": 0.01, "keep_best": True, "patience": 5}
    by_loss, by_error = (
        assert_trains_as_naive(optimizer="sgd", best_by=by, **settings) for by in ("loss", "error")
    )
    assert by_loss.stopped_by == by_error.stopped_by == "patience"
    assert by_loss.kept_epoch != by_error.kept_epoch


def recipe_settings(monkeypatch, data, labels):
    """The settings of each network that `bouton.train` trains by default."""
    found, finish = [], Trainer.finish

    def spy(trainer):
        found.append(trainer.settings)
        return finish(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "finish", spy)
        bouton.train(data, labels=labels, seed=0, threads=1, hidden=[4])
    return found


@pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")
@pytest.mark.parametrize("kind", ["regression", "classification", "images"])
def test_all_the_settings_of_a_default_recipe_together(monkeypatch, kind):
    x = np.random.default_rng(0).random((60, 6, 6) if kind == "images" else (60, 3))
    signal = x.reshape(60, -1)[:, 0]
    used = recipe_settings(monkeypatch, x, signal if kind == "regression" else signal > 0.5)
    assert used
    known = set(inspect.signature(naive.train).parameters)
    for settings in {replace(each, epochs=3, batch_size=16, patience=None) for each in used}:
        changed = as_keywords(settings).items() - as_keywords(type(settings)()).items()
        options = dict(changed) | {"optimizer": settings.optimizer}
        # bfloat16 has tests of its own, and a tolerance only scores.
        assert set(options) - known <= {"precision", "tolerance"}, "the naive network lacks these"
        assert_trains_as_naive(**{name: options[name] for name in known & set(options)})
