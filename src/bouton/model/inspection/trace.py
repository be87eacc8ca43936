"""Trace one row through a model: its preprocessing, then one of its networks."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Floats32
from bouton.core.errors import InputError, counted, listed
from bouton.display.page import notebook_view
from bouton.model.base import BaseModel
from bouton.model.inspection.members import member_of, output_names
from bouton.network.inspection.trace import Trace, trace_tables
from bouton.objectives.head import as_rates


@dataclass(frozen=True)
class ModelTrace(Trace):
    """The trace of one member, whose inputs and outputs are in the network's own units."""

    member: int = 1
    input_names: list[str] = field(default_factory=list)
    estimates: dict[str, float] = field(default_factory=dict)
    """The whole model's prediction: each class's probability, or each target's value."""

    def _repr_html_(self) -> str:
        return notebook_view(*trace_tables(self, self.input_names))


def trace_model(
    model: BaseModel, row: Any, target: Any = None, member: int = 1, learning_rate: float = 0.1
) -> ModelTrace:
    _, inputs, cells = model.intake.transform(row, {}, model.target.names)
    y = None if target is None else parse_target(model, target)
    return trace_inputs(model, inputs[:], cells, y, member, learning_rate)


def trace_inputs(
    model: BaseModel,
    inputs: Floats32,
    cells: Floats | None,
    y: Floats | None,
    member: int,
    learning_rate: float,
) -> ModelTrace:
    """For a row that is already encoded."""
    head = model.ensemble.head
    is_classic = head.tolerance is not None
    if y is not None:
        model.target.require_support(y, lambda _: "this one")
        y, _ = as_rates(head.objective, y, np.ones(1), model.exposure(cells))
    network, targets = member_of(model, member), None if y is None else head.training_targets(y)
    if targets is not None and np.isnan(targets).any():  # A missing target causes no error.
        outputs = network.forward(inputs)
        outputs = np.exp(outputs) if head.objective.learns_ratios else outputs
        targets = np.where(np.isnan(targets), outputs, targets)
    loss = {"loss": "squared"} if is_classic else head.objective.network_settings
    trace = network.trace(inputs, targets, learning_rate=learning_rate, **loss)
    estimates = model.outputs(inputs, cells)[0].tolist()
    return ModelTrace(
        **vars(trace),
        member=member,
        input_names=model.intake.input_names(),
        estimates=dict(zip(output_names(model), estimates, strict=True)),
    )


def parse_target(model: BaseModel, target: Any) -> Floats:
    """One row of y, from a class or a number as a user would write it, or one for each target."""
    own, values = model.target, np.array(target, object).ravel().tolist()
    if len(values) != len(own.names):
        wanted = counted(len(own.names), "value")
        raise InputError(f"The target needs {wanted}, for {listed(own.names)}, not {target!r}.")
    if model.target.objective.numeric:
        numbers = pl.Series(map(str, values)).str.strip_chars().cast(pl.Float64, strict=False)
        if numbers.has_nulls():
            raise InputError(f"The target of {listed(own.names)} is a number, not {target!r}.")
        return numbers.to_numpy()[None]
    indices = [
        replace(own, classes=(classes,)).index_of(value, "The target")
        for classes, value in zip(own.classes, values, strict=True)
    ]
    return np.array(indices if model.target.objective.exclusive else [indices], float)
