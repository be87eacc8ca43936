"""What trees and linear models share: plain arrays, fitted in steps by one blocking call.

A step is a boosting iteration, or a weaker penalty. The folds keep the same number of steps, as
each fold's own best would follow the noise of its validation rows, and flatter their score.
"""

import math
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bouton.compute.records import Record
from bouton.core.arrays import Bools, Floats, Floats32, Ints32
from bouton.ensemble.folds import Split
from bouton.ensemble.kernels.features import INPUT
from bouton.ensemble.members.base import Member, MemberContext
from bouton.ensemble.members.features import Features, Source, feature_sources, run_kernel
from bouton.files.model_file import Saved
from bouton.network.run import Epoch, Run
from bouton.objectives.head import OutputHead
from bouton.objectives.metrics import one_hot
from bouton.preprocessing.dataset import TrainingData

Arrays = dict[str, NDArray[Any]]
MayGoOn = Callable[[float], bool]
"""Called between steps with the share that is done. It may block, and says whether to go on."""
_SLICE_SECONDS = 0.03


class Examples(NamedTuple):
    features: Floats32
    targets: Floats
    """targets[row, output], which is one-hot for classes, and NaN where it is not known."""
    weights: Floats


class StepwisePlan(NamedTuple):
    head: OutputHead
    sources: list[Source]
    seed: int
    most_rows: int
    """Of more training rows, a sample is used."""
    seconds: float | None
    settings: dict[str, Any]


