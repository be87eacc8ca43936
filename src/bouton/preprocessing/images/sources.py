"""`ImageSource`: one way to read images from a folder, a file, a list or an array."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, compress, groupby, islice, pairwise, starmap
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image

from bouton.compute.memory import as_contiguous
from bouton.compute.threads import run_round_robin
from bouton.core.arrays import Bools, Floats32
from bouton.core.errors import InputError, counted
from bouton.core.masks import with_nan_for_masked
from bouton.files.dtypes import normalize_dtype
from bouton.files.formats.frames import read_frame
from bouton.files.formats.idx import idx_axes, labels_beside, read_idx
from bouton.files.formats.images import Picture, read_image, upright_shape
from bouton.preprocessing.images.folders import find_images
from bouton.preprocessing.images.pixels import ImageShape, Pixels, allocate_pixels, fill_pixels

Stack = NDArray[Any]
"""values[image, row, column, channel], in the user's own numbers."""

_CELLS_A_SLICE = 2**17
# A large file is first shrunk the quick way, to this many times the wanted size.
_SHRINKING_MARGIN = 3
# Each may hold a whole decoded photograph.
_MOST_READERS = 4
_TINY_BYTES = 4000
LABELS_IN_A_TABLE = "If a table has the images' names and labels, give that table as the data."


