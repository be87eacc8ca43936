"""Places from coordinates: on a plane, or on the globe."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.errors import InputError, counted
from bouton.core.notices import notify, warn
from bouton.files.table import Table
from bouton.routes.distances import LARGEST, Distances
from bouton.routes.headings import coordinates_in, name_column, named
from bouton.routes.options import Columns
from bouton.routes.places import Places, array_row, numbered_rows

# A stray place is this many times further from any other than most are from the middle.
_FAR, _MOST_STRAYS, _FEWEST_TO_JUDGE = 3, 3, 5


def from_array(source: Any, columns: Columns) -> Places:
    columns.allow("The points are an array of x and y, and no table with named columns")
    points = as_array(source, "the points")
    points = points[:, None] if points.ndim == 1 else points
    if points.ndim != 2 or not 1 <= points.shape[1] <= 3:
        cure = "Give a row of x and y for each place, or a square matrix as distances=."
        raise InputError(f"The points have the shape {points.shape}. {cure}")
    if len(bad := np.flatnonzero(~(abs(points) <= LARGEST).all(axis=1))):
        fault = f"{array_row(bad[0])} is {points[bad[0]].tolist()}"
        raise InputError(f"In the points, {fault}. Give it finite coordinates, or leave it out.")
    if len(points) == points.shape[1] == 3 and points.any() and not points.diagonal().any():
        notify("The array was read as three points in space. Give a matrix of costs as distances=.")
    rows = numbered_rows(len(points)).hstack(axis_columns(points))
    distances = Distances.from_points(points)
    places = Places(distances, "the points", rows, coordinates=distances.values[:, :2])
    return _checked(places)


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
        if np.ma.isMaskedArray(source):
            source = np.ma.filled(source.astype(np.float64), np.nan)
        array = np.asarray(source, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"Cannot read {what} as numbers: {error}.") from None
    if not array.size:
        raise InputError(f"There are no places in {what}. Give at least one.")
    return array


def from_table(table: Table, across: str, up: str, on_globe: bool, told: Columns) -> Places:
    """`across` is the column of x or of longitudes, and `up` that of y or of latitudes."""
    roles = ("latitude", "longitude") if on_globe else ("x", "y", "z")
    told.allow(f"{table.name} is read by {roles[0]} and {roles[1]}", "name", *roles)
    axes = [across, up] + ([] if told.z is None else [named(table, "z", told.z)])
    points = np.column_stack([coordinates_in(table, column) for column in axes])
    xs, ys = points[:, 0], points[:, 1]
    limits = [(-180.0, 360.0), (-90.0, 90.0)] if on_globe else [(-LARGEST, LARGEST)] * 3
    for column, values, (low, high) in zip(axes, points.T, limits, strict=False):
        if len(bad := np.flatnonzero((values < low) | (values > high))):
            swapped = on_globe and column == up and (abs(points[bad[0]]) <= (90, 360)).all()
            cure = "Are latitude and longitude swapped?" if swapped else "Correct it."
            fault = f"{column!r} is {values[bad[0]]:g}, outside {low:g} to {high:g}"
            raise InputError(f"{table.name}, {table.row_name(int(bad[0]))}: {fault}. {cure}")
    if on_globe:
        # Each spot gets one spelling, so that repeated places are found to be so.
        longitudes = np.where(abs(ys) == 90, 0, np.where(xs >= 180, xs - 360, xs))
        distances = Distances.from_globe(np.radians(ys), np.radians(longitudes))
        points[:, 0] = np.where(xs > 180, xs - 360, xs)
    else:
        distances = Distances.from_points(points)
        _note_other_readings(table, axes, points)
    names = name_column(table, told.name, but=axes)
    unit = "km" if on_globe else ""
    return _checked(
        Places(distances, table.name, table.raw, names, table.row_name, points[:, :2], unit)
    )


def _note_other_readings(table: Table, axes: list[str], points: Floats) -> None:
    """Map programs call degrees X and Y, and may add a height."""
    if len(axes) == 2 and (heights := [name for name in table.frame.columns if name in ("z", "Z")]):
        notify(
            f"{table.name}: {heights[0]!r} is not used. To count heights, give --z {heights[0]}."
        )
    is_a_region = np.ptp(points[:, 1]) < abs(points[:, 1]).min()
    if is_a_region and (points % 1).any() and (abs(points[:, :2]) <= (180, 90)).all():
        notify(
            f"{table.name}: {axes[0]!r} and {axes[1]!r} are read as a flat plane. If they are "
            "degrees, name them with --longitude and --latitude."
        )


def _checked(places: Places) -> Places:
    """Warn of what is most likely a slip: a failed address look-up, or a lost sign."""
    assert places.coordinates is not None
    zeros = np.flatnonzero(~places.coordinates.any(axis=1))
    if places.distances.on_globe and len(zeros):
        more = f", like {counted(len(zeros) - 1, 'other')}" * (len(zeros) > 1)
        warn(
            f"{places.source}: {places.describe(zeros[0])} is at (0, 0){more}. That is in the "
            "Atlantic, and often means that an address was not found."
        )
    for stray in _strays(places.distances.values):
        if not (places.distances.on_globe and stray in zeros):
            spot = "at (0, 0), " * (stray in zeros)
            fault = f"{places.describe(stray)} is {spot}far from all others"
            warn(f"{places.source}: {fault}. Check its coordinates.")
    return replace(places, is_straight=True)


def _strays(points: Floats) -> list[int]:
    if len(points) < _FEWEST_TO_JUDGE:
        return []
    stride = 1 + len(points) // 10_000
    sample = points[::stride]
    middle = np.sort(sample, axis=0)[len(sample) // 2]
    radii = np.linalg.norm(points - middle, axis=1)
    usual = np.sort(radii[::stride])[int(0.9 * (len(sample) - 1))]
    far = np.flatnonzero(radii > _FAR * usual) if usual else np.empty(0, np.int64)
    suspects = far[np.argsort(-radii[far])[:_MOST_STRAYS]]
    gaps = (np.partition(np.linalg.norm(points - points[at], axis=1), 1)[1] for at in suspects)
    return [int(at) for at, gap in zip(suspects, gaps, strict=True) if gap > _FAR * usual]
