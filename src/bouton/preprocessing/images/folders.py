"""Find the images in a folder, and the class that each one's subfolder names."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import filterfalse
from pathlib import Path
from typing import Any, NoReturn

from bouton.core.errors import InputError, listed
from bouton.core.notices import notify
from bouton.files.formats.idx import idx_axes
from bouton.files.formats.image_names import SUFFIXES
from bouton.files.partitions import is_part

_SYSTEM_FILES = {"__macosx", "__pycache__", "@eadir", "thumbs.db", "desktop.ini", "icon\r"}
_DIGITS = re.compile(r"(\d+)")
_TRAIN_NAME = re.compile(r"train(ing)?", re.IGNORECASE)
_VALIDATION_NAME = re.compile(r"val(id(ation)?)?|dev", re.IGNORECASE)
_SPLIT_NAME = re.compile(
    f"{_TRAIN_NAME.pattern}|{_VALIDATION_NAME.pattern}|test(ing)?", re.IGNORECASE
)


def find_images(folder: Path, by_class: bool) -> list[Path]:
    """In an order that is the same on any system. `by_class` takes only those in subfolders."""
    files = sorted(_files(folder), key=_natural_order)
    images, others = _partition(files, lambda file: file.suffix.lower() in SUFFIXES)
    if not images:
        packs = [file for file in others[:100] if idx_axes(file) > 2]
        cure = f"Give one of its IDX files, such as {packs[-1]}." if packs else ""
        if not packs and any(map(is_part, others)):
            cure = "To be read as a table's parts, files must lie in one folder without subfolders."
        raise InputError(f"{folder} holds no PNG or JPEG images. {cure}".strip())
    _notify_skipped(others, folder, "not named as images")
    if not by_class:
        return images
    depth = len(folder.parts)
    images, loose = _partition(images, lambda image: len(image.parts) > depth + 1)
    if not images:
        raise InputError(
            f"{folder} has no subfolders of images, so their classes are not known. Put each "
            f"image in a subfolder named after its class, as in {folder / 'cat' / loose[0].name}. "
            "Or train on a table of their names and classes."
        )
    _notify_skipped(loose, folder, "in no class's subfolder")
    _check_classes(folder, {image.parts[depth] for image in images})
    return images


def find_splits(folder: Path) -> tuple[Path, Path | None]:
    """Of a data set that comes split, the folders to train and to validate on. Else it and None."""
    if not folder.is_dir():
        return folder, None
    subfolders = sorted(folder / name for name in next(_walk(folder))[0])
    train, validation = (
        [own for own in subfolders if pattern.fullmatch(own.name)]
        for pattern in (_TRAIN_NAME, _VALIDATION_NAME)
    )
    splits = [own for own in subfolders if _SPLIT_NAME.fullmatch(own.name)]
    if len(train) != 1 or len(validation) > 1 or len(splits) < min(2, len(subfolders)):
        return folder, None
    if others := [own.name for own in subfolders if own not in train + validation]:
        text = "Training on {train}, and not on {names:list}, which evaluate can score later."
        notify(text, train=train[0], names=others)
    return train[0], validation[0] if validation else None


def _partition(files: list[Path], test: Callable[[Path], bool]) -> tuple[list[Path], list[Path]]:
    return list(filter(test, files)), list(filterfalse(test, files))


def _walk(top: Path) -> Iterator[tuple[list[str], list[Path]]]:
    def refuse(error: OSError) -> NoReturn:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error

    for place, folders, names in os.walk(top, onerror=refuse):
        folders[:] = filter(_is_visible, folders)
        yield folders, list(map(Path(place).joinpath, filter(_is_visible, names)))


def _files(folder: Path) -> Iterator[Path]:
    """A class's folder may be a link. Links further down are not followed, as they may loop."""
    subfolders, loose = next(_walk(folder))
    yield from loose
    for subfolder in subfolders:
        for _, files in _walk(folder / subfolder):
            yield from files


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _SYSTEM_FILES


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    """9.png comes before 10.png."""
    pieces: list[Any] = _DIGITS.split(name := "\0".join(path.parts))
    pieces[1::2] = map(int, pieces[1::2])
    return pieces, name


def _notify_skipped(files: list[Path], folder: Path, reason: str) -> None:
    if files:
        names = [file.relative_to(folder).as_posix() for file in files]
        text = "Skipped {count:#file} of {folder}, {reason}: {names:list3}."
        notify(text, count=len(files), folder=folder, reason=reason, names=names)


def _check_classes(folder: Path, classes: set[str]) -> None:
    # A downloaded set often has train/cat and test/cat. A lone "train" may be one that has wheels.
    parts = sorted(filter(_SPLIT_NAME.fullmatch, classes))
    if len(parts) >= min(2, len(classes)):
        likeliest = next((part for part in parts if part.lower().startswith("train")), parts[0])
        raise InputError(
            f"{folder} holds the splits of a data set ({listed(parts)}), not classes. "
            f"Give one split, such as {folder / likeliest}, or rename "
            "the subfolders if they are classes."
        )
    subfolders = {
        path.name for path in folder.iterdir() if _is_visible(path.name) and path.is_dir()
    }
    if empty := sorted(subfolders - classes):
        text = "Skipped the subfolders of {folder} that hold no images: {names:list}."
        notify(text, folder=folder, names=empty)
