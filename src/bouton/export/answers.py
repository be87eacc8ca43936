"""The way out of a model: members, calibration, then the answer, its probabilities or range."""

from typing import Any

import numpy as np

from bouton.ensemble.ensemble import Ensemble
from bouton.evaluation.conformal import ConformalIntervals
from bouton.export.graph import Value, count_in_rows, joined
from bouton.model.model import Model
from bouton.network.onnx import network_logits
from bouton.objectives.head import OutputHead
from bouton.objectives.target import Target, labels

# Of a probability, or of a number's spread.
TOLERANCE = 1e-4


def add_answers(model: Model, inputs: Value, examples: Any, coverage: float) -> None:
    """Give the graph its outputs, each beside what the model's own methods say of the examples."""
    graph, target, readout = inputs.graph, model.target, model.ensemble.readout
    sums = _mean_sums(model.ensemble, inputs)
    estimates, targets = _estimates(readout, sums), list(target.names)
    prediction = _decided(target, estimates)
    if target.task == "regression":
        facts: dict[str, Any] = {"targets": targets, "tolerance": list(TOLERANCE * readout.spread)}
        expected = model.predict(examples)
        graph.output("prediction", prediction, expected, meaning="The predicted number", **facts)
        if model.ranges:
            ends = _range(model.ranges, readout, inputs, sums, coverage)
            for side, end, known in zip(
                ("low", "high"), ends, model.predict_range(examples, coverage), strict=True
            ):
                meaning = (
                    f"The {side} end of the range that holds {100 * coverage:g}% of true values"
                )
                facts |= {"meaning": meaning, "coverage": coverage}
                graph.output(f"range_{side}", _decided(target, end), known, **facts)
        return
    expected = model.predict(examples)
    if prediction.dtype == object:
        expected = np.vectorize(_as_text, otypes=[object])(expected)
    cut = {} if target.cutoff is None else {"positive": target.positive, "cutoff": target.cutoff}
    graph.output("prediction", prediction, expected, meaning="The class", targets=targets, **cut)
    graph.output(
        "probabilities",
        estimates,
        model.predict_proba(examples),
        meaning="The probability of each class",
        classes=model.classes,
        tolerance=[TOLERANCE],
    )
    if readout.tolerance:
        # The answers' columns come last, so this one is found whatever name it had to take.
        undecided = model.predict_table(examples).to_series(-1).to_numpy()
        meaning = "Whether the network's outputs name no class clearly"
        graph.output("undecided", _undecided(readout, sums), undecided, meaning=meaning)


def _mean_sums(ensemble: Ensemble, inputs: Value) -> Value:
    first, *others = (network_logits(each, inputs).astype(np.float64) for each in ensemble.networks)
    return sum(others, first) / len(ensemble.networks)


def _estimates(readout: OutputHead, sums: Value) -> Value:
    cooled = (sums - readout.neutral) / readout.temperature + readout.neutral
    if readout.task == "regression":
        return (cooled * readout.spread + readout.center).clip(readout.low, readout.high)
    if readout.task == "multilabel" or readout.tolerance:
        # The logarithm of the sigmoid, in a form that cannot overflow.
        tail = (cooled.apply("Abs").apply("Neg").apply("Exp") + 1).apply("Log")
        cooled = cooled.apply("Min", 0) - tail
    return cooled.apply("Exp") if readout.task == "multilabel" else cooled.apply("Softmax", axis=1)


def _decided(target: Target, estimates: Value) -> Value:
    """Numbers or labels, in the shape that `predict` gives them."""
    if target.task == "classification":
        if target.cutoff is None:
            chosen = estimates.graph.node("ArgMax", [estimates], np.int64, axis=1, keepdims=0)
        else:
            chosen = (estimates.take(1, axis=1) >= target.cutoff).astype(np.int64)
        return _labels(target, chosen)
    if target.task == "multilabel":
        firsts = 2 * np.arange(len(target.names))
        estimates = _labels(target, (estimates > 0.5).astype(np.int64) + firsts)
    return estimates.take(0, axis=1) if len(target.names) == 1 else estimates


def _labels(target: Target, chosen: Value) -> Value:
    """From indices into every target's classes in turn. A tensor has one type: mixed is text."""
    classes = [label for own in target.classes for label in own]
    is_mixed = len(set(map(type, classes))) > 1
    table = labels([_as_text(label) for label in classes] if is_mixed else classes)
    return chosen.graph.constant(table).take(chosen)


def _as_text(label: object) -> str:
    return str(label).lower() if isinstance(label, bool | np.bool) else str(label)


def _undecided(readout: OutputHead, sums: Value) -> Value:
    assert readout.tolerance
    unclear = count_in_rows(sums.apply("Abs") <= np.log(1 / readout.tolerance - 1)) > 0
    if readout.task != "classification":
        return unclear
    return unclear.holds("Or", count_in_rows(sums > 0).holds("Equal", 1).holds("Not"))


def _range(
    ranges: ConformalIntervals, readout: OutputHead, inputs: Value, sums: Value, coverage: float
) -> list[Value]:
    clues = joined([inputs.take(np.arange(ranges.plain_inputs), axis=1), sums.astype(np.float32)])
    widths = network_logits(ranges.network, clues).astype(np.float64).apply("Exp")
    ends = (_estimates(readout, sums) + widths * reach for reach in ranges.reach(coverage))
    return [end.clip(readout.low, readout.high) for end in ends]
