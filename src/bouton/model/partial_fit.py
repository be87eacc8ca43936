"""Learning a batch at a time. The encoding is fixed by the first, and nothing is held out."""

from dataclasses import replace
from typing import Any

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats
from bouton.core.checks import seeded
from bouton.core.errors import InputError
from bouton.ensemble.cross_validation import Dataset
from bouton.ensemble.ensemble import Ensemble, Member, Split, is_interrupted, train_members
from bouton.ensemble.options import DataOptions, NetworkOptions
from bouton.ensemble.recipe import TableRecipe, encoding_detail, steady_settings
from bouton.evaluation.records import Summary
from bouton.files.options import ReadOptions
from bouton.model.model import Model
from bouton.objectives.head import OutputHead
from bouton.objectives.metrics import usual_answer
from bouton.preprocessing.dataset import LabelledTable
from bouton.preprocessing.encoders.learning import learn_encoding
from bouton.preprocessing.table import TablePreprocessor
from bouton.preprocessing.weights import class_weights, row_weights

# The length of the stream is unknown. The networks are sized as for this many rows.
_LIKELY_ROWS = 10_000


def untrained_model(
    examples: LabelledTable, network: NetworkOptions, seed: int, threads: int | None
) -> Model:
    features, target = examples.features, examples.target
    detail = encoding_detail(features.width)
    encoding, _ = learn_encoding(features, detail, respelled=examples.respelled)
    readout = OutputHead.for_truth(target, examples.truth, examples.weights)
    # A first batch may lack a class, which says little about its share.
    readout = replace(readout, neutral=np.zeros(target.outputs))
    recipe = TableRecipe(encoding, network, seeded(seed))
    members = recipe.scouts(readout, _LIKELY_ROWS, network.members)
    usual = usual_answer(target, examples.truth, examples.weights).tolist()
    return Model(
        TablePreprocessor(encoding, examples.readings, examples.marks, examples.positions),
        target,
        Ensemble(tuple(member.network for member in members), readout),
        Summary(examples.source, 0, target.task, list(target.names), {}, usual, seed=seed),
        threads,
    )


def learn_more(
    model: Model, data: Any, truth: Floats, parts: DataOptions, network: NetworkOptions
) -> None:
    """One pass of every member over these rows. The model's old scores no longer hold."""
    target, readout, summary = model.target, model.ensemble.readout, model.summary
    table, inputs = model.intake.take(data, ReadOptions(), target.names, scored=False, wary=False)
    if target.task != "classification":
        truth = truth.reshape(len(truth), -1)
    if truth.shape != (len(inputs), len(target.names))[: truth.ndim]:
        raise InputError(f"y has the shape {truth.shape}, which does not fit X and the model.")
    weights = row_weights(table, parts.sample_weight)
    if target.task == "regression":
        low, high = np.minimum(readout.low, truth.min(0)), np.maximum(readout.high, truth.max(0))
        readout = replace(readout, low=low, high=high)
    emphasis = class_weights(target, truth, weights, parts.class_weight)
    rows = Dataset(inputs, target, truth.astype(float), weights, emphasis).block(readout)
    settings = steady_settings(target.task, len(inputs), network)
    members = [Member(member, settings) for member in model.ensemble.networks]
    whole = Split(np.arange(len(inputs), dtype=np.int32), np.arange(0, dtype=np.int32))
    model.runs = train_members(members, [whole] * len(members), rows, thread_count(model.threads))
    model.ensemble = replace(model.ensemble, readout=replace(readout, temperature=1.0))
    model.summary, model.answers, model.ranges = summary.after_more(len(inputs)), None, None
    if is_interrupted(model.runs):
        raise KeyboardInterrupt
