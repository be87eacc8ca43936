"""A whole model as an ONNX graph. Each output stands beside what the model says of the examples."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.notices import NoticeCollector
from bouton.evaluation.conformal import require_intervals
from bouton.export.graph import TOLERANCE, Graph, Output, Value
from bouton.model.base import BaseModel
from bouton.objectives.target import label_texts

_USUAL_COVERAGE = 0.9


def model_graph(model: BaseModel, coverage: float | None) -> Graph:
    if coverage is not None:
        require_intervals(model.ranges, "Leave out --coverage.")
    coverage = _USUAL_COVERAGE if coverage is None else coverage
    if model.ranges:
        model.ranges.check_coverage(coverage)
    # The example rows are odd on purpose, so what `predict` says of them is no news.
    with NoticeCollector().collecting():
        inputs, examples, flags, cells = model.intake.to_onnx()
        logits = model.ensemble.logits_onnx(inputs)
        if model.target.objective.numeric:
            outputs = _amounts(model, inputs, cells, logits, examples, coverage)
        else:
            outputs = _classes(model, logits, examples)
        for output in *outputs, *flags:
            inputs.graph.output(output)
    return inputs.graph


def _amounts(
    model: BaseModel,
    inputs: Value,
    cells: Value | None,
    logits: Value,
    examples: Any,
    coverage: float,
) -> Iterator[Output]:
    target, head = model.target, model.ensemble.head
    if model.trends and cells:
        logits = model.trends.extended_onnx(logits, cells)
    column, link = model.intake.exposure, head.objective.link
    exposure = None if column is None or cells is None else cells.take([column], axis=1)

    def output(name: str, rates: Value, expected: Floats, **facts: Any) -> Output:
        # Rounding errors grow with the amount, which only a standard deviation keeps in bounds.
        is_relative = exposure is not None or not (link.exponent and head.objective.fits_mean)
        largest = np.abs(expected).reshape(len(expected), -1).max(axis=0)
        unit = np.where(largest > 0, largest, head.unit) if is_relative else head.unit
        facts |= {"targets": list(target.names), "tolerance": list(TOLERANCE * unit)}
        amounts = rates if exposure is None else rates * exposure
        return Output(name, target.decode_onnx(amounts), expected, facts)

    rates, expected = head.predict_onnx(logits), model.predict(examples)
    yield output("prediction", rates, expected, meaning="The predicted number")
    if model.ranges:
        ends = model.ranges.predict_onnx(head, inputs, logits, coverage, exposure)
        if model.trends and cells:
            ends = model.trends.widened_onnx(ends, logits, cells, head, coverage)
        known_ends = model.predict_range(examples, coverage)
        for side, end, known in zip(("low", "high"), ends, known_ends, strict=True):
            meaning = f"The {side} end of the range that holds {100 * coverage:g}% of true values"
            yield output(f"range_{side}", end, known, meaning=meaning, coverage=coverage)


def _classes(model: BaseModel, logits: Value, examples: Any) -> Iterator[Output]:
    target, head, expected = model.target, model.ensemble.head, model.predict(examples)
    label = target.decode_onnx(probabilities := head.predict_onnx(logits))
    facts: dict[str, Any] = {"meaning": "The class", "targets": list(target.names)}
    if target.positive is not None:
        facts["positive"] = target.positive
    if target.cutoff is not None:
        facts["cutoff"] = target.cutoff
    yield Output(
        "prediction", label, label_texts(expected) if label.dtype == object else expected, facts
    )
    meaning = "The probability of each class"
    facts = {"meaning": meaning, "classes": model.classes, "tolerance": [TOLERANCE]}
    yield Output("probabilities", probabilities, model.predict_proba(examples), facts)
    if (undecided := head.undecided_onnx(logits)) is not None:
        rows = model.intake.transform(examples, {}, target.names)
        known = np.asarray(head.undecided(model.logits(*rows.encoded)))
        meaning = "Whether the network's outputs name no class clearly"
        yield Output("undecided", undecided, known, {"meaning": meaning})
