"""Ridge regression of the target on a text's whole TF-IDF or an image's features, by cross-fitting.

Its predictions are inputs to every member, as a category's target encoding is to trees. So a
row's own prediction must come from a fit to other rows.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Floats32, Ints, Ints32, known_mean
from bouton.core.blas import one_thread
from bouton.preprocessing.text.corpus import Corpus
from bouton.preprocessing.text.krylov import LinearOperator, conjugate_gradients, lanczos_path
from bouton.preprocessing.text.tfidf import Tfidf

# More outputs than these are reduced by a random projection.
_MOST_OUTPUTS = 48
# Up to so many, what the other columns leave of each is fitted too.
_FEW_OUTPUTS = 4
_MOST_COVARIATES, _COVARIATE_PENALTY = 300, 10.0
_MOST_CHARACTERS = 8_000_000
_PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.1)
_TRIAL_OUTPUTS = 8


@dataclass(frozen=True)
class RidgeData:
    """What all of a table's texts and images are regressed against."""

    targets: Floats
    weights: Floats
    covariates: Floats32
    """The other columns' inputs."""
    groups: Ints
    """Numbered from 0 in a random order. A group's rows share a fold."""

    @classmethod
    def of(
        cls, y: Floats, weights: Floats, covariates: Floats32, groups: Ints | None
    ) -> "RidgeData":
        rng = np.random.default_rng(0)
        if y.ndim == 1:
            classes, indices = np.unique_inverse(y)
            codes = _random_projection(len(classes), rng)[:, int(len(classes) == 2) :][indices]
        else:
            # The arcsinh damps outliers, and an unknown target is the mean.
            y = y / np.maximum(np.nan_to_num(np.abs(y)).max(axis=0), 1e-300)
            deviations = np.nan_to_num(y - known_mean(y))
            codes = np.arcsinh(deviations / (2 * np.abs(deviations).mean(axis=0) + 1e-300))
            codes = codes @ _random_projection(y.shape[1], rng)
        groups = np.arange(len(y)) if groups is None else np.unique_inverse(groups)[1]
        shuffled = rng.permutation(groups.max() + 1)[groups]
        return cls(codes, weights / weights.mean(), covariates[:, :_MOST_COVARIATES], shuffled)

    def for_trial(self) -> tuple[Self, Floats]:
        """With only the targets that vary most; and what the other columns leave of those."""
        leading = np.argsort(-self.targets.var(axis=0), kind="stable")[:_TRIAL_OUTPUTS]
        own = replace(self, targets=(targets := self.targets[:, leading]))
        return own, own.residuals(np.arange(len(targets)), targets - targets.mean(axis=0))

    @property
    def outputs(self) -> int:
        """The number of columns that `centred` gives."""
        outputs: int = self.targets.shape[1]
        return 2 * outputs if self.covariates.size and outputs <= _FEW_OUTPUTS else outputs

    @property
    def folds(self) -> int:
        """With the fit to all rows they make 8 or 4, which fills the SIMD lanes."""
        return 7 if self.outputs <= _FEW_OUTPUTS else 3

    def centred(self, rows: Ints | Ints32) -> Floats:
        """The targets of these rows, and then perhaps their `residuals`."""
        targets = self.targets[rows] - known_mean(self.targets[rows], self.weights[rows])
        if self.outputs == targets.shape[1]:
            return targets
        return np.hstack([targets, self.residuals(rows, targets)])

    def residuals(self, rows: Ints | Ints32, targets: Floats) -> Floats:
        """What a linear model of the other columns leaves of these rows' centred targets."""
        x = self.covariates[rows] - self.covariates[rows].mean(axis=0, dtype=float)
        with one_thread():
            gram = x.T @ x + _COVARIATE_PENALTY * np.eye(x.shape[1])
            return np.asarray(targets - x @ np.linalg.solve(gram, x.T @ targets))


def _random_projection(outputs: int, rng: np.random.Generator) -> Floats:
    if outputs <= _MOST_OUTPUTS:
        return np.eye(outputs)
    return rng.choice([-1.0, 1.0], (outputs, _MOST_OUTPUTS))


class CrossFittedRidge:
    def __init__(self, matrix: LinearOperator, codes: Ints, fitted: int, data: RidgeData) -> None:
        """Each row's code is its line of the matrix. So many of the first lines are `fitted`."""
        self._matrix, self._codes, self._fitted, self._data = matrix, codes, fitted, data

    @classmethod
    def of_texts(cls, corpus: Corpus, tfidf: Tfidf, data: RidgeData) -> Self:
        matrix = tfidf.matrix(corpus.texts.to_list())
        return cls(matrix, corpus.codes, corpus.sample_size(_MOST_CHARACTERS), data)

    def best_penalty(self, targets: Floats) -> tuple[float, Floats]:
        """By cross-validation; and every row's prediction with it."""
        best = np.inf, _PENALTIES[0], targets
        for penalty, predicted in zip(_PENALTIES, self.path(targets, _PENALTIES), strict=True):
            error = np.sum(self._data.weights[:, None] * (targets - predicted) ** 2)
            if error >= best[0]:
                break
            best = error, penalty, predicted.astype(float)
        return best[1:]

    def cross_fit(
        self, rows: Ints | Ints32, targets: Floats, penalty: float
    ) -> tuple[Floats32, Floats32]:
        """From these rows: the coefficients, and every row's prediction.

        That of one of these rows is from the other folds of them.
        """
        fits, texts = self._fit_of_each_row(rows), self._fitted
        totals = self._totals(rows, targets, fits, texts)
        solution = conjugate_gradients(self._matrix.head(texts), *totals, penalty)
        return solution[:, -targets.shape[1] :], self._by_row(self._matrix.times(solution), fits)

    def path(self, targets: Floats, penalties: Iterable[float]) -> Iterator[Floats32]:
        """For each penalty, every row's prediction from the other folds."""
        fits = self._fit_of_each_row(rows := np.arange(len(targets)))
        totals = self._totals(rows, targets, fits, self._codes.max() + 1)
        return (self._by_row(own, fits) for own in lanczos_path(self._matrix, *totals, penalties))

    def _fit_of_each_row(self, rows: Ints | Ints32) -> Ints:
        """The one that predicts it. Fit n leaves out fold n of these rows, and the last none."""
        fits = np.full(len(self._codes), self._data.folds)
        fits[rows] = self._data.groups[rows] % self._data.folds
        return fits

    def _totals(
        self, rows: Ints | Ints32, targets: Floats, fits: Ints, texts: int
    ) -> tuple[Floats32, Floats32]:
        """The weights and the weighted targets of the first texts, as [text, fit and output]."""
        count = self._data.folds + 1
        places = np.minimum(self._codes[rows], texts) * count + fits[rows]
        terms = self._data.weights[rows] * np.vstack([np.ones(len(rows)), targets.T])
        sums = np.array([np.bincount(places, own, (texts + 1) * count) for own in terms])
        sums = sums.T.reshape(texts + 1, count, -1)[:texts]
        sums = (sums.sum(axis=1, keepdims=True) - sums).astype(np.float32)
        return sums[..., 0].repeat(targets.shape[1], axis=1), sums[..., 1:].reshape(texts, -1)

    def _by_row(self, by_text: Floats32, fits: Ints) -> Floats32:
        return by_text.reshape(len(by_text), self._data.folds + 1, -1)[self._codes, fits]
