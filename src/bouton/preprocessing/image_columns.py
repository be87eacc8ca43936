"""Replace a training table's columns of image paths by the images' features."""

from dataclasses import replace

import numpy as np
import polars as pl

from bouton.compute.threads import thread_count
from bouton.core.arrays import Ints
from bouton.core.notices import notify
from bouton.core.progress import Progress, subrange
from bouton.preprocessing.images.embedder import Embedder
from bouton.preprocessing.images.near_copies import joined_groups, near_copy_groups
from bouton.preprocessing.images.options import ImageOptions
from bouton.preprocessing.images.sources import named_images
from bouton.preprocessing.labelled_table import LabelledTable


def with_image_features(
    table: LabelledTable,
    effort: str,
    threads: int | None,
    options: ImageOptions = ImageOptions(),
    progress: Progress | None = None,
) -> LabelledTable:
    """Each image is read once, here. Rows that share one, or near copies, join one group."""
    features, groups, embedders = table.features, table.groups, {}
    for number, paths in enumerate(table.image_paths):
        known, count = paths.drop_nulls(), table.image_paths.width
        source = named_images(table.source, known.unique(maintain_order=True))
        embedders[paths.name] = embedder = Embedder.choose(source, options, effort)
        if not embedder.backbone:
            text = (
                "Without a backbone, the images of {column!r} add only what a linear model sees in "
                "{shape}. The options `pretrained` and `size` change that."
            )
            notify(text, column=paths.name, shape=str(embedder.shape))
        share = subrange(progress, number / count, (number + 1) / count)
        vectors, thumbnails = embedder.embed(known, thread_count(threads), share)
        features = features.with_columns(_spread(paths, vectors))
        rows, copies = np.flatnonzero(paths.is_not_null()), np.arange(len(paths))
        copies[rows] = rows[near_copy_groups(thumbnails)]
        groups = _with_copies(groups, copies)
    return replace(table, features=features, groups=groups, embedders=embedders)


def embedded(table: LabelledTable, frame: pl.DataFrame, threads: int | None) -> pl.DataFrame:
    """Other rows, with the same columns of paths replaced."""
    for name, embedder in table.embedders.items():
        if name in frame.columns and len(known := frame[name].drop_nulls()):
            vectors = embedder.embed(known, thread_count(threads))[0]
            frame = frame.with_columns(_spread(frame[name], vectors))
    return frame


def _spread(paths: pl.Series, vectors: np.ndarray) -> pl.Series:
    """The vectors of the known paths, in those paths' rows."""
    places = (paths.is_not_null().cum_sum().cast(pl.Int64) - 1).set(paths.is_null(), None)
    return pl.Series(paths.name, vectors).gather(places)


def _with_copies(groups: Ints | None, copies: Ints) -> Ints | None:
    return groups if (copies == np.arange(len(copies))).all() else joined_groups(groups, copies)
