"""The convolutional networks that small images get by default, and their mirroring."""

import numpy as np
import pytest

import bouton
from bouton import Conv
from bouton.cli.main import main
from bouton.ensemble.recipes.convolutional import LARGE, MEDIUM, SMALL, map_layers
from bouton.network.convolution.layers import map_shapes
from bouton.preprocessing.images.augmentation import mirrored
from bouton.preprocessing.images.pixels import ImageShape

QUICK = {"members": 1, "epochs": 20}
ARROW = np.array([[1, 0, 0, 0], [1, 1, 1, 0], [1, 1, 1, 1], [1, 0, 0, 0]])
RING = np.pad(np.zeros((2, 2)), 1, constant_values=1)
SYMMETRIC = [
    RING,
    np.eye(4) + np.eye(4)[::-1],
    np.tile([[1], [0]], (2, 4)),
    ARROW.T[:, [0, 1, 1, 0]],
]


def scattered(shapes, count, seed, noise=0.45):
    """Noisy 10 × 10 images, each with one of the shapes somewhere in it."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % len(shapes)
    images = rng.normal(0, noise, (count, 10, 10))
    for image, label, (top, left) in zip(
        images, labels, rng.integers(7, size=(count, 2)), strict=True
    ):
        image[top : top + 4, left : left + 4] += shapes[label]
    return (80 + 80 * images).clip(0, 255).astype(np.uint8), labels


def accuracy(model, images, labels):
    return np.mean(model.predict(images) == labels)


def test_the_default_finds_a_shape_anywhere_and_a_dense_network_does_not():
    (images, labels), new = scattered(SYMMETRIC, 400, 0, 0.2), scattered(SYMMETRIC, 400, 1, 0.2)
    default, dense = (
        bouton.train(images, labels=labels, hidden=hidden, **QUICK) for hidden in (None, 128)
    )
    assert isinstance(default.ensemble.networks[0].architecture.maps[0], Conv)
    assert not dense.ensemble.networks[0].architecture.maps
    assert accuracy(default, *new) > max(0.95, accuracy(dense, *new) + 0.1)


@pytest.mark.parametrize(
    ("shapes", "is_fair"),
    [
        (SYMMETRIC, True),
        ([ARROW, ARROW[:, ::-1]], False),
        ([*SYMMETRIC, ARROW, ARROW[:, ::-1]], False),
    ],
    ids=["symmetric", "left and right", "one such pair among others"],
)
def test_training_mirrors_images_only_where_that_keeps_their_class(shapes, is_fair, caplog):
    images, labels = scattered(shapes, 300 * len(shapes), 0, 0.35)
    model = bouton.train(images, labels=labels, members=2, epochs=12)
    assert ("Mirroring helps" in caplog.text) == is_fair
    assert accuracy(model, *scattered(shapes, 300, 1, 0.35)) > 0.8


def test_a_direction_that_the_pilot_missed_is_not_mirrored_away(caplog):
    images, labels = scattered([np.zeros((4, 4))] * 2, 200, 0)
    bouton.train(images, labels=labels, members=1, epochs=4)
    assert "Mirroring helps" not in caplog.text


def tilted_lines(count, seed):
    """Each with its angle in degrees, which a warp changes."""
    rng, (down, across) = np.random.default_rng(seed), np.mgrid[:10, :10] - 4.5
    angles = rng.uniform(-20, 20, count)
    distances = across + down * np.tan(np.radians(angles))[:, None, None]
    return np.exp(-(distances**2)) + rng.normal(0, 0.03, distances.shape), angles


@pytest.mark.parametrize(("options", "gain"), [({"epochs": 80}, 2), ({"hidden": 64}, 1.5)])
def test_training_leaves_out_a_warp_that_changes_the_label(caplog, options, gain):
    (images, angles), new = tilted_lines(150, 0), tilted_lines(200, 1)
    default = bouton.train(images, labels=angles, **options)
    warped = bouton.train(images, labels=angles, members=1, warp=1, **options)
    assert caplog.text.count("Warping harms") == 1
    errors = [np.abs(model.predict(new[0]) - new[1]).mean() for model in (default, warped)]
    assert errors[0] < errors[1] / gain


def test_a_warp_that_keeps_the_label_stays_and_its_trial_changes_no_bit():
    images, labels = scattered(SYMMETRIC, 120, 0, 0.2)
    default, warped = (
        bouton.train(images, labels=labels, warp=warp, seed=0, **QUICK) for warp in (None, 1)
    )
    np.testing.assert_array_equal(default.predict_proba(images), warped.predict_proba(images))


@pytest.mark.parametrize("done", [0.12, 0.24], ids=["in the second pilot", "after the pilots"])
def test_an_early_stop_keeps_the_pilot_that_has_finished(done):
    images, labels = scattered(SYMMETRIC, 200, 0, 0.2)
    model = bouton.train(images, labels=labels, epochs=40, callback=lambda s: s.progress > done)
    assert model.summary.stopped_by == "callback"
    assert accuracy(model, *scattered(SYMMETRIC, 200, 1, 0.2)) > 0.8


def test_a_batch_too_small_to_normalise_draws_one_warning():
    images, labels = scattered(SYMMETRIC, 20, 0)
    with pytest.warns(UserWarning, match="Batch normalisation needs") as caught:
        bouton.train(images, labels=labels, batch_size=2, epochs=1)
    assert len(caught) == 1


@pytest.mark.parametrize("hidden", [None, 64])
def test_mirroring_on_request_teaches_the_side_that_training_lacks(hidden):
    images, labels = np.zeros((120, 6, 6), np.uint8), np.arange(120) % 2
    images[np.arange(120), 5 * labels, 0] = np.arange(136, 256)
    options = {"labels": labels, "hidden": hidden, "warp": 0, **QUICK}
    plain, both = (bouton.train(images, mirror=mirror, **options) for mirror in (False, True))
    sure = [
        m.predict_proba(images[..., ::-1])[np.arange(120), labels].mean() for m in (plain, both)
    ]
    assert sure[0] < 0.9 < sure[1]


def test_the_command_line_turns_mirroring_off(write_folder, tmp_path, capsys):
    folder = write_folder(*scattered(SYMMETRIC, 1200, 0, 0.35))
    command = ["train", str(folder), "-o", str(tmp_path / "m"), "--members", "1", "--epochs", "12"]
    for flags, mirrors in ([], True), (["--no-mirror"], False):
        assert main([*command, *flags]) == 0
        assert ("Mirroring helps" in "".join(capsys.readouterr())) == mirrors


def test_a_mirror_swaps_left_and_right_and_keeps_the_colours():
    images = np.random.default_rng(0).random((2, 4, 5, 3), np.float32)
    turned = mirrored(images.reshape(2, -1), ImageShape(4, 5, 3))
    np.testing.assert_array_equal(turned.reshape(images.shape), images[:, :, ::-1])


@pytest.mark.parametrize("blocks", [SMALL, MEDIUM, LARGE])
@pytest.mark.parametrize("sides", [(1, 1), (1, 256), (2, 3), (28, 28), (41, 7), (256, 256)])
def test_every_size_of_image_ends_in_few_pixels(blocks, sides):
    shape = ImageShape(*sides, 3)
    height, width, _ = map_shapes(shape, map_layers(shape, blocks))[-1]
    assert height * width <= 40
