"""The default networks' hyperparameters, as a rule of the data's shape.

They start from RealMLP's (Holzmüller et al., 2024), and were then tuned together on the benchmark
tables. docs/model.md says what each part is worth.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from bouton.compute.processor import HAS_FAST_BF16
from bouton.core.arrays import Floats, Ints
from bouton.core.checks import one_of
from bouton.ensemble.members.base import MemberContext
from bouton.ensemble.options import NetworkOptions
from bouton.network.architecture import EMBEDDING_DIM, EMBEDDINGS, INPUT_SCALE, Architecture
from bouton.network.convolution.folding import neutral_normalization
from bouton.network.kernels.activations import HIDDEN_ACTIVATIONS
from bouton.network.network import Network
from bouton.network.settings import RateMultipliers, Settings
from bouton.objectives.base import Objective
from bouton.objectives.head import OutputHead
from bouton.preprocessing.encoding import Encoding


class NetworkConfig(NamedTuple):
    hidden: tuple[int, ...] = (128, 128)
    activation: str = "silu"
    frequency: float = 1.0
    """A number's embedding starts as random cosines, with about this many periods."""
    amplitude: float = 1.0
    embedding_rate: float = 0.02
    """The embeddings' learning-rate multiplier."""
    weight_std: float = 1.0
    """Of the initial weights, over that of LeCun initialisation."""
    bias_std: float = 0.5
    rate_factor: float = 1.0
    dropout: float = 0.1
    input_dropout: float = 0.0
    largest_batch: int = 256


_PLAIN = NetworkConfig()
_SMOOTH = NetworkConfig(
    frequency=0.4,
    amplitude=0.7,
    embedding_rate=0.003,
    weight_std=1.5,
    bias_std=1.0,
    dropout=0.15,
    largest_batch=128,
)
_DEEP = NetworkConfig(
    (96,) * 4, embedding_rate=0.01, rate_factor=0.7, dropout=0.05, largest_batch=128
)
_RELU = NetworkConfig(
    (128,) * 3, "relu", 0.7, embedding_rate=0.005, bias_std=1.0, rate_factor=0.7, largest_batch=128
)
_NOISY = NetworkConfig(frequency=1.5, embedding_rate=0.01, input_dropout=0.08)
_FINE = NetworkConfig(
    frequency=3.5, amplitude=1.3, embedding_rate=0.01, dropout=0.05, input_dropout=0.04
)
# Wider layers are hardly more accurate, and their cost is most of a prediction's.
_STUDENT = NetworkConfig((64, 64), "relu", frequency=1.5, embedding_rate=0.08, dropout=0.0)
_STUDENT_EPOCHS = 30
# Configurations that differ make different errors, which their mean cancels. Each has its epochs as
# a multiple of the first round's best: a schedule that decays to zero can run longer than early
# stopping shows, and a mean gains from members that overfit a little.
_PORTFOLIO = (
    *((_DEEP, 1.4), (_RELU, 1.4), (_PLAIN, 1.4), (_DEEP, 1.4), (_RELU, 1.4)),
    *((_NOISY, 2.5), (_RELU, 2.2), (_FINE, 1.8), (_SMOOTH, 2.5), (_DEEP, 2.0)),
)
# Where one class has more than this share of the rows, the others count as rare.
_IMBALANCED = 0.95
# Training holds the parameters, Adam's two moments, a gradient and the best parameters so far.
TRAINING_COPIES = 5


def early_stopped_networks(context: MemberContext, count: int) -> list[tuple[Network, Settings]]:
    return [_table_network(_SMOOTH, context, number) for number in range(count)]


def fixed_epoch_networks(context: MemberContext) -> list[tuple[Network, Settings]]:
    """To train for as long as the first round's early stopping showed to be good."""
    return _for_fixed_epochs(context, islice(cycle(_PORTFOLIO), context.options.later_members))


def retrained_networks(context: MemberContext) -> list[tuple[Network, Settings]]:
    """The first round again, without early stopping."""
    return _for_fixed_epochs(context, [(_SMOOTH, 1.1)] * len(context.runs))


