"""Neural networks as members."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Bools, Floats32, Ints
from bouton.ensemble.folds import Split
from bouton.ensemble.members.base import Member, MemberContext, in_rounds
from bouton.ensemble.members.network_defaults import fixed_epoch_networks
from bouton.export.graph import Value
from bouton.files.model_file import Saved
from bouton.network.architecture import EMBEDDING_DIM, EMBEDDINGS, INPUT_SCALE
from bouton.network.inference import BatchInference, RowInference
from bouton.network.network import Network
from bouton.network.onnx import network_logits
from bouton.network.settings import Settings
from bouton.network.trainer import Trainer
from bouton.preprocessing.dataset import TrainingData


@dataclass(frozen=True)
class NetworkMember(Member):
    family, prior_weight = "network", 2.0

    network: Network
    settings: Settings = field(default_factory=Settings)
    validates: bool = True
    """Whether it looks at its validation rows, for early stopping or a learning curve."""

    @classmethod
    def propose(cls, context: MemberContext) -> list[list[Self]]:
        members = [cls(*pair, context.stops_early) for pair in fixed_epoch_networks(context)]
        return in_rounds(members, context.options.folds)

    def fit(
        self, data: TrainingData, split: Split, threads: int, time_share: float = 1.0
    ) -> Trainer:
        seconds = self.settings.seconds
        settings = replace(self.settings, seconds=seconds and seconds * time_share)
        stops_early = len(split.validation) and self.validates
        validation = data.load(split.validation, training=False) if stops_early else None
        if validation is None:
            settings = replace(settings, keep_best=False, patience=None)
        source = data.load(split.train, training=True)
        return Trainer(self.network.state, source, settings, validation, threads)

    def logits(self, inputs: Floats32, threads: int = 1) -> Floats32:
        return self.network.forward(inputs, logits=True, threads=threads)

    @classmethod
    def stacked_logits(cls, members: Sequence[Self]) -> Callable[[Floats32], Floats32]:
        """One row goes through all the networks in one call of the kernel.

        A batch is checked by the first network alone, as all take the same inputs.
        """
        states = [member.network.state for member in members]
        one_row = RowInference(states, logits=True).forward
        others = [BatchInference(state) for state in states[1:]]

        def stacked(inputs: Floats32) -> Floats32:
            if len(inputs) == 1 and (logits := one_row(inputs)) is not None:
                return logits[:, None]
            first = members[0].logits(inputs := as_contiguous(inputs))
            return np.array([first, *(own.forward(inputs, True, 1) for own in others)])

        return stacked

    @property
    def parameter_count(self) -> int:
        return self.network.architecture.parameter_count

    @property
    def cost(self) -> int:
        return self.parameter_count + self.network.architecture.map_work

    @property
    def _sources(self) -> Ints:
        """The input behind each row of the first layer's weights. An embedding has several."""
        own = self.network.architecture
        plain, embedded = np.split(np.arange(own.sizes[0]), [own.sizes[0] - len(own.embeddings)])
        return np.append(plain, embedded.repeat(EMBEDDING_DIM))

    def inputs_read(self) -> Ints:
        return np.unique(self._sources[self.network.parameters["weights.1"].any(axis=1)])

    def accepts(self, width: int, embeddings: tuple[int, ...], outputs: int) -> bool:
        own = self.network.architecture
        return (own.sizes[0], own.embeddings, own.sizes[-1]) == (width, embeddings, outputs)

    def with_inputs(self, kept: Bools) -> Self:
        own, parameters = self.network.architecture, self.network.parameters
        embedded = kept[len(kept) - len(own.embeddings) :]
        for name in INPUT_SCALE, "weights.1":
            parameters[name] = parameters[name][kept[self._sources]]
        if own.embeddings:
            parameters[EMBEDDINGS] = parameters[EMBEDDINGS][embedded.repeat(own.embeddings)]
        lengths = tuple(compress(own.embeddings, embedded))
        narrow = replace(own, sizes=(int(kept.sum()), *own.sizes[1:]), embeddings=lengths)
        parameters = {name: parameters[name] for name in narrow.shapes}
        return replace(self, network=Network.from_parameters(narrow, parameters, seed=0))

    def fingerprint(self) -> Iterator[object]:
        yield from (self.network.architecture, self.network.state.key, self.settings)
        yield from self.network.parameters.values()

    def to_onnx(self, inputs: Value) -> Value:
        return network_logits(self.network, inputs)

    def to_saved(self) -> Saved:
        return self.network.to_saved()

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        return cls(Network.from_saved(saved))

    def __str__(self) -> str:
        return f"a network with the learning rate {self.settings.learning_rate:g}"
