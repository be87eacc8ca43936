"""`Ensemble`: members whose logits are averaged, and the head that makes a prediction of those."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np

from bouton.compute.threads import run_round_robin, thread_count
from bouton.core.arrays import Floats, Floats32
from bouton.ensemble.members.base import Member
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.members.registry import FAMILIES
from bouton.export.graph import Value
from bouton.files.model_file import Saved, nest, unnest
from bouton.network.network import Network
from bouton.objectives.head import OutputHead
from bouton.preprocessing.base import Inputs

_ROWS_A_SLICE = 4096


@dataclass(frozen=True)
class Ensemble:
    members: tuple[Member, ...]
    head: OutputHead

    @property
    def networks(self) -> list[Network]:
        """Those among the members. The first member is always one."""
        return [member.network for member in self.members if isinstance(member, NetworkMember)]

    def with_networks(self, networks: Iterable[Network]) -> Self:
        """A copy with these in place of its `networks`."""
        new = map(NetworkMember, networks)
        members = [next(new) if isinstance(m, NetworkMember) else m for m in self.members]
        return replace(self, members=tuple(members))

    @property
    def parameter_count(self) -> int:
        return sum(member.parameter_count for member in self.members)

    def member_logits(self, inputs: Floats32) -> Floats32:
        """logits[member, row, output]."""
        if len(self._families) == 1:
            return self._families[0](inputs)
        return np.concatenate([stacked(inputs) for stacked in self._families])

    @cached_property
    def _families(self) -> list[Callable[[Floats32], Floats32]]:
        families = (list(own) for _, own in groupby(self.members, type))
        return [own[0].stacked_logits(own) for own in families]

    def logits(self, inputs: Inputs, threads: int | None = 1) -> Floats:
        """The members' mean logits[row, output]."""
        if 0 < len(inputs) <= _ROWS_A_SLICE:
            return self.mean(self.member_logits(inputs[:]))
        means = np.empty((len(inputs), self.head.outputs))
        starts = range(0, len(inputs), _ROWS_A_SLICE)

        def fill(starts: range) -> Iterator[None]:
            for start in starts:
                rows = slice(start, start + _ROWS_A_SLICE)
                means[rows] = self.mean(self.member_logits(inputs[rows]))
                yield

        count = thread_count(threads)
        run_round_robin((fill(starts[thread::count]) for thread in range(count)), count)
        return means

    def mean(self, logits: Floats32) -> Floats:
        # In the members' order, so that a row gets the same bits alone as among others.
        return np.asarray(np.add.accumulate(logits, dtype=np.float64)[-1] / len(logits))

    def predict(self, inputs: Inputs, threads: int | None = 1) -> Floats:
        return self.head.predict(self.logits(inputs, threads))

    def logits_onnx(self, inputs: Value) -> Value:
        first, *others = (member.to_onnx(inputs).astype(np.float64) for member in self.members)
        return sum(others, first) / len(self.members)

    def to_saved(self) -> Saved:
        members, arrays = [], dict[str, Any]()
        for number, member in enumerate(self.members):
            saved = member.to_saved()
            is_default = isinstance(member, NetworkMember)
            members.append(saved.facts if is_default else {**saved.facts, "family": member.family})
            arrays |= nest(f"member{number}", saved.arrays)
        return Saved("ensemble", {"readout": self.head.to_json(), "members": members}, arrays)

    @classmethod
    def from_saved(cls, saved: Saved, width: int, embeddings: tuple[int, ...]) -> Self:
        head, members = OutputHead.from_json(saved.facts["readout"]), []
        for number, facts in enumerate(saved.facts["members"]):
            family = facts.get("family", NetworkMember.family)
            own = Saved(family, facts, unnest(f"member{number}", saved.arrays))
            members.append(FAMILIES[family].from_saved(own))
        if not members or not all(m.accepts(width, embeddings, head.outputs) for m in members):
            raise ValueError("the members do not fit the encoding")
        return cls(tuple(members), head)
