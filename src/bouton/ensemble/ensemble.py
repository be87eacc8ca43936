"""`Ensemble`: members whose logits are weighed, and the head that makes a prediction of those."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise, repeat
from typing import Any, Self

import numpy as np

from bouton.compute.threads import run_round_robin, thread_count
from bouton.core.arrays import Bools, Floats, Floats32, Ints
from bouton.ensemble.members.base import Member
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.members.registry import FAMILIES
from bouton.export.graph import Value
from bouton.files.model_file import Saved, nest, unnest
from bouton.network.network import Network
from bouton.objectives.head import OutputHead
from bouton.preprocessing.base import Inputs

# A slice has so many rows, or fewer where they would take more multiply-adds.
_ROWS_A_SLICE, _COST_OF_A_SLICE = 4096, 6 * 10**9
# Of a member. Up to so many, NumPy's slow running sum still beats a loop over the members.
_FEW_LOGITS = 400


@dataclass(frozen=True)
class Ensemble:
    members: tuple[Member, ...]
    head: OutputHead
    weights: tuple[float, ...] | None = None
    """The members', which sum to 1. None is equal weights."""

    @classmethod
    def weighted(cls, members: Sequence[tuple[Member, float]], head: OutputHead) -> Self:
        own, weights = zip(*members, strict=True)
        return cls(own, head, tuple(weight / sum(weights) for weight in weights))

    @cached_property
    def shares(self) -> Floats:
        return np.array(self.weights or [1 / len(self.members)] * len(self.members))

    def heaviest(self, share: float) -> Self:
        """The fewest members that have this share of the weight."""
        order = np.argsort(-self.shares, kind="stable")
        kept = np.sort(order[: np.searchsorted(np.cumsum(self.shares[order]), share) + 1])
        return self.weighted([(self.members[n], self.shares[n]) for n in kept], self.head)

    def by_fold(self) -> list[Self]:
        """The most ensembles of a like make-up whose mean logits are this one's."""
        pairs = [pair for pair in zip(self.members, self.shares.tolist(), strict=True) if pair[1]]
        rounds = groupby(pairs, lambda pair: (type(pair[0]), pair[1]))
        folds = math.gcd(*(len(list(own)) for _, own in rounds))
        return [self.weighted(pairs[fold::folds], self.head) for fold in range(folds)]

    def inputs_read(self) -> Ints:
        """Those that the logits depend on."""
        pairs = zip(self.members, self.shares, strict=True)
        return np.unique(np.concatenate([member.inputs_read() for member, share in pairs if share]))

    def with_a_network(self, spare: Member) -> Self:
        """Traces and ablation tests need one, even if it has no weight."""
        if self.networks:
            return self
        return replace(self, members=(spare, *self.members), weights=(0.0, *self.shares.tolist()))

    @property
    def networks(self) -> list[Network]:
        """Those among the members."""
        return [member.network for member in self.members if isinstance(member, NetworkMember)]

    def only_networks(self) -> Self:
        """Those among the members, as an ensemble of their own."""
        pairs = zip(self.members, self.shares.tolist(), strict=True)
        own = [
            (member, share or 1.0) for member, share in pairs if isinstance(member, NetworkMember)
        ]
        return self if len(own) == len(self.members) else self.weighted(own, self.head)

    def with_networks(self, networks: Iterable[Network]) -> Self:
        """A copy with these in place of its `networks`."""
        new = map(NetworkMember, networks)
        members = [next(new) if isinstance(m, NetworkMember) else m for m in self.members]
        return replace(self, members=tuple(members))

    def with_inputs(self, kept: Bools) -> Self:
        return replace(self, members=tuple(member.with_inputs(kept) for member in self.members))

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

    @cached_property
    def _most_rows(self) -> int:
        cost = sum(member.cost for member in self.members) or 1
        return min(math.ceil(_COST_OF_A_SLICE / cost), _ROWS_A_SLICE)

    def logits(self, inputs: Inputs, threads: int | None = 1) -> Floats:
        """The members' weighted mean logits[row, output]."""
        if len(inputs) == 1 or 0 < len(inputs) <= self._most_rows:
            return self.mean(self.member_logits(inputs[:]))
        # NumPy is slow along a short last axis. It adds a longer one in pairs, unlike one row's.
        means = np.empty(
            (len(inputs), self.head.outputs), order="F" if self.head.outputs < 8 else "C"
        )
        slices = math.ceil(len(inputs) / self._most_rows)
        ends = np.linspace(0, len(inputs), slices + 1).round().astype(int).tolist()
        parts = [slice(*pair) for pair in pairwise(ends)]

        def fill(parts: list[slice]) -> Iterator[None]:
            for rows in parts:
                means[rows] = self.mean(self.member_logits(inputs[rows]))
                yield

        count = thread_count(threads)
        run_round_robin((fill(parts[thread::count]) for thread in range(count)), count)
        return means

    def mean(self, logits: Floats32) -> Floats:
        if len(logits) == 1:
            return np.asarray(logits[0], np.float64)
        # In the members' order, so that a row gets the same bits alone as among others.
        if logits[0].size > _FEW_LOGITS:
            total = np.zeros(logits.shape[1:])
            for own, weight in zip(logits, self.weights or repeat(1), strict=False):
                total += own * np.float64(weight)
            return total if self.weights else total / len(logits)
        if self.weights is None:
            return np.asarray(np.add.accumulate(logits, dtype=np.float64)[-1] / len(logits))
        return np.asarray(np.add.accumulate(logits * self.shares[:, None, None])[-1])

    def predict(self, inputs: Inputs, threads: int | None = 1) -> Floats:
        return self.head.predict(self.logits(inputs, threads))

    def logits_onnx(self, inputs: Value) -> Value:
        first, *others = (
            member.to_onnx(inputs).astype(np.float64) * share
            for member, share in zip(self.members, self.shares.tolist(), strict=True)
            if share
        )
        total: Value = sum(others, first)
        return total

    def to_saved(self) -> Saved:
        members, arrays = [], dict[str, Any]()
        for number, member in enumerate(self.members):
            saved = member.to_saved()
            is_default = isinstance(member, NetworkMember)
            members.append(saved.facts if is_default else {**saved.facts, "family": member.family})
            arrays |= nest(f"member{number}", saved.arrays)
        facts = {"readout": self.head.to_json(), "members": members, "weights": self.weights}
        return Saved("ensemble", facts, arrays)

    @classmethod
    def from_saved(cls, saved: Saved, width: int, embeddings: tuple[int, ...]) -> Self:
        head, members = OutputHead.from_json(saved.facts["readout"]), []
        for number, facts in enumerate(saved.facts["members"]):
            family = facts.get("family", NetworkMember.family)
            own = Saved(family, facts, unnest(f"member{number}", saved.arrays))
            members.append(FAMILIES[family].from_saved(own))
        if not members or not all(m.accepts(width, embeddings, head.outputs) for m in members):
            raise ValueError("the members do not fit the encoding")
        weights = saved.facts.get("weights")
        return cls(
            tuple(members), head, weights and tuple(np.reshape(weights, len(members)).tolist())
        )
