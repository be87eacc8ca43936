"""Plan the training of a model of images."""

import os
import zlib
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats, Floats32, Ints, distinct
from bouton.core.checks import one_of, seeded
from bouton.core.errors import InputError, listed
from bouton.core.notices import notify
from bouton.core.options import refuse_options, split_options
from bouton.core.progress import Progress, subrange
from bouton.ensemble.duplicates import duplicate_groups, merge_groups
from bouton.ensemble.options import ClassicOptions, NetworkOptions
from bouton.ensemble.recipes.convolutional import ConvolutionalRecipe
from bouton.ensemble.recipes.images import ImageRecipe, PhotoRecipe, PixelRecipe
from bouton.files.inference.labels import label_key
from bouton.files.options import ReadOptions
from bouton.model.aggregates import add_breakdown
from bouton.model.finishing import add_intervals
from bouton.model.pipeline import FinishingStep, HoldOut, TrainingPlan
from bouton.model.validation_rows import copy_warnings
from bouton.objectives.classification import Classification
from bouton.objectives.regression import Regression
from bouton.objectives.target import Target
from bouton.objectives.task_detection import infer_target
from bouton.preprocessing.base import Inputs
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.held_out import HeldOutRows, validation_parts
from bouton.preprocessing.images.augmentation import ImageInputs
from bouton.preprocessing.images.folders import find_splits
from bouton.preprocessing.images.near_copies import near_copy_groups, thumbnails_of
from bouton.preprocessing.images.options import FOR_TABLES, ImageOptions
from bouton.preprocessing.images.photos import FeatureExtractor, PhotoPreprocessor
from bouton.preprocessing.images.preprocessor import ImagePreprocessor, image_table
from bouton.preprocessing.images.pretrained import load_backbone
from bouton.preprocessing.images.sources import ImageSource, open_images
from bouton.preprocessing.labelled_rows import known_targets
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.weights import class_weights, sample_weights

_SMALLEST_PHOTO = 64
_SIDES = {"low": 112, "medium": 168, "high": 224}
# Of the progress bar.
_BACKBONE_SHARE = 0.9


def read_and_plan_images(
    data: Any,
    name: Any,
    labels: Any,
    seed: int | None,
    options: Mapping[str, Any],
    threads: int | None,
    progress: Progress | None = None,
) -> TrainingPlan:
    """`bouton.train` explains the arguments."""
    started, rng, options = perf_counter(), seeded(seed), dict(options)
    by_image, by_class = options.pop("sample_weight", None), options.pop("class_weight", None)
    validation, task = options.pop("validation", None), options.pop("task", None)
    decisions = [options.pop(option, None) for option in ("positive", "cutoff", "costs")]
    options = refuse_options(options, FOR_TABLES, DataOptions, ClassicOptions, ReadOptions)
    image, network = split_options(options, ImageOptions, NetworkOptions)
    if network.families:
        raise InputError(f"families (--families) {FOR_TABLES}. Leave it out.")
    if isinstance(data, str | os.PathLike):
        folder, beside = find_splits(Path(data).expanduser())
        data, validation = folder, beside if validation is None else validation
    name, source = _target_name(name), open_images(data, labels, labelled=True)
    table = image_table(source, name, as_text=task != Regression.task)
    source = replace(source, labels=table.frame[name])
    target = _infer_target(source.name, table.frame[name], task).with_positive(*decisions)
    y, weights = target.encode(table.frame), sample_weights(table, by_image)
    dataset = partial(
        Dataset,
        target=target,
        y=y,
        weights=weights,
        class_weights=class_weights(target, y, weights, by_class),
    )
    preprocessor: ImagePreprocessor
    if extractor := _feature_extractor(source, image, network):
        preprocessor, features, thumbnails = PhotoPreprocessor.fit_features(
            source, extractor, thread_count(threads), subrange(progress, 0, _BACKBONE_SHARE)
        )
        rows = dataset(features, groups=_copy_groups(features, thumbnails, y, rng))
        recipe: ImageRecipe = PhotoRecipe(len(y), preprocessor.width, network, rng)
    else:
        preprocessor, inputs = ImagePreprocessor.fit(source, image, thread_count(threads))
        groups = _copy_groups(inputs, thumbnails_of(inputs.pixels), y, rng)
        rows = dataset(inputs, groups=groups)
        kind = ConvolutionalRecipe if network.hidden is None else PixelRecipe
        recipe = kind(len(y), preprocessor.width, network, rng, preprocessor.shape, image)
    steps: list[FinishingStep] = [
        partial(add_intervals, rows, rows.groups, rng),
        lambda model, _: add_breakdown(model),
    ]
    plan = TrainingPlan(
        source.name, preprocessor, rows, recipe, seed, started, scored_images=source
    )
    plan = replace(plan, finishing_steps=steps, done=_BACKBONE_SHARE if extractor else 0)
    return plan if validation is None else _with_validation(plan, preprocessor, validation, threads)


