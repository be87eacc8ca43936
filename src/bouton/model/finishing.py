"""What a model of a table gains once it can predict: intervals, importance, trends, aggregates."""

from dataclasses import dataclass, replace

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.ensemble.cross_validation import CrossValidated
from bouton.evaluation.conformal import (
    FEWEST_RESIDUALS,
    MOST_RESIDUALS,
    ConformalIntervals,
    conformal_residuals,
)
from bouton.evaluation.importance import permutation_importance
from bouton.evaluation.partial_dependence import partial_dependence
from bouton.model.aggregates import add_aggregates
from bouton.model.balance import balance_totals
from bouton.model.beyond_range import prepare_for_new_rows
from bouton.model.model import Model
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.labelled_table import LabelledTable

_GRID_ROWS = 2000


@dataclass(frozen=True)
class TableFinisher:
    table: LabelledTable
    encoding: Encoding
    cells: Floats
    dataset: Dataset
    importance: bool
    beyond_range: bool

    def __call__(self, model: Model, result: CrossValidated) -> None:
        encoding, cells, dataset = self.encoding, self.cells, self.dataset
        if (kept := result.kept_inputs) is not None:
            cells, dataset = cells[encoding.cells_read(kept)], dataset.with_inputs(kept)
            encoding = encoding.with_inputs(kept)
        target, rng = dataset.target, np.random.default_rng(0)
        sample = cells[:, rng.permutation(len(dataset.y))[:_GRID_ROWS]]
        if target.objective.learns_ratios:
            balance_totals(dataset, model, result)
        if target.objective.numeric and len(result.rows) >= FEWEST_RESIDUALS:
            model.ranges = _fit_intervals(encoding, dataset, result, self.table.groups, rng)
        if self.importance and model.summary.held_out.has_skill:
            shares = permutation_importance(encoding, dataset, result, rng)
            effects = list(partial_dependence(encoding, sample, target, result.ensemble, shares))
            shares |= dict.fromkeys(model.summary.unread, 0.0)
            model.summary = replace(model.summary, importance=shares, effects=effects)
        if self.beyond_range:
            prepare_for_new_rows(cells, dataset, model, result)
            add_aggregates(self.table.features, cells, model, result)


def _fit_intervals(
    encoding: Encoding,
    dataset: Dataset,
    result: CrossValidated,
    groups: Ints | None,
    rng: np.random.Generator,
) -> ConformalIntervals:
    rows, weights = result.rows, result.out_of_fold.weights
    chosen = rng.permutation(len(rows))[:MOST_RESIDUALS]
    if groups is not None:  # The first rows validate the scales, so those are whole groups.
        codes = np.unique(groups[rows[chosen]], return_inverse=True)[1]
        chosen = chosen[np.argsort(rng.permutation(codes.max() + 1)[codes], kind="stable")]
    inputs = dataset.inputs[rows[chosen]][:, : encoding.width - len(encoding.embeddings)]
    residuals, censored = conformal_residuals(result.ensemble.head, result.out_of_fold)
    # New rows may lie beyond all of a small table, as none of its own does.
    residuals, logits = residuals[chosen] * (1 + 6 / len(rows)), result.logits[chosen]
    censored = None if censored is None else censored[chosen]
    return ConformalIntervals.fit(inputs, logits, residuals, rng, weights[chosen], censored)
