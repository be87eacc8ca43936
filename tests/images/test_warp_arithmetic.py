import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import map_coordinates

from bouton.preprocessing.dataset import TrainingData
from bouton.preprocessing.images import augmentation as warps
from bouton.preprocessing.images.augmentation import Augmentation, ImageInputs, Warper
from bouton.preprocessing.images.pixels import WHITE, ImageShape, allocate_pixels


def random_pixels(count, stored, seen=None):
    pixels = allocate_pixels(count, ImageShape(*stored))
    pixels[...] = np.random.default_rng(0).integers(0, WHITE + 1, pixels.shape)
    return ImageInputs(pixels, ImageShape(*seen or stored), 0.0, WHITE)


def warped(pixels, key, strength=1.0):
    inputs = np.empty((len(pixels), pixels.shape.cells), np.float32)
    Warper(pixels).write(inputs, np.arange(len(pixels), dtype=np.int32), key, strength)
    return inputs.reshape(-1, *pixels.shape)


@pytest.fixture
def in_colour(monkeypatch):
    monkeypatch.setattr(warps, "GREY_SHARE", 0.0)


def places(count, height, width, key):
    """The row and column that each input is taken from, shown by warping two ramps."""
    ramps = allocate_pixels(count, ImageShape(height, width, 3))
    ramps[:, :2] = np.mgrid[:height, :width]
    return warped(ImageInputs(ramps, ImageShape(height, width, 3), 0.0, 1.0), key)[..., :2]


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 9, 3), (7, 1, 1), (8, 8, 1), (5, 13, 3)])
def test_without_a_warp_the_inputs_are_the_scaled_pixels(shape):
    pixels = random_pixels(5, shape).pixels
    inputs = ImageInputs(pixels, ImageShape(*shape), 30_000.0, 20_000.0)[np.array([4, 0, 4])]
    expected = (pixels[[4, 0, 4]].transpose(0, 2, 3, 1).reshape(3, -1) - 30_000.0) / 20_000
    np.testing.assert_allclose(inputs, expected, atol=1e-5)


def test_the_kernel_enlarges_as_pillow_does():
    pixels = random_pixels(1, (28, 20, 1), (50, 50, 1))
    plane = Image.fromarray(np.float32(pixels.pixels[0, 0] / WHITE))
    expected = np.asarray(plane.resize((50, 50), Image.Resampling.BILINEAR))
    np.testing.assert_allclose(pixels[:].reshape(50, 50), expected, atol=1e-5)


def test_warped_pixels_are_those_that_scipy_interpolates(in_colour):
    pixels = random_pixels(6, (11, 17, 3))
    for image, found, at in zip(
        pixels.pixels, warped(pixels, 5), places(6, 11, 17, 5), strict=True
    ):
        expected = [map_coordinates(p / WHITE, at.transpose(2, 0, 1), order=1) for p in image]
        np.testing.assert_allclose(found, np.dstack(expected), atol=1e-4)


def test_warps_are_small_unbiased_and_differ_by_image_and_key(in_colour):
    moved = places(400, 28, 28, key=1) - np.mgrid[:28, :28].transpose(1, 2, 0)
    middle = moved[:, 6:22, 6:22]
    assert 1 < middle.std() < 2.5
    assert np.abs(middle.mean(axis=0)).max() < 0.3
    assert len(np.unique(moved[:, 14, 14, 0])) == 400
    assert not np.allclose(places(1, 28, 28, key=1), places(1, 28, 28, key=2))


def test_a_turn_keeps_right_angles_in_an_oblong_image(in_colour, monkeypatch):
    for move in "SHIFT", "ZOOM", "SHEAR", "ELASTIC":
        monkeypatch.setattr(warps, move, 0.0)
    at = places(20, 21, 41, key=3)
    down, across = at[:, 11, 20] - at[:, 10, 20], at[:, 10, 21] - at[:, 10, 20]
    np.testing.assert_allclose((down * across).sum(axis=1), 0, atol=1e-4)
    assert 0.15 < np.abs(down[:, 1]).max() <= warps.ROTATION


def test_a_quarter_of_the_warped_images_show_one_channel_as_grey():
    pixels = allocate_pixels(60_000, ImageShape(4, 5, 3))
    pixels[...] = np.arange(3)[:, None, None]
    colours = warped(ImageInputs(pixels, ImageShape(4, 5, 3), 0.0, 1.0), key=1)[:, 3, 4]
    found, counts = np.unique(colours, axis=0, return_counts=True)
    assert found.tolist() == [[0, 0, 0], [0, 1, 2], [1, 1, 1], [2, 2, 2]]
    np.testing.assert_allclose(counts, [5000, 45_000, 5000, 5000], rtol=0.03)


def test_the_kernel_writes_nothing_past_its_rows():
    pixels, room = random_pixels(2, (3, 3, 1)), np.full(60, -7, np.float32)
    Warper(pixels).write(room, np.arange(2, dtype=np.int32), 1, 4.9)
    assert (room[:18] >= 0).all()
    assert (room[18:] == -7).all()


@pytest.mark.parametrize(
    ("training", "progress", "share"), [(True, 0, 0.5), (True, 1, 0), (False, 0, 0)]
)
def test_an_epoch_serves_each_image_once_beside_its_own_target(training, progress, share):
    pixels, chosen = random_pixels(700, (32, 32, 1)), np.arange(100, 700, dtype=np.int32)
    numbers = np.arange(700, dtype=np.float32)
    source = Augmentation(1.0, 0.5)(TrainingData(pixels, numbers, numbers + 1), chosen, training)
    served, changed = [], 0
    while len(served) < source.rows:
        block = source.block(9, len(served), progress)
        assert block.start == len(served)
        assert (block.weights == block.targets + 1).all()
        served += block.targets.astype(int).tolist()
        changed += (block.inputs != pixels[block.targets.astype(int)]).any(axis=1).sum()
    assert sorted(served) == chosen.tolist()
    assert (served != chosen.tolist()) == training
    assert changed == share * 600
