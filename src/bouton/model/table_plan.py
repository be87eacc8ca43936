"""Plan the training of a model of a table."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from bouton.core.checks import seeded
from bouton.core.errors import InputError, listed
from bouton.core.notices import Notice
from bouton.core.options import refuse_options, split_options
from bouton.core.progress import Progress, subrange
from bouton.ensemble.cross_validation import Recipe
from bouton.ensemble.members.registry import chosen_families
from bouton.ensemble.options import ClassicOptions, NetworkOptions
from bouton.ensemble.out_of_core.stream import TableStream
from bouton.ensemble.recipes.classic import ClassicRecipe
from bouton.ensemble.recipes.distilled import DistilledRecipe
from bouton.ensemble.recipes.table import TableRecipe
from bouton.evaluation.concept_drift import time_order
from bouton.evaluation.leakage import check_leakage
from bouton.files.options import ReadOptions
from bouton.files.partitions import is_streamed
from bouton.model.entity_scores import add_entity_scores
from bouton.model.finishing import Extras, finish_table_model
from bouton.model.image_plan import BACKBONE_SHARE
from bouton.model.listing_plan import is_listing, plan_listing
from bouton.model.pipeline import STAND_IN_SHARE, FinishingStep, HoldOut, TrainingPlan
from bouton.model.summary import Validation
from bouton.model.table_encoding import encode_table
from bouton.model.validation_rows import (
    copy_warnings,
    group_warnings,
    read_validation,
    shared_image_warnings,
    split_by_time,
)
from bouton.preprocessing.encoded_table import EncodedTable
from bouton.preprocessing.image_columns import with_image_features
from bouton.preprocessing.images.options import ImageOptions
from bouton.preprocessing.images.sources import named_images
from bouton.preprocessing.labelled_table import LabelledTable, read_labelled_table
from bouton.preprocessing.options import DataOptions


def read_and_plan_table(
    data: Any,
    target: str | Sequence[str] | None,
    labels: Any,
    seed: int | None,
    options: Mapping[str, Any],
    files: ExitStack,
    threads: int | None = None,
    progress: Progress | None = None,
) -> TrainingPlan:
    """`bouton.train` explains the arguments. A large table's shards last as long as `files`."""
    if isinstance(labels, str | os.PathLike):
        raise InputError("A file of labels goes with an IDX file of images. A table has a target.")
    kinds = DataOptions, NetworkOptions, ClassicOptions, ReadOptions, ImageOptions
    roles, network, classic, reading, image = split_options(options, *kinds)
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
    if not table.image_paths.width:
        refuse_options(
            options, "is for images, and no column of this table names any", ImageOptions
        )
    elif rest:
        raise InputError(
            f"{table.source} is too large to hold in memory, as a table of images must be. Train "
            f"on fewer rows, or leave {listed(table.image_paths.columns)} out with --ignore."
        )
    elif is_listing(table, roles, network) and not classic:
        return plan_listing(table, roles, image, network, reading, seed, threads, progress)
    elif image.augments:
        raise InputError(
            "A model of a table sees each image once, as it is. Leave out --warp and --mirror."
        )
    reading_share = subrange(progress, 0, BACKBONE_SHARE)
    table = with_image_features(table, network.effort, threads, image, reading_share)
    if table.times is not None:
        return _with_images(_plan_by_time(table, table.times, roles, network, seed), table)
    hold_out = None
    if roles.validation is not None:
        hold_out = HoldOut.of(
            read_validation(table, roles.validation, roles.sample_weight, reading, threads)
        )
    plan = plan_table(table, roles, network, seed, classic=classic, stream=rest, hold_out=hold_out)
    return _with_images(plan, table)


def _with_images(plan: TrainingPlan, table: LabelledTable) -> TrainingPlan:
    """The first column of them shows the mistakes."""
    if not (paths := (plan.hold_out.rows if plan.hold_out else table).image_paths).width:
        return plan
    has_backbone = any(embedder.backbone for embedder in table.embedders.values())
    images = named_images(table.source, paths[table.image_paths.columns[0]])
    return replace(plan, scored_images=images, done=BACKBONE_SHARE * has_backbone)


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
    stand_in = partial(plan_table, past, roles, options, seed, Extras.BEYOND_RANGE)
    hold_out = HoldOut(table.held_out(latest), facts, stand_in, earlier)
    options = network.with_time_share(1 - STAND_IN_SHARE)
    return plan_table(table, roles, options, seed, hold_out=hold_out)


def plan_table(
    table: LabelledTable,
    roles: DataOptions,
    network: NetworkOptions,
    seed: int | None,
    extras: Extras = Extras.ALL,
    *,
    classic: ClassicOptions | None = None,
    stream: TableStream | None = None,
    hold_out: HoldOut | None = None,
) -> TrainingPlan:
    """A `stream` is the larger table of which this one is a sample."""
    started, rng, checks = perf_counter(), seeded(seed), Extras.CHECKS in extras
    preprocessor, cells, dataset = encode_table(table, roles, rng, bool(classic), bool(stream))
    encoding, warnings, group = preprocessor.encoding, list[Notice](), table.group
    if checks:
        warnings += check_leakage(encoding, cells, table.target, table.y, roles.keep)
    if hold_out:
        rows, trained = hold_out.rows, hold_out.earlier
        own = encoding.identities(held_out := rows.cells_by(encoding)), rows.y
        shared = list(group_warnings(table, trained, rows))
        known = encoding.identities(cells[:, trained]), table.y[trained]
        warnings += [*copy_warnings(*known, *own), *shared]
        if table.embedders:
            warnings += shared_image_warnings(encoding, cells[:, trained], held_out)
        group = None if shared else group
    elif checks:
        order, trend = time_order(encoding, cells, dataset.y), encoding.trend_inputs(len(table.y))
        dataset = dataset._replace(time_order=order, trend_inputs=trend)
    if stream:
        dataset = stream.spill(encoding, cells, dataset)
    encoded, whole = EncodedTable(encoding, cells, dataset), dataset.full_table

    recipe: Recipe = (hybrid := TableRecipe(encoding, network, rng, whole.rows if whole else None))
    if classic:
        recipe = ClassicRecipe(encoding.width, network, classic, rng)
    elif roles.compact:
        recipe = DistilledRecipe(hybrid, cells)
    steps: list[FinishingStep] = [partial(finish_table_model, table, encoded, extras)]
    # A time limit is all for the model, and a sample has few of each entity's rows.
    may_rescore = checks and not (network.seconds or stream or hold_out)
    if may_rescore and table.entities and recipe is hybrid:
        steps.append(partial(add_entity_scores, table.entities, dataset, hybrid))
    plan = TrainingPlan(table.source, preprocessor, dataset, recipe, seed, started, table.excluded)
    return replace(plan, warnings=warnings, finishing_steps=steps, group=group, hold_out=hold_out)
