"""The default networks for a table, as a rule of its shape. docs/model.md has the reasons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import NamedTuple, Self

import numpy as np

from bouton.compute.processor import HAS_FAST_BF16
from bouton.core.arrays import Floats, Ints
from bouton.core.checks import one_of
from bouton.ensemble.ensemble import Member
from bouton.ensemble.folds import FOLDS
from bouton.ensemble.options import NetworkOptions
from bouton.network.architecture import EMBEDDING_DIM, Architecture
from bouton.network.kernels.activations import HIDDEN_ACTIVATIONS
from bouton.network.network import Network
from bouton.network.run import Run
from bouton.network.settings import RateMultipliers, Settings
from bouton.objectives.head import OUTPUTS, OutputHead
from bouton.preprocessing.encoders.learning import Detail
from bouton.preprocessing.encoding import Encoding


class Kind(NamedTuple):
    """One way to build and train a member. Kinds err differently, so their mean errs less."""

    hidden: tuple[int, ...] = (128, 128)
    activation: str = "silu"
    frequency: float = 1.0
    """About how many waves a curve starts with, from end to end."""
    amplitude: float = 1.0
    curve_pace: float = 0.02
    weight_size: float = 1.0
    bias_size: float = 0.5
    rate_share: float = 1.0
    dropout: float = 0.1
    input_dropout: float = 0.0
    largest_batch: int = 256


_PLAIN = Kind()
_SMOOTH = Kind((128, 128), "silu", 0.4, 0.7, 0.003, 1.5, 1.0, dropout=0.15, largest_batch=128)
_DEEP = Kind((96,) * 4, curve_pace=0.01, rate_share=0.7, dropout=0.05, largest_batch=128)
_NOISY = Kind(frequency=1.5, curve_pace=0.01, input_dropout=0.08)
_KINKED = Kind((128,) * 3, "relu", 0.7, 1.0, 0.005, 1.0, 1.0, rate_share=0.7, largest_batch=128)
_FINE = Kind(frequency=3.5, amplitude=1.3, curve_pace=0.01, dropout=0.05, input_dropout=0.04)
# The encores' kinds, and their lengths as multiples of the scouts' best epoch. A schedule that
# ends in a low rate can run longer than the best stretch of a longer one, and a mean of members
# gains from some that have learned too closely.
_ENCORES = (
    *((_DEEP, 1.4), (_NOISY, 2.5), (_KINKED, 1.8), (_FINE, 1.5), (_DEEP, 1.4)),
    *((_KINKED, 1.4), (_SMOOTH, 2.5), (_DEEP, 1.8), (_PLAIN, 1.4), (_KINKED, 1.4)),
)


class Effort(NamedTuple):
    members: int
    length: float = 1.0
    width: float = 1.0


_EFFORTS = {"low": Effort(5, length=0.5), "medium": Effort(15), "high": Effort(25, width=1.5)}
# The scouts' usual share of the time, which is what they get of a time limit.
SCOUTS_TIME = 0.3
# Where one class has more than this share of the rows, the others count as rare.
_LOPSIDED = 0.95


def encoding_detail(columns: int) -> Detail:
    # Curves make the first layer five times as wide, which a very wide table cannot pay for.
    return Detail() if columns <= 250 else Detail(bins=0)


@dataclass(frozen=True)
class TableRecipe:
    encoding: Encoding
    options: NetworkOptions
    rng: np.random.Generator
    table_rows: int | None = None
    """Where the lesson is only a sample: how many rows the members really train on."""
    useful: Sequence[Ints] = ()
    """For each fold, the only columns that its members read. None given, they read all."""

    @property
    def count(self) -> int:
        return self.options.members or _EFFORTS[self.options.effort].members

    @property
    def encore_count(self) -> int:
        return max(self.count - FOLDS, 0)

    def narrowed(self, useful: Sequence[Ints]) -> Self:
        """To start again, in the time that the first scouts have left."""
        seconds = self.options.seconds and self.options.seconds * (1 - SCOUTS_TIME)
        return replace(self, useful=useful, options=replace(self.options, seconds=seconds))

    def scouts(self, readout: OutputHead, rows: int, count: int | None = None) -> list[Member]:
        """One for each fold. Each is to train on about this many rows."""
        options = self.options
        if options.seconds and self.encore_count:
            options = replace(options, seconds=options.seconds * SCOUTS_TIME)
        numbers = range(count or self.count - self.encore_count)
        return [self._member(_SMOOTH, readout, rows, options, number) for number in numbers]

    def encores(self, readout: OutputHead, rows: int, runs: Sequence[Run]) -> list[Member]:
        """The other members, to train for as long as the scouts' `runs` showed to be good."""
        options = self.options
        if not (best := float(np.mean([run.kept_epoch for run in runs]))):
            return []
        seconds = options.seconds and options.seconds * (1 - SCOUTS_TIME)
        members = []
        for number, (kind, times) in enumerate(islice(cycle(_ENCORES), self.encore_count)):
            epochs = min(math.ceil(best * times), options.epochs or math.inf)
            own = replace(options, epochs=int(epochs), seconds=seconds)
            members.append(self._member(kind, readout, rows, own, number))
        return members

    def _member(
        self, kind: Kind, readout: OutputHead, rows: int, options: NetworkOptions, number: int
    ) -> Member:
        encoding, rng, effort = self.encoding, self.rng, _EFFORTS[options.effort]
        columns = self.useful[number % FOLDS] if self.useful else np.arange(len(encoding.columns))
        # Among many columns each is more likely noise, or said again by another.
        crowding = 0.1 * min(max(len(columns) - 20, 0) / 30, 1)
        kind = kind._replace(input_dropout=kind.input_dropout + crowding)
        hidden = tuple(round(size * effort.width) for size in kind.hidden)
        plain = default_architecture(encoding.width, hidden, readout, options, kind.activation)
        architecture = replace(plain, embeddings=encoding.curves, learned_scales=True)
        architecture.check_memory(copies=5 * self.count)
        parameters = first_parameters(architecture, readout, rng, kind.weight_size, kind.bias_size)
        if encoding.curves:
            parameters["curves"] = kind.amplitude * _first_curves(encoding, kind.frequency, rng)
        # With neither gain nor weights an input has no gradient, and so stays unread.
        unread = encoding.unread(columns)
        parameters["gains.0"][unread] = parameters["weights.1"][unread] = 0
        parameters["weights.1"] /= math.sqrt(1 - unread.mean())
        network = Network.from_parameters(architecture, parameters, int(rng.integers(2**62)))
        settings = default_settings(readout.task, self.table_rows or rows, options, kind)
        if options.epochs is None:
            epochs = math.ceil(settings.epochs * effort.length)
            settings = replace(settings, epochs=epochs, patience=max(epochs // 2, 5))
        if readout.task == "classification" and readout.neutral.max() > math.log(_LOPSIDED):
            settings = _for_rare_classes(settings, options)
        if options.precision == "auto" and HAS_FAST_BF16:
            settings = replace(settings, precision="bf16")
        return Member(network, settings)


def _for_rare_classes(settings: Settings, options: NetworkOptions) -> Settings:
    """A batch needs several rare rows, and log loss soonest shows that they are memorised."""
    if options.batch_size is None and isinstance(settings.batch_size, int):
        settings = replace(settings, batch_size=3 * settings.batch_size)
    return replace(settings, best_by="loss")


def default_architecture(
    inputs: int,
    usual_hidden: tuple[int, ...],
    readout: OutputHead,
    options: NetworkOptions,
    usual_activation: str = "silu",
) -> Architecture:
    hidden = options.hidden_sizes(default=usual_hidden)
    activation = one_of("activation", options.activation or usual_activation, HIDDEN_ACTIVATIONS)
    return Architecture(
        (inputs, *hidden, len(readout.neutral)),
        (*[activation] * len(hidden), OUTPUTS[readout.task]),
    )


def first_parameters(
    architecture: Architecture,
    readout: OutputHead,
    rng: np.random.Generator,
    weight_size: float = 1.0,
    bias_size: float = 0.0,
) -> dict[str, Floats]:
    parameters = {}
    for name, shape in architecture.shapes.items():
        if name.startswith("weights"):
            parameters[name] = rng.standard_normal(shape) * (weight_size / math.sqrt(shape[0]))
        elif name.startswith("biases") and bias_size:
            parameters[name] = rng.standard_normal(shape) * bias_size
        else:
            parameters[name] = np.ones(shape) if name.startswith("gains") else np.zeros(shape)
    # A new network gives the usual answer, and training has to earn any other.
    last = len(architecture.activations)
    parameters[f"weights.{last}"] *= 0
    parameters[f"biases.{last}"] = readout.neutral
    return parameters


def _first_curves(encoding: Encoding, frequency: float, rng: np.random.Generator) -> Floats:
    """A number's curve starts as random waves; a label's point starts as that of no label."""
    curves = []
    for step in encoding.steps:
        if step.kind == "curve":
            along = np.linspace(-0.5, 0.5, step.points)[:, None]
            turns = frequency * np.abs(rng.standard_normal(EMBEDDING_DIM)) * along + rng.random(
                EMBEDDING_DIM
            )
            waves = np.cos(2 * np.pi * turns)
            curves.append(waves - waves.sum(axis=0) / len(waves))
        elif step.kind == "level":
            curves.append(np.zeros((step.points, EMBEDDING_DIM)))
    return np.concatenate(curves)


def default_settings(
    task: str, rows: int, options: NetworkOptions, kind: Kind = _PLAIN
) -> Settings:
    adam = options.optimizer in (None, "adam")
    batch = options.batch_size
    if batch is None:  # Equal batches, as a short last one makes a noisy step.
        largest = min(max(kind.largest_batch, rows / 500), 1024)
        steps = math.ceil(rows / min(max(rows / 16, 32), largest))
        batch = math.ceil((rows + 2) / steps)
    steps = math.ceil(rows / batch) if isinstance(batch, int) and batch > 0 else 1
    # Past some ten thousand rows, a pass more teaches ever less.
    epochs = max(math.ceil(48 * min(1, (12_000 / rows) ** 0.5)), 4, math.ceil(1200 / steps))
    rate = (0.1 if task == "regression" else 0.04) * kind.rate_share if adam else 0.01
    multipliers = RateMultipliers(
        True, biases=0.1, input_scale=6, parametric_activation=0.1, embeddings=kind.curve_pace
    )
    return Settings(
        epochs=options.epochs or epochs,
        batch_size=batch,
        loss="squared" if task == "regression" else "cross_entropy",
        optimizer=options.optimizer or "adam",
        learning_rate=options.learning_rate or rate,
        momentum=0.9 if options.momentum is None else options.momentum,
        variance_momentum=0.95,
        schedule="cosine",
        warmup=0.05,
        dropout=kind.dropout if options.dropout is None else options.dropout,
        input_dropout=0.0 if options.dropout == 0 else kind.input_dropout,
        weight_decay=0.02 if options.weight_decay is None else options.weight_decay,
        fade=True,
        precision=options.precision,
        rate_multipliers=multipliers if adam else RateMultipliers(),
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
