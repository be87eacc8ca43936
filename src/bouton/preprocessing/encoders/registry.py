"""Every kind of column, by the name that a model file stores. The first to accept one gets it."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.files.inference.prose import holds_sentences
from bouton.preprocessing.encoders.base import ColumnEncoder, EncodingOptions, TrainingColumn
from bouton.preprocessing.encoders.categories import CategoryEncoder
from bouton.preprocessing.encoders.dates import DateEncoder, TimeEncoder
from bouton.preprocessing.encoders.exposure import ExposureEncoder
from bouton.preprocessing.encoders.numbers import BooleanEncoder, NumberEncoder

_KINDS: tuple[type[ColumnEncoder], ...] = (
    NumberEncoder,
    BooleanEncoder,
    CategoryEncoder,
    DateEncoder,
    TimeEncoder,
)
ENCODERS = {encoder.kind: encoder for encoder in _KINDS}


def encoder_for(values: pl.Series) -> type[ColumnEncoder]:
    for encoder in ENCODERS.values():
        if encoder.accepts(values.dtype):
            return encoder
    raise InputError(
        f"Column {values.name!r} holds {values.dtype} values. Leave it out with --ignore."
    )


def fit_encoder(column: TrainingColumn, options: EncodingOptions) -> tuple[ColumnEncoder, Floats]:
    """The encoder, and the column's cells."""
    if column.embedder:
        return _encoder_named("image").fit(column, options)
    if not column.as_text:
        kind = ExposureEncoder if column.is_exposure else encoder_for(column.values)
        encoder, cells = kind.fit(column, options)
        if not holds_sentences(column.values, encoder.levels):
            return encoder, cells
    return _encoder_named("text").fit(column, options)


def encoder_from_json(saved: Mapping[str, Any]) -> ColumnEncoder:
    return _encoder_named(saved["kind"]).from_json(dict(saved))


def _encoder_named(kind: str) -> type[ColumnEncoder]:
    """Text, images and the exposure are roles, which no type of column implies."""
    if kind == "text":
        from bouton.preprocessing.encoders.text import TextEncoder

        return TextEncoder
    if kind == "image":
        from bouton.preprocessing.encoders.images import ImageEncoder

        return ImageEncoder
    return ExposureEncoder if kind == ExposureEncoder.kind else ENCODERS[kind]
