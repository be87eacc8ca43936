"""One row's way through a model: encoded, then through one of its networks, then read out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Floats32
from bouton.core.errors import InputError, counted, listed
from bouton.explain.members import input_names, member_of, output_names
from bouton.files.options import ReadOptions
from bouton.model.model import Model
from bouton.network.trace import Trace


@dataclass(frozen=True)
class ModelTrace(Trace):
    """The trace of one member, whose inputs and outputs are in the network's own units."""

    member: int = 1
    input_names: list[str] = field(default_factory=list)
    estimates: dict[str, float] = field(default_factory=dict)
    """The whole model's answer: each class's probability, or each target's value."""


def trace_model(
    model: Model, row: Any, target: Any = None, member: int = 1, learning_rate: float = 0.1
) -> ModelTrace:
    inputs = model.intake.take(row, ReadOptions(), model.target.names, scored=False).inputs
    truth = None if target is None else truth_from(model, target)
    return trace_inputs(model, inputs, truth, member, learning_rate)


def trace_inputs(
    model: Model, inputs: Floats32, truth: Floats | None, member: int, learning_rate: float
) -> ModelTrace:
    """For a row that is already encoded."""
    readout = model.ensemble.readout
    is_textbook = readout.tolerance is not None
    trace = member_of(model, member).trace(
        inputs,
        None if truth is None else readout.wanted(truth),
        learning_rate=learning_rate,
        loss="squared" if is_textbook or model.task == "regression" else "cross_entropy",
    )
    estimates = readout.estimates(model.ensemble.mean_sums(inputs))[0].tolist()
    return ModelTrace(
        **vars(trace),
        member=member,
        input_names=input_names(model),
        estimates=dict(zip(output_names(model), estimates, strict=True)),
    )


def truth_from(model: Model, target: Any) -> Floats:
    """One row of truth, from a class or a number as a user would write it, or from one each."""
    own, values = model.target, np.array(target, object).ravel().tolist()
    if len(values) != len(own.names):
        wanted = counted(len(own.names), "value")
        raise InputError(f"The target needs {wanted}, for {listed(own.names)}, not {target!r}.")
    if model.task == "regression":
        numbers = pl.Series(map(str, values)).str.strip_chars().cast(pl.Float64, strict=False)
        if numbers.has_nulls():
            raise InputError(f"The target of {listed(own.names)} is a number, not {target!r}.")
        return numbers.to_numpy()[None]
    indices = [
        type(own)("classification", (name,), (classes,)).index_of(value, "The target")
        for name, classes, value in zip(own.names, own.classes, values, strict=True)
    ]
    return np.array(indices if model.task == "classification" else [indices], float)
