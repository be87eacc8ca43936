"""Convolutional networks as a user meets them, and with the rest of `Network`."""

import copy
import json
import pickle
import subprocess
import sys

import naive_network as naive
import numpy as np
import pytest
from scipy.ndimage import correlate
from sklearn.datasets import load_digits

import bouton
from bouton import Conv, GlobalPool, InputError, Network, Pool
from bouton.network.inspection.trace import trace_tables
from bouton.network.settings import Settings
from bouton.network.sources import Block, InMemorySource
from bouton.network.trainer import Trainer

IMAGE = 8, 8, 1
DEEP = [IMAGE, Conv(16, batch_norm=True), Pool(2), Conv(16, residual=1), Conv(24, 2, 2), 20, 10]
ADAM = {"optimizer": "adam", "learning_rate": 0.01}


@pytest.fixture(scope="module")
def digits():
    found = load_digits()
    return found.images[..., None] / 16, found.target


@pytest.fixture(scope="module")
def trained(digits):
    network = Network(DEEP, output="softmax", seed=0)
    network.train(*(own[:1400] for own in digits), epochs=8, schedule="cosine", **ADAM)
    return network


def test_it_reads_digits_that_it_has_not_seen(trained, digits):
    x, y = (own[1400:] for own in digits)
    assert np.mean(trained.predict(x).argmax(axis=1) == y) > 0.88  # Seeds give 0.91 to 0.96.


