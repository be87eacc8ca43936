"""Plan the training of a model of a table."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.checks import seeded
from bouton.core.errors import InputError
from bouton.core.options import refuse_options, split_options
from bouton.ensemble.cross_validation import CrossValidated, Recipe
from bouton.ensemble.duplicates import duplicate_groups, merge_groups
from bouton.ensemble.members.registry import chosen_families
from bouton.ensemble.options import ClassicOptions, NetworkOptions
from bouton.ensemble.out_of_core.stream import TableStream
from bouton.ensemble.recipes.classic import CLASSIC_ENCODING, ClassicRecipe
from bouton.ensemble.recipes.distilled import DistilledRecipe
from bouton.ensemble.recipes.table import TableRecipe, encoding_options
from bouton.evaluation.concept_drift import time_order
from bouton.evaluation.leakage import check_leakage
from bouton.files.options import ReadOptions
from bouton.files.partitions import is_streamed
from bouton.model.entity_scores import add_entity_scores
from bouton.model.finishing import TableFinisher
from bouton.model.model import Model
from bouton.model.pipeline import STAND_IN_SHARE, HoldOut, TrainingPlan
from bouton.model.summary import Validation
from bouton.model.validation_rows import (
    copy_warnings,
    group_warnings,
    read_validation,
    split_by_time,
)
from bouton.objectives.head import as_rates
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.images.options import ImageOptions
from bouton.preprocessing.labelled_table import LabelledTable, read_labelled_table
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.seasons import trend_or_season
from bouton.preprocessing.smoothness import with_codes_and_ranks
from bouton.preprocessing.table import TablePreprocessor
from bouton.preprocessing.text_columns import with_text_scores
from bouton.preprocessing.weights import class_weights


def read_and_plan_table(
    data: Any,
    target: str | Sequence[str] | None,
    labels: Any,
    seed: int | None,
    options: Mapping[str, Any],
    files: ExitStack,
) -> TrainingPlan:
    """`bouton.train` explains the arguments. A large table's shards last as long as `files`."""
    options = refuse_options(options, "is for images, and this is a table", ImageOptions)
    if isinstance(labels, str | os.PathLike):
        raise InputError("A file of labels goes with an IDX file of images. A table has a target.")
    kinds = DataOptions, NetworkOptions, ClassicOptions, ReadOptions
    roles, network, classic, reading = split_options(options, *kinds)
    chosen_families(network)  # A wrong name is refused before a long read.
    if classic and roles.time is not None:
        raise InputError("The classic network splits its rows by --split, and takes no --time.")
    if classic and roles.compact:
        raise InputError("The classic network is one small network already. Leave out --compact.")
    if classic and roles.costs is not None and roles.cutoff is None:
        raise InputError("The classic network is not calibrated, so --costs needs a --cutoff.")
    # Arrays beside the table, the classic network and a split by time need all the rows at once.
    can_stream = labels is None and isinstance(roles.sample_weight, str | None) and not classic
    if can_stream and target is not None and roles.time is None and is_streamed(data):
        stream = TableStream(data, target, roles, reading, files)
        table, rest = stream.table, stream if stream.is_sampled else None
    else:
        table, rest = read_labelled_table(data, target, labels, roles, reading), None
    if table.times is not None:
        return _plan_by_time(table, table.times, roles, network, seed)
    hold_out = None
    if roles.validation is not None:
        hold_out = HoldOut.of(
            read_validation(table, roles.validation, roles.sample_weight, reading)
        )
    return plan_table(table, roles, network, seed, classic=classic, stream=rest, hold_out=hold_out)


def _plan_by_time(
    table: LabelledTable,
    times: pl.Series,
    roles: DataOptions,
    network: NetworkOptions,
    seed: int | None,
) -> TrainingPlan:
    """The model of all rows is scored by a stand-in, which has even its encoders to itself."""
    earlier, latest = split_by_time(times)
    past, options = table.subset(earlier), network.with_time_share(STAND_IN_SHARE)
    facts = Validation(table.source, times.name, str(times.filter(latest).min()), len(past.y))
    for name, y in zip(table.target.names, past.y.reshape(len(past.y), -1).T, strict=True):
        if len(np.unique(y[~np.isnan(y)])) < 2:
            raise InputError(
                f"Before {facts.start}, {name!r} has one value or none, so the earlier rows cannot "
                "teach a model to score the latest. Leave out --time."
            )
    stand_in = partial(plan_table, past, roles, options, seed, diagnostics=False)
    hold_out = HoldOut(table.held_out(latest), facts, stand_in, earlier)
    options = network.with_time_share(1 - STAND_IN_SHARE)
    return plan_table(table, roles, options, seed, hold_out=hold_out)


