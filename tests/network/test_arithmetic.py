"""The kernels against finite differences and a plain NumPy network, on shapes that fill no tile."""

import copy
import math
from unittest.mock import patch

import naive_network as naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bouton import Conv, Network
from bouton.compute.processor import HAS_BF16, HAS_INT16
from bouton.network import parallel
from bouton.network.architecture import Architecture

HIDDEN = ["linear", "relu", "silu", "sigmoid", "tanh"]
HEADS = [(name, "squared") for name in [*HIDDEN, "softmax"]]
HEADS += [("sigmoid", "cross_entropy"), ("softmax", "cross_entropy")]


# On AVX2, every dense hidden layer then multiplies in int16, however small.
always_int16 = patch.multiple("bouton.network.settings", _INT16_WORK_FROM=0, _INT16_MAX_COST=3)
needs_int16 = pytest.mark.skipif(not HAS_INT16, reason="the processor does not use int16")


def problem(sizes, output, rows, seed=0):
    """Inputs, targets as the engine and as the reference take them, and row weights."""
    rng = np.random.default_rng(seed)
    x, weights = rng.normal(size=(rows, sizes[0])), rng.uniform(0.2, 2, rows)
    y = targets = rng.random((rows, sizes[-1]))
    if output == "softmax":
        y = rng.integers(sizes[-1], size=rows)
        targets = np.eye(sizes[-1])[y]
    return x, y, targets, weights / weights.mean()


def gradient_of(network, x, y, **options):
    """One step of plain gradient descent at rate 1 changes each parameter by its gradient."""
    moved = copy.deepcopy(network)
    moved.train(x, y, learning_rate=1, batch_size="all", epochs=1, shuffle=False, **options)
    return {name: before - moved.parameters[name] for name, before in network.parameters.items()}


def assert_matches_differences(gradient, parameters, loss_of):
    p, rng = {name: a.astype(float) for name, a in parameters.items()}, np.random.default_rng(1)
    for name, values in p.items():
        for index in {0, values.size - 1, *rng.integers(values.size, size=6)}:
            values.flat[index] += 1e-6
            above = loss_of(p)
            values.flat[index] -= 2e-6
            below = loss_of(p)
            values.flat[index] += 1e-6
            expected = pytest.approx((above - below) / 2e-6, rel=1e-3, abs=3e-6)
            assert gradient[name].flat[index] == expected, (name, index)


@pytest.mark.parametrize(("output", "loss"), HEADS)
@pytest.mark.parametrize("hidden", HIDDEN)
def test_gradients_agree_with_finite_differences(hidden, output, loss):
    sizes = [7, 67, 19, 3]
    network = Network(sizes, hidden, output, seed=0, weight_range=0.4)
    x, y, targets, weights = problem(sizes, output, rows=13)
    assert_matches_differences(
        gradient_of(network, x, y, loss=loss, sample_weight=weights),
        network.parameters,
        lambda p: naive.mean_loss(p, [hidden, hidden, output], loss, x, targets, weights),
    )


@pytest.mark.parametrize("rows", [11, 301])
@pytest.mark.parametrize("hidden", [(), (21, 70)])
def test_gradients_of_embeddings_and_scales_agree_with_finite_differences(rows, hidden):
    embeddings, activations = (5, 1, 9), (*["silu"] * len(hidden), "softmax")
    rng = np.random.default_rng(0)
    architecture = Architecture((5, *hidden, 3), activations, embeddings, learned_scales=True)
    parameters = {name: rng.normal(0, 0.5, shape) for name, shape in architecture.shapes.items()}
    network = Network.from_parameters(architecture, parameters)
    x, y, targets, _ = problem([5, 3], "softmax", rows)
    x[:, 2:] = np.column_stack(
        [rng.uniform(0, 4, rows), np.zeros(rows), rng.integers(9, size=rows)]
    )
    assert_matches_differences(
        gradient_of(network, x, y),
        network.parameters,
        lambda p: naive.mean_loss(p, activations, "cross_entropy", x, targets, 1, embeddings),
    )


