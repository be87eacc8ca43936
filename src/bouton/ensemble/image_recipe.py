"""The default networks for images, as a rule of their number. docs/images.md has the reasons."""

import math
from dataclasses import replace

import numpy as np

from bouton.ensemble.ensemble import Member
from bouton.ensemble.folds import FOLDS
from bouton.ensemble.options import NetworkOptions
from bouton.ensemble.recipe import default_architecture, default_settings, first_parameters
from bouton.network.network import Network
from bouton.network.settings import Settings
from bouton.objectives.head import OutputHead
from bouton.preprocessing.images.pixels import Shape

# From this many images on, a twentieth of them give a sound score, and one network will do.
_MANY = 10_000
_EPOCHS, _FEWEST_STEPS = 24, 2000
_LENGTH_BY_EFFORT = {"low": 0.5, "medium": 1, "high": 3}


def fold_count(images: int) -> int:
    return 20 if images >= _MANY else FOLDS


def warp_strength(images: int, asked: float | None) -> float:
    """Many images show much of their own variety, and need less that is made up."""
    return (0.7 if images >= _MANY else 1.0) * (1.0 if asked is None else asked)


def image_members(
    shape: Shape,
    images: int,
    options: NetworkOptions,
    rng: np.random.Generator,
    readout: OutputHead,
    rows: int,
) -> list[Member]:
    """Untrained members, each of which is to train on about `rows` of the images."""
    hidden, count, batch = (
        ((256, 256, 128), 1, 256) if images >= _MANY else ((128,) * 3, FOLDS, None)
    )
    architecture = default_architecture(shape.cells, hidden, readout, options)
    count = options.members or count
    architecture.check_memory(copies=5 * count)
    if options.batch_size is None:
        options = replace(options, batch_size=batch)
    settings = _settings(rows, options)
    members = []
    for _ in range(count):
        parameters = first_parameters(architecture, readout, rng)
        network = Network.from_parameters(architecture, parameters, int(rng.integers(2**62)))
        members.append(Member(network, settings))
    return members


def _settings(rows: int, options: NetworkOptions) -> Settings:
    """Those of a table, but the warps take the place of dropout and of choosing the best epoch."""
    settings = default_settings("classification", rows, options)
    steps = math.ceil(rows / settings.batch_size) if isinstance(settings.batch_size, int) else 1
    usual = max(_EPOCHS, _FEWEST_STEPS / steps) * _LENGTH_BY_EFFORT[options.effort]
    epochs = options.epochs or math.ceil(usual)
    return replace(settings, epochs=epochs, dropout=options.dropout or 0.0, keep_best=False)
