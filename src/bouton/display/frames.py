"""Draw an animation's frames. Axes and ticks are slow, so they are drawn once (blitting)."""

import heapq
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from bouton.display import style

_DPI = 110
_WHITE = 255, 255, 255


def render(
    panes: Sequence[tuple[Callable[[Axes], Callable[[int], object]], float]],
    labels: Sequence[str],
    height: float,
) -> list[Image.Image]:
    """An image for each label, all with one palette. A pane is its function and its width."""
    widths = [width for _, width in panes]
    with style.default_settings({"text.parse_math": False}):
        figure = Figure((sum(widths), height), dpi=_DPI)
        figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.07)
        surface: Any = FigureCanvasAgg(figure)
        axes = figure.subplots(1, len(panes), squeeze=False, width_ratios=widths)[0]
        movers = [draw(ax) for (draw, _), ax in zip(panes, axes, strict=True)]
        look = {"ha": "left", "size": 12, "color": style.INK, "animated": True}
        label = figure.suptitle("Ag", x=0.1 / sum(widths), **look)
        surface.draw()
        backdrop = surface.copy_from_bbox(figure.bbox)

        def frame(number: int) -> Image.Image:
            surface.restore_region(backdrop)
            for ax, move in zip(axes, movers, strict=True):
                _draw_over(ax, move, number)
            label.set_text(style.short(labels[number], 120))
            figure.draw_artist(label)
            return Image.fromarray(np.asarray(surface.buffer_rgba())).convert("RGB")

        reduce = _quantizer([frame(n) for n in sorted({0, len(labels) // 2, len(labels) - 1})])
        return [reduce(frame(number)) for number in range(len(labels))]


def _draw_over(ax: Axes, move: Callable[[int], object], number: int) -> None:
    ax.set_autoscale_on(False)
    still = set(ax.get_children())
    move(number)
    moving = [own for own in ax.get_children() if own not in still or own.get_animated()]
    for artist in sorted(moving, key=lambda own: own.get_zorder()):
        ax.draw_artist(artist)
        if artist not in still:
            artist.remove()


def _quantizer(samples: Sequence[Image.Image]) -> Callable[[Image.Image], Image.Image]:
    """It gives all frames one palette, so that no colour flickers."""
    pixels = Image.fromarray(np.vstack([np.asarray(sample) for sample in samples]))
    # The commonest colours stay exact, and an octree finds the rare ones, such as a small mark's.
    common = heapq.nlargest(128, pixels.getcolors(pixels.width * pixels.height) or [])
    palette = pixels.quantize(127, Image.Quantize.FASTOCTREE)
    colors = np.ravel([color for _, color in common]).tolist() + (palette.getpalette() or [])[:381]
    palette.putpalette(colors)
    # Pillow looks colours up by their first six bits, and so might leave the paper grey.
    paper = 3 * np.asarray(Image.new("RGB", (1, 1), _WHITE).quantize(palette=palette)).item()
    colors[paper : paper + 3] = _WHITE

    def reduce(image: Image.Image) -> Image.Image:
        reduced = image.quantize(palette=palette, dither=Image.Dither.NONE)
        reduced.putpalette(colors)
        return reduced

    return reduce
