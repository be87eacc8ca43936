"""Say in a few words how a column was taken."""

from datetime import UTC, datetime, timedelta

from bouton.core.errors import counted, listed
from bouton.core.wording import plain_number
from bouton.files.schema import ColumnSchema
from bouton.preprocessing.encoders.base import Column


def describe_column(column: Column, reading: ColumnSchema) -> str:
    if column.kind == "category":
        labels = [level for level in column.levels if level is not None]
        shown = [label if len(label) <= 20 else label[:19] + "…" for label in labels]
        words = f"category: {listed(shown, most=2 if len(labels) > 3 else 3)}"
    elif column.kind == "date":
        words = f"date, {cell_text(column, column.low)} to {cell_text(column, column.high)}"
    elif column.kind == "number":
        words = f"number, {plain_number(column.low)} to {plain_number(column.high)}"
    else:
        words = "time of day" if column.kind == "time" else "true or false"
    if column.missing:
        marks = ", ".join(f"{count:,} {mark!r}" for mark, count in reading.markers.items())
        words += f"; {counted(column.missing, 'cell')} missing" + (f" ({marks})" if marks else "")
    return words


def cell_text(column: Column, cell: float) -> str:
    """One of `Column.cells`, as a person would write it."""
    if column.kind == "category":
        return column.levels[int(cell)] or "(missing)"
    if column.kind in ("date", "time"):
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=cell)
        return moment.date().isoformat() if column.kind == "date" else f"{moment:%H:%M}"
    return plain_number(cell) if column.kind == "number" else str(bool(cell)).lower()
