"""The answer: an order of places, its length, and how far from the best it can be."""

import math
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import InputError, counted
from bouton.files.atomic import PathLike, check_output
from bouton.files.inference.names import unique_names
from bouton.routes import saving
from bouton.routes.places import Places


@dataclass(frozen=True, eq=False)
class Route:
    """An order of the places, and how near it is to the shortest."""

    order: Ints
    """Each input row once, counted from 0. A round trip goes on from the last to the first."""
    length: float
    bound: float
    """No route is shorter than this."""
    optimal: bool
    round_trip: bool
    method: str
    stopped_by: str
    iterations: int
    seconds: float
    legs: Floats = field(repr=False)
    """The distance from each place of the order to the next."""
    history: np.recarray[Any, Any] = field(repr=False)
    """Rows of seconds, iterations, length and bound, one for each improvement of either."""
    places: Places = field(repr=False)

    @property
    def gap(self) -> float:
        """The most by which the length can exceed the best possible, as a share of that."""
        if self.optimal:
            return 0.0
        return self.length / self.bound - 1 if self.bound else math.inf

    @property
    def verdict(self) -> str:
        """In words, how far above the best possible it can be."""
        if self.optimal:
            return "proved optimal"
        if not self.bound:
            return "with no bound found on the best possible"
        # Rounded up, so that the sentence stays true.
        percent = 100 * self.gap
        digits = max(1 - math.floor(math.log10(percent)), 0)
        rounded = math.ceil(percent * 10**digits) / 10**digits
        return f"at most {rounded:,.{digits}f}% above the best possible"

    @property
    def names(self) -> list[str]:
        """The places in visiting order."""
        return self.places.names.gather(self.order).to_list()

    @property
    def path(self) -> Floats:
        """The coordinates in visiting order, and for a round trip back to the first."""
        if self.places.coordinates is None:
            raise InputError(f"{self.places.source} gives costs, but no coordinates to draw.")
        return self.places.coordinates[np.append(self.order, self.order[: int(self.round_trip)])]

    @property
    def description(self) -> str:
        first, last = self.places.names.gather(self.order[[0, -1]])
        places = counted(len(self.order), "place")
        if self.round_trip:
            return f"A round trip through {places}, from {first}"
        return f"A path through {places}, from {first} to {last}"

    @property
    def caveat(self) -> str | None:
        if not self.places.is_straight:
            return None
        return (
            "Distances are straight lines. For roads, give a table of from, to and cost, "
            "or a matrix, from a routing service."
        )

    def in_units(self, length: float) -> str:
        return f"{self._figures(length)} {self.places.unit}".strip()

    def _figures(self, length: float) -> str:
        """With as many decimals as give the whole length six figures, and at least two."""
        digits = min(max(5 - math.floor(math.log10(self.length or 1)), 2), 12)
        return f"{length:,.{0 if self.places.distances.whole else digits}f}"

    def stops(self, most: int) -> tuple[list[tuple[str, str, str, str]], int]:
        """The first stops as text: number, name, leg to here and sum. And how many more follow."""
        legs = np.append(0, self.legs[:most])
        turns = np.arange(len(legs)) % len(self.order)
        names = self.places.names.gather(self.order[turns])
        columns = (
            map(str, turns + 1),
            names,
            *(map(self._figures, c) for c in (legs, legs.cumsum())),
        )
        return list(zip(*columns, strict=True)), max(len(self.order) - len(legs), 0)

    def table(self) -> pl.DataFrame:
        """The input rows in visiting order, with the `leg` to the next and the `running` sum."""
        rows = self.places.rows[self.order]
        legs = self.legs if self.round_trip else np.append(self.legs, 0.0)
        columns = [np.arange(1, len(legs) + 1), legs, legs.cumsum()]
        if self.places.distances.whole and self.length < 2**53:
            columns = [column.astype(np.int64) for column in columns]
        names = unique_names([*rows.columns, "stop", "leg", "running"], "")[0][-3:]
        stop, *sums = map(pl.Series, names, columns)
        return pl.DataFrame([stop, *rows, *sums])

    def save(self, path: PathLike) -> None:
        """By the name's ending: a table, GeoJSON, GPX, a TSPLIB tour, or a picture."""
        saving.check(path, [self.places.source], self.places)
        if saving.is_picture(path):
            _drawing().save_picture(self, path)
        else:
            saving.save(self, path)

    def plot(self, ax: Any = None) -> Any:
        """Draw the route on these Matplotlib axes, or on new ones, and return them."""
        return _drawing().draw_route(self, ax)

    def report(self, path: PathLike) -> None:
        """Write a page with the route, its stops and the search's progress."""
        check_output(path, [self.places.source])
        _drawing().route_page(self).write(path)

    def _repr_html_(self) -> str:
        return str(_drawing().route_page(self).fragment())


def _drawing() -> ModuleType:
    from bouton.routes import report as routes

    return routes
