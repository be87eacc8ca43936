"""The objective function of `optimize`: a cost for each row of cells.

Of `optimize`, only this module asks the ensemble's members for their predictions.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.checks import not_negative
from bouton.core.errors import InputError, listed, suggestion
from bouton.files.inference.names import match_names
from bouton.model.model import Model
from bouton.objectives.head import OutputHead, exposed
from bouton.preprocessing.table import table_preprocessor
from bouton.tuning.inputs.domains import Domain, model_cells

# Many inputs give a wanted value. This much caution picks one where the members agree.
_TIE_BREAK = 0.05


class EnsemblePrediction(NamedTuple):
    """Not clipped to the targets' bounds: that would flatten the peaks, and hide disagreement."""

    mean: Floats
    members: Floats
    """members[member, row], of those that have weight."""
    weights: Floats

    @property
    def disagreement(self) -> Floats:
        """The members' weighted standard deviation, for each row."""
        deviations = self.members - np.average(self.members, axis=0, weights=self.weights)
        return np.sqrt(np.average(deviations**2, axis=0, weights=self.weights))


@dataclass(frozen=True)
class Goal:
    model: Model
    kind: str
    output: int
    wanted: float | None
    caution: float
    threads: int = 1
    domains: Sequence[Domain] = ()

    @classmethod
    def checked(
        cls,
        model: Model,
        maximize: bool,
        minimize: bool,
        wanted: Any,
        of: Any,
        caution: float,
        threads: int,
    ) -> Self:
        asked = {"maximize": maximize, "minimize": minimize, "wanted": wanted is not None}
        if len(kinds := [kind for kind in asked if asked[kind]]) != 1:
            raise InputError("Give one goal: --maximize, --minimize or --wanted VALUE.")
        if wanted is not None:
            if not isinstance(wanted, Real) or not math.isfinite(wanted):
                raise InputError(f"wanted must be a number, not {wanted!r}. A class goes in --of.")
            if not model.target.objective.numeric and not 0 <= float(wanted) <= 1:
                raise InputError(f"wanted is a probability, from 0 to 1, not {wanted}.")
            wanted = float(wanted)
        caution = not_negative("caution", caution)
        return cls(model, kinds[0], _output_index(model, of), wanted, caution, threads)

    @property
    def name(self) -> str:
        target = self.model.target
        if target.objective.exclusive:
            return f"{target.names[0]} = {target.classes[0][self.output]}"
        name = target.names[self.output]
        return name if target.objective.numeric else f"{name} = {target.classes[self.output][1]}"

    @property
    def limits(self) -> tuple[float, float]:
        """The range that the model clips its prediction to, for each unit of any exposure."""
        head = self.model.ensemble.head
        return head.low[self.output], head.high[self.output]

    @property
    def seen(self) -> tuple[float, float]:
        """The range of the target in training."""
        if trends := self.model.trends:
            return trends.seen[0][self.output], trends.seen[1][self.output]
        return self.limits

    @cached_property
    def _unclipped_head(self) -> OutputHead:
        return replace(self.model.ensemble.head, low=np.array(-np.inf), high=np.array(np.inf))

    def predict(self, cells: Floats) -> EnsemblePrediction:
        encoding = table_preprocessor(self.model.intake).encoding
        cells = model_cells(encoding, self.domains, cells)
        ensemble, inputs = self.model.ensemble, encoding.inputs(cells)
        logits = np.array([member.logits(inputs, self.threads) for member in ensemble.members])
        both = np.concatenate([ensemble.mean(logits)[None], logits], dtype=float)
        if trends := self.model.trends:
            both = trends.extended(both, cells)
        predicted = exposed(self._unclipped_head.predict(both), self.model.exposure(cells))
        predicted = predicted[..., self.output]
        counts = ensemble.shares > 0
        return EnsemblePrediction(predicted[0], predicted[1:][counts], ensemble.shares[counts])

    def costs(self, cells: Floats, break_ties: bool = True) -> Floats:
        mean = (predicted := self.predict(cells)).mean
        if self.wanted is None:
            cost, caution = -mean if self.kind == "maximize" else mean, self.caution
        else:
            cost, caution = np.abs(mean - self.wanted), max(self.caution, _TIE_BREAK * break_ties)
        return cost + caution * predicted.disagreement if caution else cost


def _output_index(model: Model, of: Any) -> int:
    target = model.target
    if of is None:
        if target.positive is not None:
            return target.positive_index
        if target.outputs == 1:
            return 0
        noun = "class" if target.objective.exclusive else "target"
        choices = listed(target.output_names)
        raise InputError(f"Say with --of which {noun} is meant: {choices}.")
    if target.objective.exclusive:
        return target.index_of(of, "--of")
    if not (found := match_names([str(of)], target.names)):
        raise InputError(f"The model does not predict {of!r}. {suggestion(of, target.names)}")
    return target.names.index(found[str(of)])
