"""What `fit` can be told of how to hold rows out: their groups, and a validation set."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from bouton.core.errors import InputError
from bouton.estimators.targets import checked_target
from bouton.files.dtypes import normalize_dtype
from bouton.files.formats.frames import read_frame
from bouton.preprocessing.entities import Entities
from bouton.preprocessing.labelled_table import LabelledTable


class Splitting(NamedTuple):
    groups: Any = None
    X_val: Any = None
    y_val: Any = None
    sample_weight_val: Any = None

    def checked(self, estimator: Any, dtype: Any) -> Self:
        if self.X_val is None and self.y_val is None and self.sample_weight_val is None:
            return self
        if self.X_val is None or self.y_val is None:
            raise InputError("A validation set needs both X_val and y_val.")
        return self._replace(y_val=checked_target(estimator, self.y_val, dtype))

    def grouped(self, table: LabelledTable) -> LabelledTable:
        if self.groups is None or table.kept is None:
            return table
        if (shape := np.shape(self.groups)) != table.kept.shape:
            raise InputError(f"groups needs the shape {table.kept.shape}, not {shape}.")
        values = normalize_dtype(read_frame({"groups": self.groups}).frame["groups"], None)
        entities = Entities.of(values.filter(table.kept), set_folds=True)
        return replace(table, groups=entities.codes, entities=entities)