def plan_table(
    table: LabelledTable,
    roles: DataOptions,
    network: NetworkOptions,
    seed: int | None,
    diagnostics: bool = True,
    classic: ClassicOptions | None = None,
    stream: TableStream | None = None,
    beyond_range: bool = True,
    hold_out: HoldOut | None = None,
    always_importance: bool = False,
) -> TrainingPlan:
    """The `diagnostics` of leakage, drift and importance change nothing but the summary.

    A `stream` is the larger table of which this one is a sample. Without `beyond_range`, the
    predictions are clipped to the target's range in training, and no trend is followed.
    """
    started, rng = perf_counter(), seeded(seed)
    preprocessor, cells, dataset = encode_table(table, roles, rng, bool(classic), bool(stream))
    encoding, target, y, warnings = preprocessor.encoding, table.target, table.y, []
    group = table.group
    if diagnostics:
        features = encoding.columns[: encoding.features], cells[: encoding.features]
        warnings = list(check_leakage(*features, target, y, roles.keep))
    if hold_out:
        rows, trained = hold_out.rows, hold_out.earlier
        own = encoding.identities(rows.cells_by(encoding)), rows.y
        shared = list(group_warnings(table, trained, rows))
        known = encoding.identities(cells[:, trained]), y[trained]
        warnings += [*copy_warnings(*known, *own), *shared]
        group = None if shared else group
    elif diagnostics:
        order, trend = time_order(encoding, cells, dataset.y), encoding.trend_inputs(len(y))
        dataset = dataset._replace(time_order=order, trend_inputs=trend)
    if stream:
        dataset = stream.spill(encoding, cells, dataset)
    whole = dataset.full_table
    recipe: Recipe = (hybrid := TableRecipe(encoding, network, rng, whole.rows if whole else None))
    if classic:
        recipe = ClassicRecipe(encoding.width, network, classic, rng)
    elif roles.compact:
        recipe = DistilledRecipe(hybrid, cells)
    importance = diagnostics or always_importance
    steps: list[Callable[[Model, CrossValidated], None]] = [
        TableFinisher(table, encoding, cells, dataset, importance, beyond_range)
    ]
    # A time limit is all for the model, and a sample has few of each entity's rows.
    may_rescore = diagnostics and not (network.seconds or stream or hold_out)
    if may_rescore and table.entities and isinstance(recipe, TableRecipe):
        steps.append(partial(add_entity_scores, table.entities, dataset, recipe))
    plan = TrainingPlan(
        table.source, preprocessor, dataset, recipe, seed, started, table.excluded, warnings, steps
    )
    return replace(plan, group=group, hold_out=hold_out)


def encode_table(
    table: LabelledTable,
    roles: DataOptions,
    rng: np.random.Generator,
    classic: bool = False,
    is_sample: bool = False,
) -> tuple[TablePreprocessor, Floats, Dataset]:
    """The preprocessor, the features' cells, and the dataset."""
    options = CLASSIC_ENCODING if classic else encoding_options(table.features.width)
    preprocessor, cells = table.fit_preprocessor(options)
    exposure = preprocessor.encoding.exposure_of(cells)
    y, weights = as_rates(table.target.objective, table.y, table.weights, exposure)
    identities = preprocessor.encoding.identities(cells)
    if (groups := table.groups) is None:
        groups = duplicate_groups(identities, table.y, rng)
    elif table.group:
        groups = merge_groups(groups, duplicate_groups(identities, table.y, rng))
    encoding = trend_or_season(preprocessor.encoding, cells, y)
    encoding = with_codes_and_ranks(encoding, cells, y, groups, options)
    by_class = class_weights(table.target, table.y, table.weights, roles.class_weight)
    dataset = Dataset(
        encoding.inputs(cells),
        table.target,
        y,
        weights,
        by_class,
        groups,
        groups_are_duplicates=table.groups is None,
        exposure=exposure,
    )
    encoding, cells, dataset = with_text_scores(
        encoding, cells, dataset, table.features, table.texts, is_sample
    )
    return replace(preprocessor, encoding=encoding), cells, dataset
