"""`Member`: one model of an ensemble, whatever its family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self, TypeVar

import numpy as np

from bouton.core.arrays import Bools, Floats32, Ints
from bouton.ensemble.folds import Split
from bouton.ensemble.options import NetworkOptions
from bouton.export.graph import Value
from bouton.files.model_file import Saved
from bouton.network.run import Epoch, Run
from bouton.objectives.head import OutputHead
from bouton.preprocessing.dataset import TrainingData
from bouton.preprocessing.encoding import Encoding


@dataclass(frozen=True)
class MemberContext:
    """What a family needs to know to make members for a table."""

    encoding: Encoding
    head: OutputHead
    rows: int
    """About how many each member will train on."""
    options: NetworkOptions
    rng: np.random.Generator
    selected: Sequence[Ints] = ()
    """For each fold, the columns that feature selection kept. None given, all are used."""
    runs: Sequence[Run] = ()
    """Those of the first round, once it has been trained."""
    stops_early: bool = False
    """Whether networks after the first round keep their best epoch too."""

    @property
    def plain_width(self) -> int:
        """The number of inputs that feed no embedding."""
        return self.encoding.width - len(self.encoding.embeddings)

    def columns(self, fold: int) -> Ints:
        """Those that a member of this fold may use."""
        return self.selected[fold] if self.selected else np.arange(self.encoding.features)


class FitJob(Protocol):
    """A member's training, in short slices, so that many can share the threads or be stopped."""

    progress: float
    history: list[Epoch]

    @property
    def is_over(self) -> bool: ...

    def slices(self, after_epoch: Callable[[], None], /) -> Iterator[None]:
        """Train. `after_epoch` is called wherever a snapshot may be taken, and at the end."""

    def snapshot(self) -> Saved: ...

    def resume(self, snapshot: Saved, /) -> None:
        """Jump to where a job with the same member and data took this snapshot."""

    def finish(self) -> Run:
        """Leave the member in its best state so far. Safe after any slice."""


class Member(ABC):
    """It learns in place, and stores no training rows."""

    family: ClassVar[str]
    prior_weight: ClassVar[float] = 1.0
    """The family's weight before any rows are seen, relative to the others'."""
    gil_bound_rows: ClassVar[int] = 0
    """On fewer training rows, its fit runs mostly in Python."""

    @classmethod
    @abstractmethod
    def propose(cls, context: MemberContext) -> list[list[Self]]:
        """Untrained rounds, with a member for each fold: none, if the family does not suit."""

    @classmethod  # noqa: B027
    def finish_round(cls, members: Sequence[Self]) -> None:
        """Once a round is trained, settle what its folds should agree on."""

    @abstractmethod
    def fit(
        self, data: TrainingData, split: Split, threads: int, time_share: float = 1.0
    ) -> FitJob:
        """The validation rows, if there are any, may serve for early stopping.

        A member that must wait its turn gets only a share of any time limit.
        """

    @abstractmethod
    def logits(self, inputs: Floats32, threads: int = 1) -> Floats32:
        """logits[row, output]."""

    @classmethod
    def stacked_logits(cls, members: Sequence[Self]) -> Callable[[Floats32], Floats32]:
        """A function for logits[member, row, output], which a family may make faster."""
        return lambda inputs: np.array([member.logits(inputs) for member in members])

    @property
    @abstractmethod
    def parameter_count(self) -> int: ...

    @property
    def cost(self) -> int:
        """The time that a row takes, in multiply-adds."""
        return self.parameter_count

    @abstractmethod
    def inputs_read(self) -> Ints:
        """Those that its logits depend on, in order."""

    @abstractmethod
    def accepts(self, width: int, embeddings: tuple[int, ...], outputs: int) -> bool:
        """Whether it has this shape. Kernels trust it, so a file must not be able to lie."""

    @abstractmethod
    def with_inputs(self, kept: Bools) -> Self:
        """A copy that takes only these inputs. It must have had no use for the others."""

    @abstractmethod
    def fingerprint(self) -> Iterator[object]:
        """All of its own that decides how it turns out: arrays, and things with a `repr`."""

    @abstractmethod
    def to_onnx(self, inputs: Value) -> Value:
        """The logits."""

    @abstractmethod
    def to_saved(self) -> Saved: ...

    @classmethod
    @abstractmethod
    def from_saved(cls, saved: Saved) -> Self: ...


Round = Sequence[Member]
"""One member for each fold."""
AnyMember = TypeVar("AnyMember", bound=Member)


def in_rounds(members: list[AnyMember], folds: int) -> list[list[AnyMember]]:
    return [members[start : start + folds] for start in range(0, len(members), folds)]
