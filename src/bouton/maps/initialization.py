"""The first codebook: PCA (linear) initialisation, or random rows."""

from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.blas import one_thread
from bouton.maps.grid import Grid
from bouton.maps.vectors import Vectors

# Rough directions are enough.
_SAMPLE_SIZE = 1000


class PrincipalPlane(NamedTuple):
    mean: Floats
    axes: Floats
    """The first two principal components, each as long as its standard deviation."""


def principal_plane(rows: Vectors) -> PrincipalPlane:
    sample = rows.sample(_SAMPLE_SIZE).values.astype(np.float64)
    missing = np.isnan(sample)
    sample[missing] = 0
    mean = sample.sum(axis=0) / np.maximum(len(sample) - missing.sum(axis=0), 1)
    sample -= mean
    sample[missing] = 0
    with one_thread():
        if rows.width <= len(sample):
            variances, vectors = np.linalg.eigh(sample.T @ sample)
            axes = (vectors * np.sqrt(np.maximum(variances, 0))).T[::-1][:2]
        else:  # The same axes, from the smaller Gram matrix.
            axes = np.linalg.eigh(sample @ sample.T)[1].T[::-1][:2] @ sample
        along = axes @ sample.T
    # An eigenvector's sign depends on the columns' order. Choose it so that the skew is positive.
    axes *= np.where((along * along * along).sum(axis=1) < 0, -1, 1)[:, None] / np.sqrt(len(sample))
    return PrincipalPlane(mean, np.vstack([axes, np.zeros((2 - len(axes), rows.width))]))


def pca_codebook(plane: PrincipalPlane, grid: Grid) -> Vectors:
    """One deviation to either side of the mean, with the first component along the longer side."""
    center = grid.positions.max(axis=0) / 2
    scaled = (grid.positions - center) / np.where(center > 0, center, 1)
    long, short = scaled.T if center[0] >= center[1] else scaled.T[::-1]
    return Vectors.of(plane.mean + np.outer(long, plane.axes[0]) + np.outer(short, plane.axes[1]))


def random_codebook(rows: Vectors, mean: Floats, units: int, rng: np.random.Generator) -> Vectors:
    """Rows drawn at random, with the mean for their missing values."""
    drawn = rows.values[rng.choice(len(rows), units, replace=len(rows) < units)]
    return Vectors.of(np.where(np.isnan(drawn), mean, drawn))
