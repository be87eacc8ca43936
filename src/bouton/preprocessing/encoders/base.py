"""One column as training saw it, and how its cells become numbers."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.files.inference.labels import label_key

Kind = Literal["number", "boolean", "category", "date", "time"]
_PLAIN_TYPES = {"number": (float, int, np.float64), "boolean": (bool,)}


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    missing: int = 0
    """How many training cells were missing."""
    low: float = 0.0
    high: float = 0.0
    levels: tuple[str | None, ...] = ()
    """A category's labels, commonest first. None stands for a missing cell."""
    keep_case: bool = False
    zone: str | None = None
    """Dates are read off the clock of this time zone."""
    spellings: tuple[str, ...] = ()
    """The other ways in which training wrote a level or a missing cell."""
    whole: bool = False
    """Whether every training cell was a whole number."""

    def cells(self, values: pl.Series) -> Floats:
        """Numbers, seconds or indices of levels, with NaN for what is missing or unseen."""
        if values.null_count() == len(values) and self.kind != "category":
            return np.full(len(values), np.nan)
        if self.kind == "category":
            values = self._indices(values.cast(pl.String))
        elif self.kind == "date":
            if self.zone and getattr(values.dtype, "time_zone", None):
                values = values.dt.convert_time_zone(self.zone)
            if values.dtype != pl.Date:
                values = values.dt.replace_time_zone(None)
            values = values.dt.epoch("ms") / 1000
        elif self.kind == "time":
            values = values.to_physical() / 1e9
        cells = values.cast(pl.Float64).to_numpy()
        return np.where(np.isinf(cells), np.nan, cells)

    def familiar_cell(self, value: object) -> float | None:
        """As `cells`, for a plain number near the training's, or a label spelled as it was then."""
        if self.kind == "category":
            return self._by_spelling.get(value) if value is None or type(value) is str else None
        if value is None:
            return math.nan if self.missing else None
        if type(value) in _PLAIN_TYPES.get(self.kind, ()):
            number, (low, high) = float(value), self.near  # type: ignore[arg-type]
            return number if low <= number <= high else None
        return None

    @cached_property
    def near(self) -> tuple[float, float]:
        """The ends beyond which a value is far outside the range of training."""
        reach = self.high - self.low
        return self.low - reach, self.high + reach

    @cached_property
    def _by_spelling(self) -> dict[str | None, int]:
        return {level: index for index, level in enumerate(self.levels)}

    def _indices(self, labels: pl.Series) -> pl.Series:
        # Keys are made for each spelling, not for each of a million cells.
        spellings = labels.unique()
        found = [self._by_key.get(key) for key in label_key(spellings, self.keep_case)]
        return labels.replace_strict(spellings, pl.Series(found, dtype=pl.Float64))

    @cached_property
    def _by_key(self) -> dict[str | None, int]:
        keys = label_key(pl.Series(self.levels, dtype=pl.String), self.keep_case)
        return {key: index for index, key in enumerate(keys)}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        lists = {key: tuple(value) for key, value in saved.items() if isinstance(value, list)}
        return cls(**{**saved, **lists})
