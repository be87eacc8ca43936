"""The reader's options: what a user can say about a table that its cells cannot."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from bouton.core.checks import one_of, whole
from bouton.core.errors import InputError

_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMAL_WORDS = {"point": ".", "comma": ",", ".": ".", ",": ","}
_DATE_ORDERS = ("dmy", "mdy", "ymd")
# How many parts a setting has after its optional column name.
_PARTS = {"decimal": 1, "date_order": 1, "century_start": 1, "missing": 1, "mark_value": 2}
_COLUMN_LISTS = ("as_text", "as_number", "keep_case")
_SAVED = ("missing", "mark_value")


class ColumnReadOptions(NamedTuple):
    """The options as they bear on one column."""

    kind: str | None
    decimal: str | None
    date_order: str | None
    century_start: int | None
    missing: tuple[str, ...]
    values: dict[str, float]
    """The number that each marker stands for."""
    keep_case: bool


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. In Python, a dict by column may stand for the `COL=...` spellings."""

    encoding: str | None = None
    """The encoding of a text file, such as cp1251 or shift_jis."""
    sheet: str | None = None
    """The sheet of a workbook, by name or by number from 1. The default is the first table."""
    separator: str | None = None
    """The character between cells, or 'tab', or 'space' for aligned columns."""
    header: bool | None = None
    """Whether a row of column names stands above the data."""
    skip_lines: int | None = None
    """How many lines stand above the table and its header."""
    decimal: tuple[str, ...] = ()
    """The decimal mark, 'point' or 'comma'; COL=comma for one column."""
    date_order: tuple[str, ...] = ()
    """The order of dates: dmy, mdy or ymd. COL=ymd also makes dates of digits like 20240131."""
    century_start: tuple[str, ...] = ()
    """The earliest year that two digits stand for, such as 1930; COL=1930 for one column."""
    missing: tuple[str, ...] = ()
    """A missing-value marker, such as M; COL=-9 for one column. May be repeated."""
    mark_value: tuple[str, ...] = ()
    """The number that a marker stands for, such as T=0; COL=T=0 for one column. May be repeated."""
    as_text: tuple[str, ...] = ()
    """A column to read as labels, though it looks like numbers or dates. May be repeated."""
    as_number: tuple[str, ...] = ()
    """A column to read as numbers, its other cells being missing. May be repeated."""
    keep_case: tuple[str, ...] = ()
    """A column in which 'a' and 'A' are different labels. May be repeated."""
    image_root: str | None = None
    """The folder that holds the images which a column names, and outside which none is read. By
    default their paths start from the table's own folder."""

    def __post_init__(self) -> None:
        normalized: dict[str, Any] = {
            option: tuple(_as_arguments(getattr(self, option)))
            for option in (*_PARTS, *_COLUMN_LISTS)
        }
        if self.sheet is not None:
            normalized["sheet"] = str(self.sheet)
        if self.image_root is not None:
            if not (isinstance(self.image_root, str | os.PathLike) and self.image_root):
                raise InputError(f"image_root must be a folder, not {self.image_root!r}.")
            normalized["image_root"] = os.fspath(self.image_root)
        if self.separator is not None:
            normalized["separator"] = _separator(str(self.separator))
        if self.skip_lines is not None:
            normalized["skip_lines"] = whole("--skip-lines", self.skip_lines, 0, most=2**31 - 1)
        if self.header not in (None, True, False):
            cure = "To skip lines above the header, use --skip-lines."
            raise InputError(f"header must be True or False, not {self.header!r}. {cure}")
        for option, value in normalized.items():
            object.__setattr__(self, option, value)
        for _, (mark,) in self._settings("decimal"):
            one_of("--decimal", mark, _DECIMAL_WORDS)
        for _, (order,) in self._settings("date_order"):
            one_of("--date-order", order, _DATE_ORDERS)
        for _, (year,) in self._settings("century_start"):
            if not re.fullmatch("[12][0-9]{3}", year):
                raise InputError(f"--century-start must be a year such as 1930, not {year!r}.")
        for _, parts in self._settings("mark_value"):
            if len(parts) < 2 or not _is_number(parts[1]):
                wanted = "MARK=NUMBER or COL=MARK=NUMBER, such as T=0"
                raise InputError(f"--mark-value must be {wanted}, not {'='.join(parts)!r}.")

    def to_json(self) -> dict[str, list[str]]:
        """What is true of the data, not just of one file, and so is saved with a model."""
        return {option: list(getattr(self, option)) for option in _SAVED}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**{option: saved.get(option, ()) for option in _SAVED})

    def including(self, saved: "ReadOptions") -> Self:
        """These options for a later table, on top of the markers that were declared at training."""
        markers = {option: getattr(saved, option) + getattr(self, option) for option in _SAVED}
        return replace(self, **markers)

    def named_columns(self) -> Iterator[tuple[str, str]]:
        """Each (flag, column) that is mentioned."""
        for option in (*_PARTS, *_COLUMN_LISTS):
            for column, _ in self._settings(option):
                if column is not None:
                    yield "--" + option.replace("_", "-"), column

    def for_column(self, aliases: Iterable[str]) -> ColumnReadOptions:
        """The options for the column that goes by any of these names. Its own come last and win."""
        names = set(aliases)

        def own(option: str) -> list[list[str]]:
            return [parts for column, parts in self._settings(option) if column in names]

        def every(option: str) -> list[list[str]]:
            general = [parts for column, parts in self._settings(option) if column is None]
            return general + own(option)

        forced = {"as_text": "text", "as_number": "number", "date_order": "date"}
        decimals, orders, years = map(every, ("decimal", "date_order", "century_start"))
        return ColumnReadOptions(
            kind=next((kind for option, kind in forced.items() if own(option)), None),
            decimal=_DECIMAL_WORDS[decimals[-1][0]] if decimals else None,
            date_order=orders[-1][0] if orders else None,
            century_start=int(years[-1][0]) if years else None,
            missing=tuple(marker for (marker,) in every("missing")),
            values={marker: float(value) for marker, value in every("mark_value")},
            keep_case=bool(own("keep_case")),
        )

    def _settings(self, option: str) -> Iterator[tuple[str | None, list[str]]]:
        """Each setting as its column, or None for all columns, and its other parts."""
        for setting in getattr(self, option):
            # The = of a marker such as <=5 divides nothing.
            pieces = re.split(r"(?<![<>])=", setting)
            cut = max(len(pieces) - _PARTS.get(option, 0), 0)
            yield "=".join(pieces[:cut]).strip() or None, [part.strip() for part in pieces[cut:]]


def _as_arguments(value: object) -> Iterator[str]:
    """Dicts, lists and single values as the command line would spell them."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from (f"{key}={rest}" for rest in _as_arguments(inner))
    elif isinstance(value, Iterable) and not isinstance(value, str):
        for item in value:
            yield from _as_arguments(item)
    elif value is not None:
        yield str(value)


def _separator(word: str) -> str:
    character = _SEPARATOR_WORDS.get(word.lower(), word)
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise InputError(f"--separator must be one character, 'tab' or 'space', not {word!r}.")
    return character


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
