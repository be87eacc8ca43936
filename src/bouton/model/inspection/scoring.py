"""Encode rows once, and score a model on them with any networks in place of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.options import option_names, split_options
from bouton.files.options import ReadOptions
from bouton.model.base import BaseModel
from bouton.model.inspection.members import networks_of, with_members
from bouton.network.inspection.ablation import Damage, DamageOptions, measure_damage
from bouton.network.inspection.scoring import Scorer
from bouton.network.network import Network
from bouton.objectives.head import Predictions
from bouton.preprocessing.base import Encoded, Transformed, take_rows
from bouton.preprocessing.labelled_rows import known_targets


def encode_rows(model: BaseModel, data: Any, labelled: bool = False, **options: Any) -> Transformed:
    """The table, with any targets that it has, and its inputs. `labelled` insists on targets."""
    labelled = labelled or model.intake.unit != "image"
    return model.intake.transform(data, options, model.target.names, labelled, model.threads)


def labelled_inputs(model: BaseModel, rows: Transformed) -> tuple[Encoded, Floats]:
    """Those rows that have a target, and their y."""
    known, y = known_targets(model.target, rows.table)
    return take_rows(rows.encoded, slice(None) if known.all() else known), y


def predict_inputs(model: BaseModel, rows: Encoded, y: Floats) -> Predictions:
    logits, exposure = model.logits(*rows), model.exposure(rows[1])
    return model.ensemble.head.predictions(logits, y, np.ones(len(y)), exposure)


def model_scorer(model: BaseModel, rows: Encoded, y: Floats) -> Scorer[Network]:
    """Members of other families would hide the damage to the networks, and so are left out."""
    model = replace(model, ensemble=model.ensemble.only_networks())
    metric = model.target.objective.main_metric

    def score(networks: Sequence[Network], numbers: Ints, y: Floats) -> float:
        predictions = predict_inputs(with_members(model, networks), take_rows(rows, numbers), y)
        return model.score_predictions(predictions).scores[metric]

    def baseline(numbers: Ints, y: Floats) -> float:
        head, exposure = model.ensemble.head, model.exposure(take_rows(rows, numbers)[1])
        logits = np.zeros((len(y), head.outputs))
        placeholder = head.predictions(logits, y, np.ones(len(y)), exposure)
        return model.score_predictions(placeholder).baseline[metric]

    return Scorer(networks_of(model), np.arange(len(y)), y, metric, score, baseline)


def damage_model(model: BaseModel, data: Any, keywords: Mapping[str, Any]) -> Damage:
    """Takes the `DamageOptions`, and the options of `Model.evaluate`."""
    for_data = ["labels", *option_names(ReadOptions)]
    (options,) = split_options(keywords, DamageOptions, also=for_data)
    reading = {name: keywords[name] for name in for_data if name in keywords}
    rows = labelled_inputs(model, encode_rows(model, data, labelled=True, **reading))
    return measure_damage(model_scorer(model, *rows), options)