class StepwiseMember(Member):
    def __init__(self, arrays: Arrays, plan: StepwisePlan | None = None) -> None:
        self.arrays, self.plan = arrays, plan

    @classmethod
    def _round(
        cls, context: MemberContext, most_rows: int, settings: dict[str, Any], for_trees: bool
    ) -> list[Self]:
        members, seconds = [], context.options.seconds
        for fold in range(context.options.folds):
            sources = list(feature_sources(context.encoding, context.columns(fold), for_trees))
            seed = int(context.rng.integers(2**31))
            plan = StepwisePlan(context.head, sources, seed, most_rows, seconds, settings)
            members.append(cls({}, plan))
        return members

    @abstractmethod
    def _train(
        self, plan: StepwisePlan, train: Examples, validation: Examples, may_go_on: MayGoOn
    ) -> tuple[Arrays, Sequence[float]]:
        """The arrays of all steps, and the summed validation loss after each."""

    @abstractmethod
    def _keep(self, steps: int) -> None: ...

    @cached_property
    def features(self) -> Features:
        return Features(self.arrays["sources"], self.arrays["table"])

    def fit(
        self, data: TrainingData, split: Split, threads: int, time_share: float = 1.0
    ) -> "ThreadedJob":
        plan = self.plan
        assert plan is not None

        def examples(rows: Ints32) -> tuple[Floats32, Floats, Floats]:
            rows = np.random.default_rng(plan.seed).permutation(rows)[: plan.most_rows]
            weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
            targets = one_hot(data.targets[rows].astype(float), plan.head.outputs)
            return data.inputs[rows], targets.astype(float), weights.astype(float)

        def train(may_go_on: MayGoOn) -> None:
            (inputs, *known), (held_out, *rest) = examples(split.train), examples(split.validation)
            features, matrix = Features.fit(plan.sources, inputs, *known)
            validation = Examples(features.transform(held_out), *rest)
            arrays, losses = self._train(plan, Examples(matrix, *known), validation, may_go_on)
            self.arrays = vars(features) | arrays | {"losses": np.array(losses, float)}

        return ThreadedJob(self, train, (plan.seconds or math.inf) * time_share)

    @classmethod
    def finish_round(cls, members: Sequence[Self]) -> None:
        total = summed_curves([member.arrays.pop("losses") for member in members])
        for member in members:
            member._keep(int(total.argmin()) + 1 if len(total) else np.iinfo(np.int32).max)

    def logits(self, inputs: Floats32, threads: int = 1) -> Floats32:
        return np.asarray(self.stacked_logits([self])(inputs)[0])

    def with_inputs(self, kept: Bools) -> Self:
        sources = self.arrays["sources"].copy()
        sources[:, INPUT] = np.cumsum(kept)[sources[:, INPUT]] - 1
        return type(self)(self.arrays | {"sources": sources})

    def fingerprint(self) -> Iterator[object]:
        yield self.family, self.plan

    def to_saved(self) -> Saved:
        return Saved(self.family, {}, self.arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        return cls(dict(saved.arrays))

    def _has_types(self, **types: tuple[Any, int]) -> bool:
        """Whether these arrays and the features' have these dtypes and numbers of axes."""
        types |= {"sources": (np.int32, 2), "table": (np.float32, 1)}
        return all((self.arrays[n].dtype, self.arrays[n].ndim) == own for n, own in types.items())


def stack(
    kernel: Callable[..., None], record: Record, lines: int, members: int, outputs: int
) -> Callable[[Floats32], Floats32]:
    """`stacked_logits` by one call of a kernel."""
    return lambda inputs: run_kernel(
        kernel, record, lines, inputs, np.empty((members, len(inputs), outputs), np.float32)
    )


def summed_curves(curves: Sequence[Sequence[float] | Floats]) -> Floats:
    """One that stopped early keeps its last value."""
    length = max(map(len, curves), default=0)
    padded = [np.pad(own, (0, length - len(own)), "edge") for own in curves if len(own)]
    return np.asarray(np.sum(padded, axis=0) if padded else [], float)


class ThreadedJob:
    """Makes slices of a blocking call, which runs on a thread of its own while a slice lasts."""

    def __init__(
        self, member: StepwiseMember, train: Callable[[MayGoOn], None], seconds: float
    ) -> None:
        self._member, self._train, self._deadline = member, train, perf_counter() + seconds
        self._resumed, self._paused = threading.Semaphore(0), threading.Semaphore(0)
        self._slice_ends, self._is_cancelled, self._is_late = 0.0, False, False
        self.progress, self.is_over, self.history = 0.0, False, list[Epoch]()

    def slices(self, after_epoch: Callable[[], None]) -> Iterator[None]:
        if self.is_over:
            return
        outcome = Future[None]()
        threading.Thread(target=self._run, args=[outcome], daemon=True).start()
        try:
            while not outcome.done():
                self._slice_ends = perf_counter() + _SLICE_SECONDS
                self._resumed.release()
                self._paused.acquire()
                yield
        except GeneratorExit:
            self._cancel()
            raise
        outcome.result()
        self.progress, self.is_over = 1.0, True
        after_epoch()

    def _run(self, outcome: Future[None]) -> None:
        self._resumed.acquire()
        try:
            outcome.set_result(self._train(self._may_go_on))
        except BaseException as error:
            outcome.set_exception(error)
        self._paused.release()

    def _may_go_on(self, progress: float) -> bool:
        self.progress = progress
        if perf_counter() > self._slice_ends and not self._is_cancelled:
            self._paused.release()
            self._resumed.acquire()
        self._is_late = perf_counter() >= self._deadline
        return not (self._is_cancelled or self._is_late)

    def _cancel(self) -> None:
        self._is_cancelled = True
        self._resumed.release()

    def snapshot(self) -> Saved:
        """Taken only at the end, so an unfinished member starts again."""
        return Saved("snapshot", {"is_over": True}, dict(self._member.arrays))

    def resume(self, snapshot: Saved) -> None:
        self._member.arrays, self.progress, self.is_over = dict(snapshot.arrays), 1.0, True

    def finish(self) -> Run:
        self._cancel()
        if not self.is_over:
            return Run("interrupted", [], 0, 0, 0.0)
        return Run("seconds" if self._is_late else "epochs", [], 0, 0, 0.0)
