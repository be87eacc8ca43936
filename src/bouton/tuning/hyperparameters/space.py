"""The search space of `tune`: an ordered grid for each hyperparameter, with the default at 0."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from bouton.ensemble.options import NetworkOptions

Config: TypeAlias = tuple[int, ...]
"""A configuration: an index into each grid."""


class Hyperparameter(NamedTuple):
    grid: dict[int, Any]
    prior_slopes: tuple[float, float]
    """The rise in error to expect of a step down and of a step up, relative to a typical effect."""


# Grids hold factors on the default, except for layers (added to it), dropout and activation.
# The priors are lopsided because, with early stopping, too small a network hurts more than too big.
HYPERPARAMETERS = {
    "layers": Hyperparameter({-1: -1, 0: 0, 1: 1, 2: 2, 3: 4}, (0.5, 0.0)),
    "width": Hyperparameter({-1: 0.5, 0: 1, 1: 1.5, 2: 2, 3: 3, 4: 4}, (0.4, 0.0)),
    "activation": Hyperparameter({0: None, 1: "relu"}, (0.0, 0.1)),
    "epochs": Hyperparameter({-2: 0.25, -1: 0.5, 0: 1, 1: 2, 2: 4, 3: 8}, (0.3, 0.0)),
    "learning_rate": Hyperparameter({-3: 0.1, -2: 0.25, -1: 0.5, 0: 1, 1: 2, 2: 4}, (0.15, 0.15)),
    "dropout": Hyperparameter({-2: 0.0, -1: 0.04, 0: None, 1: 0.22, 2: 0.35, 3: 0.5}, (0.1, 0.15)),
    "weight_decay": Hyperparameter({-2: 0, -1: 0.25, 0: 1, 1: 3, 2: 10}, (0.05, 0.1)),
}
_OPTIONS = {"layers": "hidden", "width": "hidden"}
DEFAULT: Config = (0,) * len(HYPERPARAMETERS)
# The cost of a row beside its weights, such as for look-ups and the loss, counted in weights.
ROW_OVERHEAD = 8_000


class Defaults(NamedTuple):
    """What `train` would use on this table."""

    widths: tuple[int, ...]
    """Of every layer, with the inputs after their embedding."""
    epochs: int
    learning_rate: float
    weight_decay: float


@dataclass(frozen=True)
class HyperparameterSpace:
    given: NetworkOptions
    """What the user has set is not searched."""
    defaults: Defaults
    _costs: dict[Config, float] = field(default_factory=dict, init=False)

    @property
    def bounds(self) -> list[tuple[int, int]]:
        """Each hyperparameter's lowest and highest index."""
        return [
            (min(grid), max(grid))
            if getattr(self.given, _OPTIONS.get(name, name)) is None
            else (0, 0)
            for name, (grid, _) in HYPERPARAMETERS.items()
        ]

    def changes(self, config: Config) -> dict[str, Any]:
        """Options of `train`. Defaults are left out, so that each kind of member keeps its own."""
        indices = zip(HYPERPARAMETERS, config, strict=True)
        moved = {name: HYPERPARAMETERS[name].grid[index] for name, index in indices if index}
        changes: dict[str, Any] = {}
        if "layers" in moved or "width" in moved:
            hidden = self.defaults.widths[1:-1]
            width, layers = round(hidden[0] * moved.pop("width", 1)), moved.pop("layers", 0)
            changes["hidden"] = ",".join([str(width)] * max(len(hidden) + layers, 1))
        for name, value in moved.items():
            if name == "epochs":
                value = max(round(value * self.defaults.epochs), 1)
            elif name in ("learning_rate", "weight_decay"):
                value = float(f"{value * getattr(self.defaults, name):.2g}")
            changes[name] = value
        return changes

    def options(self, config: Config) -> NetworkOptions:
        return replace(self.given, **self.changes(config))

    def relative_cost(self, config: Config) -> float:
        """An estimate of its training time, over the default's."""
        if config not in self._costs:
            options, (widths, epochs, *_) = self.options(config), self.defaults
            own = widths[0], *options.hidden_sizes(default=widths[1:-1]), widths[-1]
            size = _row_cost(own) / _row_cost(widths)
            self._costs[config] = size * (options.epochs or epochs) / epochs
        return self._costs[config]


def _row_cost(widths: tuple[int, ...]) -> int:
    return sum(inputs * outputs for inputs, outputs in pairwise(widths)) + ROW_OVERHEAD