def _for_fixed_epochs(
    context: MemberContext, portfolio: Iterable[tuple[NetworkConfig, float]]
) -> list[tuple[Network, Settings]]:
    options, networks = context.options, []
    if not (best := float(np.mean([run.kept_epoch for run in context.runs]))):
        return []
    for number, (config, times) in enumerate(portfolio):
        epochs = int(min(math.ceil(best * times), options.epochs or math.inf))
        own = replace(context, options=replace(options, epochs=epochs))
        networks.append(_table_network(config, own, number))
    return networks


def student_network(context: MemberContext, columns: Ints) -> tuple[Network, Settings]:
    """For distillation, whose targets have no noise to overfit. Most options are the teacher's."""
    given = context.options
    options = NetworkOptions(
        epochs=math.ceil(_STUDENT_EPOCHS * given.preset.epochs),
        batch_size=_STUDENT.largest_batch,
        learning_rate=0.05,
        precision=given.precision,
        seconds=given.seconds,
    )
    context = replace(context, options=options)
    settings = _table_settings(_STUDENT, context)
    if context.head.objective.numeric:
        settings = replace(settings, loss="squared", quantile=None, power=None)
    return _initial_network(_STUDENT, context, columns), settings


def _table_network(
    config: NetworkConfig, context: MemberContext, number: int
) -> tuple[Network, Settings]:
    columns = context.columns(number % context.options.folds)
    # Among many columns each is more likely noise, or redundant. So input dropout rises by 0.1
    # between 20 and 50 of them.
    extra_dropout = 0.1 * min(max(len(columns) - 20, 0) / 30, 1)
    config = config._replace(input_dropout=config.input_dropout + extra_dropout)
    return _initial_network(config, context, columns), _table_settings(config, context)


def _initial_network(config: NetworkConfig, context: MemberContext, columns: Ints) -> Network:
    encoding, head, options, rng = context.encoding, context.head, context.options, context.rng
    hidden = tuple(round(size * options.preset.width) for size in config.hidden)
    plain = default_architecture(encoding.width, hidden, head, options, config.activation)
    architecture = replace(plain, embeddings=encoding.embeddings, learned_scales=True)
    architecture.check_memory(copies=TRAINING_COPIES * options.member_count)
    parameters = initial_parameters(architecture, head, rng, config.weight_std, config.bias_std)
    if encoding.embeddings:
        parameters[EMBEDDINGS] = config.amplitude * _initial_embeddings(encoding, config, rng)
    # With neither a scale nor weights an input has no gradient, and so stays unused.
    dropped = ~encoding.mask(columns)
    parameters[INPUT_SCALE][dropped] = parameters["weights.1"][dropped] = 0
    parameters["weights.1"] /= math.sqrt(1 - dropped.mean())
    return Network.from_parameters(architecture, parameters, int(rng.integers(2**62)))


