"""Labels that differ only in case or spacing are one label."""

from typing import TypeVar

import polars as pl

Text = TypeVar("Text", pl.Expr, pl.Series)


def label_key(text: Text, keep_case: bool = False) -> Text:
    """What two spellings of one label have in common. `keep_case` comes from the reading."""
    spaced = text.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
    return spaced if keep_case else spaced.str.to_lowercase()
