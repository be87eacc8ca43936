"""Keep text from being run by a spreadsheet, in a way that reading can undo exactly.

A leading apostrophe makes a cell text. Text that already has apostrophes before a formula gets
one more, so that taking one off is always right.
"""

import polars as pl

_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
# Signed numbers and lone signs run nothing, and must stay what they are for other programs.
_NUMBER = r"\p{Sc}?[\d.,'\s]*(?:e[+\-]?\d+)?\s*[%\p{Sc}]?"
_HARMLESS = rf"(?i)^\s*[+\-](?:{_NUMBER}|[+\-]+|inf)\s*$"


def guard(text: pl.Series) -> pl.Series:
    return _where_formula(text, "'" + text, f"^{_FORMULA}")


def unguard(text: pl.Series) -> pl.Series:
    if not text.str.starts_with("'").any():
        return text
    return _where_formula(text, text.str.slice(1), f"^'{_FORMULA}")


def _where_formula(text: pl.Series, changed: pl.Series, pattern: str) -> pl.Series:
    runs = text.str.contains(pattern) & ~text.str.strip_chars_start("'").str.contains(_HARMLESS)
    return changed.zip_with(runs.fill_null(False), text).alias(text.name)
