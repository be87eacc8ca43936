"""Categorical labels. Those that differ only in case or spacing are one label."""

from typing import TypeVar

import polars as pl

from bouton.files.inference.missing_values import NA_AMONG_LABELS, is_na_marker
from bouton.files.inference.prose import is_prose
from bouton.files.inference.raw_column import RawColumn, TypedColumn, totals
from bouton.files.schema import ColumnSchema

Text = TypeVar("Text", pl.Expr, pl.Series)

_BOOLEANS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0"), False),
}
_FEW_LABELS = 50
RESPELLED = (
    "has labels that differ only in case or spacing, so {first} was read as {first.read_as!r}. "
    "See --keep-case."
)
_PAIRS = (("no", "yes"), ("n", "y"), ("false", "true"))


def label_key(text: Text, keep_case: bool = False) -> Text:
    """The normal form that the spellings of one label share. `keep_case` is the schema's."""
    if isinstance(text, pl.Expr) or text.str.contains(r"[^ -~]|  |^ | $").any():
        text = text.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
        text = text.str.replace_all("\u2019", "'", literal=True)  # As autocorrect curls it.
    return text if keep_case else text.str.to_lowercase()


def parse_booleans(text: pl.Series) -> pl.Series:
    """True for yes, Y, TRUE or 1, false for their opposites, and null for anything else."""
    return label_key(text).replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)


def convert_labels(column: RawColumn) -> TypedColumn:
    text, trained = column.distinct, column.trained
    is_missing, is_na = text.is_in(NA_AMONG_LABELS), text.is_in(["NA", "Na", "nA", "na"])
    if trained:
        pair = trained.no_and_yes
        is_missing |= text.is_in(list(trained.markers))
    else:
        pair = _no_and_yes(text.filter(~is_missing & ~is_na))
    if pair or (column.kind is None and len(text) < 20 and is_na_marker(text).all()):
        is_missing |= is_na
    markers = column.count_markers(is_missing)
    text = text.set(is_missing, None) if is_missing.any() else text
    if column.kind is None and not text.count():
        return TypedColumn(column.expand(text), ColumnSchema("empty", markers=markers))
    if trained:
        keep_case, width = trained.keep_case, trained.code_width
        text = _spell_as_trained(text, trained)
    else:
        keep_case = column.options.keep_case or _is_case_significant(text, column.counts)
        width = _code_width(text)
        if keep_case and not column.options.keep_case:
            column.notify("seems to tell labels apart by their case, so 'a' is not 'A' in it.")
    labels = _commonest_spellings(text, column.counts, keep_case)
    if not trained and (is_changed := (labels != text).fill_null(False)).any():
        is_text = len(text) > max(_FEW_LABELS, column.counts.sum() / 2) or is_prose(text)
        if not is_text:
            column.notify(RESPELLED, first=column.example(is_changed, labels.str.head(40)))
    schema = ColumnSchema(
        "text", keep_case=keep_case, no_and_yes=pair, code_width=width, markers=markers
    )
    return TypedColumn(column.expand(labels), schema)


def _code_width(text: pl.Series) -> int | None:
    """The length of codes such as 00501, which a spreadsheet will one day save as 501.

    Other whole numbers among labels have the width 1, since pandas will one day save 7 as 7.0.
    """
    codes = text.drop_nulls()
    if not codes.head(1000).str.contains(r"^\d+$").any():
        return None
    width = len(codes[0])
    if codes.str.starts_with("0").any() and codes.str.contains(rf"^\d{{{min(width, 40)}}}$").all():
        return width
    return None if codes.str.contains(r"^\d+\.0+$").any() else 1


def _spell_as_trained(text: pl.Series, trained: ColumnSchema) -> pl.Series:
    if trained.code_width:
        digits = text.str.extract(r"^(\d+)(?:\.0+)?$")
        text = digits.str.zfill(trained.code_width).fill_null(text)
    if trained.no_and_yes:
        pair = dict(enumerate(trained.no_and_yes))
        words = parse_booleans(text).cast(pl.Int8).replace_strict(pair, return_dtype=pl.String)
        text = words.zip_with((words != label_key(text)).fill_null(False), text)
    return text


def _no_and_yes(text: pl.Series) -> tuple[str, str] | None:
    """The two words of a yes/no column, in lower case."""
    if len(text) > 50:
        return None
    keys = set(label_key(text.drop_nulls()))
    return next((pair for pair in _PAIRS if keys == set(pair)), None)


def _is_case_significant(text: pl.Series, counts: pl.Series) -> bool:
    """Whether case is the data, as in an alphabet or in AA, Aa and aa, and not careless typing."""
    if not (text.str.len_chars() <= 2).all():
        return False
    by_key = _spellings_by_key(text, counts, keep_case=False)
    shared = {key: list(rows.values()) for key, rows in by_key.items() if len(rows) > 1}
    is_alphabet = len(shared) >= 6 and all(len(key) == 1 for key in shared)
    is_only_difference = len(by_key) == len(shared) == 1 and shared.keys().isdisjoint(_BOOLEANS)
    rows, commonest = sum(map(sum, shared.values())), sum(map(max, shared.values()))
    return (is_alphabet or is_only_difference) and 4 * (rows - commonest) >= rows


def _commonest_spellings(text: pl.Series, counts: pl.Series, keep_case: bool) -> pl.Series:
    keys = label_key(text, keep_case)
    if keys.equals(text) or keys.n_unique() == len(keys):
        return text
    is_shared = keys.is_duplicated()
    by_key = _spellings_by_key(text.filter(is_shared), counts.filter(is_shared), keep_case)
    commonest = {other: first for first, *others in by_key.values() for other in others}
    return text.replace(commonest) if commonest else text


def _spellings_by_key(
    text: pl.Series, counts: pl.Series, keep_case: bool
) -> dict[str, dict[str, int]]:
    """The rows of each spelling, the commonest first."""
    keys = dict(zip(text.to_list(), label_key(text, keep_case).to_list(), strict=True))
    by_key: dict[str, dict[str, int]] = {}
    for spelling, rows in totals(text, counts):
        by_key.setdefault(keys[spelling], {})[spelling] = rows
    return by_key