def _table_settings(config: NetworkConfig, context: MemberContext) -> Settings:
    head, options = context.head, context.options
    settings = default_settings(head.objective, context.rows, options, config)
    if options.epochs is None:
        epochs = math.ceil(settings.epochs * options.preset.epochs)
        # A cosine schedule often improves late, so early stopping waits half of it.
        settings = replace(settings, epochs=epochs, patience=max(epochs // 2, 5))
    if head.objective.exclusive and head.prior.max() > math.log(_IMBALANCED):
        # A batch needs several rare rows, and log loss soonest shows that they are memorised.
        settings = replace(settings, best_by="loss")
        if options.batch_size is None and isinstance(settings.batch_size, int):
            settings = replace(settings, batch_size=3 * settings.batch_size)
    multipliers = replace(settings.rate_multipliers, output_layer=head.logit_scale)
    settings = replace(settings, rate_multipliers=multipliers)
    if options.precision == "auto" and HAS_FAST_BF16:
        settings = replace(settings, precision="bf16")
    return settings


def default_architecture(
    inputs: int,
    hidden: tuple[int, ...],
    head: OutputHead,
    options: NetworkOptions,
    activation: str = "silu",
) -> Architecture:
    """The options override `hidden` and `activation`."""
    hidden = options.hidden_sizes(default=hidden)
    activation = one_of("activation", options.activation or activation, HIDDEN_ACTIVATIONS)
    activations = *[activation] * len(hidden), head.objective.activation
    return Architecture((inputs, *hidden, head.outputs), activations)


def initial_parameters(
    architecture: Architecture,
    head: OutputHead,
    rng: np.random.Generator,
    weight_std: float = 1.0,
    bias_std: float = 0.0,
) -> dict[str, np.ndarray]:
    parameters = {}
    for name, shape in architecture.shapes.items():
        if name.startswith("weights"):
            fan_in = math.prod(shape[:-1])
            parameters[name] = rng.standard_normal(shape) * (weight_std / math.sqrt(fan_in))
        elif name.startswith("biases") and bias_std:
            parameters[name] = rng.standard_normal(shape) * bias_std
        else:
            parameters[name] = np.ones(shape) if name.startswith("gains") else np.zeros(shape)
    # A new network predicts the prior, and training has to earn anything else.
    last = len(architecture.activations)
    parameters[f"weights.{last}"] *= 0
    parameters[f"biases.{last}"] = head.prior
    return parameters | neutral_normalization(architecture)


def _initial_embeddings(
    encoding: Encoding, config: NetworkConfig, rng: np.random.Generator
) -> Floats:
    """A number's starts as centred random cosines. Every label's starts at zero."""
    embeddings = []
    for step in encoding.steps:
        if step.kind == "curve":
            position = np.linspace(-0.5, 0.5, step.points)[:, None]
            frequencies = config.frequency * np.abs(rng.standard_normal(EMBEDDING_DIM))
            waves = np.cos(2 * np.pi * (frequencies * position + rng.random(EMBEDDING_DIM)))
            embeddings.append(waves - waves.sum(axis=0) / len(waves))
        elif step.is_embedded:
            embeddings.append(np.zeros((step.points, EMBEDDING_DIM)))
    return np.concatenate(embeddings)


def _batch_size(rows: int, largest: int) -> int:
    """From 16 to 500 updates an epoch, where batches of 32 to 1,024 rows allow that."""
    size = min(max(rows / 16, 32), max(largest, rows / 500), 1024)
    # Equal batches, as a short last one makes a noisy step. Folds differ by a row or two.
    return math.ceil((rows + 2) / math.ceil(rows / size))


def _epochs(rows: int, batch_size: int | str) -> int:
    """48, but fewer past 12,000 rows, where one more teaches ever less; and 1,200 updates."""
    updates = math.ceil(rows / batch_size) if isinstance(batch_size, int) else 1
    return max(math.ceil(48 * min(1, (12_000 / rows) ** 0.5)), 4, math.ceil(1200 / updates))


def default_settings(
    objective: Objective, rows: int, options: NetworkOptions, config: NetworkConfig = _PLAIN
) -> Settings:
    batch_size = options.batch_size or _batch_size(rows, config.largest_batch)
    rate, multipliers = 0.01, RateMultipliers()
    if options.optimizer in (None, "adam"):
        # These rates look high because each layer's is divided by the root of its inputs. The
        # input scales learn fast, to act as a soft feature selection.
        rate = (0.1 if objective.numeric else 0.04) * config.rate_factor
        multipliers = RateMultipliers(
            by_fan_in=True,
            biases=0.1,
            input_scale=6,
            parametric_activation=0.1,
            embeddings=config.embedding_rate,
        )
    return Settings(
        epochs=options.epochs or _epochs(rows, batch_size),
        batch_size=batch_size,
        **objective.network_settings,
        optimizer=options.optimizer or "adam",
        learning_rate=options.learning_rate or rate,
        momentum=0.9 if options.momentum is None else options.momentum,
        variance_momentum=0.95,  # Adam's usual 0.999 adapts too slowly for so few updates.
        schedule="cosine",
        warmup=0.05,
        dropout=config.dropout if options.dropout is None else options.dropout,
        input_dropout=0.0 if options.dropout == 0 else config.input_dropout,
        weight_decay=0.02 if options.weight_decay is None else options.weight_decay,
        fade=True,
        precision=options.precision,
        rate_multipliers=multipliers,
        keep_best=True,
        best_by=objective.stops_by,
        seconds=options.seconds,
    )


def online_settings(objective: Objective, rows: int, options: NetworkOptions) -> Settings:
    """For one pass that more may follow: a constant rate, a quarter of the schedule's peak."""
    settings = default_settings(objective, rows, options)
    rate = options.learning_rate or (settings.learning_rate or 0) / 4
    return replace(
        settings, epochs=1, learning_rate=rate, schedule="constant", warmup=0, fade=False
    )
