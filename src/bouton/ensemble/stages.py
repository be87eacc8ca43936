"""A table's members come in two stages. Scouts find how long to train, and which columns only do
harm. Encores then train on that plan, in further rounds of the folds.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bouton.core.notices import notify
from bouton.core.progress import Progress
from bouton.ensemble.cross_validation import Dataset, Fitted, fit, scored
from bouton.ensemble.ensemble import (
    Serving,
    Split,
    is_interrupted,
    raise_if_interrupted,
    train_members,
)
from bouton.ensemble.feature_selection import useful_columns
from bouton.ensemble.folds import FOLDS, distinct
from bouton.ensemble.recipe import SCOUTS_TIME, TableRecipe
from bouton.network.sources import InMemorySource

_MANY_ROWS, _LARGE_GROUP = 10_000, 100


def fit_with_encores(
    dataset: Dataset,
    recipe: TableRecipe,
    threads: int,
    progress: Progress | None,
    serve: Serving = InMemorySource,
) -> Fitted:
    turn = SCOUTS_TIME if recipe.encore_count else 1.0
    scouts = fit(dataset, recipe.scouts, recipe.rng, threads, _part(progress, 0, turn), serve=serve)
    if not (recipe.encore_count and len(scouts.rows)) or is_interrupted(scouts.runs):
        return scouts
    with suppress(KeyboardInterrupt):
        return _with_encores(scouts, dataset, recipe, threads, _part(progress, turn, 1), serve)
    # Half-trained members that nothing has judged would only harm the finished ones.
    return scouts._replace(runs=[replace(run, stopped_by="interrupted") for run in scouts.runs])


def _with_encores(
    scouts: Fitted,
    dataset: Dataset,
    recipe: TableRecipe,
    threads: int,
    progress: Progress | None,
    serve: Serving,
) -> Fitted:
    columns = range(len(recipe.encoding.columns))
    if useful := useful_columns(recipe.encoding, dataset, scouts):
        notify(
            f"Each network reads only {len(useful[0]):,} of the {len(columns):,} columns, which "
            "did better than reading them all."
        )
        recipe, tell = recipe.narrowed(useful), _part(progress, 0, SCOUTS_TIME)
        scouts = fit(dataset, recipe.scouts, recipe.rng, threads, tell, FOLDS, serve, scouts.splits)
        progress = _part(progress, SCOUTS_TIME, 1)
        raise_if_interrupted(scouts.runs)
    readout, splits = scouts.ensemble.readout, [*scouts.splits]
    if members := recipe.encores(readout, len(splits[0].learned), scouts.runs):
        # Each round has new folds, so that a row's answers differ as the members do. But columns
        # that were chosen with some rows can be scored only by the others.
        for _ in range(math.ceil(len(members) / FOLDS)):
            splits += scouts.splits if useful else dataset.splits(FOLDS, recipe.rng)
        own = splits[FOLDS:][: len(members)]
        if not _choose_epochs(dataset):
            own = [Split(learned, judged[:0]) for learned, judged in own]
        block = dataset.block(readout)
        raise_if_interrupted(train_members(members, own, block, threads, progress, serve))
    networks = [*scouts.ensemble.networks, *(member.network for member in members)]
    unread = np.setdiff1d(columns, np.concatenate(useful)).tolist() if useful else []
    whole = scored(dataset, readout, networks, splits, scouts.runs)
    return whole._replace(latest=scouts.latest, unread=unread)


def _choose_epochs(dataset: Dataset) -> bool:
    """Whether encores keep their best epoch, as the scouts do, and not their last.

    Few rows choose badly, and a mean of numbers gains from members that have learned too closely.
    Large groups, such as a log's stretches of time, are soon learned by heart.
    """
    rows, groups = len(dataset.truth), dataset.groups
    is_clumped = groups is not None and rows >= _LARGE_GROUP * len(distinct(groups))
    return dataset.target.task != "regression" and (rows >= _MANY_ROWS or is_clumped)


def _part(progress: Progress | None, start: float, end: float) -> Progress | None:
    return (lambda done: progress(start + done * (end - start))) if progress else None
