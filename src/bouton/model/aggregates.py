"""What a model keeps of its rows for reports and for drift: aggregates alone."""

from dataclasses import replace

import polars as pl

from bouton.core.arrays import Floats, Ints32
from bouton.ensemble.cross_validation import CrossValidated
from bouton.evaluation.binning import features_of
from bouton.evaluation.breakdown import Breakdown, leading
from bouton.evaluation.stability import Histogram
from bouton.model.base import BaseModel


def add_aggregates(
    frame: pl.DataFrame, cells: Floats, model: BaseModel, result: CrossValidated
) -> None:
    """The finishing step for a table, whose training rows have these features."""
    features = features_of(model.intake.encoders, cells, frame)
    model.histograms = {own.encoder.name: Histogram.of(own) for own in features}
    add_breakdown(model, frame, cells, result.rows)


def add_breakdown(
    model: BaseModel,
    frame: pl.DataFrame | None = None,
    cells: Floats | None = None,
    rows: Ints32 | slice = slice(None),
) -> None:
    """Of `model.answers`. For a table, those are of these `rows` of these features."""
    assert model.answers is not None
    features = []
    if frame is not None and cells is not None:
        chosen = leading(features_of(model.intake.encoders, cells, frame), model.importance)
        features = [own._replace(cells=own.cells[rows]) for own in chosen]
    breakdown = Breakdown.of(model.target, model.answers, features)
    breakdown = replace(breakdown, segments=[own.rounded() for own in breakdown.segments])
    held_out = replace(model.summary.held_out, breakdown=breakdown)
    model.summary = replace(model.summary, held_out=held_out)
