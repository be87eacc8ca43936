"""Prevent CSV injection: keep a spreadsheet from running a written cell as a formula."""

import polars as pl

_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
# Signed numbers and lone signs run nothing, and must stay what they are for other programs.
_NUMBER = r"\p{Sc}?[\d.,'\s]*(?:e[+\-]?\d+)?\s*[%\p{Sc}]?"
_HARMLESS = rf"(?i)^\s*[+\-](?:{_NUMBER}|[+\-]+|inf)\s*$"


def escape_formulas(text: pl.Series) -> pl.Series:
    """Prefix an apostrophe, even where there is one already, so that unescaping is exact."""
    return _replace_formulas(text, "'" + text, f"^{_FORMULA}")


def unescape_formulas(text: pl.Series) -> pl.Series:
    if not text.str.starts_with("'").any():
        return text
    return _replace_formulas(text, text.str.slice(1), f"^'{_FORMULA}")


def _replace_formulas(text: pl.Series, changed: pl.Series, pattern: str) -> pl.Series:
    runs = text.str.contains(pattern) & ~text.str.strip_chars_start("'").str.contains(_HARMLESS)
    return changed.zip_with(runs.fill_null(False), text).alias(text.name)
