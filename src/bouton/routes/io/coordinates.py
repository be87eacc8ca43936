"""Places from coordinates: on a plane, or on the globe."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.errors import InputError, counted
from bouton.core.masks import with_nan_for_masked
from bouton.core.notices import notify, warn
from bouton.files.schema import ColumnSchema
from bouton.files.table import Table
from bouton.routes.distances import MAX_VALUE, Distances
from bouton.routes.io.columns import (
    as_text,
    axes_named_in,
    coordinates_in,
    find_column,
    name_column,
)
from bouton.routes.options import ColumnOptions
from bouton.routes.places import Places, array_row, numbered_rows

# An outlier is this many times further from any other place than most are from the median.
_OUTLIER_FACTOR, _MAX_OUTLIERS, _MIN_PLACES_FOR_OUTLIERS = 3, 3, 5
_NUMBER = r"([-+]?[0-9]+(?:\.[0-9]+)?)"
_PAIR = rf"(?i)^(?:point *)?[(\[]? *{_NUMBER}(?: *[,;] *| +){_NUMBER} *[)\]]?$"


def from_array(source: Any, columns: ColumnOptions) -> Places:
    columns.refuse_unused("The points are an array of x and y, and no table with named columns")
    points = as_array(source, "the points")
    points = points[:, None] if points.ndim == 1 else points
    if points.ndim != 2 or not 1 <= points.shape[1] <= 3:
        cure = "Give a row of x and y for each place, or a square matrix as distances=."
        raise InputError(f"The points have the shape {points.shape}. {cure}")
    if len(bad := np.flatnonzero(~(abs(points) <= MAX_VALUE).all(axis=1))):
        fault = f"{array_row(bad[0])} is {points[bad[0]].tolist()}"
        raise InputError(f"In the points, {fault}. Give it finite coordinates, or leave it out.")
    if len(points) == points.shape[1] == 3 and points.any() and not points.diagonal().any():
        notify("The array was read as three points in space. Give a matrix of costs as distances=.")
    if points.shape[1] == 2 and (_look_like_degrees(points) or _look_like_degrees(points[:, ::-1])):
        notify(
            "The points are read as x and y on a flat plane. If they are degrees, give them as a "
            "table with the columns latitude and longitude."
        )
    rows = numbered_rows(len(points)).hstack(axis_columns(points))
    distances = Distances.from_points(points)
    places = Places(distances, "the points", rows, coordinates=distances.values[:, :2])
    return _warn_of_outliers(places)


def axis_columns(points: Floats) -> list[pl.Series]:
    return [pl.Series(axis, values) for axis, values in zip("xyz", points.T, strict=False)]


def as_array(source: Any, what: str) -> Floats:
    """Numbers from an array or from rows, which must be equally long. None and masks become NaN."""
    if isinstance(source, list | tuple):
        sizes = [len(row) if hasattr(row, "__len__") else 1 for row in source]
        usual = np.bincount(sizes).argmax() if sizes else 0
        if odd := [row for row, size in enumerate(sizes) if size != usual]:
            fault = f"{array_row(odd[0])} has {counted(sizes[odd[0]], 'value')}"
            raise InputError(f"In {what}, {fault} and others have {usual}. Make them equally long.")
    try:
        if isinstance(source, np.ndarray) and source.dtype.kind == "c":
            raise TypeError("they are complex")
        array = np.asarray(with_nan_for_masked(source), np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"Cannot read {what} as numbers: {error}.") from None
    if not array.size:
        raise InputError(f"There are no places in {what}. Give at least one.")
    return array


def from_table(table: Table, x: str, y: str, on_globe: bool, columns: ColumnOptions) -> Places:
    """On the globe, `x` is the column of longitudes and `y` that of latitudes."""
    roles = ("latitude", "longitude") if on_globe else ("x", "y", "z")
    columns.refuse_unused(f"{table.name} is read by {roles[0]} and {roles[1]}", "name", *roles)
    axes = [x, y] + ([] if columns.z is None else [find_column(table, "z", columns.z)])
    points = np.column_stack([coordinates_in(table, column) for column in axes])
    xs, ys = points[:, 0], points[:, 1]
    limits = [(-180.0, 360.0), (-90.0, 90.0)] if on_globe else [(-MAX_VALUE, MAX_VALUE)] * 3
    for column, values, (low, high) in zip(axes, points.T, limits, strict=False):
        if len(bad := np.flatnonzero((values < low) | (values > high))):
            swapped = on_globe and column == y and (abs(points[bad[0]]) <= (90, 360)).all()
            cure = "Are latitude and longitude swapped?" if swapped else "Correct it."
            fault = f"{column!r} is {values[bad[0]]:g}, outside {low:g} to {high:g}"
            raise InputError(f"{table.name}, {table.row_name(int(bad[0]))}: {fault}. {cure}")
    if on_globe:
        # Normalise longitudes, so that coincident places compare equal.
        longitudes = np.where(abs(ys) == 90, 0, np.where(xs >= 180, xs - 360, xs))
        distances = Distances.from_globe(np.radians(ys), np.radians(longitudes))
        points[:, 0] = np.where(xs > 180, xs - 360, xs)
    else:
        distances = Distances.from_points(points)
        _note_ambiguous_axes(table, axes, points)
    names = name_column(table, columns.name, exclude=axes)
    unit = "km" if on_globe else ""
    return _warn_of_outliers(
        Places(distances, table.name, table.raw, names, table.row_name, points[:, :2], unit)
    )


def from_pairs(table: Table, columns: ColumnOptions) -> Places | None:
    """From one column of cells such as "38.58, -121.49" or "POINT (-121.49 38.58)", if any."""
    texts = (as_text(table, name) for name, own in table.schema.items() if own.kind == "text")
    found = [text for text in texts if 2 * text.str.contains(_PAIR).sum() > len(text)]
    # Two bare integers are as likely a postcode.
    if len(found) != 1 or not found[0].str.contains(r"[.,;(\[]").any():
        return None
    (text,), name = found, found[0].name
    if rows := (~text.str.contains(_PAIR).fill_null(False)).arg_true().to_list():
        fault = f"{name!r} is {text[rows[0]] or ''!r}, not a pair of coordinates"
        raise InputError(f"{table.name}, {table.row_name(rows[0])}: {fault}. Correct it.")
    pairs = text.str.extract_groups(_PAIR).struct.unnest().cast(pl.Float64)
    first, second = abs(pairs.to_numpy()).max(axis=0)
    axes = axes_named_in(name)
    if axes is None and (max(first, second) > 180 or min(first, second) > 90):
        axes = "x", "y"
    elif axes is None:
        # Maps and people put the latitude first, and well-known text the longitude.
        is_reversed = first > 90 or text.str.contains("(?i)^point").any()
        axes = ("longitude", "latitude") if is_reversed else ("latitude", "longitude")
    template = "{source}: {column!r} is read as {axes[0]}, then {axes[1]}. If not, split it in two."
    notify(template, source=table.name, column=name, axes=axes)
    pairs.columns = [f"{name} ({axis})" for axis in axes]
    schema = {key: own for key, own in table.schema.items() if key != name}
    schema |= dict.fromkeys(pairs.columns, ColumnSchema("number"))
    split = replace(table, frame=table.frame.drop(name).with_columns(pairs), schema=schema)
    x, y = pairs.columns[:: -1 if axes[0] in ("latitude", "y") else 1]
    return from_table(split, x, y, "latitude" in axes, columns)


def _note_ambiguous_axes(table: Table, axes: list[str], points: Floats) -> None:
    """Map programs call degrees X and Y, and may add a height."""
    if len(axes) == 2 and (heights := [name for name in table.frame.columns if name in ("z", "Z")]):
        template = "{source}: {column!r} is not used. To count heights, give --z {column}."
        notify(template, source=table.name, column=heights[0])
    if _look_like_degrees(points):
        template = (
            "{source}: {x!r} and {y!r} are read as a flat plane. If they are degrees, name them "
            "with --longitude and --latitude."
        )
        notify(template, source=table.name, x=axes[0], y=axes[1])


def _look_like_degrees(points: Floats) -> bool:
    """As longitude and latitude, of a region away from the equator."""
    is_a_region = np.ptp(points[:, 1]) < abs(points[:, 1]).min()
    return bool(is_a_region and (points % 1).any() and (abs(points[:, :2]) <= (180, 90)).all())


def _warn_of_outliers(places: Places) -> Places:
    """Warn of what is most likely a slip: a failed address look-up, or a lost sign."""
    assert places.coordinates is not None
    zeros = np.flatnonzero(~places.coordinates.any(axis=1))
    if places.distances.on_globe and len(zeros):
        template = "{source}: {place} is at (0, 0)" + ", like {others:#other}" * (len(zeros) > 1)
        template += ". That is in the Atlantic, and often means that an address was not found."
        warn(template, source=places.source, place=places.describe(zeros[0]), others=len(zeros) - 1)
    for outlier in _outliers(places.distances.values):
        if not (places.distances.on_globe and outlier in zeros):
            template = "{source}: {place} is " + "at (0, 0), " * (outlier in zeros)
            template += "far from all others. Check its coordinates."
            warn(template, source=places.source, place=places.describe(outlier))
    return replace(places, is_straight=True)


def _outliers(points: Floats) -> list[int]:
    if len(points) < _MIN_PLACES_FOR_OUTLIERS:
        return []
    stride = 1 + len(points) // 10_000
    sample = points[::stride]
    median = np.sort(sample, axis=0)[len(sample) // 2]
    radii = np.linalg.norm(points - median, axis=1)
    usual = np.sort(radii[::stride])[int(0.9 * (len(sample) - 1))]
    far = np.flatnonzero(radii > _OUTLIER_FACTOR * usual) if usual else np.empty(0, np.int64)
    suspects = far[np.argsort(-radii[far])[:_MAX_OUTLIERS]]
    gaps = (np.partition(np.linalg.norm(points - points[at], axis=1), 1)[1] for at in suspects)
    return [
        int(at) for at, gap in zip(suspects, gaps, strict=True) if gap > _OUTLIER_FACTOR * usual
    ]
