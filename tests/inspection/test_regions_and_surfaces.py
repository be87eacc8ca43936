"""Decision regions and error surfaces, against formulas."""

import numpy as np
import pytest

import bouton
from bouton import InputError, Network
from bouton.model.inspection.regions import model_regions
from bouton.model.inspection.scoring import encode_rows
from bouton.network.inspection.regions import network_regions

X, XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]


@pytest.mark.parametrize(("output", "classes"), [("step", ["0", "1"]), ("sign", ["-1", "1"])])
def test_a_neurons_region_is_one_side_of_its_line(output, classes):
    neuron = Network.from_weights([[[2], [-1]]], [[0.3]], output=output)
    regions = network_regions(neuron, X, np.where([0, 0, 1, 1], 1, int(classes[0])))
    sums = 2 * regions.mesh.across - regions.mesh.up[:, None] - 0.3
    assert regions.preactivations[..., 0] == pytest.approx(sums, abs=1e-5)
    assert (regions.predictions == (sums > 0))[abs(sums) > 1e-5].all()
    assert (regions.classes, regions.y.tolist()) == (classes, [0, 0, 1, 1])


@pytest.mark.parametrize("cutoff", [None, 0.1])
def test_a_models_regions_are_its_predictions_in_the_columns_own_units(cutoff):
    a, b = np.random.default_rng(0).uniform([0, 500], [1, 900], (200, 2)).T
    table = {"a": a, "b": b, "side": np.where(a > (b - 500) / 200, "right", "left")}
    model = bouton.train(table, "side", classic=True, hidden=2, epochs=20, cutoff=cutoff)
    regions = model_regions(model, encode_rows(model, table).table)
    across, up = np.meshgrid(regions.mesh.across[::20], regions.mesh.up[::20])
    predicted = model.predict({"a": across.ravel(), "b": up.ravel()})
    assert np.array(regions.classes)[regions.predictions[::20, ::20]].ravel().tolist() == list(
        predicted
    )
    assert len(set(predicted)) == 2
    assert regions.points == pytest.approx(np.column_stack([a, b]))


def test_regions_need_two_inputs():
    with pytest.raises(InputError, match="two inputs, not 3"):
        network_regions(Network([3, 1]))


def test_the_surface_of_a_linear_neuron_is_its_parabola():
    x, y = np.array([[1.0], [2.0], [4.0]]), np.array([1.0, 3.0, 7.0])
    neuron = Network.from_weights([[[0.0]]], [[0.0]], output="linear")
    surface = neuron.error_surface(x, y, weights=["0:1-1:1", "1:1"], epochs=30, learning_rate=0.05)
    misses = surface.across[:, None] * x[:, 0] - surface.up[:, None, None] - y
    assert surface.errors == pytest.approx((misses**2).mean(axis=2), rel=1e-4, abs=1e-5)
    # One step of 0.05 down the slopes at 0, which are the means of x y and of -y.
    assert surface.path[:2] == pytest.approx(np.array([[0, 0], [0.05 * 35 / 3, -0.05 * 11 / 3]]))
    assert neuron.weights[0].item() == 0


def test_the_path_is_that_of_one_unbroken_run_and_follows_the_weights_that_move_most():
    settings = {"learning_rate": 0.7, "momentum": 0.9, "batch_size": 1, "stop_error": 0.05}
    network = Network([2, 4, 1], "sigmoid", "sigmoid", seed=0)
    first, surface = network.parameters, network.error_surface(X, XOR, epochs=2000, **settings)
    run = network.train(X, XOR, epochs=2000, **settings)
    assert len(surface.path) == run.epochs + 1 < 2000
    assert all((surface.network.parameters[n] == p).all() for n, p in network.parameters.items())
    moves = np.concatenate([abs(p - first[n]).ravel() for n, p in network.parameters.items()])
    assert abs(surface.path[-1] - surface.path[0]) == pytest.approx(np.sort(moves)[:-3:-1])


@pytest.mark.parametrize(
    "options", [{"weights": ["1:1"]}, {"weights": ["0:1", "1:1"]}, {"schedule": "cosine"}]
)
def test_a_surface_refuses_what_it_cannot_show(options):
    with pytest.raises(InputError):
        Network([2, 1]).error_surface(X, XOR, **options)
