"""Paths that cross the edge of a flat map. Points are longitude and latitude, in degrees."""

import numpy as np

from bouton.core.arrays import Floats


def cut_at_date_line(path: Floats, edge: float = 180.0) -> list[Floats]:
    """Where a leg's short way leaves the map at `edge`, end the line and start one opposite."""
    lines, start, entry = [], 0, np.empty((0, 2))
    for leg in np.flatnonzero(abs(np.diff(path[:, 0])) > 180).tolist():
        (x, y), (next_x, next_y) = path[leg], path[leg + 1]
        turn = 360.0 if next_x < x else -360.0
        leaves = edge if turn > 0 else edge - 360
        fraction = (leaves - x) / (next_x + turn - x) if next_x + turn != x else 0.0
        crossing = y + fraction * (next_y - y)
        lines.append(np.vstack([entry, path[start : leg + 1], [leaves, crossing]]))
        start, entry = leg + 1, np.array([[leaves - turn, crossing]])
    return [*lines, np.vstack([entry, path[start:]])]


def emptiest_meridian(longitudes: Floats) -> float:
    """The middle of the widest gap between places, from 0 to 360: the best edge for a map."""
    eastwards = np.sort(longitudes % 360)
    gaps = np.diff(eastwards, append=eastwards[0] + 360)
    return float((eastwards[gaps.argmax()] + gaps.max() / 2) % 360)
