"""The spellings that the reader folded into a label, for programs that cannot fold them: ONNX."""

from collections.abc import Sequence

import polars as pl

from bouton.files.dtypes import normalize_dtype


def respellings(written: pl.Series, labels: pl.Series) -> pl.DataFrame:
    """Each cell that was not read as it was written, once, beside its label."""
    pairs = pl.DataFrame({"written": normalize_dtype(written, "text"), "label": labels})
    return pairs.filter(pl.col("written").ne_missing(pl.col("label"))).unique()


def spellings_of(levels: Sequence[str | None], pairs: pl.DataFrame) -> tuple[str, ...]:
    """Those of the `respellings` that stand for one of these levels, or for a missing cell."""
    is_kept = pairs["label"].is_in(list(levels)).fill_null(True)
    return tuple(pairs["written"].filter(is_kept).drop_nulls().sort())
