"""The report's most confident mistakes, and where the model looked."""

import pickle

import numpy as np
import pytest

import bouton
from bouton.model.mistakes import occlusion_map, worst_mistakes
from bouton.model.report.pages import evaluation_page

QUICK = {"epochs": 15, "members": 5, "warp": 0}


def corners(count, seed, wrong):
    """The class shows in the top right corner alone. One image has the wrong label."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    images = rng.integers(100, 156, size=(count, 12, 12), dtype=np.uint8)
    images[:, :4, 8:] = 255 * labels[:, None, None]
    labels[wrong] = 1 - labels[wrong]
    return images, labels


@pytest.fixture(scope="module")
def model():
    images, labels = corners(200, 0, wrong=37)
    return bouton.train(images, labels=labels, **QUICK)


def test_the_wrong_label_is_shown_with_the_corner_that_decided(model, tmp_path):
    [mistake] = worst_mistakes(model.target, model.answers)
    image = model.mistaken[mistake.row]
    assert image.name == "37"
    np.testing.assert_array_equal(image.pixels[0] // 257, corners(200, 0, 37)[0][37])
    heat = occlusion_map(model, image, mistake)
    assert heat[:4, 8:].min() > 3 * np.abs(heat[6:, :6]).max()
    model.report(tmp_path / "page.html")
    assert "Where the model looked" in (tmp_path / "page.html").read_text("utf-8")


def test_no_file_or_pickle_keeps_the_images(model, tmp_path):
    model.save(tmp_path / "model")
    assert model.mistaken
    assert not bouton.load(tmp_path / "model").mistaken
    assert not pickle.loads(pickle.dumps(model)).mistaken


def test_evaluate_names_the_image_though_others_have_no_weight(model):
    images, labels = corners(30, 1, wrong=21)
    page = evaluation_page(model, images, labels=labels, sample_weight=np.arange(30) // 10)[1]
    assert [row[:4] for row in page.sections[-1].blocks[0].rows] == [(1, "21", "0", "1")]


def test_with_validation_the_mistakes_are_among_its_images():
    (images, labels), held_out = corners(200, 0, wrong=37), corners(60, 1, wrong=8)
    trained = bouton.train(images, labels=labels, validation=held_out, **QUICK)
    assert [image.name for image in trained.mistaken.values()] == ["8"]


def test_a_number_shows_its_largest_errors(tmp_path):
    images, labels = corners(200, 0, wrong=37)
    trained = bouton.train(images, labels=labels + 0.5, **QUICK)
    assert next(iter(trained.mistaken.values())).name == "37"
    trained.report(tmp_path / "page.html")
    assert "Largest errors" in (tmp_path / "page.html").read_text("utf-8")
