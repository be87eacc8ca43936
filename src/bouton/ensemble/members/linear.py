"""A generalised linear model with a ridge penalty, along a path of ever weaker penalties."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Floats32, Ints
from bouton.core.blas import one_thread
from bouton.core.lazy import LazyModule
from bouton.ensemble.kernels.basis import Bases, Basis, sum_bases
from bouton.ensemble.members.base import MemberContext
from bouton.ensemble.members.features import Source
from bouton.ensemble.members.stepwise import (
    Arrays,
    Examples,
    MayGoOn,
    StepwiseMember,
    StepwisePlan,
    stack,
)
from bouton.export.graph import Value, cosine_of_turns, joined
from bouton.objectives.head import OutputHead

_optimize = LazyModule("scipy.optimize")
# Each is in rows' worth of curvature, for a feature with a deviation of 1.
_PENALTIES = 2000 / 4 ** np.arange(11)
_MOST_ROWS, _MOST_COEFFICIENTS, _MOST_FEATURES = 30_000, 10_000, 1000
# The solver holds several arrays of rows times outputs.
_MOST_OUTPUTS = 50


class LinearMember(StepwiseMember):
    family, prior_weight = "linear", 0.5

    @classmethod
    def propose(cls, context: MemberContext) -> list[list[Self]]:
        width, outputs = context.plain_width, context.head.outputs
        if (
            width > _MOST_FEATURES
            or outputs > _MOST_OUTPUTS
            or width * outputs > _MOST_COEFFICIENTS
        ):
            return []
        return [cls._round(context, _MOST_ROWS, {}, for_trees=False)]

    @classmethod
    def probe(cls, head: OutputHead, width: int, seed: int, seconds: float | None) -> Self:
        """A linear probe: it takes all the inputs as they are."""
        return cls(
            {}, StepwisePlan(head, list(map(Source, range(width))), seed, _MOST_ROWS, seconds, {})
        )

    def _frequencies(self, plan: StepwisePlan, train: Examples) -> tuple[Floats, Floats]:
        """Those of the basis's cosines, each with its phase; and each term's prior deviation."""
        count = train.features.shape[1]
        return np.empty((0, count + 1)), np.ones(count)

    def _train(
        self, plan: StepwisePlan, train: Examples, validation: Examples, may_go_on: MayGoOn
    ) -> tuple[Arrays, Sequence[float]]:
        head, path, losses = plan.head, list[Floats](), list[float]()
        with one_thread():
            frequencies, scales = self._frequencies(plan, train)
            frequencies = frequencies.astype(np.float32)
            solver = _RidgeSolver(head, _basis(train.features, frequencies) * scales, train)
        held_out = _basis(validation.features, frequencies)
        for step, penalty in enumerate(_PENALTIES):
            with one_thread():
                slopes, bias = solver.solve(penalty)
                path.append(np.vstack([slopes * scales[:, None], bias]))
                logits = held_out @ path[-1][:-1] + bias
            losses.append(head.objective.summed_loss(logits, *validation[1:])[0])
            # With no validation rows the losses are level, and the other folds choose the penalty.
            is_past_best = min(losses) < min(losses[-2:])
            if is_past_best or not may_go_on(step / len(_PENALTIES)):
                break
        return {"frequencies": frequencies, "coefficients": np.array(path, np.float32)}, losses

    def _keep(self, steps: int) -> None:
        self.arrays["coefficients"] = self.arrays["coefficients"][:steps][-1:].copy()

    @classmethod
    def stacked_logits(cls, members: Sequence[Self]) -> Callable[[Floats32], Floats32]:
        terms, outputs = max(member.arrays["coefficients"].shape[1:] for member in members)
        bases = [
            Basis(
                features=member.features.record(),
                frequencies=member.arrays["frequencies"],
                coefficients=member.arrays["coefficients"][-1].T.copy(),
                outputs=outputs,
            )
            for member in members
        ]
        return stack(sum_bases, Bases(members=bases), terms, len(members), outputs)

    @property
    def parameter_count(self) -> int:
        return int(self.arrays["frequencies"].size + self.arrays["coefficients"][-1].size)

    def inputs_read(self) -> Ints:
        return self.features.inputs_of(slice(None))

    def accepts(self, width: int, embeddings: tuple[int, ...], outputs: int) -> bool:
        if not self._has_types(frequencies=(np.float32, 2), coefficients=(np.float32, 3)):
            return False
        cosines, count = self.arrays["frequencies"].shape[0], len(self.features)
        shapes = self.arrays["frequencies"].shape, self.arrays["coefficients"][-1].shape
        is_whole = shapes == ((cosines, count + 1), (count + cosines + 1, outputs))
        return is_whole and self.features.accepts(width)

    def to_onnx(self, inputs: Value) -> Value:
        frequencies, coefficients = self.arrays["frequencies"], self.arrays["coefficients"][-1]
        basis = self.features.to_onnx(inputs).astype(np.float64)
        if len(frequencies):
            turns = (basis @ frequencies[:, :-1].T + frequencies[:, -1]) / (2 * np.pi)
            basis = joined([basis, cosine_of_turns(turns)])
        logits: Value = basis @ coefficients[:-1] + coefficients[-1]
        return logits.astype(np.float32)


def _basis(features: Floats32, frequencies: Floats32 | Floats) -> Floats:
    x = features.astype(float)
    return np.hstack([x, np.cos(x @ frequencies[:, :-1].T + frequencies[:, -1])])


class _RidgeSolver:
    """L-BFGS on the principal components, scaled so that the problem is nearly a round bowl."""

    def __init__(self, head: OutputHead, basis: Floats, train: Examples) -> None:
        self._objective, self._train = head.objective, train
        self._center = np.average(basis, axis=0, weights=train.weights)
        rooted = (basis - self._center) * train.weights[:, None] ** 0.5
        variances, self._axes = np.linalg.eigh(rooted.T @ rooted)
        self._variances = np.append(np.maximum(variances, 0), train.weights.sum())
        components = (basis - self._center) @ self._axes
        self._components = np.column_stack([components, np.ones(len(basis))])
        self._solution = np.vstack([np.zeros((len(variances), head.outputs)), head.prior])
        # That of the loss at the prior, by a finite difference along one output.
        nudged = head.prior + 0.01 * (np.arange(head.outputs) == head.prior.argmin())
        change = head.objective.inverse_link(nudged) - head.objective.inverse_link(head.prior)
        self._curvature = max(float(change.max()) / 0.01, 0.02)

    def solve(self, penalty: float) -> tuple[Floats, Floats]:
        """The slopes and the bias. It starts from the solution before."""
        penalties = np.append(np.full(len(self._axes), penalty), 0.0)[:, None] * self._curvature
        scales = (self._variances[:, None] * self._curvature + penalties) ** -0.5

        def loss(scaled: Floats) -> tuple[float, Floats]:
            solution = scaled.reshape(self._solution.shape) * scales
            value, slopes = self._objective.summed_loss(
                self._components @ solution, *self._train[1:]
            )
            gradient = self._components.T @ slopes + penalties * solution
            return value + np.sum(penalties * solution**2) / 2, (gradient * scales).ravel()

        start, options = (self._solution / scales).ravel(), {"maxiter": 25, "gtol": 0.003}
        found = _optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        self._solution = found.x.reshape(self._solution.shape) * scales
        slopes = self._axes @ self._solution[:-1]
        return slopes, self._solution[-1] - self._center @ slopes
