"""Plan the training of a model of images."""

import os
import zlib
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats, Ints, distinct
from bouton.core.checks import seeded
from bouton.core.errors import InputError, listed
from bouton.core.options import refuse_options, split_options
from bouton.ensemble.duplicates import duplicate_groups, merge_groups
from bouton.ensemble.options import ClassicOptions, NetworkOptions
from bouton.ensemble.recipes.images import ImageRecipe
from bouton.files.inference.labels import label_key
from bouton.files.options import ReadOptions
from bouton.model.aggregates import add_breakdown
from bouton.model.pipeline import HoldOut, TrainingPlan
from bouton.model.validation_rows import copy_warnings
from bouton.objectives.classification import Classification
from bouton.objectives.target import Target
from bouton.objectives.task_detection import infer_target
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.held_out import HeldOutRows, validation_parts
from bouton.preprocessing.images.augmentation import AugmentedSource, ImageInputs
from bouton.preprocessing.images.near_copies import near_copy_groups
from bouton.preprocessing.images.options import FOR_TABLES, ImageOptions
from bouton.preprocessing.images.pixels import Pixels
from bouton.preprocessing.images.preprocessor import ImagePreprocessor, image_table
from bouton.preprocessing.images.sources import open_images
from bouton.preprocessing.labelled_rows import known_targets
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.weights import class_weights, sample_weights


def read_and_plan_images(
    data: Any,
    name: Any,
    labels: Any,
    seed: int | None,
    options: Mapping[str, Any],
    threads: int | None,
) -> TrainingPlan:
    """`bouton.train` explains the arguments."""
    started, rng, options = perf_counter(), seeded(seed), dict(options)
    by_image, by_class = options.pop("sample_weight", None), options.pop("class_weight", None)
    validation = options.pop("validation", None)
    decisions = [options.pop(option, None) for option in ("positive", "cutoff", "costs")]
    if options.get("task") == Classification.task:
        del options["task"]
    options = refuse_options(options, FOR_TABLES, DataOptions, ClassicOptions, ReadOptions)
    image, network = split_options(options, ImageOptions, NetworkOptions)
    if network.families:
        raise InputError(f"families (--families) {FOR_TABLES}. Leave it out.")
    name, source = _target_name(name), open_images(data, labels, labelled=True)
    table = image_table(source, name, as_text=True)
    target = _infer_target(source.name, table.frame[name]).with_positive(*decisions)
    y, weights = target.encode(table.frame), sample_weights(table, by_image)
    by_class = class_weights(target, y, weights, by_class)

    preprocessor, inputs = ImagePreprocessor.fit(source, image, thread_count(threads))
    groups = _copy_groups(inputs.pixels, y, rng)
    recipe = ImageRecipe(len(inputs), preprocessor.width, network, rng)
    strength = recipe.augmentation * (1.0 if image.warp is None else image.warp)
    loader = partial(AugmentedSource, inputs, strength)
    dataset = Dataset(inputs, target, y, weights, by_class, groups, loader=loader)
    plan = TrainingPlan(source.name, preprocessor, dataset, recipe, seed, started)
    plan = replace(plan, finishing_steps=[lambda model, _: add_breakdown(model)])
    return plan if validation is None else _with_validation(plan, inputs, validation, threads)


def _with_validation(
    plan: TrainingPlan, trained: ImageInputs, validation: Any, threads: int | None
) -> TrainingPlan:
    (data, labels, weights), target = validation_parts(validation), plan.dataset.target
    given = plan.preprocessor.transform(data, {"labels": labels}, target.names, True, threads)
    assert isinstance(given.inputs, ImageInputs)
    source = given.table.name if isinstance(data, str | os.PathLike) else "the validation set"
    y, inputs = known_targets(target, given.table)[1], given.inputs  # Every image has a label.
    rows = HeldOutRows(source, (inputs, None), y, sample_weights(given.table, weights))
    known, own = _checksums(trained.pixels), _checksums(inputs.pixels)
    copies = list(copy_warnings(known, plan.dataset.y, own, y, "image"))
    return replace(plan, warnings=copies, hold_out=HoldOut.of(rows))


def _target_name(target: Any) -> str:
    names = ["label"] if target is None else [target] if isinstance(target, str) else target
    if len(names) != 1 or not isinstance(names[0], str) or names[0] in ("file", "image"):
        raise InputError(
            "With images, target is only a name for what is predicted, such as 'digit', and not "
            "'file' or 'image'. Give the images' classes as labels=..."
        )
    return names[0]


def _infer_target(source: str, labels: pl.Series) -> Target:
    classes = labels.unique().sort()
    if len(classes) < 2:
        raise InputError(
            f"All images of {source} are of one class, {listed(classes)}. Two or more are "
            "needed; in a folder, each has a subfolder."
        )
    if labels.dtype.is_float() and (classes != classes.round()).any():
        raise InputError(
            f"Images are sorted into classes, but the labels are amounts: {listed(classes, 3)}."
        )
    # Subfolders A and a are two classes.
    keep_case = labels.dtype == pl.String and label_key(classes).n_unique() < len(classes)
    return infer_target(labels.to_frame(), Classification.task, keep_case)


def _copy_groups(pixels: Pixels, y: Floats, rng: np.random.Generator) -> Ints | None:
    near, exact = near_copy_groups(pixels), duplicate_groups(_checksums(pixels), y, rng)
    return exact if len(distinct(near)) == len(near) else merge_groups(near, exact)


def _checksums(pixels: Pixels) -> Floats:
    """Two unrelated ones for each image, as `duplicate_groups` needs more than one column."""
    checks = zlib.crc32, zlib.adler32
    return np.array([[check(image.data) for image in pixels] for check in checks], float)
