"""Every kind of column, by the name that a model file stores. The first to accept one gets it."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from bouton.core.errors import InputError
from bouton.preprocessing.encoders.base import ColumnEncoder
from bouton.preprocessing.encoders.categories import CategoryEncoder
from bouton.preprocessing.encoders.dates import DateEncoder, TimeEncoder
from bouton.preprocessing.encoders.exposure import ExposureEncoder
from bouton.preprocessing.encoders.numbers import BooleanEncoder, NumberEncoder
from bouton.preprocessing.encoders.text import TextEncoder

_KINDS: tuple[type[ColumnEncoder], ...] = (
    NumberEncoder,
    BooleanEncoder,
    CategoryEncoder,
    DateEncoder,
    TimeEncoder,
    TextEncoder,
)
ENCODERS = {encoder.kind: encoder for encoder in _KINDS}


def encoder_for(values: pl.Series) -> type[ColumnEncoder]:
    for encoder in ENCODERS.values():
        if encoder.accepts(values.dtype):
            return encoder
    raise InputError(
        f"Column {values.name!r} holds {values.dtype} values. Leave it out with --ignore."
    )


def encoder_from_json(saved: Mapping[str, Any]) -> ColumnEncoder:
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
    # The exposure is a role that a user gives, and no type of column.
    return (ENCODERS | {ExposureEncoder.kind: ExposureEncoder})[fields.pop("kind")](**fields)
