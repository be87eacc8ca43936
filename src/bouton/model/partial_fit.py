"""Online learning, a batch at a time. The first fixes the encoding, and nothing is held out."""

from dataclasses import replace
from typing import Any

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats
from bouton.core.checks import seeded
from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.ensemble.ensemble import Ensemble
from bouton.ensemble.folds import Split
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.members.network_defaults import online_settings
from bouton.ensemble.options import NetworkOptions
from bouton.ensemble.recipes.table import TableRecipe, encoding_options
from bouton.ensemble.training import raise_if_interrupted, train_members
from bouton.files.options import ReadOptions
from bouton.model.model import Model
from bouton.model.summary import Summary
from bouton.objectives.bounds import evident_bounds
from bouton.objectives.head import OutputHead, as_rates
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.labelled_rows import require_amounts
from bouton.preprocessing.labelled_table import LabelledTable
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.table import table_preprocessor
from bouton.preprocessing.weights import class_weights, sample_weights

# The length of the stream is unknown. The networks are sized as for this many rows.
_LIKELY_ROWS = 10_000


def untrained_model(
    table: LabelledTable, options: NetworkOptions, seed: int, threads: int | None
) -> Model:
    preprocessor, cells = table.fit_preprocessor(encoding_options(table.features.width))
    target, exposure = table.target, preprocessor.encoding.exposure_of(cells)
    y, weights = as_rates(target.objective, table.y, table.weights, exposure)
    # A first batch may lack a class, which says little about its share.
    head = replace(OutputHead.fit(target, y, weights), prior=np.zeros(target.outputs))
    if target.objective.numeric:
        low, high = evident_bounds(target, y)
        head = replace(head, low=low, high=high)
    recipe = TableRecipe(preprocessor.encoding, replace(options, families="network"), seeded(seed))
    ensemble = Ensemble(tuple(recipe.first_round(head, _LIKELY_ROWS, options.members)), head)
    summary = Summary.untrained(table.source, target, target.mean(y, weights), seed)
    return Model(preprocessor, target, ensemble, summary, threads)


def partial_fit(
    model: Model, data: Any, y: Floats, roles: DataOptions, options: NetworkOptions
) -> None:
    """One pass of every network over these rows. The model's old scores no longer hold."""
    target, head, preprocessor = model.target, model.ensemble.head, table_preprocessor(model.intake)
    # The networks must see values beyond the old range, to learn from them.
    encoding = preprocessor.encoding.clamped(hold=False)
    table = preprocessor.read(data, ReadOptions(), target.names)
    inputs = encoding.inputs(cells := encoding.cells(table.frame, table.name))
    if not target.objective.exclusive:
        y = y.reshape(len(y), -1)
    if y.shape != (len(inputs), len(target.names))[: y.ndim]:
        raise InputError(f"y has the shape {y.shape}, which does not fit X and the model.")
    weights = sample_weights(table, roles.sample_weight)
    if target.objective.numeric:
        require_amounts(target, y, table.frame, table.row_name)
        y, weights = as_rates(target.objective, y, weights, encoding.exposure_of(cells))
        head = replace(
            head, low=np.minimum(head.low, y.min(0)), high=np.maximum(head.high, y.max(0))
        )
    by_class = class_weights(target, y, weights, roles.class_weight)
    rows = Dataset(inputs, target, y.astype(float), weights, by_class).training_data(head)
    settings = online_settings(target.objective, len(inputs), options)
    members = [NetworkMember(network, settings) for network in model.ensemble.networks]
    if others := len(model.ensemble.members) - len(members):
        text = "Only networks learn by partial_fit, so the model loses its {others:#other member}."
        notify(text, others=others)
    splits = [Split.of(np.arange(len(inputs)), np.arange(0))] * len(members)
    model.runs = train_members(members, splits, rows, thread_count(model.threads))
    model.ensemble = Ensemble(tuple(members), replace(head, temperature=1.0, bias=np.zeros(1)))
    model.summary, model.answers, model.ranges = model.summary.unscored(len(inputs)), None, None
    model.intake, model.trends, model.marginals = replace(preprocessor, encoding=encoding), None, []
    model.histograms = {}
    raise_if_interrupted(model.runs)
