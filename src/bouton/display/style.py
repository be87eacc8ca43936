"""The look that all pictures share. It is set on each `ax`, so a user's rcParams stay their own."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from numpy.typing import NDArray

from bouton.core.wording import plain_number
from bouton.display.sizes import SIZE as SIZE

INK, MUTED, FAINT = "#1f2933", "#66717e", "#e3e7ec"
# Blue against orange can be told apart with any common colour blindness.
BLUE, ORANGE = "#2166ac", "#d9631e"
SERIES = (
    *(BLUE, ORANGE, "#1b9e77", "#8856a7", "#c9a400"),
    *("#d6458f", "#56b4e9", "#8c5a2b", "#7fa62b", MUTED),
)
SIGNED = LinearSegmentedColormap.from_list("signed", ["#8c3408", ORANGE, "white", BLUE, "#0b3563"])
AMOUNT = LinearSegmentedColormap.from_list("amount", ["white", "#8fb8de", BLUE, "#0b3563"])

SMALL = 9
# For a reference line, such as a baseline.
DASHED: dict[str, Any] = {"color": MUTED, "ls": "--", "lw": 1}


@contextmanager
def canvas(
    ax: Axes | None, size: tuple[float, float] = SIZE, x: str = "", y: str = ""
) -> Iterator[Axes]:
    """Styled axes to draw on: those given, or a new pyplot figure's. `x` and `y` label them.

    No text drawn inside is parsed as mathtext, so `$a_b$` shows as written.
    """
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(MUTED)
    ax.tick_params(which="both", color=MUTED, labelcolor=INK, labelsize=SMALL)
    ax.set_axisbelow(True)
    ax.set_xlabel(short(x, 50), color=INK, fontsize=10)
    ax.set_ylabel(short(y, 40), color=INK, fontsize=10)
    yield ax
    for text in ax.findobj(Text):
        text.set(parse_math=False, usetex=False)


@contextmanager
def default_settings(changes: dict[str, Any]) -> Iterator[None]:
    """Matplotlib's own, whatever the user's are."""
    with matplotlib.style.context(["default", changes]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def as_svg(
    draw: Callable[[Axes], object], size: tuple[float, float], salt: str, taller: float = 1
) -> str:
    """An element for a page, which looks the same whatever the user's settings are.

    A drawing of a fixed shape, such as a map, can use more width only if it is `taller` too.
    """
    drawing = io.StringIO()
    # Text is left to the browser, which has fonts for the letters that Matplotlib lacks.
    as_text = {"svg.fonttype": "none", "svg.hashsalt": salt}
    with default_settings(as_text):
        figure = Figure(size, layout="constrained")
        draw(ax := figure.add_subplot())
        if ax.get_aspect() != "auto":
            figure.set_figheight(taller * size[1])
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(drawing, format="svg", dpi=200, metadata=unsigned)
    return "<svg" + drawing.getvalue().partition("<svg")[2]


def sample(rows: int, most: int) -> NDArray[np.intp]:
    """Rows to draw, the same each time. They are shuffled, so no class lies over the others."""
    return np.random.default_rng(0).choice(rows, min(rows, most), replace=False)


def short(text: object, most: int = 18) -> str:
    """A label on one line. Its middle is cut, as names often differ only at their ends."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    tail = most // 3
    return line if len(line) <= most else f"{line[: most - tail - 1]}…{line[-tail:]}"


def grid(ax: Axes) -> None:
    ax.grid(color=FAINT, linewidth=0.7)


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], columns: int = 3) -> None:
    """Above the axes, where it hides nothing."""
    ax.legend(
        [handle for handle, _ in entries],
        [label for _, label in entries],
        loc="lower left",
        bbox_to_anchor=(0, 1.01),
        ncols=columns,
        frameon=False,
        fontsize=SMALL,
        labelcolor=INK,
        borderpad=0,
        borderaxespad=0,
        handlelength=1.5,
        handletextpad=0.5,
        columnspacing=1.2,
    )


def number_ticks(*axes: Axis, whole: bool = False, most: int = 6) -> None:
    """Ticks that are written out, with no offset or factor in the corner."""

    def text(axis: Axis, value: float, _: int | None) -> str:
        return _tick_text(value, max(map(abs, axis.get_view_interval())))

    for axis in axes:
        steps = [1, 2, 2.5, 5, 10]
        axis.set_major_locator(_TickLocator(most, integer=whole, steps=steps, min_n_ticks=1))
        axis.set_major_formatter(FuncFormatter(partial(text, axis)))


class _TickLocator(MaxNLocator):
    def __init__(self, most: int, **settings: Any) -> None:
        super().__init__(most, **settings)
        self._most = most

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        # Numbers that differ only in their last digits are long, so fewer fit.
        self.set_params(nbins=3 if abs(vmax - vmin) < 1e-3 * abs(vmax) else self._most)
        return super().tick_values(vmin, vmax)


def _tick_text(value: float, largest: float) -> str:
    """250k, 1.5M or 2B, on an axis that reaches so far."""
    for least, unit, suffix in (1e12, 1, ""), (1e9, 1e9, "B"), (1e6, 1e6, "M"), (5e4, 1e3, "k"):
        if largest >= least and value:
            return f"{value / unit:z,.10g}{suffix}"
    return f"{value:z,.10g}"


def log_ticks(axis: Axis) -> None:
    """For a logarithmic axis, whose usual labels are formulas. Call it once the data is drawn."""
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=7))
    axis.set_major_formatter(FuncFormatter(lambda value, _: plain_number(value)))
    axis.set_minor_formatter(NullFormatter())


def fit_scale(ax: Axes, values: NDArray[Any]) -> None:
    """A logarithmic y axis for values that are positive and far apart; else a plain one."""
    finite = values[np.isfinite(values)]
    if len(finite) and 0 < 30 * finite.min() < finite.max():
        ax.set_yscale("log")
        log_ticks(ax.yaxis)
    else:
        number_ticks(ax.yaxis)


def color_bar(ax: Axes, colors: ScalarMappable, label: str, ticks: Any = None) -> None:
    plain = FuncFormatter(lambda value, _: _tick_text(float(f"{value:.3g}"), abs(value)))
    bar = ax.figure.colorbar(colors, ax=ax, ticks=ticks, format=plain, aspect=28, pad=0.02)
    bar.ax.spines[:].set_visible(False)
    with canvas(bar.ax, y=label):
        bar.ax.tick_params(length=2)


def share_ticks(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:z.4g}%"))


def note(ax: Axes, text: str, **style: Any) -> None:
    """A remark above the right corner, such as what the picture leaves out."""
    ax.set_title(text, loc="right", fontsize=SMALL, color=MUTED, **style)
