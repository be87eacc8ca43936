"""The Gaussian process and expected improvement, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from bouton.search.gaussian_process import GaussianProcess, log_expected_improvement


def test_the_posterior_and_the_likelihood_match_scikit_learns():
    rng, kernel = np.random.default_rng(0), RBF(0.4)
    x, y, new = rng.random((12, 2)), rng.normal(size=12), rng.random((5, 2))
    constants = []
    for variance in 0.5, 3.0:
        own = GaussianProcess(kernel(x) + 0.1 * np.eye(12), y, mean=0.0, variance=variance)
        peer = GaussianProcessRegressor(variance * kernel, alpha=0.1 * variance, optimizer=None)
        expected = peer.fit(x, y).predict(new, return_std=True)
        np.testing.assert_allclose(own.predict(kernel(new, x)), expected)
        constants.append(own.loss() + peer.log_marginal_likelihood())
    assert constants[0] == pytest.approx(constants[1])


def test_without_data_the_posterior_is_the_prior():
    prior = GaussianProcess(np.empty((0, 0)), np.empty(0), mean=1.0, variance=4.0)
    assert np.array_equal(prior.predict(np.empty((1, 0))), [[1.0], [2.0]])


def test_expected_improvement_matches_its_formula_and_ranks_where_that_underflows():
    mean, deviation = np.linspace(-3, 3, 7), np.linspace(0.5, 2, 7)
    z = -mean / deviation
    expected = deviation * (z * stats.norm.cdf(z) + stats.norm.pdf(z))
    ratios = np.exp(log_expected_improvement(mean, deviation, 0.0)) / expected
    assert ratios == pytest.approx(np.sqrt(2 * np.pi))
    assert (np.diff(log_expected_improvement(np.array([50, 60, 70]), np.ones(3), 0.0)) < 0).all()
