import numpy as np
import pytest

from bouton.forecasting.hybrid.trigonometry import sine_and_cosine


@pytest.mark.parametrize("count", [0, 24, 2000])
def test_they_are_sines_and_cosines_in_the_order_given(count):
    angles = np.tile(np.random.default_rng(0).uniform(0, 2 * np.pi, count), 2)
    np.testing.assert_allclose(sine_and_cosine(angles), [np.sin(angles), np.cos(angles)], 1e-15)


def test_they_are_correctly_rounded():
    if np.finfo(np.longdouble).eps == np.finfo(float).eps:
        pytest.skip("this system has no type wider than a double to judge by")
    wide = (angles := 2 * np.pi * (np.arange(96) / 96)).astype(np.longdouble)
    assert (sine_and_cosine(angles) == np.array([np.sin(wide), np.cos(wide)], float)).all()
