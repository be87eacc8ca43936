"""The record of how one column was read, which a model keeps so as to read later tables alike."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

Kind = Literal["number", "text", "boolean", "date", "time", "empty"]
# The keys of saved files are fixed.
_SAVED_AS = {"markers": "marks", "ambiguous_markers": "unclear_marks"}
_FIELD_OF = {key: name for name, key in _SAVED_AS.items()}


@dataclass(frozen=True)
class ColumnSchema:
    kind: Kind
    """A "date" may have a time of day; a "time" has no day. An "empty" column is String."""
    decimal: str | None = None
    """The decimal mark, where the column was written as text."""
    grouped: bool = False
    """Whether the other mark stood between thousands."""
    percent: bool = False
    """Whether the numbers bore percent signs. 12% is 0.12."""
    date_order: str | None = None
    """dmy, mdy or ymd, where the spelling of the dates needed one."""
    keep_case: bool = False
    """Whether case tells labels apart, as in a column of letters."""
    no_and_yes: tuple[str, ...] | None = None
    """The two words of a yes/no column, which a later table may spell as 0 and 1 or as booleans."""
    code_width: int | None = None
    """The length of codes such as 00501, to which later ones are padded."""
    markers: dict[str, int] = field(default_factory=dict)
    """How many cells of each mark were taken as missing. Blank cells are not counted."""
    ambiguous_markers: tuple[str, ...] = ()
    """Those of the marks that were not declared and do not plainly mean missing."""
    headerless_width: int | None = None
    """The number of columns of the file, if it had no header."""

    def to_json(self) -> dict[str, Any]:
        return {
            _SAVED_AS.get(k, k): list(v) if isinstance(v, tuple) else v
            for k, v in asdict(self).items()
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        fields: dict[str, Any] = {
            _FIELD_OF.get(k, k): tuple(v) if isinstance(v, list) else v for k, v in saved.items()
        }
        return cls(**fields)


Schema = Mapping[str, ColumnSchema]
