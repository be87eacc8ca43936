"""Read symmetric and asymmetric problems in the TSPLIB format (Reinelt, 1991)."""

import re

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.errors import InputError, listed
from bouton.routes.distances import MAX_VALUE, Distances
from bouton.routes.io.coordinates import axis_columns
from bouton.routes.kernels import costs
from bouton.routes.places import Places, numbered_rows

_RULES = {
    "EUC_2D": costs.ROUNDED,
    "EUC_3D": costs.ROUNDED,
    "CEIL_2D": costs.CEILING,
    "MAN_2D": costs.MANHATTAN,
    "MAN_3D": costs.MANHATTAN,
    "MAX_2D": costs.MAXIMUM,
    "MAX_3D": costs.MAXIMUM,
    "ATT": costs.ATT,
    "GEO": costs.GEO,
}
# Each layout of half a matrix: whether it reads as the upper half by rows, and has the diagonal.
_TRIANGLES = {
    f"{half}_{diagonal}{by}": ((half == "UPPER") == (by == "ROW"), bool(diagonal))
    for half in ("UPPER", "LOWER")
    for diagonal in ("", "DIAG_")
    for by in ("ROW", "COL")
}
_KEYWORD = re.compile(r"^[ \t]*([A-Z][A-Z_]{2,})\b[ \t]*:?", re.MULTILINE)
# Any other section would change the problem, as a list of the edges that exist does.
_SECTIONS = "NODE_COORD", "EDGE_WEIGHT", "FIXED_EDGES", "DISPLAY_DATA", "TOUR"
_TSPLIB_PI = 3.141592


def read_places(name: str, text: str) -> Places:
    file = _TsplibFile(name, text)
    points = file.coordinates()
    distances = file.distances(points)
    rows = numbered_rows(file.count, first=1)
    if points is not None:
        rows = rows.hstack(axis_columns(points))
        points = _in_degrees(points)[:, ::-1] if distances.on_globe else points[:, :2]
    return Places(
        distances,
        name,
        rows,
        name_column="place",
        row_name=lambda place: f"node {place + 1}",
        coordinates=points,
        required=tuple((a - 1, b - 1) for a, b in file.fixed_edges()),
    )


class _TsplibFile:
    def __init__(self, path: str, text: str) -> None:
        self._path = path
        pieces = _KEYWORD.split(text.removeprefix("\xef\xbb\xbf"))
        self._fields = dict(zip(pieces[1::2], pieces[2::2], strict=True))
        self._choice("TYPE", ("TSP", "ATSP"), default="TSP")
        for keyword in self._fields:
            if keyword.endswith("_SECTION") and keyword.removesuffix("_SECTION") not in _SECTIONS:
                raise InputError(
                    f"{path} has {keyword}, which bouton does not read. Remove it, or where only "
                    "some links exist, give them as a table of from, to and cost."
                )
        dimension = self._field("DIMENSION").strip()
        if not dimension.isdecimal() or not int(dimension):
            raise InputError(f"{path}: DIMENSION must be a count of places, not {dimension!r}.")
        self.count = int(dimension)
        self.kind = self._choice("EDGE_WEIGHT_TYPE", ("EXPLICIT", *_RULES))

    def distances(self, points: Floats | None) -> Distances:
        if self.kind == "EXPLICIT":
            return Distances.from_matrix(self._matrix())
        assert points is not None
        if self.kind == "GEO":
            latitudes, longitudes = (_TSPLIB_PI * _in_degrees(points) / 180).T
            return Distances.from_globe(latitudes, longitudes, costs.GEO)
        return Distances.from_points(points, _RULES[self.kind])

    def coordinates(self) -> Floats | None:
        """By id. Beside a matrix they serve only for a picture, and there may be none."""
        section = "DISPLAY_DATA_SECTION" if self.kind == "EXPLICIT" else "NODE_COORD_SECTION"
        if self.kind == "EXPLICIT" and section not in self._fields:
            return None
        width = 4 if self.kind.endswith("3D") else 3
        rows = self._numbers(section, self.count * width).reshape(-1, width)
        if len(absent := np.setdiff1d(np.arange(1, self.count + 1), rows[:, 0])):
            cure = f"Number the places from 1 to {self.count}."
            raise InputError(f"{self._path}: {section} has no line for id {absent[0]}. {cure}")
        return rows[np.argsort(rows[:, 0]), 1:]

    def fixed_edges(self) -> list[tuple[int, int]]:
        """As pairs of ids."""
        if "FIXED_EDGES_SECTION" not in self._fields:
            return []
        ids = self._numbers("FIXED_EDGES_SECTION")
        ids = ids[ids != -1].astype(np.int64).tolist()
        if len(ids) % 2 or not all(1 <= id_ <= self.count for id_ in ids):
            raise InputError(f"{self._path}: FIXED_EDGES_SECTION must hold pairs of ids, then -1.")
        return list(zip(ids[::2], ids[1::2], strict=True))

    def _matrix(self) -> Floats:
        count, layout = self.count, self._choice("EDGE_WEIGHT_FORMAT", ("FULL_MATRIX", *_TRIANGLES))
        if layout == "FULL_MATRIX":
            return self._numbers("EDGE_WEIGHT_SECTION", count * count).reshape(count, count)
        upper, diagonal = _TRIANGLES[layout]
        values = self._numbers("EDGE_WEIGHT_SECTION", count * (count - 1) // 2 + count * diagonal)
        half = np.tri(count, k=diagonal - 1, dtype=np.bool_)
        matrix = np.zeros((count, count))
        matrix[half.T if upper else half] = values
        return matrix + matrix.T

    def _field(self, keyword: str) -> str:
        if keyword not in self._fields:
            raise InputError(f"{self._path} has no {keyword}, which a TSPLIB problem needs.")
        return self._fields[keyword]

    def _choice(self, keyword: str, choices: tuple[str, ...], default: str | None = None) -> str:
        text = self._fields.get(keyword, default) or self._field(keyword)
        word = (text.split() or [""])[0]
        if word not in choices:
            cure = f"bouton reads {listed(choices, most=12)}."
            raise InputError(f"{self._path}: its {keyword} is {word!r}. {cure}")
        return word

    def _numbers(self, section: str, wanted: int | None = None) -> Floats:
        try:
            numbers = np.array(self._field(section).split(), np.float64)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{self._path}: {section} must hold numbers: {error}.") from None
        if wanted is not None and len(numbers) != wanted:
            counts = f"{len(numbers):,} numbers, and DIMENSION {self.count:,} needs {wanted:,}"
            raise InputError(f"{self._path}: {section} holds {counts}. Is the file complete?")
        if not (abs(numbers) <= MAX_VALUE).all():
            raise InputError(f"{self._path}: {section} holds a number that is too large, or NaN.")
        return numbers


def _in_degrees(coordinates: Floats) -> Floats:
    """GEO coordinates are written as degrees, a point, and minutes."""
    degrees = np.trunc(coordinates)
    return degrees + 5 * (coordinates - degrees) / 3
