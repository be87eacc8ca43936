"""Plan the training on a table whose one feature names images, as if they were a folder."""

from dataclasses import replace

import numpy as np

from bouton.core.notices import notify
from bouton.core.progress import Progress
from bouton.ensemble.options import NetworkOptions
from bouton.files.options import ReadOptions
from bouton.model.image_plan import LabelledImages, plan_images
from bouton.model.pipeline import TrainingPlan
from bouton.preprocessing.images.listing import Listing
from bouton.preprocessing.images.options import ImageOptions
from bouton.preprocessing.images.sources import named_images
from bouton.preprocessing.labelled_table import LabelledTable
from bouton.preprocessing.options import DataOptions


def is_listing(table: LabelledTable, roles: DataOptions, network: NetworkOptions) -> bool:
    """Whether it has only images, and nothing is asked that needs a model of a table."""
    needs_table = roles.time is not None or roles.objective or roles.compact or network.families
    return table.features.width == table.image_paths.width == 1 and not needs_table


def plan_listing(
    table: LabelledTable,
    roles: DataOptions,
    image: ImageOptions,
    network: NetworkOptions,
    reading: ReadOptions,
    seed: int | None,
    threads: int | None,
    progress: Progress | None,
) -> TrainingPlan:
    if count := (paths := table.image_paths.to_series()).null_count():
        notify("Left out {count:#row} without an image.", count=count)
        table = table.subset(np.asarray(paths.is_not_null()))
    source = named_images(table.source, paths.drop_nulls())
    listing = Listing(paths.name, table.schema, table.markers)
    labelled = LabelledImages(
        source, table.target, table.y, table.weights, roles.class_weight, table.groups, listing
    )
    labelled = labelled._replace(validation=roles.validation, reading=reading)
    plan = plan_images(labelled, image, network, seed, threads, progress)
    return replace(plan, excluded=table.excluded, group=table.group)
