"""The part of Polars' eager API that the reader uses, on Python lists.

Polars spends milliseconds on the reader's hundreds of calls however few the rows, and its threads
do not survive a fork. With these classes the reader's own rules run without it. So code in
`inference/` uses only the methods of a Series, and no expressions; add any that it newly needs.
"""

import datetime as dt
import operator
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, reduce
from types import SimpleNamespace
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

_DAY, _MICROSECOND, _EPOCH = 86_400_000_000, dt.timedelta(microseconds=1), dt.datetime(1970, 1, 1)
_INTEGER = re.compile(r"[+-]?0*\d{1,19}", re.ASCII)
_FLOAT = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)", re.ASCII | re.I)
_ISO = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d|60)(\.\d+)?)?)?")
_STRING, _BOOLEAN, _INT, _REAL = pl.String(), pl.Boolean(), pl.Int64(), pl.Float64()
# For each Python type, its dtype and the number that Polars stores for a value.
_PHYSICAL: dict[type, tuple[pl.DataType, Callable[[Any], Any]]] = {
    str: (_STRING, str),
    bool: (_BOOLEAN, bool),
    int: (_INT, int),
    float: (_REAL, float),
    dt.date: (pl.Date(), lambda day: (day - _EPOCH.date()).days),
    dt.timedelta: (pl.Duration("us"), lambda span: span // _MICROSECOND),
    dt.time: (
        pl.Time(),
        lambda t: (dt.datetime.combine(_EPOCH, t, None) - _EPOCH) // _MICROSECOND * 1000,
    ),
}


def _binary(function: Callable[[Any, Any], Any], dtype: Any = None) -> Callable[..., "ListSeries"]:
    """An operator that gives null where either side is null."""

    def method(self: "ListSeries", other: Any) -> "ListSeries":
        pairs = zip(self, self._aligned(other), strict=True)
        cells = [None if a is None or b is None else function(a, b) for a, b in pairs]
        return self._of(cells, dtype or self._common_type(other))

    return method


class ListSeries:
    """As `polars.Series`, but dates and times are held, and yielded, as their physical integers."""

    __slots__ = "cells", "dtype", "name"

    def __init__(self, values: Iterable[Any] = (), dtype: Any = None) -> None:
        self.name, self.cells, self.dtype = "", list(values), dtype
        if dtype is None:
            first = next((cell for cell in self.cells if cell is not None), "")
            self.dtype, physical = _PHYSICAL[type(first)]
            self.cells = self._map(physical).cells
        if self.dtype == _STRING:
            "".join(self.drop_nulls()).encode()  # As Polars does, refuse half a surrogate pair.

    def _of(self, cells: list[Any], dtype: Any = None) -> "ListSeries":
        made = object.__new__(ListSeries)
        made.name, made.cells, made.dtype = self.name, cells, dtype or self.dtype
        return made

    def _map(self, function: Callable[[Any], Any], dtype: Any = None) -> "ListSeries":
        return self._of([None if cell is None else function(cell) for cell in self.cells], dtype)

    def _aligned(self, other: Any) -> list[Any]:
        return other.cells if isinstance(other, ListSeries) else [other] * len(self.cells)

    def _common_type(self, other: Any) -> Any:
        is_float = other.dtype == _REAL if isinstance(other, ListSeries) else type(other) is float
        return _REAL if is_float else self.dtype

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.cells)

    def __getitem__(self, index: int) -> Any:
        return self.cells[index]

    __eq__, __ne__ = _binary(operator.eq, _BOOLEAN), _binary(operator.ne, _BOOLEAN)  # type: ignore[assignment]
    __lt__, __le__ = _binary(operator.lt, _BOOLEAN), _binary(operator.le, _BOOLEAN)
    __gt__, __ge__ = _binary(operator.gt, _BOOLEAN), _binary(operator.ge, _BOOLEAN)
    __add__, __sub__, __mul__ = map(_binary, (operator.add, operator.sub, operator.mul))
    __floordiv__, __mod__ = map(_binary, (operator.floordiv, operator.mod))
    # Polars multiplies by the reciprocal, which can differ in the last bit.
    __truediv__ = _binary(lambda a, b: a * (1 / b), _REAL)

    def _kleene(self, other: Any, decisive: bool) -> "ListSeries":
        pairs = zip(self, self._aligned(other), strict=True)
        return self._of([decisive if decisive in p else None if None in p else p[0] for p in pairs])

    def __and__(self, other: Any) -> "ListSeries":
        return self._kleene(other, decisive=False)

    def __or__(self, other: Any) -> "ListSeries":
        return self._kleene(other, decisive=True)

    def __invert__(self) -> "ListSeries":
        return self._map(operator.not_)

    def is_null(self) -> "ListSeries":
        return self._of([cell is None for cell in self], _BOOLEAN)

    def is_not_null(self) -> "ListSeries":
        return ~self.is_null()

    def is_in(self, others: Iterable[Any]) -> "ListSeries":
        return self._map(frozenset(others).__contains__, _BOOLEAN)

    def is_duplicated(self) -> "ListSeries":
        counts = Counter(self)
        return self._of([counts[cell] > 1 for cell in self], _BOOLEAN)

    def ne_missing(self, other: "ListSeries") -> "ListSeries":
        return self._of(list(map(operator.ne, self, other)), _BOOLEAN)

    def equals(self, other: "ListSeries", check_dtypes: bool = False) -> bool:
        return self.cells == other.cells and (self.dtype == other.dtype or not check_dtypes)

    def any(self) -> bool:
        return True in self.cells

    def all(self) -> bool:
        return False not in self.cells

    def sum(self) -> Any:
        return sum(filter(None, self.cells))

    def max(self) -> Any:
        return max(self.drop_nulls(), default=None)

    def min(self) -> Any:
        return min(self.drop_nulls(), default=None)

    def first(self) -> Any:
        return next(iter(self), None)

    def null_count(self) -> int:
        return self.cells.count(None)

    def count(self) -> int:
        return len(self.cells) - self.null_count()

    def is_empty(self) -> bool:
        return not self.cells

    def n_unique(self) -> int:
        return len(set(self))

    def unique(self, maintain_order: bool = True) -> "ListSeries":
        return self._of(list(dict.fromkeys(self)))

    def unique_counts(self) -> "ListSeries":
        return self._of(list(Counter(self).values()), _INT)

    def arg_unique(self) -> "ListSeries":
        firsts = {cell: index for index, cell in reversed(list(enumerate(self)))}
        return self._of(sorted(firsts.values()), _INT)

    def arg_true(self) -> "ListSeries":
        return self._of([index for index, cell in enumerate(self) if cell], _INT)

    def sort(self) -> "ListSeries":
        return self._of([None] * self.null_count() + sorted(self.drop_nulls()))

    def alias(self, name: str) -> "ListSeries":
        named = self._of(self.cells)
        named.name = name
        return named

    def head(self, count: int) -> "ListSeries":
        return self._of(self.cells[:count])

    def gather(self, indices: "ListSeries") -> "ListSeries":
        return self._of(indices._map(self.cells.__getitem__).cells)

    def gather_every(self, step: int) -> "ListSeries":
        return self._of(self.cells[::step])

    def filter(self, mask: Iterable[Any]) -> "ListSeries":
        return self._of([cell for cell, is_kept in zip(self, mask, strict=True) if is_kept])

    def drop_nulls(self) -> "ListSeries":
        return self._of([cell for cell in self if cell is not None])

    def clear(self, nulls: int = 0) -> "ListSeries":
        return self._of([None] * nulls)

    def extend_constant(self, value: Any, count: int) -> "ListSeries":
        return self._of(self.cells + [value] * count)

    def zip_with(self, mask: Iterable[Any], other: Any) -> "ListSeries":
        rows = zip(mask, self, self._aligned(other), strict=True)
        chosen = self._of([own if is_own else theirs for is_own, own, theirs in rows])
        return chosen._map(float, _REAL) if self._common_type(other) == _REAL else chosen

    def set(self, mask: "ListSeries", value: Any) -> "ListSeries":
        return self.zip_with((not is_set for is_set in mask), value)

    def fill_null(self, value: Any) -> "ListSeries":
        return self.zip_with((cell is not None for cell in self), value)

    def fill_nan(self, value: Any) -> "ListSeries":
        return self.zip_with((cell == cell for cell in self), value)

    def replace(self, old: Any, new: Any = None) -> "ListSeries":
        mapping = old if new is None else {old: new}
        return self._map(lambda cell: mapping.get(cell, cell))

    def replace_strict(
        self, old: Any, new: Any = None, *, default: None = None, return_dtype: Any = None
    ) -> "ListSeries":
        mapping = old if new is None else dict(zip(old, new, strict=True))
        return self._of(list(map(mapping.get, self)), return_dtype or new.dtype)

    def cast(self, dtype: Any, strict: bool = True) -> "ListSeries":
        source, dtype = self.dtype, dtype() if isinstance(dtype, type) else dtype
        if dtype == source:
            return self
        if dtype == _STRING:
            return self._map(lambda cell: _to_text(cell, source), dtype)
        if dtype.is_numeric():
            number = float if dtype.is_float() else int
            if source == _STRING:
                return self._map(lambda text: _to_number(text, number), dtype)
            return self._map(number, dtype)
        if (source, dtype) == (pl.Date, pl.Datetime):
            return self._map(lambda days: days * _DAY, dtype)
        if (source, dtype) == (pl.Datetime, pl.Date):
            return self._map(lambda microseconds: microseconds // _DAY, dtype)
        return self._of(self.cells, dtype)

    def to_physical(self) -> "ListSeries":
        return self.cast(_INT)

    def to_list(self) -> list[Any]:
        return list(self.cells)

    def to_numpy(self) -> Any:
        return np.array(self.cells, float)

    @property
    def dt(self) -> "_Times":
        return _Times(self)

    @property
    def str(self) -> "_Strings":
        return _Strings(self)


class _Times:
    """Datetimes and durations are in microseconds."""

    def __init__(self, series: ListSeries) -> None:
        self._series = series

    def cast_time_unit(self, unit: str) -> ListSeries:
        return self._series

    def total_seconds(self, fractional: bool) -> ListSeries:
        return self._series / 1e6

    def epoch(self, unit: str) -> ListSeries:
        return self._series.cast(pl.Datetime("us")).to_physical() // {"ms": 1000, "us": 1}[unit]

    def convert_time_zone(self, zone: str | None) -> ListSeries:
        return self._series._of(self._series.cells, pl.Datetime("us", zone))

    def replace_time_zone(self, zone: str | None) -> ListSeries:
        """To none, or to UTC."""
        if (old := self._series.dtype.time_zone) in (None, "UTC"):
            return self.convert_time_zone(zone)

        def on_the_clock(microseconds: int) -> int:
            seconds = np.clip(microseconds // 10**6, -6e10, 25e10)  # The years that Python has.
            moment = _EPOCH.replace(tzinfo=dt.UTC) + dt.timedelta(seconds=float(seconds))
            offset = moment.astimezone(ZoneInfo(old)).utcoffset() or dt.timedelta()
            return microseconds + offset // _MICROSECOND

        return self._series._map(on_the_clock, pl.Datetime("us", zone))


def _each(function: Callable[..., Any], dtype: Any = _STRING) -> Callable[..., ListSeries]:
    def method(self: "_Strings", *arguments: Any) -> ListSeries:
        return self._map(lambda text: function(text, *arguments), dtype)

    return method


class _Strings:
    def __init__(self, series: ListSeries) -> None:
        self._map = series._map

    to_lowercase, to_uppercase = _each(str.lower), _each(str.upper)
    starts_with, ends_with = _each(str.startswith, _BOOLEAN), _each(str.endswith, _BOOLEAN)
    strip_chars, strip_suffix = _each(str.strip), _each(str.removesuffix)
    pad_end, zfill = _each(str.ljust), _each(str.zfill)
    len_chars, len_bytes = _each(len, _INT), _each(lambda text: len(text.encode()), _INT)
    head = _each(lambda text, count: text[:count])
    normalize = _each(lambda text, form: unicodedata.normalize(form, text))
    # No replacement in use makes a later one's pattern.
    replace_many = _each(
        lambda text, pairs: reduce(lambda text, pair: text.replace(*pair), pairs.items(), text)
    )

    def contains(self, pattern: str, literal: bool = False) -> ListSeries:
        search = _compiled(pattern, literal).search
        return self._map(lambda text: search(text) is not None, _BOOLEAN)

    def replace(self, pattern: str, value: str, literal: bool = False, n: int = 1) -> ListSeries:
        substitute = _compiled(pattern, literal).sub
        template = value.replace("${", r"\g<").replace("}", ">")
        return self._map(lambda text: substitute(template, text, count=n))

    def replace_all(self, pattern: str, value: str, literal: bool = False) -> ListSeries:
        return self.replace(pattern, value, literal, n=0)

    def extract(self, pattern: str, group: int = 1) -> ListSeries:
        return self._map(_compiled(pattern).search)._map(operator.itemgetter(group))

    def extract_groups(self, pattern: str) -> Any:
        matches, names = self._map(_compiled(pattern).search), _compiled(pattern).groupindex
        groups = {name: matches._map(operator.itemgetter(name)) for name in names}
        return SimpleNamespace(struct=SimpleNamespace(unnest=lambda: groups))

    def to_datetime(self, iso_format: str, time_zone: str | None = None, **_: Any) -> ListSeries:
        suffix = re.sub(r".*%[^a-zA-Z]*[a-zA-Z]", "", iso_format)
        return self._map(lambda text: _from_iso(text, suffix), pl.Datetime("us", time_zone))

    def to_date(self, iso_format: str, **_: Any) -> ListSeries:
        return self.to_datetime(iso_format).cast(pl.Date)


class ListFrame:
    """As `polars.DataFrame`."""

    def __init__(self, columns: Iterable[ListSeries]) -> None:
        self._by_name = {column.name: column for column in columns}
        self.columns, self.height = list(self._by_name), len(next(iter(self)))

    def __iter__(self) -> Iterator[ListSeries]:
        return iter(self._by_name.values())

    def __getitem__(self, name: str) -> ListSeries:
        return self._by_name[name]

    def rename(self, names: Mapping[str, str]) -> "ListFrame":
        return ListFrame(column.alias(names.get(column.name, column.name)) for column in self)


@cache
def _compiled(pattern: str, literal: bool = False) -> Any:
    """From the syntax of Rust's regular expressions, where $ is only the very end."""
    import regex

    if literal:
        return re.compile(re.escape(pattern))
    tokens = re.findall(r"\\.|\[(?:\\.|[^\]])+\]|.", pattern.replace("(?i-u)", "(?ai)"), re.S)
    return regex.compile("".join(r"\Z" if token == "$" else token for token in tokens))


def _to_number(text: str, number: type) -> Any:
    if number is float:
        return float(text) if _FLOAT.fullmatch(text) else None
    is_whole = len(text) < 1000 and _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63
    return int(text) if is_whole else None


def _to_text(cell: Any, dtype: Any) -> str:
    if dtype == pl.Date:
        return str(np.datetime64(cell, "D"))
    if dtype == pl.Time:
        return str(np.datetime64(cell // 10**9, "s"))[11:]
    if dtype == pl.Datetime:
        return str(np.datetime64(cell, "us")).replace("T", " ") + "+00:00" * bool(dtype.time_zone)
    if dtype == _REAL and 1e-5 <= abs(cell) < 1e-4:
        return np.format_float_positional(cell)
    return str(cell).lower().replace("e-0", "e-")


def _from_iso(text: str, suffix: str) -> int | None:
    if not (text.endswith(suffix) and (found := _ISO.fullmatch(text.removesuffix(suffix)))):
        return None
    day, hour, minute, second, fraction = found.groups("0")
    try:
        seconds = int(np.datetime64(day, "s").astype(np.int64))
    except ValueError:
        return None
    seconds += (int(hour) * 60 + int(minute)) * 60 + int(second)
    return seconds * 10**6 + round(float(fraction) * 1e6)
