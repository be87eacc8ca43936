"""Find the image files that a table's column names. No file of another name is ever looked at."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Final

import polars as pl

from bouton.core.errors import InputError, counted, listed
from bouton.core.notices import notify
from bouton.files.dtypes import normalize_dtype
from bouton.files.formats.image_names import SUFFIXES, is_image_name
from bouton.files.table import Table

# What an identifier may lack of its file's name.
_IMPLIED_SUFFIXES = *SUFFIXES, *map(str.upper, SUFFIXES)
_URL = re.compile(r"(\w\w+:)?//")
_SAMPLE = 50
_FORMS: Final = "NFC", "NFD"


def names_images(values: pl.Series) -> bool:
    """Whether most of its cells are spelled as the names of images."""
    if values.dtype != pl.String:
        return False
    cells = _sample(values.drop_nulls())
    return 2 * sum(map(is_image_name, cells)) > len(cells)


def finds_images(table: Table, column: str, root: str | None) -> bool:
    """Whether any of them are there."""
    return bool(_folders_with_images(table, column, root))


def with_image_files(table: Table, columns: Iterable[str], root: str | None) -> Table:
    """With these columns' cells as the paths of files that exist. They must lie within a `root`."""
    if not (wanted := set(columns) & set(table.frame.columns)):
        return table
    located = [_files(table, own.name, root) if own.name in wanted else own for own in table.frame]
    return replace(table, frame=type(table.frame)(located))


def _files(table: Table, column: str, root: str | None) -> pl.Series:
    cells, folder = _cells(table, column).to_list(), _choose_folder(table, column, root)
    files = {cell: _file(folder, cell, root) for cell in set(cells) - {None}}
    if lost := [row for row, cell in enumerate(cells) if cell is not None and not files[cell]]:
        cell = cells[lost[0]]
        cure = "Correct or empty such cells, or name the images' folder with --image-root."
        if _URL.match(cell):
            cure = "Nothing is downloaded, so give the paths of files."
        elif root and not _is_within(_path(folder, cell), root):
            cure = f"It lies outside --image-root, {root}."
        raise InputError(
            f"Column {column!r} of {table.name} names no image file in "
            f"{counted(len(lost), 'row')}: first {table.row_name(lost[0])}, with "
            f"{cell[:200]!r}, which was sought in {folder.absolute()}. {cure}"
        )
    return type(table.frame[column])(list(map(files.get, cells)), dtype=pl.String).alias(column)


def _cells(table: Table, column: str) -> pl.Series:
    """As they were written, since the reader takes A.jpg and a.jpg for one label."""
    return normalize_dtype(table.raw[column], "text").set(table.frame[column].is_null(), None)


def _sample(cells: pl.Series) -> list[str]:
    return [cell.strip() for cell in cells.gather_every(1 + len(cells) // _SAMPLE)]


def _choose_folder(table: Table, column: str, root: str | None) -> Path:
    base = _base(table, root)
    if (found := _folders_with_images(table, column, root) or [base]) == [base]:
        return base
    # Both train/ and test/ may hold a 1.jpg. The name of the table or of the column tells which.
    hints = _words(Path(table.name).stem), _words(column)
    for chosen in found, *([own for own in found if _words(own.name) & hint] for hint in hints):
        if len(chosen) == 1:
            _refuse_another_split(table, chosen[0])
            text = "Reading the images of {column!r} from {folder}."
            notify(text, column=column, folder=str(chosen[0]))
            return chosen[0]
    raise InputError(
        f"The images that column {column!r} of {table.name} names may be those in any of "
        f"{listed(map(str, found))}. Say which with --image-root."
    )


def _refuse_another_split(table: Table, folder: Path) -> None:
    """Each split often numbers its images from 1, so the other's files are there by chance."""
    own, other = (_words(name) & {"train", "test"} for name in (Path(table.name).stem, folder.name))
    if own and other and own.isdisjoint(other):
        raise InputError(
            f"Only {folder} has files of the names in {table.name}, and those may be other "
            "images. Say where its images are with --image-root."
        )


def _base(table: Table, root: str | None) -> Path:
    """A file's table is named by its path. Another's name has no folder: the working one."""
    return Path(root).expanduser() if root else Path(table.name).expanduser().parent


def _folders_with_images(table: Table, column: str, root: str | None) -> Sequence[Path]:
    """The base if it has any of them, and otherwise those of its subfolders that do."""
    base, sample = _base(table, root), _sample(_cells(table, column).drop_nulls())

    def has_any(folder: Path) -> bool:
        return any(_file(folder, cell, root) for cell in sample)

    if has_any(base):
        return [base]
    with suppress(OSError), os.scandir(base) as entries:
        return list(filter(has_any, sorted(Path(own) for own in entries if own.is_dir())))
    return []


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower()))


def _path(folder: Path, cell: str) -> str:
    return os.path.normpath(folder / cell.strip().replace("\\", "/"))


def _is_within(path: str, root: str) -> bool:
    inner, outer = (os.path.abspath(own) for own in (path, Path(root).expanduser()))  # noqa: PTH100
    return Path(inner).is_relative_to(outer)


def _file(folder: Path, cell: str, root: str | None) -> str | None:
    if _URL.match(cell := cell.strip()):
        return None
    # macOS and the other systems spell an accent in different ways.
    spellings = dict.fromkeys([cell, *(unicodedata.normalize(form, cell) for form in _FORMS)])
    suffixes = ("",) if is_image_name(cell) else _IMPLIED_SUFFIXES
    paths = (_path(folder, spelled + suffix) for spelled in spellings for suffix in suffixes)
    allowed = (path for path in paths if not root or _is_within(path, root))
    return next(filter(os.path.isfile, allowed), None)