def test_images_may_come_alone_flat_or_without_their_one_channel(trained, digits):
    x = digits[0][:5]
    expected = trained.predict(x)
    for given in x[..., 0], x.reshape(5, -1), x.tolist(), np.asfortranarray(x):
        np.testing.assert_array_equal(trained.predict(given), expected)
    for given in x[0], x[0, ..., 0], x[0].ravel():
        np.testing.assert_array_equal(trained.predict(given), expected[0], strict=True)
    assert trained.predict(x[:1]).shape == (1, 10)
    assert trained.predict(x[:0]).shape == (0, 10)
    with pytest.raises(InputError, match=r"shape \(rows, 8, 8, 1\), not \(5, 1, 8, 8\)"):
        trained.predict(x.transpose(0, 3, 1, 2))
    with pytest.raises(InputError, match="finite"):
        trained.predict(x * np.nan)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Conv(0), "filters must be a whole number"),
        (lambda: Conv(4, padding=1), "padding cannot be 1"),
        (lambda: Conv(4, batch_norm="no"), "True or False"),
        (lambda: Pool(2, "average"), "kind cannot be"),
        (lambda: Network([64, Conv(4), 2]), "after the image's shape"),
        (lambda: Network([IMAGE, 5, Conv(4), 2]), "before the dense layers"),
        (lambda: Network([(8, 8), Conv(4), 2]), r"\(height, width, channels\)"),
        (lambda: Network([IMAGE, Pool(3), Pool(3), 2]), r"Pool\(3\), does not fit .* 2 × 2 × 1"),
        (lambda: Network([IMAGE, Conv(4), Conv(5, residual=1), 2]), "its own shape, 8 × 8 × 5"),
        (lambda: Network([IMAGE, Conv(1, residual=1), 2]), "an earlier Conv or Pool"),
        (lambda: Network([IMAGE, Conv(4), Pool(1), Conv(4, residual=2), 2]), "no Pool between"),
        (lambda: Network([IMAGE, Conv(4), Pool(), 5, 2], ["relu"] * 3), "one activation, or 2"),
        (lambda: Network([IMAGE, Conv(4)], output="softmax"), "GlobalPool"),
        (lambda: Network([IMAGE, Pool()]), "a layer with weights"),
        (lambda: Network([(9000, 9000, 3), Conv(4), 2]), "smaller images"),
        (lambda: Network.from_weights([np.ones((3, 3, 1, 1))]), "sizes too"),
        (lambda: Network.from_weights([np.ones((3, 3))], sizes=[IMAGE, Conv(3)]), "3, 3, 1, 3"),
        (lambda: Network([IMAGE, Conv(1)], output="step").train(*np.ones((2, 1, 64))), "no slope"),
        (lambda: Network(DEEP).error_surface([], []), "no Conv or Pool"),
        (lambda: Network(DEEP).knock_out("1:1-2:1"), "is a pool"),
        (lambda: Network(DEEP).trace(np.ones(64), momentum=0.9), "no momentum"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_batches_too_small_to_normalise_draw_a_warning():
    images, labels = np.random.default_rng(0).random((8, *IMAGE)), np.arange(8)
    with pytest.warns(UserWarning, match="batches of 4 images or more. With 1,"):
        Network(DEEP, output="softmax").train(images, labels, batch_size=1, epochs=1)


def test_a_filter_is_set_by_hand_and_can_be_learned():
    sobel, x = np.outer([1, 2, 1], [-1, 0, 1]), np.random.default_rng(0).normal(size=(40, 7, 9))
    edges, sizes = correlate(x, sobel[None], mode="constant"), [(7, 9, 1), Conv(1)]
    by_hand = Network.from_weights([sobel[..., None, None]], [[2]], output="linear", sizes=sizes)
    np.testing.assert_allclose(by_hand.predict(x), edges[..., None] - 2, atol=1e-5)
    learner = Network(sizes, seed=0)
    learner.train(x, edges, learning_rate=0.01, epochs=30)
    np.testing.assert_allclose(learner.weights[0].squeeze(), sobel, atol=1e-3)


def test_its_weights_and_its_repr_make_it_again(trained, digits):
    again = Network.from_weights(trained.weights, trained.thresholds, "relu", "softmax", sizes=DEEP)
    np.testing.assert_allclose(again.predict(digits[0]), trained.predict(digits[0]), atol=1e-4)
    assert eval(repr(trained)).architecture == trained.architecture


def test_saving_and_pickling_keep_every_bit(trained, digits, tmp_path):
    x, y = (own[:100] for own in digits)
    trained.save(tmp_path / "net.bouton")
    np.testing.assert_array_equal(
        bouton.load(tmp_path / "net.bouton").predict(x), trained.predict(x)
    )
    whole = Network(DEEP, output="softmax", seed=0)
    parted = copy.deepcopy(whole)
    whole.train(x, y, epochs=2, **ADAM)
    parted.train(x, y, epochs=1, **ADAM)
    (parted := pickle.loads(pickle.dumps(parted))).train(x, y, epochs=1, **ADAM)
    np.testing.assert_equal(parted.parameters, whole.parameters)


def test_a_run_resumes_from_a_snapshot(digits):
    rows = Block(digits[0][:90].reshape(90, -1).astype("f4"), digits[1][:90].astype("f4"))

    def run(start=None):
        network, snapshots = Network(DEEP, output="softmax", seed=0), []
        trainer = Trainer(network.state, InMemorySource(rows), Settings(epochs=3, **ADAM))
        if start:
            trainer.resume(start)
        list(trainer.slices(lambda: snapshots.append(trainer.snapshot())))
        trainer.finish()
        return network.parameters, snapshots[0]

    whole, first = run()
    np.testing.assert_equal(run(first)[0], whole)


def test_the_best_epoch_comes_back_with_its_statistics(digits):
    x, y = (own[:200] for own in digits)
    network, wrong = Network(DEEP, output="softmax", seed=0), np.where(np.arange(200) % 3, y, 0)
    run = network.train(x, y, validation=(x, wrong), patience=2, **ADAM)
    loss = -np.log(network.predict(x)[np.arange(200), wrong]).mean()
    assert 0 < run.kept_epoch < run.epochs
    assert loss == pytest.approx(run.history[run.kept_epoch - 1].validation_loss, rel=1e-4)


@pytest.mark.parametrize(
    ("sizes", "output"),
    [
        (DEEP, "softmax"),
        ([(9, 7, 3), Pool(2, "mean"), Conv(5, 2, padding="valid"), GlobalPool("max")], "softmax"),
        ([(5, 6, 2), Conv(3), Conv(2, 4, 2)], "sigmoid"),
        ([(5, 6, 2), 4, 3], "linear"),
    ],
)
def test_onnx_gives_the_same_outputs(sizes, output, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    network = Network(sizes, "tanh", output, seed=0)
    x = np.random.default_rng(0).normal(size=(5, *sizes[0])).astype(np.float32)
    network.train(x, network.predict(x)[::-1], epochs=2)
    network.to_onnx(tmp_path / "net.onnx")
    (found,) = runtime.InferenceSession(tmp_path / "net.onnx").run(None, {"x": x})
    np.testing.assert_allclose(found, network.predict(x), atol=1e-5)


def test_a_trace_shows_every_map_and_the_step_that_training_takes(digits):
    sizes, (x, y) = [IMAGE, Conv(5), Pool(3), Conv(70, 2), 6, 10], (own[:1] for own in digits)
    network = Network(sizes, "tanh", "softmax", seed=0, weight_range=0.3)
    trace, before = network.trace(x[0], y[0], learning_rate=0.5), network.parameters
    maps, _ = naive.forward_maps(before, sizes[1:4], network.architecture.activations, x)
    for layer, expected in zip(trace.layers, maps[1:], strict=False):
        np.testing.assert_allclose(layer.outputs, expected[0], atol=1e-5)
    network.train(x, y, learning_rate=0.5, epochs=1, precision="float32")
    for number in 1, 3, 4, 5:
        layer, after = trace.layers[number - 1], network.parameters
        changes = {"weights": layer.weight_changes, "biases": -layer.threshold_changes}
        for name, change in changes.items():
            name = f"{name}.{number}"
            np.testing.assert_allclose(after[name] - before[name], change, atol=1e-6)
    first = trace.layers[0]
    np.testing.assert_allclose(np.tanh(first.sums - first.thresholds), first.outputs, atol=1e-6)
    by_weight = naive.convolution(sizes[1], before["weights.1"], x)[1](first.gradients[None])[1]
    np.testing.assert_allclose(0.5 * by_weight, first.weight_changes, atol=1e-6)
    assert "Layer 2 (max pool)" in str(trace)
    assert "0:1-1:" in str([table.rows for table in trace_tables(trace)])


def test_a_trace_of_a_normalised_network_ends_in_its_prediction(trained, digits):
    trace = trained.trace(digits[0][3], 3)
    np.testing.assert_allclose(trace.outputs, trained.predict(digits[0][3]), atol=1e-5)


def test_a_map_is_knocked_out_as_one_neuron(digits):
    x = digits[0][:20]
    network = Network([IMAGE, Conv(3), Pool(2), Conv(4), 10], seed=0)
    for layer, weighted in (1, 0), (2, 0), (3, 1):
        weights = network.weights
        weights[weighted][..., 1] = 0
        silent = Network.from_weights(
            weights, None, "relu", "linear", sizes=[IMAGE, *network.architecture.maps, 10]
        )
        np.testing.assert_array_equal(network.knock_out(f"{layer}:2").predict(x), silent.predict(x))
    cut = network.knock_out("2:3-3:1").weights[1]
    assert not cut[:, :, 2, 0].any()
    assert np.count_nonzero(cut) == cut.size - 9


def test_damage_takes_the_accuracy_down_to_chance(trained, digits):
    found = trained.damage(*digits, rows=200, repeats=3, shares=[0, 0.1, 1])
    for curve in found.curves.values():
        intact, hurt, dead = curve.scores.mean(axis=1)
        assert intact > hurt > dead
        assert dead < 0.2


def test_pictures_show_the_filters(trained, digits, tmp_path):
    assert [image.get_array().shape[:2] for image in trained.plot().images] == [(3, 3)] * 16
    assert "First-layer filters" in trained._repr_html_()
    run = Network(DEEP, output="softmax").train(*(own[:40] for own in digits), epochs=1, record=3)
    run.animate(tmp_path / "filters.gif")
    assert (tmp_path / "filters.gif").stat().st_size


def test_a_search_leaves_the_running_statistics_alone(digits):
    network = Network([IMAGE, Conv(1, batch_norm=True), GlobalPool(), 1], seed=0)
    x, before = digits[0][:20], network.parameters
    network.search(x, x.mean(axis=(1, 2, 3)), evaluations=50)
    assert network.parameters["variances.1"] == before["variances.1"]
    assert network.parameters["scales.1"] != before["scales.1"]


def test_inspect_takes_images_as_flat_rows(trained, digits, tmp_path):
    trained.save(model := tmp_path / "net.bouton")
    rows = np.column_stack([digits[0][:50].reshape(50, -1), digits[1][:50]])
    header = ",".join(f"c{n}" for n in range(65))
    np.savetxt(data := tmp_path / "rows.csv", rows, delimiter=",", header=header, comments="")
    options = "--row", "2", "--knock-out", "1:2", "--report", tmp_path / "net.html", "--json"
    done = subprocess.run(
        [sys.executable, "-m", "bouton", "inspect", model, data, *options],
        capture_output=True,
        text=True,
    )
    facts = json.loads(done.stdout)
    assert facts["maps"][1] == {"layer": "Pool", "size": 2, "kind": "max"}
    assert np.shape(facts["trace"]["layers"][0]["outputs"]) == (8, 8, 16)
    assert "First-layer filters" in (tmp_path / "net.html").read_text("utf-8")


def test_a_dense_network_compiles_no_convolution():
    program = (
        "import bouton; from bouton.network.convolution.kernels import passes; "
        "bouton.Network([2, 1]).train([[0, 1]], [1]); "
        "assert not passes.forward_maps.signatures + passes.backward_maps.signatures"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
