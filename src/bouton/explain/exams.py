"""Rows with known answers, read once, on which any number of altered networks can be scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats, Floats32
from bouton.core.options import split_options
from bouton.evaluation.records import Predictions
from bouton.explain.members import image_shape, with_members
from bouton.files.options import ReadOptions
from bouton.model.model import Model
from bouton.network.checks import checked_rows
from bouton.network.network import Network
from bouton.preprocessing.labelled_rows import known_targets
from bouton.preprocessing.table import Taken

# The two answers of an output that says yes or no.
_LEVELS = {"sigmoid": (0, 1), "step": (0, 1), "tanh": (-1, 1), "sign": (-1, 1)}


@dataclass(frozen=True)
class Exam:
    networks: tuple[Network, ...]
    inputs: Floats32
    truth: NDArray[Any]
    score: str
    """"accuracy" or "rmse"."""
    grade: Callable[[Sequence[Network], Floats32, NDArray[Any]], float]
    """The score of some networks on some of the inputs and their truth."""
    baseline: Callable[[NDArray[Any]], float]
    """The score of giving the usual answer to each of these rows."""


def network_exam(network: Network, x: ArrayLike, y: ArrayLike) -> Exam:
    """Scored by accuracy where the targets are classes, or are all yes or no."""
    rows = checked_rows(network.architecture, x, y)
    truth, decide = decisions(network, np.asarray(rows.targets))

    def grade(networks: Sequence[Network], inputs: Floats32, truth: NDArray[Any]) -> float:
        outputs = networks[0].forward(inputs)
        if decide is None:
            return float(np.sqrt(np.mean((outputs - truth) ** 2, dtype=float)))
        return float((decide(outputs) == truth).all(axis=1).mean())

    def baseline(truth: NDArray[Any]) -> float:
        if decide is None:
            return float(np.sqrt(truth.var(axis=0, dtype=float).mean()))
        return float(np.unique(truth, axis=0, return_counts=True)[1].max() / len(truth))

    return Exam((network,), rows.inputs, truth, "accuracy" if decide else "rmse", grade, baseline)


def decisions(
    network: Network, targets: Floats32
) -> tuple[NDArray[Any], Callable[[Floats32], NDArray[Any]] | None]:
    """The targets as rows of decisions, and how outputs become such rows. None for amounts."""
    output = network.architecture.output
    if output == "softmax":
        classes = targets if targets.ndim == 1 else targets.argmax(axis=1)
        return classes[:, None], lambda outputs: outputs.argmax(axis=1)[:, None]
    if output in _LEVELS and np.isin(targets, _LEVELS[output]).all():
        middle = np.mean(_LEVELS[output])
        return targets > middle, lambda outputs: outputs > middle
    return targets, None


def take_rows(model: Model, data: Any, labelled: bool = False, **options: Any) -> Taken:
    """The data as the model reads it, with any targets that it has. `labelled` insists on them."""
    scored = labelled or not image_shape(model)
    return model.intake.take(
        data, split_options(options, ReadOptions)[0], model.target.names, scored
    )


def answers_to(model: Model, inputs: Floats32, truth: Floats) -> Predictions:
    sums = model.ensemble.mean_sums(inputs, thread_count(model.threads))
    return model.ensemble.readout.answers(sums, truth, np.ones(len(truth)))


def known_rows(model: Model, taken: Taken) -> tuple[Floats32, Floats]:
    """The inputs and the truth of those rows that have a target."""
    known, truth = known_targets(model.target, taken.table)
    return taken.inputs if known.all() else taken.inputs[known], truth


def model_exam(model: Model, inputs: Floats32, truth: Floats) -> Exam:
    score = "rmse" if model.task == "regression" else "accuracy"

    def grade(networks: Sequence[Network], inputs: Floats32, truth: Floats) -> float:
        answers = answers_to(with_members(model, networks), inputs, truth)
        return model.score_answers(answers).scores[score]

    def baseline(truth: Floats) -> float:
        anything = np.zeros((len(truth), model.target.outputs))
        return model.score_answers(Predictions(truth, anything, np.ones(len(truth)))).baseline[
            score
        ]

    return Exam(model.ensemble.networks, inputs, truth, score, grade, baseline)
