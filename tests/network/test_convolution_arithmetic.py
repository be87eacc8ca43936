"""The convolution's kernels against a plain NumPy network, and against PyTorch if it is there."""

import copy
from dataclasses import replace
from unittest.mock import patch

import naive_network as naive
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bouton import Conv, GlobalPool, InputError, Network, Pool
from bouton.compute.processor import HAS_BF16
from bouton.network import parallel

NORMED = {"batch_norm": True}
NETWORKS = {
    "plain": [(12, 12, 1), Conv(32), Pool(2), 20, 4],
    "lenet": [(14, 13, 1), Conv(6, 5), Pool(2, "mean"), Conv(16, 3, padding="valid"), Pool(2), 4],
    "wide": [(5, 6, 3), Conv(70, **NORMED), Conv(134, 2), Conv(9, 1), GlobalPool("max"), 4],
    "odd": [(11, 9, 2), Conv(17, 4, 2), Conv(5, 3, 3, **NORMED), 41, 45, 4],
    "residual": [
        (9, 9, 3),
        *(Conv(24, **NORMED), Pool(2), Conv(40, **NORMED), Conv(24, residual=2, **NORMED)),
        *(Conv(24, 1, residual=3), GlobalPool(), 4),
    ],
    "lone pools": [(13, 13, 3), Pool(2), Conv(18), Pool(2), Pool(3, "mean"), 4],
    "large maps": [(23, 19, 3), Conv(16, **NORMED), Conv(8), Pool(5), 4],
    "wide strides": [(7, 6, 33), Conv(35, 4, 2), Conv(40, 1, 2), Conv(32, 5), Conv(3, 2, 2), 4],
    "winograd": [
        (13, 12, 2),
        *(Conv(25), Conv(71, **NORMED), Conv(25, residual=2), Pool(2)),
        *(Conv(33, padding="valid"), 4),
    ],
    "no dense layer": [(6, 6, 2), Conv(8), Conv(4, **NORMED), GlobalPool()],
}
each_network = pytest.mark.parametrize("sizes", NETWORKS.values(), ids=NETWORKS)


def problem(sizes, activation="silu", output="softmax", rows=7):
    """A network with no parameter at its neutral value, images, and targets."""
    rng, fresh = np.random.default_rng(0), Network(sizes, activation, output, seed=0)
    parameters = {
        name: values + (values.ndim == 1) * rng.uniform(-0.3, 0.3, values.shape)
        for name, values in fresh.parameters.items()
    }
    network = Network.from_parameters(fresh.architecture, parameters, seed=0)
    targets = rng.dirichlet(np.ones(fresh.architecture.sizes[-1]), rows)
    return network, rng.normal(0.5, size=(rows, *sizes[0])).astype(np.float32), targets


def reference(network, x, targets=None, **options):
    architecture = network.architecture
    loss = "cross_entropy" if architecture.output == "softmax" else "squared"
    layers = architecture.maps, architecture.activations
    return naive.run_on_images(network.parameters, *layers, x, targets, loss, **options)


def gradient_of(network, x, y, precision="float32", **options):
    moved, once = copy.deepcopy(network), {"batch_size": "all", "epochs": 1, "shuffle": False}
    moved.train(x, y, precision=precision, **{"learning_rate": 1, **once, **options})
    before, after = network.parameters, moved.parameters
    return {name: before[name] - after[name] for name in network.architecture.learned}


def assert_close(found, expected, share=2e-4):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        tolerance = share * np.abs(values).max() + 1e-6
        np.testing.assert_allclose(found[name], values, atol=tolerance, rtol=0, err_msg=name)


@each_network
@pytest.mark.parametrize("activation", ["relu", "silu", "sigmoid"])
def test_outputs_and_gradients_agree_with_the_naive_network(sizes, activation):
    network, x, targets = problem(sizes, activation)
    np.testing.assert_allclose(network.predict(x), reference(network, x), rtol=1e-4, atol=1e-6)
    assert_close(gradient_of(network, x, targets), reference(network, x, targets))


