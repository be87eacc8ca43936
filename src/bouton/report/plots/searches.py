"""The plots of `minimize`'s result."""

from matplotlib.axes import Axes

from bouton.search.result import Found


def search(found: Found, ax: Axes | None = None) -> Axes:
    """The current cost, and the best so far."""
    return found.plot(ax)


def cooling(found: Found, ax: Axes | None = None) -> Axes:
    """Annealing's temperature and, on an axis of its own, its acceptance rate."""
    return found.plot(ax, "temperature")
