"""`HeldOutRows`: labelled rows that no part of a model has learned from."""

from dataclasses import dataclass, field
from numbers import Number
from typing import Any

import polars as pl

from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.preprocessing.base import Encoded, Preprocessor
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.table import table_preprocessor


@dataclass(frozen=True)
class HeldOutRows:
    source: str
    features: pl.DataFrame | Encoded
    """A table stays a typed frame, so that models with different encoders can be scored on it."""
    y: Floats
    weights: Floats
    image_paths: pl.DataFrame = field(default_factory=pl.DataFrame)

    def cells_by(self, encoding: Encoding) -> Floats:
        assert isinstance(self.features, pl.DataFrame)
        return encoding.cells(self.features, self.source)

    def encoded_by(self, preprocessor: Preprocessor) -> Encoded:
        if not isinstance(self.features, pl.DataFrame):
            return self.features
        encoding = table_preprocessor(preprocessor).encoding
        cells = self.cells_by(encoding)
        return encoding.inputs(cells), cells


def validation_parts(given: Any) -> tuple[Any, Any, Any]:
    """The option `validation` as data, labels and sample weights. The last two may be None."""
    if isinstance(given, tuple) and len(given) in (2, 3):
        return given[0], given[1], given[2] if given[2:] else None
    if isinstance(given, tuple | Number):
        what = f"a tuple of length {len(given)}" if isinstance(given, tuple) else repr(given)
        raise InputError(
            "validation is data that holds its target, or (data, labels), or "
            f"(data, labels, sample_weight), not {what}."
        )
    return given, None, None
