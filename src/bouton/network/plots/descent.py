"""The frames of training's path down an error surface."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from bouton.core.arrays import Floats
from bouton.core.wording import plain_number
from bouton.display import style
from bouton.display.animation import Animation, DrawFrame, Pane
from bouton.display.charts.timeline import curves
from bouton.network.plots.curves import draw_contours, draw_path


def descent(
    across: Floats,
    up: Floats,
    errors: Floats,
    path: Floats,
    labels: Sequence[str],
    epoch_errors: Mapping[int, float],
) -> Animation:
    epochs = list(epoch_errors)

    def surface(ax: Axes) -> DrawFrame:
        with style.canvas(ax, x=labels[0], y=labels[1]):
            draw_contours(ax, across, up, errors)
            marks = draw_path(ax, path, 1)
            style.legend(ax, list(zip(marks, ("start", "path", "now"), strict=True)))
        return lambda frame: draw_path(ax, path, epochs[frame] + 1)

    curve = curves(epochs, {"training": [*epoch_errors.values()]}, "Epoch", "Mean squared error")
    return Animation(
        "Down the error surface",
        "Training walks downhill, from dark to light. The map is of two weights, with any others "
        "held where they ended; the curve is the whole network's error.",
        [f"Epoch {epoch:,}    error {plain_number(own)}" for epoch, own in epoch_errors.items()],
        [Pane(surface, 5.2), curve],
    )
