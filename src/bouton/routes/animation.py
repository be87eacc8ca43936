"""The frames of a route's search: the tour as it untangles, and its length."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from bouton.core.arrays import Floats, Ints
from bouton.core.recording import thinned
from bouton.core.wording import plain_number
from bouton.display import style
from bouton.display.animation import Animation, DrawFrame, Pane
from bouton.display.charts.timeline import curves, revealed
from bouton.routes import plots
from bouton.routes.places import Places
from bouton.routes.problem import RouteProblem
from bouton.routes.step import RouteStep
from bouton.search.plots import temperature_beside

# The route to draw in each frame, and others to draw faintly behind it.
Tours = Sequence[tuple[Ints, Sequence[Ints]]]


def untangling(
    places: Places, problem: RouteProblem, method: str, steps: Sequence[RouteStep]
) -> Animation:
    def closed(order: Ints) -> Ints:
        return np.append(order, order[: int(problem.closed)])

    def in_units(length: float) -> str:
        return f"{plain_number(length)} {places.unit}".strip()

    caption, y = "The line is the best route so far.", f"Length {places.unit}".strip()
    tours: Tours
    if steps[0].iterations == steps[-1].iterations and steps[0].length == steps[-1].length:
        # It was built in one go, so the frames follow it from stop to stop.
        path, legs = closed(steps[-1].order), np.append(0, problem.legs(steps[-1].order))
        stops = thinned(len(path))
        tours, lengths = [(path[: stop + 1], []) for stop in stops], legs.cumsum()[stops]
        labels = [f"leg {stop:,}" for stop in stops]
        caption = "The route, from stop to stop."
        curve = curves(stops, {"so far": lengths}, "Legs", y)
    else:
        # A lone route that is being tried is the one to watch, and a population is background.
        shown = [own.trying[0] if len(own.trying) == 1 else own.order for own in steps]
        crowds = [own.trying if len(own.trying) > 1 else [] for own in steps]
        tours = [(closed(a), [*map(closed, b)]) for a, b in zip(shown, crowds, strict=True)]
        lengths = np.array([problem.legs(order).sum() for order in shown])
        iterations = np.array([own.iterations for own in steps], float)
        labels = [f"iteration {own.iterations:,}" for own in steps]
        curve = curves(iterations, {"best route": lengths}, "Iterations", y)
        if any(crowds):
            caption += " Behind it are some of the routes that are being tried."
        if np.isfinite(heat := np.array([own.temperature for own in steps], float)).any():
            caption = "While it is hot, the route takes many changes for the worse; later, few. "
            caption += "The last frame goes back to the best."
            degrees = [plain_number(float(f"{own:.3g}")) for own in heat]
            labels = [f"{a}    temperature {b}" for a, b in zip(labels, degrees, strict=True)]
            chart = partial(
                temperature_beside, iterations, "Iterations", heat, "length", y, lengths
            )
            curve = Pane(revealed(chart, iterations).draw, 4.6)
    caption += " The orange dot is the start." * (not problem.closed)
    labels = [
        f"{method}    {a}    length {in_units(b)}" for a, b in zip(labels, lengths, strict=True)
    ]
    pane = Pane(partial(_map, places, problem, steps[-1].order, tours), 4.8)
    return Animation("A route takes shape", caption, labels, [pane, curve], height=4.5)


def _map(places: Places, problem: RouteProblem, result: Ints, tours: Tours, ax: Axes) -> DrawFrame:
    is_small, has_map = len(result) <= plots.MAX_NAMED, places.coordinates is not None
    with style.canvas(ax):
        points = _on_a_circle(result) if places.coordinates is None else places.coordinates
        points, edge = plots.set_up_map(ax, points, has_map and places.distances.on_globe)
        ax.update_datalim(points)
        plots.draw_places(ax, points, zorder=3, animated=True)
        if is_small and (places.name_column or not has_map):
            ax.margins(0.18)
            plots.label_stops(ax, points[result], [*map(style.short, places.names[result])])
        if not has_map:
            style.note(ax, "no coordinates: on a circle, in the final order")
        ax.autoscale_view()
        if edge is None:
            ax.set_axis_off()
    width = 1.3 * plots.line_width(len(points))

    def frame(number: int) -> None:
        route, others = tours[number]
        crowd = [line for order in others for line in plots.pieces(points[order], edge)]
        ax.add_collection(LineCollection(crowd, colors=style.ORANGE, alpha=0.1, lw=width / 2))
        for line in plots.pieces(points[route], edge):
            ax.plot(*line.T, color=style.BLUE, lw=width, zorder=2.5)
            if is_small and places.distances.one_way:
                plots.draw_arrows(ax, line)
        if not problem.closed:
            ax.plot(*points[route[0]], "o", color=style.ORANGE, markersize=8, zorder=4)

    return frame


def _on_a_circle(order: Ints) -> Floats:
    """Clockwise from the top, so that a route looks the more tangled the more it differs."""
    angles = 2 * np.pi * np.argsort(order) / len(order)
    return np.column_stack([np.sin(angles), np.cos(angles)])
