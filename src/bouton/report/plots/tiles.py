"""Small images side by side: a first layer's weights, or any others."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes

from bouton.core.errors import InputError, counted
from bouton.display import style
from bouton.display.charts.tiles import images
from bouton.explain.members import image_shape, member_of, output_names
from bouton.model.model import Model
from bouton.network.network import Network
from bouton.report.plots.diagram import strongest

_MOST_TILES = 40


def first_layer(
    subject: Network | Model,
    shape: Sequence[int] | None = None,
    ax: Axes | None = None,
    member: int = 1,
) -> Axes:
    """Each neuron's weights, laid out as the pixels that they weigh.

    `shape` is (height, width) or (height, width, 3). A model of images knows its own.
    """
    weights, shape = member_of(subject, member).weights, shape or image_shape(subject)
    inputs, neurons = weights[0].shape
    if shape is None or math.prod(shape) != inputs or tuple(shape[2:]) not in ((), (1,), (3,)):
        raise InputError(
            f"To draw the weights of {counted(inputs, 'input')} as images, give a shape (height, "
            f"width) or (height, width, 3) with that many cells, not {shape}."
        )
    shown = strongest(weights, 1, _MOST_TILES)
    names = output_names(subject) if len(weights) == 1 and neurons <= 12 else []
    ax = images(weights[0].T[shown].reshape(-1, *shape), names, ax)
    if len(shown) < neurons:
        style.note(ax, f"the {len(shown)} strongest of {neurons:,} neurons")
    return ax