@dataclass(frozen=True)
class ImageSource:
    name: str
    parts: Sequence[Picture | Stack]
    names: pl.Series
    """Each image's file, or else its number. Null for a table's row that has none."""
    labels: pl.Series | None = None

    def __len__(self) -> int:
        return len(self.names)

    @property
    def has_text_labels(self) -> bool:
        return self.labels is not None and self.labels.dtype == pl.String

    def shapes(self) -> list[ImageShape]:
        """Of each part. Of a file, only the header is read."""
        return [
            ImageShape(part.shape[1], part.shape[2], 1 if part.shape[3] < 3 else 3)
            if isinstance(part, np.ndarray)
            else ImageShape(*upright_shape(part))
            for part in self.parts
        ]

    @property
    def counts(self) -> list[int]:
        """How many images each part holds."""
        return list(map(_count, self.parts))

    @property
    def stacks(self) -> list[Stack]:
        return [part for part in self.parts if isinstance(part, np.ndarray)]

    def value_range(self) -> tuple[float, float] | None:
        """The lowest and highest number in its arrays, if it has any."""
        ends = [float(end) for stack in self.stacks for end in (stack.min(), stack.max())]
        return (min(ends), max(ends)) if ends else None

    def _singles(self) -> Iterator[Picture | Stack]:
        for part in self.parts:
            yield from part[:, None] if isinstance(part, np.ndarray) else [part]

    def single(self, row: int) -> "ImageSource":
        parts = list(islice(self._singles(), row, row + 1))
        return ImageSource(self.name, parts, self.names[row : row + 1])

    def subset(self, rows: Bools) -> "ImageSource":
        if rows.all():
            return self
        return ImageSource(
            self.name, list(compress(self._singles(), rows)), self.names.filter(rows)
        )

    def batches(self, most: int) -> Iterator["ImageSource"]:
        """Without their labels."""
        singles = self._singles()
        for start in range(0, len(self), most):
            names = self.names[start : start + most]
            yield ImageSource(self.name, list(islice(singles, most)), names)

    def pixels(
        self, shape: ImageShape, span: tuple[float, float], threads: int, enlarge: bool = False
    ) -> Pixels:
        """For a network that sees `shape`. `span` stands for black and white in an array."""
        sizes = {p.shape[1:3] if isinstance(p, np.ndarray) else shape[:2] for p in self.parts}
        height, width = sizes.pop()
        if not (sizes or enlarge) and height <= shape.height and width <= shape.width:
            shape = ImageShape(height, width, shape.channels)  # The kernel enlarges them.
        pixels = allocate_pixels(len(self), shape)
        starts = [0, *accumulate(map(_count, chunks := list(self._chunks())))]

        def fill(first: int, last: int) -> Iterator[None]:
            place = starts[first]
            for values in _in_batches(_values(p, shape, span) for p in chunks[first:last]):
                fill_pixels(pixels[place : (place := place + len(values))], values)
                yield

        readers = 1 if all(map(_is_tiny_file, chunks[:20])) else min(threads, _MOST_READERS)
        ends = np.linspace(0, len(chunks), readers + 1).astype(int)
        # Our own limit is lower than the one that Pillow warns at.
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            run_round_robin(starmap(fill, pairwise(ends)), readers)
        return pixels

    def _chunks(self) -> Iterator[Picture | Stack]:
        for part in self.parts:
            if isinstance(part, np.ndarray):
                yield from np.array_split(part, min(len(part), 1 + part.size // _CELLS_A_SLICE))
            else:
                yield part


def _count(part: Picture | Stack) -> int:
    return len(part) if isinstance(part, np.ndarray) else 1


def _is_tiny_file(part: Picture | Stack) -> bool:
    """Its time goes to Python and not to the decoder, so threads would only hold each other up."""
    return isinstance(part, Path) and part.is_file() and part.stat().st_size < _TINY_BYTES


def _values(chunk: Picture | Stack, shape: ImageShape, span: tuple[float, float]) -> Floats32:
    if not isinstance(chunk, np.ndarray):
        return read_image(chunk, _SHRINKING_MARGIN * max(shape))[None]
    black, white = span
    lifted = np.subtract(chunk, black, dtype=np.result_type(chunk, np.float32))
    return as_contiguous(lifted / (white - black))


def _in_batches(stacks: Iterable[Floats32]) -> Iterator[Floats32]:
    """Small neighbours of one shape are joined, as each call of NumPy costs more than they do."""
    for shape, alike in groupby(stacks, np.shape):
        while batch := list(islice(alike, max(_CELLS_A_SLICE // 2 // math.prod(shape), 1))):
            yield np.concatenate(batch) if batch[1:] else batch[0]


def open_images(
    data: Any, labels: Any = None, labelled: bool = False, known: ImageShape | None = None
) -> ImageSource:
    """A `labelled` source has its labels from subfolders, or from an IDX file, unless given.

    The shape that a model has `known` tells one image from many, and unfolds flat rows.
    """
    data = listed_pictures(data)
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        if path.is_dir():
            if labels is not None:
                raise InputError(
                    f"The subfolders of {path} name its classes. Leave out labels. "
                    f"{LABELS_IN_A_TABLE}"
                )
            return _folder(path, labelled)
        if idx_axes(path):
            source = _source(str(path), [_stack(read_idx(path), str(path), known)])
            labels = labels_beside(path) if labelled and labels is None else labels
        else:
            source = _source(str(path), [path])
    elif isinstance(data, Image.Image):
        source = _source("the image", [data])
    elif isinstance(data, list | tuple) and not (known and data and _is_row(data[0])):
        source = _source("the list", [_listed(item, number) for number, item in enumerate(data)])
    else:
        source = _source("the array", [_stack(data, "The array", known)])
    return replace(source, labels=_labels(source, labels)) if labelled else source


def named_images(name: str, paths: Iterable[str | None]) -> ImageSource:
    """Those of a table's column. A blank stands in for each that is missing."""
    blank, paths = Image.new("L", (1, 1), 128), list(paths)
    parts: list[Picture] = [blank if path is None else Path(path) for path in paths]
    return ImageSource(name, parts, pl.Series("file", paths, pl.String))


def listed_pictures(data: Any) -> Any:
    """A frame's column or an array of paths or images, as a list. Anything else stays as it is."""
    if len(getattr(data, "shape", ())) != 1:
        return data
    is_picture = isinstance(next(iter(data), None), str | os.PathLike | Image.Image | np.ndarray)
    return list(data) if is_picture else data


def _folder(folder: Path, labelled: bool) -> ImageSource:
    files = find_images(folder, labelled)
    source = _source(str(folder), files)
    if not labelled:
        return source
    classes = [_text(file.parts[len(folder.parts)]) for file in files]
    return replace(source, labels=pl.Series("subfolder", classes))


def _source(name: str, parts: Sequence[Picture | Stack]) -> ImageSource:
    if not (count := sum(map(_count, parts))):
        raise InputError(f"There are no images in {name}.")
    if all(isinstance(part, Path) for part in parts):
        return ImageSource(name, parts, pl.Series("file", [_text(str(part)) for part in parts]))
    return ImageSource(name, parts, pl.Series("image", np.arange(count)))


def _text(name: str) -> str:
    """A file's name need not be valid UTF-8, but a table's cell must."""
    return os.fsencode(name).decode(errors="replace")


def _is_row(item: Any) -> bool:
    return not isinstance(item, Image.Image) and np.ndim(item) == 1


def _listed(item: Any, number: int) -> Picture | Stack:
    if isinstance(item, str | os.PathLike):
        return Path(item).expanduser()
    return (
        item
        if isinstance(item, Image.Image)
        else _stack([with_nan_for_masked(item)], f"Image {number}", None)
    )


def _stack(data: Any, name: str, known: ImageShape | None) -> Stack:
    try:
        array = np.asarray(with_nan_for_masked(data))
    except ValueError as error:
        raise InputError(f"{name} has rows of different lengths.") from error
    given = array.shape
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold pixels as numbers, not {array.dtype} values.")
    if known and array.ndim in (1, 2) and given[-1] == known.cells:
        array = array.reshape(-1, *known)
    elif known and (array.ndim == 2 or (array.ndim == 3 and given[2] <= 4 < known.width)):
        array = array[None]
    if array.ndim == 3:
        array = array[..., None]
    if array.ndim == 4 and array.shape[1] in (1, 3) and array.shape[3] > 4:
        array = array.transpose(0, 2, 3, 1)  # As PyTorch lays them out.
    if array.ndim != 4 or array.shape[3] > 4 or 0 in array.shape[1:]:
        raise InputError(
            f"{name} has the shape {given}. Images need (images, height, width), or (images, "
            "height, width, channels) with up to 4 channels."
        )
    if array.dtype.kind == "f" and not (whole := np.isfinite(array).all(axis=(1, 2, 3))).all():
        place = name if len(array) == 1 else f"{name}, in image {whole.argmin()},"
        raise InputError(f"{place} has a pixel that is NaN or infinite. Fill it in.")
    return array


def _labels(source: ImageSource, labels: Any) -> pl.Series:
    if labels is None:
        raise InputError(
            f"The classes of {source.name} are not known. Give labels (an array, or with --labels "
            "an IDX file), or a folder with a subfolder for each class."
        )
    place = "labels"
    if isinstance(labels, str | os.PathLike):
        place, labels = str(labels), read_idx(Path(labels).expanduser())
        labels = labels.astype(labels.dtype.newbyteorder("="))
    if np.shape(labels) not in ((len(source),), (len(source), 1)):
        raise InputError(
            f"There are {counted(len(source), 'image')} in {source.name}, but the shape of {place} "
            f"is {np.shape(labels)}. Give one label for each image."
        )
    # Like a subfolder's name, a label is taken as it is spelled: 01 is not 1, nor null missing.
    given = read_frame({"label": labels if np.ndim(labels) == 1 else np.ravel(labels)})
    values = normalize_dtype(given.frame["label"], None)
    if values.has_nulls():
        raise InputError(f"Image {values.is_null().arg_max()} has no label. Leave it out.")
    return values
