"""Score a model's networks for known and for new entities, such as patients or shops."""

from dataclasses import replace

import numpy as np

from bouton.compute.threads import thread_count
from bouton.ensemble.cross_validation import CrossValidated
from bouton.ensemble.duplicates import merge_groups
from bouton.ensemble.recipes.table import TableRecipe
from bouton.evaluation.evaluation import Evaluation
from bouton.model.model import Model
from bouton.model.summary import EntityScores
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.entities import Entities

# A large table needs only a fold or two to hold out so many.
_ENOUGH_ROWS, _ENOUGH_ENTITIES = 5000, 200


def add_entity_scores(
    entities: Entities, dataset: Dataset, recipe: TableRecipe, model: Model, result: CrossValidated
) -> None:
    """The model's own folds give one score. The first round again, on the other kind, the other."""
    if not (entities.repeat() and len(result.rows)):
        return
    groups = None if entities.set_folds else merge_groups(entities.codes, dataset.groups)
    regrouped = dataset._replace(groups=groups, time_order=None)
    share = max(_ENOUGH_ROWS / len(dataset.y), _ENOUGH_ENTITIES / entities.distinct)
    again = recipe.fit_first_round(regrouped, share, thread_count(model.threads))
    own, other = (
        Evaluation.of(dataset.target, predictions, np.array(model.summary.usual_answer))
        for predictions in (result.first_round or result.out_of_fold, again.out_of_fold)
    )
    known, new = (other, own) if entities.set_folds else (own, other)
    if other.rows:
        model.summary = replace(model.summary, entities=EntityScores(entities.column, known, new))
