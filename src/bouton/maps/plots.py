"""The public plots of a self-organising map. Each takes a `Map`, or the estimator that has one."""

from typing import Any

from matplotlib.axes import Axes

from bouton.core.errors import InputError, suggestion
from bouton.maps import drawing
from bouton.maps.map import Map
from bouton.maps.summary import MapSummary


def u_matrix(subject: Any, ax: Axes | None = None) -> Axes:
    """The U-matrix: each unit's distance from its neighbours, with the clusters outlined."""
    return drawing.u_matrix(_summary(subject), ax)


def hits(subject: Any, ax: Axes | None = None) -> Axes:
    """The hit histogram: in each unit a mark, whose area is the number of its training rows."""
    return drawing.hits(_summary(subject), ax)


def plane(subject: Any, feature: str | int, ax: Axes | None = None) -> Axes:
    """A component plane: one feature's value in each unit. Give "age", "colour = red", or 0."""
    names = (som := _summary(subject)).space.names
    if feature not in (*names, *range(len(names))):
        raise InputError(f"The map has no feature {feature!r}. {suggestion(feature, names)}")
    index = names.index(feature) if isinstance(feature, str) else feature
    return drawing.component_plane(som, index, ax)


def labels(subject: Any, ax: Axes | None = None) -> Axes:
    """The column that was given as the label: each unit's majority value, or its mean."""
    if (som := _summary(subject)).labels is None:
        raise InputError("This map has no labels. Name their column with --label, or label=.")
    return drawing.labels(som, som.labels, ax)


def _summary(subject: Any) -> MapSummary:
    if not isinstance(som := getattr(subject, "map_", subject), Map):
        raise InputError(f"This plot needs a trained map, not {subject!r}.")
    return som.summarize()
