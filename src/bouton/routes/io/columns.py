"""Find a table's columns by their role, and parse coordinates and costs from them."""

import re
from collections.abc import Collection

import polars as pl

from bouton.core.arrays import Floats
from bouton.core.errors import InputError, counted, listed, suggestion
from bouton.files.inference.missing_values import NA_MARKERS
from bouton.files.inference.names import as_words, match_names
from bouton.files.table import Table

_ROLE_WORDS = {
    "latitude": {"lat", "latitude", "latitud", "breitengrad"},
    "longitude": {"lon", "long", "lng", "longitude", "longitud", "längengrad"},
    "x": {"x", "easting"},
    "y": {"y", "northing"},
    "origin": {"from", "origin", "source"},
    "destination": {"to", "destination", "dest", "target"},
}
_NAME_WORDS, _ID_WORDS = {"name", "label", "place"}, {"id", "stop", "city", "node", "number"}
_NO_LINK = [*NA_MARKERS, "", "-", "--", "–", "—", "x", "∞", "inf", "infinity"]


def _words_in_order(column: str) -> list[str]:
    """'stop_lat', 'StopLat' and 'Lat (deg)' all hold the word 'lat'."""
    return re.findall(r"[^\W\d_]+", as_words(column))


def _words(column: str) -> set[str]:
    return set(_words_in_order(column))


def axes_named_in(column: str) -> tuple[str, ...] | None:
    """The two axes of a name such as 'lon, lat', in its order."""
    words = _words_in_order(column)
    axes = tuple(role for word in words for role in _ROLE_WORDS if word in _ROLE_WORDS[role])
    return axes if sorted(axes) in (["latitude", "longitude"], ["x", "y"]) else None


def find_column(table: Table, option: str, wanted: str) -> str:
    if found := match_names([wanted], table.frame.columns):
        return found[wanted]
    hint = suggestion(wanted, table.frame.columns)
    raise InputError(f"--{option}: {table.name} has no column {wanted!r}. {hint}")


def columns_for(table: Table, role: str) -> list[str]:
    """The columns that are called by one of the role's words, or else those that hold one."""
    columns = [column for column in table.frame.columns if _words(column) & _ROLE_WORDS[role]]
    return [column for column in columns if column.lower() in _ROLE_WORDS[role]] or columns


def find_pair(table: Table, **roles: str | None) -> tuple[str, str] | None:
    """The column for each of two roles, as given or as found. None if there is no such pair."""
    found = {
        role: columns_for(table, role) if wanted is None else [find_column(table, role, wanted)]
        for role, wanted in roles.items()
    }
    is_one_column = len({tuple(columns) for columns in found.values()}) == 1
    if (is_one_column or not all(found.values())) and not any(roles.values()):
        return None
    for role, columns in found.items():
        if len(columns) != 1:
            fault = f"has {listed(columns)}" if columns else f"has no column called {role}"
            raise InputError(f"{table.name} {fault}. Say which column is meant with --{role}.")
    first, second = (columns[0] for columns in found.values())
    if first == second:
        raise InputError(
            f"In {table.name}, {first!r} would be both the {' and the '.join(roles)}. "
            "Give each a column of its own."
        )
    return first, second


def has_header(table: Table) -> bool:
    return next(iter(table.schema.values())).headerless_width is None


def name_column(table: Table, wanted: str | None, exclude: Collection[str]) -> str | None:
    if wanted is not None:
        return find_column(table, "name", wanted)
    columns = [column for column in table.frame.columns if column not in exclude]
    likely = [column for column in columns if _words(column) & _NAME_WORDS]
    likely += [column for column in columns if table.schema[column].kind == "text"]
    likely += [column for column in columns if _words(column) & _ID_WORDS]
    return next(iter(likely), None)


def as_numbers(table: Table, column: str) -> pl.Series:
    """With null for each cell that is no number."""
    if table.schema[column].kind == "number":
        return table.frame[column].cast(pl.Float64)
    return as_text(table, column).cast(pl.Float64, strict=False).fill_nan(None)


def as_text(table: Table, column: str) -> pl.Series:
    return table.raw[column].cast(pl.String).str.strip_chars()


def coordinates_in(table: Table, column: str) -> Floats:
    """Every cell must be a number."""
    values = as_numbers(table, column)
    if rows := values.is_null().arg_true().to_list():
        cell = as_text(table, column)[rows[0]]
        fault = f"{column!r} is {f'{cell!r}, not a number' if cell else 'empty'}"
        more = f" ({counted(len(rows), 'row')} in all)" * (len(rows) > 1)
        cure = "Write a plain number, negative for south or west, or leave the row out."
        raise InputError(f"{table.name}, {table.row_name(rows[0])}: {fault}{more}. {cure}")
    return values.to_numpy()


def costs_in(table: Table, column: str) -> Floats:
    """With NaN for a cell that is blank, or says that there is no link."""
    values, schema = as_numbers(table, column), table.schema[column]
    if values.has_nulls() and (schema.kind != "number" or schema.ambiguous_markers):
        cells = as_text(table, column)
        declared = map(str.lower, set(schema.markers) - set(schema.ambiguous_markers))
        is_gap = cells.str.to_lowercase().is_in([*_NO_LINK, *declared]).fill_null(True)
        if rows := (values.is_null() & ~is_gap).arg_true().to_list():
            fault = f"{column!r} is {cells[rows[0]]!r}, not a number"
            cure = "Write a cost, or inf where there is no link."
            raise InputError(f"{table.name}, {table.row_name(rows[0])}: {fault}. {cure}")
    return values.to_numpy()


def is_exact_name(ends: list[str]) -> bool:
    """Whether the columns are called just 'from' and 'to', or the like."""
    return all(
        column.lower() in _ROLE_WORDS["origin"] | _ROLE_WORDS["destination"] for column in ends
    )
