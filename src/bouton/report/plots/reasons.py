"""Which columns a model leans on, and how its answer moves with one."""

from itertools import islice

from matplotlib.axes import Axes

from bouton.display.style import BLUE, canvas, grid, number_ticks, share_ticks, short
from bouton.evaluation.records import Effect
from bouton.model.model import Model

_MOST_BARS = 12


def importance(model: Model, ax: Axes | None = None) -> Axes:
    """A bar for each of the most important columns."""
    shares = dict(islice(model.importance.items(), _MOST_BARS))
    with canvas(ax, x="Share of the model's skill") as ax:
        _bars(ax, list(shares), list(shares.values()))
        share_ticks(ax.xaxis)
    return ax


def effect(model: Model, shown: Effect, ax: Axes | None = None) -> Axes:
    """One of `model.effects`: a line over a column of numbers, or a bar for each label."""
    is_number = model.task == "regression"
    answer = f"Predicted {shown.of}" if is_number else f"Probability of {shown.of}"
    x, y = (shown.column, answer) if shown.positions else (answer, shown.column)
    with canvas(ax, x=x, y=y) as ax:
        if shown.positions:
            ax.plot(shown.positions, shown.estimates, color=BLUE, marker="o", markersize=4)
            number_ticks(ax.xaxis)
            grid(ax)
        else:
            _bars(ax, shown.values, shown.estimates)
        (number_ticks if is_number else share_ticks)(ax.yaxis if shown.positions else ax.xaxis)
    return ax


def _bars(ax: Axes, names: list[str], lengths: list[float]) -> None:
    ax.barh(range(len(names)), lengths, color=BLUE, height=0.65)
    ax.set_yticks(range(len(names)), [short(name) for name in names])
    ax.invert_yaxis()
    grid(ax)
    ax.yaxis.grid(False)