def assert_trains_as_reference(sizes, hidden, output, loss, rows, **options):
    network = Network(sizes, hidden, output, seed=1)
    activations = network.architecture.activations
    x, y, targets, weights = problem(sizes, output, rows)
    is_adam = options["optimizer"] == "adam"
    options |= {"loss": loss, "learning_rate": 0.002 if is_adam else 0.03 / math.sqrt(max(sizes))}
    expected = naive.train(network.parameters, activations, x, targets, weights, **options)
    network.train(x, y, sample_weight=weights, shuffle=False, precision="float32", **options)
    for name, values in network.parameters.items():
        # Adam turns the rounding of a gradient near zero into a whole step, in a rare weight.
        assert np.mean(np.abs(values - expected[name]) > 2e-5) <= 1e-3 * is_adam, name
    outputs = naive.forward(network.parameters, activations, x)[1][-1]
    np.testing.assert_allclose(network.predict(x), outputs, atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize(("optimizer", "momentum"), [("sgd", 0), ("sgd", 0.9), ("adam", 0.9)])
@pytest.mark.parametrize(("output", "loss"), HEADS)
@pytest.mark.parametrize("hidden", HIDDEN)
def test_training_agrees_with_the_reference(hidden, output, loss, optimizer, momentum):
    options = {"optimizer": optimizer, "momentum": momentum, "weight_decay": 0.1}
    assert_trains_as_reference(
        [5, 37, 18, 3], hidden, output, loss, 23, batch_size=7, epochs=2, **options
    )


@pytest.mark.parametrize("sizes", [[3, 49, 1], [131, 2], [3, 64, 4], [13_000, 1]])
def test_few_outputs_of_many_inputs_agree_with_the_reference(sizes):
    options = {"optimizer": "sgd", "batch_size": 7, "epochs": 2}
    assert_trains_as_reference(sizes, "sigmoid", "sigmoid", "squared", 20, **options)


@settings(max_examples=40)
@given(
    sizes=st.lists(st.integers(1, 40) | st.integers(60, 300), min_size=2, max_size=4),
    rows=st.integers(1, 30) | st.integers(250, 600),
    batches=st.integers(1, 3),
    output=st.sampled_from(["softmax", "linear"]),
)
def test_any_widths_and_batch_agree_with_the_reference(sizes, rows, batches, output):
    options = {"optimizer": "sgd", "momentum": 0.5, "batch_size": math.ceil(rows / batches)}
    assert_trains_as_reference(sizes, "tanh", output, "squared", rows, epochs=2, **options)


@pytest.mark.parametrize(
    "schedule", [{"schedule": "linear"}, {"schedule": "cosine"}, {"warmup": 0.5}, {"calming": 0.5}]
)
def test_schedules_set_the_rate(schedule):
    options = {"optimizer": "sgd", "batch_size": 3, "epochs": 4}
    assert_trains_as_reference([3, 5, 2], "tanh", "linear", "squared", 10, **schedule, **options)


@pytest.mark.skipif(not HAS_BF16, reason="the processor has no bfloat16")
@settings(max_examples=25)
@given(
    sizes=st.lists(st.integers(40, 70) | st.integers(250, 530), min_size=2, max_size=3),
    rows=st.integers(16, 70) | st.integers(257, 300),
)
def test_bfloat16_gradients_are_near_those_of_float32(sizes, rows):
    network = Network([*sizes, 3], "tanh", seed=0, weight_range=0.1)
    x, y, _, _ = problem([*sizes, 3], "linear", rows)
    exact, bf16 = (gradient_of(network, x, y, precision=name) for name in ("float32", "bf16"))
    for name, values in exact.items():
        assert 0 < np.abs(bf16[name] - values).max() < 0.02 * np.abs(values).max(), name


def assert_int16_is_near(network, x, y, share):
    with always_int16:
        exact, int16 = (gradient_of(network, x, y, precision=name) for name in ("float32", "auto"))
    assert not np.array_equal(*(np.concatenate([*g.values()], None) for g in (exact, int16)))
    for name, values in exact.items():
        assert np.abs(int16[name] - values).max() <= share * np.abs(values).max() + 1e-7, name


@needs_int16
@settings(max_examples=25)
@given(
    sizes=st.lists(st.integers(5, 70) | st.integers(250, 530), min_size=2, max_size=3),
    rows=st.integers(1, 70) | st.integers(250, 300),
    hidden=st.sampled_from(["tanh", "sigmoid"]),
)
def test_int16_gradients_are_near_those_of_float32(sizes, rows, hidden):
    x, y, _, _ = problem([*sizes, 3], "linear", rows)
    assert_int16_is_near(Network([*sizes, 3], hidden, seed=0, weight_range=0.1), x, y, 0.002)


@needs_int16
def test_int16_layers_pass_deltas_to_a_convolution():
    rng = np.random.default_rng(0)
    network = Network([(6, 6, 2), Conv(9), 50, 3], "tanh", seed=0)
    assert_int16_is_near(network, rng.random((13, 6, 6, 2)), rng.random((13, 3)), 0.002)


@needs_int16
@pytest.mark.parametrize("size", [-30, 1e-6])
@pytest.mark.parametrize("used", [1, 512])
def test_int16_neither_overflows_on_parallel_operands_nor_loses_small_ones(size, used):
    x, weights = np.zeros((256, 512)), np.zeros((512, 32))
    x[:, :used], weights[:used] = size, 1 / used
    network = Network.from_weights([weights, np.full((32, 1), 1 / 32)], None, "linear", "linear")
    with always_int16:
        found = gradient_of(network, x, np.zeros(256))
    # Every neuron gives `size`, which is also the error.
    np.testing.assert_allclose(found["biases.2"], size, rtol=1e-3)
    np.testing.assert_allclose(found["biases.1"], size / 32, rtol=1e-3)
    np.testing.assert_allclose(found["weights.1"], x[:1].T * size / 32 + 0 * weights, 1e-3, 1e-7)


@needs_int16
@pytest.mark.parametrize("outlier", [-999, 1e30])
def test_a_batch_with_a_huge_input_stays_in_float32(outlier):
    network, (x, y, _, _) = Network([300, 70, 3], "tanh", seed=0), problem([300, 3], "linear", 40)
    x[17, 280] = outlier
    with always_int16:
        exact, auto = (gradient_of(network, x, y, precision=name) for name in ("float32", "auto"))
    np.testing.assert_equal(auto, exact)


@pytest.mark.parametrize("precision", ["float32", "auto"])
def test_prefetching_changes_no_bit(monkeypatch, precision):
    network, (x, y, _, _) = Network([300, 280, 70, 3], seed=0), problem([300, 3], "linear", 40)
    monkeypatch.setattr("bouton.network.workspace._AVX2_PREFETCH_FROM", 0)
    gradients = []
    for prefetches in False, True:
        monkeypatch.setattr(Architecture, "overflows_cache", prefetches)
        with always_int16:
            gradients.append(gradient_of(network, x, y, precision=precision))
    np.testing.assert_equal(*gradients)


def test_packed_moments_follow_the_reference_while_the_variance_slowly_decays(monkeypatch):
    monkeypatch.setattr(Architecture, "overflows_cache", True)
    x = np.random.default_rng(0).uniform(0.5, 1.5, (3000, 9))
    # Each step now takes less off the variance than its last bit, which plain rounding would lose.
    y = np.where(np.arange(3000) < 100, 500.0, 5.0)[:, None]
    network, options = Network([9, 1], seed=0), {"optimizer": "adam", "batch_size": 1, "epochs": 1}
    start = network.parameters
    rules = {"loss": "squared", "learning_rate": 1e-4, "momentum": 0.9}
    expected = naive.train(start, ["linear"], x, y, np.ones(3000), **rules, **options)
    network.train(x[:1000], y[:1000], shuffle=False, learning_rate=1e-4, **options)
    network = copy.deepcopy(network)
    network.train(x[1000:], y[1000:], shuffle=False, learning_rate=1e-4, **options)
    assert not network.state.buffers[2].any()
    for name, values in network.parameters.items():
        np.testing.assert_allclose(values - start[name], expected[name] - start[name], rtol=0.02)


@settings(max_examples=20)
@given(
    sizes=st.lists(st.integers(3, 300), min_size=2, max_size=4),
    batch_size=st.integers(1, 40) | st.integers(100, 400),
    threads=st.integers(2, 5),
    embedded=st.booleans(),
    precision=st.sampled_from(["float32", "bf16"]),
)
def test_any_number_of_threads_gives_the_same_bits(sizes, batch_size, threads, embedded, precision):
    rng, activations = np.random.default_rng(0), (*["silu"] * (len(sizes) - 2), "softmax")
    architecture = Architecture(
        tuple(sizes), activations, (4, 7) * embedded, learned_scales=embedded
    )
    parameters = {name: rng.normal(0, 0.2, shape) for name, shape in architecture.shapes.items()}
    x, y, _, _ = problem(sizes, "softmax", rows=batch_size * 3 // 2)
    x[:, -2:] = rng.uniform(0, 3, (len(x), 2))
    options = {"optimizer": "adam", "dropout": 0.1, "batch_size": batch_size, "epochs": 2}
    alone, together = (Network.from_parameters(architecture, parameters, seed=0) for _ in range(2))
    with always_int16:
        history = alone.train(x, y, threads=1, precision=precision, **options).history
    with (
        always_int16,
        patch.object(parallel, "_MIN_WORK_PER_THREAD", 1),
        patch.object(parallel.AdaptiveThreads, "_choose"),
    ):
        run = together.train(x, y, threads=threads, precision=precision, **options)
    np.testing.assert_equal(together.parameters, alone.parameters)
    assert run.history == history


def test_dropout_silences_its_share_and_scales_the_rest():
    neurons, share = 4001, 0.3
    architecture = Architecture((1, neurons, 1), ("linear", "linear"))
    parameters = {name: np.zeros(shape) for name, shape in architecture.shapes.items()}
    parameters["weights.1"] += 1
    parameters["weights.2"] += 1e-9
    found = gradient_of(
        Network.from_parameters(architecture, parameters, 0), [[1]], [-1], dropout=share
    )
    outputs = found["weights.2"].ravel()
    assert np.mean(outputs == 0) == pytest.approx(share, abs=0.025)
    np.testing.assert_allclose(outputs[outputs != 0], 1 / (1 - share), rtol=1e-4)
    np.testing.assert_allclose(found["biases.1"], 1e-9 * outputs, rtol=1e-4)


@pytest.mark.parametrize("last", [(33, 5), (67, 1), (67, 4)])
def test_a_row_gets_the_same_bits_alone_as_in_a_batch(last):
    network = Network([9, 77, *last], "silu", "softmax", seed=0)
    x = np.random.default_rng(0).normal(size=(215, 9))
    np.testing.assert_array_equal(network.predict(x), [network.predict(row) for row in x])


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "silu"])
def test_activations_are_accurate_from_tiny_to_huge_inputs(name):
    x = np.float32([0, *np.geomspace(1e-20, 1e30, 500), *np.linspace(0, 20, 2001)])
    x = np.concatenate([x, -x[x < 1e20]])
    identity = {"weights.1": np.ones((1, 1)), "biases.1": np.zeros(1)}
    network = Network.from_parameters(Architecture((1, 1), (name,)), identity)
    expected = naive.FUNCTIONS[name](x.astype(float))
    np.testing.assert_allclose(network.predict(x)[:, 0], expected, rtol=1e-6, atol=1e-17)


@pytest.mark.parametrize(("output", "loss"), HEADS)
def test_history_measures_what_the_reference_does(output, loss):
    network = Network([4, 9, 19], "tanh", output, seed=0)
    x, y, targets, weights = problem([4, 19], output, rows=301)
    last = network.train(x, y, epochs=1, loss=loss, validation=(x, y, weights)).history[-1]
    p, activations = network.parameters, ["tanh", output]
    outputs = naive.forward(p, activations, x)[1][-1]
    right = (np.abs(outputs - targets) < (1 if output == "tanh" else 0.5)).all(axis=1)
    if output == "softmax":
        right = outputs.argmax(axis=1) == y
    assert last[-3:] == pytest.approx(
        [
            naive.mean_loss(p, activations, loss, x, targets, weights),
            np.mean((outputs - targets) ** 2 * weights[:, None]),
            np.mean(right * weights),
        ],
        rel=1e-5,
    )
