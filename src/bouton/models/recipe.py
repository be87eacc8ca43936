"""The default networks for a table, as a rule of its shape. docs/model.md has the reasons."""

import math
from dataclasses import replace

import numpy as np

from bouton.columns.encoding import Encoding
from bouton.columns.learning import Detail
from bouton.compute.memory import QUAD
from bouton.core.checks import one_of
from bouton.models.ensemble import Member
from bouton.models.options import NetworkOptions
from bouton.models.readout import OUTPUTS, Readout
from bouton.models.target import Reals
from bouton.network.architecture import Architecture
from bouton.network.network import Network
from bouton.network.settings import Paces, Settings

_ACTIVATIONS = ("silu", "relu", "tanh", "sigmoid", "linear")
# How many waves a member's curves start with, from end to end.
_FREQUENCIES = (1.5, 0.7, 3.0, 0.3, 6.0)


def encoding_detail(rows: int, columns: int) -> Detail:
    # Curves make the first layer five times as wide, which a very wide table cannot pay for.
    return Detail() if columns <= 250 else Detail(bins=0)


def default_members(
    encoding: Encoding,
    readout: Readout,
    rows: int,
    options: NetworkOptions,
    rng: np.random.Generator,
) -> list[Member]:
    """Untrained members, each of which is to train on about this many rows."""
    plain = default_architecture(encoding.width, (128, 128, 128), readout, options)
    architecture = replace(plain, curves=encoding.curves, gains=True)
    count = options.members or 5
    architecture.require_room(copies=5 * count)
    settings = default_settings(readout.task, rows, options)
    members = []
    for number in range(count):
        parameters = first_parameters(architecture, readout, rng)
        if encoding.curves:
            parameters["curves"] = _first_curves(encoding, _FREQUENCIES[number % 5], rng)
        network = Network.from_parameters(architecture, parameters, int(rng.integers(2**62)))
        members.append(Member(network, settings))
    return members


def default_architecture(
    inputs: int, usual_hidden: tuple[int, ...], readout: Readout, options: NetworkOptions
) -> Architecture:
    hidden = options.hidden_sizes(default=usual_hidden)
    activation = one_of("activation", options.activation or "silu", _ACTIVATIONS)
    return Architecture(
        (inputs, *hidden, len(readout.neutral)),
        (*[activation] * len(hidden), OUTPUTS[readout.task]),
    )


def first_parameters(
    architecture: Architecture, readout: Readout, rng: np.random.Generator
) -> dict[str, Reals]:
    parameters = {}
    for name, shape in architecture.shapes.items():
        if name.startswith("weights"):
            parameters[name] = rng.standard_normal(shape) / math.sqrt(shape[0])
        else:
            parameters[name] = np.ones(shape) if name.startswith("gains") else np.zeros(shape)
    # A new network gives the usual answer, and training has to earn any other.
    last = len(architecture.activations)
    parameters[f"weights.{last}"] *= 0
    parameters[f"biases.{last}"] = readout.neutral
    return parameters


def _first_curves(encoding: Encoding, frequency: float, rng: np.random.Generator) -> Reals:
    """A number's curve starts as random waves; a label's point starts as that of no label."""
    curves = []
    for step in encoding.steps:
        if step.kind == "curve":
            along = np.linspace(-0.5, 0.5, step.points)[:, None]
            turns = frequency * np.abs(rng.standard_normal(QUAD)) * along + rng.random(QUAD)
            waves = np.cos(2 * np.pi * turns)
            curves.append(waves - waves.mean(axis=0))
        elif step.kind == "level":
            curves.append(np.zeros((step.points, QUAD)))
    return np.concatenate(curves)


def default_settings(task: str, rows: int, options: NetworkOptions) -> Settings:
    adam = options.optimizer in (None, "adam")
    batch = options.batch_size
    if batch is None:  # Equal batches, as a short last one makes a noisy step.
        steps = math.ceil(rows / min(max(rows / 16, 32), 256))
        batch = math.ceil((rows + 2) / steps)
    steps = math.ceil(rows / batch) if isinstance(batch, int) and batch > 0 else 1
    rate = (0.1 if task == "regression" else 0.04) if adam else 0.01
    return Settings(
        epochs=options.epochs or max(48, math.ceil(1200 / steps)),
        batch_size=batch,
        loss="squared" if task == "regression" else "cross_entropy",
        optimizer=options.optimizer or "adam",
        learning_rate=options.learning_rate or rate,
        momentum=0.9 if options.momentum is None else options.momentum,
        variance_momentum=0.95,
        schedule="cosine",
        warmup=0.05,
        dropout=0.1 if options.dropout is None else options.dropout,
        weight_decay=0.02 if options.weight_decay is None else options.weight_decay,
        fade=True,
        precision=options.precision,
        paces=Paces(True, biases=0.1, input_gains=6, gains=0.1, curves=0.02) if adam else Paces(),
        keep_best=True,
        best_by="error",
        seconds=options.seconds,
    )


def steady_settings(task: str, rows: int, options: NetworkOptions) -> Settings:
    """For one pass that more may follow, where no schedule can know the end."""
    settings = default_settings(task, rows, options)
    rate = options.learning_rate or (settings.learning_rate or 0) / 4
    return replace(
        settings, epochs=1, learning_rate=rate, schedule="constant", warmup=0, fade=False
    )