CONVS = st.builds(
    Conv,
    st.sampled_from([1, 3, 8, 17, 33, 65]),
    st.integers(1, 4),
    st.sampled_from([1, 1, 2, 3]),
    st.sampled_from(["same", "valid"]),
    st.booleans(),
)
POOLS = st.builds(Pool, st.integers(1, 3), st.sampled_from(["max", "mean"]))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.tuples(st.integers(4, 15), st.integers(4, 15), st.integers(1, 5)),
    st.lists(CONVS | POOLS, min_size=1, max_size=3),
    st.sampled_from([[], [3]]),
    st.integers(3, 9),
)
def test_any_stack_of_layers_agrees_with_the_naive_network(image, layers, dense, rows):
    try:
        network, x, targets = problem([image, *layers, *dense], "tanh", "sigmoid", rows)
    except InputError:
        assume(False)
    np.testing.assert_allclose(network.forward(x), reference(network, x), rtol=1e-4, atol=1e-6)
    assert_close(gradient_of(network, x, targets), reference(network, x, targets), 1e-3)


@pytest.mark.skipif(not HAS_BF16, reason="needs AVX-512 BF16")
@each_network
@pytest.mark.parametrize("rows", [7, 16])
def test_gradients_in_bfloat16_are_near(sizes, rows):
    # Rounding may change which pixel wins a maximum, and so hide an error among large ones.
    sizes = [replace(layer, kind="mean") if hasattr(layer, "kind") else layer for layer in sizes]
    network, x, targets = problem(sizes, rows=rows)
    found = gradient_of(network, x, targets, "bf16")
    for name, values in reference(network, x, targets).items():
        assert np.linalg.norm(found[name] - values) < 0.02 * np.linalg.norm(values), name


def test_a_long_batch_is_normalised_in_micro_batches():
    network, x, targets = problem(NETWORKS["residual"], rows=30)
    halves = [reference(network, x[part], targets[part]) for part in (np.s_[:15], np.s_[15:])]
    expected = {name: (halves[0][name] + halves[1][name]) / 2 for name in halves[0]}
    assert_close(gradient_of(network, x, targets), expected)


@pytest.mark.parametrize("name", ["large maps", "winograd"])
def test_a_short_last_batch_keeps_nothing_of_the_gradient_before_it(name):
    network, x, targets = problem(NETWORKS[name], rows=17)
    apart = copy.deepcopy(network)
    options = {"batch_size": 16, "epochs": 1, "shuffle": False, "precision": "float32"}
    network.train(x, targets, **options)
    apart.train(x[:16], targets[:16], **options)
    before = copy.deepcopy(apart).parameters
    apart.train(x[16:], targets[16:], **options)
    share = 1 / 16 if network.architecture.has_batch_norm else 1
    expected = {key: old + share * (apart.parameters[key] - old) for key, old in before.items()}
    assert_close(network.parameters, expected, 1e-5)


def test_a_last_batch_of_one_image_counts_for_one_image():
    sizes = [(8, 8, 2), Conv(20, padding="valid", **NORMED), 4]
    network, x, targets = problem(sizes, rows=17)
    x[16] += 3
    gradient = gradient_of(network, x, targets, batch_size=16, learning_rate=1e-3)
    full, last = (reference(network, x[part], targets[part]) for part in np.s_[:16, 16:])
    assert_close(gradient, {name: 1e-3 * (full[name] + last[name] / 16) for name in full}, 0.02)

    network.train(x, targets, batch_size=16, epochs=1, shuffle=False, learning_rate=1e-12)
    sums = naive.convolution(sizes[1], network.parameters["weights.1"], x.astype(float))[0]
    before, own = sums[:16].mean((0, 1, 2)), sums[16].mean((0, 1))
    expected = before + (own - before) / 16 / np.sqrt(2)
    np.testing.assert_allclose(network.parameters["means.1"], expected, atol=1e-5)


def test_dropout_takes_the_last_maps_and_the_dense_layers():
    network, x, targets = problem(NETWORKS["plain"])
    masks = {
        layer: naive.dropout_mask(network.state.key, 0, 0, layer, (len(x), width), 0.3)
        for layer, width in enumerate([6 * 6 * 32, 20])
    }
    found = gradient_of(network, x, targets, dropout=0.3)
    assert_close(found, reference(network, x, targets, masks=masks))


