"""The default ensemble for a table, in two stages.

The first round is of networks with early stopping, which show how long to train and which columns
only do harm. Every family's rounds follow on the same folds, and ensemble selection weighs them.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from bouton.core.arrays import Ints, distinct
from bouton.core.notices import notify
from bouton.core.progress import Progress, subrange
from bouton.ensemble.cross_validation import CrossValidated, combine, cross_validate
from bouton.ensemble.duplicates import split_some_duplicates
from bouton.ensemble.feature_selection import select_features
from bouton.ensemble.folds import Split, k_fold
from bouton.ensemble.members.base import MemberContext, Round
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.members.network_defaults import early_stopped_networks, retrained_networks
from bouton.ensemble.members.registry import chosen_families
from bouton.ensemble.options import NetworkOptions
from bouton.ensemble.training import is_interrupted, raise_if_interrupted, train_members
from bouton.network.run import Run
from bouton.objectives.head import OutputHead, Predictions
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoders.base import EncodingOptions
from bouton.preprocessing.encoding import Encoding

# The first round's usual share of the time, which is what it gets of a time limit.
_FIRST_ROUND_TIME = 0.3
# The members get this share of a time limit, however long the texts' refits took.
_LEAST_TIME = 0.25
# On fewer rows, each fold's best epoch follows the noise of its validation rows, and flatters the
# score. So the first round is trained again, for one number of epochs.
_FEW_ROWS = 1600
_MANY_ROWS, _LARGE_GROUP = 10_000, 100


def encoding_options(columns: int) -> EncodingOptions:
    # Numbers' embeddings make the first layer five times as wide, which a very wide table cannot
    # pay for. A category's adds a quarter to its one-hots.
    return (
        EncodingOptions() if columns <= 250 else EncodingOptions(bins=0, embeddings_per_category=1)
    )


@dataclass(frozen=True)
class TableRecipe:
    encoding: Encoding
    options: NetworkOptions
    rng: np.random.Generator
    table_rows: int | None = None
    """Where the dataset is only a sample: how many rows the networks really train on."""
    selected: tuple[Ints, ...] = ()

    def first_round(
        self, head: OutputHead, rows: int, count: int | None = None
    ) -> list[NetworkMember]:
        context = self._context(head, rows, self._first_round_time(rows))
        usual = min(self.options.member_count, self.options.folds) if self._has_networks else 1
        return [NetworkMember(*pair) for pair in early_stopped_networks(context, count or usual)]

    def later_context(self, head: OutputHead, rows: int, runs: Sequence[Run]) -> MemberContext:
        return replace(self._context(head, rows, 1 - _FIRST_ROUND_TIME), runs=runs)

    def _context(self, head: OutputHead, rows: int, time_share: float) -> MemberContext:
        rows, options = self.table_rows or rows, self.options.with_time_share(time_share)
        return MemberContext(self.encoding, head, rows, options, self.rng, self.selected)

    @property
    def _has_networks(self) -> bool:
        return NetworkMember in chosen_families(self.options)

    @property
    def _is_hybrid(self) -> bool:
        return chosen_families(self.options) != [NetworkMember]

    def _first_round_time(self, rows: int) -> float:
        is_all = not (self.options.later_members or self._is_hybrid or rows < _FEW_ROWS)
        return 1.0 if is_all else _FIRST_ROUND_TIME

    def fit(self, dataset: Dataset, threads: int, progress: Progress | None) -> CrossValidated:
        return self.sized_for(dataset)._fit(dataset, threads, progress)

    def sized_for(self, dataset: Dataset) -> "TableRecipe":
        rows = self.table_rows or len(dataset.y)
        return replace(self, options=self.options.for_rows(rows)) if self._is_hybrid else self

    def _fit(self, dataset: Dataset, threads: int, progress: Progress | None) -> CrossValidated:
        dataset = split_some_duplicates(dataset, self.rng)
        folds = k_fold(dataset.y, dataset.groups, self.options.folds, self.rng)
        dataset = self._after_refits(dataset, folds)
        share = self._first_round_time(len(folds[0].train))
        first = cross_validate(
            dataset, self.first_round, folds, threads, subrange(progress, 0, share)
        )
        if share == 1 or not len(first.rows) or is_interrupted(first.runs):
            return first
        with suppress(KeyboardInterrupt):
            return self._fit_rest(first, dataset, folds, threads, subrange(progress, share, 1))
        # Half-trained members would only harm the finished ones.
        return first.stopped_by("interrupted")

    def _after_refits(self, dataset: Dataset, folds: list[Split]) -> Dataset:
        """They are cached, and cannot be cut short. So they come first, out of any time limit."""
        if not (dataset.refit and (seconds := self.options.seconds)):
            return dataset
        started = perf_counter()
        for fold in folds[: self.options.member_count]:
            dataset.refit(fold.train)
        left = 1 - (perf_counter() - started) / seconds
        return dataset._replace(time_share=max(left, _LEAST_TIME))

    def score_networks(
        self, dataset: Dataset, folds: list[Split], runs: Sequence[Run], threads: int
    ) -> Predictions:
        """The first round out of fold, for a fixed number of epochs, so that no luck flatters it.

        Early stopping finds that number, unless there are `runs` on such folds already.
        """
        head, rows = dataset.fit_head(), len(folds[0].train)
        members, data = self.first_round(head, rows, len(folds)), dataset.training_data(head)
        raise_if_interrupted(runs := runs or train_members(members, folds, data, threads))
        if again := retrained_networks(self.later_context(head, rows, runs))[: len(folds)]:
            members = [NetworkMember(*pair, validates=False) for pair in again]
            raise_if_interrupted(train_members(members, folds, data, threads))
        return combine(dataset, head, [members], folds, list(runs)).out_of_fold

    def _fit_rest(
        self,
        first: CrossValidated,
        dataset: Dataset,
        folds: list[Split],
        threads: int,
        progress: Progress | None,
    ) -> CrossValidated:
        may_select = self.options.later_members and self._has_networks
        if not (may_select and (selected := select_features(self.encoding, dataset, first))):
            return self._fit_later_rounds(first, dataset, folds, threads, progress)
        columns, share = self.encoding.features, _FIRST_ROUND_TIME
        text = "Feature selection kept {kept:,} of the {columns:,} columns for each member."
        notify(text, kept=len(selected[0]), columns=columns)
        options = self.options.with_time_share(1 - share)
        again = replace(self, selected=tuple(selected), options=options)
        tell = subrange(progress, 0, share)
        first = cross_validate(dataset, again.first_round, folds, threads, tell)
        raise_if_interrupted(first.runs)
        tell = subrange(progress, share, 1)
        result = again._fit_later_rounds(first, dataset, folds, threads, tell)
        return result.with_inputs(np.isin(self.encoding.sources, np.hstack(selected)))

    def _fit_later_rounds(
        self,
        first: CrossValidated,
        dataset: Dataset,
        folds: list[Split],
        threads: int,
        progress: Progress | None,
    ) -> CrossValidated:
        head = first.ensemble.head
        context = self.later_context(head, len(folds[0].train), first.runs)
        context = replace(context, stops_early=_stops_early(dataset))
        if self._has_networks:  # With fewer networks than folds, every family has only those folds.
            folds = first.splits
        trained, untrained = self._propose_rounds(first, context)
        untrained = [own[: len(folds)] for own in untrained]
        later = train_rounds(untrained, folds, dataset, head, threads, progress)
        if any(run.stopped_by == "seconds" for run in later):  # The summary reads the first runs.
            first = first.stopped_by("seconds")
        if not (rounds := trained + untrained):
            notify("No family that was asked for suits this table, so the model is one network.")
            return first
        result = combine(dataset, head, rounds, folds, first.runs, select=self._is_hybrid)
        ensemble = result.ensemble.with_a_network(first.ensemble.members[0])
        return result._replace(ensemble=ensemble, time_split=first.time_split)

    def _propose_rounds(
        self, first: CrossValidated, context: MemberContext
    ) -> tuple[list[Round], list[Round]]:
        """The candidates: the first round, if it is one as it stands, and those still to train."""
        trained, untrained = list[Round](), list[Round]()
        if self._has_networks:
            if context.rows < _FEW_ROWS and (again := retrained_networks(context)):
                untrained.append([NetworkMember(*pair, validates=False) for pair in again])
            else:
                trained.append(first.ensemble.members)
        for family in chosen_families(self.options):
            untrained += family.propose(context)
        return trained, untrained


def train_rounds(
    rounds: Sequence[Round],
    folds: list[Split],
    dataset: Dataset,
    head: OutputHead,
    threads: int,
    progress: Progress | None,
) -> list[Run]:
    runs = list[Run]()
    if members := [member for own in rounds for member in own]:
        splits = [split for own in rounds for split in folds[: len(own)]]
        data = dataset.training_data(head)
        raise_if_interrupted(runs := train_members(members, splits, data, threads, progress))
    for own in rounds:
        own[0].finish_round(own)
    return runs


def _stops_early(dataset: Dataset) -> bool:
    """Whether later networks keep their best epoch, as the first do, and not their last.

    Few rows choose badly, and a mean of amounts gains from members that overfit a little. Large
    groups, such as the stretches of a time series, are soon memorised.
    """
    rows, groups = len(dataset.y), dataset.groups
    has_large_groups = groups is not None and rows >= _LARGE_GROUP * len(distinct(groups))
    return not dataset.target.objective.numeric and (rows >= _MANY_ROWS or has_large_groups)
