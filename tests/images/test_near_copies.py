import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance

import bouton
from bouton.preprocessing.images.near_copies import near_copy_groups, thumbnails_of


def versions(rng, channels):
    """A smooth picture, then its near copies."""
    cells = rng.integers(0, 230, (7, 7, channels), np.uint8).squeeze()
    picture = Image.fromarray(cells).resize((30, 26), Image.Resampling.BICUBIC)
    picture.save(file := io.BytesIO(), "JPEG", quality=70, subsampling=0)
    resized = picture.resize((23, 20)).resize(picture.size)
    copies = Image.open(file), resized, ImageEnhance.Brightness(picture).enhance(1.1)
    return [np.atleast_3d(own) for own in (picture, *copies)]


def as_pixels(images):
    return np.array(images, np.uint16).transpose(0, 3, 1, 2) * 257


@pytest.mark.parametrize("channels", [1, 3])
def test_copies_are_grouped_and_nothing_else(channels):
    rng = np.random.default_rng(0)
    images = [image for _ in range(200) for image in versions(rng, channels)]
    np.testing.assert_array_equal(
        near_copy_groups(thumbnails_of(as_pixels(images))), np.arange(800) // 4 * 4
    )


def test_a_slow_change_makes_no_chain():
    first, second = np.random.default_rng(0).uniform(-60, 60, (2, 8, 8, 1))
    angles = np.linspace(0, 2, 60)[:, None, None, None]
    others = np.random.default_rng(1).uniform(0, 255, (2000, 8, 8, 1))
    images = [*(128 + first * np.cos(angles) + second * np.sin(angles)), *others]
    assert np.bincount(near_copy_groups(thumbnails_of(as_pixels(images)))).max() <= 5


def test_pictures_of_one_scene_are_not_one_group():
    rng = np.random.default_rng(0)
    images = versions(rng, 1)[0].clip(30, 225) + rng.integers(-20, 20, (300, 26, 30, 1))
    assert np.bincount(near_copy_groups(thumbnails_of(as_pixels(images)))).max() <= 30


def test_near_copies_do_not_flatter_the_score():
    rng = np.random.default_rng(0)
    images = np.array([image[..., 0] for _ in range(60) for image in versions(rng, 1)])
    model = bouton.train(images, labels=np.arange(240) // 4 % 2, epochs=10, warp=0, effort="low")
    assert model.scores["accuracy"] < 0.72
