"""The default ensemble for a table, in two stages.

The first round is of networks with early stopping, which show how long to train and which columns
only do harm. Every family's members then follow, in repeated cross-validation.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from bouton.core.arrays import Ints, distinct
from bouton.core.notices import notify
from bouton.core.progress import Progress, subrange
from bouton.ensemble.cross_validation import CrossValidated, cross_validate, out_of_fold
from bouton.ensemble.feature_selection import select_features
from bouton.ensemble.folds import Split, k_fold
from bouton.ensemble.members.base import MemberContext
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.members.network_defaults import early_stopped_networks
from bouton.ensemble.members.registry import FAMILIES
from bouton.ensemble.options import FOLDS, NetworkOptions
from bouton.ensemble.training import is_interrupted, raise_if_interrupted, train_members
from bouton.network.run import Run
from bouton.objectives.head import OutputHead
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoders.base import EncodingOptions
from bouton.preprocessing.encoding import Encoding

# The first round's usual share of the time, which is what it gets of a time limit.
_FIRST_ROUND_TIME = 0.3
_MANY_ROWS, _LARGE_GROUP = 10_000, 100


def encoding_options(columns: int) -> EncodingOptions:
    # Embeddings make the first layer five times as wide, which a very wide table cannot pay for.
    return EncodingOptions() if columns <= 250 else EncodingOptions(bins=0)


@dataclass(frozen=True)
class TableRecipe:
    encoding: Encoding
    options: NetworkOptions
    rng: np.random.Generator
    table_rows: int | None = None
    """Where the dataset is only a sample: how many rows the members really train on."""
    selected: tuple[Ints, ...] = ()

    def first_round(
        self, head: OutputHead, rows: int, count: int | None = None
    ) -> list[NetworkMember]:
        context = self._context(head, rows, self._first_round_time)
        count = count or min(self.options.member_count, FOLDS)
        return [NetworkMember(*pair) for pair in early_stopped_networks(context, count)]

    def later_context(self, head: OutputHead, rows: int, runs: Sequence[Run]) -> MemberContext:
        return replace(self._context(head, rows, 1 - _FIRST_ROUND_TIME), runs=runs)

    def _context(self, head: OutputHead, rows: int, time_share: float) -> MemberContext:
        rows, options = self.table_rows or rows, self.options.with_time_share(time_share)
        return MemberContext(self.encoding, head, rows, options, self.rng, self.selected)

    @property
    def _first_round_time(self) -> float:
        return _FIRST_ROUND_TIME if self.options.later_members else 1.0

    def fit(self, dataset: Dataset, threads: int, progress: Progress | None) -> CrossValidated:
        folds, share = self._new_folds(dataset), self._first_round_time
        first = cross_validate(
            dataset, self.first_round, folds, threads, subrange(progress, 0, share)
        )
        if not (self.options.later_members and len(first.rows)) or is_interrupted(first.runs):
            return first
        with suppress(KeyboardInterrupt):
            return self._fit_rest(first, dataset, threads, subrange(progress, share, 1))
        # Half-trained members without validation would only harm the finished ones.
        return first._replace(runs=[replace(run, stopped_by="interrupted") for run in first.runs])

    def _new_folds(self, dataset: Dataset) -> list[Split]:
        return k_fold(dataset.y, dataset.groups, FOLDS, self.rng)

    def _fit_rest(
        self, first: CrossValidated, dataset: Dataset, threads: int, progress: Progress | None
    ) -> CrossValidated:
        if not (selected := select_features(self.encoding, dataset, first)):
            return self._fit_later_rounds(first, dataset, threads, progress)
        columns, share = len(self.encoding.columns), _FIRST_ROUND_TIME
        text = "Feature selection kept {kept:,} of the {columns:,} columns for each network."
        notify(text, kept=len(selected[0]), columns=columns)
        options = self.options.with_time_share(1 - share)
        again = replace(self, selected=tuple(selected), options=options)
        tell = subrange(progress, 0, share)
        first = cross_validate(dataset, again.first_round, first.splits, threads, tell)
        raise_if_interrupted(first.runs)
        result = again._fit_later_rounds(first, dataset, threads, subrange(progress, share, 1))
        return result._replace(dropped=np.setdiff1d(range(columns), np.hstack(selected)).tolist())

    def _fit_later_rounds(
        self, first: CrossValidated, dataset: Dataset, threads: int, progress: Progress | None
    ) -> CrossValidated:
        head, splits = first.ensemble.head, [*first.splits]
        context = self.later_context(head, len(splits[0].train), first.runs)
        if members := [
            member for family in FAMILIES.values() for member in family.propose(context)
        ]:
            # Each round has new folds, so that a row's predictions differ as the members do. But
            # columns that were selected with some rows can be scored only by the others.
            for _ in range(math.ceil(len(members) / FOLDS)):
                splits += first.splits if self.selected else self._new_folds(dataset)
            own = splits[FOLDS:][: len(members)]
            if not _stops_early(dataset):
                own = [split.without_validation() for split in own]
            data = dataset.training_data(head)
            raise_if_interrupted(train_members(members, own, data, threads, progress))
        everyone = [*first.ensemble.members, *members]
        result = out_of_fold(dataset, head, everyone, splits, first.runs, FOLDS)
        return result._replace(time_split=first.time_split)


def _stops_early(dataset: Dataset) -> bool:
    """Whether later rounds keep their best epoch, as the first does, and not their last.

    Few rows choose badly, and a mean of amounts gains from members that overfit a little. Large
    groups, such as the stretches of a time series, are soon memorised.
    """
    rows, groups = len(dataset.y), dataset.groups
    has_large_groups = groups is not None and rows >= _LARGE_GROUP * len(distinct(groups))
    return not dataset.target.objective.numeric and (rows >= _MANY_ROWS or has_large_groups)