def _feature_extractor(
    source: ImageSource, image: ImageOptions, network: NetworkOptions
) -> FeatureExtractor | None:
    """None where bouton's own networks learn from the pixels."""
    is_auto, sides = image.pretrained == "auto", image.sides()
    if image.pretrained == "none" or (is_auto and (image.augments or network.hidden is not None)):
        return None
    shapes = np.array(source.shapes())
    shortest = np.median(np.repeat(shapes[:, :2].min(axis=1), source.counts))
    if is_auto and min(shortest, *(sides or [shortest])) < _SMALLEST_PHOTO:
        return None
    try:
        backbone = load_backbone(image.pretrained, sides or (_SIDES[network.effort],) * 2)
    except InputError as error:
        if not is_auto:
            raise
        text = (
            "Training networks from scratch, though a pretrained backbone is far more accurate on "
            "photos. {cause}"
        )
        notify(text, cause=error)
        return None
    return FeatureExtractor(backbone, 1 if image.grey else int(shapes[:, 2].max()))


def _with_validation(
    plan: TrainingPlan, intake: ImagePreprocessor, validation: Any, threads: int | None
) -> TrainingPlan:
    (data, labels, weights), target = validation_parts(validation), plan.dataset.target
    images = open_images(data, labels, True, intake.shape)
    given = intake.transform_source(images, target.names[0], threads)
    source = given.table.name if isinstance(data, str | os.PathLike) else "the validation set"
    y, inputs = known_targets(target, given.table)[1], given.inputs  # Every image has a label.
    rows = HeldOutRows(source, (inputs, None), y, sample_weights(given.table, weights))
    known, own = _checksums(plan.dataset.inputs), _checksums(inputs)
    copies = list(copy_warnings(known, plan.dataset.y, own, y, "image"))
    return replace(plan, warnings=copies, hold_out=HoldOut.of(rows), scored_images=images)


def _target_name(target: Any) -> str:
    names = ["label"] if target is None else [target] if isinstance(target, str) else target
    if len(names) != 1 or not isinstance(names[0], str) or names[0] in ("file", "image"):
        raise InputError(
            "With images, target is only a name for what is predicted, such as 'digit', and not "
            "'file' or 'image'. Give the images' classes as labels=..."
        )
    return names[0]


def _infer_target(source: str, labels: pl.Series, task: str | None) -> Target:
    """Whole numbers are classes, unless the task says otherwise."""
    classes, tasks = labels.unique().sort(), [Classification.task, Regression.task]
    if len(classes) < 2:
        raise InputError(
            f"All images of {source} are of one class, {listed(classes)}. Two or more are "
            "needed; in a folder, each has a subfolder."
        )
    are_amounts = labels.dtype.is_float() and (classes != classes.round()).any()
    if one_of("task", task or tasks[are_amounts], tasks) == Regression.task:
        if not (labels.dtype.is_numeric() and labels.is_finite().all(ignore_nulls=False)):
            raise InputError(
                f"To predict a number, each label of {source} must be a finite one. They are "
                f"{listed(classes, 3)}."
            )
        return infer_target(labels.to_frame(), Regression.task)
    # Subfolders A and a are two classes.
    keep_case = labels.dtype == pl.String and label_key(classes).n_unique() < len(classes)
    return infer_target(labels.to_frame(), Classification.task, keep_case)


def _copy_groups(
    inputs: Inputs, thumbnails: Floats32, y: Floats, rng: np.random.Generator
) -> Ints | None:
    near, exact = near_copy_groups(thumbnails), duplicate_groups(_checksums(inputs), y, rng)
    return exact if len(distinct(near)) == len(near) else merge_groups(near, exact)


def _checksums(inputs: Inputs) -> Floats:
    """Two unrelated ones for each image, as `duplicate_groups` needs more than one column."""
    images = inputs.pixels if isinstance(inputs, ImageInputs) else inputs[:]
    checks = zlib.crc32, zlib.adler32
    return np.array([[check(image.data) for image in images] for check in checks], float)
