"""Encode rows once, and score a model on them with any networks in place of its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats, Floats32
from bouton.core.options import split_options
from bouton.evaluation.records import Predictions
from bouton.files.options import ReadOptions
from bouton.model.base import BaseModel
from bouton.model.inspection.members import image_shape, networks_of, with_members
from bouton.model.inspection.tasks import is_regression
from bouton.network.inspection.scoring import Scorer
from bouton.network.network import Network
from bouton.preprocessing.labelled_rows import known_targets
from bouton.preprocessing.table import Taken


def encode_rows(model: BaseModel, data: Any, labelled: bool = False, **options: Any) -> Taken:
    """The table, with any targets that it has, and its inputs. `labelled` insists on targets."""
    scored = labelled or not image_shape(model)
    (reading,) = split_options(options, ReadOptions)
    return model.intake.take(data, reading, model.target.names, scored)


def labelled_inputs(model: BaseModel, rows: Taken) -> tuple[Floats32, Floats]:
    """The inputs and y of the rows that have a target."""
    known, y = known_targets(model.target, rows.table)
    return rows.inputs if known.all() else rows.inputs[known], y


def predict_inputs(model: BaseModel, inputs: Floats32, y: Floats) -> Predictions:
    logits = model.ensemble.mean_sums(inputs, thread_count(model.threads))
    return model.ensemble.readout.answers(logits, y, np.ones(len(y)))


def model_scorer(model: BaseModel, inputs: Floats32, y: Floats) -> Scorer[Network]:
    metric = "rmse" if is_regression(model) else "accuracy"

    def score(networks: Sequence[Network], inputs: Floats32, y: Floats) -> float:
        predictions = predict_inputs(with_members(model, networks), inputs, y)
        return model.score_answers(predictions).scores[metric]

    def baseline(y: Floats) -> float:
        placeholder = Predictions(y, np.zeros((len(y), model.target.outputs)), np.ones(len(y)))
        return model.score_answers(placeholder).baseline[metric]

    return Scorer(networks_of(model), inputs, y, metric, score, baseline)
