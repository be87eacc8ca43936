"""What `optimize` aims at, as a cost for each row of cells."""

import math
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
from bouton.objectives.head import OutputHead

# Many inputs give a wanted value. This much caution picks one where the members agree.
_TIE_BREAK = 0.05


class Opinions(NamedTuple):
    """Answers to some rows. Numbers are not held to the range of training, as the model's are:
    that would level the peaks, and make members seem to agree there.
    """

    joint: Floats
    members: Floats
    """members[member, row]."""


@dataclass(frozen=True)
class Goal:
    model: Model
    kind: str
    output: int
    wanted: float | None
    caution: float
    threads: int = 1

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
            if model.task != "regression" and not 0 <= float(wanted) <= 1:
                raise InputError(f"wanted is a probability, from 0 to 1, not {wanted}.")
            wanted = float(wanted)
        caution = not_negative("caution", caution)
        return cls(model, kinds[0], _output(model, of), wanted, caution, threads)

    @property
    def name(self) -> str:
        target = self.model.target
        if target.task == "classification":
            return f"{target.names[0]} = {target.classes[0][self.output]}"
        name = target.names[self.output]
        return name if target.task == "regression" else f"{name} = {target.classes[self.output][1]}"

    @cached_property
    def _unbounded(self) -> OutputHead:
        return replace(self.model.ensemble.readout, low=np.array(-np.inf), high=np.array(np.inf))

    def opinions(self, cells: Floats) -> Opinions:
        ensemble, inputs = self.model.ensemble, self.model.intake.encoding.inputs(cells)
        sums = np.array([own.forward(inputs, True, self.threads) for own in ensemble.networks])
        both = np.concatenate([ensemble.mean(sums)[None], sums], dtype=float)
        estimates = self._unbounded.estimates(both)[..., self.output]
        return Opinions(estimates[0], estimates[1:])

    def costs(self, cells: Floats, break_ties: bool = True) -> Floats:
        joint, members = self.opinions(cells)
        if self.wanted is None:
            miss, caution = -joint if self.kind == "maximize" else joint, self.caution
        else:
            miss, caution = np.abs(joint - self.wanted), max(self.caution, _TIE_BREAK * break_ties)
        return miss + caution * members.std(axis=0) if caution else miss


def _output(model: Model, of: Any) -> int:
    target = model.target
    if of is None:
        if target.outputs == 1 or target.positive is not None:
            return target.outputs - 1
        noun = "class" if target.task == "classification" else "target"
        choices = listed(model.classes or target.names)
        raise InputError(f"Say with --of which {noun} is meant: {choices}.")
    if target.task == "classification":
        return target.index_of(of, "--of")
    if not (found := match_names([str(of)], target.names)):
        raise InputError(f"The model does not predict {of!r}. {suggestion(of, target.names)}")
    return target.names.index(found[str(of)])
