"""Every picture. Each takes an `ax` to draw on, or makes a pyplot figure, and returns the axes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bouton.report.plots.answers import calibration as calibration
    from bouton.report.plots.answers import predicted as predicted
    from bouton.report.plots.cells import hits as hits
    from bouton.report.plots.cells import labels as labels
    from bouton.report.plots.cells import plane as plane
    from bouton.report.plots.cells import u_matrix as u_matrix
    from bouton.report.plots.curves import damage as damage
    from bouton.report.plots.curves import learning as learning
    from bouton.report.plots.diagram import network as network
    from bouton.report.plots.forecasts import forecast as forecast
    from bouton.report.plots.matrix import confusion as confusion
    from bouton.report.plots.planes import regions as regions
    from bouton.report.plots.planes import surface as surface
    from bouton.report.plots.reasons import effect as effect
    from bouton.report.plots.reasons import importance as importance
    from bouton.report.plots.searches import cooling as cooling
    from bouton.report.plots.searches import search as search
    from bouton.report.plots.tiles import first_layer as first_layer
    from bouton.report.plots.tiles import images as images

# Names load on first use, so that a page that is only printed does not wait for Matplotlib.
_HOMES = {
    "network": "diagram",
    "regions": "planes",
    "surface": "planes",
    "learning": "curves",
    "damage": "curves",
    "first_layer": "tiles",
    "images": "tiles",
    "forecast": "forecasts",
    "confusion": "matrix",
    "calibration": "answers",
    "predicted": "answers",
    "importance": "reasons",
    "effect": "reasons",
    "u_matrix": "cells",
    "hits": "cells",
    "labels": "cells",
    "plane": "cells",
    "search": "searches",
    "cooling": "searches",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"There is no picture {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
