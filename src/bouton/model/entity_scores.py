"""Score a model's networks for known and for new entities, such as patients or shops."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bouton.compute.threads import thread_count
from bouton.ensemble.cross_validation import CrossValidated
from bouton.ensemble.duplicates import merge_groups
from bouton.ensemble.folds import Split, k_fold
from bouton.ensemble.recipes.table import TableRecipe
from bouton.evaluation.evaluation import Evaluation
from bouton.model.model import Model
from bouton.model.summary import EntityScores
from bouton.network.run import Run
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.entities import Entities

# A large table needs only a fold or two to hold out so many.
_ENOUGH_ROWS, _ENOUGH_ENTITIES = 5000, 200


def add_entity_scores(
    entities: Entities, dataset: Dataset, recipe: TableRecipe, model: Model, result: CrossValidated
) -> None:
    """The model's own folds give one score, and folds of the other kind the other."""
    if not (entities.repeat() and len(result.rows)):
        return
    recipe = recipe.sized_for(dataset)
    groups = None if entities.set_folds else merge_groups(entities.codes, dataset.groups)
    folds = k_fold(dataset.y, groups, recipe.options.folds, recipe.rng)
    share = max(_ENOUGH_ROWS / len(dataset.y), _ENOUGH_ENTITIES / entities.distinct)
    count = min(math.ceil(share * len(folds)), len(result.runs))

    def score(splits: list[Split], runs: Sequence[Run]) -> Evaluation:
        answers = recipe.score_networks(dataset, splits[:count], runs, thread_count(model.threads))
        return Evaluation.of(model.target, answers, np.array(model.summary.usual_answer))

    if any(len(split.validation) for split in folds[:count]):
        own, other = score(result.splits, result.runs), score(folds, ())
        known, new = (other, own) if entities.set_folds else (own, other)
        model.summary = replace(model.summary, entities=EntityScores(entities.column, known, new))
