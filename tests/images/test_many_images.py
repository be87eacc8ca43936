"""More images than fit in memory."""

import errno
import tempfile
import tracemalloc

import numpy as np
import pytest

import bouton
from bouton import InputError


@pytest.fixture
def fill_memory(monkeypatch):
    return lambda: monkeypatch.setattr("bouton.preprocessing.images.pixels.memory_for", lambda _: 0)


def test_images_on_disk_give_the_same_model(digits, fill_memory, caplog):
    images, labels = (part[:200] for part in digits)
    expected = bouton.train(images, labels=labels, epochs=2).predict_proba(images)
    assert "temporary file" not in caplog.text
    fill_memory()
    found = bouton.train(images, labels=labels, epochs=2).predict_proba(images)
    np.testing.assert_array_equal(found, expected)
    assert "Keeping 200 images of 8 × 8 grey pixels in a temporary file" in caplog.text


def test_ranges_are_predicted_without_holding_all_images(fill_memory):
    images = np.random.default_rng(0).integers(256, size=(60_000, 16, 16), dtype=np.uint8)
    labels = images[:300].mean(axis=(1, 2))
    model = bouton.train(images[:300], labels=labels, hidden=[4], epochs=2)
    expected = model.predict_range(images[-5:])
    fill_memory()
    model.threads = 1
    tracemalloc.start()
    found = model.predict_range(images)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(np.array(found)[:, -5:], expected, rtol=1e-5)
    assert peak < 1.5 * images.size


def test_a_full_disk_names_its_cure(digits, fill_memory, monkeypatch):
    def refuse():
        raise OSError(errno.ENOSPC, "No space left on device")

    fill_memory()
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    with pytest.raises(InputError, match=r"GB of images .*No space left.*TMPDIR"):
        bouton.train(digits[0], labels=digits[1])