def test_running_statistics_reach_those_of_the_rows_even_far_from_zero():
    sizes = [(8, 8, 2), Conv(20, padding="valid", **NORMED), 4]
    network, x, targets = problem(sizes, rows=16)
    network.train(x + 1000, targets, epochs=3, learning_rate=1e-12)
    sums = naive.convolution(sizes[1], network.parameters["weights.1"], x.astype(float) + 1000)[0]
    np.testing.assert_allclose(network.parameters["means.1"], sums.mean((0, 1, 2)), rtol=1e-4)
    np.testing.assert_allclose(network.parameters["variances.1"], sums.var((0, 1, 2)), rtol=1e-3)


@each_network
def test_an_image_gets_the_same_bits_alone_as_in_a_batch(sizes):
    network, x, _ = problem(sizes, rows=37)
    np.testing.assert_array_equal([network.predict(image) for image in x], network.predict(x))


@each_network
@pytest.mark.parametrize("precision", ["float32", "bf16"])
def test_threads_change_no_bit(sizes, precision):
    def trained(threads):
        network, x, targets = problem(sizes, "relu", rows=46)
        options = {"optimizer": "adam", "dropout": 0.1, "weight_decay": 0.1, "batch_size": 45}
        network.train(x, targets, epochs=2, precision=precision, threads=threads, **options)
        return network.parameters

    with (
        patch.object(parallel, "_MIN_WORK_PER_THREAD", 1),
        patch.object(parallel.AdaptiveThreads, "_choose"),
    ):
        np.testing.assert_equal(trained(3), trained(1))


@each_network
@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_training_agrees_with_pytorch(sizes):
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    network, x, targets = problem(sizes)
    p = {name: torch.tensor(values).double() for name, values in network.parameters.items()}
    learned = {name: p[name].requires_grad_() for name in network.architecture.learned}

    def logits():
        maps = [torch.tensor(x).double().permute(0, 3, 1, 2)]
        for n, layer in enumerate(sizes[1:], start=1):
            y = maps[-1]
            if isinstance(layer, Pool | GlobalPool):
                pool = functional.max_pool2d if layer.kind == "max" else functional.avg_pool2d
                maps.append(pool(y, getattr(layer, "size", y.shape[2:])))
                continue
            weights, biases = p[f"weights.{n}"], p[f"biases.{n}"]
            if isinstance(layer, int):
                y = (y.permute(0, 2, 3, 1).flatten(1) if y.ndim == 4 else y) @ weights + biases
            else:
                y = functional.conv2d(y, weights.permute(3, 2, 0, 1), padding=layer.padding)
                y = y[..., :: layer.stride, :: layer.stride]
                if layer.batch_norm:
                    y = functional.batch_norm(y, None, None, p[f"scales.{n}"], training=True)
                y = y + biases[:, None, None] + (maps[-layer.residual] if layer.residual else 0)
            maps.append(functional.silu(y) if n < len(sizes) - 1 else y)
        return maps[-1].flatten(1)

    groups = [
        {"params": [values], "weight_decay": 0.5 * name.startswith("weights")}
        for name, values in learned.items()
    ]
    optimizer, before = torch.optim.AdamW(groups, lr=0.01), network.parameters
    for step in range(3):
        optimizer.zero_grad()
        functional.cross_entropy(logits(), torch.tensor(targets)).backward()
        if step == 0:
            expected = {name: values.grad.numpy() for name, values in learned.items()}
            assert_close(gradient_of(network, x, targets), expected)
        optimizer.step()
    options = {"optimizer": "adam", "learning_rate": 0.01, "weight_decay": 0.5}
    network.train(x, targets, epochs=3, precision="float32", **options)
    for name, values in learned.items():
        change, expected = (
            network.parameters[name] - before[name],
            values.detach().numpy() - before[name],
        )
        assert np.linalg.norm(change - expected) < 0.01 * np.linalg.norm(expected), name
