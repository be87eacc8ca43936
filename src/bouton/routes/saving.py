"""Write a route as a table, or for maps, navigators and other solvers."""

import json
import re
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bouton.core.errors import InputError
from bouton.files.atomic import PathLike, atomic_write, check_output
from bouton.files.output import check_table_output, write_table
from bouton.routes.globe import cut_at_date_line
from bouton.routes.places import Places

if TYPE_CHECKING:
    from bouton.routes.result import Route

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _geojson(route: "Route") -> str:
    def feature(kind: str, coordinates: Any, properties: dict[str, Any]) -> dict[str, Any]:
        geometry = {"type": kind, "coordinates": coordinates}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    lines = [line.tolist() for line in cut_at_date_line(route.path)]
    facts = {"length": route.length, "bound": route.bound, "optimal": route.optimal}
    kind, shape = ("LineString", lines[0]) if len(lines) == 1 else ("MultiLineString", lines)
    features = [feature(kind, shape, facts)] if len(route.order) > 1 else []
    rows = route.table().fill_nan(None).iter_rows(named=True)
    features += (feature("Point", *stop) for stop in zip(route.path.tolist(), rows, strict=False))
    collection = {"type": "FeatureCollection", "features": features}
    return json.dumps(collection, ensure_ascii=False, default=str) + "\n"


def _gpx(route: "Route") -> str:
    names = route.names
    points = (
        f'    <rtept lat="{latitude:.7f}" lon="{(round(longitude, 7) + 180) % 360 - 180:.7f}">'
        f"<name>{escape(_NOT_IN_XML.sub(' ', name), quote=False)}</name></rtept>\n"
        for (longitude, latitude), name in zip(route.path.tolist(), names + names[:1], strict=False)
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<gpx version="1.1" creator="bouton" xmlns="http://www.topografix.com/GPX/1/1">\n'
        f"  <rte>\n{''.join(points)}  </rte>\n</gpx>\n"
    )


def _tsplib_tour(route: "Route") -> str:
    kind = "round trip" if route.round_trip else "open path"
    lines = [
        f"NAME : {' '.join(Path(route.places.source).stem.split())}.tour",
        f"COMMENT : {kind} of length {route.length:.15g}, {route.verdict}",
        "TYPE : TOUR",
        f"DIMENSION : {len(route.order)}",
        "TOUR_SECTION",
        *map(str, np.append(route.order + 1, -1)),
        "EOF\n",
    ]
    return "\n".join(lines)


_WRITERS = {".geojson": _geojson, ".gpx": _gpx, ".tour": _tsplib_tour}
_FOR_MAPS, _PICTURES = (".geojson", ".gpx"), (".png", ".svg", ".pdf")


def _suffix(path: PathLike | None) -> str:
    return Path(path or "").suffix.lower()


def is_picture(path: PathLike | None) -> bool:
    return _suffix(path) in _PICTURES


def check(
    path: PathLike | None, inputs: Iterable[object] = (), places: Places | None = None
) -> None:
    """Refuse, before the search, a file that could not be written."""
    if path != "-":
        check_output(path, inputs)
    if _suffix(path) not in _WRITERS and not is_picture(path):
        try:
            check_table_output(path)
        except InputError as error:
            others = ", ".join([*_WRITERS, *_PICTURES])
            raise InputError(f"{error} A route may also be saved as {others}.") from None
    if places is None:
        return
    on_globe, has_points = places.distances.on_globe, places.coordinates is not None
    if (_suffix(path) in _FOR_MAPS and not on_globe) or (is_picture(path) and not has_points):
        lacking = "coordinates" if is_picture(path) else "latitudes and longitudes"
        fault = f"{places.source} gives no {lacking}"
        raise InputError(f"Cannot write {path}: {fault}. End the name in .csv.")


def save(route: "Route", path: PathLike) -> None:
    if writer := _WRITERS.get(_suffix(path)):
        with atomic_write(path) as stream:
            stream.write(writer(route).encode(errors="replace"))
    else:
        write_table(route.table(), path)
