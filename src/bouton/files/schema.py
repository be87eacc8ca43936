"""How each column was read. A model keeps its training schema, to read later tables alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from bouton.core.json_record import JsonRecord

Kind = Literal["number", "text", "boolean", "date", "time", "empty"]


@dataclass(frozen=True)
class ColumnSchema(JsonRecord):
    kind: Kind
    """A "date" may have a time of day; a "time" has no day. An "empty" column is String."""
    decimal: str | None = None
    """The decimal mark, where the column was written as text."""
    grouped: bool = False
    """Whether it had thousands separators."""
    percent: bool = False
    """Whether the numbers had percent signs. 12% is 0.12."""
    date_order: str | None = None
    """dmy, mdy or ymd, where the format of the dates needed one."""
    keep_case: bool = False
    """Whether labels are case-sensitive, as in a column of letters."""
    no_and_yes: tuple[str, ...] | None = None
    """The two words of a yes/no column, which a later table may spell as 0 and 1 or as booleans."""
    code_width: int | None = None
    """The length of codes such as 00501, to which later ones are padded."""
    markers: Annotated[dict[str, int], "marks"] = field(default_factory=dict)
    """How many cells held each missing-value marker. Blank cells are not counted."""
    ambiguous_markers: Annotated[tuple[str, ...], "unclear_marks"] = ()
    """The markers that were not declared and are no standard spelling of NA."""
    headerless_width: int | None = None
    """The number of columns of the file, if it had no header."""
    unit: str | None = None
    """The unit or currency of the numbers. Durations are in "s"."""
    century_start: int = 1969
    """The earliest year that two digits stand for."""
    day_numbers: bool = False
    """Whether dates may be a spreadsheet's counts of days, such as 45322."""
    sentinel: float | None = None
    """A number such as -999 that was read as it stands, though it looks like a marker."""


Schema = Mapping[str, ColumnSchema]
