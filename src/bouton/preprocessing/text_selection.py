"""Choose by cross-validation which columns' wording is learned from, and their ridge penalties."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.blas import one_thread
from bouton.core.notices import emit
from bouton.preprocessing.encoders.base import EncodingOptions, TrainingColumn
from bouton.preprocessing.encoders.text import cut_notices
from bouton.preprocessing.encoding import Encoding, hash_rows
from bouton.preprocessing.privacy import FEWEST_ROWS
from bouton.preprocessing.screening import is_free_text
from bouton.preprocessing.text.corpus import PAGE, Corpus
from bouton.preprocessing.text.ridge import CrossFittedRidge, RidgeData

_TRIAL_ROWS, _TRIAL_CHARACTERS = 10_000, 2_000_000
# A text must explain this share of the variance that is left, and by so many standard errors.
_LEAST_GAIN, _SIGNIFICANT = 0.003, 2.5
# The labels' target encodings are smoothed by so many rows.
_LABEL_PRIORS = (1.0, 10.0)
_PLAIN = EncodingOptions(bins=0, embeddings_per_category=0)


def choose_texts(
    features: pl.DataFrame,
    names: Collection[str],
    y: Floats,
    weights: Floats,
    groups: Ints | None,
    option: str,
    wanted: Collection[str],
) -> dict[str, float]:
    """Those of these columns whose wording is to be learned from, with each one's ridge penalty."""
    trials = list(_try_texts(features, names, y, weights, groups))
    helpful = [name for name, _, helps in trials if helps or option == "always"]
    # Free text is no use as a category. So it is read if it is asked for, or all that there is.
    needed = names if len(names) == features.width and not helpful else wanted
    chosen = {
        name: penalty
        for name, penalty, _ in trials
        if name in helpful or (name in needed and is_free_text(features[name]))
    }
    emit(*(notice for name in chosen for notice in cut_notices(name, features[name])))
    return chosen


def _try_texts(
    features: pl.DataFrame, names: Collection[str], y: Floats, weights: Floats, groups: Ints | None
) -> Iterator[tuple[str, float, bool]]:
    """For each of these columns: its best ridge penalty, and whether its text is worth reading.

    It is if, out of fold, it predicts what the other columns and its own exact labels do not.
    """
    lengths = [features[name].str.len_chars().clip(0, PAGE).sum() for name in names]
    count = min(_TRIAL_ROWS, int(_TRIAL_CHARACTERS * len(y) / max(*lengths, 1)))
    rows = np.random.default_rng(0).permutation(len(y))[:count]
    sample, y, weights = features[rows], y[rows], weights[rows]
    hashes = hash_rows(list(sample), y)
    covariates = np.empty((len(y), 0), np.float32)
    if others := [TrainingColumn(column) for column in sample if column.name not in names]:
        encoding, cells = Encoding.fit(others, _PLAIN)
        covariates = encoding.inputs(cells)
    # Copies of a row must share a fold. They are numbered by place, as a hash may change.
    _, firsts, copies = np.unique(hashes, return_index=True, return_inverse=True)
    data = RidgeData.of(y, weights, covariates, firsts[copies] if groups is None else groups[rows])
    data, targets = data.for_trial()
    for name in names:
        corpus = Corpus.of(sample[name], hashes, keep_case=False)
        ridge = CrossFittedRidge.of_texts(corpus, corpus.vocabulary(), data)
        penalty, predicted = ridge.best_penalty(targets)
        yield name, penalty, _adds_to_labels(predicted, targets, _labels(corpus), data)


def _labels(corpus: Corpus) -> Ints:
    """Each row's text, or a code of its own where a model of the other rows would not keep that."""
    rows = np.bincount(corpus.codes)
    is_lost = rows <= FEWEST_ROWS
    repeated = int(np.flatnonzero(rows > 1).max(initial=-1)) + 1
    is_lost[:repeated] &= corpus.are_private(repeated)
    return np.where(is_lost[corpus.codes], len(rows) + np.arange(len(corpus.codes)), corpus.codes)


def _adds_to_labels(predicted: Floats, targets: Floats, codes: Ints, data: RidgeData) -> bool:
    """By the partial correlation with the targets, given the labels' means in the other folds."""
    places = np.unique_inverse(codes * data.folds + data.groups % data.folds)[1]
    counts, *sums = (
        np.bincount(codes, own)[codes] - np.bincount(places, own)[places]
        for own in (data.weights, *targets.T * data.weights)
    )
    roots = data.weights**0.5
    means = np.array([np.ravel(sums / (counts + prior) * roots) for prior in _LABEL_PRIORS]).T
    pair = np.array([np.ravel(own.T * roots) for own in (predicted, targets)]).T
    with one_thread():
        text, rest = (pair - means @ np.linalg.lstsq(means, pair)[0]).T
    products = (text * rest).reshape(-1, len(codes)).sum(axis=0)
    noise = np.linalg.norm(np.bincount(data.groups, products - products.mean()))
    least = np.sqrt(_LEAST_GAIN * np.sum(text**2) * np.sum(rest**2))
    return bool(products.sum() > max(_SIGNIFICANT * noise, least))
