"""Write a route as GeoJSON, GPX or a TSPLIB tour, and check beforehand that a format suits it."""

import json
import re
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import InputError
from bouton.files.atomic import PathLike, check_output
from bouton.files.output import check_table_output
from bouton.routes.antimeridian import cut_at_date_line
from bouton.routes.places import Places

MAP_FORMATS, PICTURE_FORMATS = (".geojson", ".gpx"), (".png", ".svg", ".pdf")
ROUTE_FORMATS = *MAP_FORMATS, ".tour", *PICTURE_FORMATS
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def geojson(path: Floats, stops: pl.DataFrame, properties: dict[str, Any]) -> str:
    """The line, with these properties, and a point for each stop."""

    def feature(kind: str, coordinates: Any, properties: dict[str, Any]) -> dict[str, Any]:
        geometry = {"type": kind, "coordinates": coordinates}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    lines = [line.tolist() for line in cut_at_date_line(path)]
    kind, shape = ("LineString", lines[0]) if len(lines) == 1 else ("MultiLineString", lines)
    features = [feature(kind, shape, properties)] if stops.height > 1 else []
    rows = stops.iter_rows(named=True)
    features += (feature("Point", *stop) for stop in zip(path.tolist(), rows, strict=False))
    collection = {"type": "FeatureCollection", "features": features}
    # JSON has no NaN or infinity, so a second pass turns those into null.
    finite = json.loads(json.dumps(collection, default=str), parse_constant=lambda _: None)
    return json.dumps(finite, ensure_ascii=False) + "\n"


def gpx(path: Floats, names: list[str]) -> str:
    points = (
        f'    <rtept lat="{latitude:.7f}" lon="{(round(longitude, 7) + 180) % 360 - 180:.7f}">'
        f"<name>{escape(_NOT_IN_XML.sub(' ', name), quote=False)}</name></rtept>\n"
        for (longitude, latitude), name in zip(path.tolist(), names + names[:1], strict=False)
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<gpx version="1.1" creator="bouton" xmlns="http://www.topografix.com/GPX/1/1">\n'
        f"  <rte>\n{''.join(points)}  </rte>\n</gpx>\n"
    )


def tsplib_tour(order: Ints, source: str, comment: str) -> str:
    name, ids = " ".join(Path(source).stem.split()), "\n".join(map(str, order + 1))
    return (
        f"NAME : {name}.tour\nCOMMENT : {comment}\nTYPE : TOUR\nDIMENSION : {len(order)}\n"
        f"TOUR_SECTION\n{ids}\n-1\nEOF\n"
    )


def check_route_output(
    path: PathLike | None, inputs: Iterable[object] = (), places: Places | None = None
) -> None:
    """Refuse, before the search, a file that could not be written."""
    suffix = Path(path or "").suffix.lower()
    if path != "-":
        check_output(path, inputs)
    if suffix not in ROUTE_FORMATS:
        try:
            check_table_output(path)
        except InputError as error:
            others = ", ".join(ROUTE_FORMATS)
            raise InputError(f"{error} A route may also be saved as {others}.") from None
    if places is None:
        return
    if suffix in MAP_FORMATS and not places.distances.on_globe:
        lacking = "latitudes and longitudes"
    elif suffix in PICTURE_FORMATS and places.coordinates is None:
        lacking = "coordinates"
    else:
        return
    fault = f"{places.source} gives no {lacking}"
    raise InputError(f"Cannot write {path}: {fault}. End the name in .csv.")
