"""Every plot. Each takes an `ax` to draw on, or makes a pyplot figure, and returns the axes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bouton.display.charts.tiles import images as images
    from bouton.forecasting.forecaster import Forecaster
    from bouton.maps.plots import hits as hits
    from bouton.maps.plots import labels as labels
    from bouton.maps.plots import plane as plane
    from bouton.maps.plots import u_matrix as u_matrix
    from bouton.model.explanation.plots import beeswarm as beeswarm
    from bouton.model.explanation.plots import waterfall as waterfall
    from bouton.model.report.plots import calibration as calibration
    from bouton.model.report.plots import confusion as confusion
    from bouton.model.report.plots import drift as drift
    from bouton.model.report.plots import effect as effect
    from bouton.model.report.plots import first_layer as first_layer
    from bouton.model.report.plots import importance as importance
    from bouton.model.report.plots import learning as learning
    from bouton.model.report.plots import lift as lift
    from bouton.model.report.plots import network as network
    from bouton.model.report.plots import precision_recall as precision_recall
    from bouton.model.report.plots import predicted as predicted
    from bouton.model.report.plots import regions as regions
    from bouton.model.report.plots import residuals as residuals
    from bouton.model.report.plots import roc as roc
    from bouton.model.report.plots import segments as segments
    from bouton.network.inspection.ablation import Damage
    from bouton.network.inspection.surface import Surface
    from bouton.routes.result import Route
    from bouton.search.result import Found

# Each job keeps its own plots, and is imported only when one of them is asked for.
_HOMES = {
    **dict.fromkeys(["network", "regions", "learning", "first_layer"], "model.report.plots"),
    **dict.fromkeys(["confusion", "calibration", "predicted"], "model.report.plots"),
    **dict.fromkeys(["roc", "precision_recall", "lift"], "model.report.plots"),
    **dict.fromkeys(["residuals", "segments", "drift"], "model.report.plots"),
    **dict.fromkeys(["importance", "effect"], "model.report.plots"),
    **dict.fromkeys(["waterfall", "beeswarm"], "model.explanation.plots"),
    **dict.fromkeys(["u_matrix", "hits", "labels", "plane"], "maps.plots"),
    "images": "display.charts.tiles",
}
__all__ = [*_HOMES, "forecast", "surface", "damage", "search", "cooling"]


def forecast(
    forecaster: "Forecaster", steps: int | None = None, series: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """The whole time series, or its last `steps`. Of several, the first unless one is named.

    Where every step is forecast, the backtest is that of the longest horizon.
    """
    return forecaster.plot(ax, steps=steps, series=series)


def surface(found: "Surface", ax: "Axes | None" = None) -> "Axes":
    """The error as a map, darkest where it is highest, and the path of training across it."""
    return found.plot(ax)


def damage(found: "Damage", ax: "Axes | None" = None) -> "Axes":
    """The mean score over the repeats, in a band from the worst to the best."""
    return found.plot(ax)


def search(found: "Found", ax: "Axes | None" = None) -> "Axes":
    """The cost of the method's current point, and the best so far."""
    return found.plot(ax)


def cooling(found: "Found | Route", ax: "Axes | None" = None) -> "Axes":
    """Annealing's temperature and, on a second axis, its acceptance rate or a route's length."""
    return found.plot(ax, "temperature")


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"There is no plot {name!r}")
        return getattr(import_module(f"bouton.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
