"""The result of `route`: an order of places, its length, and its optimality gap."""

import math
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.checks import one_of
from bouton.core.errors import InputError, counted
from bouton.core.forking import require_polars
from bouton.core.lazy import LazyModule
from bouton.core.options import as_keywords
from bouton.core.pickling import PickledByName
from bouton.display.animation import Animated, Recording
from bouton.display.page import Block, Facts, Page, PageTable, Picture, Reportable, Section
from bouton.files.atomic import PathLike, atomic_write, check_output
from bouton.files.inference.names import unique_names
from bouton.files.output import write_table
from bouton.routes.distances import Distances
from bouton.routes.io import writing
from bouton.routes.places import Places

if TYPE_CHECKING:
    from bouton.routes import plots
else:
    plots = LazyModule("bouton.routes.plots")

STOP_HEADER = "Stop", "Place", "From the last", "So far"
_MAX_LISTED_STOPS = 500
HISTORY = [("seconds", float), ("iterations", int), ("length", float), ("bound", float)]
COOLING = [("iterations", int), ("temperature", float), ("length", float)]


@dataclass(frozen=True, eq=False)
class Route(PickledByName, Reportable, Animated):
    """An order of the places, and how near it is to the shortest."""

    order: Ints
    """Each input row once, counted from 0. A round trip goes on from the last to the first."""
    length: float
    bound: float
    """A lower bound: no route is shorter than this."""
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
    cooling: np.recarray[Any, Any] | None = field(default=None, repr=False)
    """From annealing: rows of iterations, temperature and the current route's length."""
    recording: Recording | None = field(default=None, repr=False)

    @property
    def gap(self) -> float:
        """The optimality gap: the most by which the length can exceed the optimum, as a share."""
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
        return f"{length:,.{0 if self.places.distances.is_integer else digits}f}"

    def stops(self, limit: int) -> tuple[list[tuple[str, ...]], int]:
        """The first stops as text: number, name, leg to here and sum. And how many more follow."""
        legs = np.append(0, self.legs[:limit])
        positions = np.arange(len(legs)) % len(self.order)
        names = self.places.names.gather(self.order[positions])
        figures = (map(self._figures, column) for column in (legs, legs.cumsum()))
        rows = list(zip(map(str, positions + 1), names, *figures, strict=True))
        return rows, max(len(self.order) - len(legs), 0)

    def table(self) -> pl.DataFrame:
        """The input rows in order, with the `leg` to the next and the `running` distance so far."""
        require_polars("A route's table")
        rows = self.places.rows[self.order]
        legs = self.legs if self.round_trip else np.append(self.legs, 0.0)
        columns = [np.arange(1, len(legs) + 1), legs, np.append(0, legs[:-1].cumsum())]
        if self.places.distances.is_integer and self.length < 2**53:
            columns = [column.astype(np.int64) for column in columns]
        names = unique_names([*rows.columns, "stop", "leg", "running"], "")[0][-3:]
        stop, *sums = map(pl.Series, names, columns)
        return pl.DataFrame([stop, *rows, *sums])

    def save(self, path: PathLike) -> None:
        """By the name's ending: a table, GeoJSON, GPX, a TSPLIB tour, or a picture."""
        writing.check_route_output(path, [self.places.source], self.places)
        suffix = Path(path).suffix.lower()
        if suffix in writing.PICTURE_FORMATS:
            plots.save_picture(self.plot, path)
        elif suffix in writing.ROUTE_FORMATS:
            with atomic_write(path) as stream:
                stream.write(self._as_text(suffix).encode(errors="replace"))
        else:
            write_table(self.table(), path)

    def _as_text(self, suffix: str) -> str:
        if suffix == ".geojson":
            facts = {"length": self.length, "bound": self.bound, "optimal": self.optimal}
            return writing.geojson(self.path, self.table(), facts)
        if suffix == ".gpx":
            return writing.gpx(self.path, self.names)
        kind = "round trip" if self.round_trip else "open path"
        comment = f"{kind} of length {self.length:.15g}, {self.verdict}"
        return writing.tsplib_tour(self.order, self.places.source, comment)

    def plot(self, ax: Any = None, measure: str = "route") -> Any:
        """Draw the "route", or annealing's "temperature", on these Matplotlib axes or new ones."""
        if one_of("measure", measure, ("route", "temperature")) == "temperature":
            if self.cooling is None:
                raise InputError(
                    f"This route ({self.method}) had no temperature: only annealing has."
                )
            return plots.draw_cooling(self.cooling, self.places.unit, ax)
        summary = f"{self.in_units(self.length)}, {self.verdict}"
        return plots.draw_route(self.path, self.names, self.places.distances.on_globe, summary, ax)

    def report(self, path: PathLike) -> None:
        """Write a page with the route, its stops and the search's progress."""
        check_output(path, [self.places.source])
        super().report(path)

    def page(self) -> Page:
        last = np.array((self.seconds, self.iterations, self.length, self.bound), HISTORY)
        history = np.append(self.history, last).view(np.recarray)
        facts = [
            ("Length", self.in_units(self.length), self.verdict),
            ("Lower bound", self.in_units(self.bound), "no route is shorter"),
            ("Search", f"{self.seconds:.2f} s", f"{self.method}, ended by {self.stopped_by}"),
        ]
        blocks: list[Block] = [Facts(facts), *filter(None, [self.caveat])]
        if self.places.coordinates is not None:
            blocks.append(Picture("The route", "Each line joins a place to the next.", self.plot))
        caption = "The shortest possible route lies between the two lines."
        draw = partial(plots.draw_progress, history, self.places.unit)
        blocks.append(Picture("The search", caption, draw))
        rows, rest = self.stops(_MAX_LISTED_STOPS)
        caption = f"And {counted(rest, 'more stop')}, which a saved table holds." if rest else ""
        table = PageTable(STOP_HEADER, rows, "rlrr", caption=caption)
        title = f"A route through {Path(self.places.source).name}"
        return Page(title, f"{self.description}.", [Section("", blocks), Section("Stops", [table])])

    def __getstate__(self) -> dict[str, Any]:
        places = as_keywords(self.places) | {"distances": vars(self.places.distances)}
        del places["row_name"]  # It serves only errors in reading, and may be a closure.
        # Arrow's format is stable, and Polars' own pickles are not.
        places["rows"] = self.places.rows.write_ipc(None).getvalue()
        return vars(self) | {"places": places, "recording": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        places = state["places"] | {"distances": Distances(**state["places"]["distances"])}
        places["rows"] = pl.read_ipc(places["rows"])
        vars(self).update(state, places=Places(**places))
