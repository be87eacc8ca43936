"""The settings that `tune` tries: for each, a ladder of values whose rung 0 is the default."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, TypeAlias

from bouton.ensemble.ensemble import Member
from bouton.ensemble.options import NetworkOptions

Rungs: TypeAlias = tuple[int, ...]
"""A rung of each ladder."""

# Factors on the default, except for layers (added to it), dropout and activation.
_VALUES: dict[str, dict[int, Any]] = {
    "layers": {-1: -1, 0: 0, 1: 1, 2: 2, 3: 4},
    "width": {-1: 0.5, 0: 1, 1: 1.5, 2: 2, 3: 3, 4: 4},
    "activation": {0: None, 1: "relu"},
    "epochs": {-2: 0.25, -1: 0.5, 0: 1, 1: 2, 2: 4, 3: 8},
    "learning_rate": {-3: 0.1, -2: 0.25, -1: 0.5, 0: 1, 1: 2, 2: 4},
    "dropout": {-2: 0.0, -1: 0.04, 0: None, 1: 0.22, 2: 0.35, 3: 0.5},
    "weight_decay": {-2: 0, -1: 0.25, 0: 1, 1: 3, 2: 10},
}
# The harm to expect of a rung down and of a rung up, before any trial, against the usual size of
# an effect. As training keeps its best epoch, too little of a network hurts more than too much.
HARMS = (0.5, 0.0), (0.4, 0.0), (0.0, 0.1), (0.3, 0.0), (0.15, 0.15), (0.1, 0.15), (0.05, 0.1)
_OPTIONS = {"layers": "hidden", "width": "hidden"}
# What a row costs beside its weights, such as for its look-ups and its loss, counted in weights.
OVERHEAD = 8_000


@dataclass(frozen=True)
class Ladders:
    given: NetworkOptions
    """What the user has set stays as it is."""
    usual: Member
    """The recipe's first member, whose settings the factors apply to."""
    _works: dict[Rungs, float] = field(default_factory=dict, init=False)

    @property
    def default(self) -> Rungs:
        return (0,) * len(_VALUES)

    @property
    def ends(self) -> dict[str, tuple[int, int]]:
        """Each ladder's lowest and highest rung."""
        ends = {name: (min(values), max(values)) for name, values in _VALUES.items()}
        is_set = {name: getattr(self.given, _OPTIONS.get(name, name)) is not None for name in ends}
        return {name: (0, 0) if is_set[name] else ends[name] for name in ends}

    def changes(self, rungs: Rungs) -> dict[str, Any]:
        """Options of `train`. One at rung 0 is left out, so each kind of member keeps its own."""
        moved = {
            name: _VALUES[name][rung] for name, rung in zip(_VALUES, rungs, strict=True) if rung
        }
        changes: dict[str, Any] = {}
        if "layers" in moved or "width" in moved:
            hidden = self.usual.network.architecture.sizes[1:-1]
            width, layers = round(hidden[0] * moved.pop("width", 1)), moved.pop("layers", 0)
            changes["hidden"] = ",".join([str(width)] * max(len(hidden) + layers, 1))
        for name, value in moved.items():
            if name == "epochs":
                value = max(round(value * self.usual.settings.epochs), 1)
            elif name in ("learning_rate", "weight_decay"):
                value = float(f"{value * getattr(self.usual.settings, name):.2g}")
            changes[name] = value
        return changes

    def options(self, rungs: Rungs) -> NetworkOptions:
        return replace(self.given, **self.changes(rungs))

    def work(self, rungs: Rungs) -> float:
        """About how many times the default's time these settings take."""
        if rungs not in self._works:
            self._works[rungs] = self._work(rungs)
        return self._works[rungs]

    def _work(self, rungs: Rungs) -> float:
        options, widths = self.options(rungs), self.usual.network.architecture.widths
        own = widths[0], *options.hidden_sizes(default=widths[1:-1]), widths[-1]
        size, usual = (sum(a * b for a, b in pairwise(sizes)) + OVERHEAD for sizes in (own, widths))
        epochs = self.usual.settings.epochs
        return size / usual * (options.epochs or epochs) / epochs
