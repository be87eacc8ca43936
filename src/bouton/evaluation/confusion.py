"""The counts of a confusion matrix, kept legible for any number of classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bouton.core.arrays import Bools, Floats, Ints
from bouton.core.json_record import JsonRecord

_MOST_CLASSES = 12
OTHERS = "(others)"


@dataclass(frozen=True)
class Confusion(JsonRecord):
    true: list[str]
    predicted: list[str]
    counts: list[list[float]]
    """counts[true][predicted]. Weights are scaled to a mean of 1."""
    classes: int
    """How many there are in all. Of many, only the most confused have a name here."""

    @classmethod
    def of(
        cls,
        true: Ints,
        predicted: Ints,
        classes: Sequence[object],
        weights: Floats | float = 1.0,
        undecided: Bools | None = None,
    ) -> Self:
        """A true class of -1 is an unknown one."""
        shown = _most_confused(true, predicted, len(classes))
        others = len(shown)
        # The last entry serves the index -1.
        place = np.full(len(classes) + 1, others)
        place[shown] = np.arange(others)
        column = place[predicted]
        if undecided is not None:
            column[undecided] = others + 1
        counts = np.zeros((others + 2,) * 2)
        np.add.at(counts, (place[true], column), weights)
        names = np.array([*(str(classes[n]) for n in shown), OTHERS, "(undecided)"], object)
        is_class = np.arange(len(names)) < others
        rows, columns = (np.flatnonzero(is_class | counts.any(axis=axis)) for axis in (1, 0))
        counts = counts[np.ix_(rows, columns)].round()
        return cls(names[rows].tolist(), names[columns].tolist(), counts.tolist(), len(classes))


def _most_confused(true: Ints, predicted: Ints, classes: int) -> list[int]:
    """The classes of the commonest mistakes, in ascending order."""
    if classes <= _MOST_CLASSES:
        return list(range(classes))
    wrong = (true != predicted) & (true >= 0)
    pairs, counts = np.unique(true[wrong] * classes + predicted[wrong], return_counts=True)
    worst = pairs[np.argsort(-counts, kind="stable")]
    commonest = np.argsort(-np.bincount(true[true >= 0], minlength=classes), kind="stable")
    ranked = [*np.column_stack(np.divmod(worst, classes)).ravel().tolist(), *commonest.tolist()]
    return sorted(list(dict.fromkeys(ranked))[: _MOST_CLASSES - 2])
