"""The frames of a Hopfield network as it settles."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from numpy.typing import NDArray

from bouton.core.arrays import Floats
from bouton.core.errors import counted
from bouton.display import style
from bouton.display.animation import Animation, DrawFrame, Pane
from bouton.display.charts.timeline import curves

_COLORS = ListedColormap(["#f3f6f9", "#aab3bd", style.BLUE])  # Off, unknown and on.


def settling(
    cue: NDArray[Any], states: Sequence[tuple[int, NDArray[Any]]], energies: Floats, ending: str
) -> Animation:
    """Each state comes with its step. The cue has 0 where it is unknown."""
    steps, pictures = [step for step, _ in states], [_picture(own, cue.shape) for _, own in states]

    def still(ax: Axes) -> DrawFrame:
        _draw_spins(ax, _picture(cue, cue.shape), "The cue")
        return lambda _: None

    def moving(ax: Axes) -> DrawFrame:
        _draw_spins(ax, pictures[0], "The neurons").set_animated(True)
        outline = np.array([[-1, 1, 1, -1, -1, np.nan], [-1, -1, 1, 1, -1, np.nan]]).T / 2

        def frame(number: int) -> None:
            ax.images[0].set_data(pictures[number])
            changed = np.argwhere(pictures[number] * pictures[max(number - 1, 0)] < 0)[:, ::-1]
            ax.plot(*(changed[:, None] + outline).reshape(-1, 2).T, color=style.ORANGE, lw=2.5)

        return frame

    labels = [f"{counted(step, 'step')}    energy {energies[step]:z,.1f}" for step in steps]
    labels[-1] += f"    {ending}"
    curve = curves(steps, {"energy": energies[steps]}, "Step", "Energy")
    return Animation(
        "A memory settles",
        "A neuron that disagrees with its weighted input flips. Orange marks those that just did."
        + " Grey is unknown, and is estimated before the first step." * (0 in cue),
        labels,
        [Pane(still, 2.9), Pane(moving, 2.9), curve],
    )


def _picture(spins: NDArray[Any], shape: tuple[int, ...]) -> Floats:
    """Patterns that are no pictures are wrapped into a square."""
    if len(shape) == 2:
        return spins.reshape(shape).astype(float)
    width = math.ceil(math.sqrt(spins.size))
    return np.append(spins, [np.nan] * (-spins.size % width)).reshape(-1, width)


def _draw_spins(ax: Axes, picture: Floats, title: str) -> Any:
    ax.set_axis_off()
    ax.set_title(title, size=10, color=style.INK)
    return ax.imshow(picture, _COLORS, vmin=-1, vmax=1, interpolation="nearest")
