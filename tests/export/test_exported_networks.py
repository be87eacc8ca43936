"""ONNX Runtime against `predict`, for plain networks and models of images."""

from itertools import product

import numpy as np
import pytest

import bouton
from bouton.network.kernels.activations import ACTIVATIONS

pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_each_activation_agrees(serve, activation):
    hidden = "relu" if activation == "softmax" else activation
    network = bouton.Network([5, 9, 4, 3], hidden, activation, seed=0, weight_range=1.0)
    x = np.random.default_rng(0).normal(0, 2, (200, 5)).astype(np.float32)
    served = serve(network)
    assert served.session.get_outputs()[0].shape == ["rows", 3]
    np.testing.assert_allclose(served(x)["prediction"], network.predict(x), atol=1e-5)


@pytest.mark.parametrize(("output", "off"), [("step", 0), ("sign", -1)])
def test_a_sum_that_reaches_its_threshold_on_paper_fires(serve, output, off):
    tenths = np.array(list(product(range(1, 10), range(1, 10), range(1, 19)))).T
    network = bouton.Network.from_weights([tenths[:2] / 10], [tenths[2] / 10], output=output)
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    found = serve(network)(x.astype(np.float32))["prediction"]
    assert (found == np.where(x @ tenths[:2] >= tenths[2], 1, off)).all()
    assert (found == network.predict(x)).all()


def test_a_member_of_a_model_is_a_network_like_any_other(serve, visits, visits_model):
    encoding, network = visits_model.intake.encoding, visits_model.ensemble.networks[0]
    x = encoding.inputs(encoding.cells(visits))
    np.testing.assert_allclose(serve(network)(x)["prediction"], network.predict(x), atol=1e-5)


def pictures(count, height, width, channels):
    """Noise that is lighter in one of three bands, and which band that is."""
    rng, bands = np.random.default_rng(0), np.arange(count) % 3
    is_lit = np.arange(height) * 3 // height == bands[:, None]
    noise = rng.integers(0, 200, (count, height, width, channels))
    return (noise + 55 * is_lit[..., None, None]).astype(np.uint8), bands


@pytest.mark.parametrize("channels", [1, 3])
def test_images_of_any_size_and_channels_agree(serve, channels):
    images, bands = pictures(120, 9, 12, channels)
    model = bouton.train(images, labels=bands, epochs=3, members=2, threads=1)
    served = serve(model)
    assert (served(images.astype(np.float32))["prediction"] == bands).mean() > 0.6
    for (height, width), given in product([(9, 12), (50, 41), (6, 7), (6, 30)], [1, 2, 3, 4]):
        served.agrees(model, pictures(6, height, width, given)[0].astype(np.float32))
    white_drawing = pictures(6, 9, 12, 4)[0].astype(np.float32)
    white_drawing[..., :3] = 255
    served.agrees(model, white_drawing)


def test_pixels_are_sent_in_the_scale_of_training(serve):
    images, bands = pictures(60, 6, 6, 1)
    images = images.astype(np.float32) / 255
    model = bouton.train(images, labels=bands, epochs=3, members=1, threads=1)
    served = serve(model)
    served.agrees(model, images)
    assert served.contract["inputs"][0]["range"] == [0, 1]
