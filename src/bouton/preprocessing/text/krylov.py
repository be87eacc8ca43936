"""Solve (X'WX + penalty) solution = X'sums. Each column has its own weights and its own system."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from bouton.core.arrays import Bools, Floats32

# The tolerance is on the solution's relative error, which the residual over the penalty bounds.
_MOST_ITERATIONS, _TOLERANCE = 25, 0.2


class LinearOperator(Protocol):
    """X, as far as its products go."""

    def head(self, count: int) -> "LinearOperator": ...

    def times(self, vectors: Floats32) -> Floats32: ...

    def transposed_times(self, values: Floats32) -> Floats32: ...


def conjugate_gradients(
    matrix: LinearOperator, weights: Floats32, sums: Floats32, penalty: float
) -> Floats32:
    residual = matrix.transposed_times(sums)
    solution, direction = np.zeros_like(residual), residual.copy()
    size = _dot(residual, residual)
    for _ in range(_MOST_ITERATIONS):
        active = _is_unsolved(size, _dot(solution, solution), penalty)
        if not active.any():
            break
        product = matrix.transposed_times(weights * matrix.times(direction)) + penalty * direction
        step = active * size / _dot(direction, product)
        solution += step * direction
        residual -= step * product
        size, before = _dot(residual, residual), size
        direction = residual + direction * (active * size / before)
    return solution


def lanczos_path(
    matrix: LinearOperator, weights: Floats32, sums: Floats32, penalties: Iterable[float]
) -> Iterator[Floats32]:
    """For each penalty, X times what `conjugate_gradients` would give, but for rounding.

    All penalties have one Krylov space, so they cost only as many products as the smallest does.
    It keeps the basis's `images` under X, so it suits a sample of the texts. `y` is the solution
    in that basis.
    """
    vector = matrix.transposed_times(sums)
    first = norm = np.sqrt(_dot(vector, vector))
    previous, images = np.zeros_like(vector), list[Floats32]()
    tridiagonal = np.zeros((len(norm), _MOST_ITERATIONS + 1, _MOST_ITERATIONS + 1))
    for penalty in penalties:
        y, active = np.zeros((_MOST_ITERATIONS, len(norm)), np.float32), np.ones(len(norm), bool)
        for k in range(_MOST_ITERATIONS):
            if k == len(images):
                vector /= norm
                images.append(image := matrix.times(vector))
                tridiagonal[:, k, k] = alpha = _dot(image, weighted := weights * image)
                product = matrix.transposed_times(weighted) - alpha * vector - norm * previous
                previous, vector, norm = vector, product, np.sqrt(_dot(product, product))
                tridiagonal[:, k, k + 1] = tridiagonal[:, k + 1, k] = norm
            identity = np.eye(k + 1)
            shifted = tridiagonal[active, : k + 1, : k + 1] + penalty * identity
            y[: k + 1, active] = np.linalg.solve(shifted, identity[0]).T * first[active]
            active &= _is_unsolved((tridiagonal[:, k, k + 1] * y[k]) ** 2, _dot(y, y), penalty)
            if not active.any():
                break
        yield np.einsum("kij,kj->ij", images, y[: len(images)])


def _is_unsolved(residual: Floats32, solution: Floats32, penalty: float) -> Bools:
    """From their squared norms."""
    return residual > (_TOLERANCE * penalty) ** 2 * solution + 1e-12


def _dot(left: Floats32, right: Floats32) -> Floats32:
    """Of each column. It is never 0, so that a solved system divides by no zero."""
    return np.asarray(np.einsum("ij,ij->j", left, right) + np.float32(1e-30))
