"""The default networks for images, as a rule of their number. docs/images.md has the reasons."""

import math
from dataclasses import replace

import numpy as np

from bouton.images.levels import Shape
from bouton.models.ensemble import Member
from bouton.models.folds import FOLDS
from bouton.models.options import NetworkOptions
from bouton.models.readout import Readout
from bouton.models.recipe import default_architecture, default_settings, first_parameters
from bouton.network.network import Network

# From this many images on, a twentieth of them give a sound score, and one network will do.
_MANY = 10_000
_EPOCHS, _FEWEST_STEPS = 20, 400


def fold_count(images: int) -> int:
    return 20 if images >= _MANY else FOLDS


def image_members(
    shape: Shape,
    images: int,
    options: NetworkOptions,
    rng: np.random.Generator,
    readout: Readout,
    rows: int,
) -> list[Member]:
    """Untrained members, each of which is to train on about `rows` of the images."""
    is_many = images >= _MANY
    hidden = (384, 192) if is_many else (128, 128)
    architecture = default_architecture(shape.cells, hidden, readout, options)
    count = options.members or (1 if is_many else FOLDS)
    architecture.require_room(copies=5 * count)
    batch = options.batch_size or (128 if is_many else None)
    settings = default_settings(readout.task, rows, replace(options, batch_size=batch))
    batch = settings.batch_size
    steps = math.ceil(rows / batch) if isinstance(batch, int) else 1
    settings = replace(
        settings,
        epochs=options.epochs or max(_EPOCHS, math.ceil(_FEWEST_STEPS / steps)),
        dropout=options.dropout or 0.0,
    )
    return [
        Member(
            Network.from_parameters(
                architecture, first_parameters(architecture, readout, rng), int(rng.integers(2**62))
            ),
            settings,
        )
        for _ in range(count)
    ]
