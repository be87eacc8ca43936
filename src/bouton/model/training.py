"""`train`: a table or images go in, and a model comes out."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from PIL.Image import Image

from bouton.core.notices import emit
from bouton.core.progress import Progress
from bouton.core.recording import Callback, checked_callback
from bouton.ensemble.checkpoints import checkpointing
from bouton.files.atomic import PathLike
from bouton.files.formats.idx import idx_axes
from bouton.files.partitions import parts_of
from bouton.model.callback import TrainingStep
from bouton.model.first_run import prepare_later_rounds
from bouton.model.image_plan import read_and_plan_images
from bouton.model.model import Model
from bouton.model.table_plan import read_and_plan_table
from bouton.network.compiling import compile_ahead
from bouton.preprocessing.images.sources import listed_pictures


def train(
    data: Any,
    target: str | Sequence[str] | None = None,
    *,
    labels: Any = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    callback: Callback[TrainingStep] | None = None,
    checkpoint: PathLike | None = None,
    **options: Any,
) -> Model:
    """Learn to predict a column of a table from its other columns, or an image's class or number.

    Args:
        data: A table: a path, a Polars or pandas frame, a dict of columns or an array of rows.
            A column may hold the paths of images. Or images: a folder with a subfolder for each
            class, an IDX file, an array of the shape (images, height, width) or (images, height,
            width, channels), or a list.
        target: The column to predict, or a list of them. For images, a name for their label.
        labels: In place of a target, its values as an array beside the data. For images, also
            an IDX file.
        seed: The same seed gives the same model, on any number of threads.
        threads: By default, one for each core.
        progress: Called with the share of the training that is done.
        callback: Called about ten times a second with that share, as `progress`, and the `seconds`
            so far. A true result ends the run, and the best model so far is returned.
        checkpoint: A file to save to as training goes. The same call later resumes from it.
        **options: Those that docs/tables.md and docs/images.md list: `task`, `ignore`, `hidden`,
            `members`, `epochs`, `seconds`, `pretrained`, `size`, ...

    Raises:
        InputError: The data or an option is wrong.
        Interrupted: On Ctrl-C. Its `result` is the best model so far.
    """
    checked_callback(callback)
    is_first_run = compile_ahead(threads)
    with checkpointing(checkpoint, seed), ExitStack() as files:
        if holds_images(data):
            plan = read_and_plan_images(data, target, labels, seed, options, threads, progress)
        else:
            plan = read_and_plan_table(
                data, target, labels, seed, options, files, threads, progress
            )
        if is_first_run:
            prepare_later_rounds(plan, threads)
        model = plan.train(threads, progress, callback)
    emit(*model.notices)
    return model


def holds_images(data: Any) -> bool:
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        is_picture = path.suffix.lower() in (".png", ".jpg", ".jpeg")
        is_folder = os.path.isdir(path) and not parts_of(path)  # noqa: PTH112
        return data != "-" and (is_picture or is_folder or idx_axes(path) > 0)
    data = listed_pictures(data)
    if isinstance(data, list | tuple) and data:
        first = data[0]
        is_nested = isinstance(first, list) and bool(first) and isinstance(first[0], list)
        is_picture = isinstance(first, str | os.PathLike | Image)
        return is_nested or is_picture or getattr(first, "ndim", 0) >= 2
    return bool(getattr(data, "ndim", 0) >= 3)
