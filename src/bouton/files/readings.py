"""The record of how one column was read, which a model keeps so as to read later tables alike."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

Kind = Literal["number", "text", "boolean", "date", "time", "empty"]


@dataclass(frozen=True)
class ColumnReading:
    kind: Kind
    """A "date" may have a time of day; a "time" has no day. An "empty" column is String."""
    decimal: str | None = None
    """The decimal mark, where the column was written as text."""
    percent: bool = False
    """Whether the numbers bore percent signs. 12% is 0.12."""
    date_order: str | None = None
    """dmy, mdy or ymd, where the dates were written as text."""
    keep_case: bool = False
    """Whether case tells labels apart, as in a column of letters."""
    marks: dict[str, int] = field(default_factory=dict)
    """How many cells of each mark were taken as missing. Blank cells are not counted."""
    unclear_marks: tuple[str, ...] = ()
    """Those of the marks that were not declared and do not plainly mean missing."""
    headerless_width: int | None = None
    """The number of columns of the file, if it had no header."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"unclear_marks": list(self.unclear_marks)}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**{**saved, "unclear_marks": tuple(saved.get("unclear_marks", ()))})
