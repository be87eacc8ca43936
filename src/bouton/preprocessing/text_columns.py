"""What the target says of a table's texts: which are worth reading, and each one's ridge scores."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import cast

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Floats32, Ints, Ints32
from bouton.core.blas import one_thread
from bouton.core.notices import emit
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoders.base import EncodingOptions, TrainingColumn
from bouton.preprocessing.encoders.text import TextEncoder, cut_notices
from bouton.preprocessing.encoding import Encoding, hash_rows
from bouton.preprocessing.screening import is_free_text, is_identifier_name
from bouton.preprocessing.steps import component_steps
from bouton.preprocessing.text.corpus import PAGE, Corpus
from bouton.preprocessing.text.ridge import RidgeTargets, TextRidge

_PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.1)
# Labels with more rows than the first, on average, are learned as well without their wording.
# Among more labels than the second, some are always rare.
_COMMON, _ALWAYS_MANY = 100, 1000
_TRIAL_ROWS, _TRIAL_CHARACTERS, _TRIAL_OUTPUTS = 10_000, 2_000_000, 8
# A text must explain this share of the variance that is left, and by so many standard errors.
_LEAST_GAIN, _SIGNIFICANT = 0.003, 2.5
_LABEL_PRIORS = (1.0, 10.0)
_PLAIN = EncodingOptions(bins=0, embeddings_per_category=0)


def choose_texts(
    features: pl.DataFrame,
    y: Floats,
    weights: Floats,
    groups: Ints | None,
    option: str,
    wanted: Collection[str],
) -> dict[str, float]:
    """The columns whose wording is to be learned from, with each one's ridge penalty."""
    names = [values.name for values in features if _may_be_text(values, option)]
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


def _may_be_text(values: pl.Series, option: str) -> bool:
    """Whether some of its labels are rare enough for their wording to help."""
    if option == "never" or values.dtype != pl.String or is_identifier_name(values.name):
        return False
    many = max(EncodingOptions.most_one_hot, min(values.count() / _COMMON, _ALWAYS_MANY))
    return values.n_unique() > (3 if option == "always" else many)


def _try_texts(
    features: pl.DataFrame, names: Collection[str], y: Floats, weights: Floats, groups: Ints | None
) -> Iterator[tuple[str, float, bool]]:
    """For each of these columns: its best ridge penalty, and whether its text is worth reading.

    It is if, out of fold, it predicts what the other columns and its own exact labels do not.
    """
    if not names:
        return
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
    known = RidgeTargets.of(
        y, weights, covariates, firsts[copies] if groups is None else groups[rows]
    )
    leading = np.argsort(-known.targets.var(axis=0), kind="stable")[:_TRIAL_OUTPUTS]
    known = replace(known, targets=known.targets[:, leading])
    everyone = np.arange(len(y))
    targets = known.residuals(everyone, known.targets - known.targets.mean(axis=0))
    for name in names:
        corpus = Corpus.of(sample[name], hashes, keep_case=False)
        ridge, best = TextRidge(corpus, corpus.vocabulary(), known), (np.inf, 0.0, targets)
        for penalty in _PENALTIES:
            predicted = ridge.cross_fit(everyone, targets, penalty)[1].astype(float)
            if (error := np.sum(known.weights[:, None] * (targets - predicted) ** 2)) >= best[0]:
                break
            best = error, penalty, predicted
        yield name, best[1], _adds_to_labels(best[2], targets, corpus.codes, known)


def _adds_to_labels(predicted: Floats, targets: Floats, codes: Ints, known: RidgeTargets) -> bool:
    """By the partial correlation with the targets, given the labels' means in the other folds."""
    places = np.unique_inverse(codes * known.folds + known.groups % known.folds)[1]
    counts, *sums = (
        np.bincount(codes, own)[codes] - np.bincount(places, own)[places]
        for own in (known.weights, *targets.T * known.weights)
    )
    roots = known.weights**0.5
    means = np.array([np.ravel(sums / (counts + prior) * roots) for prior in _LABEL_PRIORS]).T
    pair = np.array([np.ravel(own.T * roots) for own in (predicted, targets)]).T
    with one_thread():
        text, rest = (pair - means @ np.linalg.lstsq(means, pair)[0]).T
    products = (text * rest).reshape(-1, len(codes)).sum(axis=0)
    noise = np.linalg.norm(np.bincount(known.groups, products - products.mean()))
    least = np.sqrt(_LEAST_GAIN * np.sum(text**2) * np.sum(rest**2))
    return bool(products.sum() > max(_SIGNIFICANT * noise, least))


def with_text_scores(
    encoding: Encoding,
    cells: Floats,
    dataset: Dataset,
    features: pl.DataFrame,
    penalties: Mapping[str, float],
    is_sample: bool = False,
) -> tuple[Encoding, Floats, Dataset]:
    """Each text gets its ridge scores as more components. These rows' own are out of fold.

    If they are a sample, all folds share one encoding of the whole table. So half of the rows
    teach the scores, and the other half alone are scored.
    """
    if not encoding.texts:
        return encoding, cells, dataset
    columns, steps = list(encoding.columns), list(encoding.steps)
    others = [n for n, s in enumerate(steps) if not (s.is_embedded or s.column in encoding.texts)]
    covariates = dataset.inputs[:][:, others]
    known = RidgeTargets.of(dataset.y, dataset.training_weights, covariates, dataset.groups)
    teaches = known.groups <= known.groups.max() // (1 + is_sample)
    targets, ridges, parts = known.centred(teachers := np.flatnonzero(teaches)), {}, []
    for index in encoding.texts:
        text = cast(TextEncoder, columns[index])
        values, penalty = features[text.name], penalties[text.name]
        ridge = TextRidge(Corpus.of(values, values.hash(), text.keep_case), text.tfidf, known)
        directions, predicted = ridge.cross_fit(teachers, targets, penalty)
        tfidf, factor = text.tfidf.with_directions(directions)
        ridges[index] = ridge, penalty, factor
        parts += [cells[encoding.cells_of[index][1:]], scores := predicted.T.astype(float) * factor]
        components, of_targets = np.vstack(parts[-2:]), scores[: known.targets.shape[1]]
        columns[index] = text.with_tfidf(tfidf).with_centroids(components, of_targets)
        steps += component_steps(index, scores, text.component_count + 1)
    scored, cells = Encoding(columns, steps), np.vstack([cells[: len(columns)], *parts])
    inputs = scored.inputs(cells)
    if is_sample:
        return scored, cells, dataset._replace(inputs=inputs, scored=~teaches)
    score_cells = [cell for index in ridges for cell in scored.cells_of[index][-known.outputs :]]
    changed = np.flatnonzero(np.isin(scored.step_cells, score_cells))
    scores_alone = Encoding(columns, [scored.steps[number] for number in changed])

    @cache
    def score_inputs(key: bytes) -> Floats32:
        rows, own = np.frombuffer(key, np.int32), cells.copy()
        targets = known.centred(rows)
        own[score_cells] = np.vstack(
            [
                ridge.cross_fit(rows, targets, p)[1].T * factor
                for ridge, p, factor in ridges.values()
            ]
        )
        return scores_alone.inputs(own)

    def refit(rows: Ints32) -> Floats32:
        own = inputs.copy()
        own[:, changed] = score_inputs(rows.tobytes())
        return own

    return scored, cells, dataset._replace(inputs=inputs, refit=refit)
