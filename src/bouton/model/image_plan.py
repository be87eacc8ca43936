"""Plan the training of a model of images."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, cast

import polars as pl

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats, Floats32, Ints
from bouton.core.checks import one_of, seeded
from bouton.core.errors import InputError, listed
from bouton.core.options import as_keywords, refuse_options, split_options
from bouton.core.progress import Progress, subrange
from bouton.ensemble.options import ClassicOptions, NetworkOptions
from bouton.ensemble.recipes.convolutional import ConvolutionalRecipe
from bouton.ensemble.recipes.images import ImageRecipe, PhotoRecipe
from bouton.ensemble.recipes.pixels import PixelRecipe
from bouton.files.inference.labels import label_key
from bouton.files.options import ReadOptions
from bouton.model.aggregates import add_breakdown
from bouton.model.finishing import add_intervals
from bouton.model.image_copies import checksums, copy_groups, count_near_copies
from bouton.model.pipeline import FinishingStep, HoldOut, TrainingPlan
from bouton.model.validation_rows import copy_warnings
from bouton.objectives.classification import Classification
from bouton.objectives.regression import Regression
from bouton.objectives.target import Target
from bouton.objectives.task_detection import infer_target
from bouton.preprocessing.base import Inputs
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.held_out import HeldOutRows, validation_parts
from bouton.preprocessing.images.extractor import choose_extractor
from bouton.preprocessing.images.folders import find_splits
from bouton.preprocessing.images.listing import Listing, is_table
from bouton.preprocessing.images.near_copies import joined_groups, thumbnails_of
from bouton.preprocessing.images.options import FOR_TABLES, ImageOptions
from bouton.preprocessing.images.photos import PhotoPreprocessor
from bouton.preprocessing.images.preprocessor import ImagePreprocessor, image_table
from bouton.preprocessing.images.sources import LABELS_IN_A_TABLE, ImageSource, open_images
from bouton.preprocessing.labelled_rows import scored_rows
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.weights import class_weights, sample_weights

# Of the progress bar.
BACKBONE_SHARE = 0.9


class LabelledImages(NamedTuple):
    source: ImageSource
    target: Target
    y: Floats
    weights: Floats
    class_weight: Any
    groups: Ints | None = None
    listing: Listing | None = None
    validation: Any = None
    reading: ReadOptions | None = None
    """For a table as the `validation`."""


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
    options = dict(options)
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
    labelled = LabelledImages(source, target, y, weights, by_class, validation=validation)
    return plan_images(labelled, image, network, seed, threads, progress)


def plan_images(
    labelled: LabelledImages,
    image: ImageOptions,
    network: NetworkOptions,
    seed: int | None,
    threads: int | None,
    progress: Progress | None,
) -> TrainingPlan:
    started, rng = perf_counter(), seeded(seed)
    source, target, y, weights, by_class, given_groups, listing, validation, reading = labelled
    factors = class_weights(target, y, weights, by_class)

    def dataset(inputs: Inputs, groups: Ints | None) -> Dataset:
        return Dataset(inputs, target, y, weights, factors, joined_groups(given_groups, groups))

    preprocessor: ImagePreprocessor
    wants_pixels = image.pretrained == "auto" and network.hidden is not None
    if extractor := None if wants_pixels else choose_extractor(source, image, network.effort):
        preprocessor, features, thumbnails = PhotoPreprocessor.fit_features(
            source, extractor, thread_count(threads), subrange(progress, 0, BACKBONE_SHARE)
        )
        rows = dataset(features, groups=copy_groups(features, thumbnails, y, rng))
        recipe: ImageRecipe = PhotoRecipe(len(y), preprocessor.width, network, rng)
    else:
        preprocessor, inputs = ImagePreprocessor.fit(source, image, thread_count(threads))
        groups = copy_groups(inputs, thumbnails_of(inputs.pixels), y, rng)
        rows = dataset(inputs, groups=groups)
        kind = ConvolutionalRecipe if network.hidden is None else PixelRecipe
        recipe = kind(len(y), preprocessor.width, network, rng, preprocessor.shape, image)
    steps: list[FinishingStep] = [
        partial(add_intervals, rows, rows.groups, rng),
        lambda model, _: add_breakdown(model),
    ]
    if listing:
        has_text_labels = bool(target.classes) and isinstance(target.classes[0][0], str)
        preprocessor = replace(preprocessor, listing=listing, has_text_labels=has_text_labels)
    plan = TrainingPlan(
        source.name, preprocessor, rows, recipe, seed, started, scored_images=source
    )
    plan = replace(plan, finishing_steps=steps, done=BACKBONE_SHARE if extractor else 0)
    if validation is None:
        return plan
    keywords = as_keywords(reading) if reading else {}
    return _with_validation(plan, validation, keywords, thumbnails if extractor else None, threads)


def _with_validation(
    plan: TrainingPlan,
    validation: Any,
    reading: Mapping[str, Any],
    thumbnails: Floats32 | None,
    threads: int | None,
) -> TrainingPlan:
    """With the `thumbnails` of the training photos, near copies of them are counted too."""
    (data, labels, weights), target = validation_parts(validation), plan.dataset.target
    intake = cast(ImagePreprocessor, plan.preprocessor)
    options = {**reading, "labels": labels} if is_table(data) else {"labels": labels}
    images, table = intake.open(data, options, target.names, labelled=True)
    kept, y, weights = scored_rows(target, table, sample_weights(table, weights))
    images = images.subset(kept)
    inputs = intake.transform_source(images, table, threads).inputs
    source = table.name if isinstance(data, str | os.PathLike) else "the validation set"
    rows = HeldOutRows(source, (inputs, None), y, weights)
    known, own = checksums(plan.dataset.inputs), checksums(inputs)
    near = 0 if thumbnails is None else count_near_copies(thumbnails, images, intake, threads)
    copies = list(copy_warnings(known, plan.dataset.y, own, y, "image", near))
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
            f"needed; in a folder, each has a subfolder. {LABELS_IN_A_TABLE}"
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
