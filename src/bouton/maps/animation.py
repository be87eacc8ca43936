"""The frames of a map's training: its grid as it unfolds over the rows."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from bouton.core.arrays import Floats
from bouton.display import style
from bouton.display.animation import Animation, DrawFrame, Pane
from bouton.display.charts.timeline import curves
from bouton.display.style import BLUE, INK, SERIES
from bouton.maps.grid import Grid
from bouton.maps.initialization import principal_plane
from bouton.maps.matching import match_rows
from bouton.maps.table_space import FeatureSpace
from bouton.maps.vectors import MapSnapshot, Vectors


def unfolding(
    grid: Grid,
    space: FeatureSpace,
    rows: Vectors,
    labels: Sequence[str | None],
    snapshots: Sequence[MapSnapshot],
) -> Animation:
    names, project = _projection(space, rows)
    # Each link once, and none across a torus's seams, which would cross the whole picture.
    spans = np.linalg.norm(np.subtract(*grid.positions[grid.links]), axis=1)
    links = grid.links[:, np.less(*grid.links) & (spans < 1.01)]

    def net(ax: Axes) -> DrawFrame:
        with style.canvas(ax, x=names[0], y=names[1]):
            entries = _draw_rows(ax, project(rows), labels)
            width = min(14 / np.sqrt(grid.units), 1.3)
            (lines,) = ax.plot([], color=INK, lw=width, animated=True)
            (units,) = ax.plot([], "o", color=INK, ms=3 * width, mew=0, animated=True)
            style.legend(ax, [*entries, (lines, "the map")], columns=4)
            style.number_ticks(ax.xaxis, ax.yaxis)
            ax.yaxis.set_visible(rows.width > 1)

        def frame(number: int) -> None:
            places = project(snapshots[number].codebook)
            gaps = np.full((links.shape[1], 2), np.nan)
            lines.set_data(np.stack([*places[links], gaps], axis=1).reshape(-1, 2).T)
            units.set_data(places.T)

        return frame

    distances = (match_rows(rows, own.codebook, 1).distances for own in snapshots)
    errors = {"quantisation error": [np.nanmean(own) * space.scale for own in distances]}
    epochs = [own.epoch for own in snapshots]
    digits = not np.allclose(epochs, np.round(epochs))
    return Animation(
        "A Kohonen map unfolds",
        "Each row pulls its nearest unit, and that unit's neighbours on the grid, towards it. The "
        "neighbourhood shrinks, so the net first finds its order and then fits the rows.",
        [f"Epoch {own.epoch:.{digits:d}f}    radius {own.radius:.1f}" for own in snapshots],
        [Pane(net, 5), curves(epochs, errors, "Epoch", "Distance to the nearest unit")],
        height=4.5,
    )


def _projection(
    space: FeatureSpace, rows: Vectors
) -> tuple[Sequence[str], Callable[[Vectors], Floats]]:
    """The axes' names, and where vectors lie: by their features, or on the principal plane."""
    if rows.width == 1:
        return [*space.names, ""], lambda vectors: np.pad(space.decode(vectors), [(0, 0), (0, 1)])
    if rows.width == 2:
        return space.names, space.decode
    mean, axes = principal_plane(rows)
    axes = axes / np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-300) * space.scale
    names = "First principal component", "Second principal component"
    return names, lambda vectors: np.nan_to_num(vectors.values - mean) @ axes.T


def _draw_rows(ax: Axes, places: Floats, labels: Sequence[str | None]) -> list[tuple[Artist, str]]:
    """By their labels, if those are few enough to have a colour each."""
    kinds = sorted(set(labels), key=str)
    groups = {str(kind): np.array(labels, object) == kind for kind in kinds}
    if not 0 < len(kinds) <= len(SERIES):
        groups = {"rows": np.ones(len(places), bool)}
    size, colors = 6 if len(places) < 300 else 4, SERIES if len(groups) > 1 else [BLUE]
    return [
        (
            ax.plot(*places[own].T, "o", color=color, alpha=0.45, ms=size, mew=0)[0],
            style.short(name),
        )
        for (name, own), color in zip(groups.items(), colors, strict=False)
    ]
