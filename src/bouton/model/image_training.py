"""`train_images`: labelled images go in, a model comes out."""

import zlib
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats
from bouton.core.checks import seeded
from bouton.core.errors import InputError, Interrupted, listed
from bouton.core.notices import warn
from bouton.core.progress import Progress
from bouton.ensemble.cross_validation import Dataset, fit
from bouton.ensemble.folds import copies
from bouton.ensemble.image_recipe import fold_count, image_members, warp_strength
from bouton.ensemble.options import ClassicOptions, DataOptions, NetworkOptions, sort_options
from bouton.files.inference.labels import label_key
from bouton.files.options import ReadOptions
from bouton.model.image_model import ImageModel
from bouton.model.table_training import summarize
from bouton.objectives.target import Target, learn_target
from bouton.preprocessing.images.augmentation import WarpedImages
from bouton.preprocessing.images.options import FOR_TABLES, ImageOptions, refuse_given
from bouton.preprocessing.images.pixels import Levels
from bouton.preprocessing.images.preprocessor import learn_intake, table_of
from bouton.preprocessing.images.sources import Album, open_album
from bouton.preprocessing.weights import class_weights, row_weights


def train_images(
    data: Any,
    target: Any,
    labels: Any,
    seed: int | None,
    threads: int | None,
    progress: Progress | None,
    options: dict[str, Any],
) -> ImageModel:
    """`bouton.train` explains the arguments."""
    started, rng, workers = perf_counter(), seeded(seed), thread_count(threads)
    by_image, by_class = options.pop("sample_weight", None), options.pop("class_weight", None)
    if options.get("task") == "classification":
        del options["task"]
    options = refuse_given(options, FOR_TABLES, DataOptions, ClassicOptions, ReadOptions)
    looks, network = sort_options(options, ImageOptions, NetworkOptions)
    name = _target_name(target)
    album = open_album(data, labels, labelled=True)
    table = table_of(album, name, as_text=True)
    goal = _learn_target(album, table.frame[name])
    truth, weights = goal.truth(table.frame), row_weights(table, by_image)
    emphasis = class_weights(goal, truth, weights, by_class)

    intake, levels = learn_intake(album, looks, workers)
    source, pixels = album.name, intake.pixels(levels)
    del album  # It may hold all of an IDX file.
    groups = copies(_fingerprints(levels), truth, rng)
    dataset = Dataset(pixels.as_inputs(), goal, truth, weights, emphasis, groups)
    recipe = partial(image_members, intake.shape, len(pixels), network, rng)
    warped = partial(WarpedImages, pixels, warp_strength(len(pixels), looks.warp))
    fitted = fit(dataset, recipe, rng, workers, progress, fold_count(len(pixels)), warped)

    summary = summarize(dataset, fitted, source, {"image": str(intake.shape)}, [], started, seed)
    summary = replace(summary, unit="image")
    model = ImageModel(
        intake, goal, fitted.ensemble, summary, threads, fitted.runs, fitted.held_out
    )
    if summary.stopped_by == "interrupted":
        raise Interrupted(model)
    for warning in summary.warnings:
        warn(warning)
    return model


def _target_name(target: Any) -> str:
    names = ["label"] if target is None else [target] if isinstance(target, str) else target
    if len(names) != 1 or not isinstance(names[0], str) or names[0] in ("file", "image"):
        raise InputError(
            "With images, target is only a name for what is predicted, such as 'digit', and not "
            "'file' or 'image'. Give the images' classes as labels=..."
        )
    return names[0]


def _learn_target(album: Album, labels: pl.Series) -> Target:
    classes = labels.unique().sort()
    if len(classes) < 2:
        raise InputError(
            f"All images of {album.name} are of one class, {listed(classes)}. Two or more are "
            "needed; in a folder, each has a subfolder."
        )
    if labels.dtype.is_float() and (classes != classes.round()).any():
        raise InputError(
            f"Images are sorted into classes, but the labels are amounts: {listed(classes, 3)}."
        )
    # Subfolders A and a are two classes.
    keep_case = labels.dtype == pl.String and label_key(classes).n_unique() < len(classes)
    return learn_target(labels.to_frame(), "classification", keep_case)


def _fingerprints(levels: Levels) -> Floats:
    """Two unrelated checksums of each image, as `copies` needs more than one column."""
    return np.array(
        [[check(i.data) for i in levels] for check in (zlib.crc32, zlib.adler32)], float
    )
