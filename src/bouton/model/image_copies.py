"""Copies of images, exact or near: among the training images, and between those and others."""

import zlib

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats, Floats32, Ints, distinct
from bouton.ensemble.duplicates import duplicate_groups, merge_groups
from bouton.preprocessing.base import Inputs
from bouton.preprocessing.images.augmentation import ImageInputs
from bouton.preprocessing.images.extractor import BATCH
from bouton.preprocessing.images.listing import InputsWithGaps
from bouton.preprocessing.images.near_copies import near_copy_groups, thumbnails_of
from bouton.preprocessing.images.preprocessor import ImagePreprocessor
from bouton.preprocessing.images.sources import ImageSource


def copy_groups(
    inputs: Inputs, thumbnails: Floats32, y: Floats, rng: np.random.Generator
) -> Ints | None:
    near, exact = near_copy_groups(thumbnails), duplicate_groups(checksums(inputs), y, rng)
    return exact if len(distinct(near)) == len(near) else merge_groups(near, exact)


def count_near_copies(
    known: Floats32, images: ImageSource, intake: ImagePreprocessor, threads: int | None
) -> int:
    own = [
        thumbnails_of(batch.pixels(intake.shape, intake.span, thread_count(threads), enlarge=True))
        for batch in images.batches(BATCH)
    ]
    first = near_copy_groups(np.vstack([known, *own]))
    return int(np.count_nonzero(first[len(known) :] < len(known)))


def checksums(inputs: Inputs) -> Floats:
    """Two unrelated ones for each image, as `duplicate_groups` needs more than one column."""
    inputs = inputs.inputs if isinstance(inputs, InputsWithGaps) else inputs
    images = inputs.pixels if isinstance(inputs, ImageInputs) else inputs[:]
    checks = zlib.crc32, zlib.adler32
    return np.array([[check(image.data) for image in images] for check in checks], float)
