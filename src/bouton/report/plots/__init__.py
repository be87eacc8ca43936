"""Every picture. Each takes an `ax` to draw on, or makes a pyplot figure, and returns the axes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bouton.display.charts.tiles import images as images
    from bouton.forecasting.plots import forecast as forecast
    from bouton.maps.plots import hits as hits
    from bouton.maps.plots import labels as labels
    from bouton.maps.plots import plane as plane
    from bouton.maps.plots import u_matrix as u_matrix
    from bouton.model.report.plots import calibration as calibration
    from bouton.model.report.plots import confusion as confusion
    from bouton.model.report.plots import effect as effect
    from bouton.model.report.plots import importance as importance
    from bouton.model.report.plots import predicted as predicted
    from bouton.report.plots.curves import damage as damage
    from bouton.report.plots.curves import learning as learning
    from bouton.report.plots.diagram import network as network
    from bouton.report.plots.planes import regions as regions
    from bouton.report.plots.planes import surface as surface
    from bouton.report.plots.searches import cooling as cooling
    from bouton.report.plots.searches import search as search
    from bouton.report.plots.tiles import first_layer as first_layer

# Names load on first use, so that a page that is only printed does not wait for Matplotlib.
_HOMES = {
    "network": "report.plots.diagram",
    "regions": "report.plots.planes",
    "surface": "report.plots.planes",
    "learning": "report.plots.curves",
    "damage": "report.plots.curves",
    "first_layer": "report.plots.tiles",
    "images": "display.charts.tiles",
    "forecast": "forecasting.plots",
    "confusion": "model.report.plots",
    "calibration": "model.report.plots",
    "predicted": "model.report.plots",
    "importance": "model.report.plots",
    "effect": "model.report.plots",
    "u_matrix": "maps.plots",
    "hits": "maps.plots",
    "labels": "maps.plots",
    "plane": "maps.plots",
    "search": "report.plots.searches",
    "cooling": "report.plots.searches",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"There is no picture {name!r}")
        return getattr(import_module(f"bouton.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
