"""The decision regions of a model of two numeric columns, in those columns' own units."""

import numpy as np

from bouton.core.errors import InputError
from bouton.files.table import Table
from bouton.model.base import BaseModel
from bouton.model.inspection.members import networks_of, output_names
from bouton.network.inspection.regions import DecisionRegions, Mesh, first_preactivations
from bouton.preprocessing.encoders.numbers import NumberEncoder
from bouton.preprocessing.table import TablePreprocessor, table_preprocessor


def has_regions(model: BaseModel) -> bool:
    columns = model.intake.encoding.columns if isinstance(model.intake, TablePreprocessor) else ()
    return list(map(type, columns)) == [NumberEncoder] * 2 and len(model.target.names) == 1


def model_regions(model: BaseModel, table: Table | None = None) -> DecisionRegions:
    """Over the range of the training rows, with the rows of `table` as points."""
    if not has_regions(model):
        raise InputError("Decision regions need a model of two columns of numbers and one target.")
    encoding = table_preprocessor(model.intake).encoding
    target = model.target
    networks = networks_of(model)
    first, second = encoding.columns
    low, high = np.array([[first.low, second.low], [first.high, second.high]])
    mesh = Mesh.around(low, high, 0.05, target.outputs)
    inputs = encoding.inputs(cells := mesh.points().T)
    outputs = model.ensemble.head.predict(model.logits(inputs, cells))
    if cutoff := target.cutoff:  # Reweight, so that the two classes tie at the cut-off.
        outputs = outputs / np.where(np.arange(2) == target.positive_index, cutoff, 1 - cutoff)
        outputs /= outputs.sum(axis=1, keepdims=True)
    has_target = table is not None and target.names[0] in table.frame.columns
    return DecisionRegions(
        (first.name, second.name),
        mesh,
        mesh.fold(outputs),
        output_names(model) if model.target.objective.exclusive else [],
        first_preactivations(networks[0], inputs, mesh) if len(networks) == 1 else None,
        encoding.cells(table.frame).T if table else None,
        target.encode(table.frame).ravel() if table and has_target else None,
    )
