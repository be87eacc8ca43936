"""Explain one row, or a sample of them, of a table that may come in batches."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bouton.core.arrays import Ints
from bouton.core.checks import whole
from bouton.core.errors import InputError, counted
from bouton.model.explanation.explainer import Explainer
from bouton.model.explanation.explanation import Explanation

_SAMPLE_ROWS = 200


def explain_row(explainer: Explainer, data: Any, row: int) -> Explanation:
    """Rows are counted from 1."""
    index, rows = whole("row", row) - 1, 0
    for batch in explainer.batches(data):
        if index < rows + len(batch.inputs):
            return explainer.explain(batch, np.array([index - rows]))
        rows += len(batch.inputs)
    raise InputError(f"There is no row {row:,}: the table has {counted(rows, 'row')}.")


class ExplainedSample:
    """A reservoir: the rows that drew the lowest random keys."""

    def __init__(self, explainer: Explainer) -> None:
        self._explainer, self._rng = explainer, np.random.default_rng(0)
        self._keys, self._kept = np.empty(0), list[Explanation]()
        self.rows = 0
        """How many it was drawn from."""

    @property
    def explanation(self) -> Explanation:
        if not self.rows:
            raise InputError("The table has no rows to explain.")
        return self._kept[0]

    def fill(self, data: Any) -> Explanation:
        """Only the rows that enter the sample are explained."""
        for batch in self._explainer.batches(data):
            stay, enter = self._draw(len(batch.inputs))
            self._keep(stay, self._explainer.explain(batch, enter))
        return self.explanation

    def explain_all(self, data: Any) -> Iterator[Explanation]:
        """Each batch in full, and the sample is filled on the way."""
        for explanation in map(self._explainer.explain, self._explainer.batches(data)):
            stay, enter = self._draw(len(explanation.base))
            self._keep(stay, explanation.take(enter))
            yield explanation

    def _draw(self, rows: int) -> tuple[Ints, Ints]:
        """Which of the kept rows stay, and which of these new ones enter."""
        keys, kept = np.append(self._keys, self._rng.random(rows)), len(self._keys)
        lowest = np.sort(np.argsort(keys)[:_SAMPLE_ROWS])
        self._keys, self.rows = keys[lowest], self.rows + rows
        return lowest[lowest < kept], lowest[lowest >= kept] - kept

    def _keep(self, stay: Ints, new: Explanation) -> None:
        self._kept = [old.take(stay).followed_by(new) for old in self._kept] or [new]
